"""Numbers in a sheet's cells, with either decimal mark and any thousands separator."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from fractions import Fraction

from benchtrail.analysis.metrics import display, units
from benchtrail.analysis.readers.readings import WrittenNumber
from benchtrail.analysis.readers.tables.headings import unit_named
from benchtrail.analysis.readers.tables.sheets import Sheet
from benchtrail.errors import UserError

_MISSING = {"", "-", "--", "–", "—", "n/a", "na", "n.a.", "#n/a", "nan", "null", "none"}
_MOST_CHARACTERS = 120
_SIGNS = str.maketrans(
    {"−": "-", "≈": "~", "≥": ">=", "≤": "<=", "–": "..", "’": "'", "\xa0": " ", "\u202f": " ", "\u2009": " "}
)
_NUMBER = r"[-+]?[.,]?\d+(?:[.,' ]\d+)*(?:[eE][-+]?\d{1,2}(?!\d))?"
_CELL = re.compile(
    rf"(?P<about>~)? ?(?P<bound>>=|<=)? ?(?P<currency>[$€£¥])? ?(?P<low>{_NUMBER})"
    rf"(?: ?\.\. ?(?P<high>{_NUMBER}))? ?(?P<unit>[^\d\s.,].*)?"
)
# Most cells are digits that can be read in one way only: it takes three after the mark to leave a doubt.
_SIMPLE = re.compile(r"\d{1,30}(?:(?P<mark>[.,])(?P<fraction>\d{1,2}|\d{4,12}))?")
_SPELLED_WITH = {
    mark: re.compile(
        rf"([-+]?)(\d{{0,30}}|[1-9]\d{{0,2}}(?P<group>[{other}' ])\d{{3}}(?:(?P=group)\d{{3}})*)"
        rf"(?:[{mark}](\d{{1,30}}))?([eE].*)?"
    )
    for mark, other in (".,", ",.")
}


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING


def looks_numeric(text: str) -> bool:
    """A number, range or bound with no word after it."""
    cell = _match(text)
    return cell is not None and cell["unit"] in (None, "%")


def starts_numeric(text: str) -> bool:
    return _match(text) is not None


class Numbers:
    """Reads some columns of a sheet. `12,5` or `1,234.5` anywhere in them tells what `1,399` means."""

    def __init__(self, sheet: Sheet, columns: Iterable[int]) -> None:
        self._sheet = sheet
        # Each spelling is read once: a long log repeats a few hundred of them.
        self._lines = {index: {row[index]: line for line, row in reversed(sheet.rows)} for index in columns}
        self._marks = {index: _marks_in(texts) for index, texts in self._lines.items()}
        self._all_marks = set[str]().union(*self._marks.values())

    def figures(self, index: int, unit: str, target: str) -> dict[str, WrittenNumber]:
        """What each text in a column stands for, in the unit `target`. A missing value has no entry."""
        scale = units.factor(unit, target)
        return {
            text: self._figure(text, index, unit, target, scale)
            for text in reversed(self._lines[index])
            if not is_missing(text)
        }

    def plain_labels(self, index: int) -> dict[str, str]:
        """A column of numeric labels without the sheet's separators: `8,192` is 8192 and `0,5` is 0.5."""
        if len(self._all_marks) != 1:
            return {}
        (mark,) = self._all_marks
        texts = {row[index] for _, row in self._sheet.rows} - {""}
        plain = {text: _plain(text.translate(_SIGNS), mark) for text in texts if looks_numeric(text)}
        return {text: x for text, x in plain.items() if x} if all(map(plain.get, texts)) else {}

    def _figure(self, text: str, index: int, unit: str, target: str, scale: Fraction) -> WrittenNumber:
        if scale == 1 and (simple := _SIMPLE.fullmatch(text)):
            return WrittenNumber(float(text.replace(",", ".")), target, len(simple["fraction"] or ""))
        cell = _match(text)
        if not cell or (cell["bound"] and cell["high"]):
            raise self._not_a_number(text, index)
        if own := cell["unit"] or cell["currency"]:
            own = unit_named(own)
            if own.lower() != unit.lower():
                if not (unit and own and units.convertible(own, unit)):
                    raise self._not_a_number(text, index)
                scale = units.factor(own, target)
        written = [self._spelling(end, text, index) for end in (cell["low"], cell["high"]) if end]
        ends = sorted(float(end) if scale == 1 else float(Fraction(end) * scale) for end in written)
        decimals = max(max(map(display.decimals_in, written)) - round(math.log10(scale)), 0)
        number, span = math.fsum(ends) / len(ends), None
        if cell["high"]:
            span = (ends[0], ends[1])
        elif cell["bound"]:
            span = (number, math.inf) if cell["bound"] == ">=" else (-math.inf, number)
        return WrittenNumber(number, target, decimals, bool(cell["about"]), span)

    def _spelling(self, number: str, text: str, index: int) -> str:
        point, comma = _plain(number, "."), _plain(number, ",")
        if not point or not comma or point == comma:
            if spelling := point or comma:
                return spelling
            raise self._not_a_number(text, index)
        marks = self._marks[index] or self._all_marks
        separator = self._sheet.separator
        # 1.399 is an ordinary decimal, but for the semicolons of a spreadsheet that writes 1.399,5.
        if marks == {"."} or ("." in number and marks != {","} and separator != ";"):
            return point
        if marks == {","} and ("," in number or separator != ","):
            return comma
        whole, fraction = sorted((point, comma), key=lambda spelling: "." in spelling)
        raise UserError(
            f'"{text}" under "{self._sheet.header[index]}" could be {whole} or {fraction}.',
            f"Write {whole} or {fraction}0, whichever is meant.",
            self._sheet.at(self._lines[index][text]),
        )

    def _not_a_number(self, text: str, index: int) -> UserError:
        return UserError(
            f'"{text[:60]}" under "{self._sheet.header[index]}" is not a number.',
            "Write 430, ~430, 23..26 or >=80, or leave the cell empty.",
            self._sheet.at(self._lines[index][text]),
        )


def _match(text: str) -> re.Match[str] | None:
    if len(text) > _MOST_CHARACTERS:
        return None
    return _CELL.fullmatch(text if text.isascii() else text.translate(_SIGNS))


def _plain(number: str, mark: str) -> str | None:
    """As Python spells it, if it can be read with this decimal mark."""
    if not (match := _SPELLED_WITH[mark].fullmatch(number)):
        return None
    sign, whole, group, fraction, exponent = match.groups()
    digits = whole.replace(group, "") if group else whole
    return sign + digits + (f".{fraction}" if fraction else "") + (exponent or "")


def _marks_in(texts: Iterable[str]) -> set[str]:
    """The decimal marks that these cells leave no doubt about."""
    marks: set[str] = set()
    for text in texts:
        if simple := _SIMPLE.fullmatch(text):
            marks.update(simple["mark"] or "")
        elif ("," in text or "." in text) and (cell := _match(text)):
            for number in filter(None, (cell["low"], cell["high"])):
                if len(possible := [mark for mark in ".," if _plain(number, mark)]) == 1:
                    marks.update(possible)
    return marks
