"""Sums, products and changes, with their units, ranges and intervals."""

from __future__ import annotations

import itertools
import math
import statistics
from collections.abc import Callable
from dataclasses import replace

from benchtrail.analysis.metrics import units
from benchtrail.analysis.readers.readings import Gap, Missing
from benchtrail.analysis.statistics.intervals import Interval
from benchtrail.analysis.values.formula import sources
from benchtrail.analysis.values.registry import operation
from benchtrail.analysis.values.value import Value
from benchtrail.errors import CheckFailed


@operation("add", "sum")
def _add(blank: Value, left: Value, right: Value) -> Value:
    scale = _scale_to_left("add", left, right)
    return _shown_as_sum(_propagate(blank, lambda a, b: a + b * scale, left, right), left, right)


@operation("sub", "first less second")
def _sub(blank: Value, left: Value, right: Value) -> Value:
    scale = _scale_to_left("subtract", left, right)
    return _shown_as_sum(_propagate(blank, lambda a, b: a - b * scale, left, right), left, right)


@operation("mul", "product")
def _mul(blank: Value, left: Value, right: Value) -> Value:
    return _product(units.ORIGINAL, blank, left, right)


@operation("product", "product")
def _product_with_added_units(blank: Value, left: Value, right: Value) -> Value:
    return _product(units.CURRENT, blank, left, right)


@operation("div", "first over second")
def _div(blank: Value, left: Value, right: Value) -> Value:
    return _quotient(units.ORIGINAL, blank, left, right)


@operation("quotient", "first over second")
def _quotient_with_added_units(blank: Value, left: Value, right: Value) -> Value:
    return _quotient(units.CURRENT, blank, left, right)


@operation("change", "change from first to second, in percent of the first")
def _change(blank: Value, before: Value, after: Value) -> Value:
    scale = _scale_to_left("compare", before, after)
    blank = replace(blank, unit=units.PERCENT, signed=True, decimals=1, better=after.better)
    result = _propagate(blank, lambda a, b: (b * scale / a - 1) * math.copysign(100, a), before, after)
    return _guard_divisor(result, before)


@operation("geomean", "geometric mean")
def _geometric_mean(blank: Value, *values: Value) -> Value:
    if any(value.span or value.require() <= 0 for value in values):
        raise CheckFailed(
            "A geometric mean takes numbers above zero, and no ranges.", "Pass ratios, such as b / a."
        )
    scales = [_scale_to_left("average", values[0], value) for value in values]

    def mean_of(*numbers: float) -> float:
        scaled = [number * scale for number, scale in zip(numbers, scales, strict=True)]
        # The end of an interval may reach zero.
        return statistics.geometric_mean(scaled) if min(scaled) > 0 else 0.0

    return _propagate(blank, mean_of, *values)


@operation("neg", "negated")
def _neg(blank: Value, value: Value) -> Value:
    return _propagate(replace(blank, decimals=value.decimals), lambda a: -a, value)


@operation("abs", "without its sign")
def _abs(blank: Value, value: Value) -> Value:
    sign = math.copysign(1, value.require())
    result = _propagate(replace(blank, decimals=value.decimals), lambda a: a * sign, value)
    if result.interval and result.interval.low < 0:
        high = max(result.interval.high, -result.interval.low)
        result = replace(result, interval=replace(result.interval, low=0.0, high=high))
    if result.span and result.span[0] < 0:
        result = replace(result, span=(0.0, max(result.span[1], -result.span[0])))
    return result


@operation("to", "converted to {unit}")
def _to(blank: Value, value: Value, *, unit: str) -> Value:
    scale = units.factor(value.unit, unit)
    shift = math.log10(scale)
    # Moving the decimal point keeps the digits that the figure was published with.
    decimals = None
    if value.decimals is not None and shift % 1 == 0:
        decimals = max(value.decimals - int(shift), 0)
    blank = replace(blank, unit=unit, decimals=decimals, better=value.better, signed=value.signed)
    result = _propagate(blank, lambda a: a * scale.numerator / scale.denominator, value)
    if decimals and value.decimals == 0 and not value.span:
        written = f"{result.require():.{decimals}f}".rstrip("0")
        result = replace(result, decimals=len(written.partition(".")[2]))
    return result


def _product(system: units.System, blank: Value, left: Value, right: Value) -> Value:
    unit, scale = system.product(left.unit, right.unit, 1)
    result = _propagate(replace(blank, unit=unit), lambda a, b: a * b * float(scale), left, right)
    if scale == 1 and left.decimals == right.decimals == 0:
        return replace(result, decimals=0)
    return result


def _quotient(system: units.System, blank: Value, left: Value, right: Value) -> Value:
    unit, scale = system.product(left.unit, right.unit, -1)
    result = _propagate(replace(blank, unit=unit), lambda a, b: a / b * float(scale), left, right)
    return _guard_divisor(result, right)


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


def _propagate(blank: Value, function: Callable[..., float], *operands: Value) -> Value:
    numbers = [operand.require() for operand in operands]
    result = replace(blank, number=function(*numbers))
    if not any(operand.span for operand in operands):
        return replace(result, interval=_interval(function, operands, numbers))
    ends = [operand.span or (number,) for operand, number in zip(operands, numbers, strict=True)]
    corners = [function(*corner) for corner in itertools.product(*ends)]
    low = min(corners)
    high = max(corners)
    if any(map(math.isnan, corners)) or (math.isinf(low) and math.isinf(high)):
        return replace(blank, gap=Gap(Missing.UNBOUNDED, "These bounds leave the result open at both ends."))
    return replace(result, span=(low, high))


def _interval(
    function: Callable[..., float], operands: tuple[Value, ...], numbers: list[float]
) -> Interval | None:
    """Moves each operand to the ends of its interval, and combines how far the result follows."""
    uncertain = [(index, operand) for index, operand in enumerate(operands) if not operand.exact]
    if not uncertain:
        return None
    centre = function(*numbers)
    below = []
    above = []
    scopes = set()
    for index, operand in uncertain:
        # Leaving out an operand whose error is unknown would claim more certainty than there is.
        if operand.interval is None:
            return None
        before = numbers[:index]
        after = numbers[index + 1 :]
        try:
            at_low = function(*before, operand.interval.low, *after)
            at_high = function(*before, operand.interval.high, *after)
        except ZeroDivisionError:
            return None
        below.append(max(centre - min(at_low, at_high), 0.0))
        above.append(max(max(at_low, at_high) - centre, 0.0))
        scopes.add(operand.interval.scope)
    paths = []
    for _, operand in uncertain:
        paths += sources(operand.formula)
    # Errors of separate runs add in quadrature. Within one run they may move together, so they add up.
    if len(set(paths)) < len(paths):
        down = math.fsum(below)
        up = math.fsum(above)
    else:
        down = math.hypot(*below)
        up = math.hypot(*above)
    return Interval(centre - down, centre + up, "repeats" if scopes == {"repeats"} else "run")
