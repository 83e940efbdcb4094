"""The operations on values, by the name that formulas use. `operations/` fills it.

The names and their meaning are part of the trail format: add to them, never change them.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

_Compute = TypeVar("_Compute", bound=Callable[..., Any])


@dataclass(frozen=True)
class Operation:
    compute: Callable[..., Any]
    """Takes a blank value that has the operands' provenance, then the operands and options. Gives a value."""
    words: str
    """Its result as a noun phrase, for the reader of a trail.

    Operands fill {0}, {1} or {all}, and options their own fields. {spread} is the first one's range or interval.
    """
    takes_gaps: bool


OPERATIONS: dict[str, Operation] = {}


def operation(name: str, words: str, *, takes_gaps: bool = False) -> Callable[[_Compute], _Compute]:
    def register(compute: _Compute) -> _Compute:
        OPERATIONS[name] = Operation(compute, words, takes_gaps)
        return compute

    return register
