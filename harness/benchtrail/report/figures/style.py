"""The look that all charts share. Colours are CSS variables, so a figure follows the page into dark mode."""

from __future__ import annotations

from benchtrail.analysis.records.codec import Json

WIDE_PX = 680
NARROW_PX = 340
"""A figure is drawn twice, so that its text is as readable on a phone as on a desk."""
PX_PER_TICK = 90
AXIS_FONT_PX = 12
Y_AXIS_PX = 56
"""What the numbers and the title of a y axis usually take of the width."""

INK = "var(--bt-ink)"
MUTED = "var(--bt-muted)"
GRID = "var(--bt-grid)"
GOOD = "var(--bt-good)"
BAD = "var(--bt-bad)"
PAPER = "var(--bt-paper)"

SLOTS = 8
"""The places in the palette. Each has a colour and a shape."""
PALETTE = [f"var(--bt-series-{slot + 1})" for slot in range(SLOTS)]
SHAPES = ["circle", "square", "diamond", "triangle-up", "circle", "square", "diamond", "triangle-down"]

DOT: Json = {"filled": True, "size": 70, "opacity": 1, "stroke": PAPER, "strokeWidth": 1}
"""The mark of a traced value."""

_TEXT = {
    "labelColor": MUTED,
    "titleColor": MUTED,
    "labelFontSize": AXIS_FONT_PX,
    "titleFontSize": AXIS_FONT_PX,
    "titleFontWeight": 400,
}
CONFIG: Json = {
    "background": None,
    # The converter measures text in its built-in Liberation Sans, and the others have the same widths.
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    "view": {"stroke": None, "continuousWidth": 560, "continuousHeight": 260},
    "axis": {
        **_TEXT,
        "gridColor": GRID,
        "domainColor": GRID,
        "tickColor": GRID,
        "labelPadding": 5,
        "titlePadding": 9,
    },
    "legend": _TEXT,
    "header": _TEXT,
    "title": {"color": INK, "subtitleColor": MUTED},
    "mark": {"color": PALETTE[0]},
    "text": {"color": INK},
    "rule": {"color": MUTED},
    "range": {"category": PALETTE},
}


def by_slot(choices: list[str]) -> Json:
    """The Vega-Lite encoding that picks from `PALETTE` or `SHAPES` by the `slot` of a row."""
    scale = {"domain": list(range(SLOTS)), "range": choices}
    return {"field": "slot", "type": "nominal", "scale": scale, "legend": None}
