"""Holds each number that a chart draws against the value of its own run and column.

pandas keeps no record of what was done to a frame, so the numbers themselves are compared.
"""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from benchtrail.analysis.metrics import units
from benchtrail.analysis.records.codec import Json
from benchtrail.analysis.values.value import Value, in_unit
from benchtrail.report.figures.custom.views import View
from benchtrail.runs import Run, Selection, frames
from benchtrail.runs import labels as label_rules
from benchtrail.runs.run import value_names

Units = Mapping[str, str]
"""The unit that a frame gave each of its columns."""


@dataclass(frozen=True)
class TracedCell:
    row: Json
    column: str
    run: Run
    name: str
    """The label or the metric, as a frame would name its column."""
    value: Value


@dataclass(frozen=True)
class Untraced:
    column: str
    reason: str


@dataclass
class Tracing:
    cells: list[TracedCell] = field(default_factory=list)
    untraced: dict[str, Untraced] = field(default_factory=dict)
    """By column."""

    def cells_in(self, columns: Sequence[str]) -> list[TracedCell]:
        return [cell for cell in self.cells if cell.column in columns and cell.column not in self.untraced]


class Tracer:
    def __init__(
        self, runs: Selection, provenances: Sequence[frames.Provenance], own_columns: Sequence[str]
    ) -> None:
        """`own_columns` are those that the author has declared untraced."""
        self._runs = runs
        self._label_names = runs.label_names
        self._own_columns = own_columns
        self._units: list[Units] = [each.units for each in provenances]
        self._columns: dict[tuple[str, str], dict[Run, Value]] = {}
        self._having: dict[str, dict[str, set[Run]]] = {}
        """The runs by the text of a label, and by that label's name."""
        for run in runs:
            for name, label in (*run.labels.items(), *run.notes.items()):
                self._having.setdefault(label, {}).setdefault(name, set()).add(run)

    def trace(self, view: View) -> Tracing:
        """Frames may differ in their units, and the specification does not say which one a view has."""
        columns = [name for name in view.drawn_columns if name not in self._own_columns]
        attempts = []
        for frame_units in [*self._units, {}]:
            for pivoted in self._pivoted_names(columns, frame_units):
                attempts.append(self._trace(view.rows or [], columns, frame_units, pivoted))
                if not attempts[-1].untraced:
                    return attempts[-1]
        return min(attempts, key=lambda attempt: len(attempt.untraced))

    def name_of(self, column: object) -> str | None:
        """The label or metric that a column is named after, with any punctuation: ttft_p50 is ttft.p50."""
        if not isinstance(column, str):
            return None
        if column in self._label_names or any(column in frame_units for frame_units in self._units):
            return column
        name, _ = frames.name_and_unit(column)
        if name in self._metric_names:
            return column
        return self._by_plain_spelling.get(_plain_spelling(column))

    def values_of(self, written: str, frame_units: Units) -> dict[Run, Value]:
        """As a frame has them. Runs without a number are left out."""
        name, asked_for = frames.name_and_unit(written)
        unit = asked_for or frame_units.get(written, "")
        if (written, unit) not in self._columns:
            self._columns[written, unit] = self._values(name, unit)
        return self._columns[written, unit]

    @cached_property
    def _metric_names(self) -> dict[str, None]:
        names: dict[str, None] = {}
        for run in self._runs:
            names |= dict.fromkeys(value_names(run))
        return names

    @cached_property
    def _by_plain_spelling(self) -> dict[str, str]:
        names = [*self._label_names, *self._metric_names]
        for frame_units in self._units:
            names += frame_units
        return {_plain_spelling(name): name for name in names}

    def _values(self, name: str, unit: str) -> dict[Run, Value]:
        cells = {run: run[name] for run in self._runs if run.knows(name)}
        present = {run: cell for run, cell in cells.items() if isinstance(cell, Value) and not cell.missing}
        unit = unit or frames.unit_of(list(present.values()))
        values = {}
        for run, value in present.items():
            if frames.can_convert(value.unit, unit):
                values[run] = in_unit(value, unit)
        return values

    def _pivoted_names(self, columns: Sequence[str], frame_units: Units) -> list[str | None]:
        """A pivot names its columns after the values of a label, and forgets which metric they all hold."""
        if any(column in self._having and not self.name_of(column) for column in columns):
            return [*(frame_units or self._metric_names), None]
        return [None]

    def _trace(
        self, rows: list[Json], columns: Sequence[str], frame_units: Units, pivoted: str | None
    ) -> Tracing:
        tracing = Tracing()
        for row in rows:
            self._trace_row(row, columns, frame_units, pivoted, tracing)
        return tracing

    def _trace_row(
        self, row: Json, columns: Sequence[str], frame_units: Units, pivoted: str | None, tracing: Tracing
    ) -> None:
        """All the numbers of a row must be those of one run, unless a pivot has put several side by side."""
        candidates = self._runs_labelled_as(row)
        for column in columns:
            number = self._number_in(row, column)
            if number is None:
                continue
            name = self.name_of(column)
            among = candidates
            is_pivoted = not name and column in self._having
            if is_pivoted:
                name = pivoted
                among = candidates & set().union(*self._having[column].values())
            name = name or self._melted_name(row)
            if not name:
                tracing.untraced.setdefault(column, Untraced(column, "is no label or metric of these runs"))
                continue
            values = self.values_of(name, frame_units)
            possible = [run for run in values if run in among]
            matching = [run for run in possible if math.isclose(values[run].require(), number, rel_tol=1e-9)]
            if not matching:
                reason = _mismatch(number, name, [values[run] for run in possible])
                tracing.untraced.setdefault(column, Untraced(column, reason))
                continue
            tracing.cells.append(TracedCell(row, column, matching[0], name, values[matching[0]]))
            if not is_pivoted:
                candidates = set(matching)

    def _number_in(self, row: Json, column: str) -> float | None:
        cell = row.get(column)
        if isinstance(cell, str):
            return self._number_in_text(cell, column)
        if isinstance(cell, bool) or not isinstance(cell, int | float):
            return None
        return cell

    def _number_in_text(self, text: str, column: str) -> float | None:
        """A reader takes "12.5" or "12 ms" for a result, unless it is a label or a note as the runs have it."""
        if label_rules.is_number(text):
            return None if column in self._having.get(text, ()) else float(text)
        quantity = units.quantity(text)
        if quantity is None or text in self._having:
            return None
        number, unit = quantity
        return number if units.CURRENT.knows(unit) else None

    def _runs_labelled_as(self, row: Json) -> set[Run]:
        """A label that was given other words says nothing. One that was given another heading still does."""
        runs = set(self._runs)
        for column, cell in row.items():
            by_name = self._having.get(label_rules.text(cell)) or self._having.get(str(cell), {})
            if column in by_name:
                runs &= by_name[column]
            elif by_name and isinstance(cell, str) and not self.name_of(column):
                runs &= set().union(*by_name.values())
        return runs

    def _melted_name(self, row: Json) -> str | None:
        """A melt moves the name of a column into a cell beside its number."""
        names = (self.name_of(cell) for column, cell in row.items() if column not in self._label_names)
        return next((name for name in names if name), None)


def _plain_spelling(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name).strip().casefold()


def _mismatch(number: float, name: str, possible: Sequence[Value]) -> str:
    if len(possible) == 1:
        traced = f"{possible[0].require():.10g} {possible[0].unit}".strip()
        return f"has {number:.10g} where its run has {traced}"
    return f"has {number:.10g}, which is not the {name} of any run that fits its row"
