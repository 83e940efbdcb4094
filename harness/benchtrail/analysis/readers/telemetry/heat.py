"""What one GPU's samples say about heat: its flags, its time in slowdown and the level it settled at."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable, Iterator
from itertools import pairwise

from benchtrail.analysis.metrics.units import US_PER_S
from benchtrail.analysis.readers.readings import Gap, Missing
from benchtrail.analysis.readers.telemetry.telemetry_file import (
    THERMAL_COUNTERS,
    THERMAL_REASONS,
    Device,
    Series,
    Window,
)

_PLATEAU_SAMPLES = 20
_PLATEAU_S = 60
"""Over a few seconds even a card that is heating fast reads level, since its sensor has whole degrees."""
_PLATEAU_DRIFT_K = 1
_UNDER_LOAD_PERCENT = 50


def flagged(reasons: Series, bits: int = THERMAL_REASONS) -> list[int]:
    """The times of the samples that have any of these bits."""
    return [time for time, mask in reasons if int(mask) & bits]


def counted_slowdowns(gpu: Device, window: Window) -> dict[Window, float] | None:
    """Microseconds of thermal slowdown between neighbouring samples; None without the counters."""
    counters = [gpu[name].around(window) for name in THERMAL_COUNTERS if len(gpu.get(name, ())) > 1]
    if not counters:
        return None
    grown: dict[Window, float] = {}
    for counter in counters:
        for (start, before), (end, after) in pairwise(counter):
            if after > before:
                # Both kinds are usually active together, so adding them would count that time twice.
                grown[start, end] = max(grown.get((start, end), 0), after - before)
    return grown


def unsampled_slowdowns(gpu: Device, window: Window) -> list[Window] | None:
    counted = counted_slowdowns(gpu, window)
    if counted is None:
        return None
    flagged_times = set(flagged(gpu.get("clock_reasons", Series([], []))))
    return sorted(between for between in counted if flagged_times.isdisjoint(between))


def plateau(gpu: Device, temperatures: Series, clock_speed: float) -> tuple[float, int] | Gap:
    """The level, and the number of samples that it is the median of."""
    # A log from another tool usually begins before the load and ends after it.
    resting = {time for time, share in gpu.get("gpu_util", ()) if share < _UNDER_LOAD_PERCENT}
    loaded = [value for time, value in temperatures if time not in resting]
    later = loaded[len(loaded) // 2 :]
    seconds = len(later) * temperatures.interval / US_PER_S * clock_speed
    if len(later) < _PLATEAU_SAMPLES or seconds < _PLATEAU_S:
        return Gap(
            Missing.TOO_SHORT,
            f"a plateau needs {2 * _PLATEAU_S} s and {2 * _PLATEAU_SAMPLES} samples under load",
        )
    middle = len(later) // 2
    drift = statistics.median(later[middle:]) - statistics.median(later[:middle])
    if abs(drift) > _PLATEAU_DRIFT_K:
        kind = Missing.STILL_RISING if drift > 0 else Missing.STILL_FALLING
        return Gap(kind, f"the temperature was {kind.value} when the run ended")
    return statistics.median(later), len(later)


def flag_chance(reasons: Iterable[Series], every: int) -> float:
    """The share of a polling period from which a poll meets a flag, each flag lasting until the next sample."""
    stretches: list[tuple[float, float]] = []
    for series in reasons:
        stretches.extend(_flagged_stretches(series, every))
    covered = []
    reached = 0.0
    for start, end in sorted(stretches):
        covered.append(max(end - max(start, reached), 0))
        reached = max(reached, end)
    return math.fsum(covered) / every


def _flagged_stretches(reasons: Series, period: int) -> Iterator[tuple[float, float]]:
    """Where each flag starts and ends within a polling period. What runs over the end goes on from zero."""
    next_times: dict[int, float] = dict(pairwise(reasons.times))
    interval = reasons.interval
    for time in flagged(reasons):
        until = next_times.get(time, time + interval)
        start = time % period
        end = start + min(until - time, 2 * interval, period)
        yield start, min(end, period)
        yield 0, max(end - period, 0)
