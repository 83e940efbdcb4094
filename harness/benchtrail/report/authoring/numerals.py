"""Finds the words in prose that begin with a numeral."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?"
    r"|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b\.?"
)
_DAY = r"(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)\d\d"
_TIME = r"(?:(?:T|,? |,? at )\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:\d\d)?)?"
_NOT_NUMBERS = re.compile(
    rf"""\b(?:https?|ftp)://\S+
    | (?<![\w.,])(?:
        {_YEAR}([-/])(?:0\d|1[0-2])\1[0-3]\d | [0-3]?\d([./])[0-3]?\d\2{_YEAR}
      | {_DAY}\s(?:of\s)?{_MONTH}(?:,?\s{_YEAR})? | {_MONTH}\s(?:{_DAY},?\s)?{_YEAR}
      | (?<=\b[Oo]n\s){_MONTH}\s{_DAY}
      | (?:[Ii]n|[Ss]ince|©)\s{_YEAR}(?=[,.;:)]|\s*$)
    ){_TIME.replace(" ", "[ ]")}(?![\w]|[.,]\d)""",
    re.VERBOSE,
)
# A hyphen, dot or underscore joins an identifier (Qwen3.5-9B); other punctuation starts a new word.
# Scripts without spaces run straight into a number, so their characters end a word too.
_LETTER = r"[^\W\u2e80-\ud7ff\uf900-\ufaff]"
_WORD = re.compile(rf"(?:(?<!\w)\.(?=\d))?{_LETTER}+(?:(?:[-._]|(?<=\d)[,:/](?=\d)){_LETTER}+)*[×%]?")
_UNIT = re.compile(r"\s?(?:%|°C|×|(?:[kMGT]i?B|[mµn]?s|k?W|k?J|[kMG]Hz|tok(?:ens)?|req)(?:/s)?\b)")
_PER_SOMETHING = re.compile(r"/\w{1,7}")


@dataclass(frozen=True)
class TypedNumber:
    word: str
    with_unit: str


class Scanner:
    """`names` are phrases that may hold numerals, such as "RTX 5060 Ti"."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names: dict[str, list[str]] = {}
        """By the first of their words that begins with a numeral."""
        self._compiled: dict[str, list[re.Pattern[str]]] = {}
        for name in names:
            if words := list(_numerals(name)):
                self._names.setdefault(words[0][0], []).append(name)

    def scan(self, text: str) -> Iterator[TypedNumber]:
        if not any(map(str.isnumeric, text)):
            return
        text = _NOT_NUMBERS.sub(lambda match: " " * len(match[0]), text)
        searched: set[str] = set()
        within_names: set[int] = set()
        for match in _numerals(text):
            word = match[0]
            before_hyphen = word.partition("-")[0]
            for numeral in {word, before_hyphen} - searched:
                searched.add(numeral)
                within_names.update(self._positions_of_names(numeral, text))
            if match.start() not in within_names:
                yield TypedNumber(word, word + _unit_at(text, match.end()))

    def _positions_of_names(self, numeral: str, text: str) -> Iterator[int]:
        """Of every character of the names that have this as their first numeral."""
        if numeral not in self._compiled:
            self._compiled[numeral] = [_name_pattern(name) for name in self._names.get(numeral, ())]
        for pattern in self._compiled[numeral]:
            for match in pattern.finditer(text):
                yield from range(match.start(), match.end())


def _name_pattern(name: str) -> re.Pattern[str]:
    phrase = r"\s+".join(map(re.escape, name.split()))
    return re.compile(rf"(?<!\w){phrase}(?!\w|[.,]\d)")


def _unit_at(text: str, position: int) -> str:
    unit = _UNIT.match(text, position) or _PER_SOMETHING.match(text, position)
    return unit[0] if unit else ""


def _numerals(text: str) -> Iterator[re.Match[str]]:
    for word in _WORD.finditer(text):
        start = word[0].lstrip("._")[:1]
        if start and unicodedata.category(start) in ("Nd", "No"):
            yield word
