"""Finds the words in prose that are numbers: those that begin with a numeral, and those that hide one."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from benchtrail.report.authoring.number_check import no_results

# A hyphen, dot or underscore joins an identifier (Qwen3.5-9B); other punctuation starts a new word.
# Scripts without spaces run straight into a number, so their characters end a word too.
_LETTER = r"[^\W\u2e80-\ud7ff\uf900-\ufaff]"
_WORD = re.compile(rf"(?:(?<!\w)\.(?=\d))?{_LETTER}+(?:(?:[-._]|(?<=\d)[,:/](?=\d)){_LETTER}+)*[×%]?")
_UNIT = re.compile(
    r"\s?(?:%|°C|×|(?:[kMGT]i?B|[mµn]?s|k?W|k?J|[kMG]Hz|tok(?:ens)?|req|(?:milli)?seconds|min(?:utes)?|hours"
    r"|percent|times)(?:/s)?\b)"
)
_PER_SOMETHING = re.compile(r"/\w{1,7}")
_CURRENCIES = ("$", "€", "£")

_NUMBER = r"\d+(?:[.,]\d+)*"
# Sizes are not among the units, since they are part of many names: A100-80GB.
_HIDDEN_AMOUNT = re.compile(
    rf"""^(?!x(?:86|64|26[45]|509|11|87)\b)x{_NUMBER}(?:$|\ )
    | ^X{_NUMBER}(?=\ (?:faster|slower|speed))
    | (?:^|-)(?i:sub|under|over|above|below|about|approx|around|near|nearly|almost|circa|only|just|up-?to
        |than|least|most|plus|minus)[-.]?{_NUMBER}(?:[a-z]*|[kMGT]i?B|W|[%×])(?:$|[- ])
    | ^(?:USD|EUR|GBP){_NUMBER}
    | ^p\d\d[:,/]{_NUMBER}(?:$|\ )
    | [-._:,/](?!\d{{4}}[sx]){_NUMBER}(?:[%×]|-?(?:s|secs?|seconds?|x|fold|percent|tok|[trq]ps)(?:$|[- ]))
    | [-._:,/]{_NUMBER}\ (?:%|[mµ]s\b)
    | \d(?:%|-?[mµ]s(?:$|[- ]))""",
    re.VERBOSE,
)
_NEXT_WORD = re.compile(r" (?:%|[^\W\d]+)")


@dataclass(frozen=True)
class TypedNumber:
    word: str
    with_unit: str
    position: int
    is_hidden: bool = False
    """It does not begin the word, as in "sub-100ms", so the word could also be an identifier."""


def numbers_in(text: str) -> Iterator[TypedNumber]:
    """All but those in a form that is no result."""
    if any(map(str.isnumeric, text)):
        yield from all_numbers_in(no_results.blanked(text))


def all_numbers_in(text: str) -> Iterator[TypedNumber]:
    for match in _WORD.finditer(text):
        word = match[0]
        if word.isalpha():
            continue
        first = word.lstrip("._")[:1]
        begins_with_numeral = bool(first) and unicodedata.category(first) in ("Nd", "No")
        if begins_with_numeral or _hides_an_amount(match):
            yield TypedNumber(word, _with_unit(match), match.start(), is_hidden=not begins_with_numeral)


def _hides_an_amount(word: re.Match[str]) -> bool:
    following = _NEXT_WORD.match(word.string, word.end())
    words = word[0] + (following[0] if following else "")
    in_ascii = unicodedata.normalize("NFKC", words).replace("μ", "µ").replace("⁄", ".")
    return bool(_HIDDEN_AMOUNT.search(in_ascii))


def _with_unit(word: re.Match[str]) -> str:
    text = word.string
    currency = text[word.start() - 1] if text.endswith(_CURRENCIES, 0, word.start()) else ""
    unit = _UNIT.match(text, word.end()) or _PER_SOMETHING.match(text, word.end())
    return currency + word[0] + (unit[0] if unit else "")
