"""What one GPU's samples say about heat: its flags, its time in slowdown and the level it settled at."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable
from itertools import pairwise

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
_PLATEAU_DRIFT = 1
_UNDER_LOAD = 50


def flagged(reasons: Series, bits: int = THERMAL_REASONS) -> list[int]:
    """The times of the samples that have any of these bits."""
    return [time for time, mask in reasons if int(mask) & bits]


def counted_slowdowns(gpu: Device, window: Window) -> dict[Window, float] | None:
    """Microseconds of thermal slowdown between neighbouring samples; None without the counters."""
    counters = [gpu[name].around(window) for name in THERMAL_COUNTERS if len(gpu.get(name, ())) > 1]
    grown: dict[Window, float] = {}
    for counter in counters:
        for (start, before), (end, after) in pairwise(counter):
            if after > before:
                # Both kinds are usually active together, so adding them would count that time twice.
                grown[start, end] = max(grown.get((start, end), 0), after - before)
    return grown if counters else None


def unsampled_slowdowns(gpu: Device, window: Window) -> list[Window] | None:
    if (counted := counted_slowdowns(gpu, window)) is None:
        return None
    seen = set(flagged(gpu["clock_reasons"])) if "clock_reasons" in gpu else set()
    return sorted(between for between in counted if seen.isdisjoint(between))


def plateau(gpu: Device, temperatures: Series, clock_speed: float) -> tuple[float, int] | Gap:
    """The level, and the number of samples that it is the median of."""
    # A log from another tool usually begins before the load and ends after it.
    resting = {time for time, share in gpu.get("gpu_util", ()) if share < _UNDER_LOAD}
    loaded = [value for time, value in temperatures if time not in resting]
    later = loaded[len(loaded) // 2 :]
    if len(later) < _PLATEAU_SAMPLES or len(later) * temperatures.interval / 1e6 * clock_speed < _PLATEAU_S:
        return Gap(
            Missing.TOO_SHORT,
            f"a plateau needs {2 * _PLATEAU_S} s and {2 * _PLATEAU_SAMPLES} samples under load",
        )
    middle = len(later) // 2
    drift = statistics.median(later[middle:]) - statistics.median(later[:middle])
    if abs(drift) > _PLATEAU_DRIFT:
        kind = Missing.STILL_RISING if drift > 0 else Missing.STILL_FALLING
        return Gap(kind, f"the temperature was {kind.value} when the run ended")
    return statistics.median(later), len(later)


def flag_chance(reasons: Iterable[Series], every: int) -> float:
    """The share of a polling period from which a poll meets a flag, each flag lasting until the next sample."""
    arcs: list[tuple[float, float]] = []
    for series in reasons:
        ends: dict[int, float] = dict(pairwise(series.times))
        interval = series.interval
        for time in flagged(series):
            start, length = time % every, min(ends.get(time, time + interval) - time, 2 * interval, every)
            arcs += [(start, min(start + length, every)), (0, max(start + length - every, 0))]
    covered, reached = [], 0.0
    for begin, end in sorted(arcs):
        covered.append(max(end - max(begin, reached), 0))
        reached = max(reached, end)
    return math.fsum(covered) / every
