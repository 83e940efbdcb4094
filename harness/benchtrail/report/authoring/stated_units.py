"""Holds a unit that an author has typed, in a heading or after a value, against the unit of the values."""

from __future__ import annotations

import re
from collections.abc import Iterable

from benchtrail import doubts
from benchtrail.analysis.metrics import units
from benchtrail.analysis.values.value import Value
from benchtrail.doubts import Doubt

_UNIT_IN_HEADING = re.compile(
    r"(?<!\w)\((?:in )?([^()]{1,40})\)|\[([^\[\]]{1,40})\]|(?:\bin|,| /) ([^\s(),]{1,40}(?: per \w+)?)\s*(?:$|,)"
)


def unit_in(words: str) -> str | None:
    """The unit that these words are, as "tokens per second" is tok/s. None if they are none that is known."""
    written = words.strip().replace(" per ", "/")
    for spelling in (written, written.lower() if len(written) > 3 else written):
        unit = units.normal(spelling)
        if unit and units.CURRENT.knows(unit):
            return unit
    return None


def check_heading(heading: str, values: Iterable[Value]) -> None:
    """Of a column, an axis or a card: whatever unit it names must be that of each value."""
    named = _units_named(heading)
    for value in values:
        if named and not value.missing and not any(agrees(unit, value) for unit in named):
            _doubt(heading, named[-1], value)
            return


def check_title(title: str, values: Iterable[Value]) -> None:
    """Of a table or a figure, which holds several quantities: some value of that kind must have the unit."""
    present = [value for value in values if value.unit and not value.missing]
    for unit in _units_named(title):
        of_its_kind = [value for value in present if units.convertible(value.unit, unit)]
        if of_its_kind and not any(agrees(unit, value) for value in of_its_kind):
            _doubt(title, unit, of_its_kind[0])


def agrees(named: str, value: Value) -> bool:
    if named == "min" and str(value.formula.get("name")).endswith(".min"):
        return True
    if not value.unit:
        # A plain number may be a count or a setting of any kind, but a share is no percentage.
        return named != units.PERCENT or value.exact or not 0 < value.require() < 1
    # A time for each token or request is kept as a plain time.
    for unit in (named, named.removesuffix("/tok") if units.convertible(value.unit, "s") else named):
        if units.convertible(value.unit, unit) and units.factor(value.unit, unit) == 1:
            return True
    return False


def remedy(named: str, value: Value) -> str:
    if units.convertible(value.unit, named) or units.are_inverse_rates(value.unit, named):
        return f'Convert with .to("{named}"), or correct the unit.'
    return "Correct the unit, or leave it out."


def _units_named(heading: str) -> list[str]:
    named = []
    for match in _UNIT_IN_HEADING.finditer(heading):
        for words in match[match.lastindex or 0].split(","):
            if unit := unit_in(words):
                named.append(unit)
    return named


def _doubt(heading: str, named: str, value: Value) -> None:
    what = f'"{heading}" names the unit {named}, and stands over {_of(value)}.'
    doubts.state(Doubt(what, remedy(named, value)))


def _of(value: Value) -> str:
    return f"values in {value.unit}" if value.unit else "plain numbers"
