"""How the panel shows a raw file for one metric: the columns that come first, and the rows that count.

The browser computes no metric. What is not a field of the file is worked out here, once for each run.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import display, scales, units
from benchtrail.analysis.metrics.telemetry import BY_NAME, split_view
from benchtrail.analysis.readers import recorded, roles
from benchtrail.analysis.readers.readings import Source, WrittenNumber
from benchtrail.analysis.readers.recorded import RecordedRun
from benchtrail.analysis.readers.requests.per_request import COLD, MEASURES, Measure
from benchtrail.analysis.readers.requests.requests import INGREDIENTS, Requests
from benchtrail.analysis.readers.telemetry import telemetry_readings
from benchtrail.analysis.records.codec import Json

_DIGITS = 7
_SHORTEST_GAP = "shortest_gap"
_LONGEST_GAP = "longest_gap"
_MEETS_SLOS = "meets_slos"
_ROLES_THAT_COUNT = {
    "errors": roles.FAILED,
    "error_rate": roles.MEASURED + roles.FAILED,
    "duration": roles.MEASURED + roles.FAILED,
    **dict.fromkeys(COLD, roles.COLD),
}


@dataclass(frozen=True)
class Column:
    key: str
    """A field of the file, or a column of `of_run`."""
    title: str = ""
    unit: str = ""
    scale: float = 1
    """From the unit that it is stored in to `unit`."""


@dataclass(frozen=True)
class View:
    file: str
    columns: list[Column] = field(default_factory=list)
    counting: str = roles.MEASURED
    """The roles of the rows that count."""
    sampled: bool = False
    """Whether each row that counts is one sample, so that a row without a number does not count."""
    gpu: int | None = None
    polled: dict[str, list[int]] | None = None
    """The times of the samples that a slower poll meets, by run."""


def view_of(sources: Sequence[Source], name: str, unit: str) -> View | None:
    """`name` has any statistic, and `unit` is that in which the value is shown."""
    run = sources[0]
    if not isinstance(run, RecordedRun):
        return None
    metric, _ = metrics.split(name)
    read = column_read(run, name)
    match run.file_of(read):
        case recorded.VALUES:
            view = _of_values(run, read)
        case recorded.REQUESTS:
            view = _of_requests(metric)
        case recorded.CHUNKS:
            view = _of_chunks(metric)
        case recorded.SAMPLES:
            column = Column(metric, metrics.title(metric), run.manifest.metrics[metric].unit)
            view = View(recorded.SAMPLES, [column], sampled=True)
        case recorded.TELEMETRY:
            view = _of_telemetry(sources, metric)
        case _:
            return None
    if not view.sampled:
        return view
    return replace(view, columns=[_in_unit(column, unit) for column in view.columns])


def column_read(source: Source, name: str) -> str:
    """A statistic that was written down comes before the samples that it could be taken from."""
    metric, statistic = metrics.split(name)
    return name if statistic and isinstance(source.reading(name), WrittenNumber) else metric


def of_run(run: RecordedRun) -> Json:
    """By file: the role of each row, and the columns that are not in the file."""
    files: Json = {}
    if run.samples:
        files[recorded.SAMPLES] = {"roles": run.samples.row_roles}
    if requests := run.requests:
        files[recorded.REQUESTS] = {"roles": requests.row_roles, "columns": _computed(requests)}
    if requests and run.has(recorded.CHUNKS):
        chunks = requests.chunk_rows
        columns = {_SHORTEST_GAP: _joined(chunks.shortest_ms), _LONGEST_GAP: _joined(chunks.longest_ms)}
        files[recorded.CHUNKS] = {"roles": chunks.roles, "columns": columns}
    return files


def _computed(requests: Requests) -> dict[str, str]:
    """A column that equals an earlier one is "=" and the name of that, and one without numbers is left out."""
    columns: dict[str, str] = {}
    first_with: dict[str, str] = {}
    for name, measure in MEASURES.items():
        if _is_stored(measure) or not requests.has_records_for(measure):
            continue
        text = _joined(requests.by_row(measure))
        if text.strip(","):
            columns[name] = f"={first_with[text]}" if text in first_with else text
            first_with.setdefault(text, name)
    if "goodput" in requests.names():
        columns[_MEETS_SLOS] = ",".join("yes" if met else "no" for met in requests.meets_slos_by_row())
    return columns


def _joined(numbers: Iterable[float | None]) -> str:
    return ",".join(
        "" if number is None or math.isnan(number) else f"{number:.{_DIGITS}g}" for number in numbers
    )


def _is_stored(measure: Measure) -> bool:
    return len(measure.keys) == 1


def _in_unit(column: Column, unit: str) -> Column:
    if not column.unit or not unit or not units.convertible(column.unit, unit):
        return column
    return replace(column, unit=unit, scale=display.plain(scales.converted(1, column.unit, unit)))


def _of_values(run: RecordedRun, name: str) -> View:
    table = run.values_table
    assert table
    index = [column.name for column in table.columns].index(name)
    column = Column(table.sheet.header[index], metrics.title(name), table.columns[index].unit or "")
    return View(recorded.VALUES, [column], sampled=True)


def _of_requests(metric: str) -> View:
    counting = _ROLES_THAT_COUNT.get(metric, roles.MEASURED)
    if measure := (MEASURES | COLD).get(metric):
        key = next(name for name, other in MEASURES.items() if other is measure)
        column = Column(key, metrics.title(metric), measure.unit)
        return View(recorded.REQUESTS, [column], counting, sampled=True)
    if metric == "goodput":
        return View(recorded.REQUESTS, [Column(_MEETS_SLOS, "Meets the SLOs")])
    keys = dict.fromkeys(INGREDIENTS.get(metric, ()))
    columns = [
        Column(key, metrics.title(key), MEASURES[key].unit) if key in MEASURES else Column(key)
        for key in keys
    ]
    return View(recorded.REQUESTS, columns, counting)


def _of_chunks(metric: str) -> View:
    if metric != "chunk_gap":
        return View(recorded.CHUNKS, [Column("times")])
    columns = [Column(_SHORTEST_GAP, "Shortest gap", "ms"), Column(_LONGEST_GAP, "Longest gap", "ms")]
    return View(recorded.CHUNKS, columns, sampled=True)


def _of_telemetry(sources: Sequence[Source], name: str) -> View:
    metric_and_view = split_view(name)
    assert metric_and_view
    metric, part = metric_and_view
    keys = telemetry_readings.columns_of(metric)
    columns = [
        Column(key, BY_NAME[key].title, BY_NAME[key].unit) if key in BY_NAME else Column(key) for key in keys
    ]
    view = View(recorded.TELEMETRY, columns, sampled=metric.kind == "distribution", gpu=part.gpu)
    if not part.poll_ms:
        return view
    polled = {}
    for run in sources:
        if isinstance(run, RecordedRun) and run.telemetry:
            by_device = run.telemetry.part(part).series(keys[0])
            polled[run.path] = [time for series in by_device.values() for time in series.times]
    return replace(view, polled=polled)
