"""Draws a forest plot. Its axis is logarithmic, so that a halving lies as far from zero as a doubling."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from benchtrail.analysis.records.codec import Json
from benchtrail.analysis.statistics import verdicts
from benchtrail.analysis.values.value import Value
from benchtrail.report.figures import style, svg, text_width
from benchtrail.report.figures.figure import whisker
from benchtrail.report.figures.layers import in_pixels
from benchtrail.report.figures.short_names import ShortNames

_HEADING_PX = 28
_LINE_PX = 24
_NAME_ABOVE_PX = 15
_TICK_LABELS_PX = 24
_TICK_PX = 46
_FONT_PX = 12
_CHARACTER_PX = 6.8
_EDGE_PX = 10
_FARTHEST_END = 2.5
"""How far an interval may stretch the axis, against the reach of everything else on it."""
_TICKS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 10_000, 100_000)
_FALLS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 75, 90, 99)
_COLORS = {verdicts.GAIN: style.GOOD, verdicts.LOSS: style.BAD, "": style.MUTED}


@dataclass(frozen=True)
class Line:
    name: str
    metric: str
    change: Value
    rounds: list[float]
    margin: float
    verdict: str
    """Empty unless it is a change."""
    provisional: bool

    @property
    def words(self) -> str:
        return f"{self.change.text} {self.verdict}".strip()


class _Axis:
    def __init__(self, lines: Sequence[Line]) -> None:
        marks = [0.0]
        ends: list[float] = []
        for line in lines:
            marks += [line.change.require(), *line.rounds, line.margin, -min(line.margin, 50)]
            ends += whisker(line.change).values()
        # A value that falls to zero or below has no logarithm.
        self._is_linear = min(marks) <= -100
        places = [self.place(mark) for mark in marks]
        limit = max(map(abs, places)) * _FARTHEST_END or 0.01
        places += [min(max(self.place(end), -limit), limit) for end in ends]
        self.low = min(*places, -limit / 20)
        self.high = max(*places, limit / 20)

    def place(self, percent: float) -> float:
        if self._is_linear:
            return percent / 100
        return math.log1p(percent / 100) if percent > -100 else -math.inf

    def holds(self, percent: float) -> bool:
        return self.low <= self.place(percent) <= self.high

    def x(self, percent: float, left: float, right: float) -> float:
        share = (self.place(percent) - self.low) / (self.high - self.low)
        return left + min(max(share, 0), 1) * (right - left)

    def ticks(self, left: float, right: float) -> list[float]:
        falls = _TICKS if self._is_linear else _FALLS
        ticks = [0.0]
        for side in (_TICKS, [-fall for fall in falls]):
            last = 0.0
            for tick in filter(self.holds, side):
                x = self.x(tick, left, right)
                half_label = len(_tick_words(tick)) * _CHARACTER_PX / 2
                is_apart = abs(x - self.x(last, left, right)) >= max(_TICK_PX, 2 * half_label + _EDGE_PX / 2)
                if (
                    is_apart
                    and left - 2 * _EDGE_PX <= x - half_label
                    and x + half_label <= right + 2 * _EDGE_PX
                ):
                    ticks.append(tick)
                    last = tick
        return ticks


@dataclass
class _Marks:
    """The rows of each layer, in pixels."""

    headings: list[Json] = field(default_factory=list)
    lines: list[Json] = field(default_factory=list)
    dots: list[Json] = field(default_factory=list)
    arrows: list[Json] = field(default_factory=list)
    grid: list[Json] = field(default_factory=list)
    ticks: list[Json] = field(default_factory=list)
    height: int = 0


def cuts_an_interval(lines: Sequence[Line]) -> bool:
    axis = _Axis(lines)
    return not all(axis.holds(end) for line in lines for end in whisker(line.change).values())


class _Layout:
    """On a phone each name stands above its line, and elsewhere beside it."""

    def __init__(self, lines: Sequence[Line], width: int) -> None:
        self.marks = _Marks()
        self._axis = _Axis(lines)
        self._names_above = width <= style.NARROW_PX
        longest_name = max(text_width.px(line.name, _FONT_PX) for line in lines)
        longest_words = max(len(line.words) for line in lines) * _CHARACTER_PX
        room = width - longest_words - 2 * _EDGE_PX if self._names_above else width * 0.36
        self.name_px = min(longest_name + 1, max(room, width * 0.36))
        self._names = ShortNames((line.name for line in lines), _FONT_PX)
        self._left = 2 * _EDGE_PX + (0 if self._names_above else self.name_px)
        self._right = width - 2 * _EDGE_PX - (0 if self._names_above else min(longest_words, width * 0.25))
        for metric in dict.fromkeys(line.metric for line in lines):
            self.marks.headings.append({"y": self.marks.height + _HEADING_PX / 2, "words": metric})
            self.marks.height += _HEADING_PX
            for index, line in enumerate(lines):
                if line.metric == metric:
                    self._add_line(index, line)
            self._add_ticks()

    def _x(self, percent: float) -> float:
        return round(self._axis.x(percent, self._left, self._right), 1)

    def _add_line(self, index: int, line: Line) -> None:
        marks = self.marks
        top = marks.height + (_NAME_ABOVE_PX if self._names_above else 0)
        marks.height = top + _LINE_PX
        middle = top + _LINE_PX / 2
        color = _COLORS.get(line.verdict, style.INK)
        ends = whisker(line.change)
        marks.lines.append(
            {
                "x": self._x(line.change.require()),
                "y": middle,
                "top": top,
                "bottom": marks.height,
                "text_y": top - 5 if self._names_above else middle,
                "band_low": self._x(-line.margin),
                "band_high": self._x(line.margin),
                "name": self._names.of(line.name, self.name_px),
                "words": line.words,
                "color": color,
                "fill": style.PAPER if line.provisional else color,
                "point": svg.point(index),
                **{side: self._x(end) for side, end in ends.items()},
            }
        )
        marks.dots += [{"x": self._x(percent), "y": middle + 7} for percent in line.rounds]
        for side, end in ends.items():
            if not self._axis.holds(end):
                shape = "triangle-left" if side == "low" else "triangle-right"
                marks.arrows.append({"x": self._x(end), "y": middle, "shape": shape, "color": color})
        for tick in self._axis.ticks(self._left, self._right):
            color = style.GRID if tick else style.INK
            marks.grid.append({"x": self._x(tick), "top": top, "bottom": marks.height, "color": color})

    def _add_ticks(self) -> None:
        for tick in self._axis.ticks(self._left, self._right):
            words = _tick_words(tick)
            self.marks.ticks.append({"x": self._x(tick), "y": self.marks.height + 11, "words": words})
        self.marks.height += _TICK_LABELS_PX


def _tick_words(percent: float) -> str:
    return f"{percent:+,g} %".replace("-", "−") if percent else "0"


def draw(lines: Sequence[Line], width: int) -> Json:
    layout = _Layout(lines, width)
    marks = layout.marks
    name_limit = layout.name_px + _EDGE_PX
    text = {"type": "text", "fontSize": _FONT_PX}
    layers = [
        in_pixels(marks.lines, {"type": "rect", "color": style.MUTED, "opacity": 0.2},
                  x="band_low", x2="band_high", y="top", y2="bottom"),
        in_pixels(marks.grid, {"type": "rule"}, x="x", y="top", y2="bottom", color="color"),
        in_pixels(marks.dots, {"type": "circle", "size": 18, "color": style.INK, "opacity": 0.55}, x="x", y="y"),
        in_pixels([line for line in marks.lines if "low" in line], {"type": "rule", "strokeWidth": 2},
                  x="low", x2="high", y="y", color="color"),
        in_pixels(marks.arrows, {"type": "point", "filled": True, "size": 60, "opacity": 1},
                  x="x", y="y", shape="shape", color="color"),
        in_pixels(marks.lines, {"type": "point", "shape": "square", "size": 70, "opacity": 1, "strokeWidth": 1.5},
                  x="x", y="y", fill="fill", stroke="color", description="point"),
        in_pixels(marks.lines, {**text, "align": "left", "x": 0, "limit": name_limit},
                  y="text_y", text="name", description="point"),
        in_pixels(marks.lines, {**text, "align": "right", "x": width, "fontWeight": 600},
                  y="text_y", text="words", color="color", description="point"),
        in_pixels(marks.headings, {**text, "align": "left", "x": 0, "fontSize": 13, "fontWeight": 600, "limit": width},
                  y="y", text="words"),
        in_pixels(marks.ticks, {**text, "color": style.MUTED}, x="x", y="y", text="words"),
    ]  # fmt: skip
    return {"layer": layers, "width": width, "height": marks.height, "autosize": "none", "padding": 0}
