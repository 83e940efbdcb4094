"""Vega-Lite charts to inline SVG."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from html import unescape
from typing import Any

from markupsafe import Markup, escape

from benchtrail.analysis.metrics import display
from benchtrail.analysis.records.codec import Json
from benchtrail.errors import CheckFailed
from benchtrail.report.figures import renderer, style, text_width
from benchtrail.report.files.cache import Cache

# Altair's default theme sets a size, which is no wish of the author's.
_ALTAIR_VIEW = {"continuousWidth": 300, "continuousHeight": 300}
_POINT = re.compile(r'<path aria-label="bt-point-(\d+)"([^>]*?)/>')
_TEXT = re.compile(r'<text aria-label="bt-point-(\d+)(?:=([-+.e\d]+))?"([^>]*)>([^<]*)</text>')
_MARK_OF_A_POINT = re.compile(r'<(?:path|text) aria-label="bt-point-[^"]*"')
_ATTRIBUTE = re.compile(r' ([a-z-]+)="([^"]*)"')
_SHARE_BEFORE_ANCHOR = {"start": 0, "middle": 0.5, "end": 1}
_TAG = re.compile(r"<[^>]+>")
_NOISE = re.compile(
    r' (?:class|role|aria-[a-z]+|pointer-events|xmlns(?::xlink)?|version)="(?!bt-point-)[^"]*"| opacity="1"'
)
# Vega leaves an empty background and foreground in every group.
_EMPTY = re.compile(r'<path class="(back|fore)ground"(?!.* (fill|stroke)=")')
_VEGA_ID = re.compile(r'( id="|url\(#)((?:clip|gradient_)\d+)')
_RENUMBERED_ID = re.compile(r'( id="|url\(#)bt-own-')
_LABEL = re.compile(r' aria-label="[^"]*"')
_LONG_NUMBER = re.compile(r"(\d\.\d\d)\d+")


@dataclass(frozen=True)
class PointLink:
    href: str
    trail_id: str
    title: str


def point(index: int) -> str:
    """The `description` of a mark that stands for a traced value, or of text that names it."""
    return f"bt-point-{index}"


def printed_point(index: int, number: float) -> str:
    """The `description` of text that is the value, just as the page's trail lists it. `verify` reads such text."""
    return f"{point(index)}={display.plain(number)}"


@contextmanager
def altair_unchecked() -> Iterator[None]:
    """Otherwise Altair holds every part of a chart against its schema, which takes longer than drawing it."""
    from altair.utils.schemapi import debug_mode

    with debug_mode(False):
        yield


def begin(chart: Any, cache: Cache) -> Callable[[], str]:
    """Starts to draw an Altair chart or its dictionary. What it gives waits for the SVG."""
    specification = chart if isinstance(chart, dict) else chart.to_dict(validate=False)
    config = _over_our_config(specification.get("config", {}))
    encoded = json.dumps({**specification, "config": config})
    key = cache.key("figure", encoded)
    if cached := cache.get(key):
        return lambda: str(cached)
    future = renderer.submit(encoded)

    def finish() -> str:
        answer = future.result()
        if error := answer.get("error"):
            raise CheckFailed(
                f"This chart cannot be drawn: {_reason(error)}", "Check its encodings and fields."
            )
        drawing = _tidy(answer["svg"])
        cache.put(key, drawing)
        return drawing

    return finish


def embed(drawing: str, id_prefix: str, description: str, links: Sequence[PointLink]) -> Markup:
    """Makes the SVG fit a page, and each of its points and their labels a link."""

    def linked(mark: re.Match[str]) -> str:
        index = int(mark[1])
        attributes = mark[2]
        if index >= len(links):
            return f"<path{attributes}/>"
        link = links[index]
        path = f'<path data-trail="{escape(link.trail_id)}"{attributes}>'
        return f'<a href="{escape(link.href)}" tabindex="-1">{path}<title>{escape(link.title)}</title></path></a>'

    def linked_label(text: re.Match[str]) -> str:
        index, number, attributes, words = text.groups()
        if int(index) >= len(links):
            return f"<text{attributes}>{words}</text>"
        return _label_link(links[int(index)], number, attributes, words)

    drawing = _RENUMBERED_ID.sub(rf"\1{id_prefix}-", drawing)
    drawing = _POINT.sub(linked, drawing)
    drawing = _TEXT.sub(linked_label, drawing)
    opening, _, body = drawing.partition(">")
    return Markup(f'{opening} role="group" aria-label="{escape(description)}">{body}')


def _label_link(link: PointLink, number: str | None, attributes: str, words: str) -> str:
    """To `verify`, traced text is a value. So a name lies under an unseen box, which is traced as a point is."""
    trail = f'data-trail="{escape(link.trail_id)}"'
    title = f"<title>{escape(link.title)}</title>"
    if number:
        content = f'{title}<text {trail} value="{number}"{attributes}>{words}</text>'
    else:
        content = (
            f"<text{attributes}>{words}</text><path {trail}{_box_over(attributes, words)}>{title}</path>"
        )
    return f'<a class="bt-label" href="{escape(link.href)}" tabindex="-1">{content}</a>'


def _box_over(text_attributes: str, words: str) -> str:
    """The attributes of a path that covers a text."""
    text = dict(_ATTRIBUTE.findall(text_attributes))
    size = float(text.get("font-size", "11").removesuffix("px"))
    width = text_width.px(unescape(words), size, bold="font-weight" in text)
    left = -width * _SHARE_BEFORE_ANCHOR[text.get("text-anchor", "start")]
    outline = f"M{left:.0f},{-size:.0f}h{width:.0f}v{size + 3:.0f}h{-width:.0f}z"
    return f' transform="{text.get("transform", "")}" d="{outline}" fill="transparent"'


def _over_our_config(chart_config: Json) -> Json:
    config = dict(style.CONFIG)
    for key, setting in chart_config.items():
        if key == "view" and setting == _ALTAIR_VIEW:
            continue
        ours = config.get(key)
        config[key] = {**ours, **setting} if isinstance(ours, dict) else setting
    return config


def _reason(error: str) -> str:
    """The line that matters in Vega's stack trace."""
    for line in error.splitlines():
        if "Error" in line:
            return line.strip()
    return error.strip()


def _tidy(drawing: str) -> str:
    ids: dict[str, int] = {}

    def renumber(match: re.Match[str]) -> str:
        # Vega numbers clip paths and gradients from a counter that runs across the whole process.
        number = ids.setdefault(match[2], len(ids))
        return f"{match[1]}bt-own-{number}"

    def tidy(tag: re.Match[str]) -> str:
        if _EMPTY.match(tag[0]):
            return ""
        text = _VEGA_ID.sub(renumber, _NOISE.sub("", tag[0]))
        mark = _MARK_OF_A_POINT.match(text)
        opening = mark[0] if mark else ""
        rest = _LABEL.sub("", text.removeprefix(opening))
        return opening + _LONG_NUMBER.sub(r"\1", rest)

    return _TAG.sub(tidy, drawing)
