"""What the number check tells the author. The advice fits what was typed, and where it stands."""

from __future__ import annotations

import re
from enum import Enum, auto

from benchtrail.analysis.metrics import units
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring import stated_units
from benchtrail.report.authoring.number_check.numerals import TypedNumber

_AMOUNT = re.compile(
    r"(?P<currency>[$€£]?)(?P<number>(?:[1-9]\d{0,2}(?:,\d{3})+|0|[1-9]\d*)(?:\.\d+)?|\.\d+)\s?(?P<unit>.*)",
    re.ASCII,
)
_FACTOR = re.compile(r"^[xX]\d|\d\s?(?:[x×]|times|-?fold)$")
# In prose, 7B counts parameters and 4K tokens, whatever else these letters are the symbols of.
_SIZES = ("B", "K", "k", "M", "T")


class Spot(Enum):
    PROSE = auto()
    MACRO = auto()
    """Words inside Jinja, such as a table's title."""
    COMPUTED = auto()
    """What an expression printed, and the page's source does not hold."""
    CLAIM = auto()
    ATTRIBUTE = auto()
    FRONT_MATTER = auto()
    SETTINGS = auto()


_NAMES_GO_IN = {Spot.FRONT_MATTER: "the page's front matter", Spot.SETTINGS: "the plugin in mkdocs.yml"}


def typed_number(number: TypedNumber, spot: Spot, where: str) -> CheckFailed:
    shown = number.with_unit
    if spot is Spot.COMPUTED:
        return CheckFailed(
            f'"{shown}" has no trail, as if it were typed by hand.',
            "Print the value itself, as in {{ value }} or {{ value.round(1) }}:\n"
            ".value, | float, | format and joining with ~ all leave its trail behind.\n"
            'Declare a number from elsewhere with given(…), and words that are no result with plain("…").',
            where,
        )
    if spot is Spot.CLAIM:
        return CheckFailed(
            f'"{shown}" is typed by hand in the words of a claim, which does not test it.',
            'Test that very number, as in claim("under 1 s", value, below="1 s"), or print the value beside it.\n'
            f'If it is no result, join it to the words with ~ plain("{shown}").',
            where,
        )
    if spot in _NAMES_GO_IN:
        remedy = (
            "No value can stand here, so say it without the number.\n"
            f"If it is part of a name, list that name under names: in {_NAMES_GO_IN[spot]}."
        )
    else:
        call = f'plain("{shown}")' if spot is Spot.MACRO else f'{{{{ plain("{shown}") }}}}'
        remedy = (
            f"{_how_to_trace(shown)}\n"
            f"If it is no result, write {call}, or list the whole name under names: in the front matter."
        )
    return CheckFailed(f'"{shown}" is typed by hand.', remedy, where)


def quantity_in_words(words: str, spot: Spot, where: str) -> CheckFailed:
    if spot in _NAMES_GO_IN:
        remedy = (
            f"Say it without the quantity. If it is no result, list it under names: in {_NAMES_GO_IN[spot]}."
        )
    else:
        remedy = (
            f'Have the data bear it out, with {{{{ claim("{words}", value, about=…) }}}}.\n'
            f'If it is no result, write {{{{ plain("{words}") }}}}.'
        )
    return CheckFailed(f'"{words}" is a quantity in words, and nothing tests it.', remedy, where)


def _how_to_trace(shown: str) -> str:
    example = '{{ run("study", profile="name").decode_rate.p50 }}'
    if _FACTOR.search(shown):
        example = "{{ a.ttft.p50 / b.ttft.p50 }}"
    elif shown.endswith((units.PERCENT, "percent")):
        example = "{{ change(a.ttft.p50, b.ttft.p50) }}"
    if declaration := _as_given(shown):
        return f"Take it from the data, as in {example},\nor declare it with {declaration}."
    return f"If it is a result, take it from the data, as in {example}."


def _as_given(shown: str) -> str | None:
    """None unless it is a number with a known unit, or with none."""
    amount = _AMOUNT.fullmatch(shown)
    if not amount or amount["unit"] in _SIZES:
        return None
    written = amount["currency"] + amount["unit"].replace("times", units.RATIO)
    unit = stated_units.unit_in(written) if written else ""
    if unit is None:
        return None
    number = amount["number"].replace(",", "")
    if number.startswith("."):
        number = f"0{number}"
    return f'given({number}, "{unit}", "why")'
