"""Sums, products and changes, with their units, ranges and intervals."""

from __future__ import annotations

import math
from dataclasses import replace
from statistics import geometric_mean

from benchtrail.analysis.metrics import units
from benchtrail.analysis.values import comparing
from benchtrail.analysis.values.comparing import Sides
from benchtrail.analysis.values.formula import STATISTICS
from benchtrail.analysis.values.propagation import propagate
from benchtrail.analysis.values.registry import operation
from benchtrail.analysis.values.value import Value
from benchtrail.errors import CheckFailed


@operation("add", "the sum of {all}")
def _add(blank: Value, left: Value, right: Value) -> Value:
    scale = _scale_to_left("add", left, right)
    return _shown_as_sum(propagate(blank, lambda a, b: a + b * scale, left, right), left, right)


@operation("sub", "{0} minus {1}")
def _sub(blank: Value, left: Value, right: Value, *, statistics: int = 1) -> Value:
    scale = _scale_to_left("subtract", left, right)
    result = _shown_as_sum(propagate(blank, lambda a, b: a - b * scale, left, right), left, right)
    if statistics == STATISTICS:
        return comparing.as_difference(result, Sides(right, left, 1 / scale))
    return result


@operation("mul", "the product of {all}")
def _mul(blank: Value, left: Value, right: Value) -> Value:
    return _product(units.ORIGINAL, blank, left, right)


@operation("product", "the product of {all}")
def _product_with_added_units(blank: Value, left: Value, right: Value) -> Value:
    return _product(units.CURRENT, blank, left, right)


@operation("div", "{0} divided by {1}")
def _div(blank: Value, left: Value, right: Value, *, statistics: int = 1) -> Value:
    return _quotient(units.ORIGINAL, blank, left, right, statistics)


@operation("quotient", "{0} divided by {1}")
def _quotient_with_added_units(blank: Value, left: Value, right: Value, *, statistics: int = 1) -> Value:
    return _quotient(units.CURRENT, blank, left, right, statistics)


@operation("change", "the change from {0} to {1}", takes_gaps=True)
def _change(blank: Value, before: Value, after: Value, *, statistics: int = 1) -> Value:
    if statistics == STATISTICS:
        before = comparing.standing_for_its_repeats(before)
        after = comparing.standing_for_its_repeats(after)
    if gap := before.gap or after.gap:
        return replace(blank, gap=gap)
    scale = _scale_to_left("compare", before, after)
    blank = replace(blank, unit=units.PERCENT, signed=True, decimals=1, better=after.better)
    result = propagate(blank, lambda a, b: (b * scale / a - 1) * math.copysign(100, a), before, after)
    result = _guard_divisor(result, before)
    if statistics == STATISTICS:
        return comparing.as_change(result, Sides(before, after, scale))
    return result


@operation("geomean", "the geometric mean of {all}")
def _geometric_mean(blank: Value, *values: Value) -> Value:
    if any(value.span or value.require() <= 0 for value in values):
        raise CheckFailed(
            "A geometric mean takes numbers above zero, and no ranges.", "Pass ratios, such as b / a."
        )
    scales = [_scale_to_left("average", values[0], value) for value in values]

    def mean_of(*numbers: float) -> float:
        scaled = [number * scale for number, scale in zip(numbers, scales, strict=True)]
        # The end of an interval may reach zero.
        return geometric_mean(scaled) if min(scaled) > 0 else 0.0

    return propagate(blank, mean_of, *values)


@operation("neg", "the negative of {0}")
def _neg(blank: Value, value: Value) -> Value:
    return propagate(replace(blank, decimals=value.decimals), lambda a: -a, value)


@operation("abs", "{0} without its sign")
def _abs(blank: Value, value: Value) -> Value:
    sign = math.copysign(1, value.require())
    result = propagate(replace(blank, decimals=value.decimals), lambda a: a * sign, value)
    if result.interval and result.interval.low < 0:
        high = max(result.interval.high, -result.interval.low)
        result = replace(result, interval=replace(result.interval, low=0.0, high=high))
    if result.span and result.span[0] < 0:
        result = replace(result, span=(0.0, max(result.span[1], -result.span[0])))
    return result


@operation("to", "{0} in {unit}")
def _to(blank: Value, value: Value, *, unit: str) -> Value:
    scale = units.factor(value.unit, unit)
    shift = math.log10(scale)
    # Moving the decimal point keeps the digits that the figure was published with.
    decimals = None
    if value.decimals is not None and shift % 1 == 0:
        decimals = max(value.decimals - int(shift), 0)
    blank = replace(blank, unit=unit, decimals=decimals, better=value.better, signed=value.signed)
    result = propagate(blank, lambda a: a * scale.numerator / scale.denominator, value)
    result = replace(result, margin=value.margin)
    if decimals and value.decimals == 0 and not value.span:
        written = f"{result.require():.{decimals}f}".rstrip("0")
        result = replace(result, decimals=len(written.partition(".")[2]))
    return result


def _product(system: units.System, blank: Value, left: Value, right: Value) -> Value:
    unit, scale = system.product(left.unit, right.unit, 1)
    result = propagate(replace(blank, unit=unit), lambda a, b: a * b * float(scale), left, right)
    if scale == 1 and left.decimals == right.decimals == 0:
        return replace(result, decimals=0)
    return result


def _quotient(system: units.System, blank: Value, left: Value, right: Value, statistics: int) -> Value:
    unit, scale = system.product(left.unit, right.unit, -1)
    result = propagate(replace(blank, unit=unit), lambda a, b: a / b * float(scale), left, right)
    result = _guard_divisor(result, right)
    if statistics == STATISTICS:
        to_right = float(units.factor(left.unit, right.unit))
        return comparing.as_ratio(result, Sides(right, left, to_right), neutral=float(scale) / to_right)
    return result


def _scale_to_left(verb: str, left: Value, right: Value) -> float:
    """The factor that brings `right` into the unit of `left`."""
    one_is_percent = (left.unit == units.PERCENT) != (right.unit == units.PERCENT)
    if one_is_percent or not units.convertible(right.unit, left.unit):
        raise CheckFailed(
            f"Cannot {verb} unlike units: {units.describe(left.unit)} and {units.describe(right.unit)}.",
            "Use values of one kind. A plain number gets a unit from given(number, unit, why).",
        )
    return float(units.factor(right.unit, left.unit))


def _shown_as_sum(result: Value, left: Value, right: Value) -> Value:
    if left.unit == right.unit and left.decimals is not None and right.decimals is not None:
        return replace(result, decimals=max(left.decimals, right.decimals))
    return replace(result, unit=left.unit or right.unit)


def _guard_divisor(result: Value, divisor: Value) -> Value:
    if divisor.span and divisor.span[0] <= 0 <= divisor.span[1]:
        raise ZeroDivisionError
    if divisor.interval and divisor.interval.low <= 0 <= divisor.interval.high:
        return replace(result, interval=None)
    return result
