"""The numbers of a figure or a table as CSV, with all that the page says of how far to trust them."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from markupsafe import Markup

from benchtrail.analysis.metrics import display
from benchtrail.analysis.records.provenance import origin_word
from benchtrail.analysis.values.value import Value, in_unit
from benchtrail.report.authoring import origins
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import Cell, Column
from benchtrail.runs import frames

ORIGIN = "origin"
"""The heading of the column that says where a row's numbers came from."""


@dataclass(frozen=True, slots=True)
class PlainNumber:
    """A cell of a long table that no page shows, and that has no interval and no mark. It is in its column's unit."""

    number: float
    origin: str


CsvCell = Cell | PlainNumber


@dataclass(frozen=True)
class _CsvColumn:
    heading: str
    fields: Sequence[object]


def of_table(context: Context, columns: Sequence[Column], rows: Sequence[Sequence[CsvCell]]) -> str:
    headings = [context.placeholders.plain(column.heading) for column in columns]
    written: list[_CsvColumn] = []
    for index, column in enumerate(columns):
        cells = [row[index] for row in rows]
        values = [cell for cell in cells if isinstance(cell, Value) and not cell.missing]
        if values and not column.mixed and frames.share_a_unit(values) and not _has_words(cells):
            written += _number_columns(headings[index], cells, values[0].unit)
        else:
            written.append(_CsvColumn(headings[index], [_as_text(context, cell) for cell in cells]))
    written += _origin_columns(headings, rows)
    notes = [_note(headings, row) for row in rows]
    if any(notes):
        written.append(_CsvColumn("note", notes))
    header = [column.heading for column in written]
    return _joined([header, *zip(*(column.fields for column in written), strict=True)])


def of_samples(rows: Iterable[Sequence[object]], values: Sequence[Value]) -> str:
    """`rows` begin with the header. Unless they name their origin, it is that of the figure's `values`."""
    header, *body = rows
    if ORIGIN in header:
        return _joined([header, *body])
    results = [value for value in values if not value.exact]
    origin = " or ".join(map(origin_word, origins.of_values(results or values)))
    return _joined([[*header, ORIGIN], *([*row, origin] for row in body)])


def _written(value: Value) -> float | str:
    """Its number, unrounded. A rough figure, a range or a bound is spelled as a table under data/ would."""
    number = display.plain(value.require())
    if not value.span and not value.approximate:
        return number
    text = str(number)
    if value.span:
        low, high = value.span
        if math.isinf(high):
            text = f">={display.plain(low)}"
        elif math.isinf(low):
            text = f"<={display.plain(high)}"
        else:
            text = f"{display.plain(low)}..{display.plain(high)}"
    return f"~{text}" if value.approximate else text


def _has_words(cells: Sequence[CsvCell]) -> bool:
    return any(isinstance(cell, str) and not _is_gap(cell) for cell in cells)


def _is_gap(cell: str) -> bool:
    """Such as the word "baseline" in a column of changes."""
    return isinstance(cell, Markup) and 'class="bt-gap"' in cell


def _number_columns(heading: str, cells: Sequence[CsvCell], unit: str) -> list[_CsvColumn]:
    """The numbers, and the ends of their intervals if any has one."""
    numbers: list[object] = []
    intervals = []
    for cell in cells:
        if isinstance(cell, Value) and not cell.missing:
            value = in_unit(cell, unit)
            numbers.append(_written(value))
            intervals.append(value.interval)
        else:
            numbers.append(cell.number if isinstance(cell, PlainNumber) else None)
            intervals.append(None)
    suffix = f" [{unit}]" if unit else ""
    columns = [_CsvColumn(f"{heading}{suffix}", numbers)]
    if any(intervals):
        lows = [interval and interval.low for interval in intervals]
        highs = [interval and interval.high for interval in intervals]
        columns += [_CsvColumn(f"{heading} low{suffix}", lows), _CsvColumn(f"{heading} high{suffix}", highs)]
    return columns


def _as_text(context: Context, cell: CsvCell) -> str | float | None:
    if isinstance(cell, PlainNumber):
        return cell.number
    if isinstance(cell, Value):
        # A label such as the version 1.10 is no quantity.
        if cell.exact and not cell.missing:
            return cell.text
        return None if cell.missing else display.with_unit(str(_written(cell)), cell.unit)
    if not cell:
        return None
    if isinstance(cell, Markup):
        return context.placeholders.plain(cell.striptags())
    return context.placeholders.plain(cell)


def _origin(cell: CsvCell) -> str:
    if isinstance(cell, PlainNumber | Value) and cell.number is not None:
        return origin_word(cell.origin)
    return ""


def _origin_columns(headings: Sequence[str], rows: Sequence[Sequence[CsvCell]]) -> list[_CsvColumn]:
    """One for all, unless some row holds numbers of different origins."""
    of_cells = [list(map(_origin, row)) for row in rows]
    of_rows = [set(filter(None, found)) for found in of_cells]
    if all(len(found) <= 1 for found in of_rows):
        return [_CsvColumn(ORIGIN, ["".join(found) for found in of_rows])]
    columns = zip(headings, zip(*of_cells, strict=True), strict=True)
    return [_CsvColumn(f"{heading} {ORIGIN}", fields) for heading, fields in columns if any(fields)]


def _note(headings: Sequence[str], row: Sequence[CsvCell]) -> str:
    """Why a field is empty, and what the page says of the others, such as a failure or an assumption."""
    gaps = []
    remarks = []
    for heading, cell in zip(headings, row, strict=True):
        if not isinstance(cell, Value):
            continue
        if cell.gap:
            gaps.append(f"{heading}: {cell.gap.word}")
            continue
        remarks += [note.rstrip(".") for note in cell.notes]
        if cell.status != "ok":
            remarks.append(f"{cell.status} run")
        if (rate := cell.high_error_rate) is not None:
            remarks.append(f"{rate.text} of the requests failed")
    return "; ".join(dict.fromkeys(chain(remarks, gaps)))


def _joined(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in rows:
        writer.writerow([_field(item) for item in row])
    return text.getvalue()


def _field(item: object) -> object:
    # A spreadsheet would run text that begins like a formula.
    if isinstance(item, str) and item.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{item}"
    if isinstance(item, float):
        return display.plain(item)
    return item
