"""Tables of runs, or of any values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

from markupsafe import Markup

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import scales
from benchtrail.analysis.readers.readings import Missing
from benchtrail.analysis.values import readable, row_means
from benchtrail.analysis.values.value import Value
from benchtrail.analysis.values.value import change as change_between
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring import footnotes, origins, stated_units
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import Cell, Column, cell_of, grid, present_values
from benchtrail.report.authoring.templating import render
from benchtrail.report.figures.downloads import csv_file
from benchtrail.report.macros.registry import macro
from benchtrail.runs import Run, Selection
from benchtrail.runs.frames import name_and_unit
from benchtrail.runs.labels import MACHINE, Text, is_number
from benchtrail.runs.queries import beside as other_runs
from benchtrail.runs.queries import summary
from benchtrail.runs.run import computed_names


@dataclass(frozen=True)
class _FilledColumn:
    column: Column
    cells: Sequence[Cell]


@macro
def table(
    context: Context,
    runs: object,
    columns: Sequence[str] | Mapping[str, str] | None = None,
    *,
    title: str | None = None,
    change: str | Sequence[str] | None = None,
    baseline: Run | Mapping[str, object] | None = None,
    intervals: bool = False,
    beside: Mapping[str, Sequence[Value]] | None = None,
) -> Markup:
    """A row for each run, or for each mapping of headings to values."""
    notes = []
    if isinstance(runs, list) and runs and all(isinstance(row, Mapping) for row in runs):
        if beside is not None:
            raise CheckFailed("beside= needs rows that are runs.", "Add the values to the mappings instead.")
        filled = _columns_of_mappings(runs)
    else:
        changes = [change] if isinstance(change, str) else change
        named = [columns] if isinstance(columns, str) else columns
        selection = Selection.coerce(runs, named or [MACHINE])
        filled = _columns_of_runs(selection, columns, changes or [], baseline)
        notes = _unshown_labels(selection, columns)
        filled += _columns_beside(selection, beside) if beside is not None else []
    filled += _rows_column(filled)
    rows = list(zip(*(column.cells for column in filled), strict=True))
    for cell in chain(*rows):
        if isinstance(cell, Value) and cell.gap and cell.gap.kind is Missing.PICK_A_STATISTIC:
            cell.require()
    headings = [column.column for column in filled]
    return captioned(context, headings, rows, title, intervals=intervals, notes=notes)


def captioned(
    context: Context,
    columns: Sequence[Column],
    rows: Sequence[Sequence[Cell]],
    title: str | None,
    *,
    intervals: bool = False,
    notes: Sequence[str] = (),
) -> Markup:
    """A table as a block of the page, with its title, its origins and the reasons for empty cells."""
    values = present_values(chain(*rows))
    remarks = []
    if intervals and (scopes := footnotes.interval_scopes(values)):
        remarks.append(f"Small figures: 95 % intervals {scopes}.")
    remarks += [*footnotes.gap_reasons(rows), *footnotes.notes_of(values), *notes]
    body = grid(context, columns, rows, intervals=intervals)
    caption = context.words(title) if title else Markup()
    stated_units.check_title(context.placeholders.plain(str(title or "")), values)
    download = _download(context, columns, rows, caption.striptags() if caption else "table")
    found = origins.of_values(values)
    html = render("table.html", title=caption, body=body, origins=found, notes=remarks, downloads=download)
    return context.block(html, tabular=True)


def _download(
    context: Context, columns: Sequence[Column], rows: Sequence[Sequence[Cell]], title: str
) -> Markup:
    """The link to its CSV file, which is published only if the table comes to stand in the page."""
    path = context.download_path(title)

    def publish_file() -> str:
        context.publish_download(f"{path}.csv", csv_file.of_table(context, columns, rows))
        return render("downloads.html", href=context.href(path), suffixes=["csv"])

    return context.placeholders.defer(publish_file)


def _columns_of_mappings(rows: Sequence[Mapping[str, Cell]]) -> list[_FilledColumn]:
    filled = []
    for heading in dict.fromkeys(chain(*rows)):
        filled.append(_FilledColumn(Column(heading), [row.get(heading) for row in rows]))
    return filled


def _columns_of_runs(
    runs: Selection,
    columns: Sequence[str] | Mapping[str, str] | None,
    changes: Sequence[str],
    baseline: Run | Mapping[str, object] | None,
) -> list[_FilledColumn]:
    if isinstance(columns, str):
        wanted = [columns]
    elif columns:
        wanted = list(columns)
    else:
        wanted = [*runs.varying, *summary.headline(runs), *computed_names(runs[0])]
    headings = columns if isinstance(columns, Mapping) else {}
    if baseline is not None and not changes:
        metric_names = [name for name in wanted if name not in runs.label_names and name not in runs[0].notes]
        changes = metric_names[:1]
    filled = []
    for name in dict.fromkeys([*wanted, *changes]):
        filled.append(_column(runs, name, headings.get(name)))
        if name in changes:
            filled.append(_change_column(runs, name, baseline))
    if len({run.origin for run in runs}) > 1:
        if _is_data(runs, "origin"):
            filled.append(_own_column(runs, "origin", Text("Origin of the figures")))
        elif "origin" not in wanted:
            filled.append(_own_column(runs, "origin", None))
    return filled


def _columns_beside(runs: Selection, beside: object) -> list[_FilledColumn]:
    filled = []
    for heading, values in other_runs.columns(runs, beside).items():
        cells = [_gap("none") if value is None else value for value in values]
        filled.append(_FilledColumn(Column(heading), cells))
    return filled


def _unshown_labels(runs: Selection, columns: Sequence[str] | Mapping[str, str] | None) -> list[str]:
    """A note on the labels that tell the rows apart, where the columns do not."""
    shown = [columns] if isinstance(columns, str) else list(columns or runs.varying)
    left_out = [name for name in runs.varying if name not in shown]
    rows = {tuple(run.labels.get(name) or run.notes.get(name) for name in shown) for run in runs}
    if not left_out or "id" in shown or len(rows) == len(set(runs)):
        return []
    each = [", ".join(run.labels.get(name, "none") for name in left_out) for run in runs]
    names = " and ".join(left_out).replace("_", " ")
    return [f"From the top, the rows have {names} {'; '.join(each)}."]


def _is_data(runs: Selection, name: str) -> bool:
    return any(run.knows(name) for run in runs)


def _own_column(runs: Selection, attribute: str, heading: str | None) -> _FilledColumn:
    texts = [Text(getattr(run, attribute)) for run in runs]
    return _FilledColumn(Column(heading or Text(metrics.words(attribute))), texts)


def _rows_column(filled: Sequence[_FilledColumn]) -> list[_FilledColumn]:
    """Where all means have equally many rows, the note under the table says enough."""
    rows = zip(*(column.cells for column in filled), strict=True)
    counts = [row_means.rows_behind(present_values(row)) for row in rows]
    if len(set(counts)) < 2:
        return []
    column = Column(Text("Rows averaged"), "How many rows of its source each mean is taken over")
    return [_FilledColumn(column, [Text(count) for count in counts])]


def _column(runs: Selection, written: str, heading: str | None) -> _FilledColumn:
    name, unit = name_and_unit(written)
    if name in runs.label_names or any(name in run.notes for run in runs):
        return _FilledColumn(Column(heading or Text(metrics.words(name))), _label_cells(runs, name))
    if name in ("id", "status", "origin") and not _is_data(runs, name):
        return _own_column(runs, name, heading)
    values = readable.in_asked_unit(runs.values(name), unit)
    if unit == scales.AUTO:
        # A column that spans decades would give its largest figures the decimals of its smallest.
        values = [value if value.missing else value.round(value.places) for value in values]
    is_mixed = unit == scales.AUTO and len({value.unit for value in present_values(values)}) > 1
    metric, _ = metrics.split(name)
    is_own = metric in runs[0].sampled_metrics and not runs[0].is_timed
    hint = "" if is_own else metrics.lookup(metric, values[0].unit).definition
    return _FilledColumn(Column(heading or Text(metrics.title(name)), hint, is_mixed), values)


def _label_cells(runs: Selection, name: str) -> list[Cell]:
    """Of a label or a note. A label is traced only where it is a number in every run."""
    if not all(is_number(run.labels[name]) for run in runs if name in run.labels):
        return [run.labels.get(name) for run in runs]
    return [cell_of(run, name) for run in runs]


def _change_column(
    runs: Selection, written: str, baseline: Run | Mapping[str, object] | None
) -> _FilledColumn:
    title = metrics.title(written)
    name, _ = name_and_unit(written)
    values = runs.values(name)
    cells: list[Cell] = []
    references = _previous_rows(runs) if baseline is None else _baselines(runs, baseline)
    for run, value, reference in zip(runs, values, references, strict=True):
        if reference is not None and reference.sources != run.sources:
            cells.append(change_between(reference.value(name), value))
        elif baseline is None:
            cells.append(_gap("first"))
        elif reference is None:
            cells.append(_gap("no baseline"))
        else:
            cells.append(_gap("baseline"))
    if baseline is None:
        return _FilledColumn(Column(Text("Change"), f"{title}, against the row above"), cells)
    return _FilledColumn(Column(Text("Against baseline"), f"{title}, against the baseline"), cells)


def _gap(word: str) -> Markup:
    return Markup('<span class="bt-gap">{}</span>').format(word)


def _previous_rows(runs: Selection) -> list[Run | None]:
    """For each row the one above, unless a sweep of load levels starts again there."""
    previous: list[Run | None] = [None]
    for above, run in pairwise(runs):
        differing = Selection([above, run]).varying
        starts_again = len(differing) > 1 and ("concurrency" in differing or "rate" in differing)
        previous.append(None if starts_again else above)
    return previous


def _baselines(runs: Selection, baseline: Run | Mapping[str, object]) -> list[Run | None]:
    """Where there are several, such as one for each load level, each row gets the one at its own."""
    if isinstance(baseline, Run):
        return [baseline] * len(runs)
    if not isinstance(baseline, Mapping):
        raise CheckFailed("baseline= takes a run, or labels.", 'Write baseline={"profile": "name"}.')
    candidates = runs.where(**baseline)
    differing = candidates.varying
    by_level: dict[tuple[str | None, ...], Run | None] = {}
    for candidate in candidates:
        level = tuple(map(candidate.labels.get, differing))
        by_level[level] = None if level in by_level else candidate
    return [by_level.get(tuple(map(run.labels.get, differing))) for run in runs]
