"""Draws a timeline: panels on one time axis, with marks on the top one.

It is written as plain Vega-Lite, since Altair copies a chart's data at every step of building it.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from benchtrail.analysis.readers.telemetry.telemetry_file import Series, Window
from benchtrail.analysis.records.codec import Json
from benchtrail.report.figures import style, svg
from benchtrail.report.figures.timeline import timeline_data
from benchtrail.report.figures.timeline.timeline_data import Mark

_AXIS_PX = 44
_LOWER_PANEL_PX = 58
_LABEL_PX = 52
_LABEL_ROWS = 3
_PX_PER_RULE = 6
_CHANGE_COLOR = style.GOOD
_STOP_COLOR = style.BAD
_PANEL_TITLE = {"anchor": "start", "fontSize": 12, "fontWeight": 400, "color": style.MUTED, "offset": 4}

_UNITS_US = {"s": 1e6, "min": 60e6, "h": 3600e6}
_MOST_UNITS_ON_AXIS = 180


@dataclass(frozen=True)
class AirflowChange:
    time: int
    words: str
    point: int | None = None
    """Its place among the figure's points, if its setting is traced."""


@dataclass(frozen=True)
class LimitLine:
    words: str
    y: float
    point: int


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
    polled: list[Mark] = field(default_factory=list)
    """The samples of a slower poll."""
    peak: Mark | None = None
    limits: list[LimitLine] = field(default_factory=list)
    changes: list[AirflowChange] = field(default_factory=list)
    stopped: int | None = None
    """When the gate stopped the run."""
    y_min: float | None = None
    """Where the top panel begins. What is below is cut off."""

    @cached_property
    def time_unit(self) -> str:
        start, end = self.window
        for unit in ("s", "min"):
            if (end - start) / _UNITS_US[unit] <= _MOST_UNITS_ON_AXIS:
                return unit
        return "h"

    def x_of(self, time: int) -> float:
        return round((time - self.window[0]) / _UNITS_US[self.time_unit], 5)

    def buckets(self, width: int) -> int:
        """Fewer for each line where there are many, so that the drawing's size has a bound."""
        lines = sum(len(panel.lines) for panel in self.panels)
        return max(width * 4 // 3 // max(lines, 4), 8)


def draw(timeline: Timeline, width: int) -> Json:
    charts = [_panel_chart(timeline, index, width) for index in range(len(timeline.panels))]
    return {"vconcat": charts, "spacing": 12}


def _panel_chart(timeline: Timeline, index: int, width: int) -> Json:
    """Only the top panel has labels and marks, and only the last has the numbers of the time axis."""
    panel = timeline.panels[index]
    is_top = index == 0
    is_last = index == len(timeline.panels) - 1
    height = _LOWER_PANEL_PX
    if is_top:
        height = 160 if width == style.NARROW_PX else 200
    x = {
        "title": f"Time ({timeline.time_unit})" if is_last else None,
        "scale": {"domain": [0, timeline.x_of(timeline.window[1]) or 1], "nice": False},
        "axis": {
            "grid": False,
            "labels": is_last,
            "ticks": is_last,
            "tickCount": width // 80,
            "format": ",~r",
        },
    }
    y = {
        "title": None,
        "scale": {"domain": _y_domain(timeline, panel, is_top=is_top), "nice": False},
        "axis": {"domain": False, "ticks": False, "tickCount": 4 if is_top else 2, "minExtent": 38},
    }

    layers = _airflow_changes(timeline, width, height, labelled=is_top)
    layers.append(_lines(timeline, panel, width, x, y))
    layers += _gate_stop(timeline, height, labelled=is_top)
    if is_top:
        layers += _limits(timeline)
        layers += _marks(timeline, width)
        if timeline.peak:
            layers.append(_ring(timeline, timeline.peak))
    title = {"text": panel.title, **_PANEL_TITLE}
    return {"title": title, "width": width - _AXIS_PX - 10, "height": height, "layer": layers}


def _layer(rows: list[Json], kind: str, encoding: Json | None = None, **mark: object) -> Json:
    """Each of `x` and `y` that the rows have is encoded."""
    channels: Json = {name: {"field": name, "type": "quantitative"} for name in ("x", "y") if name in rows[0]}
    for name, settings in (encoding or {}).items():
        channels[name] = channels.get(name, {}) | settings
    return {"data": {"values": rows}, "mark": {"type": kind, **mark}, "encoding": channels}


def _label(at: Json, words: str, color: str, point: int | None = None, **placement: object) -> list[Json]:
    """Drawn over a halo, so that a line behind it does not strike it out."""
    text: Json = {"text": words, "fontSize": 11, "color": color, **placement}
    halo = _layer([at], "text", **text, stroke=style.PAPER, strokeWidth=4, strokeJoin="round")
    link = {} if point is None else {"description": {"value": svg.point(point)}}
    return [halo, _layer([at], "text", link, **text)]


def _y_domain(timeline: Timeline, panel: Panel, *, is_top: bool) -> list[float]:
    values: list[float] = []
    for line in panel.lines.values():
        values += [min(line.values), max(line.values)]
    if is_top:
        values += [limit.y for limit in timeline.limits]
    high = max(values)
    if is_top and timeline.y_min is not None and timeline.y_min < high:
        return [timeline.y_min, high + (high - timeline.y_min) / 8]
    low = 0 if panel.from_zero else min(values)
    # A flat line still gets some room around it.
    extent = (high - low) or abs(high) / 10 or 1
    if not panel.from_zero:
        low -= extent / 20
    return [low, high + extent / 8]


def _lines(timeline: Timeline, panel: Panel, width: int, x: Json, y: Json) -> Json:
    rows = []
    for device, series in panel.lines.items():
        stretches = timeline_data.stretches(series, timeline.window, timeline.buckets(width))
        for number, stretch in enumerate(stretches):
            line = {"slot": timeline.slots[device], "line": f"{device}/{number}"}
            rows += [{"x": timeline.x_of(time), "y": value, **line} for time, value in stretch]
    encoding = {"x": x, "y": y, "color": style.by_slot(style.PALETTE), "detail": {"field": "line"}}
    return _layer(
        rows, "line", encoding, strokeWidth=1.4, strokeJoin="round", strokeCap="round", clip=True, aria=False
    )


def _gate_stop(timeline: Timeline, height: int, *, labelled: bool) -> list[Json]:
    if timeline.stopped is None:
        return []
    at = {"x": timeline.x_of(timeline_data.clamped(timeline.stopped, timeline.window))}
    layers = [_layer([at], "rule", color=_STOP_COLOR)]
    if labelled:
        layers += _label(at, "stopped by the gate", _STOP_COLOR, align="right", dx=-5, y=height / 2)
    return layers


def _airflow_changes(timeline: Timeline, width: int, height: int, *, labelled: bool) -> list[Json]:
    if not timeline.changes:
        return []
    start, end = timeline.window
    # One rule for every few pixels at most: a loop that ran for days may have made hundreds of changes.
    by_pixel = {}
    for change in timeline.changes:
        pixel = (change.time - start) * (width - _AXIS_PX) // max(end - start, 1)
        by_pixel[pixel - pixel % _PX_PER_RULE] = change
    rows = [{"x": timeline.x_of(change.time)} for change in by_pixel.values()]
    layers = [_layer(rows, "rule", color=_CHANGE_COLOR, strokeDash=[2, 3], opacity=0.8)]
    if labelled:
        layers += _change_labels(timeline, by_pixel, width, height)
    return layers


def _change_labels(
    timeline: Timeline, by_pixel: dict[int, AirflowChange], width: int, height: int
) -> list[Json]:
    """In rows along the panel's foot. A label that fits in no row is left out."""
    layers = []
    free_from = [float("-inf")] * _LABEL_ROWS
    for pixel, change in by_pixel.items():
        if pixel + _LABEL_PX > width - _AXIS_PX:
            left = pixel - _LABEL_PX
            side = {"align": "right", "dx": -3}
        else:
            left = pixel
            side = {"align": "left", "dx": 3}
        for row in range(_LABEL_ROWS):
            if free_from[row] <= left:
                free_from[row] = left + _LABEL_PX + 6
                at = {"x": timeline.x_of(change.time)}
                layers += _label(
                    at, change.words, _CHANGE_COLOR, change.point, **side, y=height - 10 - 14 * row
                )
                break
    return layers


def _limits(timeline: Timeline) -> list[Json]:
    """The highest is labelled above its rule, and the others below theirs."""
    layers = []
    highest_first = sorted(timeline.limits, key=lambda limit: -limit.y)
    for rank, limit in enumerate(highest_first):
        at = {"y": limit.y}
        layers.append(_layer([at], "rule", strokeDash=[4, 4]))
        layers += _label(at, limit.words, style.MUTED, limit.point, align="left", x=4, dy=9 if rank else -9)
    return layers


def _marks(timeline: Timeline, width: int) -> list[Json]:
    """The samples of a slower poll, and the flags over them."""
    top = timeline.panels[0]
    highest = max(max(line.values) for line in top.lines.values())
    foot, _ = _y_domain(timeline, top, is_top=True)

    def layers_of(marks: list[Mark], size: int, most: int) -> list[Json]:
        rows = []
        for mark in timeline_data.merged(marks, timeline.window, most):
            # A flag is never cut off.
            y = highest if mark.value is None else max(mark.value, foot)
            rows.append({"x": timeline.x_of(mark.time), "y": y, "slot": timeline.slots[mark.kind]})
        if not rows:
            return []
        encoding = {"color": style.by_slot(style.PALETTE), "shape": style.by_slot(style.SHAPES)}
        return [_layer(rows, "point", encoding, filled=True, size=size, opacity=1, aria=False)]

    polled = [mark for mark in timeline.polled if (mark.value or 0) >= foot]
    return layers_of(polled, size=34, most=width // 8) + layers_of(timeline.flags, size=44, most=width // 4)


def _ring(timeline: Timeline, peak: Mark) -> Json:
    row = {"x": timeline.x_of(peak.time), "y": peak.value, "point": svg.point(0)}
    link = {"description": {"field": "point"}}
    return _layer(
        [row], "point", link, size=170, stroke=style.INK, fill="transparent", strokeWidth=1.2, opacity=1
    )
