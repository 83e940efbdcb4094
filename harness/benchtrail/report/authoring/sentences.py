"""Holds the words around a value against what it is: 0.25× is not "faster", and nothing "falls by" −75 %."""

from __future__ import annotations

import re

from benchtrail import doubts
from benchtrail.analysis.metrics import units
from benchtrail.analysis.values.formula import unconverted
from benchtrail.analysis.values.value import Value
from benchtrail.doubts import Doubt
from benchtrail.report.authoring.placeholders import PLACEHOLDER, Placeholders

_REACH_CHARACTERS = 30
_COMPARATIVE = re.compile(
    r"[*_]*\s*(?:times |× ?|% ?)?(faster|slower|quicker|higher|lower|larger|smaller|longer|shorter|more|less|fewer"
    r"|better|worse|cheaper)\b"
)
_FELL_BY = re.compile(
    r"(?i)\b(fell|falls?|drop(s|ped)?|decreased?s?|shr[ai]nks?|reduce[sd]?|down|cuts?) by[\s*_]*$"
)
_ROSE_BY = re.compile(r"(?i)\b(rose|rises?|gr[eo]ws?|increased?s?|up) by[\s*_]*$")


def check(markdown: str, placeholders: Placeholders) -> None:
    """Of a page whose values are placeholders."""
    for match in PLACEHOLDER.finditer(markdown):
        fragment = placeholders.fragments.get(match[0])
        if not fragment or not fragment.printed:
            continue
        before = markdown[max(match.start() - _REACH_CHARACTERS, 0) : match.start()]
        after = markdown[match.end() : match.end() + _REACH_CHARACTERS]
        value = fragment.printed.value
        doubt = (
            _about_a_comparative(value, after) or _about_a_direction(value, before) or _about_itself(value)
        )
        if doubt:
            doubts.state(doubt.at(fragment.printed.where))


def _about_a_comparative(value: Value, after: str) -> Doubt | None:
    comparative = _COMPARATIVE.match(after)
    if not comparative:
        return None
    said = f'"{value.text} {comparative[1]}"'
    operation = unconverted(value.formula)["op"]
    if value.require() < 0 and value.unit:
        return Doubt(
            f"{said} has a minus sign, which turns the word round.",
            "See that the word is right, and add | abs.",
        )
    if value.unit == units.RATIO and (operation == "sub" or value.require() < 1):
        remedy = "Divide the larger by the smaller, or use change(a, b) for a percentage."
        return Doubt(f"{said} does not say how many times the one is the other.", remedy)
    if value.unit == units.PERCENT and operation == "div" and _is_of_two_results(value):
        return Doubt(f"{said} is a share of the other, and not a change from it.", "Use change(a, b).")
    return None


def _is_of_two_results(ratio: Value) -> bool:
    """As `a / b` is, and `(a - b) / b` is not."""
    return all(unconverted(operand)["op"] == "metric" for operand in unconverted(ratio.formula)["args"])


def _about_a_direction(value: Value, before: str) -> Doubt | None:
    fell = _FELL_BY.search(before)
    verb = fell or _ROSE_BY.search(before)
    if verb and (value.require() < 0 or (fell and value.signed and value.require() > 0)):
        what = f'"{verb[1]} by {value.text}" says the direction twice, or against itself.'
        return Doubt(what, 'See that the verb is right, and add | abs; or write "changed by".')
    return None


def _about_itself(value: Value) -> Doubt | None:
    if value.unit == units.PERCENT and value.unit_shown and _is_a_difference_of_percentages(value):
        what = f'"{value.text}" is a difference of two percentages, and reads as a change by that much.'
        return Doubt(what, 'Print it with .bare, followed by "points"; or use change(a, b).')
    is_rounded_to_zero = value.number and abs(value.number) < 0.5 / 10**value.places
    if (
        is_rounded_to_zero
        and value.decimals is not None
        and not value.signed
        and not value.span
        and value.unit != "°C"
    ):
        what = f"{value.number:.2g} is rounded to {value.text}, which reads as none at all."
        return Doubt(what, "Round to more places, or leave the rounding out.")
    return None


def _is_a_difference_of_percentages(value: Value) -> bool:
    operands = value.formula.get("args", ())
    return value.formula["op"] == "sub" and all(operand["op"] == "metric" for operand in operands)
