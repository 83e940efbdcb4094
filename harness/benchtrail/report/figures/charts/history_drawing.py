"""Draws the dots, levels, failures and annotations of a history."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from benchtrail.analysis.records.codec import Json
from benchtrail.report.figures import style, svg

_AXIS_PX = 56
_CHARACTER_PX = 6.8
_GAP_PX = 16
_LANE_PX = 15
_LONGEST_NAME_PX = 116
_PX_PER_FULL_DOT = 16
_PX_PER_SMALL_DOT = 3
_SMALL_DOT_SIZE = 30
_TINY_DOT_SIZE = 10
_CROSS = "M-1,-1L1,1M-1,1L1,-1"


@dataclass(frozen=True)
class Drawing:
    """A point's `x` is its place in the order. Names and notes are data, so Vega never reads them as code."""

    dots: list[Json]
    corners: list[Json]
    failures: list[int]
    annotations: list[tuple[int, str]]
    names: list[str]
    """Of each place."""
    x_title: str
    y_title: str

    @svg.altair_unchecked()
    def at_width(self, width: int) -> Json:
        import altair as alt

        plot_px = width - _AXIS_PX
        height = 195 if width == style.NARROW_PX else 255
        layers = [*self._axis_and_marks(height), *self._annotation_layers(height), *self._values(plot_px)]
        specification: Json = alt.layer(*layers, width=plot_px, height=height).to_dict(validate=False)
        datasets = {
            "dots": self.dots,
            "corners": self.corners,
            "failures": [{"x": place} for place in self.failures],
            "ticks": self._ticks(plot_px),
            "annotations": self._placed_annotations(plot_px),
        }
        return {**specification, "datasets": datasets}

    def _chart(self, dataset: str) -> Any:
        import altair as alt

        scale = alt.Scale(domain=[-1, len(self.names)], nice=False, zero=False)
        axis = alt.Axis(grid=False, labels=False, ticks=False, titlePadding=29)
        return alt.Chart(alt.NamedData(dataset)).encode(
            x=alt.X("x:Q", title=self.x_title, scale=scale, axis=axis)
        )

    def _axis_and_marks(self, height: int) -> list[Any]:
        ticks = self._chart("ticks")
        text: Json = {"baseline": "top", "fontSize": 12, "color": style.MUTED, "limit": _LONGEST_NAME_PX}
        cross: Json = {"shape": _CROSS, "size": 60, "color": style.BAD, "strokeWidth": 2, "opacity": 1}
        return [
            ticks.mark_rule(y=height, y2=height + 5, aria=False),
            ticks.mark_text(y=height + 9, aria=False, **text).encode(text="name:N"),
            self._chart("failures").mark_point(y=height, aria=False, **cross),
        ]

    def _annotation_layers(self, height: int) -> list[Any]:
        import altair as alt

        notes = self._chart("annotations").encode(y=alt.Y("top:Q", scale=None))
        words = notes.encode(text=alt.Text("words:N"))
        text: Json = {"baseline": "top", "fontSize": 12, "aria": False}
        text |= {name: alt.expr(f"datum.{name}") for name in ("align", "dx", "limit")}
        return [
            notes.mark_rule(y2=height, strokeDash=[3, 3], aria=False),
            words.mark_text(stroke=style.PAPER, strokeWidth=4, **text),
            words.mark_text(**text),
        ]

    def _values(self, plot_px: int) -> list[Any]:
        import altair as alt

        axis = alt.Axis(domain=False, ticks=False, tickCount=5, format=",.12~r", labelLimit=0)
        y = alt.Y("y:Q", title=self.y_title, scale=alt.Scale(zero=False, nice=True, padding=12), axis=axis)
        color = alt.Color(**style.by_slot(style.PALETTE))
        dots = self._chart("dots").encode(color=color)
        whiskers = dots.transform_filter("isValid(datum.low)").encode(y=alt.Y("low:Q"), y2=alt.Y2("high:Q"))
        levels = self._chart("corners").encode(y=y, color=color, order=alt.Order("order:Q"))
        shape = alt.Shape(**style.by_slot(style.SHAPES))
        return [
            whiskers.mark_rule(strokeWidth=1.5, opacity=0.35, aria=False),
            levels.mark_line(strokeWidth=2.25, aria=False),
            dots.mark_point(**self._dot(plot_px)).encode(
                y=y, shape=shape, description=alt.Description("point:N")
            ),
        ]

    def _dot(self, plot_px: int) -> Json:
        px_per_place = plot_px / len(self.names)
        if px_per_place >= _PX_PER_FULL_DOT:
            return style.DOT
        size = _SMALL_DOT_SIZE if px_per_place >= _PX_PER_SMALL_DOT else _TINY_DOT_SIZE
        return {**style.DOT, "size": size, "strokeWidth": 0, "opacity": 0.7}

    def _ticks(self, plot_px: int) -> list[Json]:
        """As many as have room, evenly apart, and with half a name's room at either end."""
        name_px = min(max(map(len, self.names)) * _CHARACTER_PX, _LONGEST_NAME_PX)
        px_per_place = plot_px / (len(self.names) + 1)
        stride = math.ceil((name_px + _GAP_PX) / px_per_place)
        overhang = max(math.ceil(name_px / 2 / px_per_place) - 1, 0)
        last = max(len(self.names) - 1 - overhang, 0)
        return [{"x": place, "name": self.names[place]} for place in range(last, -1, -stride)][::-1]

    def _placed_annotations(self, plot_px: int) -> list[Json]:
        """Above the plot, on the roomier side of their rule, and in the lowest lane that is free."""
        lanes: list[list[tuple[float, float]]] = []
        rows = []
        for place, words in sorted(self.annotations, key=lambda note: abs(2 * note[0] - len(self.names))):
            at_px = (place + 1) / (len(self.names) + 1) * plot_px
            to_the_right = at_px <= plot_px / 2
            room_px = plot_px - at_px if to_the_right else at_px
            length_px = min(len(words) * _CHARACTER_PX + _GAP_PX, room_px)
            span = (at_px, at_px + length_px) if to_the_right else (at_px - length_px, at_px)
            lane = _free_lane(lanes, span)
            side = {"align": "left", "dx": 4} if to_the_right else {"align": "right", "dx": -4}
            rows.append({"x": place, "words": words, "top": -(lane + 1) * _LANE_PX, "limit": room_px, **side})
        return rows


def _free_lane(lanes: list[list[tuple[float, float]]], span: tuple[float, float]) -> int:
    """Takes the place too."""
    start, end = span
    for index, taken in enumerate(lanes):
        if all(end < other_start or start > other_end for other_start, other_end in taken):
            taken.append(span)
            return index
    lanes.append([span])
    return len(lanes) - 1
