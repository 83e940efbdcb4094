"""How far a result moves when the readings behind it are a little off. Standard library only.

sim/bands.js repeats it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from benchtrail.airflow.calibration import Point, calibrate, fit
from benchtrail.airflow.thermal import Model, Settings

READING_ERROR_K = 1.0
"""GPUs and BMCs report whole degrees. Published formulas rest on this figure."""
MOST_POINTS_ONE_BY_ONE = 10
"""Among more points, one wrong reading moves the fit far less than a wrong sensor does."""
_SENSORS = ("inlet", "core", "exhaust")

Throttling = Literal["steady", "spikes", "possible", "none"]


@dataclass(frozen=True)
class Band:
    best: float
    """From the readings as they are."""
    low: float
    high: float


@dataclass(frozen=True)
class Fits:
    """The calibrated model, and what it would be with one reading, or all of one sensor's, too high or low."""

    best: Model
    others: tuple[Model, ...]

    @classmethod
    def of(cls, points: Sequence[Point], assumed: Model | None = None) -> Fits:
        assumed = assumed or Model()
        best = calibrate(points, assumed)
        return cls(best, tuple(fit(misread, assumed) for misread in _misreadings(points)))

    def band(self, settings: Settings, quantity: str) -> Band:
        """Of any quantity that `predict` knows."""
        results = [predict(model, settings, quantity) for model in (self.best, *self.others)]
        return Band(results[0], min(results), max(results))

    def throttling(self, settings: Settings) -> Throttling:
        """It is "possible" where the best fit stays clear, and another does not."""
        if self.best.settle(settings).throttled:
            return "steady"
        if self.best.spike and not self.best.is_safe(settings):
            return "spikes"
        if all(model.is_safe(settings) for model in (self.best, *self.others)):
            return "none"
        return "possible"


def predict(model: Model, settings: Settings, quantity: str) -> float:
    """A field of the settled `State`, or `headroom`, `airflow`, `sustainable_power` or `least_safe_duty`."""
    if quantity == "sustainable_power":
        return model.sustainable_power(settings)
    if quantity == "least_safe_duty":
        return model.least_safe_duty(settings)
    state = model.settle(settings)
    if quantity == "headroom":
        return model.slowdown - state.core
    if quantity == "airflow":
        return model.airflow_at(state.duty)
    return float(getattr(state, quantity))


def _misreadings(points: Sequence[Point]) -> Iterator[list[Point]]:
    for sensor in _SENSORS:
        read = [index for index, point in enumerate(points) if getattr(point, sensor) is not None]
        groups = [read] if read else []
        if len(read) > 1 and len(points) <= MOST_POINTS_ONE_BY_ONE:
            groups += [[index] for index in read]
        for group in groups:
            yield _shifted(points, group, sensor, -READING_ERROR_K)
            yield _shifted(points, group, sensor, READING_ERROR_K)


def _shifted(points: Sequence[Point], indices: Collection[int], sensor: str, error: float) -> list[Point]:
    shifted = list(points)
    for index in indices:
        reading = getattr(points[index], sensor)
        shifted[index] = replace(points[index], **{sensor: reading + error})
    return shifted
