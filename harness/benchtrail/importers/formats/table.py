"""A spreadsheet's CSV, which becomes a table of the study as if it had been put there by hand."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass

from benchtrail import doubts
from benchtrail.analysis.readers.tables import cells, tables
from benchtrail.analysis.readers.tables.declarations import NO_DECLARATIONS, Declarations
from benchtrail.analysis.readers.tables.sheets import Sheet
from benchtrail.analysis.records import git_leftovers
from benchtrail.errors import UserError
from benchtrail.importers.source_file import SourceFile
from benchtrail.runs import redact
from benchtrail.runs.disk.table_doubts import doubts_about

REPLACED = "replaced"
"""The folder of a study that keeps the tables which `--replace` wrote over. It is not read or published."""
_MAX_NAME_CHARACTERS = 60


@dataclass(frozen=True)
class ImportedTable:
    source: SourceFile
    name: str
    data: bytes


def read(
    source: SourceFile, labels: Mapping[str, str], declarations: Declarations = NO_DECLARATIONS
) -> ImportedTable | None:
    path = str(source.path)
    if not tables.has_header(source.text, declarations):
        return None
    text = redact.text(source.text) if len(source.text) <= tables.MAX_BYTES else source.text
    git_leftovers.refuse(text.encode(), path, kept_by_hand=True)
    table = tables.parse(text.encode(), path, declarations)
    if not any(any(run.cells.values()) for run in table.runs):
        raise UserError("this table holds no figures.", "Add a row of numbers under its header.", path)
    for column in table.columns:
        if column.name in labels:
            raise UserError(
                f'this table has a column "{column.name}" already.', "Leave that --label out.", path
            )
    for doubt in doubts_about(table, declarations.units):
        doubts.state(doubt)
    text = _rewritten(table.sheet, labels) or text
    stem = re.sub(r"[^\w.-]+", "-", source.path.stem).strip(".-")[:_MAX_NAME_CHARACTERS] or "table"
    return ImportedTable(source, f"{stem}.csv", text.encode())


def _rewritten(sheet: Sheet, labels: Mapping[str, str]) -> str | None:
    """With a column for each label and with formulas escaped, or None if that changes nothing."""
    rows = [[*labels, *sheet.header]]
    for line, row in sheet.rows:
        # Filling up a short row would hide it from the build.
        width = len(row) - len(sheet.short_rows.get(line, ()))
        rows.append([*labels.values(), *row[:width]])
    escaped = []
    for row in rows:
        escaped.append([_escape_formula(text) for text in row])
    if not labels and escaped == rows:
        return None
    output = io.StringIO()
    csv.writer(output, delimiter=sheet.separator or "\t", lineterminator="\n").writerows(escaped)
    return output.getvalue()


def _escape_formula(text: str) -> str:
    """Readers download the table, and their spreadsheet would run text that begins like a formula."""
    if not text.startswith(tables.FORMULA_STARTS):
        return text
    if cells.looks_numeric(text) or cells.is_missing(text) or re.fullmatch(r"[-+][\d.,]+ ?[\w°/]*", text):
        return text
    return f"'{text}"
