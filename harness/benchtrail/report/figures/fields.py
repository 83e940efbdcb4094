"""The columns of a figure: a table for the points that it shows, and a CSV file for all."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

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
    """Header first."""
    columns: list[list[object]] = []
    for field in fields:
        contents = [field.of(row) for row in rows]
        if all(isinstance(content, Coordinate | None) for content in contents) and any(contents):
            numbers = [content if isinstance(content, Coordinate) else None for content in contents]
            columns += _number_columns(field.heading, numbers)
        else:
            columns.append([field.heading, *(None if text is None else str(text) for text in contents)])
    return list(zip(*columns, strict=True))


def _number_columns(heading: str, numbers: list[Coordinate | None]) -> list[list[object]]:
    """With the ends of their whiskers and the mark of a rough figure, if any has one, and with their origins."""
    first = next(filter(None, numbers))
    suffix = f" [{first.unit}]" if first.unit else ""
    columns: list[list[object]] = [[f"{heading}{suffix}", *(each and each.number for each in numbers)]]
    ends = [each and each.ends for each in numbers]
    if any(ends):
        for index, side in enumerate(("low", "high")):
            columns.append([f"{heading} {side}{suffix}", *(pair[index] if pair else None for pair in ends)])
    rough = [each and each.traced is not None and each.traced.approximate for each in numbers]
    if any(rough):
        columns.append([f"{heading} approximate", *("~" if is_rough else None for is_rough in rough)])
    if not first.is_label:
        columns.append([f"{heading} origin", *(each and each.origin for each in numbers)])
    return columns
