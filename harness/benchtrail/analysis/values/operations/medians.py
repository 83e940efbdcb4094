"""The median of several values, which is the level of a stretch of a history."""

from __future__ import annotations

import statistics
from dataclasses import replace

from benchtrail.analysis.values.registry import operation
from benchtrail.analysis.values.value import Value, in_unit
from benchtrail.errors import CheckFailed


@operation("median", "the median of {all}")
def _median(blank: Value, *values: Value) -> Value:
    if any(value.span for value in values):
        raise CheckFailed("A median takes numbers, and no ranges or bounds.", "Leave those values out.")
    first = values[0]
    number = statistics.median(in_unit(value, first.unit).require() for value in values)
    return replace(blank, number=number, count=len(values), better=first.better, digits=first.digits)
