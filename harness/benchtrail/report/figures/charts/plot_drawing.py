"""Draws dots with their whiskers and labels, lines and rules, on two axes and in one panel or several."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from benchtrail.analysis.records.codec import Json
from benchtrail.report.figures import label_placement, layers, style, svg, thinning
from benchtrail.report.figures.charts.plot_axes import XAxis, YAxis
from benchtrail.report.figures.charts.plot_marks import Dot, Label, Panel, Rule
from benchtrail.report.figures.facets import Facet, Grid
from benchtrail.report.figures.label_placement import Box, Place, Placed, Placer, Spot
from benchtrail.report.figures.scale import Scale
from benchtrail.report.figures.short_names import ShortNames

_PX_PER_FULL_DOT = 22
_LEAST_PX_PER_OUTLINED_DOT = 4
_SMALL_DOT_SIZE = 22
_TINY_DOT_SIZE = 12
_MOST_FULL_DOTS_IN_A_CLOUD = 60
_HOLLOW_SHARE = 0.65
"""Of the size, since its outline adds to it."""
_RING_SIZE = 230
_RADIUS_PX = 5
_RING_RADIUS_PX = 9
_ARROW_PX = 18
_BARB_PX = 4
_MOST_LABELS_TRIED = 90
_LONGEST_LABEL_SHARE = 0.6


@dataclass
class Plot:
    panels: list[Panel]
    x: XAxis
    y: YAxis
    facet: Facet
    rules: Sequence[Rule] = ()
    height_px: int = 255
    """Of a lone panel, at the full width."""
    _layouts: dict[int, list[_Layout]] = field(default_factory=dict)

    @property
    def notes(self) -> list[str]:
        notes = self.facet.notes(len(self.panels))
        if any(dot.x_open_side or dot.y_open_side for panel in self.panels for dot in panel.dots):
            notes.append("A point with an arrow is only a bound: the value lies there or further that way.")
        if self._lacks_labels(style.WIDE_PX):
            notes.append("Some labels are left out for lack of room.")
        return notes

    @property
    def narrow_notes(self) -> list[str]:
        if self._lacks_labels(style.NARROW_PX) and not self._lacks_labels(style.WIDE_PX):
            return ["On a narrow screen, some labels are left out."]
        return []

    def at_width(self, width: int) -> Json:
        grid = Grid(len(self.panels), width)
        layouts = enumerate(self._laid_out(width))
        charts = [layout.chart(with_y_title=grid.starts_a_row(index)) for index, layout in layouts]
        return grid.joined([panel.title for panel in self.panels], charts)

    def _lacks_labels(self, width: int) -> bool:
        return any(layout.lacks_labels for layout in self._laid_out(width))

    def _laid_out(self, width: int) -> list[_Layout]:
        if width not in self._layouts:
            # Fitting the axes into the width would lay the chart out twice. The page scales it by the difference.
            plot_px = Grid(len(self.panels), width).panel_px - style.Y_AXIS_PX
            is_small = width == style.NARROW_PX or len(self.panels) > 1
            height = self.height_px - 60 if is_small else self.height_px
            self._layouts[width] = [_Layout(self, panel, plot_px, height) for panel in self.panels]
        return self._layouts[width]


class _Layout:
    """One panel at one size, in pixels from its top left."""

    def __init__(self, plot: Plot, panel: Panel, width: int, height: int) -> None:
        self._plot = plot
        self._panel = panel
        xs = [x for each in (plot.panels if plot.facet.share_x else [panel]) for x in each.xs]
        ys = [y for each in (plot.panels if plot.facet.share_y else [panel]) for y in each.ys]
        self._xs = sorted(set(xs))
        self._x: Scale = plot.x.scale(xs, width)
        self._y: Scale = plot.y.scale(ys + [rule.y for rule in plot.rules], height)
        self._lines = [[self._place(x, y) for x, y in line.corners] for line in panel.lines]
        self._rules = [(self._place_of_rule(rule), rule.label) for rule in plot.rules]
        self._labels: list[tuple[Label, Placed]] = []
        self._leaders: list[Json] = []
        self._rule_labels: list[tuple[Label, Placed]] = []
        self._place_labels()

    @property
    def lacks_labels(self) -> bool:
        wanted = len(self._rules) + sum(dot.label is not None for dot in self._panel.dots)
        return len(self._labels) + len(self._rule_labels) < wanted

    @property
    def _is_crowded(self) -> bool:
        dots = self._panel.dots
        if not self._plot.x.has_levels:
            return len(dots) > _MOST_FULL_DOTS_IN_A_CLOUD
        return len({dot.x for dot in dots}) * _PX_PER_FULL_DOT >= self._x.length_px + style.Y_AXIS_PX

    def chart(self, *, with_y_title: bool) -> Json:
        axes = layers.axes(
            x=self._plot.x.encoding(self._x, self._xs), y=self._plot.y.encoding(self._y, titled=with_y_title)
        )
        marks = [*self._line_layers(), *self._dot_layers(), *self._label_layers()]
        return {
            "layer": [axes, *layers.filled(marks)],
            "width": self._x.length_px,
            "height": self._y.length_px,
        }

    def _place(self, x: float, y: float) -> Place:
        return round(self._x.px(x), 2), round(self._y.length_px - self._y.px(y), 2)

    def _place_of_rule(self, rule: Rule) -> tuple[Place, Place]:
        _, y = self._place(self._x.low, rule.y)
        return (0, y), (self._x.length_px, y)

    def _whiskers(self, dot: Dot) -> list[list[Place]]:
        level = [self._place(x, dot.y) for x in dot.x_ends]
        upright = [self._place(dot.x, y) for y in dot.y_ends]
        place = self._place(dot.x, dot.y)
        arrows = _arrow(place, across=dot.x_open_side, down=0) + _arrow(
            place, across=0, down=-dot.y_open_side
        )
        return [ends for ends in (level, upright, *arrows) if ends]

    def _spot(self, dot: Dot) -> Spot:
        radius = _RING_RADIUS_PX if dot.is_ringed else _RADIUS_PX
        upright = bool(dot.y_ends or dot.y_open_side)
        level = bool(dot.x_ends or dot.x_open_side)
        return Spot(self._place(dot.x, dot.y), radius, upright, level)

    def _place_labels(self) -> None:
        dots = self._panel.dots
        labelled = [(dot, dot.label) for dot in dots if dot.label]
        if not labelled and not self._rules:
            return
        whiskers = [whisker for dot in dots for whisker in self._whiskers(dot)]
        lines = [*self._lines, *whiskers, *(ends for ends, _ in self._rules)]
        placer = Placer(Box(0, 0, self._x.length_px, self._y.length_px), list(map(self._spot, dots)), lines)
        texts = [label.text for _, label in (*labelled, *self._rules) if not label.is_value]
        names = ShortNames(texts, label_placement.FONT_PX)
        for ((_, y), _), label in self._rules:
            label = _fitted(label, names, self._x.length_px - 8)
            if placed := placer.along_a_rule(y, label.text):
                self._rule_labels.append((label, placed))
        first = thinning.evenly([pair for pair in labelled if pair[0].comes_first], _MOST_LABELS_TRIED // 3)
        others = [pair for pair in labelled if not pair[0].comes_first]
        for dot, label in first + thinning.evenly(others, _MOST_LABELS_TRIED - len(first)):
            label = _fitted(label, names, self._x.length_px * _LONGEST_LABEL_SHARE)
            if placed := placer.beside(self._spot(dot), label.text):
                self._labels.append((label, placed))
                if placed.has_leader:
                    self._leaders.append(_segment(placed.leader, style.PALETTE[dot.slot]))

    def _line_layers(self) -> list[Json]:
        rules = [_segment(ends, style.MUTED) for ends, _ in self._rules]
        whiskers = []
        for dot in self._panel.dots:
            whiskers += [_segment(ends, style.PALETTE[dot.slot]) for ends in self._whiskers(dot)]
        corners = []
        for number, (line, places) in enumerate(zip(self._panel.lines, self._lines, strict=True)):
            look = {"line": number, "color": line.color, "width": line.width_px}
            corners += [{"x": x, "y": y, **look} for x, y in places]
        mark = {"type": "line", "strokeJoin": "round", "aria": False}
        if any(line.is_stepped for line in self._panel.lines):
            mark["interpolate"] = "step-after"
        lines = layers.in_pixels(corners, mark, x="x", y="y", color="color", strokeWidth="width")
        lines["encoding"] |= {"detail": {"field": "line"}, "order": {"value": None}}
        return [
            _segments(rules, strokeDash=[4, 4]),
            _segments(whiskers, strokeWidth=2, opacity=0.55, strokeCap="round"),
            lines,
            _segments(self._leaders, strokeWidth=0.75),
        ]

    def _dot_layers(self) -> list[Json]:
        rows = []
        # The outlines of so many would hide the line through them.
        is_dense = len(self._panel.dots) * _LEAST_PX_PER_OUTLINED_DOT > self._x.length_px and self._is_crowded
        size = style.DOT["size"]
        if self._is_crowded:
            size = _TINY_DOT_SIZE if is_dense else _SMALL_DOT_SIZE
        # Hollow ones go under the others.
        for dot in sorted(self._panel.dots, key=lambda dot: not dot.is_hollow):
            x, y = self._place(dot.x, dot.y)
            color = style.PALETTE[dot.slot]
            fill = style.PAPER if dot.is_hollow else color
            stroke = color if dot.is_hollow or is_dense else style.PAPER
            look: Json = {
                "fill": fill,
                "stroke": stroke,
                "shape": style.SHAPES[dot.slot],
                "ringed": dot.is_ringed,
            }
            look["size"] = size * _HOLLOW_SHARE if dot.is_hollow else size
            rows.append({"x": x, "y": y, "point": svg.point(dot.index), **look})
        mark = {"type": "point", **style.DOT}
        ring = {"type": "point", "size": _RING_SIZE, "color": style.BAD, "strokeWidth": 1.5, "opacity": 1}
        fields = {name: name for name in ("x", "y", "fill", "stroke", "shape", "size")}
        return [
            layers.in_pixels([row for row in rows if row["ringed"]], ring | {"aria": False}, x="x", y="y"),
            layers.in_pixels(rows, mark, description="point", **fields),
        ]

    def _label_layers(self) -> list[Json]:
        rows = [_text(label, placed, style.INK) for label, placed in self._labels]
        rows += [_text(label, placed, style.MUTED) for label, placed in self._rule_labels]
        text = {"type": "text", "fontSize": label_placement.FONT_PX, "align": {"expr": "datum.align"}}
        halo = {**text, "stroke": style.PAPER, "strokeWidth": 3, "strokeJoin": "round", "aria": False}
        return [
            layers.in_pixels(rows, halo, x="x", y="y", text="text"),
            layers.in_pixels(rows, text, x="x", y="y", text="text", color="color", description="mark"),
        ]


def _arrow(start: Place, across: int, down: int) -> list[list[Place]]:
    """Its shaft and its two barbs, if it has a direction."""
    if not across and not down:
        return []
    x = start[0] + across * _ARROW_PX
    y = start[1] + down * _ARROW_PX
    barbs = [
        (x + (side * down - across) * _BARB_PX, y + (side * across - down) * _BARB_PX) for side in (-1, 1)
    ]
    return [[end, (x, y)] for end in (start, *barbs)]


def _fitted(label: Label, names: ShortNames, most_px: float) -> Label:
    if label.is_value:
        return label
    return Label(names.of(label.text, most_px), label.mark)


def _text(label: Label, placed: Placed, color: str) -> Json:
    align, (x, y) = placed.anchor
    return {"x": x, "y": y, "align": align, "text": label.text, "mark": label.mark, "color": color}


def _segment(ends: Sequence[Place], color: str) -> Json:
    (x, y), (x2, y2) = ends
    return {"x": x, "y": y, "x2": x2, "y2": y2, "color": color}


def _segments(rows: list[Json], **look: object) -> Json:
    mark = {"type": "rule", "aria": False, **look}
    return layers.in_pixels(rows, mark, x="x", y="y", x2="x2", y2="y2", color="color")
