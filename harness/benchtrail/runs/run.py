"""A run as an author sees it: labels and metrics as attributes, with its repeats pooled."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from benchtrail.analysis import metrics
from benchtrail.analysis.readers.readings import Gap, Missing, Reading, Samples, Source, WrittenNumber
from benchtrail.analysis.readers.recorded import SAMPLES
from benchtrail.analysis.readers.tables.declarations import Declarations, Terms
from benchtrail.analysis.readers.tables.tables import TableRun
from benchtrail.analysis.records import paths
from benchtrail.analysis.records.manifest import Finding
from benchtrail.analysis.records.provenance import weakest, worst
from benchtrail.analysis.values import pooling, slips
from benchtrail.analysis.values.formula import STATISTICS, Formula
from benchtrail.analysis.values.value import Value
from benchtrail.errors import CheckFailed, suggest
from benchtrail.runs import frames
from benchtrail.runs import labels as label_rules
from benchtrail.runs.disk.likeness import Likeness
from benchtrail.runs.disk.stored import StoredRun
from benchtrail.runs.labels import Text
from benchtrail.runs.raw_records import RawRecords

if TYPE_CHECKING:
    import pandas as pd

# The rows of a long table share a few labels.
_text = lru_cache(maxsize=4096)(Text)


class UnknownName(CheckFailed, AttributeError):
    """Also an AttributeError, so that `hasattr` and notebooks can look at a run."""


@dataclass(frozen=True, eq=False, repr=False)
class Distribution(Value):
    """A metric before a statistic is taken of it. With one sample it is also that value."""

    run: Run = field(kw_only=True)

    @property
    def n(self) -> Value:
        return self.run.value(metrics.join(self.formula["name"], "n"))

    @property
    def samples(self) -> list[float]:
        """Sorted and untraced; none from a run that may not be used."""
        if self.run.refusal:
            return []
        return list(pooling.pooled_samples(self.run.sources, self.formula["name"]))

    def __getattr__(self, statistic: str) -> Value:
        if statistic.startswith("_"):
            raise AttributeError(statistic)
        return self.run.value(metrics.join(self.formula["name"], statistic))


class Run(RawRecords):
    """`run.ttft.p50` and `run["ttft.p50"]` are values; `run.profile` and `run["profile"]` are labels.

    In Python, a label or metric that is named like an attribute, such as `origin`, needs the brackets.
    """

    def __init__(
        self, sources: Sequence[Source], *, allow_failed: bool = False, pinned: bool = False
    ) -> None:
        self.sources = list(sources)
        self.origin, self.status = sources[0].origin, sources[0].status
        if len(sources) > 1:
            self.sources.sort(key=lambda source: label_rules.natural(source.labels.get("repeat")))
            self.origin = weakest([source.origin for source in sources])
            self.status = worst([source.status for source in sources])
        self.stored = [source for source in self.sources if isinstance(source, StoredRun)]
        self.labels = {name: _text(label) for name, label in sources[0].labels.items() if name != "repeat"}
        self._allow_failed = allow_failed
        self._pinned = pinned
        self._values: dict[str, Value] = {}
        self._computed: Mapping[str, Callable[[Run], Value]] = {}
        """The columns that an author has added."""

    @property
    def id(self) -> Text:
        """The id of its first repeat, or the table and line of its first row."""
        first = self.sources[0]
        name = paths.source(first.path).name
        if isinstance(first, TableRun):
            return Text(f"{name}:{first.lines[0]}")
        return Text(name)

    @property
    def findings(self) -> list[Finding]:
        unique = {}
        for run in self.stored:
            for finding in run.manifest.findings:
                unique[finding.code, finding.message] = finding
        return list(unique.values())

    @cached_property
    def metrics(self) -> list[str]:
        """The names of the metrics that it has, without statistics."""
        names = []
        for source in self.sources:
            names += [metrics.split(name)[0] for name in source.names()]
        return list(dict.fromkeys(names))

    @cached_property
    def sampled_metrics(self) -> list[str]:
        """Those that a timed command or a script gave sample by sample, whatever the metric table says of the name."""
        return list(
            dict.fromkeys(name for run in self.stored if run.has(SAMPLES) for name in run.manifest.metrics)
        )

    @property
    def is_timed(self) -> bool:
        return bool(self.stored and self.stored[0].manifest.settings.time)

    @property
    def notes(self) -> Mapping[str, str]:
        """The `[text]` cells of a table's row."""
        first = self.sources[0]
        return first.notes if isinstance(first, TableRun) else {}

    @cached_property
    def refusal(self) -> Gap | None:
        """Why its numbers are not given out: it did not end well, and the author has not asked for them."""
        if self.status == "ok" or self._allow_failed:
            return None
        codes = dict.fromkeys(finding.code for finding in self.findings)
        cause = f" ({', '.join(codes)})" if codes else ""
        return Gap(
            Missing(self.status),
            f"The run with {label_rules.describe(self.labels)} has the status {self.status}{cause}.",
            "Measure it again, or pass allow_failed=True to print its values with a mark.",
        )

    def only_repeat(self, wanted: object) -> Run | None:
        kept = [source for source in self.sources if label_rules.matches(source.labels.get("repeat"), wanted)]
        if not kept:
            return None
        run = Run(kept, allow_failed=self._allow_failed, pinned=self._pinned)
        if len(kept) == 1 and "repeat" in kept[0].labels:
            run.labels["repeat"] = Text(kept[0].labels["repeat"])
        elif len(kept) < len(self.sources):
            if not self.stored:
                raise CheckFailed(
                    "Repeats in a table pool all together or not at all.", "Select one, or none."
                )
            run._pinned = True
        run._computed = self._computed
        return run

    @property
    def repeats(self) -> list[Run]:
        """Each repeat on its own."""
        numbers = [source.labels.get("repeat") for source in self.sources]
        if self.stored and len(set(numbers)) < len(numbers):
            # Two branches can each add a repeat with the same number.
            return [Run([run], allow_failed=self._allow_failed, pinned=True) for run in self.stored]
        repeats = [self.only_repeat(number) for number in numbers]
        return [run for run in repeats if run]

    def value(self, name: str) -> Value:
        """A metric or a statistic of one. Where this run lacks it, the value is missing and says so."""
        self._likeness.check(pinned=self._pinned)
        if name not in self._values:
            self._values[name] = self._compute(name)
        return self._values[name]

    def fact(self, path: str, unit: str = "") -> Value | Text:
        """An entry of the manifest, such as `settings.output_tokens` or `host.cpu`. A number is traced."""
        fact = paths.fact_at(self.sources[0].facts, path)
        if fact is None or isinstance(fact, dict | list):
            known = [name for name, _ in paths.facts_in(self.sources[0].facts)]
            raise CheckFailed(f'This run has no "{path}".', suggest(path, known))
        if isinstance(fact, bool) or not isinstance(fact, int | float):
            return Text(label_rules.text(fact))
        return pooling.stated_value({**self.leaf("fact", path), "unit": unit}, self.sources)

    def frame(self, columns: Sequence[str] | None = None) -> pd.DataFrame:
        return table_of([self], columns)

    def leaf(self, op: str, name: str) -> Formula:
        """The formula that reads `name` from this run."""
        labels = {label: str(text) for label, text in said_labels(self).items()}
        formula: Formula = {"op": op, "name": name, "labels": labels}
        if self._pinned:
            formula["pinned"] = [run.id for run in self.stored]
        if self.stored and self.stored[0].as_of:
            formula["as_of"] = self.stored[0].as_of
        if self._declarations.units:
            formula["declared"] = dict(self._declarations.units)
        if op == "metric" and self._declarations.paired is not None:
            formula["paired"] = self._declarations.paired
        if len(self.sources) > 1 and slips.is_tail(formula):
            formula["statistics"] = STATISTICS
        formula["sources"] = list(dict.fromkeys(source.path for source in self.sources))
        return formula

    def knows(self, name: str) -> bool:
        metric, _ = metrics.split(name)
        return name in self.labels or name in self.notes or metric in self._computed or metric in self.metrics

    def __getitem__(self, name: str) -> Value | Text:
        if name in self.labels:
            if label_rules.is_number(self.labels[name]):
                return self._numeric_label(name)
            return self.labels[name]
        if name in self.notes:
            return Text(self.notes[name])
        if isinstance(name, str) and (self.knows(name) or _is_built_in(name)):
            return self.value(name)
        raise _unknown_name(str(name), [self])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def __repr__(self) -> str:
        return f"<Run {label_rules.describe(self.labels)}>"

    @property
    def _rows(self) -> list[TableRun]:
        return [source for source in self.sources if isinstance(source, TableRun)]

    @cached_property
    def _declarations(self) -> Declarations:
        units: dict[str, str] = {}
        sources: list[StoredRun | TableRun] = [*self.stored, *self._rows]
        for source in sources:
            units.update(source.declarations.units)
        return replace(sources[0].declarations, units=units) if sources else Declarations()

    def _raw_sources(self) -> Sequence[Source]:
        return self.sources

    def _numeric_label(self, name: str) -> Value:
        leaf = self.leaf("label", name)
        if self._rows and name in self._rows[0].label_units:
            leaf["unit"] = self._rows[0].label_units[name]
        return pooling.stated_value(leaf, self.sources)

    def _compute(self, name: str) -> Value:
        metric, statistic = metrics.split(name)
        if metric in self._computed:
            if statistic:
                raise CheckFailed(
                    f"{metric} is one number, and has no {statistic}.", f"Write {metric} alone."
                )
            return self._computed[metric](self)
        if statistic and not metrics.can_follow_a_dot(statistic):
            raise UnknownName(f'"{statistic}" is not a statistic.', suggest(statistic, metrics.STATISTICS))
        value = pooling.metric_value(self.leaf("metric", metrics.join(metric, statistic)), self.sources)
        has_terms = self._declarations.terms or self._declarations.own_directions
        if has_terms and statistic not in ("n", "stdev", metrics.STDERR):
            terms = terms_of(self, name)
            value = replace(value, better=terms.better or value.better, margin=terms.margin)
        if self.refusal:
            value = replace(value, number=None, span=None, interval=None, repeats=(), gap=self.refusal)
        elif not statistic and value.gap and (written := self._written_statistics(metric)):
            reason = f"{metric} is only known by its statistics here."
            value = replace(value, gap=Gap(Missing.PICK_A_STATISTIC, reason, f"Write {written[0]}."))
        if statistic:
            return value
        attributes = {attribute.name: getattr(value, attribute.name) for attribute in fields(value)}
        return Distribution(**attributes, run=self)

    def _written_statistics(self, metric: str) -> list[str]:
        """The statistics that stand in for a metric that has no column or samples of its own."""
        names = self.sources[0].names()
        if metric in names:
            return []
        return [name for name in names if metrics.split(name)[0] == metric]

    @cached_property
    def _likeness(self) -> Likeness:
        return Likeness(self.stored)


def said_labels(run: Run) -> dict[str, Text]:
    """Without a machine that goes without saying."""
    labels = dict(run.labels)
    if run.stored and run.stored[0].machine_goes_unsaid:
        del labels[label_rules.MACHINE]
    return labels


def with_computed(run: Run, name: str, compute: Callable[[Run], Value]) -> Run:
    """A copy that has one more column. The run itself is shared by every page."""
    extended = copy(run)
    extended._computed = {**run._computed, name: compute}
    extended._values = {known: value for known, value in run._values.items() if known != name}
    return extended


def computed_names(run: Run) -> list[str]:
    return list(run._computed)


def terms_of(run: Run, name: str) -> Terms:
    """What its study says of judging this metric. A method would hide a column that is named `terms`."""
    return run._declarations.terms_of(name, run.labels.get("workload", ""))


def guarded_names(run: Run, *, for_a_gate: bool) -> list[str]:
    return run._declarations.guarded_names(run.labels.get("workload", ""), for_a_gate=for_a_gate)


def declared_baseline(run: Run) -> str:
    return run._declarations.baseline


def check_known(name: object, runs: Sequence[Run]) -> None:
    """A built-in metric is known even where no run has it, and its value is then missing."""
    if not isinstance(name, str):
        raise _unknown_name(str(name), runs)
    if not _is_built_in(name) and not any(run.knows(name) for run in runs):
        raise _unknown_name(name, runs)


def _is_built_in(name: str) -> bool:
    metric, _ = metrics.split(name)
    return metric in metrics.METRICS


def _unknown_name(name: str, runs: Sequence[Run]) -> UnknownName:
    metric, statistic = metrics.split(name)
    known = []
    for run in runs:
        known += [*run.metrics, *run.labels, *run.notes, *computed_names(run)]
    unknown = metric if statistic else name
    return UnknownName(f'"{unknown}" is not a metric or label here.', suggest(metric, dict.fromkeys(known)))


def table_of(runs: Sequence[Run], columns: Sequence[str] | None) -> pd.DataFrame:
    """A row for each run: labels, and metrics as plain numbers. By default all that can be put in one unit."""
    label_names = label_rules.ordered_names(run.labels for run in runs)
    wanted = list(label_names if columns is None else columns)
    if columns is None:
        for run in runs:
            wanted += [*value_names(run), *computed_names(run)]
    labels: dict[str, list[Text | None]] = {}
    contents: dict[str, Sequence[Value | Text]] = {}
    for written in dict.fromkeys(wanted):
        name, unit = frames.name_and_unit(written)
        check_known(name, runs)
        if written in label_names:
            labels[name] = [run.labels.get(name) for run in runs]
            continue
        if name in label_names:
            raise CheckFailed(f'The label "{name}" has no unit to convert.', f"Leave [{unit}] out.")
        cells = [_note_or_value(run, name) for run in runs]
        values = [cell for cell in cells if isinstance(cell, Value)]
        if len(values) < len(cells):
            contents[written] = cells
        elif columns is not None or frames.share_a_unit(values):
            contents[written] = frames.in_one_unit(name, values, unit)
    order = [name for name in dict.fromkeys(wanted) if name in labels or name in contents]
    return frames.traced_frame(labels, contents, order, runs)


def _note_or_value(run: Run, name: str) -> Value | Text:
    return run[name] if name in run.notes else run.value(name)


def value_names(run: Run) -> list[str]:
    """Every value that a run can be asked for, withheld percentiles included."""
    names = []
    for source in run.sources:
        for name in source.names():
            if _has_statistics(run, name, source.reading(name)):
                names += [metrics.join(name, statistic) for statistic in metrics.STATISTICS]
            elif not _counts_a_single_value(name):
                names.append(name)
    return list(dict.fromkeys(names))


def _has_statistics(run: Run, name: str, reading: Reading | None) -> bool:
    built_in = metrics.METRICS.get(name)
    if not built_in or name in run.sampled_metrics:
        return isinstance(reading, Samples)
    if built_in.kind == "single":
        return False
    if isinstance(reading, Gap) and reading.kind is Missing.NOT_SHOWN:
        return True
    # An import's lone sample is still a sample, where a table's lone cell is the figure itself.
    return isinstance(reading, Samples) or (isinstance(reading, WrittenNumber) and bool(run.stored))


def _counts_a_single_value(name: str) -> bool:
    metric, statistic = metrics.split(name)
    return statistic == "n" and metrics.lookup(metric).kind == "single"
