"""Where a number lies on an axis. It is known before the chart is drawn, so that labels can be kept apart."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from benchtrail.analysis.records.codec import Json

_STEPS_ON_A_ROUND_AXIS = 5
_LOG_TICKS_BY_DENSITY = ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))
_LEAST_LOG_TICKS = 3


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    length_px: float
    log: bool = False

    @classmethod
    def holding(cls, numbers: Sequence[float], length_px: float, *, log: bool, zero: bool = False) -> Scale:
        low = min(numbers)
        high = max(numbers)
        if zero and not log:
            low = min(low, 0)
            high = max(high, 0)
        if low < high:
            return cls(low, high, length_px, log)
        if low == 0:
            return cls(0, 1, length_px)
        return cls(low - abs(low) / 10, high + abs(high) / 10, length_px, log)

    def px(self, number: float) -> float:
        """From the low end."""
        start = self._even(self.low)
        return (self._even(number) - start) / (self._even(self.high) - start) * self.length_px

    def padded(self, before_px: float, after_px: float) -> Scale:
        """As long as it was, with this much room before its lowest number and after its highest."""
        start = self._even(self.low)
        end = self._even(self.high)
        per_px = (end - start) / (self.length_px - before_px - after_px)
        ends = [start - before_px * per_px, end + after_px * per_px]
        low, high = [10**each for each in ends] if self.log else ends
        return Scale(low, high, self.length_px, self.log)

    def rounded(self) -> Scale:
        """A linear one, widened to end on ticks."""
        rough_step = (self.high - self.low) / _STEPS_ON_A_ROUND_AXIS
        decade = 10 ** math.floor(math.log10(rough_step))
        step = min(
            (decade * digit for digit in (1, 2, 5, 10)), key=lambda each: abs(math.log(each / rough_step))
        )
        return Scale(math.floor(self.low / step) * step, math.ceil(self.high / step) * step, self.length_px)

    def encoding(self, most_ticks: int, **axis: object) -> Json:
        """The Vega-Lite channel that draws its axis."""
        scale = {"type": "log" if self.log else "linear", "domain": [self.low, self.high], "nice": False}
        ticks: Json = {"tickCount": most_ticks}
        if self.log and (values := self._log_ticks(most_ticks)):
            # Vega leaves out the labels of a log axis that has more ticks than its count.
            ticks = {"values": values, "tickCount": 100}
        # Without a precision, Vega rounds a label to the step of its own ticks: 64 would read 60.
        numbers = {"format": ",.12~r", "labelLimit": 0, "labelOverlap": "greedy", "labelSeparation": 6}
        return {"type": "quantitative", "scale": {**scale, "zero": False}, "axis": numbers | ticks | axis}

    def _even(self, number: float) -> float:
        return math.log10(number) if self.log else number

    def _log_ticks(self, most: int) -> list[float]:
        """None where it spans too little for round ones."""
        powers = range(math.floor(self._even(self.low)), math.ceil(self._even(self.high)) + 1)
        ticks: list[float] = []
        for digits in _LOG_TICKS_BY_DENSITY:
            candidates = [float(f"{digit}e{power}") for power in powers for digit in digits]
            ticks = [tick for tick in candidates if self.low * 0.999 <= tick <= self.high * 1.001]
            if len(ticks) < _LEAST_LOG_TICKS and digits == _LOG_TICKS_BY_DENSITY[0]:
                return []
            if len(ticks) <= most + 2:
                return ticks
        return ticks[:: math.ceil(len(ticks) / (most + 2))]
