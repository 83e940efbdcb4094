"""Lays out any table of values: units in the header, digits aligned, and a reason in each empty cell."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

from markupsafe import Markup

from benchtrail.analysis.metrics import units
from benchtrail.analysis.readers.readings import Missing
from benchtrail.analysis.values.value import Value
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.placeholders import PLACEHOLDER
from benchtrail.report.authoring.templating import render

Cell = Value | str | None
"""A `Markup` is taken as finished HTML, a `Text` as data, and any other string as the author's words."""


@dataclass(frozen=True)
class Column:
    heading: str
    hint: str = ""
    mixed: bool = False
    """Its rows are different quantities, so each keeps its own unit and precision."""


@dataclass(frozen=True)
class _Laid:
    html: Markup
    pad: str = ""
    tone: str = ""


def grid(
    context: Context, columns: Sequence[Column], rows: Sequence[Sequence[Cell]], *, intervals: bool = False
) -> Markup:
    headings, laid = [], []
    for index, column in enumerate(columns):
        cells = [row[index] for row in rows]
        unit, shown = ("", cells) if column.mixed else _common_unit(cells)
        numeric = any(isinstance(cell, Value) for cell in cells)
        wordy = any(
            isinstance(cell, str) and not isinstance(cell, Markup) and len(cell) > 24 for cell in cells
        )
        kind = "bt-number" if numeric else "bt-wordy" if wordy else ""
        headings.append(
            {"html": context.words(column.heading), "unit": unit, "hint": column.hint, "kind": kind}
        )
        places = [cell.places for cell in shown if isinstance(cell, Value) and not cell.missing]
        aligned = not column.mixed and not any(
            isinstance(c, Value) and not c.missing and c.unit_shown for c in shown
        )
        laid.append(
            [_lay(context, cell, max(places, default=0) if aligned else None, intervals) for cell in shown]
        )
    return render("grid.html", headings=headings, rows=list(zip(*laid, strict=True)))


def reasons(rows: Sequence[Sequence[Cell]]) -> list[str]:
    """A sentence for each kind of empty cell that a word does not explain."""
    kinds = {cell.gap.kind for row in rows for cell in row if isinstance(cell, Value) and cell.gap}
    sentences = {
        Missing.WITHHELD: "Withheld: a percentile needs 20 samples, and p99 needs 100.",
        Missing.FAILED: "The figures of a failed run are left out.",
        Missing.STOPPED: "The figures of a stopped run are left out.",
    }
    return [sentence for kind, sentence in sentences.items() if kind in kinds]


def _common_unit(cells: Sequence[Cell]) -> tuple[str, list[Cell]]:
    present = [cell for cell in cells if isinstance(cell, Value) and not cell.missing]
    if not present:
        return next((cell.unit for cell in cells if isinstance(cell, Value)), ""), list(cells)
    unit = present[0].unit
    if not all(
        value.unit == unit or (value.unit and unit and units.convertible(value.unit, unit))
        for value in present
    ):
        return "", list(cells)
    # Computed values share one precision. Published ones keep their own.
    free = [
        value.places for value in present if value.decimals is None and value.unit == unit and value.number
    ]
    places = statistics.median_high(free) if free else None

    def shown(value: Value) -> Value:
        value = value if value.unit == unit else value.to(unit)
        if value.decimals is None and places is not None and value.places - places < 2:
            value = replace(value, decimals=places)
        return value.bare

    return unit, [shown(cell) if isinstance(cell, Value) and not cell.missing else cell for cell in cells]


def _lay(context: Context, cell: Cell, places: int | None, intervals: bool) -> _Laid:
    if cell is None:
        return _Laid(Markup())
    if not isinstance(cell, Value):
        return _Laid(
            cell if isinstance(cell, Markup) and not PLACEHOLDER.search(cell) else context.words(cell)
        )
    if cell.gap:
        return _Laid(
            Markup('<span class="bt-gap" title="{}">{}</span>').format(cell.gap.reason, cell.gap.word)
        )
    html = context.link(cell)
    if intervals and cell.interval:
        ends = [context.trail.register(end.round(cell.places).bare) for end in (cell.low, cell.high)]
        html += Markup('<small class="bt-interval">{} to {}</small>').format(*ends)
        return _Laid(html, tone=_tone(cell))
    # Invisible digits fill up a shorter number, so that the decimal points line up.
    missing = max(places or 0, 0) - max(cell.places, 0)
    pad = ("." if cell.places <= 0 else "") + "0" * missing if missing > 0 else ""
    return _Laid(html, pad, _tone(cell))


def _tone(value: Value) -> str:
    """Colours a change, unless it is small or its interval leaves the direction open."""
    if not value.signed or not value.better or abs(value.require()) < 1:
        return ""
    if value.interval and value.interval.low <= 0 <= value.interval.high:
        return ""
    return "bt-better" if (value.require() > 0) == (value.better == "higher") else "bt-worse"
