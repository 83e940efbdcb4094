"""Decides, sample by sample, whether the GPU is still fit to be measured."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from benchtrail.analysis.readers.telemetry.telemetry_file import HARDWARE_THERMAL, SOFTWARE_THERMAL
from benchtrail.collect.telemetry.sensors.sensor import Row
from benchtrail.runs import findings
from benchtrail.runs.findings import FindingKind

HEAT_FINDINGS = (findings.TEMPERATURE_LIMIT, findings.THERMAL_SLOWDOWN)
"""The findings that cooling down can mend."""

_SLOWDOWNS = (
    ("hardware", HARDWARE_THERMAL, "hw_thermal_counter"),
    ("software", SOFTWARE_THERMAL, "sw_thermal_counter"),
)


@dataclass(frozen=True)
class Trip:
    kind: FindingKind
    what: str
    """A sentence without its full stop."""


class Gate:
    def __init__(self, max_temp: float | None) -> None:
        self._max_temp = max_temp
        self._counters: dict[tuple[int, str], float] = {}

    def inspect(self, row: Row) -> list[Trip]:
        """What is wrong with this sample, the gravest first. It must be shown every one."""
        if "gpu" not in row:
            return []
        return list(self._trips(row))

    def _trips(self, row: Row) -> Iterator[Trip]:
        gpu = f"GPU {row['gpu']}"
        temperature = row.get("gpu_temp")
        if codes := [code for code in row.get("xid", "").split() if code != "0"]:
            yield Trip(findings.XID_ERROR, f"{gpu} reported Xid {', '.join(dict.fromkeys(codes))}")
        for kind, bit, counter in _SLOWDOWNS:
            slowed_us = self._growth(row, counter)
            if row.get("clock_reasons", 0) & bit:
                at = "" if temperature is None else f" at {temperature:g} °C"
                yield Trip(findings.THERMAL_SLOWDOWN, f"{gpu} was in {kind} thermal slowdown{at}")
            elif slowed_us > 0:
                what = (
                    f"{gpu} counted {slowed_us / 1000:,.1f} ms of {kind} thermal slowdown between two samples"
                )
                yield Trip(findings.THERMAL_SLOWDOWN, what)
        if self._max_temp is not None and temperature is not None and temperature >= self._max_temp:
            what = f"{gpu} reached {temperature:g} °C against a limit of {self._max_temp:g} °C"
            yield Trip(findings.TEMPERATURE_LIMIT, what)

    def _growth(self, row: Row, counter: str) -> float:
        """Since this GPU's last sample."""
        if counter not in row:
            return 0
        count: float = row[counter]
        count_before = self._counters.get((row["gpu"], counter), count)
        self._counters[row["gpu"], counter] = count
        return count - count_before
