"""Cells that a row lacks, or leaves blank because a spreadsheet had merged them with the one above."""

from __future__ import annotations

from collections.abc import Iterator

from benchtrail.analysis.readers.tables.headings import TEXT
from benchtrail.analysis.readers.tables.tables import Table, TableRun
from benchtrail.doubts import Doubt

_FILL_IN = 'Write the label in every row. Where there is none, write "none".'


def short_rows(table: Table) -> Iterator[Doubt]:
    """A row that lacks a cell may have its figures under the wrong headings. Notes at its end may be left off."""
    sheet = table.sheet
    if not sheet.short_rows:
        return
    notes = {
        heading for heading, column in zip(sheet.header, table.columns, strict=True) if column.unit == TEXT
    }
    read = _runs_by_line(table)
    for line, lacking in sheet.short_rows.items():
        if line in read and not notes.issuperset(lacking):
            yield Doubt(
                f'this row has fewer cells than the header: it ends before "{lacking[0]}".',
                'Give it every cell, the empty ones too. If it is a remark, begin it with "# ".',
                sheet.at(line),
            )
            return


def merged_cells(table: Table) -> Iterator[Doubt]:
    labels = [index for index, column in enumerate(table.columns) if column.unit is None]
    for index in labels:
        if "" in table.sheet.distinct(index) and (doubt := _merged_cell(table, index, index == labels[0])):
            yield doubt


def _merged_cell(table: Table, index: int, is_first_label: bool) -> Doubt | None:
    """Further right, a blank is often an option that is off. It is doubted where it joins rows of two groups."""
    heading = table.sheet.header[index]
    runs = _runs_by_line(table)
    above = ""
    above_first_row: dict[int, str] = {}
    for line, row in table.rows:
        above = row[index] or above
        if row[index] or not above or line not in runs or line in table.sheet.short_rows:
            continue
        if is_first_label:
            what = f'"{heading}" is blank here, as under a merged cell, so this row does not belong to "{above}".'
            return Doubt(what, _FILL_IN, table.sheet.at(line))
        first_line = runs[line].lines[0]
        other = above_first_row.setdefault(first_line, above)
        if other != above:
            what = (
                f'"{heading}" is blank here and in line {first_line}, so the two rows are averaged, '
                f'though one stands under "{above}" and the other under "{other}".'
            )
            return Doubt(what, _FILL_IN, table.sheet.at(line))
    return None


def _runs_by_line(table: Table) -> dict[int, TableRun]:
    """A row of units or of totals is in no run."""
    runs: dict[int, TableRun] = {}
    for run in table.runs:
        runs.update(dict.fromkeys(run.lines, run))
    return runs
