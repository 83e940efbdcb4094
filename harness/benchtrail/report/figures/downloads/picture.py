"""A figure as one SVG file that needs no page: its title, legend, notes and source are drawn around it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from markupsafe import escape

from benchtrail.report.figures import style, text_width

_MARGIN_PX = 24
_LEAST_WIDTH_PX = 420
_LINE_HEIGHT = 1.4
_SWATCH_PX = 18
_BETWEEN_KEYS_PX = 16

_COLORS = Path(__file__).parents[2] / "assets" / "1-colors.css"
_DEFINITION = re.compile(r"(--bt-[\w-]+): (#\w+);")
_VARIABLE = re.compile(r"var\((--[\w-]+)[^)]*\)")
_TAG = re.compile(r"<[^>]+>")
_POINT_LABEL = re.compile(r' aria-label="[^"]*"')
_SIZE = re.compile(r'viewBox="0 0 ([\d.]+) ([\d.]+)"')
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_SHAPES = {
    "circle": "M5,0A5,5,0,1,1,-5,0A5,5,0,1,1,5,0",
    "square": "M-5,-5h10v10h-10Z",
    "diamond": "M-6,0L0,-6L6,0L0,6Z",
    "triangle-up": "M0,-5L-5,5L5,5Z",
    "triangle-down": "M0,5L-5,-5L5,-5Z",
}


@dataclass(frozen=True)
class Caption:
    """All the words of a picture that are not in the chart itself, as plain text."""

    title: str
    description: str
    legend: Mapping[str, int]
    cautions: Sequence[str]
    notes: Sequence[str]
    source: Sequence[str]


@dataclass(frozen=True)
class _Type:
    size: int
    color: str
    bold: bool = False

    def width_of(self, text: str) -> float:
        return text_width.px(text, self.size, bold=self.bold)

    def lines_of(self, text: str, width: float) -> Iterator[str]:
        """A word that is longer than a line, such as an address, is cut where it must be."""
        for line in text_width.wrapped(text, self.size, width, bold=self.bold):
            yield from text_width.cut(line, self.size, width, bold=self.bold)


_TITLE = _Type(17, style.INK, bold=True)
_KEY = _Type(13, style.INK)
_CAUTION = _Type(12, style.BAD, bold=True)
_NOTE = _Type(11, style.MUTED)


@dataclass
class _Sheet:
    """Is filled from the top down."""

    width: float
    height: float = _MARGIN_PX
    elements: list[str] = field(default_factory=list)

    def add_text(self, text: str, type_: _Type, indent: float = 0) -> None:
        for line in type_.lines_of(text, self.width - indent):
            self._write(line, type_, _MARGIN_PX + indent)
            self.height += type_.size * _LINE_HEIGHT

    def add_legend(self, legend: Mapping[str, int]) -> None:
        left = 0.0
        for name, slot in legend.items():
            needed = _SWATCH_PX + _KEY.width_of(name)
            if left and left + needed > self.width:
                left = 0
                self.height += _KEY.size * _LINE_HEIGHT
            centre = f"{_MARGIN_PX + left + 6:.1f},{self.height + _KEY.size * 0.65:.1f}"
            shape = _SHAPES[style.SHAPES[slot]]
            self.elements.append(
                f'<path transform="translate({centre})" d="{shape}" fill="{style.PALETTE[slot]}"/>'
            )
            if needed > self.width:
                self.add_text(name, _KEY, indent=_SWATCH_PX)
            else:
                self._write(name, _KEY, _MARGIN_PX + left + _SWATCH_PX)
                left += needed + _BETWEEN_KEYS_PX
        if left:
            self.height += _KEY.size * _LINE_HEIGHT

    def add_drawing(self, content: str, height: float) -> None:
        self.elements.append(f'<g transform="translate({_MARGIN_PX},{self.height + 10:.0f})">{content}</g>')
        self.height += height + 20

    def _write(self, line: str, type_: _Type, left: float) -> None:
        weight = ' font-weight="700"' if type_.bold else ""
        place = f'x="{left:.1f}" y="{self.height + type_.size:.1f}"'
        self.elements.append(
            f'<text {place} font-size="{type_.size}" fill="{type_.color}"{weight}>{escape(line)}</text>'
        )


def compose(drawing: str, caption: Caption) -> str:
    """`drawing` is the chart's own SVG. The result is in the light colours, on white."""
    _, _, content = drawing.partition(">")
    drawing_width, drawing_height = size_of(drawing)
    sheet = _Sheet(max(drawing_width, _LEAST_WIDTH_PX))
    sheet.add_text(caption.title, _TITLE)
    if len(caption.legend) > 1:
        sheet.height += 6
        sheet.add_legend(caption.legend)
    sheet.add_drawing(content.removesuffix("</svg>"), drawing_height)
    for caution in caption.cautions:
        sheet.add_text(caution, _CAUTION)
    for line in (" ".join(caption.notes), *caption.source):
        sheet.add_text(line, _NOTE)

    width = round(sheet.width) + 2 * _MARGIN_PX
    height = round(sheet.height) + _MARGIN_PX - 6
    picture = (
        f'<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" width="{width}" '
        f'height="{height}" viewBox="0 0 {width} {height}" font-family="{style.CONFIG["font"]}" role="img">'
        f"<title>{escape(caption.title)}</title><desc>{escape(caption.description)}</desc>"
        f'<rect width="{width}" height="{height}" fill="{style.PAPER}"/>{"".join(sheet.elements)}</svg>\n'
    )
    return _NOT_XML.sub("\ufffd", _TAG.sub(_without_the_page, picture))


def size_of(svg: str) -> tuple[float, float]:
    size = _SIZE.search(svg)
    assert size
    return float(size[1]), float(size[2])


def _without_the_page(tag: re.Match[str]) -> str:
    text = _POINT_LABEL.sub("", tag[0])
    return _VARIABLE.sub(_light_color, text)


def _light_color(variable: re.Match[str]) -> str:
    colors = _light_colors()
    return colors.get(variable[1], colors["--bt-ink"])


@cache
def _light_colors() -> dict[str, str]:
    # The stylesheet defines each twice, the light one first.
    return dict(reversed(_DEFINITION.findall(_COLORS.read_text(encoding="utf-8"))))
