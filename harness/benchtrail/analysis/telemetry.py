"""Metrics from `telemetry.csv`.

One row is one sample of one device. `time` is in microseconds on the clock of the requests, `gpu` is the
device's index (empty for the engine and the chassis), and an empty cell is missing. Every other column is
named after a metric and is in its unit, but for `clock_reasons`, NVML's bit mask in decimal.
"""

from __future__ import annotations

import csv
import io
from array import array
from typing import TYPE_CHECKING, Any

from benchtrail.analysis.metric import Metric
from benchtrail.analysis.readings import Reading, Samples, Total
from benchtrail.analysis.value import Gap

if TYPE_CHECKING:
    from collections.abc import Mapping

    from benchtrail.analysis.requests import Requests

THERMAL_REASONS = 0x60

# fmt: off
TELEMETRY_METRICS = (
    Metric("gpu_temp", "GPU temperature", "°C", "lower", "Core temperature, sampled."),
    Metric("gpu_power", "GPU power", "W", "lower", "Board power, sampled."),
    Metric("gpu_util", "GPU utilisation", "%", "", "Share of the time in which any kernel ran, sampled."),
    Metric("gpu_memory", "GPU memory", "MiB", "lower", "GPU memory in use, sampled."),
    Metric("gpu_clock", "GPU clock", "MHz", "", "Clock of the streaming multiprocessors, sampled."),
    Metric("gpu_memory_clock", "GPU memory clock", "MHz", "", "Clock of the GPU's memory, sampled."),
    Metric("gpu_fan", "GPU fan", "%", "", "The speed that the card asks of its own fan, sampled."),
    Metric("kv_cache_usage", "KV cache use", "%", "", "Share of the engine's KV cache in use, sampled."),
    Metric("thermal_flags", "Thermal flags", "", "lower",
           "Samples in which the GPU reported a thermal slowdown. A power cap is not thermal.", "single"),
)
# fmt: on
_SAMPLED = {metric.name: metric for metric in TELEMETRY_METRICS if metric.kind == "distribution"}


class Telemetry:
    """The samples of one run. Statistics cover the measured window, or everything if there is none."""

    def __init__(self, text: str, requests: Requests | None, manifest: Mapping[str, Any]) -> None:
        self.rows = list(csv.DictReader(io.StringIO(text)))
        window = requests.window if requests else None
        self._measured = [
            row for row in self.rows if not window or window[0] <= int(row["time"]) <= window[1]
        ]

    def names(self) -> list[str]:
        return [*_SAMPLED, "thermal_flags"]

    def reading(self, name: str) -> Reading | None:
        if name in _SAMPLED:
            samples = array("d", (float(row[name]) for row in self._measured if row.get(name)))
            return Samples(samples, _SAMPLED[name].unit, independent=False)
        if name != "thermal_flags":
            return None
        masks = [int(row["clock_reasons"]) for row in self._measured if row.get("clock_reasons")]
        if not masks:
            return Gap("not recorded", "the GPU's clock-event reasons were not recorded")
        return Total(sum(bool(mask & THERMAL_REASONS) for mask in masks), None, "", len(masks))
