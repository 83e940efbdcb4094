"""A spreadsheet's CSV, which becomes a table of the study as if it had been put there by hand."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass

from benchtrail.analysis.readers.tables import cells, tables
from benchtrail.errors import UserError
from benchtrail.importers.source_file import SourceFile
from benchtrail.runs import redact

REPLACED = "replaced"
"""The folder of a study that keeps the tables which `--replace` wrote over. It is not read or published."""


@dataclass(frozen=True)
class ImportedTable:
    source: SourceFile
    name: str
    data: bytes


def read(source: SourceFile, labels: Mapping[str, str]) -> ImportedTable | None:
    path = str(source.path)
    if not tables.has_header(source.text):
        return None
    text = redact.text(source.text) if len(source.text) <= tables.MAX_BYTES else source.text
    table = tables.parse(text.encode(), path)
    sheet = table.sheet
    if not any(figures for run in table.runs for figures in run.cells.values()):
        raise UserError("this table holds no figures.", "Add a row of numbers under its header.", path)
    if taken := [column.name for column in table.columns if column.name in labels]:
        raise UserError(f'this table has a column "{taken[0]}" already.', "Leave that --label out.", path)

    rows = [[*labels, *sheet.header], *([*labels.values(), *row] for _, row in sheet.rows)]
    guarded = [list(map(_guarded, row)) for row in rows]
    if labels or guarded != rows:
        rewritten = io.StringIO()
        csv.writer(rewritten, delimiter=sheet.separator or "\t", lineterminator="\n").writerows(guarded)
        text = rewritten.getvalue()
    stem = re.sub(r"[^\w.-]+", "-", source.path.stem).strip(".-")[:60] or "table"
    return ImportedTable(source, f"{stem}.csv", text.encode())


def _guarded(text: str) -> str:
    """Readers download the table, and their spreadsheet would run text that begins like a formula."""
    harmless = (
        cells.looks_numeric(text) or cells.is_missing(text) or re.fullmatch(r"[-+][\d.,]+ ?[\w°/]*", text)
    )
    return f"'{text}" if text.startswith(tables.FORMULA_STARTS) and not harmless else text
