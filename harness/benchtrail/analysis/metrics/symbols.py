"""How a unit is written: symbols with exponents, joined by `·` and `/`."""

from __future__ import annotations

import re
from collections import Counter
from functools import lru_cache

Powers = tuple[tuple[str, int], ...]
"""Symbols, each with its exponent: `tok/s` is `(("tok", 1), ("s", -1))`."""

# Published formulas rest on this table, so a new way to write a unit is a new symbol in units.py.
_SPELLINGS = {
    "us": "µs", "μs": "µs", "msec": "ms", "sec": "s", "second": "s", "seconds": "s", "minutes": "min",
    "token": "tok", "tokens": "tok", "requests": "req", "bytes": "B", "C": "°C", "degC": "°C", "℃": "°C",
    "count": "1", "percent": "%", "x": "×", "t/s": "tok/s",
}  # fmt: skip


@lru_cache(maxsize=1024)
def parse(unit: str) -> Powers:
    powers: Counter[str] = Counter()
    for position, part in enumerate(_SPELLINGS.get(unit, unit).split("/")):
        sign = 1 if position == 0 else -1
        for term in re.split(r"[·*]", part):
            written, exponent = _split_exponent(term.strip())
            symbol = _SPELLINGS.get(written, written)
            if symbol not in ("", "1"):
                powers[symbol] += sign * exponent
    return uncancelled(powers)


def _split_exponent(term: str) -> tuple[str, int]:
    if raised := re.fullmatch(r"(.+)\^(\d)", term):
        return raised[1], int(raised[2])
    return term, 1


def uncancelled(powers: Counter[str]) -> Powers:
    return tuple((symbol, exponent) for symbol, exponent in powers.items() if exponent)


def spell(powers: Powers) -> str:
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
