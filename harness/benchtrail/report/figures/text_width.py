"""How much room text takes in a chart's font, so that it can be placed before it is drawn."""

from __future__ import annotations

import unicodedata

# Of Liberation Sans and Arial, as shares of the font's size, rounded up.
_CHARACTERS_BY_WIDTH = {
    0.23: "'ijl",
    0.28: " !,./:;I[\\]ft|",
    0.34: "()-`r{}",
    0.5: '"*^Jcksvxyz',
    0.56: "#$0123456789?L_abdeghnopqu–",
    0.62: "+<=>~FTZ−≤≥×µ",
    0.73: "&ABCDEHKNPRSUVXY",
    0.84: "GMOQmw",
}
_WIDTHS = {character: width for width, characters in _CHARACTERS_BY_WIDTH.items() for character in characters}
_WIDEST = 1.02
_BOLDER = 1.1


def px(text: str, size: float, *, bold: bool = False) -> float:
    """Errs on the wide side."""
    letters = [letter for letter in unicodedata.normalize("NFD", text) if not unicodedata.combining(letter)]
    width = sum(_WIDTHS.get(letter, _WIDEST) for letter in letters) * size
    return width * _BOLDER if bold else width


def shortened(text: str, size: float, most_px: float, *, bold: bool = False) -> str:
    """Long names mostly differ at their ends, so the middle goes."""
    short = text
    kept = min(len(text), int(most_px / size / min(_CHARACTERS_BY_WIDTH)))
    while px(short, size, bold=bold) > most_px and kept > 2:
        kept -= 1
        head = kept // 3
        short = f"{text[:head]}…{text[head - kept :]}"
    return short


def wrapped(text: str, size: float, most_px: float, *, bold: bool = False) -> list[str]:
    """A word that is longer than a line gets one to itself."""
    lines: list[str] = []
    for word in text.split():
        if lines and px(f"{lines[-1]} {word}", size, bold=bold) <= most_px:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def cut(text: str, size: float, most_px: float, *, bold: bool = False) -> list[str]:
    """Into lines, wherever one is full."""
    lines = [""]
    room = most_px
    for character in text:
        width = px(character, size, bold=bold)
        if width > room and lines[-1]:
            lines.append("")
            room = most_px
        lines[-1] += character
        room -= width
    return lines
