"""The columns of a figure: a table for the points that it shows, and a CSV file for all."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from benchtrail.report.authoring.grid import Cell, Column
from benchtrail.report.figures.coordinates import Coordinate
from benchtrail.report.figures.downloads.csv_file import CsvCell, PlainNumber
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


def csv_cells(fields: Sequence[Field[_Row]], rows: Sequence[_Row]) -> list[list[CsvCell]]:
    """Like `table_rows`, but that it spares the work of tracing what no page shows."""
    return [[_csv_cell(field.of(row)) for field in fields] for row in rows]


def _csv_cell(content: Coordinate | Cell) -> CsvCell:
    if not isinstance(content, Coordinate):
        return content
    return PlainNumber(float(content), content.origin) if content.traced is None else content.traced
