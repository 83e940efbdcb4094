"""Units as products of symbols. A symbol that is not listed here is a dimension of its own."""

from __future__ import annotations

import re
from collections import Counter
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from benchtrail.errors import CheckFailed

RATIO = "×"
PERCENT = "%"
US_PER_MS = 1000
US_PER_S = 1e6
MS_PER_S = 1000

_Powers = tuple[tuple[str, int], ...]
"""Symbols, each with its exponent: `tok/s` is `(("tok", 1), ("s", -1))`."""


class _Magnitude(NamedTuple):
    """A unit in base units: a kilowatt is 1,000 of `J/s`."""

    dimension: _Powers
    size: Fraction


def _family(dimension: dict[str, int], sizes: dict[str, int | str]) -> dict[str, _Magnitude]:
    bases = tuple(sorted(dimension.items()))
    return {symbol: _Magnitude(bases, Fraction(size)) for symbol, size in sizes.items()}


_KNOWN = {
    **_family({}, {PERCENT: "0.01", RATIO: 1, "req": 1}),
    **_family({"s": 1}, {"ns": "1e-9", "µs": "1e-6", "ms": "1e-3", "s": 1, "min": 60, "h": 3600}),
    **_family({"s": -1}, {"Hz": 1, "kHz": 10**3, "MHz": 10**6, "GHz": 10**9}),
    **_family({"B": 1}, {"B": 1, "kB": 10**3, "MB": 10**6, "GB": 10**9, "TB": 10**12}),
    **_family({"B": 1}, {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40}),
    **_family({"J": 1}, {"mJ": "1e-3", "J": 1, "kJ": 10**3, "Wh": 3600, "kWh": 3_600_000}),
    **_family({"J": 1, "s": -1}, {"mW": "1e-3", "W": 1, "kW": 10**3}),
}
_SPELLINGS = {
    "us": "µs", "μs": "µs", "msec": "ms", "sec": "s", "second": "s", "seconds": "s", "minutes": "min",
    "token": "tok", "tokens": "tok", "requests": "req", "bytes": "B", "C": "°C", "degC": "°C", "℃": "°C",
    "count": "1", "percent": PERCENT, "x": RATIO, "t/s": "tok/s",
}  # fmt: skip


def normal(unit: str) -> str:
    """The project's spelling of a unit: `tokens/sec` is `tok/s`, and `count` is no unit."""
    return _spell(_parse(unit))


def describe(unit: str) -> str:
    return unit or "a plain number"


def convertible(source: str, target: str) -> bool:
    return _of_unit(source).dimension == _of_unit(target).dimension


def factor(source: str, target: str) -> Fraction:
    """What to multiply a number in `source` by to have it in `target`."""
    if not convertible(source, target):
        raise CheckFailed(
            f"{describe(source)} cannot be converted to {describe(target)}.",
            "Name a unit of the same kind, as in ms to s or MiB to GiB.",
        )
    return _of_unit(source).size / _of_unit(target).size


@lru_cache(maxsize=1024)
def product(left: str, right: str, power: int) -> tuple[str, Fraction]:
    """The unit of left × right ** power, and the factor that the number takes when units cancel."""
    if not right:
        return left, Fraction(1)
    if not left and power == 1:
        return right, Fraction(1)
    raised = tuple((symbol, exponent * power) for symbol, exponent in _parse(right))
    powers = _parse(left) + raised
    dimension, size = _of_powers(powers)
    if dimension:
        merged = _merge_like_symbols(powers)
        return _spell(merged), size / _of_powers(merged).size
    if power == 1 and PERCENT in (left, right):
        return PERCENT, size * 100
    if not _of_unit(left).dimension or convertible(left, right):
        return RATIO, size
    return "", size


def _merge_like_symbols(powers: _Powers) -> _Powers:
    """The first symbol of each dimension stands for the later ones, so that `ms` cancels `s`."""
    first_symbols: dict[_Powers, str] = {}
    merged: Counter[str] = Counter()
    for symbol, exponent in powers:
        if symbol not in (PERCENT, RATIO):
            first = first_symbols.setdefault(_of_symbol(symbol).dimension, symbol)
            merged[first] += exponent
    return _uncancelled(merged)


@lru_cache(maxsize=1024)
def _parse(unit: str) -> _Powers:
    powers: Counter[str] = Counter()
    for position, part in enumerate(_SPELLINGS.get(unit, unit).split("/")):
        sign = 1 if position == 0 else -1
        for term in re.split(r"[·*]", part):
            written, exponent = _split_exponent(term.strip())
            symbol = _SPELLINGS.get(written, written)
            if symbol not in ("", "1"):
                powers[symbol] += sign * exponent
    return _uncancelled(powers)


def _split_exponent(term: str) -> tuple[str, int]:
    if raised := re.fullmatch(r"(.+)\^(\d)", term):
        return raised[1], int(raised[2])
    return term, 1


def _uncancelled(powers: Counter[str]) -> _Powers:
    return tuple((symbol, exponent) for symbol, exponent in powers.items() if exponent)


def _spell(powers: _Powers) -> str:
    above = []
    below = []
    for symbol, exponent in powers:
        term = symbol if abs(exponent) == 1 else f"{symbol}^{abs(exponent)}"
        if exponent > 0:
            above.append(term)
        else:
            below.append(term)
    numerator = "·".join(above)
    if not below:
        return numerator
    return "/".join([numerator or "1", *below])


@lru_cache(maxsize=1024)
def _of_unit(unit: str) -> _Magnitude:
    return _of_powers(_parse(unit))


def _of_powers(powers: _Powers) -> _Magnitude:
    dimension: Counter[str] = Counter()
    size = Fraction(1)
    for symbol, exponent in powers:
        magnitude = _of_symbol(symbol)
        size *= magnitude.size**exponent
        for base, base_exponent in magnitude.dimension:
            dimension[base] += base_exponent * exponent
    return _Magnitude(tuple(sorted(_uncancelled(dimension))), size)


def _of_symbol(symbol: str) -> _Magnitude:
    if symbol in _KNOWN:
        return _KNOWN[symbol]
    return _Magnitude(dimension=((symbol, 1),), size=Fraction(1))
