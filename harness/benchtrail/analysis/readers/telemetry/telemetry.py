"""Metrics from `telemetry.csv`, whose layout is in `telemetry_file`."""

from __future__ import annotations

import math
from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

from benchtrail.analysis.metrics.telemetry import BY_NAME, TelemetryView, split_view
from benchtrail.analysis.readers.readings import Gap, Missing, Reading, Samples, Total
from benchtrail.analysis.readers.requests.requests import Requests
from benchtrail.analysis.readers.telemetry import energy, heat, telemetry_file
from benchtrail.analysis.readers.telemetry.telemetry_file import (
    HARDWARE_THERMAL,
    POWER_CAP,
    SOFTWARE_THERMAL,
    THERMAL_REASONS,
    Device,
    Recording,
    Series,
    Window,
)
from benchtrail.analysis.records.manifest import Manifest

_NO_REASONS = Gap(Missing.NOT_RECORDED, "the GPU's clock-event reasons were not recorded")
_NO_COUNTER = Gap(Missing.NOT_RECORDED, "the engine has no counter for it")


class Telemetry:
    """The samples of one run. Statistics cover the measured window, or everything if there is none."""

    def __init__(
        self, lines: Callable[[], Iterable[str]], requests: Requests | None, manifest: Manifest
    ) -> None:
        self._lines = lines
        self.requests = requests
        self._ended_well = manifest.status == "ok"
        gpus = manifest.host.gpus
        self.clock_speed = (gpus[0].clock_speed if gpus else None) or 1
        """How many times as fast as life a simulated GPU heated."""

    @cached_property
    def recording(self) -> Recording:
        return telemetry_file.parse(self._lines())

    @cached_property
    def window(self) -> Window:
        every = [series for device in self.recording.devices.values() for series in device.values()]
        first = min((series.times[0] for series in every), default=0)
        last = max((series.times[-1] for series in every), default=0)
        start, end = (self.requests and self.requests.window) or (first, last)
        # The sample that stopped a run comes after its last finished request.
        return start, end if self._ended_well else max(end, last)

    def names(self) -> list[str]:
        columns = {column for device in self.recording.devices.values() for column in device}
        return [
            name
            for name in BY_NAME
            if name in columns or (name in _SINGLES and not columns.isdisjoint(_SINGLES[name].columns))
        ]

    def part(self, view: TelemetryView) -> ViewedTelemetry:
        return ViewedTelemetry(self, view)

    def reading(self, name: str) -> Reading | None:
        if not (found := split_view(name)):
            return None
        metric, view = found
        if metric.kind == "distribution":
            return self.part(view).samples(metric.name)
        if view.poll_ms and not _SINGLES[metric.name].pollable:
            return Gap(
                Missing.NOT_POLLED, "it is read from counters, which a poll of the readings does not see"
            )
        return _SINGLES[metric.name].read(self.part(view))


class ViewedTelemetry:
    """A recording as one view sees it."""

    def __init__(self, telemetry: Telemetry, view: TelemetryView) -> None:
        self.telemetry, self.view, self.window = telemetry, view, telemetry.window
        self.devices = {
            index: device
            for index, device in telemetry.recording.devices.items()
            if view.gpu is None or index in ("", str(view.gpu))
        }
        self.gpus: dict[str, Device] = {index: device for index, device in self.devices.items() if index}

    def series(self, column: str) -> dict[str, Series]:
        """For each device that has the column."""
        found = {i: gpu[column].within(self.window) for i, gpu in self.devices.items() if column in gpu}
        if self.view.poll_ms:
            found = {i: s.polled(self.window[0], self.view.poll_ms * 1000) for i, s in found.items()}
        return {index: series for index, series in found.items() if series}

    def samples(self, name: str) -> Samples:
        found = self.series(name)
        values = array("d", (value for series in found.values() for value in series.values))
        if name == "airflow_change":
            values = array("d", filter(None, values))
        if self.view.number:
            values = values[self.view.number - 1 : self.view.number]
        note = "The samples of several GPUs are pooled." if len(found) > 1 else ""
        return Samples(values, BY_NAME[name].unit, independent=False, note=note)

    def growth(self, counter: str) -> Total | Gap:
        """How far one of the engine's counters moved. After a restart it counts from zero again."""
        if len(whole := self.devices.get("", {}).get(counter, Series([], []))) < 2:
            return _NO_COUNTER
        values = whole.around(self.window).values
        return Total(math.fsum(b - a if b >= a else b for a, b in pairwise(values)), None, "", len(values))


def _flags(bits: int, part: ViewedTelemetry) -> Reading:
    if not (reasons := part.series("clock_reasons").values()):
        return _NO_REASONS
    return Total(sum(len(heat.flagged(series, bits)) for series in reasons), None, "", sum(map(len, reasons)))


def _xid_errors(part: ViewedTelemetry) -> Reading:
    if not (watched := [gpu["xid"].around(part.window) for gpu in part.gpus.values() if "xid" in gpu]):
        return Gap(Missing.NOT_RECORDED, "the driver's errors were not watched")
    errors = sum(bool(code) for series in watched for code in series.values)
    return Total(errors, None, "", sum(map(len, watched)))


def _airflow_changes(part: ViewedTelemetry) -> Reading:
    if not {"airflow", "airflow_change", "chassis_fan"} & part.devices.get("", {}).keys():
        return Gap(Missing.NOT_RECORDED, "no BMC was in use")
    changes = sum(map(len, part.series("airflow_change").values()))
    return Total(changes, None, "", changes or 1)


def _unsampled_slowdowns(part: ViewedTelemetry) -> Reading:
    found = [heat.unsampled_slowdowns(gpu, part.window) for gpu in part.gpus.values()]
    if not found or None in found:
        return Gap(Missing.NOT_RECORDED, "the GPU's throttle counters were not recorded")
    return Total(sum(len(each or ()) for each in found), None, "", _sample_count(part))


def _time_throttled(part: ViewedTelemetry) -> Reading:
    counted = [heat.counted_slowdowns(gpu, part.window) for gpu in part.gpus.values()]
    if counted and None not in counted:
        longest = max(math.fsum((each or {}).values()) for each in counted)
        return Total(longest / 1e6, None, "s", _sample_count(part), method="throttle counters")
    if not (reasons := part.series("clock_reasons").values()):
        return _NO_REASONS
    longest = max(len(heat.flagged(series)) * series.interval for series in reasons)
    note = "Time throttled is estimated from the flagged samples."
    return Total(longest / 1e6, None, "s", sum(map(len, reasons)), True, "flagged samples", note)


def _sample_count(part: ViewedTelemetry) -> int:
    return sum(max(len(series.within(part.window)) for series in gpu.values()) for gpu in part.gpus.values())


def _flag_chance(part: ViewedTelemetry) -> Reading:
    if not part.view.poll_ms:
        return Gap(Missing.NOT_POLLED, "it belongs to a slower poll", "Take it from polled(run, every=…).")
    if not (
        reasons := ViewedTelemetry(part.telemetry, TelemetryView(part.view.gpu))
        .series("clock_reasons")
        .values()
    ):
        return _NO_REASONS
    return Total(100 * heat.flag_chance(reasons, part.view.poll_ms * 1000), 1, "%", sum(map(len, reasons)))


def _plateau(part: ViewedTelemetry) -> Reading:
    speed = part.telemetry.clock_speed
    found = [
        heat.plateau(part.devices[index], series, speed) for index, series in part.series("gpu_temp").items()
    ]
    gaps = [each for each in found if isinstance(each, Gap)]
    levels = [each for each in found if not isinstance(each, Gap)]
    # A GPU that took no load has no plateau, and hides nothing. One that is still rising might.
    if unsettled := [gap for gap in gaps if gap.kind is not Missing.TOO_SHORT or not levels]:
        return unsettled[0]
    if not levels:
        return Gap(Missing.NOT_RECORDED, "the GPU's temperature was not recorded")
    level, count = max(levels)
    return Total(level * count, count, "°C", count)


def _spent(part: ViewedTelemetry) -> energy.Energy | Gap:
    requests = part.telemetry.requests
    return energy.over(part.gpus, (requests and requests.window) or part.window)


def _method_note(part: ViewedTelemetry, spent: energy.Energy) -> str:
    return f"Energy method: {spent.method}{', summed over the GPUs' if len(part.gpus) > 1 else ''}."


def _gpu_energy(part: ViewedTelemetry) -> Reading:
    if isinstance(spent := _spent(part), Gap):
        return spent
    return Total(spent.joules, None, "J", spent.samples, method=spent.method, note=_method_note(part, spent))


def _idle_power(part: ViewedTelemetry) -> Reading:
    spent = _spent(part)
    idle = energy.baseline(
        part.telemetry.recording.idle, part.gpus, None if isinstance(spent, Gap) else spent.method
    )
    if isinstance(idle, Gap):
        return idle
    return Total(idle.joules, idle.seconds, "W", idle.samples, method=idle.method)


def _energy_per_tokens(net: bool, part: ViewedTelemetry) -> Reading:
    requests = part.telemetry.requests
    # Throughput's numerator, so that the two always count the same tokens.
    tokens = requests.reading("output_throughput") if requests else None
    if not isinstance(tokens, Total) or not tokens.amount:
        return tokens if isinstance(tokens, Gap) else Gap(Missing.NO_TOKENS, "no output tokens were recorded")
    if isinstance(spent := _spent(part), Gap):
        return spent
    joules = spent.joules
    if net:
        if isinstance(idle := energy.baseline(part.telemetry.recording.idle, part.gpus, spent.method), Gap):
            return idle
        joules -= idle.joules / idle.seconds * spent.seconds
    note = _method_note(part, spent)
    return Total(joules, tokens.amount / 1000, "J", spent.samples, tokens.approximate, spent.method, note)


def _share(hits: str, tries: str, part: ViewedTelemetry) -> Reading:
    above, below = part.growth(hits), part.growth(tries)
    if isinstance(above, Gap) or isinstance(below, Gap):
        return _NO_COUNTER
    if not below.amount:
        return Gap(Missing.NONE_TRIED, "the engine counted no attempt during the run")
    return Total(100 * above.amount, below.amount, "%", below.count)


def _draft_acceptance(part: ViewedTelemetry) -> Reading:
    if gauge := part.series("draft_accept_gauge").get(""):
        note = "Draft acceptance is the mean of the engine's gauge."
        return Total(math.fsum(gauge.values), len(gauge), "%", len(gauge), approximate=True, note=note)
    return _share("draft_accepted_counter", "draft_counter", part)


@dataclass(frozen=True)
class _Single:
    read: Callable[[ViewedTelemetry], Reading]
    columns: tuple[str, ...]
    """A run lists the metric if it has one of these."""
    pollable: bool = False


_REASONS, _ENERGY = ("clock_reasons",), ("energy_counter", "gpu_power")
_SINGLES = {
    "thermal_flags": _Single(partial(_flags, THERMAL_REASONS), _REASONS, pollable=True),
    "hardware_thermal_flags": _Single(partial(_flags, HARDWARE_THERMAL), _REASONS, pollable=True),
    "software_thermal_flags": _Single(partial(_flags, SOFTWARE_THERMAL), _REASONS, pollable=True),
    "power_cap_flags": _Single(partial(_flags, POWER_CAP), _REASONS, pollable=True),
    "unsampled_slowdowns": _Single(_unsampled_slowdowns, telemetry_file.THERMAL_COUNTERS),
    "time_throttled": _Single(_time_throttled, (*_REASONS, *telemetry_file.THERMAL_COUNTERS)),
    "flag_chance": _Single(_flag_chance, (), pollable=True),
    "plateau_temp": _Single(_plateau, ("gpu_temp",), pollable=True),
    "xid_errors": _Single(_xid_errors, ("xid",)),
    "airflow_changes": _Single(_airflow_changes, ("airflow", "airflow_change", "chassis_fan")),
    "gpu_energy": _Single(_gpu_energy, _ENERGY),
    "idle_power": _Single(_idle_power, _ENERGY),
    "energy_per_1k_tokens": _Single(partial(_energy_per_tokens, False), _ENERGY),
    "net_energy_per_1k_tokens": _Single(partial(_energy_per_tokens, True), _ENERGY),
    "prefix_hit_rate": _Single(
        partial(_share, "prefix_hit_counter", "prefix_query_counter"), ("prefix_query_counter",)
    ),
    "draft_acceptance": _Single(_draft_acceptance, ("draft_counter", "draft_accept_gauge")),
    "preemptions": _Single(lambda part: part.growth("preemption_counter"), ("preemption_counter",)),
}
