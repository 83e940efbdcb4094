"""Numbers such as `1.399`, where the other cells are poor evidence of what the point or the comma means."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from benchtrail.analysis.readers.tables.cells import Guess
from benchtrail.analysis.readers.tables.tables import Table
from benchtrail.doubts import Doubt

_COUNTED_UNITS = ("tok", "req", "B")
_SURELY_THOUSANDS = {
    ".": re.compile(r"\d\.\d{3}(?:,\d|\.\d{3})"),
    ",": re.compile(r"\d,\d{3}(?:\.\d|,\d{3})"),
}
_HUNDREDS = re.compile(r"[1-9]\d\d(?:[.,]\d\d?)?")


def guesses(table: Table) -> Iterator[Doubt]:
    """The first in each column."""
    evidence = _Evidence(table)
    judged = set()
    for guess in table.numbers.guesses:
        kind = (guess.column, _mark_in(guess))
        if kind not in judged and not evidence.supports(guess):
            yield _doubt(table, guess)
        judged.add(kind)


@dataclass
class _Evidence:
    table: Table

    def supports(self, guess: Guess) -> bool:
        numbers = self.table.numbers
        mark = _mark_in(guess)
        marks_disagree = len(numbers.all_marks) > 1
        column = self.table.columns[guess.column]
        is_counted = (column.unit or column.label_unit) in _COUNTED_UNITS
        if "." in guess.read_as:
            if numbers.marks.get(guess.column) == {mark}:
                return True
            return not marks_disagree and not (is_counted and mark == ",")
        if is_counted or self._shows_thousands(guess.column, mark):
            return True
        if marks_disagree:
            return False
        # Programs write 1.399 for a fraction, whatever a person typed beside it. None writes 1,399 for one,
        # but for the spreadsheets that also use semicolons.
        if mark == "," and self.table.sheet.separator != ";":
            return True
        return mark in self._thousands_marks

    def _shows_thousands(self, index: int, mark: str) -> bool:
        """Beside `1.250,5` or `850`, `1.399` is over a thousand."""
        texts = self.table.sheet.distinct(index)
        return any(_SURELY_THOUSANDS[mark].search(text) or _HUNDREDS.fullmatch(text) for text in texts)

    @cached_property
    def _thousands_marks(self) -> set[str]:
        texts: set[str] = set()
        for index in self.table.numbers.marks:
            texts |= self.table.sheet.distinct(index)
        return {mark for mark, pattern in _SURELY_THOUSANDS.items() if any(map(pattern.search, texts))}


def _mark_in(guess: Guess) -> str:
    return "." if "." in guess.written else ","


def _doubt(table: Table, guess: Guess) -> Doubt:
    whole = guess.written.replace(_mark_in(guess), "")
    fraction = guess.written.replace(",", ".")
    other = whole if guess.read_as == fraction else fraction
    return Doubt(
        f'"{guess.written}" under "{table.sheet.header[guess.column]}" is read as {guess.read_as}, '
        f"going by the decimal marks of other cells, and could be {other}.",
        f"Use one decimal mark throughout and no thousands separator: write {whole} or {fraction}0.",
        table.sheet.at(guess.line),
    )
