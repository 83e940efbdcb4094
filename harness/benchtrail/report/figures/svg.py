"""Altair charts to inline SVG. Colours are CSS variables, so a figure follows the page into dark mode."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from markupsafe import Markup, escape

from benchtrail.errors import CheckFailed
from benchtrail.report.figures import renderer
from benchtrail.report.files.cache import Cache

SLOTS = 8
INK, MUTED, GRID, PAPER = "var(--bt-ink)", "var(--bt-muted)", "var(--bt-grid)", "var(--bt-paper)"
PALETTE = [f"var(--bt-series-{slot + 1})" for slot in range(SLOTS)]
SHAPES = ["circle", "square", "diamond", "triangle-up", "circle", "square", "diamond", "triangle-down"]

_TEXT = {
    "labelColor": MUTED,
    "titleColor": MUTED,
    "labelFontSize": 12,
    "titleFontSize": 12,
    "titleFontWeight": 400,
}
_CONFIG: dict[str, Any] = {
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
_POINT = re.compile(r'<path aria-label="bt-point-(\d+)"([^>]*?)/>')
_TAG = re.compile(r"<[^>]+>")
_NOISE = re.compile(
    r' (?:class|role|aria-[a-z]+|pointer-events|xmlns(?::xlink)?|version)="(?!bt-point-\d+")[^"]*"| opacity="1"'
)
# Vega leaves an empty background and foreground in every group.
_EMPTY = re.compile(r'<path class="(back|fore)ground"(?!.* (fill|stroke)=")')
_VEGA_ID = re.compile(r'( id="|url\(#)((?:clip|gradient_)\d+)')
_OWN_ID = re.compile(r'( id="|url\(#)bt-own-')
_LONG_NUMBER = re.compile(r"(\d\.\d\d)\d+")


def point(index: int) -> str:
    """The `description` of a mark that stands for a traced value."""
    return f"bt-point-{index}"


def render(chart: Any) -> str:
    return begin(chart, Cache())()


def begin(chart: Any, cache: Cache) -> Callable[[], str]:
    """Starts to draw an Altair chart or its dictionary. What it gives waits for the SVG."""
    specification = chart if isinstance(chart, dict) else chart.to_dict(validate=False)
    # Altair's default theme sets a size, which is no wish of the author's.
    default = ("view", {"continuousWidth": 300, "continuousHeight": 300})
    merged = {
        key: {**_CONFIG[key], **x} if isinstance(_CONFIG.get(key), dict) else x
        for key, x in specification.get("config", {}).items()
        if (key, x) != default
    }
    encoded = json.dumps({**specification, "config": _CONFIG | merged})
    if drawing := cache.get(key := cache.key("figure", encoded)):
        return lambda: str(drawing)
    future = renderer.submit(encoded)

    def finish() -> str:
        if error := future.result().get("error"):
            reason = next((line for line in error.splitlines() if "Error" in line), error)
            raise CheckFailed(
                f"This chart cannot be drawn: {reason.strip()}", "Check its encodings and fields."
            )
        cache.put(key, tidied := _tidy(future.result()["svg"]))
        return tidied

    return finish


def embed(drawing: str, prefix: str, description: str, links: Sequence[tuple[str, str, str]]) -> Markup:
    """Makes the SVG fit a page, and each of its points a link, given as address, trail id and title."""

    def link(mark: re.Match[str]) -> str:
        if int(mark[1]) >= len(links):
            return f"<path{mark[2]}/>"
        href, trail, title = map(escape, links[int(mark[1])])
        return f'<a href="{href}" tabindex="-1"><path data-trail="{trail}"{mark[2]}><title>{title}</title></path></a>'

    opening, _, body = _POINT.sub(link, _OWN_ID.sub(rf"\1{prefix}-", drawing)).partition(">")
    return Markup(f'{opening} role="group" aria-label="{escape(description)}">{body}')


def _tidy(drawing: str) -> str:
    ids: dict[str, int] = {}

    def renumber(match: re.Match[str]) -> str:
        # Vega numbers clip paths and gradients from a counter that runs across the whole process.
        return f"{match[1]}bt-own-{ids.setdefault(match[2], len(ids))}"

    def tidy(tag: re.Match[str]) -> str:
        if _EMPTY.match(tag[0]):
            return ""
        text = _VEGA_ID.sub(renumber, _NOISE.sub("", tag[0]))
        if not _POINT.match(text):
            text = re.sub(r' aria-label="[^"]*"', "", text)
        return _LONG_NUMBER.sub(r"\1", text)

    return _TAG.sub(tidy, drawing)
