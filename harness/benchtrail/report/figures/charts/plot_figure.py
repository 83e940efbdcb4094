"""Makes a figure of a plot's points: their dots and labels, their table, and what is said under them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from benchtrail.analysis import metrics
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import Cell, present_values
from benchtrail.report.figures import fields, log_axis, series, svg, thinning
from benchtrail.report.figures.charts.plot_axes import XAxis, YAxis
from benchtrail.report.figures.charts.plot_drawing import Plot
from benchtrail.report.figures.charts.plot_labels import PointLabels
from benchtrail.report.figures.charts.plot_marks import Dot, Label, Line, Panel, Rule
from benchtrail.report.figures.charts.plot_points import Point, Points, ReferenceLine
from benchtrail.report.figures.coordinates import Coordinate
from benchtrail.report.figures.fields import Field
from benchtrail.report.figures.figure import Figure, NamedValue
from benchtrail.runs.labels import Text

_MOST_GAPS_IN_A_THINNED_TABLE = 6


@dataclass(frozen=True)
class Look:
    """What a kind of plot makes of its points."""

    shown: Collection[Point]
    """Those that get a dot."""
    lines: Mapping[Text, list[Line]]
    """By panel."""
    labels: PointLabels
    labelled_first: Collection[Point]
    kept: str
    """What thinning keeps."""
    hollow: Collection[Point] = ()
    ringed: Collection[Point] = ()
    more_fields: Sequence[Field[Point]] = ()
    has_x_whiskers: bool = False
    x_from_zero: bool = False
    height_px: int = 255


class PlotFigure:
    def __init__(self, context: Context, points: Points) -> None:
        self._context = context
        self._points = points
        names = [point.series for point in points.drawn]
        self.slots = series.slots(context, points.runs, names, points.series_labels)
        options = points.options
        # One of each series tells all that a title is held against.
        sample = {point.series: point for point in points.drawn}.values()
        xs = [point.x.value for point in sample if isinstance(point.x, Coordinate)]
        self.x_title = series.axis_title(context, options.x_title, options.x, xs)
        self.y_title = series.axis_title(
            context, options.y_title, options.y, [each.y.value for each in sample]
        )

    def make(self, look: Look, title: str, description: str, notes: list[str]) -> Figure:
        points = self._points
        shown = [point for point in points.drawn if point in look.shown]
        named = [points.named(point) for point in shown]
        extremes = series.extremes(named)
        dots = [self._dot(point, index, look, named) for index, point in enumerate(shown)]
        rules = [
            self._rule(rule, named) for rule in points.rules if rule.value.require() > 0 or not points.log_y
        ]
        dots, cautions = _within_log_axes(dots, rules, points)
        plot = self._plot(dict(zip(shown, dots, strict=True)), rules, look)

        all_fields = self._fields(look)
        listed = self._listed(look)
        is_thinned = len(listed) < len(points.all)
        if is_thinned:
            notes = [*notes, thinning.note(len(shown), len(points.all), "points", look.kept)]
        gaps = [points.named(point) for point in points.all if not point.is_known]
        labels_shown = [
            points.options.x,
            *points.options.facet.labels,
            *points.series_labels,
            *points.own_labels,
        ]
        xs = [point.x for point in shown] if look.has_x_whiskers else []
        return Figure(
            title=title,
            description=f"{description} {extremes}",
            draw=plot.at_width,
            columns=[each.column for each in all_fields],
            rows=fields.table_rows(all_fields, listed) + self._rule_rows(all_fields),
            points=named,
            x_whiskers=[x.value for x in xs if isinstance(x, Coordinate) and x.ends],
            legend=self.slots,
            notes=[*notes, *plot.notes, *series.left_out(gaps)],
            narrow_notes=plot.narrow_notes,
            cautions=[*points.cautions, *cautions, *series.unnamed_loads(points.runs, labels_shown)],
            error_rates=present_values(point.y.error_rate for point in points.drawn),
            unthinned_rows=fields.csv_cells(all_fields, points.all) if is_thinned else None,
        )

    def _dot(self, point: Point, index: int, look: Look, named: list[NamedValue]) -> Dot:
        return Dot(
            x=self._points.x_of(point),
            y=float(point.y),
            slot=self.slots[point.series],
            index=index,
            x_ends=point.x.ends if look.has_x_whiskers and isinstance(point.x, Coordinate) else (),
            y_ends=point.y.ends,
            x_open_side=point.x.open_side if isinstance(point.x, Coordinate) else 0,
            y_open_side=point.y.open_side,
            label=look.labels.of(self._context, point, index, named),
            comes_first=point in look.labelled_first,
            is_hollow=point in look.hollow,
            is_ringed=point in look.ringed,
        )

    def _rule(self, rule: ReferenceLine, named: list[NamedValue]) -> Rule:
        words = self._context.words(rule.words).striptags()
        # A rule has no whisker for the notes to explain.
        named.append(NamedValue(words, replace(rule.value, interval=None)))
        return Rule(rule.value.require(), Label(words, svg.point(len(named) - 1)))

    def _plot(self, dots: dict[Point, Dot], rules: list[Rule], look: Look) -> Plot:
        points = self._points
        options = points.options
        panels: dict[Text, Panel] = {}
        for point, dot in dots.items():
            if point.panel not in panels:
                panels[point.panel] = Panel(point.panel, lines=look.lines.get(point.panel, []))
            panels[point.panel].dots.append(dot)
        in_order = [
            panels[title] for title in dict.fromkeys(point.panel for point in points.all) if title in panels
        ]
        x = XAxis(
            self.x_title.text,
            log=points.log_x,
            zero=look.x_from_zero,
            categories=list(points.categories),
            has_levels=options.x in points.runs.label_names,
        )
        has_labels = any(dot.label for dot in dots.values())
        y = YAxis(self.y_title.text, points.log_y, options.zero, has_labels)
        return Plot(in_order, x, y, options.facet, rules, look.height_px)

    def _listed(self, look: Look) -> list[Point]:
        """The points of the table."""
        points = self._points
        if len(points.all) <= thinning.MOST_POINTS:
            return points.all
        drawn = set(points.drawn)
        gaps = [point for point in points.all if point not in drawn][:_MOST_GAPS_IN_A_THINNED_TABLE]
        listed = {*look.shown, *gaps}
        return [point for point in points.all if point in listed]

    def _fields(self, look: Look) -> list[Field[Point]]:
        points = self._points
        options = points.options
        series_labels = points.series_labels
        named_by: list[Field[Point]] = []
        if points.rules or len({point.series for point in points.all}) > 1:
            named_by.append(Field(series.heading(series_labels), lambda point: point.series))
        for name in dict.fromkeys([*options.facet.labels, *points.own_labels, *look.labels.names]):
            if name not in (options.x, *series_labels):
                named_by.append(Field(metrics.words(name), partial(_text_cell, name)))
        numbers = [
            Field(series.title_of(options.x), partial(_x_cell, options.x), mixed=bool(points.categories)),
            Field(self.y_title.words, _y_cell),
        ]
        if look.labels.metric and look.labels.metric != options.x:
            values = look.labels.values
            numbers.append(Field(series.title_of(look.labels.metric), lambda point: values[point.run]))
        return [*named_by, *numbers, *look.more_fields]

    def _rule_rows(self, all_fields: list[Field[Point]]) -> list[list[Cell]]:
        rows: list[list[Cell]] = []
        for rule in self._points.rules:
            rows.append(
                [rule.words, *(rule.value if each.of is _y_cell else None for each in all_fields[1:])]
            )
        return rows


def _text_cell(name: str, point: Point) -> Cell:
    note = point.run.notes.get(name)
    return Text(note) if note else point.run.labels.get(name)


def _x_cell(x: str, point: Point) -> Coordinate | Cell:
    is_category = isinstance(point.x, str) and x in point.run.labels
    return series.category_cell(point.run, x) if is_category else point.x


def _y_cell(point: Point) -> Coordinate:
    return point.y


def _within_log_axes(dots: list[Dot], rules: list[Rule], points: Points) -> tuple[list[Dot], list[str]]:
    """The dots with their whiskers cut where they reach zero, and the caution if any was."""
    if not points.log_x and not points.log_y:
        return dots, []
    x_ends = [dot.x_ends for dot in dots]
    y_ends = [dot.y_ends for dot in dots]
    if points.log_x:
        x_ends = log_axis.cut(x_ends, [dot.x for dot in dots])
    if points.log_y:
        y_ends = log_axis.cut(y_ends, [dot.y for dot in dots] + [rule.y for rule in rules])
    cut = [replace(dot, x_ends=x, y_ends=y) for dot, x, y in zip(dots, x_ends, y_ends, strict=True)]
    return cut, [] if cut == dots else [log_axis.WHISKERS_CUT]
