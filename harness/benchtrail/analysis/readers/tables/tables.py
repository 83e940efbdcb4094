"""CSV tables as sources. A column with a unit in brackets is a metric; any other is a label."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import units
from benchtrail.analysis.readers.readings import Gap, Missing, Reading, Samples, Total, WrittenNumber
from benchtrail.analysis.readers.tables import cells, headings, sheets
from benchtrail.analysis.readers.tables.headings import TEXT, Heading
from benchtrail.analysis.readers.tables.sheets import Row, Sheet
from benchtrail.analysis.records.provenance import Status
from benchtrail.errors import UserError

MAX_BYTES = 32 * 2**20
FORMULA_STARTS = tuple("=+-@")
"""A spreadsheet runs text that begins with one of these, unless an apostrophe comes first."""

_TOTALS = ("total", "totals", "sum", "grand total")
_PER_SECOND = ("request_rate", "output_throughput", "total_throughput")
_COUNTED_LABELS = ("concurrency", "repeat")


@dataclass
class TableRun:
    """The rows of a table that have equal labels."""

    path: str
    labels: dict[str, str]
    cells: dict[str, list[WrittenNumber]]
    notes: dict[str, str] = field(default_factory=dict)
    lines: list[int] = field(default_factory=list)
    origin: str = "reported"
    status: Status = "ok"

    @property
    def facts(self) -> Mapping[str, str]:
        return self.notes

    def names(self) -> list[str]:
        return list(self.cells)

    def reading(self, name: str) -> Reading | None:
        if name not in self.cells:
            return None
        figures = self.cells[name]
        metric, statistic = metrics.split(name)
        if not figures:
            return Gap(Missing.NOT_GIVEN, "its source does not give it")
        if self.path.split("/")[2:3] == ["runs"] and (total := self._total(name)):
            return total
        if len(figures) == 1 or statistic:
            return replace(figures[0], count=self._count(metric, statistic))
        approximate = any(figure.approximate for figure in figures)
        in_series = metric == "chunk_gap" or metric.startswith("gpu_")
        return Samples([figure.number for figure in figures], figures[0].unit, approximate, not in_series)

    def _total(self, name: str) -> Total | None:
        """An import's counts and rates pool over repeats as a measured run's do: by adding up."""
        figure, count = self.cells[name][0], self._count(name, "") or 0
        first = {key: figures[0].number for key, figures in self.cells.items() if figures}
        tried = first.get("requests", 0) + first.get("errors", 0)
        if name in ("requests", "errors", "duration"):
            return Total(figure.number, None, figure.unit, count if name == "duration" else int(tried))
        per = tried if name == "error_rate" else first.get("duration") if name in _PER_SECOND else None
        return Total(figure.number * per, per, figure.unit, count) if per else None

    def _count(self, metric: str, statistic: str) -> int | None:
        counts = self.cells.get(f"{metric}.n")
        if not counts and metrics.lookup(metric).kind == "single" and not metric.startswith("thermal"):
            counts = self.cells.get("requests")
        return int(counts[0].number) if counts else None if statistic else 1


@dataclass
class Table:
    path: str
    columns: list[Heading]
    rows: list[Row]
    """Each row's line in the file, and its cells as they were written."""
    runs: list[TableRun]
    sheet: Sheet


def parse(data: bytes, path: str) -> Table:
    """`path` is `data/<study>/tables/<table>.csv`, which gives two of the labels."""
    if len(data) > MAX_BYTES:
        raise UserError(f"the table is larger than {MAX_BYTES >> 20} MiB.", "Split it into several.", path)
    text = sheets.decode(data, path)
    if not text.strip():
        raise UserError("the table is empty.", "Give it a header such as profile,ttft.p50 [ms].", path)
    if not (sheet := _find(text, path)):
        raise UserError(
            "no heading has a unit.", 'Mark each metric with its unit in the header, as in "ttft [ms]".', path
        )
    columns = _columns(sheet)
    runs = _runs(sheet, columns)
    for run in runs:
        _check_poolable(run)
    rows = [(line, list(map(_unguarded, row))) for line, row in sheet.rows] if "'" in text else sheet.rows
    return Table(path, columns, rows, runs, sheet)


def has_header(text: str) -> bool:
    """Whether this is meant as a table: headings with units come first, or have a figure under them."""
    tops = (sheets.top_rows(text, separator) for separator in sheets.SEPARATORS)
    return any(rank[0] or header is top[0] for top in tops for rank, header in _header_among(top))


def _find(text: str, path: str) -> Sheet | None:
    """The table within a file: its header is the widest row with units above the first figure."""
    candidates = [
        (rank, separator, header)
        for separator in sheets.SEPARATORS
        for rank, header in _header_among(sheets.top_rows(text, separator))
    ]
    if not candidates:
        return None
    _, separator, header = max(candidates, key=lambda candidate: candidate[0])
    # With a single column nothing is separated, so a comma belongs to its number.
    sheet = sheets.below(text, path, ";" if len(header[1]) == 1 else separator, header)
    kept = [index for index in range(len(sheet.header)) if not _is_filler(sheet, index)]
    rows = [(line, [row[index] for index in kept]) for line, row in sheet.rows]
    return replace(sheet, header=[sheet.header[index] for index in kept], rows=rows)


def _header_among(rows: list[Row]) -> list[tuple[tuple[bool, int], Row]]:
    """At most one, ranked by whether a figure stands under it, and then by its width."""
    best: Row | None = None
    with_units: list[int] = []
    for candidate in rows:
        row = candidate[1]
        under_units = any(cells.starts_numeric(row[index]) for index in with_units if index < len(row))
        # A lone heading above a wider row is a title, such as "Results (March)" above "2026,Ann".
        if best and under_units and (sheets.filled(best[1]) > 1 or len(row) <= len(best[1])):
            return [((True, sheets.filled(best[1])), best)]
        found = [index for index, cell in enumerate(row) if headings.has_unit(cell)]
        width = sheets.filled(best[1]) if best else 0
        if found and not any(map(cells.looks_numeric, row)) and (sheets.filled(row) > width or width == 1):
            best, with_units = candidate, found
    return [((False, sheets.filled(best[1])), best)] if best else []


def _is_filler(sheet: Sheet, index: int) -> bool:
    """A column with no heading that is empty, or holds the row numbers that pandas writes."""
    if sheet.header[index]:
        return False
    if not (used := [(line, row[index]) for line, row in sheet.rows if row[index]]):
        return True
    if index == 0 and [text for _, text in used] == list(map(str, range(len(sheet.rows)))):
        return True
    raise UserError(
        f'"{used[0][1][:60]}" is in column {index + 1}, which has no heading.',
        "Give the column a heading, or put quotes around a cell that holds the separator.",
        sheet.at(used[0][0]),
    )


def _columns(sheet: Sheet) -> list[Heading]:
    where = sheet.at(sheet.header_line)
    columns: dict[str, Heading] = {}
    for index, heading in enumerate(sheet.header):
        texts = {row[index] for _, row in sheet.rows} if heading.endswith(")") else set()
        words = not all(map(cells.is_missing, texts)) and not any(map(cells.looks_numeric, texts))
        unit = headings.split_unit(heading)[1] or ""
        column = headings.column(
            _unguarded(heading), words and not any(x.endswith(unit) for x in texts), where
        )
        if column.name in columns:
            raise UserError(f'there are two columns named "{column.name}".', "Rename one.", where)
        columns[column.name] = column
    if all(column.unit is None for column in columns.values()):
        raise UserError("no heading has a unit.", 'Mark each metric with its unit, as in "ttft [ms]".', where)
    return list(columns.values())


def _runs(sheet: Sheet, columns: list[Heading]) -> list[TableRun]:
    sheet = replace(sheet, rows=sheet.rows[1:] if _repeats_units(sheet, columns) else sheet.rows)
    measured = {index: column for index, column in enumerate(columns) if column.is_metric}
    labelled = {index: column.name for index, column in enumerate(columns) if column.unit is None}
    noted = {index: column.name for index, column in enumerate(columns) if column.unit == TEXT}
    numbers = cells.Numbers(sheet, [*measured, *(index for index in labelled if labelled[index] == "rate")])
    figures = {i: numbers.figures(i, column.unit or "", _target(column)) for i, column in measured.items()}
    plain = {index: numbers.plain_labels(index) for index in labelled}

    location = PurePosixPath(sheet.path)
    own_labels = {"study": location.parent.parent.name, "table": location.stem}
    runs: dict[tuple[str, ...], TableRun] = {}
    for line, row in sheet.rows[:-1] if _ends_with_totals(sheet, figures) else sheet.rows:
        key = tuple(_label(name, plain[i].get(row[i], row[i])) for i, name in labelled.items())
        if key not in runs:
            labels = {name: text for name, text in zip(labelled.values(), key, strict=True) if text}
            empty: dict[str, list[WrittenNumber]] = {column.name: [] for column in measured.values()}
            runs[key] = TableRun(sheet.path, own_labels | labels, empty, dict.fromkeys(noted.values(), ""))
        run = runs[key]
        run.lines.append(line)
        for index, name in noted.items():
            run.notes[name] = run.notes[name] or _unguarded(row[index])
        for index, column in measured.items():
            if figure := figures[index].get(row[index]):
                run.cells[column.name].append(figure)
    return list(runs.values())


def _target(column: Heading) -> str:
    """A built-in metric is read in its own unit."""
    metric, statistic = metrics.split(column.name)
    known, unit = metrics.METRICS.get(metric), column.unit or ""
    return known.unit if known and statistic != "n" and unit and units.convertible(unit, known.unit) else unit


def _label(name: str, text: str) -> str:
    whole, _, fraction = text.partition(".")
    counted = name in _COUNTED_LABELS and whole.isdecimal() and not fraction.strip("0")
    return whole if counted else _unguarded(text)


def _unguarded(text: str) -> str:
    return text[1:] if text[:1] == "'" and text[1:].startswith(FORMULA_STARTS) else text


def _repeats_units(sheet: Sheet, columns: list[Heading]) -> bool:
    """Whether the first row only says again which unit each column has."""
    first = zip(columns, sheet.rows[0][1] if sheet.rows else (), strict=False)
    said = [(column, text) for column, text in first if not cells.is_missing(text)]
    return bool(said) and all(c.is_metric and not x[0].isdigit() and _same_unit(x, c) for c, x in said)


def _same_unit(text: str, column: Heading) -> bool:
    return len(text) < 40 and headings.unit_named(text.strip("[]()")) == column.unit


def _ends_with_totals(sheet: Sheet, figures: dict[int, dict[str, WrittenNumber]]) -> bool:
    """A last row named Total that adds a column up is the spreadsheet's work, and no measurement."""
    if len(sheet.rows) < 3 or not any(text.lower().rstrip(":") in _TOTALS for text in sheet.rows[-1][1]):
        return False
    for index, known in figures.items():
        if total := known.get(sheet.rows[-1][1][index]):
            above = math.fsum(known[row[index]].number for _, row in sheet.rows[:-1] if row[index] in known)
            if math.isclose(above, total.number, abs_tol=0.5 / 10 ** (total.decimals or 0)):
                return True
    return False


def _check_poolable(run: TableRun) -> None:
    for name, figures in run.cells.items():
        published = metrics.split(name)[1] and any(figure != figures[0] for figure in figures)
        if published or (len(figures) > 1 and "." not in name and any(figure.span for figure in figures)):
            raise UserError(
                f'"{name}" is given more than once for the same labels, and cannot be pooled.',
                "Add a label column that tells these rows apart.",
                f"{run.path}:{run.lines[1]}",
            )
