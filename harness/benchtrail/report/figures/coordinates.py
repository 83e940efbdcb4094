"""The numbers of runs along one axis. Of a long table, only those that a page shows are made traced values."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import units
from benchtrail.analysis.readers.tables.tables import TableRun
from benchtrail.analysis.values.value import Value, in_unit
from benchtrail.errors import CheckFailed
from benchtrail.report.figures import series, thinning
from benchtrail.report.figures.figure import whisker
from benchtrail.runs import Run, Selection, frames, lone_figures
from benchtrail.runs import labels as label_rules


@dataclass(eq=False, slots=True)
class Coordinate:
    number: float | None
    unit: str
    traced: Value | None = None
    """None while it is a plain cell or label, which has no interval and no mark."""
    run: Run | None = None
    name: str = ""

    @classmethod
    def of(cls, value: Value, unit: str) -> Coordinate:
        return cls(value.number, unit, value)

    @property
    def value(self) -> Value:
        if self.traced is None:
            assert self.run
            self.traced = in_unit(_value_of(self.run, self.name), self.unit)
        return self.traced

    @property
    def origin(self) -> str:
        return self.run.origin if self.run and self.traced is None else self.value.origin

    @property
    def is_label(self) -> bool:
        return self.run is not None and self.name in self.run.labels

    @property
    def ends(self) -> tuple[float, ...]:
        """Of its whisker, if it has one."""
        return () if self.traced is None or self.traced.missing else tuple(whisker(self.traced).values())

    @property
    def open_side(self) -> int:
        return 0 if self.traced is None else self.traced.open_side

    @property
    def error_rate(self) -> Value | None:
        """Where it is high."""
        return None if self.traced is None else self.traced.high_error_rate

    def __float__(self) -> float:
        return self.value.require() if self.number is None else float(self.number)


@dataclass(frozen=True)
class _Column:
    name: str
    plain: dict[Run, float]
    """In the unit that they were written in."""
    plain_unit: str
    traced: dict[Run, Value]
    """The other runs, and the first and the extremes of the plain ones, which settle the unit."""


def names_in(option: str, written: object) -> list[str]:
    """What an author gave as one metric or several."""
    names = list(written) if isinstance(written, Collection) and not isinstance(written, str) else [written]
    if not names or not all(isinstance(name, str) for name in names):
        raise CheckFailed(
            f"{option}= takes a name in quotes, and got {written!r:.60}.",
            f'Write {option}="ttft.p50". To draw something computed, name it first with .assign(…).',
        )
    return list(map(str, names))


def name_in(option: str, written: object) -> str:
    """What an author gave as one metric or label."""
    names = names_in(option, written)
    if not isinstance(written, str):
        raise CheckFailed(f"{option}= takes one name here, and got a list.", f'Write {option}="{names[0]}".')
    return written


def of_values(runs: Selection, written: str) -> list[Coordinate]:
    """Of a metric or a numeric label. A unit in brackets converts it, as in "ttft.p50 [s]"."""
    return on_one_axis(runs, [written])[0]


def on_one_axis(runs: Selection, written: Sequence[str]) -> list[list[Coordinate]]:
    """For each metric, one for each run, all in one unit. Missing ones are kept, so that a figure can say why."""
    columns = [_column(runs, each) for each in written]
    values = [value for column in columns for value in column.traced.values()]
    series.first_present(values)
    unit = frames.unit_of(frames.in_one_unit(f"The axis of {' and '.join(written)}", values))
    return [_coordinates(runs, column, unit) for column in columns]


def _column(runs: Selection, written: str) -> _Column:
    name, asked_for = frames.name_and_unit(written)
    runs.check_name(name)
    runs.check_machines([name])
    plain, plain_unit = _plain_numbers(runs, name) if len(runs) > thinning.MOST_POINTS else ({}, "")
    telling = set()
    if plain:
        by_size = sorted((run for run in plain if plain[run]), key=lambda run: abs(plain[run]))
        telling = {next(iter(plain)), *by_size[:1], *by_size[-1:]}
    traced = Selection(run for run in runs if run not in plain or run in telling)
    values = traced.values(name)
    if asked_for:
        values = frames.in_one_unit(name, values, asked_for)
    return _Column(name, plain, plain_unit, dict(zip(traced, values, strict=True)))


def _coordinates(runs: Selection, column: _Column, unit: str) -> list[Coordinate]:
    # A rate that is turned over takes more than a factor.
    plain = column.plain if units.convertible(column.plain_unit, unit) else {}
    factor = units.factor(column.plain_unit, unit) if plain else 1
    coordinates = []
    for run in runs:
        if run in plain and run not in column.traced:
            number = plain[run] * factor.numerator / factor.denominator
            coordinates.append(Coordinate(number, unit, None, run, column.name))
            continue
        value = column.traced[run] if run in column.traced else _value_of(run, column.name)
        if not value.missing:
            value = in_unit(value, unit)
        coordinates.append(Coordinate(value.number, unit, value, run, column.name))
    return coordinates


def _plain_numbers(runs: Selection, name: str) -> tuple[dict[Run, float], str]:
    """Those that have the unit of the first, and that unit."""
    numbers: dict[Run, float] = {}
    first_unit = None
    for run in runs:
        if found := _plain_number(run, name):
            number, unit = found
            first_unit = unit if first_unit is None else first_unit
            if unit == first_unit:
                numbers[run] = number
    return numbers, units.normal(first_unit or "")


def _plain_number(run: Run, name: str) -> tuple[float, str] | None:
    row = run.sources[0]
    if not isinstance(row, TableRun):
        return None
    if name in run.labels:
        label = run.labels[name]
        return (float(label), row.label_units.get(name, "")) if label_rules.is_number(label) else None
    figure = lone_figures.figure_of(run, name)
    if figure is None or _may_be_marked(row, name):
        return None
    return figure.number, figure.unit


def _may_be_marked(row: TableRun, name: str) -> bool:
    """With an interval, or with failed requests."""
    metric, _ = metrics.split(name)
    for column in ("errors", "error_rate", metrics.join(metric, metrics.STDERR)):
        if column in row.cells and any(cell.number for cell in row.cells[column]):
            return True
    return False


def _value_of(run: Run, name: str) -> Value:
    return Selection([run]).values(name)[0]
