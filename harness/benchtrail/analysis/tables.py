"""CSV tables as sources. A column with a unit in brackets is a metric; any other is a label."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import PurePosixPath

from benchtrail.analysis import display, metrics, units
from benchtrail.analysis.readings import Figure, Reading, Samples
from benchtrail.analysis.value import Gap
from benchtrail.errors import UserError

MAX_BYTES = 32 * 2**20

_HEADER = re.compile(r"(?P<name>[^\[\]]*?)\s*(?:\[(?P<unit>[^\[\]]*)\])?")
_NUMBER = r"[-+]?(?:\d{1,30}(?:\.\d{1,30})?|\.\d{1,30})(?:[eE][-+]?\d{1,2})?"
_CELL = re.compile(
    rf"(?P<about>~)?\s*(?P<bound>>=|<=)?\s*(?P<low>{_NUMBER})(?:\s*\.\.\s*(?P<high>{_NUMBER}))?"
)


@dataclass(frozen=True)
class Column:
    name: str
    unit: str | None
    """None for a label, and "text" for a note."""


@dataclass
class TableRun:
    """The rows of a table that have equal labels."""

    path: str
    labels: dict[str, str]
    cells: dict[str, list[Figure]]
    notes: dict[str, str] = field(default_factory=dict)
    lines: list[int] = field(default_factory=list)
    origin: str = "reported"
    status: str = "ok"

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
            return Gap("not given", "its cell in the table is empty")
        if len(figures) == 1 or (statistic and all(figure == figures[0] for figure in figures)):
            counts = self.cells.get(f"{metric}.n")
            return replace(figures[0], count=int(counts[0].number) if counts else None if statistic else 1)
        if statistic or any(figure.span for figure in figures):
            raise UserError(
                f'"{name}" is given more than once for the same labels, and cannot be pooled.',
                "Add a label column that tells these rows apart.",
                f"{self.path}:{self.lines[1]}",
            )
        approximate = any(figure.approximate for figure in figures)
        return Samples([figure.number for figure in figures], figures[0].unit, approximate)


@dataclass
class Table:
    path: str
    columns: list[Column]
    rows: list[tuple[int, list[str]]]
    """Each row's line in the file, and its cells as they were written."""
    runs: list[TableRun]


def parse(data: bytes, path: str) -> Table:
    """`path` is `data/<study>/tables/<table>.csv`, which gives two of the labels."""
    if len(data) > MAX_BYTES:
        raise UserError(f"the table is larger than {MAX_BYTES >> 20} MiB.", "Split it into several.", path)
    try:
        reader = csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""))
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
    except (UnicodeDecodeError, csv.Error) as error:
        raise UserError(f"this is not a UTF-8 CSV file ({error}).", "Save it as CSV UTF-8.", path) from error
    if not rows:
        raise UserError("the table is empty.", "Give it a header such as profile,ttft.p50 [ms].", path)
    (header_line, header), *body = rows
    columns = _columns(header, f"{path}:{header_line}")
    location = PurePosixPath(path)
    own_labels = {"study": location.parent.parent.name, "table": location.stem}
    runs: dict[tuple[str, ...], TableRun] = {}
    for line, row in body:
        if len(row) > len(columns):
            raise UserError(
                f"this row has {len(row)} cells and the header has {len(columns)}.",
                "Put quotes around a cell that holds a comma.",
                f"{path}:{line}",
            )
        row.extend([""] * (len(columns) - len(row)))
        cells = list(zip(columns, row, strict=True))
        key = tuple(text for column, text in cells if column.unit is None)
        if key not in runs:
            labels = {column.name: text for column, text in cells if column.unit is None and text}
            empty: dict[str, list[Figure]] = {c.name: [] for c in columns if c.unit not in (None, "text")}
            notes = {column.name: "" for column in columns if column.unit == "text"}
            runs[key] = TableRun(path, {**own_labels, **labels}, empty, notes)
        run = runs[key]
        run.lines.append(line)
        for column, text in cells:
            if text and column.unit == "text":
                run.notes[column.name] = run.notes[column.name] or text
            elif text and column.unit is not None:
                run.cells[column.name].append(_figure(text, column.name, column.unit, f"{path}:{line}"))
    return Table(path, columns, body, list(runs.values()))


def _columns(header: list[str], where: str) -> list[Column]:
    columns: dict[str, Column] = {}
    for text in header:
        match = _HEADER.fullmatch(text)
        if not match or not match["name"]:
            raise UserError(f'the heading "{text}" cannot be read.', 'Write "name" or "name [unit]".', where)
        name, unit = match["name"], match["unit"]
        if unit is None and (name in ("id", "study", "table") or metrics.split(name)[0] in metrics.METRICS):
            raise UserError(
                f'"{name}" cannot be a label: that name is taken.',
                "If it is a metric, add its unit in brackets; otherwise rename the column.",
                where,
            )
        if unit not in (None, "text"):
            metric, statistic = metrics.split(name)
            if statistic and not metrics.is_statistic(statistic):
                raise UserError(
                    f'"{statistic}" in "{text}" is not a statistic.',
                    f"Use one of {', '.join(metrics.STATISTICS)}, or a name without a dot.",
                    where,
                )
            name, unit = f"{metric}.{statistic}".rstrip("."), units.normal(unit)
        if name in columns:
            raise UserError(f'there are two columns named "{name}".', "Rename one.", where)
        columns[name] = Column(name, unit)
    if all(column.unit is None for column in columns.values()):
        raise UserError("no column has a unit.", 'Mark each metric with its unit, as in "ttft [ms]".', where)
    return list(columns.values())


def _figure(text: str, name: str, unit: str, where: str) -> Figure:
    match = _CELL.fullmatch(text)
    if not match or (match["bound"] and match["high"]):
        raise UserError(
            f'"{text}" under "{name}" is not a number.',
            "Write 430, ~430, 23..26 or >=80, or leave the cell empty.",
            where,
        )
    metric, statistic = metrics.split(name)
    known = metrics.METRICS.get(metric)
    target = (
        known.unit if known and statistic != "n" and unit and units.convertible(unit, known.unit) else unit
    )
    scale = units.factor(unit, target)
    written = [end for end in (match["low"], match["high"]) if end]
    ends = sorted(float(Fraction(end) * scale) for end in written)
    decimals = max(max(map(display.decimals_in, written)) - round(math.log10(scale)), 0)
    number, span = math.fsum(ends) / len(ends), None
    if match["high"]:
        span = (ends[0], ends[1])
    elif match["bound"]:
        span = (number, math.inf) if match["bound"] == ">=" else (-math.inf, number)
    return Figure(number, target, decimals, bool(match["about"]), span)
