"""What every figure has: a title, a legend, a text alternative, its values as a table, and a CSV file."""

from __future__ import annotations

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from markupsafe import Markup

from benchtrail.analysis.metrics import display
from benchtrail.analysis.values.value import Value
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring import footnotes, origins
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import Cell, Column, grid
from benchtrail.report.authoring.templating import render
from benchtrail.report.figures import svg
from benchtrail.report.trail.page_trail import tooltip

WIDE, NARROW = 680, 340
"""A figure is drawn twice, so that its text is as readable on a phone as on a desk."""


@dataclass
class Figure:
    title: str
    """Used where the author gives none."""
    description: str
    """The text alternative."""
    draw: Callable[[int], Any]
    """Gives an Altair chart for a width in pixels."""
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    """Every value that the figure shows."""
    points: Sequence[tuple[str, Value]] = ()
    """What the mark described as `svg.point(index)` stands for: its name and its value."""
    legend: Sequence[tuple[str, int]] = ()
    """Series and their places in the palette."""
    notes: list[str] = field(default_factory=list)
    csv_rows: Iterable[Sequence[object]] | None = None
    """The download, header first, where it holds more than `rows`."""
    widths: Sequence[int] = (WIDE, NARROW)


def publish(context: Context, figure: Figure, title: str | None) -> Markup:
    number = context.next_number("figure")
    heading = context.words(title) if title else figure.title
    description = f"{Markup(heading).striptags() if title else heading}. {figure.description}"
    links = [
        (context.trail.href_of(value), value.id, f"{name}: {tooltip(value)}") for name, value in figure.points
    ]
    drawings = [_drawing(context, figure, number, width, description, links) for width in figure.widths]
    table = grid(context, figure.columns, figure.rows)
    in_table = context.placeholders.shown_in(table)
    for _, value in figure.points:
        if value.id not in in_table:
            context.trail.register(value)
    values = [cell for row in figure.rows for cell in row if isinstance(cell, Value) and not cell.missing]
    scopes = dict.fromkeys(value.interval.scope_text for _, value in figure.points if value.interval)
    notes = [
        *([f"Whiskers: 95 % intervals {' or '.join(scopes)}."] if scopes else []),
        *figure.notes,
        *dict.fromkeys(f"Includes a {value.status} run." for value in values if value.status != "ok"),
        *dict.fromkeys(note for value in values for note in value.notes),
    ]
    html = render(
        "figure.html",
        title=heading,
        drawings=drawings,
        legend=figure.legend if len(figure.legend) > 1 else (),
        origins=origins.of_values(values),
        reasons=footnotes.gap_reasons(figure.rows),
        notes=notes,
        table=context.placeholders.defer(
            lambda: table, [*in_table, *(value.id for _, value in figure.points)]
        ),
        download=context.download(_csv(figure.csv_rows or _value_rows(context, figure)), ".csv"),
    )
    return context.block(html, tabular=True)


def _drawing(
    context: Context,
    figure: Figure,
    number: int,
    width: int,
    description: str,
    links: Sequence[tuple[str, str, str]],
) -> Markup:
    from altair.utils.schemapi import debug_mode

    # Otherwise Altair holds every part of a chart against its schema, which takes longer than drawing it.
    with debug_mode(False):
        finish = svg.begin(figure.draw(width), context.cache)
    prefix, where = f"f{number}w{width}", context.where()

    def make() -> str:
        try:
            return svg.embed(finish(), prefix, description, links)
        except CheckFailed as error:
            context.output.report(CheckFailed(error.what, error.remedy, where))
            return ""

    return context.placeholders.defer(make)


def _value_rows(context: Context, figure: Figure) -> list[Sequence[object]]:
    columns: list[list[object]] = []
    for index, column in enumerate(figure.columns):
        cells, heading = [row[index] for row in figure.rows], context.placeholders.plain(column.heading)
        values = [cell if isinstance(cell, Value) and not cell.missing else None for cell in cells]
        first = next((value for value in values if value is not None), None)
        if first is None or any(isinstance(cell, str) for cell in cells):
            texts = (
                cell if not isinstance(cell, Value) else None if cell.missing else cell.text for cell in cells
            )
            columns.append([heading, *(text and context.placeholders.plain(text) for text in texts)])
            continue
        values = [
            value if value is None or value.unit == first.unit else value.to(first.unit) for value in values
        ]
        unit = f" [{first.unit}]" if first.unit else ""
        columns.append([heading + unit, *(None if value is None else value.number for value in values)])
        ends = [None if value is None else whisker(value) for value in values]
        if any(ends):
            columns += [
                [f"{heading} {word}{unit}", *(e and e[side] for e in ends)]
                for side, word in enumerate(("low", "high"))
            ]
    return list(zip(*columns, strict=True))


def whisker(value: Value) -> tuple[float, float] | None:
    """The ends of a value's interval or published range."""
    if value.interval:
        return value.interval.low, value.interval.high
    return value.span if value.span and value.span[1] - value.span[0] < float("inf") else None


def _csv(rows: Iterable[Sequence[object]]) -> bytes:
    def cell(item: object) -> object:
        # A spreadsheet would run text that begins like a formula.
        if isinstance(item, str) and item.lstrip()[:1] in tuple("=+-@"):
            return f"'{item}"
        return display.plain(item) if isinstance(item, float) else item

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(cell, row) for row in rows)
    return text.getvalue().encode()
