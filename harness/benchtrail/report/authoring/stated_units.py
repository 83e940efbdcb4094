"""Holds a unit or a statistic that an author has typed, in a heading or after a value, against the values."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from benchtrail import doubts
from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import units
from benchtrail.analysis.values.formula import metric_name
from benchtrail.analysis.values.value import Value
from benchtrail.doubts import Doubt
from benchtrail.report.authoring.placeholders import PLACEHOLDER, Placeholders, PrintedValue

_UNIT_IN_HEADING = re.compile(
    r"(?<!\w)\((?:in )?([^()]{1,40})\)|\[([^\[\]]{1,40})\]|(?:\bin|,| /) ([^\s(),]{1,40}(?: per \w+)?)\s*(?:$|,)"
)
_WORDS_AFTER_A_VALUE = re.compile(
    rf"{PLACEHOLDER.pattern}[*_]*(?:\s|&nbsp;)?(?P<unit>[%×]|[$€£°µ\w][\w/·]*)(?: (?:per|an?) (?P<per>\w+))?"
)
_STATISTIC_IN_WORDS = re.compile(r"\b(p[1-9]\d(?:\.\d+)?|[Pp](?:50|9[059](?:\.\d+)?)|[Mm]edian)\b")
_NO_UNITS = ("min", "b", "x", "requests")
"""As a whole heading, these are only words."""
_TABLE_RULE = re.compile(r"[\s>]*\|?\s*:?-+:?\s*(\|\s*:?-+:?\s*)*\|?\s*")


def unit_in(words: str) -> str | None:
    """The unit that these words are, as "tokens per second" is tok/s. None if they are none that is known."""
    written = words.strip().replace(" per ", "/")
    for spelling in (written, written.lower() if len(written) > 3 else written):
        unit = units.normal(spelling)
        if unit and units.CURRENT.knows(unit):
            return unit
    return None


def check_heading(heading: str, values: Iterable[Value], where: str = "") -> None:
    """Of a column, an axis or a card: whatever unit it names must be that of each value."""
    values = list(values)
    check_statistic(heading, values, where)
    in_heading = _units_named(heading)
    as_a_whole = unit_in(heading) if heading.strip().lower() not in _NO_UNITS else None
    for value in values:
        named = [unit for unit in in_heading if _could_be_meant(unit, value)]
        if as_a_whole and ("/" in as_a_whole or (value.unit and units.convertible(as_a_whole, value.unit))):
            named.append(as_a_whole)
        if named and not value.missing and not any(_agrees(unit, value) for unit in named):
            _doubt(heading, named[-1], value, where)
            return


def _could_be_meant(unit: str, value: Value) -> bool:
    """The B of "Tuned (B)" is no unit, and a change at the foot of a column is not in the column's."""
    return units.convertible(unit, value.unit) or not (value.signed or (len(unit) == 1 and unit.isalpha()))


def check_title(title: str, values: Iterable[Value], where: str = "") -> None:
    """Of a table or a figure, which holds several quantities: some value of that kind must have the unit."""
    present = [value for value in values if value.unit and not value.missing]
    check_statistic(title, present, where)
    for unit in _units_named(title):
        of_its_kind = [value for value in present if units.convertible(value.unit, unit)]
        if of_its_kind and not any(_agrees(unit, value) for value in of_its_kind):
            _doubt(title, unit, of_its_kind[0], where)


def check_statistic(words: str, values: Sequence[Value], where: str = "") -> None:
    """Words that say p99 or median must stand with some value that is one."""
    named = {word.lower().replace("median", "p50") for word in _STATISTIC_IN_WORDS.findall(words)}
    if not named:
        return
    names = [metric_name(value.formula) for value in values if not value.exact]
    statistics = [metrics.split(name)[1] for name in names]
    if statistics and all(statistics) and named.isdisjoint(statistics):
        what = f'"{words.strip()}" names the {min(named)}, and the value is {names[0]}.'
        doubts.state(Doubt(what, "Correct the words, or take the statistic that they name.", where))


def check_markdown(markdown: str, placeholders: Placeholders) -> None:
    """A page whose values are placeholders: the word after each, and the headings of tables typed by hand."""
    for match in _WORDS_AFTER_A_VALUE.finditer(markdown):
        for printed in _printed_in(match[0], placeholders):
            _check_words_after(printed, match["unit"], match["per"])
    header: list[str] = []
    for previous, line in pairwise(markdown.split("\n")):
        if "|" not in line:
            header = []
        elif _TABLE_RULE.fullmatch(line):
            header = _cells(previous)
        elif header:
            _check_row(header, _cells(line), placeholders)


def _check_words_after(printed: PrintedValue, word: str, per: str | None) -> None:
    value = printed.value
    named = unit_in(word.replace("times", units.RATIO))
    if per:
        named = unit_in(f"{word}/{per}") or named
    # Most words that can be read as a unit of another kind are only the next word of the sentence.
    if named is None or named == "req" or _agrees(named, value):
        return
    if units.convertible(value.unit, named) or (not value.unit_shown and ("/" in named or named == "%")):
        what = f'"{value.text}" is followed by the unit {named}, and is in {units.describe(value.unit)}.'
        doubts.state(Doubt(what, _remedy(named, value), printed.where))


def _cells(line: str) -> list[str]:
    return [cell.strip(" *_") for cell in line.strip(" >").strip("|").split("|")]


def _check_row(header: list[str], cells: list[str], placeholders: Placeholders) -> None:
    """A cell's first value is held against its column's heading. The row's first cell may be a heading too."""
    in_row = []
    for heading, cell in zip(header, cells, strict=False):
        for printed in _printed_in(cell, placeholders)[:1]:
            check_heading(placeholders.plain(heading), [printed.value], printed.where)
            in_row.append(printed)
    if in_row and not PLACEHOLDER.search(cells[0]):
        check_title(cells[0], [printed.value for printed in in_row], in_row[0].where)


def _printed_in(text: str, placeholders: Placeholders) -> list[PrintedValue]:
    fragments = [placeholders.fragments.get(match[0]) for match in PLACEHOLDER.finditer(text)]
    return [fragment.printed for fragment in fragments if fragment and fragment.printed]


def _agrees(named: str, value: Value) -> bool:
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


def _remedy(named: str, value: Value) -> str:
    if units.convertible(value.unit, named) or units.are_inverse_rates(value.unit, named):
        return f'Correct the unit, or convert: a value with .to("{named}"), and a column as "name [{named}]".'
    return "Correct the unit, or leave it out."


def _units_named(heading: str) -> list[str]:
    named = []
    for match in _UNIT_IN_HEADING.finditer(heading):
        for words in match[match.lastindex or 0].split(","):
            if unit := unit_in(words):
                named.append(unit)
    return named


def _doubt(heading: str, named: str, value: Value, where: str) -> None:
    what = f'"{heading}" names the unit {named}, and stands over {_of(value)}.'
    doubts.state(Doubt(what, _remedy(named, value), where))


def _of(value: Value) -> str:
    return f"values in {value.unit}" if value.unit else "plain numbers"
