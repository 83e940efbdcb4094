"""Parts of a value that an author may want to print: its sample count, the ends of its interval, and so on."""

from __future__ import annotations

import math
from dataclasses import replace

from benchtrail.analysis.readers.readings import Gap, Missing
from benchtrail.analysis.statistics import rulings
from benchtrail.analysis.values.registry import operation
from benchtrail.analysis.values.value import Value


@operation("n", "the number of samples behind {0}")
def _count(blank: Value, value: Value) -> Value:
    if value.count is None:
        reason = "The number of samples behind this value is not known."
        return replace(blank, gap=Gap(Missing.UNKNOWN, reason))
    return replace(
        blank, number=value.count, unit="", decimals=0, exact=True, approximate=False, failures=None
    )


@operation(
    "repeats_needed",
    "the number of repeats that would settle {0} against a margin of {margin:g} %, "
    "as one of {comparisons} comparisons,",
)
def _repeats_needed(blank: Value, change: Value, *, margin: float, comparisons: int) -> Value:
    needed = rulings.repeats_needed(change.contrast, margin, comparisons) if change.contrast else None
    if needed is None:
        return replace(blank, gap=Gap(Missing.UNKNOWN, "It takes repeats to tell how many more are needed."))
    return replace(blank, number=needed, unit="", decimals=0, approximate=False, failures=None)


@operation("low", "the lower end of the {spread} of {0}")
def _low(blank: Value, value: Value) -> Value:
    return _end(blank, value, 0)


@operation("high", "the upper end of the {spread} of {0}")
def _high(blank: Value, value: Value) -> Value:
    return _end(blank, value, 1)


def _end(blank: Value, value: Value, side: int) -> Value:
    ends = value.span
    if not ends and value.interval:
        ends = (value.interval.low, value.interval.high)
    if not ends or math.isinf(ends[side]):
        reason = f"{value.text} has no range or interval with that end."
        return replace(blank, gap=Gap(Missing.NO_INTERVAL, reason))
    return replace(blank, number=ends[side], decimals=value.places, signed=value.signed)
