"""The test behind a claim in words. Its numbers are in the unit of the value."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from benchtrail.analysis.metrics import display
from benchtrail.analysis.values.formula import Formula
from benchtrail.analysis.values.value import Value


@dataclass(frozen=True)
class ClaimTest:
    about: float | None = None
    margin: float | None = None
    above: float | None = None
    below: float | None = None
    between: tuple[float, float] | None = None

    def holds(self, value: Value) -> bool:
        """A range or a bound bears a claim out only if all of it does."""
        low, high = value.span or (value.require(), value.require())
        # ">=80" is what a source writes for "above 80", so a bound may touch the threshold.
        touches = value.span is not None
        slack = (self.margin or 0) * (1 + 1e-9)
        if self.about is not None and not (self.about - slack <= low and high <= self.about + slack):
            return False
        if self.above is not None and not (low > self.above or (touches and low == self.above)):
            return False
        if self.below is not None and not (high < self.below or (touches and high == self.below)):
            return False
        return self.between is None or (self.between[0] <= low and high <= self.between[1])

    def could_hold(self, low: float, high: float) -> bool:
        """Whether any number from `low` to `high` passes."""
        if self.about is not None:
            low = max(low, self.about - (self.margin or 0))
            high = min(high, self.about + (self.margin or 0))
        if self.between is not None:
            low = max(low, self.between[0])
            high = min(high, self.between[1])
        is_above = self.above is None or high > self.above
        is_below = self.below is None or low < self.below
        return low <= high and is_above and is_below

    def words(self, unit: str, measured: Mapping[str, str] | None = None) -> str:
        """`measured` has words for the limits that came from data, by their names in a `Retest`."""

        def spell(name: str, number: float) -> str:
            if measured and name in measured:
                return measured[name]
            digits = f"{number:,.6g}".replace("-", "−")
            if name == "within" and unit == "%":
                return f"{digits} percentage point{'' if digits == '1' else 's'}"
            return display.with_unit(digits, unit)

        parts = []
        if self.about is not None:
            parts.append(f"within {spell('within', self.margin or 0)} of {spell('about', self.about)}")
        if self.above is not None:
            parts.append(f"above {spell('above', self.above)}")
        if self.below is not None:
            parts.append(f"below {spell('below', self.below)}")
        if self.between is not None:
            low, high = self.between
            if low == high:
                parts.append(f"exactly {spell('low', low)}")
            else:
                parts.append(f"between {spell('low', low)} and {spell('high', high)}")
        return " and ".join(parts)


@dataclass(frozen=True)
class Retest:
    """What it takes, beyond its formula and its test, to try a claim on other runs."""

    formula: Formula | None = None
    """Where the page picked the least or the greatest of some values: the formula with all of them."""
    limits: dict[str, Formula] = field(default_factory=dict)
    """Those that were measured: `about`, `within`, `above`, `below`, and the `low` and `high` of `between`."""
    share: float | None = None
    """Of a measured `about`, where that is how the tolerance was given."""
    margin: float | None = None
    as_measured: bool = False

    def with_limits(self, test: ClaimTest, limits: Mapping[str, float]) -> ClaimTest:
        """`limits` are the numbers that the formulas of the same names give now."""
        about = limits.get("about", test.about)
        margin = abs(limits["within"]) if "within" in limits else test.margin
        if about is not None and self.share is not None:
            margin = abs(about) * self.share
        between = test.between
        if between:
            ends = limits.get("low", between[0]), limits.get("high", between[1])
            between = min(ends), max(ends)
        return ClaimTest(
            about, margin, limits.get("above", test.above), limits.get("below", test.below), between
        )
