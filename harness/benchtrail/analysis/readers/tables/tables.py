"""CSV tables as sources. A column with a unit in brackets is a metric; any other is a label."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import units
from benchtrail.analysis.readers.readings import Gap, Missing, Reading, Samples, Total, WrittenNumber
from benchtrail.analysis.readers.tables import cells, headings, layout, sheets
from benchtrail.analysis.readers.tables.declarations import NO_DECLARATIONS, Declarations
from benchtrail.analysis.readers.tables.headings import TEXT, Heading
from benchtrail.analysis.readers.tables.sheets import Row, Sheet
from benchtrail.analysis.records.provenance import Status
from benchtrail.errors import UserError

MAX_BYTES = 64 * 2**20
FORMULA_STARTS = tuple("=+-@")
"""A spreadsheet runs text that begins with one of these, unless an apostrophe comes first."""

_PER_SECOND = ("request_rate", "output_throughput", "total_throughput")
_COUNTED_LABELS = ("concurrency", "repeat")
_GIVE_UNITS = 'Mark each metric with its unit, as in "ttft [ms]", or declare it under metrics: in study.yml.'


@dataclass(slots=True)
class TableRun:
    """The rows of a table that have equal labels."""

    path: str
    labels: dict[str, str]
    cells: dict[str, list[WrittenNumber]]
    notes: dict[str, str] = field(default_factory=dict)
    lines: list[int] = field(default_factory=list)
    origin: str = "reported"
    status: Status = "ok"
    of_import: bool = False
    """Whether these are the values in an imported run's folder."""
    label_units: Mapping[str, str] = field(default_factory=dict)
    declarations: Declarations = NO_DECLARATIONS
    """The study's, with only those units that made a difference to this table."""
    empty_cells: set[tuple[str, int]] | None = None
    """By column and line."""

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
        if self.of_import and (total := self._total(name)):
            return total
        if len(figures) == 1 or statistic:
            return figures[0].counting(self._count(metric, statistic))
        numbers = [figure.number for figure in figures]
        approximate = any(figure.approximate for figure in figures)
        in_series = metric == "chunk_gap" or metric.startswith("gpu_")
        return Samples(numbers, figures[0].unit, approximate, independent=not in_series)

    def lines_of(self, name: str) -> list[int]:
        """The line of each figure in `cells`."""
        return [line for line in self.lines if (name, line) not in (self.empty_cells or ())]

    def count_behind(self, name: str) -> int | None:
        """How many samples a figure is said to be of."""
        return self._count(*metrics.split(name))

    def _total(self, name: str) -> Total | None:
        """An import's counts and rates pool over repeats as a measured run's do: by adding up."""
        figure = self.cells[name][0]
        count = self._count(name, "") or 0
        tried = self._number_or_zero("requests") + self._number_or_zero("errors")
        seconds = self._number_or_zero("duration")
        if name in ("requests", "errors"):
            return Total(figure.number, None, figure.unit, int(tried))
        if name == "duration":
            return Total(figure.number, None, figure.unit, count)
        if name == "error_rate" and tried:
            return Total(figure.number * tried, tried, figure.unit, count)
        if name in _PER_SECOND and seconds:
            return Total(figure.number * seconds, seconds, figure.unit, count)
        return None

    def _number_or_zero(self, name: str) -> float:
        figures = self.cells.get(name)
        return figures[0].number if figures else 0

    def _count(self, metric: str, statistic: str) -> int | None:
        counts = self.cells.get(metrics.join(metric, "n"))
        if not counts and metrics.lookup(metric).kind == "single" and not metric.startswith("thermal"):
            counts = self.cells.get("requests")
        if counts:
            return int(counts[0].number)
        return None if statistic else 1


@dataclass
class Table:
    path: str
    columns: list[Heading]
    rows: list[Row]
    """Each row's line in the file, and its cells as they were written."""
    runs: list[TableRun]
    sheet: Sheet
    numbers: cells.Numbers


def parse(data: bytes, path: str, declarations: Declarations = NO_DECLARATIONS) -> Table:
    """`path` is `data/<study>/tables/<table>.csv`, which gives two of the labels.

    Published sites are read by this too, so what it once accepted it must always read the same way.
    Further checks are for authors only, and belong in `runs/disk/`.
    """
    if len(data) > MAX_BYTES:
        raise UserError(f"the table is larger than {MAX_BYTES >> 20} MiB.", "Split it into several.", path)
    text = sheets.decode(data, path)
    if not text.strip():
        raise UserError("the table is empty.", "Give it a header such as profile,ttft.p50 [ms].", path)
    sheet = layout.find_table(text, path, declarations.units)
    if not sheet:
        raise UserError("no heading has a unit.", _GIVE_UNITS, path)
    columns = _columns(sheet, declarations.units)
    body = replace(sheet, rows=sheet.rows[1:]) if layout.starts_with_units(sheet, columns) else sheet
    numbers = cells.Numbers(body, [index for index, column in enumerate(columns) if _holds_numbers(column)])
    runs = _runs(body, columns, numbers, _that_apply(declarations, columns))
    for run in runs:
        if len(run.lines) > 1:
            _check_poolable(run)
    rows = sheet.rows
    if "'" in text:
        rows = [(line, list(map(_unguarded, row))) for line, row in rows]
    return Table(path, columns, rows, runs, sheet, numbers)


def has_header(text: str, declarations: Declarations = NO_DECLARATIONS) -> bool:
    """Whether this is meant as a table: headings with units come first, or have a figure under them."""
    headers = layout.header_candidates(text, declarations.units)
    return any(header.is_first_row or header.has_figure_below for header in headers)


def _columns(sheet: Sheet, declared_units: Mapping[str, str]) -> list[Heading]:
    where = sheet.at(sheet.header_line)
    columns: dict[str, Heading] = {}
    for index, heading in enumerate(sheet.header):
        holds_words = heading.endswith(")") and _holds_words(sheet, index)
        column = headings.column(_unguarded(heading), holds_words, where, declared_units)
        if column.name in columns:
            raise UserError(f'there are two columns named "{column.name}".', "Rename one.", where)
        columns[column.name] = column
    if all(column.unit is None for column in columns.values()):
        raise UserError("no heading has a unit.", _GIVE_UNITS, where)
    return list(columns.values())


def _holds_words(sheet: Sheet, index: int) -> bool:
    """Whether a column has text, none of which is a number or ends in what the heading has in brackets."""
    texts = sheet.distinct(index)
    if all(map(cells.is_missing, texts)):
        return False
    _, unit = headings.split_unit(sheet.header[index])
    return not any(cells.looks_numeric(text) or text.endswith(unit or "") for text in texts)


def _holds_numbers(column: Heading) -> bool:
    return column.is_metric or bool(column.label_unit) or (column.name == "rate" and column.unit is None)


def _that_apply(declarations: Declarations, columns: list[Heading]) -> Declarations:
    """A unit that changes nothing stays out of formulas, which then keep their ids."""
    applied = {}
    for column in columns:
        metric, _ = metrics.split(column.name)
        if column.declared or _unit_read_in(column, declarations.units) != _unit_read_in(column, {}):
            applied[metric] = declarations.units[metric]
    return replace(declarations, units=applied)


def _runs(
    sheet: Sheet, columns: list[Heading], numbers: cells.Numbers, declarations: Declarations
) -> list[TableRun]:
    metric_names = {index: column.name for index, column in enumerate(columns) if column.is_metric}
    label_names = {index: column.name for index, column in enumerate(columns) if column.unit is None}
    note_names = {index: column.name for index, column in enumerate(columns) if column.unit == TEXT}
    label_units = {column.name: column.label_unit for column in columns if column.label_unit}

    figures = _figures(numbers, columns, declarations.units)
    labels = {index: _labels(sheet, numbers, index, columns[index]) for index in label_names}
    rows = sheet.rows[:-1] if layout.ends_with_totals(sheet, figures) else sheet.rows

    location = PurePosixPath(sheet.path)
    path_labels = {"study": location.parent.parent.name, "table": location.stem}
    no_notes = dict.fromkeys(note_names.values(), "")
    runs: dict[tuple[str, ...], TableRun] = {}
    for line, row in rows:
        key = tuple([meanings[row[index]] for index, meanings in labels.items()])
        run = runs.get(key)
        if run is None:
            run_labels = path_labels.copy()
            for name, text in zip(label_names.values(), key, strict=True):
                if text:
                    run_labels[name] = text
            run = runs[key] = TableRun(
                sheet.path,
                run_labels,
                cells={name: [] for name in metric_names.values()},
                notes=no_notes.copy() if note_names else no_notes,
                label_units=label_units,
                declarations=declarations,
            )
        run.lines.append(line)
        for index, name in note_names.items():
            run.notes[name] = run.notes[name] or _unguarded(row[index])
        for index, name in metric_names.items():
            if figure := figures[index].get(row[index]):
                run.cells[name].append(figure)
            elif run.empty_cells is None:
                run.empty_cells = {(name, line)}
            else:
                run.empty_cells.add((name, line))
    return list(runs.values())


def _figures(
    numbers: cells.Numbers, columns: list[Heading], declared_units: Mapping[str, str]
) -> dict[int, dict[str, WrittenNumber]]:
    """What each text stands for, by column. Of several bad cells, the error names the topmost."""
    figures = {}
    errors = []
    for index, column in enumerate(columns):
        if column.is_metric:
            try:
                figures[index] = numbers.figures(
                    index, column.unit or "", _unit_read_in(column, declared_units)
                )
            except UserError as error:
                errors.append(error)
    if errors:
        raise min(errors, key=_line_of)
    return figures


def _line_of(error: UserError) -> int:
    return int(error.where.rpartition(":")[2] or 0)


def _unit_read_in(column: Heading, declared_units: Mapping[str, str]) -> str:
    """A built-in metric is read in its own unit, and a declared one in the study's."""
    unit = column.unit or ""
    metric, statistic = metrics.split(column.name)
    if not column.is_metric or not unit or statistic == "n":
        return unit
    built_in = metrics.METRICS.get(metric)
    if built_in and units.ORIGINAL.convertible(unit, built_in.unit):
        return built_in.unit
    declared = declared_units.get(metric)
    return declared if declared and units.convertible(unit, declared) else unit


def _labels(sheet: Sheet, numbers: cells.Numbers, index: int, column: Heading) -> dict[str, str]:
    """What each text in a label's column stands for."""
    plain = numbers.plain_labels(index)
    return {text: _label(column, plain.get(text, text)) for text in sheet.distinct(index)}


def _label(column: Heading, text: str) -> str:
    whole, _, fraction = text.partition(".")
    is_quantity = column.name in _COUNTED_LABELS or bool(column.label_unit)
    if is_quantity and whole.isdecimal() and not fraction.strip("0"):
        return whole
    return _unguarded(text)


def _unguarded(text: str) -> str:
    if text[:1] == "'" and text[1:].startswith(FORMULA_STARTS):
        return text[1:]
    return text


def _check_poolable(run: TableRun) -> None:
    for name, figures in run.cells.items():
        if len(figures) > 1 and not _can_pool(name, figures):
            raise UserError(
                f'"{name}" is given more than once for the same labels, and cannot be pooled.',
                "Add a label column that tells these rows apart.",
                f"{run.path}:{run.lines[1]}",
            )


def _can_pool(name: str, figures: list[WrittenNumber]) -> bool:
    """A statistic may only be said again, and a range or a bound is no sample."""
    _, statistic = metrics.split(name)
    if statistic:
        return all(figure == figures[0] for figure in figures)
    return not any(figure.span for figure in figures)
