"""Finds the rows of raw files that give a minimum, a maximum or a percentile."""

from __future__ import annotations

import bisect
import math
import operator
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import display, scales
from benchtrail.analysis.metrics.telemetry import split_view
from benchtrail.analysis.metrics.units import US_PER_S
from benchtrail.analysis.readers import recorded, roles
from benchtrail.analysis.readers.readings import Source, WrittenNumber
from benchtrail.analysis.readers.recorded import RecordedRun
from benchtrail.analysis.readers.requests.per_request import COLD, MEASURES
from benchtrail.analysis.readers.requests.requests import Requests
from benchtrail.analysis.readers.tables.tables import TableRun
from benchtrail.analysis.readers.telemetry.telemetry import Telemetry
from benchtrail.analysis.statistics import stats
from benchtrail.analysis.values import pooling
from benchtrail.analysis.values.repeat_readings import as_samples
from benchtrail.report.trail.explain import Step

_DIGITS = 6


@dataclass(frozen=True)
class Row:
    words: str
    """Such as "request 35"."""
    index: int | None = None
    """In its file, from zero, below any header. In a table it is the line."""
    cells: dict[str, str] | None = None
    """Those that only this row has, where its index is not known."""


@dataclass(frozen=True)
class Place:
    """Where one sample is. Of several that are equal, it is the first."""

    source: Source
    row: Row
    number: float
    equals: int

    def describe(self, unit: str, shown_in: str) -> str:
        number = scales.converted(self.number, unit, shown_in)
        digits = display.spell(number, display.decimals_for(number, _DIGITS))
        if "." in digits:
            digits = digits.rstrip("0").rstrip(".")
        ties = f", the first of {self.equals:,}" if self.equals > 1 else ""
        return f"{self.row.words} ({display.with_unit(digits, shown_in)}{ties})"


class Finder:
    """For one metric of a run and its repeats."""

    def __init__(self, sources: Sequence[Source], metric: str) -> None:
        self.ordered = pooling.pooled_samples(sources, metric)
        self._sources = sources
        self._metric = metric

    def giving(self, leaf: Step) -> list[Place]:
        """One sample, or the two that a percentile lies between. None for a mean, or a statistic that is quoted."""
        name = leaf.value.formula["name"]
        _, statistic = metrics.split(name)
        is_quoted = any(isinstance(source.reading(name), WrittenNumber) for source in self._sources)
        if leaf.value.missing or is_quoted or not self.ordered:
            return []
        return self.at(_ranks(statistic, len(self.ordered)))

    def at(self, ranks: Sequence[int]) -> list[Place]:
        numbers = dict.fromkeys(self.ordered[rank] for rank in ranks)
        return [place for place in map(self._first_with, numbers) if place]

    def _first_with(self, number: float) -> Place | None:
        for source in self._sources:
            samples = as_samples(source.reading(self._metric))
            if samples and _occurrences(samples.ordered, number):
                row = _row_with(source, self._metric, number)
                if row and len(self._sources) > 1 and isinstance(source, RecordedRun):
                    row = replace(row, words=f"{row.words} of repeat {source.labels.get('repeat', 1)}")
                return Place(source, row, number, _occurrences(self.ordered, number)) if row else None
        return None


def _ranks(statistic: str, count: int) -> list[int]:
    if statistic == "min" or (count == 1 and statistic in ("", "mean")):
        return [0]
    if statistic == "max":
        return [count - 1]
    if not statistic.startswith("p"):
        return []
    position = round(stats.percentile(range(count), float(statistic[1:])), 9)
    return [math.floor(position), math.ceil(position)]


def _occurrences(ordered: Sequence[float], number: float) -> int:
    return bisect.bisect_right(ordered, number) - bisect.bisect_left(ordered, number)


def _row_with(source: Source, metric: str, number: float) -> Row | None:
    if isinstance(source, TableRun):
        line = _line_with(source, metric, number)
        return Row(f"line {line}", line)
    assert isinstance(source, RecordedRun)
    file = source.file_of(metric)
    if file == recorded.VALUES and source.written:
        index = _line_with(source.written, metric, number) - 2
        return Row(f"row {index + 1:,}", index)
    if file == recorded.SAMPLES and source.samples:
        index = source.samples.first_row_with(metric, number)
        return Row(f"sample {source.samples.ids[index]}", index)
    if file == recorded.TELEMETRY and source.telemetry:
        return _reading_with(source.telemetry, metric, number)
    return _request_with(source.requests, metric, number) if source.requests else None


def _line_with(run: TableRun, metric: str, number: float) -> int:
    numbers = [figure.number for figure in run.cells[metric]]
    return run.lines_of(metric)[numbers.index(number)]


def _request_with(requests: Requests, metric: str, number: float) -> Row | None:
    if metric == "chunk_gap":
        gap = requests.chunk_rows.first_with(number)
        return gap and Row(f"the gap after chunk {gap.chunk:,} of {_request(gap.request, gap.row)}", gap.row)
    measure = (MEASURES | COLD).get(metric)
    if not measure:
        slices = as_samples(requests.reading(metric))
        return Row(f"second {slices.values.index(number) + 1:,} of the run") if slices else None
    role = roles.COLD if metric in COLD else roles.MEASURED
    index = operator.indexOf(zip(requests.row_roles, requests.by_row(measure), strict=True), (role, number))
    return Row(_request(requests.id_in_row(index), index), index)


def _request(request_id: int | None, index: int) -> str:
    return f"row {index + 1:,}" if request_id is None else f"request {request_id}"


def _reading_with(telemetry: Telemetry, name: str, number: float) -> Row | None:
    metric_and_view = split_view(name)
    if not metric_and_view:
        return None
    metric, view = metric_and_view
    # A view of one sample means that very one, and not an earlier one with the same reading.
    to_skip = view.number - 1 if view.number else 0
    for gpu, series in telemetry.part(view).series(metric.name).items():
        with suppress(ValueError):
            time = series.times[series.values.index(number, to_skip)]
            of_gpu = f" of GPU {gpu}" if gpu else ""
            return Row(
                f"the sample{of_gpu} at {time / US_PER_S:,.2f} s", cells={"time": str(time), "gpu": gpu}
            )
        to_skip = max(to_skip - len(series), 0)
    return None
