"""The least or the greatest of some values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from benchtrail.analysis.values.formula import Formula
from benchtrail.analysis.values.registry import operation
from benchtrail.analysis.values.value import Value


@operation("min", "the least of {all}")
def _least(blank: Value, *values: Value) -> Value:
    return replace(min(values), formula=blank.formula, origin=blank.origin)


@operation("max", "the greatest of {all}")
def _greatest(blank: Value, *values: Value) -> Value:
    return replace(max(values), formula=blank.formula, origin=blank.origin)


class _Picked(dict[str, Any]):
    """The formula of the value that was picked, which remembers the others."""

    choice: Formula


def picked(winner: Value, by: Literal["min", "max"], among: Sequence[Value]) -> Value:
    """The same value, with the same trail. On other runs another of them may win."""
    formula = _Picked(winner.formula)
    formula.choice = {"op": by, "args": [value.formula for value in among]}
    return replace(winner, formula=formula)


def with_choices(formula: Formula) -> Formula:
    """With every value that was picked replaced by the choice itself."""
    if isinstance(formula, _Picked):
        formula = formula.choice
    if "args" not in formula:
        return formula
    return {**formula, "args": [with_choices(argument) for argument in formula["args"]]}
