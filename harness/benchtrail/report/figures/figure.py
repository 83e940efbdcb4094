"""What every figure has: a title, a legend, a text alternative, its values as a table, and files to save."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain
from typing import Any

from markupsafe import Markup, escape

from benchtrail.analysis.values.value import Value
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring import footnotes, origins, stated_units
from benchtrail.report.authoring.context import Context, Picture
from benchtrail.report.authoring.grid import Cell, Column, grid, present_values
from benchtrail.report.authoring.templating import render
from benchtrail.report.figures import cautions, style, svg
from benchtrail.report.figures.downloads import attribution, csv_file, picture, png
from benchtrail.report.trail.page_trail import tooltip


@dataclass(frozen=True)
class NamedValue:
    name: str
    value: Value


@dataclass
class Figure:
    title: str
    """Used where the author gives none."""
    description: str
    """The text alternative."""
    draw: Callable[[int], Any]
    """Gives an Altair chart, or its dictionary, for a width in pixels."""
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    """Every value that the figure shows."""
    points: Sequence[NamedValue] = ()
    """What the mark described as `svg.point(index)` stands for."""
    x_whiskers: Sequence[Value] = ()
    """The values along x, where those have whiskers too."""
    legend: Mapping[str, int] = field(default_factory=dict)
    """Series and their places in the palette."""
    notes: list[str] = field(default_factory=list)
    narrow_notes: Sequence[str] = ()
    """Those that hold only for the narrow drawing, which is not in its files."""
    cautions: list[str] = field(default_factory=list)
    """What would mislead a reader who missed it, so it stands out from the notes."""
    error_rates: Sequence[Value] = ()
    """High ones that its values do not carry."""
    draws_other_numbers: bool = False
    """Whether some of what it draws was computed from its values, so that its title may name another unit."""
    unthinned_rows: Sequence[Sequence[csv_file.CsvCell]] | None = None
    """For the CSV file, where `rows` are only some."""
    csv_rows: Iterable[Sequence[object]] | None = None
    """The CSV file, header first, where it holds samples in place of `rows`."""
    widths: Sequence[int] = (style.WIDE_PX, style.NARROW_PX)


def whisker(value: Value) -> dict[str, float]:
    """The `low` and `high` of a value's interval or published range, for a row of a chart's data."""
    if value.interval:
        return {"low": value.interval.low, "high": value.interval.high}
    if value.span:
        low, high = value.span
        if math.isfinite(high - low):
            return {"low": low, "high": high}
    return {}


def publish(context: Context, figure: Figure, title: str | None) -> Markup:
    heading = context.words(title) if title else escape(figure.title)
    plain_title = heading.striptags() if title else figure.title
    description = f"{plain_title}. {figure.description}"
    drawn = [_begin_drawing(context, figure, width) for width in figure.widths]
    drawings = _embedded(context, figure, drawn, description)
    table = _table(context, figure)
    values = present_values(chain(*figure.rows))
    if title and not figure.draws_other_numbers:
        stated_units.check_title(plain_title, values)
    all_cautions = [*cautions.failed_requests(context, values, figure.error_rates), *figure.cautions]
    notes = _notes(figure, values)
    caption = picture.Caption(
        title=plain_title,
        description=figure.description,
        legend=figure.legend,
        cautions=[escape(caution).striptags() for caution in all_cautions],
        notes=[escape(note).striptags() for note in notes],
        source=attribution.source_lines(context, values),
    )
    html = render(
        "figure.html",
        title=heading,
        drawings=drawings,
        legend=figure.legend,
        origins=origins.of_values(values),
        cautions=all_cautions,
        notes=[*notes, *figure.narrow_notes],
        table=table,
        downloads=_downloads(context, drawn[0], caption, _csv(context, figure, values)),
    )
    return context.block(html, tabular=True)


def _begin_drawing(context: Context, figure: Figure, width: int) -> Callable[[], str]:
    """What it gives waits for the SVG. That is empty where the chart cannot be drawn, which fails the build."""
    where = context.where()
    wait_for_svg = svg.begin(figure.draw(width), context.cache)

    @cache
    def finish() -> str:
        try:
            return wait_for_svg()
        except CheckFailed as error:
            context.output.report(CheckFailed(error.what, error.remedy, where))
            return ""

    return finish


def _embedded(
    context: Context, figure: Figure, drawn: Sequence[Callable[[], str]], description: str
) -> list[Markup]:
    """A drawing for each width. They are deferred, so that the build goes on while they are drawn."""
    number = context.next_number("figure")
    links = [_link(context, point) for point in figure.points]

    def embed(wait_for_svg: Callable[[], str], width: int) -> str:
        drawing = wait_for_svg()
        return drawing and svg.embed(drawing, f"f{number}w{width}", description, links)

    return [
        context.placeholders.defer(partial(embed, wait_for_svg, width))
        for wait_for_svg, width in zip(drawn, figure.widths, strict=True)
    ]


def _downloads(
    context: Context, wait_for_svg: Callable[[], str], caption: picture.Caption, csv: str
) -> Markup:
    """The links to its files. These are published only if the figure comes to stand in the page."""
    path = context.download_path(caption.title)
    where = context.where()

    def publish_files() -> str:
        drawing = wait_for_svg()
        if not drawing:
            return ""
        composed = picture.compose(drawing, caption)
        context.publish_download(f"{path}.svg", composed)
        context.publish_download(f"{path}.csv", csv)
        png.publish(context, f"{path}.png", composed, where)
        href = context.href(path)
        context.pictures.append(Picture(f"{href}.png", f"{caption.title}. {caption.description}"))
        return render("downloads.html", href=href, suffixes=["svg", "png", "csv"])

    return context.placeholders.defer(publish_files)


def _csv(context: Context, figure: Figure, values: Sequence[Value]) -> str:
    if figure.csv_rows:
        return csv_file.of_samples(figure.csv_rows, values)
    return csv_file.of_table(context, figure.columns, figure.unthinned_rows or figure.rows)


def _link(context: Context, point: NamedValue) -> svg.PointLink:
    value = point.value
    return svg.PointLink(context.trail.href_of(value), value.id, f"{point.name}: {tooltip(value)}")


def _table(context: Context, figure: Figure) -> Markup:
    """Also lists in the trail each point that the table does not show."""
    table = grid(context, figure.columns, figure.rows)
    in_table = context.placeholders.shown_in(table)
    for point in figure.points:
        if point.value.id not in in_table:
            context.trail.register(point.value)
    in_drawing = [point.value.id for point in figure.points]
    return context.placeholders.defer(lambda: table, [*in_table, *in_drawing])


def _notes(figure: Figure, values: Sequence[Value]) -> list[str]:
    notes = []
    if scopes := footnotes.interval_scopes([*figure.x_whiskers, *(point.value for point in figure.points)]):
        notes.append(f"Whiskers: 95 % intervals {scopes}.")
    notes += figure.notes
    notes += footnotes.gap_reasons(figure.rows)
    notes += dict.fromkeys(f"Includes a {value.status} run." for value in values if value.status != "ok")
    return notes + cautions.mixed_origins(values) + cautions.other_notes(values)
