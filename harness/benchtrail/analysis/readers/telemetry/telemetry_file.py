"""The layout of `telemetry.csv`, and its columns as series.

One row is one sample of one device. `time` is in microseconds on the clock of the requests, and `gpu` is the
device's index (empty for the engine and the chassis). `phase` is `idle` for the samples of the ready-idle
baseline, which precede the run. An empty cell is missing, and any column but `time` may be left out.
"""

from __future__ import annotations

import csv
import math
import statistics
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, islice, pairwise
from operator import le
from typing import TypeAlias

# A column that is named after a metric is in that metric's unit. A counter only grows, from any start.
GPU_COLUMNS = (
    *("gpu_temp", "gpu_power", "gpu_util", "gpu_memory", "gpu_clock", "gpu_memory_clock", "gpu_fan"),
    "clock_reasons",  # NVML's bit mask, in decimal
    "energy_counter",  # joules
    *("sw_thermal_counter", "hw_thermal_counter", "power_cap_counter", "power_brake_counter"),  # microseconds
    "xid",  # the codes since the last sample, separated by spaces; 0 where they were watched and none came
)
ENGINE_COLUMNS = (
    *("kv_cache_usage", "engine_running", "engine_waiting", "engine_cpu", "engine_memory"),
    *("prefix_hit_counter", "prefix_query_counter", "draft_accepted_counter", "draft_counter"),  # tokens
    "preemption_counter",
    "draft_accept_gauge",  # percent, from an engine that has no counters for it
)
CHASSIS_COLUMNS = (
    *("inlet_temp", "exhaust_temp", "chassis_fan", "airflow"),
    "airflow_change",  # the LFM that was just set; 0 where the slot was handed back to the BMC
)

_KNOWN = {*GPU_COLUMNS, *ENGINE_COLUMNS, *CHASSIS_COLUMNS}

POWER_CAP, SOFTWARE_THERMAL, HARDWARE_THERMAL = 0x4, 0x20, 0x40
THERMAL_REASONS = SOFTWARE_THERMAL | HARDWARE_THERMAL
THERMAL_COUNTERS = ("sw_thermal_counter", "hw_thermal_counter")

Window = tuple[int, int]
_Points: TypeAlias = "tuple[array[int], array[float]]"
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class Series:
    """One column of one device, in order of time."""

    times: Sequence[int]
    values: Sequence[float]

    @classmethod
    def of(cls, points: Iterable[tuple[int, float]]) -> Series:
        ordered = sorted(points, key=lambda point: point[0])
        return cls([time for time, _ in ordered], [value for _, value in ordered])

    def __len__(self) -> int:
        return len(self.times)

    def __iter__(self) -> Iterator[tuple[int, float]]:
        return zip(self.times, self.values, strict=True)

    @cached_property
    def interval(self) -> float:
        """The usual time between samples; 0 with fewer than two."""
        return statistics.median([b - a for a, b in pairwise(self.times)] or [0])

    def within(self, window: Window) -> Series:
        return self._slice(bisect_left(self.times, window[0]), bisect_right(self.times, window[1]))

    def around(self, window: Window) -> Series:
        """With the last sample before the window and the first after it, as a counter needs."""
        start = max(bisect_right(self.times, window[0]) - 1, 0)
        return self._slice(start, bisect_left(self.times, window[1]) + 1)

    def at(self, time: int) -> float:
        """On the straight line between the two nearest samples."""
        after = min(max(bisect_left(self.times, time), 1), len(self) - 1)
        (start, first), (end, second) = self._slice(after - 1, after + 1)
        return first + (second - first) * (time - start) / (end - start) if end > start else second

    def polled(self, start: int, every: int) -> Series:
        """What a look at `start`, and at every so many microseconds after it, would have found."""
        looks = [(time - start) // every for time in self.times]
        first_of_each = (i for i, look in enumerate(looks) if look >= 0 and (i == 0 or look > looks[i - 1]))
        return Series.of((self.times[i], self.values[i]) for i in first_of_each)

    def _slice(self, start: int, end: int) -> Series:
        return Series(self.times[start:end], self.values[start:end])


Device = dict[str, Series]


@dataclass(frozen=True)
class Recording:
    devices: dict[str, Device]
    """By GPU index; the engine and the chassis are under the empty name."""
    idle: dict[str, Device]


def parse(lines: Iterable[str]) -> Recording:
    rows = filter(None, csv.reader(lines))
    found: dict[tuple[int, bool], dict[str, _Points]] = {}
    try:
        header = next(rows, ["time"])
        # As text, a soak's rows would take many times the memory of their numbers.
        while block := list(islice(rows, _ROWS_AT_ONCE)):
            _gather(header, block, found)
    except csv.Error as error:
        raise ValueError(str(error)) from error
    recording = Recording({}, {})
    for (gpu, idle), columns in sorted(found.items()):
        if device := {name: _in_order(*points) for name, points in columns.items() if points[0]}:
            (recording.idle if idle else recording.devices)["" if gpu < 0 else str(gpu)] = device
    return recording


def _gather(
    header: list[str], rows: list[list[str]], found: dict[tuple[int, bool], dict[str, _Points]]
) -> None:
    # A column that the file lacks reads from the empty cell that is added to each row.
    time, gpu, phase = ([*header, name].index(name) for name in ("time", "gpu", "phase"))
    devices: dict[tuple[int, bool], list[list[str]]] = {}
    for row in rows:
        row += [""] * (len(header) + 1 - len(row))
        devices.setdefault((int(row[gpu] or -1), row[phase] == "idle"), []).append(row)
    for device, samples in devices.items():
        times, columns = [int(row[time]) for row in samples], found.setdefault(device, {})
        for position, column in enumerate(header):
            if column in _KNOWN:
                series = _series(times, [row[position] for row in samples], column)
                all_times, values = columns.setdefault(column, (array("q"), array("d")))
                all_times.extend(series.times)
                values.extend(series.values)


def _in_order(times: Sequence[int], values: Sequence[float]) -> Series:
    series = Series(times, values)
    return series if all(map(le, times, times[1:])) else Series.of(series)


def _series(times: list[int], cells: list[str], column: str) -> Series:
    if column == "xid":
        return Series.of(
            (t, int(code)) for t, cell in zip(times, cells, strict=True) for code in cell.split()
        )
    series = Series(list(compress(times, cells)), list(map(float, filter(None, cells))))
    if not all(map(math.isfinite, series.values)):
        raise ValueError(f"{column} holds something that is not a reading")
    return series
