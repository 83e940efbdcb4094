"""Arithmetic and comparisons that can be computed, and probably do not mean what their author thinks."""

from __future__ import annotations

import math
import re

from benchtrail import doubts
from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import units
from benchtrail.analysis.readers.readings import Gap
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


def check_plain_limit(limit: float, unit: str) -> None:
    if limit and unit not in ("", units.RATIO):
        what = f"The plain number {limit:g} is held against a value in {unit}, and read in that unit."
        doubts.state(Doubt(what, f'Give it the unit that you mean, in quotes: "{limit:g} {unit}".'))


def check_share_or_change(formula: Formula, unit: str, limit: str, limit_unit: str) -> None:
    """A ratio of 1.5 is 150 %, and a change of 50 %."""
    is_ratio = unit == units.RATIO and formula["op"] in ("div", "quotient")
    if is_ratio and limit_unit == units.PERCENT:
        what = (
            f'A ratio is held against "{limit}", which could mean that much of the other, or that much more.'
        )
        remedy = 'For a share, add .to("%") to the ratio. For more or less, use change(a, b).'
        doubts.state(Doubt(what, remedy))
    elif formula["op"] == "change" and limit_unit == units.RATIO:
        what = f'A change is held against "{limit}", and a doubling is a change of only 100 %.'
        doubts.state(Doubt(what, "Test the ratio b / a, or write the limit in %."))


def check_condition(gap: Gap | None) -> None:
    if gap:
        what = f"A condition rests on a value that is missing, which is not zero. {gap.reason}"
        doubts.state(Doubt(what, "Ask for that first, as in {% if value.missing %}…{% elif value %}."))


def doubt_survivors(error_rate: str) -> None:
    what = f"A condition rests on the requests that succeeded, and {error_rate} failed."
    remedy = "Test it with meets_slo(…). For the successful requests alone, compare with a given(…)."
    doubts.state(Doubt(what, remedy))
