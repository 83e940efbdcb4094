"""What units measure, and how they convert and cancel. An unlisted symbol is a dimension of its own."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from benchtrail.analysis.metrics import symbols
from benchtrail.analysis.metrics.symbols import Powers
from benchtrail.errors import CheckFailed

RATIO = "×"
PERCENT = "%"
US_PER_MS = 1000
US_PER_S = 1e6
MS_PER_S = 1000

_QUANTITY = re.compile(
    r"(?P<currency>[$€£¥]?)(?P<number>[-+−]?(?:\d{1,3}(?:,\d{3})+|\d*)\.?\d*(?:e[-+]?\d{1,2})?)"
    r"\s*(?P<unit>[^\d\s.,].*|1/.+)?"
)


class _Magnitude(NamedTuple):
    """A unit in base units: a kilowatt is 1,000 of `J/s`."""

    dimension: Powers
    size: Fraction


def _family(dimension: dict[str, int], sizes: dict[str, int | str]) -> dict[str, _Magnitude]:
    bases = tuple(sorted(dimension.items()))
    return {symbol: _Magnitude(bases, Fraction(size)) for symbol, size in sizes.items()}


_ORIGINAL = {
    **_family({}, {PERCENT: "0.01", RATIO: 1, "req": 1}),
    **_family({"s": 1}, {"ns": "1e-9", "µs": "1e-6", "ms": "1e-3", "s": 1, "min": 60, "h": 3600}),
    **_family({"s": -1}, {"Hz": 1, "kHz": 10**3, "MHz": 10**6, "GHz": 10**9}),
    **_family({"B": 1}, {"B": 1, "kB": 10**3, "MB": 10**6, "GB": 10**9, "TB": 10**12}),
    **_family({"B": 1}, {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40}),
    **_family({"J": 1}, {"mJ": "1e-3", "J": 1, "kJ": 10**3, "Wh": 3600, "kWh": 3_600_000}),
    **_family({"J": 1, "s": -1}, {"mW": "1e-3", "W": 1, "kW": 10**3}),
}
_ADDED = {
    **_family({}, {"kreq": 10**3, "Mreq": 10**6}),
    **_family({"tok": 1}, {"tok": 1, "ktok": 10**3, "Mtok": 10**6, "MTok": 10**6, "Gtok": 10**9}),
    **_family(
        {"s": 1}, {"d": 86_400, "day": 86_400, "days": 86_400, "hr": 3600, "hour": 3600, "hours": 3600}
    ),
    **_family(
        {"s": 1}, {"minute": 60, "millisecond": "1e-3", "milliseconds": "1e-3", "microseconds": "1e-6"}
    ),
    **_family({"B": 1}, {"bit": "1/8", "kbit": 125, "Mbit": 125_000, "Gbit": 125_000_000}),
    **_family({"J": 1}, {"MJ": 10**6, "mWh": "3.6", "MWh": 3_600_000_000}),
    **_family({"J": 1, "s": -1}, {"MW": 10**6}),
    **_family({"$": 1}, {"$": 1, "USD": 1, "¢": "0.01"}),
    **_family({"€": 1}, {"€": 1, "EUR": 1}),
    **_family({"£": 1}, {"£": 1, "GBP": 1}),
    **_family({"°C": 1}, {"°C": 1}),
}


class System:
    """The symbols that are known, and the arithmetic that follows from them."""

    def __init__(self, known: Mapping[str, _Magnitude]) -> None:
        self._known = known
        self._of_unit = lru_cache(1024)(lambda unit: self._of_powers(symbols.parse(unit)))
        self.product = lru_cache(1024)(self._product)

    def knows(self, unit: str) -> bool:
        return all(symbol in self._known for symbol, _ in symbols.parse(unit))

    def convertible(self, source: str, target: str) -> bool:
        return self._of_unit(source).dimension == self._of_unit(target).dimension

    def factor(self, source: str, target: str) -> Fraction:
        """What to multiply a number in `source` by to have it in `target`."""
        if not self.convertible(source, target):
            raise CheckFailed(
                f"{describe(source)} cannot be converted to {describe(target)}.",
                _conversion_remedy(source, target),
            )
        return self._of_unit(source).size / self._of_unit(target).size

    def like(self, symbol: str) -> list[str]:
        """The symbols that measure the same thing."""
        dimension = self._of_symbol(symbol).dimension
        return [other for other, magnitude in self._known.items() if magnitude.dimension == dimension]

    def _product(self, left: str, right: str, power: int) -> tuple[str, Fraction]:
        """The unit of left × right ** power, and the factor that the number takes when units cancel."""
        if not right:
            return left, Fraction(1)
        if not left and power == 1:
            return right, Fraction(1)
        raised = tuple((symbol, exponent * power) for symbol, exponent in symbols.parse(right))
        powers = symbols.parse(left) + raised
        dimension, size = self._of_powers(powers)
        if dimension:
            merged = self._merge_like_symbols(powers)
            return symbols.spell(merged), size / self._of_powers(merged).size
        if power == 1 and PERCENT in (left, right):
            return PERCENT, size * 100
        if not self._of_unit(left).dimension or self.convertible(left, right):
            return RATIO, size
        return "", size

    def _merge_like_symbols(self, powers: Powers) -> Powers:
        """The first symbol of each dimension stands for the later ones, so that `ms` cancels `s`."""
        first_symbols: dict[Powers, str] = {}
        merged: Counter[str] = Counter()
        for symbol, exponent in powers:
            if symbol not in (PERCENT, RATIO):
                first = first_symbols.setdefault(self._of_symbol(symbol).dimension, symbol)
                merged[first] += exponent
        return symbols.uncancelled(merged)

    def _of_powers(self, powers: Powers) -> _Magnitude:
        dimension: Counter[str] = Counter()
        size = Fraction(1)
        for symbol, exponent in powers:
            magnitude = self._of_symbol(symbol)
            size *= magnitude.size**exponent
            for base, base_exponent in magnitude.dimension:
                dimension[base] += base_exponent * exponent
        return _Magnitude(tuple(sorted(symbols.uncancelled(dimension))), size)

    def _of_symbol(self, symbol: str) -> _Magnitude:
        if symbol in self._known:
            return self._known[symbol]
        return _Magnitude(dimension=((symbol, 1),), size=Fraction(1))


def _conversion_remedy(source: str, target: str) -> str:
    if source == "°C":
        return "Temperatures are shown in °C only."
    if "tok" in target and "tok" not in source:
        return 'To give a time its token, divide: given(1, "tok", "one token") / value is in tokens a second.'
    return "Name a unit of the same kind, as in ms to s or MiB to GiB."


ORIGINAL = System(_ORIGINAL)
"""Published formulas rest on it, so it never grows. To `mul` and `div`, a Mtok has nothing to do with a tok."""
CURRENT = System(_ORIGINAL | _ADDED)

convertible = CURRENT.convertible
factor = CURRENT.factor


def normal(unit: str) -> str:
    """The project's spelling of a unit: `tokens/sec` is `tok/s`, and `count` is no unit."""
    return symbols.spell(symbols.parse(unit))


def describe(unit: str) -> str:
    return unit or "a plain number"


def are_inverse_rates(first: str, second: str) -> bool:
    """As `tok/s` and `ms/tok` are."""
    if "/" not in first or "/" not in second:
        return False
    product, _ = CURRENT.product(first, second, 1)
    return convertible(product, "") and not convertible(first, second)


def quantity(text: str) -> tuple[float, str] | None:
    """The number and the unit of "1.5 s", "25%" or "$0.40/Mtok". None if it is no such thing."""
    match = _QUANTITY.fullmatch(text.strip())
    if not match or not any(character.isdigit() for character in match["number"].partition("e")[0]):
        return None
    number = float(match["number"].replace(",", "").replace("−", "-"))
    return number, normal(match["currency"] + (match["unit"] or ""))
