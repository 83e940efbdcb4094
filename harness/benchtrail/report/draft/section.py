"""One section of a draft: the finding, then the figures and the table that show it. Its runs are `found`."""

from __future__ import annotations

from benchtrail.analysis import metrics
from benchtrail.analysis.values.value import Value
from benchtrail.report.draft import extras
from benchtrail.report.draft.syntax import call, literal
from benchtrail.report.figures.series import name_of
from benchtrail.report.figures.style import SLOTS
from benchtrail.runs import Selection
from benchtrail.runs import labels as label_rules
from benchtrail.runs.queries import summary

_MOST_BARS = 24
_MOST_ROWS = 100
_MOST_POINTS = 400
_LOADS = ("concurrency", "rate")


class DraftSection:
    def __init__(self, runs: Selection) -> None:
        self.runs = runs
        self.telling = summary.telling_labels(runs)
        self.columns = summary.headline(runs, most=5 if runs[0].stored else 10)
        self.axis = self._axis()

    def blocks(self) -> list[str]:
        if not self.columns:
            return ["No run here has figures that can be used.", *self._table()]
        if len(self.runs) == 1:
            return [self._cards(), *self._table(), *self._distribution()]
        drawn = [name for name in self.columns if len(self._present(name)) > 1]
        # One chart for each of the first two metrics, since a second statistic of the first says little more.
        charted = list({metrics.split(name)[0]: name for name in reversed(drawn)}.values())
        charted.sort(key=drawn.index)
        figures = [figure for name in charted[:2] for figure in self._figure(name)]
        lead = [self._lead((drawn or self.columns)[0]), *extras.knees(self.runs)]
        return [*lead, *extras.verdicts(self.runs), *figures, *self._table(), *self._distribution()]

    def _present(self, name: str) -> list[Value]:
        return [value for run in self.runs if not (value := run.value(name)).missing]

    def _axis(self) -> str | None:
        """The numeric label along which the runs form lines, the load if it can be."""
        for name in reversed(self.telling):
            labels = [run.labels.get(name, "") for run in self.runs]
            if name != "trial" and all(map(label_rules.is_number, labels)):
                others = [other for other in self.runs.varying if other != name]
                points = {(name_of(run, others), float(run.labels[name])) for run in self.runs}
                lines = len({line for line, _ in points})
                if lines <= SLOTS and lines < len(points) == len(self.runs) <= _MOST_POINTS:
                    return name
        return None

    def _cards(self) -> str:
        cards = (f"    metric({literal(name)}): found[0][{literal(name)}],\n" for name in self.columns[:4])
        shown = [name for name in self.runs.label_names if name not in ("study", "table")]
        if self.runs[0].origin == "imported" and "profile" in shown:
            shown = [name for name in shown if name != "model"]
        about = f"With {call('labels', 'found[0]', literal(shown))}:\n\n" if shown else ""
        return f"{about}{{{{ headline({{\n{''.join(cards)}}}) }}}}"

    def _lead(self, metric: str) -> str:
        name, key, values = _in_words(metric), literal(metric), self._present(metric)
        best, last = (f"{{{{ {run}[{key}] }}}}" for run in ("best", "least"))
        with_best, with_last = (call("labels", run, literal(self.telling)) for run in ("best", "least"))
        lines = [f"{{% set best = found.best({key}) %}}"]
        if len(values) == 1:
            lines.append(f"The {name} is {best}, with {with_best}.")
        elif values[0].better:
            extreme = "lowest" if values[0].better == "lower" else "highest"
            lines.append(f"The {extreme} {name} is {best}, with {with_best}.")
        else:
            lines.append(f"{{% set least = found.sort_by({key})[0] %}}")
            lines.append(f"The {name} ranges from {last}, with {with_last}, to {best}, with {with_best}.")
        return "\n".join(lines)

    def _figure(self, metric: str) -> list[str]:
        if self.axis:
            return [call("line", "found", x=self.axis, y=metric, color=self._only_label(self.axis))]
        if len(self.runs) <= _MOST_BARS and self._have_own_names():
            return [call("bars", "found", x=self._only_label(), y=metric)]
        return []

    def _distribution(self) -> list[str]:
        """Of the first metric that has enough samples to give it a shape."""
        if len(self.runs) > SLOTS or not self._have_own_names():
            return []
        for metric in dict.fromkeys(metrics.split(name)[0] for name in self.columns):
            sampled = metrics.lookup(metric).kind == "distribution" and not metric.startswith("gpu_")
            if sampled and any(len(getattr(run.value(metric), "samples", ())) >= 8 for run in self.runs):
                return [call("ecdf", "found", literal(metric), color=self._only_label())]
        return []

    def _only_label(self, besides: str | None = None) -> str | None:
        """The label to name a series by, where a figure's own choice would add a redundant one."""
        names = [name for name in self.telling if name != besides]
        return names[0] if len(names) == 1 and self.telling != self.runs.varying else None

    def _have_own_names(self) -> bool:
        return len({name_of(run, self.runs.varying) for run in self.runs}) == len(self.runs)

    def _table(self) -> list[str]:
        runs = self.runs
        counts = [name for name in ("requests", "error_rate") if runs[0].stored and self._present(name)]
        states = ["status"] if any(run.status != "ok" for run in runs) else []
        notes = [name for run in runs for name, note in run.notes.items() if note]
        labels = self.telling or [name for name in runs.label_names if name not in ("study", "table")][:1]
        shown = literal(list(dict.fromkeys([*labels, *states, *self.columns, *counts, *notes])) or ["study"])
        if len(runs) > _MOST_ROWS:
            rest = "These are the first rows. Any figure in them links to its source, and to the rest."
            return [call("table", f"found[:{_MOST_ROWS}]", shown), rest]
        swept = (
            self.axis in _LOADS
            and self.columns
            and all(x and not x.span for x in self._present(self.columns[0]))
        )
        return [call("table", "found", shown, change=self.columns[0] if swept else None)]


def _in_words(name: str) -> str:
    """For the middle of a sentence. A table's own name for a metric is data, so a macro prints it."""
    metric, statistic = metrics.split(name)
    if metric not in metrics.METRICS:
        return call("metric", literal(name))
    title = metrics.title(metric)
    title = title if title[:2].isupper() else title[:1].lower() + title[1:]
    before = {"p50": "median", "max": "peak", "min": "minimum", "stdev": "standard deviation of"}
    return f"{before.get(statistic, statistic)} {title}".strip()
