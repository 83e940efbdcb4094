"""GPU energy over a window. It never looks at single requests, so it is the same at every concurrency."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

from benchtrail.analysis.readers.readings import Gap, Missing
from benchtrail.analysis.readers.telemetry.telemetry_file import Device, Series, Window

COUNTER, INTEGRAL = "energy counter", "integrated power"
IDLE_UTILISATION = 10
"""Percent. Above it, something was running."""

_COLUMNS = {COUNTER: "energy_counter", INTEGRAL: "gpu_power"}
_LONGEST_HOLE = 10
"""In sampling intervals. Across a longer one, power is not known."""


@dataclass(frozen=True)
class Energy:
    joules: float
    seconds: float
    method: str
    samples: int


def over(gpus: Mapping[str, Device], window: Window, method: str | None = None) -> Energy | Gap:
    """Summed over the GPUs, by the first method that works for every one of them."""
    gap = Gap(Missing.NOT_RECORDED, "neither an energy counter nor power was recorded for every GPU")
    for name in [method] if method else _COLUMNS:
        if not gpus or any(_COLUMNS[name] not in gpu for gpu in gpus.values()):
            continue
        series = [gpu[_COLUMNS[name]] for gpu in gpus.values()]
        parts = [_joules(each, window, name) for each in series]
        if failed := [part for part in parts if isinstance(part, Gap)]:
            gap = failed[0]
            continue
        joules = math.fsum(part for part in parts if not isinstance(part, Gap))
        return Energy(joules, (window[1] - window[0]) / 1e6, name, sum(len(s.around(window)) for s in series))
    return gap


def baseline(idle: Mapping[str, Device], gpus: Mapping[str, Device], method: str | None) -> Energy | Gap:
    """What these GPUs drew while the server was ready and idle."""
    devices = {index: idle.get(index, {}) for index in gpus}
    spans = [series.times for gpu in devices.values() for series in gpu.values() if len(series) > 1]
    if not spans:
        return Gap(Missing.NO_BASELINE, "idle power was not measured")
    for gpu in devices.values():
        if (busy := gpu.get("gpu_util")) and math.fsum(busy.values) / len(busy) > IDLE_UTILISATION:
            return Gap(Missing.NO_BASELINE, "the GPU was busy while its idle power was measured")
    window = max(times[0] for times in spans), min(times[-1] for times in spans)
    if window[1] <= window[0]:
        return Gap(Missing.NO_BASELINE, "idle power was not measured for long enough")
    return over(devices, window, method)


def _joules(whole: Series, window: Window, method: str) -> float | Gap:
    start, end = window
    series, interval = whole.around(window), whole.interval
    if len(series) < 2 or series.times[0] > start + interval or series.times[-1] < end - interval:
        return Gap(Missing.NOT_COVERED, "the samples do not cover the whole of the run")
    if method == COUNTER:
        if any(later < earlier for earlier, later in pairwise(series.values)):
            return Gap(Missing.NOT_COVERED, "the energy counter was reset during the run")
        if series.values[0] == series.values[-1]:
            return Gap(Missing.NOT_COVERED, "the energy counter did not move")
        return series.at(end) - series.at(start)
    if any(later - earlier > _LONGEST_HOLE * interval for earlier, later in pairwise(series.times)):
        return Gap(Missing.NOT_COVERED, "power was not sampled for part of the run")
    first, last = series.at(max(start, series.times[0])), series.at(min(end, series.times[-1]))
    points = [(start, first), *series.within(window), (end, last)]
    return math.fsum((t1 - t0) * (p0 + p1) / 2 for (t0, p0), (t1, p1) in pairwise(points)) / 1e6
