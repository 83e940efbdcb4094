"""Vega-Lite layers for marks whose places have been worked out in pixels."""

from __future__ import annotations

from benchtrail.analysis.records.codec import Json
from benchtrail.report.figures import style, text_width

_TITLE_OVERHANG_PX = 30


def in_pixels(rows: list[Json], mark: Json, **fields: str) -> Json:
    """Each channel takes its field's value as it is, through no scale."""
    encoding = {channel: {"value": {"expr": f"datum.{name}"}} for channel, name in fields.items()}
    return {"data": {"values": rows}, "mark": mark, "encoding": encoding}


def axes(**channels: Json) -> Json:
    """Draws nothing but the axes of these channels."""
    encoding = {name: {"field": name, **channel} for name, channel in channels.items()}
    return {"data": {"values": []}, "mark": "point", "encoding": encoding}


def axis_title(words: str, length_px: float) -> str | list[str]:
    """On several lines, where it is longer than its axis."""
    lines = text_width.wrapped(words, style.AXIS_FONT_PX, length_px + _TITLE_OVERHANG_PX)
    return lines if len(lines) > 1 else words


def filled(layers: list[Json]) -> list[Json]:
    """Vega-Lite takes as long over an empty layer as over any other."""
    return [layer for layer in layers if layer["data"]["values"]]
