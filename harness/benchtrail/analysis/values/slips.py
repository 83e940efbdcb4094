"""Arithmetic that can be computed, and probably does not mean what its author thinks."""

from __future__ import annotations

import math
import re

from benchtrail import doubts
from benchtrail.analysis import metrics
from benchtrail.analysis.values.formula import Formula, metric_name
from benchtrail.doubts import Doubt

CELSIUS = "°C"

_NAMES_A_DIFFERENCE = re.compile("rise|delta|diff|above|margin|headroom|stdev")
_BITS_PER_BYTE = 8


def is_temperature(unit: str, formula: Formula) -> bool:
    """A reading, and not a difference of two."""
    name = metric_name(formula)
    return unit == CELSIUS and bool(name) and not _NAMES_A_DIFFERENCE.search(name)


def doubt_scaled_temperature() -> None:
    what = "Zero is an arbitrary point on the Celsius scale, so a ratio or a multiple of a temperature means nothing."
    doubts.state(Doubt(what, "Subtract the two, or take each one's rise above the inlet first."))


def is_tail(formula: Formula) -> bool:
    """Whether it reads a percentile other than the median."""
    _, statistic = metrics.split(metric_name(formula))
    return statistic.startswith("p") and statistic != "p50"


def check_turned_over(formula: Formula, unit: str) -> None:
    name = metric_name(formula)
    if is_tail(formula) or name.endswith((".min", ".max")):
        what = f"In {unit}, {name} lies at the other end: the p90 of a rate is the p10 of the time that it takes."
        doubts.state(
            Doubt(what, f'Take the statistic from the other end, and write (1 / value).to("{unit}").')
        )


def check_bits(plain_factor: float, source: str, target: str) -> None:
    if math.isclose(plain_factor, _BITS_PER_BYTE) and "bit" in target and "bit" not in source:
        what = f'This is multiplied by 8, and .to("{target}") turns bytes into bits once more.'
        doubts.state(Doubt(what, 'Leave the 8 out. If it is a count, write given(8, "", "why").'))
