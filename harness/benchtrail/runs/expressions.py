"""Arithmetic on a run's metrics, written as text: "price / output_throughput [$/Mtok]"."""

from __future__ import annotations

import ast
import math
import operator
import re
from dataclasses import dataclass, replace

from benchtrail.analysis.metrics import units
from benchtrail.analysis.values.value import Value
from benchtrail.errors import CheckFailed
from benchtrail.runs import frames
from benchtrail.runs.run import Run

_NAME = re.compile(r"`([^`]+)`|(?<![\w.])[^\W\d]\w*(?:\.\w+)*")
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_CURRENCIES = ("$", "€", "£")
_MOST_CHARACTERS = 400
_TRENDS = {"higher": 1, "lower": -1}
_DIRECTIONS: dict[int | None, str] = {1: "higher", -1: "lower"}


@dataclass(frozen=True)
class _Term:
    value: Value | float
    trend: int | None
    """1 if more of it is better and -1 if less is; 0 for a constant or a setting; None if it is not known."""

    @property
    def sign(self) -> int:
        number = self.value.number if isinstance(self.value, Value) else self.value
        return -1 if (number or 0) < 0 else 1

    def trend_times(self, sign: int) -> int | None:
        return None if self.trend is None else self.trend * sign


class Expression:
    def __init__(self, written: str) -> None:
        self._written = written
        text, self._unit = frames.name_and_unit(written.strip())
        self.names: list[str] = []
        """Of the metrics and labels that it reads."""
        if len(text) > _MOST_CHARACTERS:
            raise self._unreadable()
        try:
            # Python's parser never sees a name, since "ttft.p99.9" is none to it.
            self._tree = ast.parse(_NAME.sub(self._stand_in, text), mode="eval").body
        except (SyntaxError, ValueError) as error:
            raise self._unreadable() from error
        if not self.names:
            raise CheckFailed(
                f'"{written}" names no metric.', 'Declare a number with given(0.4, "$/h", "the reason").'
            )

    def of(self, run: Run) -> Value:
        term = self._term(self._tree, run)
        value = term.value
        assert isinstance(value, Value)
        if value.missing:
            return replace(value, unit=self._unit)
        direction = _DIRECTIONS.get(term.trend, "")
        unit = self._unit
        if currency := _currency_of_a_token(value.unit):
            direction = "lower"
            unit = unit or ("" if value.unit.endswith(("/Mtok", "/ktok")) else f"{currency}/Mtok")
        if unit and units.are_inverse_rates(value.unit, unit):
            direction = _DIRECTIONS.get(-_TRENDS.get(direction, 0), "")
        return replace(value.to(unit) if unit else value, better=direction)

    def _stand_in(self, name: re.Match[str]) -> str:
        self.names.append(name[1] or name[0])
        return f"name{len(self.names) - 1}"

    def _term(self, node: ast.expr, run: Run) -> _Term:
        match node:
            case ast.Name(id=stand_in) if stand_in.removeprefix("name").isdigit():
                return _read(run, self.names[int(stand_in.removeprefix("name"))])
            case ast.Constant(value=int() | float() as number) if 0 < number < math.inf:
                return _Term(number, 0)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                term = self._term(operand, run)
                return _Term(-term.value, term.trend_times(-1))
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
                return _combined(self._term(left, run), sign, self._term(right, run))
        raise self._unreadable()

    def _unreadable(self) -> CheckFailed:
        return CheckFailed(
            f"{self._written!r:.120} cannot be read as a formula.",
            "Use names, numbers other than zero, + - * / and brackets, and end with a unit if you like: "
            '"price / output_throughput [$/Mtok]". Put a name that has other signs between backticks.',
        )


def _read(run: Run, name: str) -> _Term:
    value = run[name] if name in run.labels or name in run.notes else run.value(name)
    if not isinstance(value, Value):
        raise CheckFailed(
            f'"{name}" is "{value}", which is not a number.',
            f'To give each {name} a number, assign a mapping: price={{"{value}": given(…), …}}.',
        )
    return _Term(value, 0 if value.exact else _TRENDS.get(value.better))


def _combined(left: _Term, sign: ast.operator, right: _Term) -> _Term:
    """It has a good direction if each side's moves it the same way."""
    if isinstance(sign, ast.Add | ast.Sub):
        trends = {left.trend, right.trend_times(1 if isinstance(sign, ast.Add) else -1)}
    else:
        power = 1 if isinstance(sign, ast.Mult) else -1
        trends = {left.trend_times(right.sign), right.trend_times(left.sign * power)}
    moving = trends - {0} or {0}
    return _Term(_OPERATORS[type(sign)](left.value, right.value), moving.pop() if len(moving) == 1 else None)


def _currency_of_a_token(unit: str) -> str | None:
    """If this is the unit of what a token costs."""
    return next((currency for currency in _CURRENCIES if units.convertible(unit, f"{currency}/tok")), None)
