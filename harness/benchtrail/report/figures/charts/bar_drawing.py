"""Draws horizontal bars, each named on the line above it, so that long names fit a phone.

A bar's figure stands at the bar's own end. Its whisker runs underneath, so that neither hides the other.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from benchtrail.analysis.records.codec import Json
from benchtrail.report.figures import layers, style, svg, text_width
from benchtrail.report.figures.facets import Facet, Grid
from benchtrail.report.figures.scale import Scale
from benchtrail.report.figures.short_names import ShortNames

_NAME_PX = 19
_BAR_PX = 16
_WHISKER_LANE_PX = 7
_CAP_PX = 2.5
_BETWEEN_BARS_PX = 2
_BETWEEN_GROUPS_PX = 9
_BEFORE_WORDS_PX = 5
_MARGINS_PX = 12
_NAME_FONT_PX = 13
_FONT_PX = 12
_BAR = {"type": "rect", "cornerRadius": 2}
_WHISKER = {"type": "rule", "color": style.INK, "strokeWidth": 1.25, "aria": False}


@dataclass(frozen=True)
class Bar:
    words: str
    """Its value, or why it has none."""
    number: float | None = None
    slot: int = 0
    index: int = 0
    """Among the figure's points."""
    ends: tuple[float, ...] = ()
    remark: str = ""

    @property
    def words_px(self) -> float:
        return _BEFORE_WORDS_PX + text_width.px(self.words, _FONT_PX, bold=True)

    @property
    def remark_px(self) -> float:
        return text_width.px(self.remark, _FONT_PX)


Groups = dict[str, list[Bar]]
"""By the name above them."""


@dataclass(frozen=True)
class Drawing:
    panels: dict[str, Groups]
    title: str
    log: bool
    facet: Facet

    def at_width(self, width: int) -> Json:
        grid = Grid(len(self.panels), width)
        every_bar = [bar for groups in self.panels.values() for bar in _bars_of(groups)]
        charts = []
        for groups in self.panels.values():
            own = _bars_of(groups)
            shares = self.facet.share_y or all(bar.number is None for bar in own)
            scale = _scale(every_bar if shares else own, grid.panel_px - _MARGINS_PX, self.log)
            charts.append(_Layout(groups, scale).chart(self.title))
        return grid.joined(list(self.panels), charts)


def _bars_of(groups: Groups) -> list[Bar]:
    return [bar for group in groups.values() for bar in group]


def _scale(bars: Sequence[Bar], length_px: int, log: bool) -> Scale:
    numbers = [number for bar in bars if bar.number is not None for number in (bar.number, *bar.ends)]
    if log:
        # A power of ten that leaves even the shortest bar a length.
        numbers.append(10 ** math.floor(math.log10(min(numbers) / 1.5)))
    room = max(bar.words_px + bar.remark_px + _BEFORE_WORDS_PX for bar in bars if bar.number is not None)
    return Scale.holding(numbers, length_px, log=log, zero=True).padded(0, min(room, length_px * 0.8))


@dataclass
class _Marks:
    bars: list[Json] = field(default_factory=list)
    whiskers: list[Json] = field(default_factory=list)
    values: list[Json] = field(default_factory=list)
    remarks: list[Json] = field(default_factory=list)
    gaps: list[Json] = field(default_factory=list)
    names: list[Json] = field(default_factory=list)


class _Layout:
    def __init__(self, groups: Groups, scale: Scale) -> None:
        self._scale = scale
        self._foot = 0 if scale.log else scale.px(0)
        self._marks = _Marks()
        self._names = ShortNames(groups, _NAME_FONT_PX)
        self._height = 0
        for name, group in groups.items():
            self._add_name(name, group)
            for bar in group:
                self._add_bar(bar)
            self._height += _BETWEEN_GROUPS_PX

    def _add_name(self, name: str, group: list[Bar]) -> None:
        names_one_point = len(group) == 1 and group[0].number is not None
        mark = svg.point(group[0].index) if names_one_point else ""
        text = self._names.of(name, self._scale.length_px)
        self._marks.names.append({"x": 0, "y": self._height + _NAME_PX / 2, "text": text, "mark": mark})
        self._height += _NAME_PX

    def _add_bar(self, bar: Bar) -> None:
        marks = self._marks
        top = self._height
        middle = top + _BAR_PX / 2
        self._height += _BAR_PX + _BETWEEN_BARS_PX
        if bar.number is None:
            text = text_width.shortened(bar.words, _FONT_PX, self._scale.length_px)
            x = min(self._foot, self._scale.length_px - text_width.px(text, _FONT_PX))
            marks.gaps.append({"x": x, "y": middle, "text": text, "mark": ""})
            return
        point = svg.point(bar.index)
        left, right = sorted([self._foot, self._scale.px(bar.number)])
        look = {"color": style.PALETTE[bar.slot], "mark": point}
        marks.bars.append({"x": left, "x2": right, "y": top, "y2": top + _BAR_PX, **look})
        printed = svg.printed_point(bar.index, bar.number)
        marks.values.append({"x": right + _BEFORE_WORDS_PX, "y": middle, "text": bar.words, "mark": printed})
        if bar.remark:
            marks.remarks.append(
                {"x": right + bar.words_px + 2, "y": middle, "text": bar.remark, "mark": point}
            )
        if bar.ends:
            self._add_whisker(bar.ends, top + _BAR_PX + _CAP_PX + 1)

    def _add_whisker(self, ends: tuple[float, ...], y: float) -> None:
        low, high = map(self._scale.px, ends)
        self._marks.whiskers.append({"x": low, "x2": high, "y": y, "y2": y})
        self._marks.whiskers += [{"x": x, "x2": x, "y": y - _CAP_PX, "y2": y + _CAP_PX} for x in (low, high)]
        self._height += _WHISKER_LANE_PX

    def chart(self, title: str) -> Json:
        marks = self._marks
        length_px = self._scale.length_px
        most_ticks = max(int(length_px) // style.PX_PER_TICK, 3)
        x = self._scale.encoding(most_ticks, title=layers.axis_title(title, length_px - 30), grid=False)
        corners = {name: name for name in ("x", "x2", "y", "y2")}
        drawn = [
            layers.in_pixels(marks.bars, _BAR, color="color", description="mark", **corners),
            layers.in_pixels(marks.whiskers, _WHISKER, **corners),
            _texts(marks.values, fontSize=_FONT_PX, fontWeight=600),
            _texts(marks.remarks, fontSize=_FONT_PX),
            _texts(marks.gaps, fontSize=_FONT_PX, fontStyle="italic", color=style.MUTED),
            _texts(marks.names, fontSize=_NAME_FONT_PX),
        ]
        return {
            "layer": [layers.axes(x=x), *layers.filled(drawn)],
            "width": length_px,
            "height": self._height,
        }


def _texts(rows: list[Json], **font: int | str) -> Json:
    mark = {"type": "text", "align": "left", **font}
    return layers.in_pixels(rows, mark, x="x", y="y", text="text", description="mark")
