"""Draws a timeline: panels on one time axis, with marks on the top one.

It is written as plain Vega-Lite, since Altair copies a chart's data at every step of building it.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from benchtrail.analysis.readers.telemetry.telemetry_file import Series, Window
from benchtrail.report.figures import svg
from benchtrail.report.figures.figure import NARROW
from benchtrail.report.figures.timeline import timeline_data
from benchtrail.report.figures.timeline.timeline_data import Mark

_AXIS_WIDTH = 44
_LABEL_WIDTH, _LABEL_ROWS = 52, 3
_UNITS = (("s", 1e6, 180), ("min", 60e6, 180), ("h", 3600e6, float("inf")))
_CHANGE_COLOR, _STOP_COLOR = "var(--bt-good)", "var(--bt-bad)"

_Spec = dict[str, Any]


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
    stopped: int | None = None
    """When the gate stopped the run."""
    y_min: float | None = None
    """Where the top panel begins. What is below is cut off."""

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


def draw(timeline: Timeline, width: int) -> _Spec:
    charts = []
    for index, panel in enumerate(timeline.panels):
        top, last = index == 0, index == len(timeline.panels) - 1
        height = (160 if width == NARROW else 200) if top else 58
        x = {
            "title": f"Time ({timeline.unit[0]})" if last else None,
            "scale": {"domain": [0, timeline.place(timeline.window[1]) or 1], "nice": False},
            "axis": {"grid": False, "labels": last, "ticks": last, "tickCount": width // 80, "format": ",~r"},
        }
        y = {
            "title": None,
            "scale": {"domain": _y_domain(timeline, panel, top), "nice": False},
            "axis": {"domain": False, "ticks": False, "tickCount": 4 if top else 2, "minExtent": 38},
        }
        layers = [*_changes(timeline, width, height if top else None), _lines(timeline, panel, width, x, y)]
        if timeline.stopped is not None:
            at = [{"x": timeline.place(min(max(timeline.stopped, timeline.window[0]), timeline.window[1]))}]
            layers.append(_layer(at, "rule", color=_STOP_COLOR))
            place = {"align": "right", "dx": -5, "y": height / 2}
            layers += _label(at, "stopped by the gate", _STOP_COLOR, place) if top else []
        title = {"anchor": "start", "fontSize": 12, "fontWeight": 400, "color": svg.MUTED, "offset": 4}
        charts.append(
            {
                "title": {"text": panel.title, **title},
                "width": width - _AXIS_WIDTH - 10,
                "height": height,
                "layer": [*layers, *(_marks(timeline, width) if top else ())],
            }
        )
    return {"vconcat": charts, "spacing": 12}


def _layer(rows: list[_Spec], kind: str, encoding: _Spec | None = None, **mark: object) -> _Spec:
    """Each of `x` and `y` that the rows have is encoded."""
    places = {name: {"field": name, "type": "quantitative"} for name in "xy" if name in rows[0]}
    channels = {name: {**places.get(name, {}), **more} for name, more in (encoding or {}).items()}
    return {"data": {"values": rows}, "mark": {"type": kind, **mark}, "encoding": places | channels}


def _by_slot(choices: list[str]) -> _Spec:
    scale = {"domain": list(range(svg.SLOTS)), "range": choices}
    return {"field": "slot", "type": "nominal", "scale": scale, "legend": None}


def _y_domain(timeline: Timeline, panel: Panel, top: bool) -> list[float]:
    values = [pick(line.values) for line in panel.lines.values() for pick in (min, max)]
    values += timeline.limits.values() if top else []
    low, high = 0 if panel.from_zero else min(values), max(values)
    room = (high - low) or abs(high) / 10 or 1
    if top and timeline.y_min is not None and timeline.y_min < high:
        return [timeline.y_min, high + (high - timeline.y_min) / 8]
    return [low if panel.from_zero else low - room / 20, high + room / 8]


def _lines(timeline: Timeline, panel: Panel, width: int, x: _Spec, y: _Spec) -> _Spec:
    rows = [
        {"x": timeline.place(time), "y": value, "slot": timeline.slots[device], "line": f"{device}/{number}"}
        for device, series in panel.lines.items()
        for number, part in enumerate(
            timeline_data.stretches(series, timeline.window, timeline.buckets(width))
        )
        for time, value in part
    ]
    encoding = {"x": x, "y": y, "color": _by_slot(svg.PALETTE), "detail": {"field": "line"}}
    return _layer(
        rows, "line", encoding, strokeWidth=1.4, strokeJoin="round", strokeCap="round", clip=True, aria=False
    )


def _changes(timeline: Timeline, width: int, height: int | None) -> list[_Spec]:
    """With the panel's height they get labels, along its foot."""
    if not timeline.changes:
        return []
    start, length = timeline.window[0], max(timeline.window[1] - timeline.window[0], 1)
    plot = width - _AXIS_WIDTH
    # One rule for every few pixels at most: a loop that ran for days may have made hundreds of changes.
    by_pixel = {(time - start) * plot // length // 6 * 6: (time, words) for time, words in timeline.changes}
    rows = [{"x": timeline.place(time)} for time, _ in by_pixel.values()]
    layers = [_layer(rows, "rule", color=_CHANGE_COLOR, strokeDash=[2, 3], opacity=0.8)]
    free_from = [float("-inf")] * _LABEL_ROWS
    for pixel, (time, words) in by_pixel.items():
        flipped = pixel > plot - _LABEL_WIDTH
        left = pixel - _LABEL_WIDTH * flipped
        row = next((row for row, edge in enumerate(free_from) if edge <= left), None)
        if height and row is not None:
            free_from[row] = left + _LABEL_WIDTH + 6
            place = {"align": "right", "dx": -3} if flipped else {"align": "left", "dx": 3}
            at = [{"x": timeline.place(time)}]
            layers += _label(at, words, _CHANGE_COLOR, {**place, "y": height - 10 - 14 * row})
    return layers


def _label(rows: list[_Spec], words: str, color: str, place: _Spec) -> list[_Spec]:
    """Drawn over a halo, so that a line behind it does not strike it out."""
    halo = {"stroke": svg.PAPER, "strokeWidth": 4, "strokeJoin": "round"}
    return [
        _layer(rows, "text", None, text=words, fontSize=11, color=color, **place, **x) for x in (halo, {})
    ]


def _marks(timeline: Timeline, width: int) -> list[_Spec]:
    layers = []
    for rank, (words, limit) in enumerate(sorted(timeline.limits.items(), key=lambda item: -item[1])):
        layers.append(_layer([{"y": limit}], "rule", strokeDash=[4, 4]))
        layers += _label([{"y": limit}], words, svg.MUTED, {"align": "left", "x": 4, "dy": 9 if rank else -9})
    highest = max(max(line.values) for line in timeline.panels[0].lines.values())
    foot = _y_domain(timeline, timeline.panels[0], top=True)[0]
    polled = [mark for mark in timeline.looks if (mark.value or 0) >= foot]
    for marks, size, most in ((polled, 34, width // 8), (timeline.flags, 44, width // 4)):
        rows = [
            {
                "x": timeline.place(mark.time),
                # A flag is never cut off.
                "y": highest if mark.value is None else max(mark.value, foot),
                "slot": timeline.slots[mark.kind],
            }
            for mark in timeline_data.merged(marks, timeline.window, most)
        ]
        if rows:
            looks = {"color": _by_slot(svg.PALETTE), "shape": _by_slot(svg.SHAPES)}
            layers.append(_layer(rows, "point", looks, filled=True, size=size, opacity=1, aria=False))
    if peak := timeline.peak:
        ring = [{"x": timeline.place(peak.time), "y": peak.value, "point": svg.point(0)}]
        link = {"description": {"field": "point"}}
        layers.append(
            _layer(
                ring, "point", link, size=170, stroke=svg.INK, fill="transparent", strokeWidth=1.2, opacity=1
            )
        )
    return layers
