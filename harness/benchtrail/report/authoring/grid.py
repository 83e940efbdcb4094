"""Lays out any table of values: units in the header, digits aligned, and a reason in each empty cell."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from markupsafe import Markup

from benchtrail.analysis.metrics import units
from benchtrail.analysis.statistics import rulings
from benchtrail.analysis.values import support
from benchtrail.analysis.values.value import Value, in_unit
from benchtrail.report.authoring import footnotes, marks, stated_units
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.placeholders import PLACEHOLDER
from benchtrail.report.authoring.templating import render
from benchtrail.report.trail.page_trail import unmarked
from benchtrail.runs import Run
from benchtrail.runs.labels import Text

Cell = Value | str | None
"""A `Markup` is taken as finished HTML, a `Text` as data, and any other string as the author's words."""

_WORDY_CHARACTERS = 24
_LEAST_COLORED_PERCENT = 1


@dataclass(frozen=True)
class Column:
    heading: str
    hint: str = ""
    mixed: bool = False
    """Its rows are different quantities, so each keeps its own unit and precision."""


@dataclass(frozen=True)
class _Heading:
    html: Markup
    unit: str
    hint: str
    css_class: str
    """Of the whole column."""


@dataclass(frozen=True)
class _HtmlCell:
    html: Markup
    padding: str = ""
    css_class: str = ""


def grid(
    context: Context, columns: Sequence[Column], rows: Sequence[Sequence[Cell]], *, intervals: bool = False
) -> Markup:
    headings = []
    html_columns = []
    rows = [_marked_once(row) for row in rows]
    undecided = _undecided_changes(rows)
    for row in rows:
        if _is_typed(row[0]):
            stated_units.check_title(context.placeholders.plain(str(row[0])), present_values(row))
    for index, column in enumerate(columns):
        cells = [_uncolored(row[index], undecided) for row in rows]
        unit = ""
        places = 0
        if not column.mixed:
            unit, cells = _in_common_unit(cells)
            places = _places_to_align(cells)
        if _is_typed(column.heading):
            stated_units.check_heading(context.placeholders.plain(str(column.heading)), present_values(cells))
        headings.append(_Heading(context.words(column.heading), unit, column.hint, _column_class(cells)))
        html_columns.append([_html_cell(context, cell, places, intervals) for cell in cells])
    html = Markup(
        marks.said_once(render("grid.html", headings=headings, rows=list(zip(*html_columns, strict=True))))
    )
    is_on_a_runs_page = not context.trail.explained_in
    return html + _foot(rows) if is_on_a_runs_page else html


def cell_of(run: Run, name: str) -> Cell:
    """A label, a note or a metric. Empty if the run has none of that name."""
    return run[name] if run.knows(name) else None


def present_values(cells: Iterable[Cell]) -> list[Value]:
    return [cell for cell in cells if isinstance(cell, Value) and not cell.missing]


def _foot(rows: Sequence[Sequence[Cell]]) -> Markup:
    """On an author's page, the block around the table says this among its other notes."""
    statuses = dict.fromkeys(value.status for value in present_values(chain(*rows)) if value.status != "ok")
    notes = [f"These figures are of a {status} run." for status in statuses] + footnotes.gap_reasons(rows)
    return Markup('<p class="bt-foot">{}</p>').format(" ".join(notes)) if notes else Markup()


def _is_typed(cell: Cell) -> bool:
    return isinstance(cell, str) and not isinstance(cell, Text | Markup)


def _marked_once(row: Sequence[Cell]) -> list[Cell]:
    """A high error rate stands in a row once: in a cell of its own, or else beside the first figure it bears on."""
    shown = {cell.id for cell in present_values(row)}
    cells = []
    for cell in row:
        if isinstance(cell, Value) and not cell.missing and (rate := cell.high_error_rate) is not None:
            if rate.id in shown:
                cell = unmarked(cell)
            shown.add(rate.id)
        cells.append(cell)
    return cells


def _undecided_changes(rows: Sequence[Sequence[Cell]]) -> set[str]:
    """The ids of those that a table of verdicts would call neither a gain nor a loss."""
    changes = {value.id: value for value in present_values(chain(*rows)) if value.signed and value.interval}
    found = rulings.rule([support.question(change) for change in changes.values()])
    return {name for name, ruling in zip(changes, found, strict=True) if not ruling.is_a_change}


def _uncolored(cell: Cell, undecided: set[str]) -> Cell:
    if undecided and isinstance(cell, Value) and cell.id in undecided:
        return replace(cell, better="")
    return cell


def _in_common_unit(cells: list[Cell]) -> tuple[str, list[Cell]]:
    """The unit for a column's heading, and its cells without it. No unit if they share none."""
    values = present_values(cells)
    if not values:
        missing = [cell for cell in cells if isinstance(cell, Value)]
        return (missing[0].unit if missing else ""), cells
    unit = values[0].unit
    if not all(_can_be_shown_in(value, unit) for value in values):
        return "", cells
    places = _common_places(values, unit)
    shown = []
    for cell in cells:
        if isinstance(cell, Value) and not cell.missing:
            cell = _with_places(in_unit(cell, unit), places).bare
        shown.append(cell)
    return unit, shown


def _can_be_shown_in(value: Value, unit: str) -> bool:
    if value.unit and unit:
        return value.unit == unit or units.convertible(value.unit, unit)
    return value.unit == unit


def _common_places(values: Sequence[Value], unit: str) -> int | None:
    """Computed values share one precision. Published ones keep their own."""
    computed = [value for value in values if value.decimals is None and value.unit == unit and value.number]
    if not computed:
        return None
    return statistics.median_high(value.places for value in computed)


def _with_places(value: Value, places: int | None) -> Value:
    """A value that would lose two digits or more keeps its own precision."""
    if value.decimals is None and places is not None and value.places - places < 2:
        return replace(value, decimals=places)
    return value


def _places_to_align(cells: Sequence[Cell]) -> int:
    """Numbers that are followed by their units are not aligned."""
    values = present_values(cells)
    if any(value.unit_shown for value in values):
        return 0
    return max((value.places for value in values), default=0)


def _column_class(cells: Sequence[Cell]) -> str:
    if any(isinstance(cell, Value) for cell in cells):
        return "bt-number"
    for cell in cells:
        if isinstance(cell, str) and not isinstance(cell, Markup) and len(cell) > _WORDY_CHARACTERS:
            return "bt-wordy"
    return ""


def _html_cell(context: Context, cell: Cell, places: int, intervals: bool) -> _HtmlCell:
    if cell is None:
        return _HtmlCell(Markup())
    if isinstance(cell, Markup) and not PLACEHOLDER.search(cell):
        return _HtmlCell(cell)
    if not isinstance(cell, Value):
        return _HtmlCell(context.words(cell))
    if cell.gap:
        gap = Markup('<span class="bt-gap" title="{}">{}</span>')
        return _HtmlCell(gap.format(cell.gap.reason, cell.gap.word))
    html = context.link(cell)
    if intervals and cell.interval:
        ends = [context.trail.register(end.round(cell.places).bare) for end in (cell.low, cell.high)]
        html += Markup('<small class="bt-interval">{} to {}</small>').format(*ends)
        return _HtmlCell(html, css_class=_change_class(cell))
    return _HtmlCell(html, _padding(cell, places), _change_class(cell))


def _padding(value: Value, places: int) -> str:
    """Invisible digits fill up a shorter number, so that the decimal points line up."""
    lacking = places - max(value.places, 0)
    if lacking <= 0:
        return ""
    point = "" if value.places > 0 else "."
    return point + "0" * lacking


def _change_class(value: Value) -> str:
    """Colours a change that has a good direction, unless it is tiny or failed requests leave it open."""
    if not value.signed or not value.better or value.high_error_rate is not None:
        return ""
    if not value.interval and abs(value.require()) < _LEAST_COLORED_PERCENT:
        return ""
    rose = value.require() > 0
    higher_is_better = value.better == "higher"
    return "bt-better" if rose == higher_is_better else "bt-worse"
