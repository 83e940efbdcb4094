"""Sums and means of any number of values."""

from __future__ import annotations

from collections.abc import Iterable

from benchtrail import doubts
from benchtrail.analysis.metrics import units
from benchtrail.analysis.values import slips
from benchtrail.analysis.values.formula import metric_name, unconverted
from benchtrail.analysis.values.value import Value, apply, as_value
from benchtrail.doubts import Doubt
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring.context import Context
from benchtrail.report.macros.registry import macro
from benchtrail.runs import labels as label_rules

_IF_MEANT = "If it is meant, write it out with the filter sum."


@macro
def total(context: Context, values: Iterable[Value]) -> Value:
    """The sum of any number of values."""
    items = _listed(values)
    if _are_rates_of_one_sweep(items):
        what = "This adds up rates from the levels of one sweep, which never ran at the same time."
        doubts.state(Doubt(what, f"For the highest, use the filter max. {_IF_MEANT}"))
    return _sum(items)


@macro
def mean(context: Context, values: Iterable[Value]) -> Value:
    """The plain mean of some values. It is not for ratios, nor for percentiles other than the median."""
    items = _listed(values)
    if len(items) > 1 and all(slips.is_tail(item.formula) for item in items):
        what = f"A mean of several {metric_name(items[0].formula)} is no percentile of anything."
        doubts.state(
            Doubt(what, f"Repeats pool by themselves, and the filter max gives the worst. {_IF_MEANT}")
        )
    elif len(items) > 1 and all(map(_is_ratio, items)):
        what = "A plain mean of ratios or changes leans upwards: a doubling and a halving give 1.25×."
        doubts.state(Doubt(what, f"Use geomean(…) of the ratios. {_IF_MEANT}"))
    return apply("div", _sum(items), len(items))


@macro
def geomean(context: Context, values: Iterable[Value]) -> Value:
    """The geometric mean, which is the one for ratios."""
    return apply("geomean", *_listed(values))


def _listed(values: Iterable[Value]) -> list[Value]:
    items = [as_value(value) for value in values]
    if not items:
        raise CheckFailed("There are no values to add up.", 'Pass some, such as runs(…).values("requests").')
    results = [item.id for item in items if not item.exact]
    if len(set(results)) < len(results):
        what = "The same value stands twice among these, as it does where two selections overlap."
        doubts.state(Doubt(what, f"Select each run once. {_IF_MEANT}"))
    return items


def _sum(items: list[Value]) -> Value:
    # Added in pairs, so that the formula of a thousand values is ten levels deep and not a thousand.
    while len(items) > 1:
        sums = [items[index] + items[index + 1] for index in range(0, len(items) - 1, 2)]
        if len(items) % 2:
            sums.append(items[-1])
        items = sums
    return items[0]


def _is_ratio(value: Value) -> bool:
    return value.unit == units.RATIO or value.formula["op"] == "change"


def _are_rates_of_one_sweep(items: list[Value]) -> bool:
    if not all(metric_name(item.formula) and "/" in item.unit for item in items):
        return False
    varying = label_rules.varying_names([unconverted(item.formula)["labels"] for item in items])
    return bool(varying) and set(varying) <= set(label_rules.LOADS)
