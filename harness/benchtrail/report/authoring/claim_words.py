"""Holds the amounts in a claim's words against its value, since the test may say something else."""

from __future__ import annotations

import math
import re
from collections.abc import Callable

from benchtrail import doubts
from benchtrail.analysis.metrics import units
from benchtrail.analysis.values.claims import ClaimTest
from benchtrail.analysis.values.value import Value
from benchtrail.doubts import Doubt
from benchtrail.report.authoring import stated_units

_AsSpoken = Callable[[float], float]
"""Turns a number in the value's unit into the amount that the words speak of."""

_ROUNDING = 0.15
"""How far "twice" or "about 3" may be from the value."""
_MULTIPLES = {
    "half": 2, "halved": 2, "halves": 2, "twice": 2, "double": 2, "doubled": 2, "doubles": 2, "triple": 3,
    "tripled": 3, "two times": 2, "three times": 3, "four times": 4, "five times": 5, "ten times": 10,
}  # fmt: skip
_AT_MOST = re.compile(
    r"(?i)\b(under|below|within|in|inside|(less|fewer|lower) than|(no|not) more than|at most|up to)\W*$"
)
_AT_LEAST = re.compile(r"(?i)\b(over|above|beyond|(more|higher) than|(no|not) less than|at least)\W*$")
_NEGATED = re.compile(r"(?i)\b(no|not|never|nearly|almost|short of)\b|n't")
_NUMERAL = re.compile(r"(?<![\w.,])[$€£]?\d[\d,]*\.?\d*(?: ?(?P<unit>times\b|percent\b|[^\s\d.,;:()-]+))?")
_MULTIPLE = re.compile(rf"(?i)(?<![\w-])(?<!and a )({'|'.join(_MULTIPLES)})\b(?!-| again| an? )")
_NO_CHANGE = re.compile(r"(?i)\b(within|same|unchanged|barely|hardly|no (change|difference))\b")


def check(words: str, value: Value, test: ClaimTest) -> str:
    """Gives the words without the numerals that the test covers, as below="1 s" does the one in "under 1 s"."""
    limits = [
        limit for limit in (test.about, test.above, test.below, *(test.between or ())) if limit is not None
    ]
    untested = words
    holds = _multiples_hold(words, value) and not _is_open_on_one_side(words, value, test)
    for numeral in _NUMERAL.finditer(words):
        amount, as_spoken = _reading(numeral, value)
        if any(math.isclose(as_spoken(limit), amount) for limit in limits):
            untested = untested[: numeral.start()] + " " * len(numeral[0]) + untested[numeral.end() :]
            is_the_centre = test.about is not None and math.isclose(as_spoken(test.about), amount)
            is_an_end = test.between is not None and len(_NUMERAL.findall(words)) > 1
            if not is_the_centre and not is_an_end:
                holds &= _holds(words[: numeral.start()], amount, as_spoken(value.require()))
    if not holds:
        what = f'The claim "{words.strip()}" passes its test, but the value is {value.text}.'
        remedy = "Make the words and the test say the same. If they do, put the words in plain(…)."
        doubts.state(Doubt(what, remedy))
    stated_units.check_statistic(words, [value])
    return untested


def _reading(numeral: re.Match[str], value: Value) -> tuple[float, _AsSpoken]:
    """The amount is not a number where it cannot be one of this value's."""
    word = numeral["unit"] or ""
    amount, currency = units.quantity(numeral[0].removesuffix(word).strip().rstrip(".,")) or (math.nan, "")
    unit = stated_units.unit_in(currency + word.replace("times", units.RATIO))
    if unit is None:
        return amount, abs
    if not units.convertible(unit, value.unit):
        return math.nan, abs
    is_a_share = numeral.string[numeral.end() :].startswith((" of", " as"))
    if unit == units.PERCENT and _is_ratio(value) and not is_a_share:
        return amount, lambda ratio: abs(ratio - 1) * 100
    factor = float(units.factor(value.unit, unit))
    return amount, lambda number: abs(number) * factor


def _holds(words_before: str, amount: float, actual: float) -> bool:
    """Without a word such as "under", an amount may understate the value, and not overstate it."""
    if _AT_MOST.search(words_before):
        return actual <= amount
    if _AT_LEAST.search(words_before):
        return actual >= amount
    return bool(_NEGATED.search(words_before)) or actual >= amount * (1 - _ROUNDING)


def _multiples_hold(words: str, value: Value) -> bool:
    if _is_ratio(value):
        ratio = value.require()
    elif value.formula["op"] == "change":
        ratio = 1 + value.require() / 100
    else:
        return True
    match = _MULTIPLE.search(words)
    if not match or ratio <= 0:
        return True
    words_before = words[: match.start()]
    if match[1].lower() == "half" and (_AT_MOST.search(words_before) or _AT_LEAST.search(words_before)):
        return True
    return _holds(words_before, _MULTIPLES[match[1].lower()], max(ratio, 1 / ratio))


def _is_open_on_one_side(words: str, value: Value, test: ClaimTest) -> bool:
    """A change of −75 % is below 5 %, and not within it."""
    limit = test.above if test.below is None else test.below
    if not value.signed or not limit or not _NO_CHANGE.search(words):
        return False
    return abs(value.require()) > abs(limit)


def _is_ratio(value: Value) -> bool:
    return value.unit == units.RATIO and value.formula["op"] != "sub"
