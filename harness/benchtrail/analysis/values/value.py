"""A number that carries its unit, sample count, interval, origin and formula through arithmetic."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from numbers import Integral, Real
from typing import Any, cast

from benchtrail import doubts
from benchtrail.analysis.metrics import display, hand_conversion, scales, units
from benchtrail.analysis.readers.readings import Gap, Missing
from benchtrail.analysis.records.provenance import GIVEN, Status, weakest, worst
from benchtrail.analysis.statistics.contrasts import Contrast
from benchtrail.analysis.statistics.intervals import Interval
from benchtrail.analysis.values import slips
from benchtrail.analysis.values.formula import STATISTICS, Formula, trail_id
from benchtrail.analysis.values.registry import OPERATIONS
from benchtrail.analysis.values.repeats import Repeat
from benchtrail.errors import CheckFailed

ASSUMES = "Assumes "
"""How the note of an assumption begins."""
HIGH_ERROR_PERCENT = 1.0
"""More than this fails a run that is measured here, unless its study allows more."""


@dataclass(frozen=True, eq=False)
class Failures:
    """The failed requests of the run behind a latency or a rate."""

    rate: Value
    """In percent."""
    left_out: bool
    """True for a latency, which knows only the requests that succeeded. A throughput is lowered by the others."""

    @property
    def is_high(self) -> bool:
        return self.rate.require() > HIGH_ERROR_PERCENT


@dataclass(frozen=True)
class Compared:
    """What a change, a ratio or a difference knows of its two sides. Arithmetic on it keeps this."""

    neutral: float
    """The number that the value would be if they were equal."""
    contrast: Contrast | None = None
    provisional: bool = False
    margin: float | None = None
    sides: frozenset[str] = frozenset()
    """Their ids."""


@dataclass(frozen=True, eq=False, repr=False)
class Value:
    number: float | None
    unit: str
    formula: Formula
    origin: str
    count: int | None = None
    """Samples behind it; None where that is not known."""
    interval: Interval | None = None
    span: tuple[float, float] | None = None
    """A published range, whose `number` is its middle; or a bound, with one end infinite."""
    approximate: bool = False
    exact: bool = False
    """True for labels, settings and assumptions, which have no sampling error."""
    status: Status = "ok"
    method: str = ""
    """How it was obtained, where that decides what it can be compared with."""
    notes: tuple[str, ...] = ()
    gap: Gap | None = None
    failures: Failures | None = None
    better: str = ""
    margin: float | None = None
    """The least change in it that counts, in percent, where its study sets one."""
    repeats: tuple[Repeat, ...] = ()
    compared: Compared | None = None
    digits: int = 3
    decimals: int | None = None
    """Decimal places shown, where a source or the author fixed them."""
    signed: bool = False
    unit_shown: bool = True
    plain_factor: float = 1.0
    """All that an author's plain numbers have multiplied it by, which may add up to a conversion."""

    @cached_property
    def id(self) -> str:
        return trail_id(self.formula)

    @property
    def value(self) -> float | None:
        """The bare number, unrounded and untraced."""
        return self.number

    @property
    def missing(self) -> bool:
        return self.number is None

    @property
    def open_side(self) -> int:
        """1 if it is only a bound and may be any higher, -1 if it may be any lower, and otherwise 0."""
        low, high = self.span or (0, 0)
        return math.isinf(high) - math.isinf(low)

    @property
    def contrast(self) -> Contrast | None:
        return self.compared.contrast if self.compared else None

    @property
    def high_error_rate(self) -> Value | None:
        """What must stand beside it wherever it is shown."""
        return self.failures.rate if self.failures and self.failures.is_high else None

    @property
    def of_survivors(self) -> bool:
        """Whether it leaves out many failed requests, as a latency does."""
        return self.failures is not None and self.failures.is_high and self.failures.left_out

    def require(self) -> float:
        """The number, or the error that says why there is none."""
        if self.number is None:
            assert self.gap
            raise CheckFailed(self.gap.reason, self.gap.remedy)
        return self.number

    @cached_property
    def places(self) -> int:
        if self.decimals is not None:
            return self.decimals
        return display.decimals_for(self.require(), self.digits)

    @cached_property
    def text(self) -> str:
        text = self._spell(self.require())
        if self.span:
            text = self._spell_span(*self.span)
        if self.approximate:
            text = f"~{text}" if text[0].isdigit() else f"~ {text}"
        return display.with_unit(text, self.unit) if self.unit_shown else text

    @property
    def interval_text(self) -> str:
        if not self.interval:
            return ""
        ends = f"{self._spell(self.interval.low)} to {self._spell(self.interval.high)}"
        return display.with_unit(ends, self.unit)

    def _spell(self, number: float) -> str:
        return display.spell(number, self.places, signed=self.signed)

    def _spell_span(self, low: float, high: float) -> str:
        if math.isinf(high):
            return f"≥ {self._spell(low)}"
        if math.isinf(low):
            return f"≤ {self._spell(high)}"
        if low < 0 or self.signed:
            return f"{self._spell(low)} to {self._spell(high)}"
        return f"{self._spell(low)}–{self._spell(high)}"

    def round(self, decimals: int = 0) -> Value:
        """The same value shown with so many decimal places. Later arithmetic still uses every digit."""
        if not isinstance(decimals, int) or abs(decimals) > 12:
            raise CheckFailed(f"Cannot round to {decimals!r} places.", "Give a whole number up to 12.")
        return replace(self, decimals=decimals)

    @property
    def bare(self) -> Value:
        """The same value shown without its unit."""
        return altered(self, unit_shown=False)

    def to(self, unit: str) -> Value:
        """The same value in another unit. A rate may also be turned over, as from tok/s to ms/tok.

        With "auto", a time or a size is given in the unit that suits it.
        """
        if not isinstance(unit, str):
            raise CheckFailed(f"{unit!r} is not a unit.", 'Write it in quotes, as in .to("s").')
        if unit == scales.AUTO:
            return in_unit(self, scales.unit_for(self.number or 0, self.unit))
        unit = units.normal(unit)
        if units.are_inverse_rates(self.unit, unit):
            slips.check_turned_over(self.formula, unit)
            return apply("to", apply("div", 1, self), unit=unit)
        slips.check_bits(self.plain_factor, self.unit, unit)
        return apply("to", self, unit=unit)

    @property
    def n(self) -> Value:
        """The sample count, as a traced value."""
        return apply("n", self)

    @property
    def low(self) -> Value:
        """The lower end of its range or interval."""
        return apply("low", self)

    @property
    def high(self) -> Value:
        """The upper end of its range or interval."""
        return apply("high", self)

    def in_my_unit(self, other: Limit) -> float:
        """A limit as a number in this value's unit. A plain number is taken to be in it already."""
        limit = as_limit(other)
        if not isinstance(other, Value) and not limit.unit:
            slips.check_plain_limit(limit.require(), self.unit)
            return limit.require()
        common_method([self.method, limit.method])
        if isinstance(other, str):
            slips.check_share_or_change(self.formula, self.unit, other, limit.unit)
        if limit.unit == self.unit:
            return limit.require()
        return float(Fraction(repr(limit.require())) * units.factor(limit.unit, self.unit))

    def _compared_with(self, other: Limit) -> float:
        if self.failures and self.of_survivors and not isinstance(other, Value):
            slips.doubt_survivors(self.failures.rate.text)
        return self.in_my_unit(other)

    def __add__(self, other: Value | float) -> Value:
        return apply("add", self, other)

    def __radd__(self, other: float) -> Value:
        # sum() and Jinja's sum filter start from a plain zero.
        return self if other == 0 else apply("add", other, self)

    def __sub__(self, other: Value | float) -> Value:
        return _apply_to_pair("sub", self, as_value(other))

    def __rsub__(self, other: float) -> Value:
        return apply("sub", other, self)

    def __mul__(self, other: Value | float) -> Value:
        return _multiply(self, other, 1)

    def __rmul__(self, other: float) -> Value:
        return _multiply(other, self, 1)

    def __truediv__(self, other: Value | float) -> Value:
        return _multiply(self, other, -1)

    def __rtruediv__(self, other: float) -> Value:
        return _multiply(other, self, -1)

    def __pow__(self, other: object) -> Value:
        raise CheckFailed(
            "A value cannot be raised to a power.", "For the mean of ratios, use geomean(values)."
        )

    def __neg__(self) -> Value:
        return apply("neg", self)

    def __abs__(self) -> Value:
        return apply("abs", self)

    def __round__(self, decimals: int | None = None) -> Value:
        return self.round(decimals or 0)

    def __float__(self) -> float:
        return float(self.require())

    def __int__(self) -> int:
        return int(self.require())

    def __bool__(self) -> bool:
        slips.check_condition(self.gap)
        return bool(self.number)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Value):
            comparable = not other.missing and units.convertible(self.unit, other.unit)
            return comparable and self.number == self.in_my_unit(other)
        is_quantity = isinstance(other, str) and self.unit and units.quantity(other)
        if not is_quantity and not isinstance(other, Real):
            return False
        slips.check_condition(self.gap)
        if isinstance(other, str):
            return self.number == self.in_my_unit(other)
        if self.number == other:
            return True
        slips.check_plain_limit(float(cast(Real, other)), self.unit)
        return False

    def __hash__(self) -> int:
        return hash(self.number)

    def __lt__(self, other: Limit) -> bool:
        return self.require() < self._compared_with(other)

    def __le__(self, other: Limit) -> bool:
        return self.require() <= self._compared_with(other)

    def __gt__(self, other: Limit) -> bool:
        return self.require() > self._compared_with(other)

    def __ge__(self, other: Limit) -> bool:
        return self.require() >= self._compared_with(other)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Value {self.gap.word if self.gap else self.text} ({self.origin})>"


Limit = Value | float | str
"""What a value can be held against: another, a plain number, or text such as "1 s"."""


_WORKED_OUT = [name for name, member in vars(Value).items() if isinstance(member, cached_property)]


def altered(value: Value, **changes: object) -> Value:
    """`dataclasses.replace` in a tenth of the time, for the steps that every value of a large site takes."""
    copy = object.__new__(Value)
    fields = copy.__dict__
    fields.update(value.__dict__, **changes)
    for name in _WORKED_OUT:
        if name != "id" or "formula" in changes:
            fields.pop(name, None)
    return copy


def as_limit(limit: Limit) -> Value:
    if not isinstance(limit, str):
        return as_value(limit)
    quantity = units.quantity(limit)
    if quantity is None:
        raise CheckFailed(
            f'"{limit}" is not a number with a unit.', 'Write it as "1.5 s", "25 %" or "1,000 ms".'
        )
    number, unit = quantity
    return given(number, unit, "a limit")


def _multiply(left: Value | float, right: Value | float, power: int) -> Value:
    """An author's `*`, or with a power of -1, `/`."""
    first, second = as_value(left), as_value(right)
    pair = (first.unit, second.unit)
    name = "mul" if power == 1 else "div"
    if units.CURRENT.product(*pair, power) != units.ORIGINAL.product(*pair, power):
        name = "product" if power == 1 else "quotient"
    result = apply(name, first, second) if power == 1 else _apply_to_pair(name, first, second)
    if result.missing:
        return result
    if _scales_a_temperature(first, second, power):
        slips.doubt_scaled_temperature()
    if power == 1:
        factor = _plain_factor(left) * _plain_factor(right)
    else:
        factor = _plain_factor(left) / (_plain_factor(right) or 1)
    if doubt := hand_conversion.doubt_about(result.unit, factor):
        doubts.state(doubt)
        return result
    return replace(result, plain_factor=factor)


def _apply_to_pair(name: str, left: Value, right: Value) -> Value:
    """A difference or a ratio of two measurements of one kind is a comparison."""
    are_alike = units.convertible(left.unit, right.unit) and bool(left.unit) == bool(right.unit)
    if are_alike and not left.exact and not right.exact:
        return apply(name, left, right, statistics=STATISTICS)
    return apply(name, left, right)


def _scales_a_temperature(left: Value, right: Value, power: int) -> bool:
    """By a plain number or by another. A temperature for each watt is somebody's own measure."""
    if not any(slips.is_temperature(value.unit, value.formula) for value in (left, right)):
        return False
    return "" in (left.unit, right.unit) or (power == -1 and left.unit == right.unit)


def percent_change(before: Value, after: Value) -> Value:
    return apply("change", before, after, statistics=STATISTICS)


def change(before: Value, after: Value) -> Value:
    """In percent of the first, as an author asks for it."""
    result = percent_change(before, after)
    if not result.missing and isinstance(before, Value) and slips.is_temperature(before.unit, before.formula):
        slips.doubt_scaled_temperature()
    return result


def _plain_factor(operand: Value | float) -> float:
    return operand.plain_factor if isinstance(operand, Value) else float(operand)


def in_unit(value: Value, unit: str) -> Value:
    """Unlike `value.to(unit)`, this adds no step to the formula of a value that has the unit already."""
    return value if value.unit == unit else value.to(unit)


def as_value(operand: object) -> Value:
    """A value as it is, and a plain number as a constant of the formula."""
    if isinstance(operand, Value):
        return operand
    if isinstance(operand, bool) or not isinstance(operand, Real) or not math.isfinite(operand):
        raise CheckFailed(
            f"{operand!r} is not a number.",
            "Use a value such as run(…).ttft.p50, a given(…) or a plain number.",
        )
    # A data frame gives NumPy's numbers, which JSON cannot hold.
    operand = int(operand) if isinstance(operand, Integral) else float(operand)
    formula = {"op": "number", "value": operand}
    decimals = 0 if operand == int(operand) else display.decimals_in(repr(operand))
    return Value(operand, "", formula, GIVEN, exact=True, decimals=decimals)


def given(number: float, unit: str, why: str) -> Value:
    """A number that is an assumption, not a result. It is shown as one, with `why`."""
    if isinstance(number, Value) or not isinstance(unit, str) or not isinstance(why, str) or not why.strip():
        raise CheckFailed(
            "given() takes a plain number, its unit and the reason for it.",
            'Write it as given(8000, "tok", "a typical RAG prompt"); "" is no unit.',
        )
    formula = {"op": "given", "value": number, "unit": units.normal(unit), "why": why}
    value = replace(as_value(number), unit=units.normal(unit), formula=formula)
    return replace(value, notes=(f"{ASSUMES}{value.text}: {why.rstrip('.')}.",))


def common_method(methods: list[str]) -> str:
    """Values that were obtained in different ways refuse to be pooled, combined or compared."""
    distinct = list(dict.fromkeys(method for method in methods if method))
    if len(distinct) > 1:
        raise CheckFailed(
            f'These values come from different methods: "{distinct[0]}" and "{distinct[1]}".',
            "Use only values that were obtained the same way.",
        )
    return distinct[0] if distinct else ""


def apply(name: str, *operands: Value | float, **options: Any) -> Value:
    """Computes one node of a formula. A missing operand makes a missing result, for the same reason."""
    operation = OPERATIONS[name]
    values = [as_value(operand) for operand in operands]
    blank = _blank({"op": name, **options, "args": [value.formula for value in values]}, values)
    gaps = [value.gap for value in values if value.gap]
    if gaps and not operation.takes_gaps:
        return replace(blank, gap=gaps[0])
    try:
        result: Value = operation.compute(blank, *values, **options)
    except ZeroDivisionError:
        reason = "This divides by zero, or by a range that holds zero."
        return replace(blank, gap=Gap(Missing.UNDEFINED, reason))
    if result.number is not None and not math.isfinite(result.number):
        return replace(blank, gap=Gap(Missing.UNDEFINED, "The result is too large to hold."))
    return result


def _blank(formula: Formula, operands: list[Value]) -> Value:
    """A result without a number yet, which has what it inherits from its operands."""
    counts = [value.count or 0 for value in operands if not value.exact]
    notes: list[str] = []
    for value in operands:
        notes += value.notes
    return Value(
        None,
        operands[0].unit,
        formula,
        weakest(value.origin for value in operands),
        count=min(counts, default=0) or None,
        approximate=any(value.approximate for value in operands),
        exact=all(value.exact for value in operands),
        status=worst(value.status for value in operands),
        method=common_method([value.method for value in operands]),
        notes=tuple(dict.fromkeys(notes)),
        failures=_worst([value.failures for value in operands if value.failures]),
    )


def _worst(failures: list[Failures]) -> Failures | None:
    if not failures:
        return None
    highest = max(failures, key=lambda each: each.rate.require())
    return replace(highest, left_out=any(each.left_out and each.is_high for each in failures))
