"""The columns of a figure: a table for the points that it shows, and a CSV file for all."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from benchtrail.analysis.metrics import display
from benchtrail.report.authoring.grid import Cell, Column
from benchtrail.report.figures.coordinates import Coordinate
from benchtrail.runs.labels import Text

_Row = TypeVar("_Row")


@dataclass(frozen=True)
class Field(Generic[_Row]):
    heading: str
    of: Callable[[_Row], Coordinate | Cell]
    mixed: bool = False

    @property
    def column(self) -> Column:
        return Column(Text(self.heading), mixed=self.mixed)

    def cell(self, row: _Row) -> Cell:
        content = self.of(row)
        return content.value if isinstance(content, Coordinate) else content


def table_rows(fields: Sequence[Field[_Row]], rows: Sequence[_Row]) -> list[list[Cell]]:
    return [[field.cell(row) for field in fields] for row in rows]


def csv_rows(fields: Sequence[Field[_Row]], rows: Sequence[_Row]) -> list[Sequence[object]]:
    """Header first. Each row ends with its origin, and with a note if any row needs one."""
    columns: list[list[object]] = []
    results: list[list[Coordinate | None]] = []
    for field in fields:
        contents = [field.of(row) for row in rows]
        if all(isinstance(content, Coordinate | None) for content in contents) and any(contents):
            numbers = [content if isinstance(content, Coordinate) else None for content in contents]
            columns += _number_columns(field.heading, numbers)
            results.append(numbers)
        else:
            columns.append([field.heading, *(None if text is None else str(text) for text in contents)])
    of_rows = [list(filter(None, numbers)) for numbers in zip(*results, strict=True)]
    columns.append(["origin", *map(_origin, of_rows)])
    notes = list(map(_note, of_rows))
    if any(notes):
        columns.append(["note", *notes])
    return list(zip(*columns, strict=True))


def _number_columns(heading: str, numbers: list[Coordinate | None]) -> list[list[object]]:
    """With the ends of their whiskers, if any has one."""
    unit = next(filter(None, numbers)).unit
    suffix = f" [{unit}]" if unit else ""
    columns: list[list[object]] = [[f"{heading}{suffix}", *(each and _written(each) for each in numbers)]]
    ends = [each and each.ends for each in numbers]
    if any(ends):
        for index, side in enumerate(("low", "high")):
            columns.append([f"{heading} {side}{suffix}", *(pair[index] if pair else None for pair in ends)])
    return columns


def _written(coordinate: Coordinate) -> float | str | None:
    """A rough figure and a bound keep their signs."""
    value = coordinate.traced
    if value is None or value.missing:
        return coordinate.number
    low, high = value.span or (0, 0)
    sign = "~" if value.approximate else ""
    if math.isinf(high - low):
        sign += ">=" if math.isinf(high) else "<="
    return f"{sign}{display.plain(value.require())}" if sign else value.number


def _origin(numbers: list[Coordinate]) -> str:
    found = dict.fromkeys(each.origin for each in numbers if each.number is not None)
    return " and ".join(found)


def _note(numbers: list[Coordinate]) -> str:
    """Why a field is empty, and what went wrong in the run behind the others."""
    parts = []
    for value in [each.traced for each in numbers if each.traced is not None]:
        if value.gap:
            parts.append(value.gap.word)
        elif value.status != "ok":
            parts.append(f"{value.status} run")
        if (rate := value.high_error_rate) is not None:
            parts.append(f"{rate.text} of the requests failed")
    return "; ".join(dict.fromkeys(parts))
