"""Altair charts to inline SVG. Colours are CSS variables, so a figure follows the page into dark mode."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from benchtrail.errors import CheckFailed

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
    r' (?:class|role|aria-[a-z]+|pointer-events|xmlns(?::xlink)?|version)="[^"]*"| opacity="1"'
)


def point(index: int) -> str:
    """The `description` of a mark that stands for a traced value."""
    return f"bt-point-{index}"


def render(chart: Any) -> str:
    import vl_convert

    specification = chart if isinstance(chart, dict) else chart.to_dict(validate=False)
    own = specification.get("config", {})
    if own.get("view") == {"continuousWidth": 300, "continuousHeight": 300}:
        del own["view"]
    merged = {
        key: {**_CONFIG[key], **x} if isinstance(_CONFIG.get(key), dict) else x for key, x in own.items()
    }
    try:
        return vl_convert.vegalite_to_svg({**specification, "config": _CONFIG | merged}, allowed_base_urls=[])
    except ValueError as error:
        reason = next((line for line in str(error).splitlines() if "Error" in line), str(error))
        raise CheckFailed(
            f"This chart cannot be drawn: {reason.strip()}", "Check its encodings and fields."
        ) from error


def embed(drawing: str, prefix: str, description: str, links: Sequence[tuple[str, str, str]]) -> Markup:
    """Makes the SVG fit a page, and each of its points a link, given as address, trail id and title."""
    ids: dict[str, str] = {}

    def rename(match: re.Match[str]) -> str:
        # Vega numbers clip paths and gradients from a counter that runs across the whole process.
        return match[1] + ids.setdefault(match[2], f"{prefix}-{len(ids)}")

    def tidy(tag: re.Match[str]) -> str:
        if (mark := _POINT.fullmatch(tag[0])) and int(mark[1]) < len(links):
            href, trail, title = links[int(mark[1])]
            shape = Markup(tidy_attributes(mark[2]))
            element = '<a href="{}" tabindex="-1"><path data-trail="{}"{}><title>{}</title></path></a>'
            return Markup(element).format(href, trail, shape, title)
        # Vega leaves an empty background and foreground in every group.
        return (
            ""
            if re.match(r'<path class="(back|fore)ground"(?!.* (fill|stroke)=")', tag[0])
            else tidy_attributes(tag[0])
        )

    def tidy_attributes(text: str) -> str:
        text = re.sub(r'( id="|url\(#)((?:clip|gradient_)\d+)', rename, _NOISE.sub("", text))
        return re.sub(r"(\d\.\d\d)\d+", r"\1", text)

    opening, _, body = _TAG.sub(tidy, drawing).partition(">")
    return Markup('{} role="group" aria-label="{}">{}').format(Markup(opening), description, Markup(body))
