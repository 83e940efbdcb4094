"""Units as products of symbols. A symbol that is not listed here is a dimension of its own."""

from __future__ import annotations

import re
from collections import Counter
from fractions import Fraction
from functools import lru_cache

from benchtrail.errors import CheckFailed

RATIO = "×"
PERCENT = "%"
US_PER_MS = 1000
US_PER_S = 1e6
MS_PER_S = 1000

_Dimension = tuple[tuple[str, int], ...]
_Factors = tuple[tuple[str, int], ...]


def _family(dimension: dict[str, int], sizes: dict[str, int | str]) -> dict[str, tuple[_Dimension, Fraction]]:
    return {symbol: (tuple(sorted(dimension.items())), Fraction(size)) for symbol, size in sizes.items()}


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


@lru_cache(maxsize=1024)
def _factors(unit: str) -> _Factors:
    powers: Counter[str] = Counter()
    for position, part in enumerate(_SPELLINGS.get(unit, unit).split("/")):
        for term in re.split(r"[·*]", part):
            symbol, power = term.strip(), 1
            if raised := re.fullmatch(r"(.+)\^(\d)", symbol):
                symbol, power = raised[1], int(raised[2])
            symbol = _SPELLINGS.get(symbol, symbol)
            if symbol not in ("", "1"):
                powers[symbol] += -power if position else power
    return tuple((symbol, power) for symbol, power in powers.items() if power)


def _spell(factors: _Factors) -> str:
    def term(symbol: str, power: int) -> str:
        return symbol if abs(power) == 1 else f"{symbol}^{abs(power)}"

    above = "·".join(term(symbol, power) for symbol, power in factors if power > 0)
    below = [term(symbol, power) for symbol, power in factors if power < 0]
    return "/".join([above or "1", *below]) if below else above


def _symbol(symbol: str) -> tuple[_Dimension, Fraction]:
    return _KNOWN.get(symbol, (((symbol, 1),), Fraction(1)))


@lru_cache(maxsize=1024)
def _measure(factors: _Factors) -> tuple[_Dimension, Fraction]:
    dimension: Counter[str] = Counter()
    size = Fraction(1)
    for symbol, power in factors:
        bases, scale = _symbol(symbol)
        size *= scale**power
        for base, exponent in bases:
            dimension[base] += exponent * power
    return tuple(sorted(item for item in dimension.items() if item[1])), size


def normal(unit: str) -> str:
    """The project's spelling of a unit: `tokens/sec` is `tok/s`, and `count` is no unit."""
    return _spell(_factors(unit))


def convertible(source: str, target: str) -> bool:
    return _measure(_factors(source))[0] == _measure(_factors(target))[0]


def factor(source: str, target: str) -> Fraction:
    """What to multiply a number in `source` by to have it in `target`."""
    if not convertible(source, target):
        raise CheckFailed(
            f"{describe(source)} cannot be converted to {describe(target)}.",
            "Name a unit of the same kind, as in ms to s or MiB to GiB.",
        )
    return _measure(_factors(source))[1] / _measure(_factors(target))[1]


@lru_cache(maxsize=1024)
def product(left: str, right: str, power: int) -> tuple[str, Fraction]:
    """The unit of left × right ** power, and the factor that the number takes when units cancel."""
    if not right:
        return left, Fraction(1)
    if not left and power == 1:
        return right, Fraction(1)
    terms = (*_factors(left), *((symbol, exponent * power) for symbol, exponent in _factors(right)))
    dimension, size = _measure(terms)
    if not dimension:
        if power == 1 and PERCENT in (left, right):
            return PERCENT, size * 100
        return (RATIO if not _measure(_factors(left))[0] or convertible(left, right) else ""), size
    merged: Counter[str] = Counter()
    for symbol, exponent in terms:
        if symbol not in (PERCENT, RATIO):
            merged[next((s for s in merged if _symbol(s)[0] == _symbol(symbol)[0]), symbol)] += exponent
    factors = tuple(item for item in merged.items() if item[1])
    return _spell(factors), size / _measure(factors)[1]


def describe(unit: str) -> str:
    return unit or "a plain number"
