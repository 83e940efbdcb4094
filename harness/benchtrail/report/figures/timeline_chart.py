"""Draws a timeline: panels on one time axis, with marks on the top one."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from benchtrail.analysis.telemetry_file import Series, Window
from benchtrail.report.figures import svg, timeline_data
from benchtrail.report.figures.figure import NARROW
from benchtrail.report.figures.timeline_data import Mark

_AXIS_WIDTH = 44
_LABEL_WIDTH = 56
_UNITS = (("s", 1e6, 180), ("min", 60e6, 180), ("h", 3600e6, float("inf")))
_CHANGE_COLOR = "var(--bt-good)"


@dataclass(frozen=True)
class Panel:
    name: str
    title: str
    lines: dict[str, Series]
    """By device."""
    from_zero: bool


@dataclass
class Timeline:
    window: Window
    panels: list[Panel]
    slots: dict[str, int]
    """The place in the palette of each device and each kind of mark."""
    flags: list[Mark] = field(default_factory=list)
    looks: list[Mark] = field(default_factory=list)
    """Those of a slower poll."""
    peak: Mark | None = None
    limits: dict[str, float] = field(default_factory=dict)
    changes: list[tuple[int, str]] = field(default_factory=list)

    @property
    def unit(self) -> tuple[str, float]:
        length = self.window[1] - self.window[0]
        return next((name, size) for name, size, most in _UNITS if length / size <= most)

    def place(self, time: int) -> float:
        return round((time - self.window[0]) / self.unit[1], 5)

    def buckets(self, width: int) -> int:
        """Fewer for each line where there are many, so that the drawing's size has a bound."""
        lines = sum(len(panel.lines) for panel in self.panels)
        return max(width * 4 // 3 // max(lines, 4), 8)


def draw(timeline: Timeline, width: int) -> Any:
    import altair as alt

    charts = []
    for index, panel in enumerate(timeline.panels):
        top, last = index == 0, index == len(timeline.panels) - 1
        x = alt.X(
            "x:Q",
            title=f"Time ({timeline.unit[0]})" if last else None,
            scale=alt.Scale(domain=[0, timeline.place(timeline.window[1]) or 1], nice=False),
            axis=alt.Axis(grid=False, labels=last, ticks=last, tickCount=width // 80, format=",~r"),
        )
        y = alt.Y(
            "y:Q",
            title=None,
            scale=_y_scale(panel, [*timeline.limits.values()] if top else []),
            axis=alt.Axis(domain=False, ticks=False, tickCount=4 if top else 2, format=",~r", minExtent=38),
        )
        layers = [*_changes(timeline, x, width, labelled=top), _lines(timeline, panel, x, y, width)]
        title = alt.Title(panel.title, anchor="start", fontSize=12, fontWeight=400, color=svg.MUTED, offset=4)
        height = (150 if width == NARROW else 190) if top else 58
        charts.append(
            alt.layer(*layers, *(_marks(timeline, x, y, width) if top else ())).properties(
                width=width - _AXIS_WIDTH - 10, height=height, title=title
            )
        )
    return alt.vconcat(*charts, spacing=12)


def _chart(rows: list[dict[str, Any]]) -> Any:
    import altair as alt

    return alt.Chart(alt.InlineData(values=rows))


def _by_slot(channel: Any, choices: list[str]) -> Any:
    import altair as alt

    return channel("slot:N", scale=alt.Scale(domain=list(range(svg.SLOTS)), range=choices), legend=None)


def _y_scale(panel: Panel, limits: list[float]) -> Any:
    import altair as alt

    values = [*limits, *(pick(line.values) for line in panel.lines.values() for pick in (min, max))]
    low, high = 0 if panel.from_zero else min(values), max(values)
    room = (high - low) or abs(high) / 10 or 1
    return alt.Scale(domain=[low if panel.from_zero else low - room / 20, high + room / 9], nice=False)


def _lines(timeline: Timeline, panel: Panel, x: Any, y: Any, width: int) -> Any:
    import altair as alt

    rows = [
        {"x": timeline.place(time), "y": value, "slot": timeline.slots[device], "line": f"{device}/{number}"}
        for device, series in panel.lines.items()
        for number, stretch in enumerate(
            timeline_data.stretches(series, timeline.window, timeline.buckets(width))
        )
        for time, value in stretch
    ]
    line = _chart(rows).mark_line(strokeWidth=1.4, strokeJoin="round", strokeCap="round", aria=False)
    return line.encode(x=x, y=y, color=_by_slot(alt.Color, svg.PALETTE), detail="line:N")


def _changes(timeline: Timeline, x: Any, width: int, labelled: bool) -> list[Any]:
    if not timeline.changes:
        return []
    start, length = timeline.window[0], max(timeline.window[1] - timeline.window[0], 1)
    plot = width - _AXIS_WIDTH
    # One rule for every few pixels at most: a loop that ran for days may have made hundreds of changes.
    by_pixel = {(time - start) * plot // length // 8 * 8: (time, words) for time, words in timeline.changes}
    rules = _chart([{"x": timeline.place(time)} for time, _ in by_pixel.values()]).encode(x=x)
    layers = [rules.mark_rule(color=_CHANGE_COLOR, strokeDash=[2, 3])]
    taken = [float("-inf")] * 3
    for pixel, (time, words) in by_pixel.items() if labelled else ():
        flipped = pixel > plot - _LABEL_WIDTH
        left = pixel - _LABEL_WIDTH * flipped
        if (row := next((row for row, end in enumerate(taken) if end <= left), None)) is not None:
            taken[row] = left + _LABEL_WIDTH + 8
            label = _chart([{"x": timeline.place(time)}]).mark_text(
                text=words,
                align="right" if flipped else "left",
                dx=-3 if flipped else 3,
                y={"expr": f"height - {9 + 14 * (2 - row if len(by_pixel) > 1 else 0)}"},
                fontSize=11,
                color=_CHANGE_COLOR,
            )
            layers.append(label.encode(x=x))
    return layers


def _marks(timeline: Timeline, x: Any, y: Any, width: int) -> list[Any]:
    import altair as alt

    layers = []
    for rank, (words, limit) in enumerate(sorted(timeline.limits.items(), key=lambda item: -item[1])):
        rule = _chart([{"y": limit}]).encode(y=y)
        label = rule.mark_text(
            text=words, align="left", x=4, dy=9 if rank else -8, fontSize=11, color=svg.MUTED
        )
        layers += [rule.mark_rule(strokeDash=[4, 4]), label]
    highest = max(max(line.values) for line in timeline.panels[0].lines.values())
    for marks, size, most in ((timeline.looks, 26, width // 8), (timeline.flags, 40, width // 4)):
        rows = [
            {
                "x": timeline.place(mark.time),
                "y": highest if mark.value is None else mark.value,
                "slot": timeline.slots[mark.kind],
            }
            for mark in timeline_data.merged(marks, timeline.window, most)
        ]
        if rows:
            points = _chart(rows).mark_point(filled=True, size=size, opacity=1, aria=False)
            color, shape = _by_slot(alt.Color, svg.PALETTE), _by_slot(alt.Shape, svg.SHAPES)
            layers.append(points.encode(x=x, y=y, color=color, shape=shape))
    if peak := timeline.peak:
        ring = _chart([{"x": timeline.place(peak.time), "y": peak.value, "point": svg.point(0)}]).encode(
            x=x, y=y
        )
        layers.append(
            ring.mark_point(size=150, stroke=svg.INK, fill="transparent", strokeWidth=1.2, opacity=1).encode(
                description="point:N"
            )
        )
    return layers
