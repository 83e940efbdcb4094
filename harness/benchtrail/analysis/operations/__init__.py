"""Operations on values. Every module here registers its own, by the name that formulas use.

The names and their meaning are part of the trail format: add to them, never change them.
"""

from __future__ import annotations

import importlib
import math
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from benchtrail.analysis.value import Gap, Value, as_value, common_method, weakest, worst

Compute = Callable[..., Value]


@dataclass(frozen=True)
class Operation:
    compute: Compute
    """Takes a blank result that has the operands' provenance, then the operands and options."""
    words: str
    """What it does, for the reader of a trail. Options fill its {fields}."""
    takes_gaps: bool


OPERATIONS: dict[str, Operation] = {}


def operation(name: str, words: str, *, takes_gaps: bool = False) -> Callable[[Compute], Compute]:
    def register(compute: Compute) -> Compute:
        OPERATIONS[name] = Operation(compute, words, takes_gaps)
        return compute

    return register


def apply(name: str, *operands: Value | float, **options: Any) -> Value:
    """Computes one node of a formula. A missing operand makes a missing result, for the same reason."""
    values = [as_value(operand) for operand in operands]
    counts = [value.count for value in values if not value.exact]
    blank = Value(
        None,
        values[0].unit,
        {"op": name, **options, "args": [value.formula for value in values]},
        weakest([value.origin for value in values]),
        count=min(filter(None, counts)) if counts and all(counts) else None,
        approximate=any(value.approximate for value in values),
        exact=all(value.exact for value in values),
        status=worst([value.status for value in values]),
        method=common_method([value.method for value in values]),
        notes=tuple(dict.fromkeys(note for value in values for note in value.notes)),
    )
    gap = next((value.gap for value in values if value.gap), None)
    if gap and not OPERATIONS[name].takes_gaps:
        return replace(blank, gap=gap)
    try:
        result = OPERATIONS[name].compute(blank, *values, **options)
    except ZeroDivisionError:
        return replace(blank, gap=Gap("undefined", "This divides by zero, or by a range that holds zero."))
    if result.number is not None and not math.isfinite(result.number):
        return replace(blank, gap=Gap("undefined", "The result is too large to hold."))
    return result


for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
