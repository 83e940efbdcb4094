"""One section of a draft: the finding, then the figures and the table that show it. Its runs are `found`."""

from __future__ import annotations

import re

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import scales
from benchtrail.analysis.values import readable
from benchtrail.analysis.values.value import Value
from benchtrail.report.authoring.grid import present_values
from benchtrail.report.draft import extras
from benchtrail.report.draft.syntax import assignment, call, literal, printed
from benchtrail.report.figures.series import name_of
from benchtrail.report.figures.style import SLOTS
from benchtrail.runs import Selection
from benchtrail.runs import labels as label_rules
from benchtrail.runs.queries import summary
from benchtrail.runs.queries.differences import NAMES_A_BENCHMARK

_MOST_BARS = 24
_MOST_ROWS = 100
_MOST_POINTS = 400
_MOST_CARDS = 4
_MOST_CHARTS = 2
_LEAST_SAMPLES_FOR_A_SHAPE = 8
_PLAIN_NAME = re.compile("[a-z_]+")
_SCORE_WORDS = {"acc": "accuracy", "acc_norm": "normalised accuracy", "exact_match": "share of exact matches"}
_LOADS = ("concurrency", "rate")
_STATISTIC_WORDS = {"p50": "median", "max": "peak", "min": "minimum", "stdev": "standard deviation of"}


class DraftSection:
    def __init__(self, runs: Selection) -> None:
        self.runs = runs
        self.distinguishing_labels = self._distinguishing_labels()
        self.columns = summary.headline(runs, most=5 if runs[0].stored else 10)
        self.axis = self._axis()

    def blocks(self) -> list[str]:
        if not self.columns:
            return ["No run here has figures that can be used.", *self._table()]
        if len(self.runs) == 1:
            return [self._cards(), *self._table(), *self._distribution()]
        drawn = [name for name in self.columns if len(self._present(name)) > 1]
        first = (drawn or self.columns)[0]
        # A search's highest throughput is at a level that failed, and is not what it was run for.
        blocks = extras.searches(self.runs)
        if not blocks:
            blocks.append(self._unranked_lead(first) if self._are_unlike(first) else self._lead(first))
            blocks += extras.knees(self.runs)
        blocks += extras.verdicts(self.runs)
        for name in _first_of_each_metric(drawn)[:_MOST_CHARTS]:
            blocks += self._figure(name)
        return [*blocks, *self._table(), *self._distribution()]

    def _distinguishing_labels(self) -> list[str]:
        return summary.distinguishing_labels(self.runs)

    def _are_unlike(self, metric: str) -> bool:
        """Whether those that have it are several benchmarks of a spreadsheet."""
        having = Selection(run for run in self.runs if not run.value(metric).missing)
        return any(NAMES_A_BENCHMARK.fullmatch(name) for name in having.varying)

    def _written(self, name: str, runs: Selection | None = None) -> str:
        """A metric as a macro is asked for it: with "[auto]" where its own unit would be hard to read."""
        values = present_values(run.value(name) for run in runs or self.runs)
        shown = readable.unless_reported(values)
        is_converted = any(value.unit != other.unit for value, other in zip(values, shown, strict=True))
        return f"{name} [{scales.AUTO}]" if is_converted else name

    def _value(self, run: str, name: str) -> str:
        """Jinja for a metric of the run that `run` gives."""
        is_hard_to_read = any(value.to(scales.AUTO).unit != value.unit for value in self._present(name))
        conversion = f".to({literal(scales.AUTO)})" if is_hard_to_read and self.runs[0].stored else ""
        return f"{run}[{literal(name)}]{conversion}"

    def _unranked_lead(self, metric: str) -> str:
        key = literal(metric)
        least = printed(self._value(f"found.sort_by({key})[0]", metric))
        most = printed(self._value(f"found.sort_by({key}, reverse=true)[0]", metric))
        return (
            f"Over these benchmarks, the {in_words(metric)} ranges from {least} to {most}. "
            "Each does its own work, so they are not ranked."
        )

    def _present(self, name: str) -> list[Value]:
        return present_values(run.value(name) for run in self.runs)

    def _axis(self) -> str | None:
        """The numeric label along which the runs form lines, the load if it can be."""
        for name in reversed(self.distinguishing_labels):
            if name != "trial" and self._form_lines_along(name):
                return name
        return None

    def _form_lines_along(self, label: str) -> bool:
        if not all(label_rules.is_number(run.labels.get(label, "")) for run in self.runs):
            return False
        others = [name for name in self.runs.varying if name != label]
        points = {(name_of(run, others), float(run.labels[label])) for run in self.runs}
        lines = {line for line, _ in points}
        each_has_a_point = len(points) == len(self.runs)
        fits = len(lines) <= SLOTS and len(points) <= _MOST_POINTS
        return each_has_a_point and fits and len(lines) < len(points)

    def _describing_labels(self) -> list[str]:
        return [name for name in self.runs.label_names if name not in ("study", "table")]

    def _cards(self) -> str:
        cards = ""
        for name in self.columns[:_MOST_CARDS]:
            cards += f"    metric({literal(name)}): {self._value('found[0]', name)},\n"
        headline = call("headline", "{\n" + cards + "}")
        shown = self._describing_labels()
        if self.runs[0].origin == "imported" and "profile" in shown:
            shown = [name for name in shown if name != "model"]
        if not shown:
            return headline
        return f"With {call('labels', 'found[0]', literal(shown))}:\n\n{headline}"

    def _lead(self, metric: str) -> str:
        name = in_words(metric)
        key = literal(metric)
        values = self._present(metric)

        def value_and_labels(run: str) -> str:
            value = printed(self._value(run, metric))
            return f"{value}, with {call('labels', run, literal(self.distinguishing_labels))}"

        top = f"found.best({key})" if values[0].better else f"found.sort_by({key}, reverse=true)[0]"
        lines = [assignment("best", top)]
        best = value_and_labels("best")
        if len(values) == 1:
            lines.append(f"The {name} is {best}.")
        elif values[0].better:
            extreme = "lowest" if values[0].better == "lower" else "highest"
            among = " among the runs with few errors" if _are_unequally_sound(values) else ""
            lines.append(f"The {extreme} {name}{among} is {best}.")
        else:
            lines.append(assignment("least", f"found.sort_by({key})[0]"))
            lines.append(f"The {name} ranges from {value_and_labels('least')}, to {best}.")
        return "\n".join(lines)

    def _figure(self, metric: str) -> list[str]:
        if self.axis:
            return [
                call("line", "found", x=self.axis, y=self._written(metric), color=self._only_label(self.axis))
            ]
        if len(self.runs) <= _MOST_BARS and self._have_distinct_names():
            return [call("bars", "found", x=self._only_label(), y=self._written(metric))]
        return []

    def _distribution(self) -> list[str]:
        """Of the first metric that has enough samples to give it a shape."""
        if len(self.runs) > SLOTS or not self._have_distinct_names():
            return []
        for metric in dict.fromkeys(metrics.split(name)[0] for name in self.columns):
            if metrics.lookup(metric).kind != "distribution" or metric.startswith("gpu_"):
                continue
            samples = (getattr(run.value(metric), "samples", ()) for run in self.runs)
            if any(len(of_run) >= _LEAST_SAMPLES_FOR_A_SHAPE for of_run in samples):
                greatest = metrics.join(metric, "max")
                written = self._written(greatest).replace(greatest, metric, 1)
                return [call("ecdf", "found", literal(written), color=self._only_label())]
        return []

    def _only_label(self, besides: str | None = None) -> str | None:
        """The label to name a series by, where a figure's own choice would add a redundant one."""
        names = [name for name in self.distinguishing_labels if name != besides]
        return names[0] if len(names) == 1 and self.distinguishing_labels != self.runs.varying else None

    def _have_distinct_names(self) -> bool:
        return len({name_of(run, self.runs.varying) for run in self.runs}) == len(self.runs)

    def _table(self, *, intervals: bool = False) -> list[str]:
        columns = literal(self._table_columns())
        if len(self.runs) > _MOST_ROWS:
            rest = "These are the first rows. Any figure in them links to its source, and to the rest."
            return [call("table", f"found[:{_MOST_ROWS}]", columns), rest]
        return [call("table", "found", columns, change=self._change_column(), intervals=intervals or None)]

    def _table_columns(self) -> list[str]:
        names = list(self.distinguishing_labels or self._describing_labels()[:1])
        if any(run.status != "ok" for run in self.runs):
            names.append("status")
        names += map(self._written, self.columns)
        if self.runs[0].stored:
            names += [name for name in ("requests", "error_rate") if self._present(name)]
        for run in self.runs:
            names += [name for name, note in run.notes.items() if note]
        return list(dict.fromkeys(names)) or ["study"]

    def _change_column(self) -> str | None:
        """In a sweep of load levels the first metric gets one, unless it holds a zero or a range."""
        if self.axis not in _LOADS or not self.columns:
            return None
        first = self.columns[0]
        if any(value.span or not value.number for value in self._present(first)):
            return None
        return self._written(first)


def _are_unequally_sound(values: list[Value]) -> bool:
    """If so, `.best()` passes over some of them."""
    return len({value.high_error_rate is None for value in values}) > 1


def _first_of_each_metric(names: list[str]) -> list[str]:
    """A second statistic of the same metric says little more."""
    firsts: dict[str, str] = {}
    for name in names:
        metric, _ = metrics.split(name)
        firsts.setdefault(metric, name)
    return list(firsts.values())


def in_words(name: str) -> str:
    """For the middle of a sentence. A table's own name for a metric is data, so a macro prints it."""
    metric, statistic = metrics.split(name)
    if name in _SCORE_WORDS:
        return _SCORE_WORDS[name]
    if metric not in metrics.METRICS:
        if statistic == "mean" and _PLAIN_NAME.fullmatch(metric):
            return f"mean {printed(f'metric({literal(metric)}).lower()')}"
        return call("metric", literal(name))
    title = metrics.mid_sentence(metrics.title(metric))
    return f"{_STATISTIC_WORDS.get(statistic, statistic)} {title}".strip()
