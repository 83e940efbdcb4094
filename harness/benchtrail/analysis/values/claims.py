"""The test behind a claim in words. Its numbers are in the unit of the value."""

from __future__ import annotations

from dataclasses import dataclass

from benchtrail.analysis.metrics import display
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

    def words(self, unit: str) -> str:
        def spell(number: float) -> str:
            return display.with_unit(f"{number:,.6g}".replace("-", "−"), unit)

        parts = []
        if self.about is not None:
            parts.append(f"within {spell(self.margin or 0)} of {spell(self.about)}")
        if self.above is not None:
            parts.append(f"above {spell(self.above)}")
        if self.below is not None:
            parts.append(f"below {spell(self.below)}")
        if self.between is not None:
            low, high = self.between
            if low == high:
                parts.append(f"exactly {spell(low)}")
            else:
                parts.append(f"between {spell(low)} and {spell(high)}")
        return " and ".join(parts)
