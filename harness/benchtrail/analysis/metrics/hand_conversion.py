"""Tells when a plain factor was probably meant to change a unit, as the 1000 in `ttft / 1000` is."""

from __future__ import annotations

import math
from collections.abc import Iterator

from benchtrail.analysis.metrics import symbols, units
from benchtrail.doubts import Doubt

_LEAST_FACTOR = 24
"""Smaller ones are mostly counts, as in the memory of 8 cards."""
_MOST_BINARY_EXCESS = 1.11
"""A TiB is so much more than a TB."""
_PREFIXES = [base**power for base in (1000, 1024) for power in (1, 2, 3, 4)]
_CALENDAR = [720, 730, 3600, 8760, 86_400, 3_600_000]
"""Hours in a month and in a year, and seconds or milliseconds in an hour and in a day."""
_RARELY_MEANT = ("¢", "bit", "kbit", "Mbit", "Gbit")


def doubt_about(unit: str, factor: float) -> Doubt | None:
    """`factor` is all that plain numbers have multiplied a value by, and `unit` is what it will be shown in."""
    size = max(abs(factor), 1 / abs(factor)) if factor else 0
    if not unit or not 1 < size < math.inf:
        return None
    meant = _unit_meant(unit, abs(factor), size)
    if meant is not None:
        advice = f'Leave the number out, and convert with .to("{meant}").'
    elif _is_a_usual_factor(unit, size):
        advice = (
            "Leave the number out: units convert and cancel by themselves, and .to(…) names the one to show."
        )
    else:
        return None
    return Doubt(
        f"A plain {size:,.10g} changes the number and not its unit, so the result is still shown in {unit}.",
        f'{advice}\nOnly if it counts something, such as requests, write given({size:.10g}, "", "what it counts").',
    )


def _unit_meant(unit: str, factor: float, size: float) -> str | None:
    if _is_a_usual_factor(unit, size):
        # Whoever divides MiB by 1,000 means a unit too, and has missed it by a little.
        return _nearest(unit, factor, tolerance=0.1)
    if math.isclose(factor, 1 / 60) and units.convertible(unit, "s") and unit != "min":
        # A table may have seconds where the metric has milliseconds.
        return "min"
    if math.isclose(factor, 1 / 8) and "bit" in unit:
        return unit.replace("bit", "B")
    if size >= _LEAST_FACTOR or (size < _MOST_BINARY_EXCESS and "B" in unit):
        return _nearest(unit, factor, tolerance=1e-3)
    return None


def _nearest(unit: str, factor: float, tolerance: float) -> str | None:
    if unit in (units.RATIO, units.PERCENT):
        others = [units.RATIO, units.PERCENT]
    else:
        others = list(_with_one_symbol_changed(unit))

    def miss(other: str) -> float:
        return abs(units.factor(unit, other) / factor - 1)

    nearest = min(others, key=miss, default=None)
    return nearest if nearest is not None and miss(nearest) <= tolerance else None


def _with_one_symbol_changed(unit: str) -> Iterator[str]:
    powers = symbols.parse(unit)
    for index, (symbol, exponent) in enumerate(powers):
        for other in units.CURRENT.like(symbol):
            if other not in (units.PERCENT, units.RATIO, *_RARELY_MEANT):
                yield symbols.spell((*powers[:index], (other, exponent), *powers[index + 1 :]))


def _is_a_usual_factor(unit: str, size: float) -> bool:
    if unit in (units.RATIO, units.PERCENT):
        return math.isclose(size, 100)
    return any(math.isclose(size, usual) for usual in (*_PREFIXES, *_CALENDAR))
