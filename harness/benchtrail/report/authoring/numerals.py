"""Finds the words in prose that begin with a numeral."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator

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


class Scanner:
    """`names` are phrases that may hold numerals, such as "RTX 5060 Ti"."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names: dict[str, list[re.Pattern[str]]] = {}
        self._pending: dict[str, list[str]] = {}
        for name in names:
            if first := next(_numerals(name), None):
                self._pending.setdefault(first[0], []).append(name)

    def scan(self, text: str) -> Iterator[tuple[str, str]]:
        """Each typed number, and the same with the unit that follows it."""
        if not any(map(str.isnumeric, text)):
            return
        text = _NOT_NUMBERS.sub(lambda match: " " * len(match[0]), text)
        covered: dict[str, set[int]] = {}
        for word in _numerals(text):
            for key in dict.fromkeys((word[0], word[0].partition("-")[0])):
                if key not in covered:
                    spans = (found.span() for name in self._patterns(key) for found in name.finditer(text))
                    covered[key] = {position for span in spans for position in range(*span)}
            if not any(word.start() in positions for positions in covered.values()):
                unit = _UNIT.match(text, word.end())
                per = re.match(r"/\w+", text[word.end() : word.end() + 8])
                yield word[0], word[0] + (unit[0] if unit else per[0] if per else "")

    def _patterns(self, word: str) -> list[re.Pattern[str]]:
        if word not in self._names:
            phrases = (r"\s+".join(map(re.escape, name.split())) for name in self._pending.get(word, ()))
            self._names[word] = [re.compile(rf"(?<!\w){phrase}(?!\w|[.,]\d)") for phrase in phrases]
        return self._names[word]


def _numerals(text: str) -> Iterator[re.Match[str]]:
    for word in _WORD.finditer(text):
        start = word[0].lstrip("._")[:1]
        if start and unicodedata.category(start) in ("Nd", "No"):
            yield word
