"""How each metric is read from a run's telemetry."""

from __future__ import annotations

import math
from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

from benchtrail.analysis.metrics.metric import Metric
from benchtrail.analysis.metrics.telemetry import BY_NAME, TelemetryView, split_view
from benchtrail.analysis.metrics.units import US_PER_MS, US_PER_S
from benchtrail.analysis.readers.readings import Gap, Missing, Reading, Samples, Total
from benchtrail.analysis.readers.telemetry import energy, heat
from benchtrail.analysis.readers.telemetry.telemetry import Telemetry, ViewedTelemetry
from benchtrail.analysis.readers.telemetry.telemetry_file import (
    HARDWARE_THERMAL,
    POWER_CAP,
    SOFTWARE_THERMAL,
    THERMAL_COUNTERS,
    THERMAL_REASONS,
    Series,
)

_NO_REASONS = Gap(Missing.NOT_RECORDED, "the GPU's clock-event reasons were not recorded")
_NO_COUNTER = Gap(Missing.NOT_RECORDED, "the engine has no counter for it")
_REASON_COLUMNS = ("clock_reasons",)
_ENERGY_COLUMNS = ("energy_counter", "gpu_power")
_PER_TOKEN = ("energy_per_1k_tokens", "net_energy_per_1k_tokens")
_PER_SAMPLE = ("energy_per_sample", "net_energy_per_sample")
_SHORTEST_WORK_S = 1
"""A GPU's energy counter moves only about ten times a second."""
_AIRFLOW_COLUMNS = ("airflow", "airflow_change", "chassis_fan")


def names(telemetry: Telemetry) -> list[str]:
    """The metrics that a run has columns for."""
    available: set[str] = set()
    for device in telemetry.recording.devices.values():
        available.update(device)
    derived = [name for name, single in _SINGLES.items() if available.intersection(single.columns)]
    available.update(derived)
    available.difference_update(_PER_TOKEN if telemetry.samples else _PER_SAMPLE)
    return [name for name in BY_NAME if name in available]


def reading(telemetry: Telemetry, name: str) -> Reading | None:
    metric_and_view = split_view(name)
    if not metric_and_view:
        return None
    metric, view = metric_and_view
    if metric.kind == "distribution":
        return _samples(metric, telemetry.part(view))
    single = _SINGLES[metric.name]
    if view.poll_ms and not single.pollable:
        return Gap(Missing.NOT_POLLED, "it is read from counters, which a poll of the readings does not see")
    return single.read(telemetry.part(view))


def columns_of(metric: Metric) -> tuple[str, ...]:
    """Those of the file that it is read from."""
    if metric.kind == "distribution":
        return (metric.name,)
    return _SINGLES[metric.name].columns or _REASON_COLUMNS


def _samples(metric: Metric, part: ViewedTelemetry) -> Samples:
    by_device = part.series(metric.name)
    values = array("d")
    for series in by_device.values():
        values.extend(series.values)
    if metric.name == "airflow_change":
        values = array("d", [airflow for airflow in values if airflow != 0])
    if part.view.number:
        values = values[part.view.number - 1 : part.view.number]
    note = "The samples of several GPUs are pooled." if len(by_device) > 1 else ""
    return Samples(values, metric.unit, independent=False, note=note)


def _total_length(per_device: Iterable[Series]) -> int:
    return sum(map(len, per_device))


def _gpu_sample_count(part: ViewedTelemetry) -> int:
    count = 0
    for gpu in part.gpus.values():
        count += max(len(series.within(part.window)) for series in gpu.values())
    return count


def _flags(bits: int, part: ViewedTelemetry) -> Reading:
    reasons = part.series("clock_reasons").values()
    if not reasons:
        return _NO_REASONS
    flags = sum(len(heat.flagged(series, bits)) for series in reasons)
    return Total(flags, None, "", _total_length(reasons))


def _xid_errors(part: ViewedTelemetry) -> Reading:
    watched = [gpu["xid"].around(part.window) for gpu in part.gpus.values() if "xid" in gpu]
    if not watched:
        return Gap(Missing.NOT_RECORDED, "the driver's errors were not watched")
    samples = _total_length(watched)
    without_error = sum(series.values.count(0) for series in watched)
    return Total(samples - without_error, None, "", samples)


def _airflow_changes(part: ViewedTelemetry) -> Reading:
    if part.engine_and_chassis.keys().isdisjoint(_AIRFLOW_COLUMNS):
        return Gap(Missing.NOT_RECORDED, "no BMC was in use")
    changes = _total_length(part.series("airflow_change").values())
    return Total(changes, None, "", changes or 1)


def _unsampled_slowdowns(part: ViewedTelemetry) -> Reading:
    per_gpu = [heat.unsampled_slowdowns(gpu, part.window) for gpu in part.gpus.values()]
    if not per_gpu or None in per_gpu:
        return Gap(Missing.NOT_RECORDED, "the GPU's throttle counters were not recorded")
    count = sum(len(slowdowns) for slowdowns in per_gpu if slowdowns)
    return Total(count, None, "", _gpu_sample_count(part))


def _time_throttled(part: ViewedTelemetry) -> Reading:
    per_gpu = [heat.counted_slowdowns(gpu, part.window) for gpu in part.gpus.values()]
    if per_gpu and None not in per_gpu:
        longest_us = max(math.fsum(slowdowns.values()) for slowdowns in per_gpu if slowdowns is not None)
        return Total(longest_us / US_PER_S, None, "s", _gpu_sample_count(part), method="throttle counters")
    reasons = part.series("clock_reasons").values()
    if not reasons:
        return _NO_REASONS
    longest_us = max(len(heat.flagged(series)) * series.interval for series in reasons)
    count = _total_length(reasons)
    note = "Time throttled is estimated from the flagged samples."
    return Total(
        longest_us / US_PER_S, None, "s", count, approximate=True, method="flagged samples", note=note
    )


def _flag_chance(part: ViewedTelemetry) -> Reading:
    if not part.view.poll_ms:
        return Gap(Missing.NOT_POLLED, "it belongs to a slower poll", "Take it from polled(run, every=…).")
    unpolled = part.telemetry.part(TelemetryView(part.view.gpu))
    reasons = unpolled.series("clock_reasons").values()
    if not reasons:
        return _NO_REASONS
    chance = heat.flag_chance(reasons, part.view.poll_ms * US_PER_MS)
    return Total(100 * chance, 1, "%", _total_length(reasons))


def _plateau(part: ViewedTelemetry) -> Reading:
    plateaus = []
    gaps = []
    for index, temperatures in part.series("gpu_temp").items():
        plateau = heat.plateau(part.devices[index], temperatures, part.telemetry.clock_speed)
        if isinstance(plateau, Gap):
            gaps.append(plateau)
        else:
            plateaus.append(plateau)
    # A GPU that took no load has no plateau, and hides nothing. One that is still rising might.
    for gap in gaps:
        if gap.kind is not Missing.TOO_SHORT or not plateaus:
            return gap
    if not plateaus:
        return Gap(Missing.NOT_RECORDED, "the GPU's temperature was not recorded")
    level, count = max(plateaus)
    return Total(level * count, count, "°C", count)


def _spent(part: ViewedTelemetry) -> energy.Energy | Gap:
    return energy.over(part.gpus, part.telemetry.work_window or part.window)


def _method_note(part: ViewedTelemetry, spent: energy.Energy) -> str:
    if len(part.gpus) > 1:
        return f"Energy method: {spent.method}, summed over the GPUs."
    return f"Energy method: {spent.method}."


def _gpu_energy(part: ViewedTelemetry) -> Reading:
    spent = _spent(part)
    if isinstance(spent, Gap):
        return spent
    return Total(spent.joules, None, "J", spent.samples, method=spent.method, note=_method_note(part, spent))


def _idle_power(part: ViewedTelemetry) -> Reading:
    spent = _spent(part)
    method = None if isinstance(spent, Gap) else spent.method
    idle = energy.baseline(part.telemetry.recording.idle, part.gpus, method)
    if isinstance(idle, Gap):
        return idle
    return Total(idle.joules, idle.seconds, "W", idle.samples, method=idle.method)


def _energy_per_tokens(part: ViewedTelemetry, *, net: bool = False) -> Reading:
    requests = part.telemetry.requests
    # Throughput's numerator, so that the two always count the same tokens.
    tokens = requests.reading("output_throughput") if requests else None
    if isinstance(tokens, Gap):
        return tokens
    if not isinstance(tokens, Total) or not tokens.amount:
        return Gap(Missing.NO_TOKENS, "no output tokens were recorded")
    spent = _spent(part)
    if net and not isinstance(spent, Gap):
        spent = _less_idle(part, spent)
    if isinstance(spent, Gap):
        return spent
    note = _method_note(part, spent)
    return Total(
        spent.joules, tokens.amount / 1000, "J", spent.samples, tokens.approximate, spent.method, note
    )


def _energy_per_sample(part: ViewedTelemetry, *, net: bool = False) -> Reading:
    samples = part.telemetry.samples
    periods = list(samples.periods()) if samples else []
    if not periods:
        return Gap(Missing.NOT_RECORDED, "no command was timed, and no sample recorded")
    spent = energy.during(part.gpus, periods)
    if net and not isinstance(spent, Gap):
        spent = _less_idle(part, spent)
    if isinstance(spent, Gap):
        return spent
    if spent.seconds < _SHORTEST_WORK_S:
        reason = "the samples of a repeat took under a second, which is too short for the GPU's meter"
        return Gap(Missing.TOO_SHORT, reason, "Take more samples in each repeat.")
    note = _method_note(part, spent)
    return Total(spent.joules, len(periods), "J", spent.samples, method=spent.method, note=note)


def _less_idle(part: ViewedTelemetry, spent: energy.Energy) -> energy.Energy | Gap:
    idle = energy.baseline(part.telemetry.recording.idle, part.gpus, spent.method)
    if isinstance(idle, Gap):
        return idle
    return replace(spent, joules=spent.joules - idle.joules / idle.seconds * spent.seconds)


def _growth(counter: str, part: ViewedTelemetry) -> Total | Gap:
    """How far one of the engine's counters moved. After a restart it counts from zero again."""
    series = part.engine_and_chassis.get(counter)
    if series is None or len(series) < 2:
        return _NO_COUNTER
    counts = series.around(part.window).values
    steps = array("d")
    for before, after in pairwise(counts):
        steps.append(after - before if after >= before else after)
    return Total(math.fsum(steps), None, "", len(counts))


def _share(hit_counter: str, try_counter: str, part: ViewedTelemetry) -> Reading:
    hits = _growth(hit_counter, part)
    tries = _growth(try_counter, part)
    if isinstance(hits, Gap) or isinstance(tries, Gap):
        return _NO_COUNTER
    if not tries.amount:
        return Gap(Missing.NONE_TRIED, "the engine counted no attempt during the run")
    return Total(100 * hits.amount, tries.amount, "%", tries.count)


def _draft_acceptance(part: ViewedTelemetry) -> Reading:
    if gauge := part.series("draft_accept_gauge").get(""):
        note = "Draft acceptance is the mean of the engine's gauge."
        return Total(math.fsum(gauge.values), len(gauge), "%", len(gauge), approximate=True, note=note)
    return _share("draft_accepted_counter", "draft_counter", part)


@dataclass(frozen=True)
class _Single:
    """A metric that is one value for the run, and no column of the file."""

    read: Callable[[ViewedTelemetry], Reading]
    columns: tuple[str, ...]
    """A run lists the metric if it has one of these."""
    pollable: bool = False


_SINGLES = {
    "thermal_flags": _Single(partial(_flags, THERMAL_REASONS), _REASON_COLUMNS, pollable=True),
    "hardware_thermal_flags": _Single(partial(_flags, HARDWARE_THERMAL), _REASON_COLUMNS, pollable=True),
    "software_thermal_flags": _Single(partial(_flags, SOFTWARE_THERMAL), _REASON_COLUMNS, pollable=True),
    "power_cap_flags": _Single(partial(_flags, POWER_CAP), _REASON_COLUMNS, pollable=True),
    "unsampled_slowdowns": _Single(_unsampled_slowdowns, THERMAL_COUNTERS),
    "time_throttled": _Single(_time_throttled, _REASON_COLUMNS + THERMAL_COUNTERS),
    "flag_chance": _Single(_flag_chance, (), pollable=True),
    "plateau_temp": _Single(_plateau, ("gpu_temp",), pollable=True),
    "xid_errors": _Single(_xid_errors, ("xid",)),
    "airflow_changes": _Single(_airflow_changes, _AIRFLOW_COLUMNS),
    "gpu_energy": _Single(_gpu_energy, _ENERGY_COLUMNS),
    "idle_power": _Single(_idle_power, _ENERGY_COLUMNS),
    "energy_per_1k_tokens": _Single(_energy_per_tokens, _ENERGY_COLUMNS),
    "net_energy_per_1k_tokens": _Single(partial(_energy_per_tokens, net=True), _ENERGY_COLUMNS),
    "energy_per_sample": _Single(_energy_per_sample, _ENERGY_COLUMNS),
    "net_energy_per_sample": _Single(partial(_energy_per_sample, net=True), _ENERGY_COLUMNS),
    "prefix_hit_rate": _Single(
        partial(_share, "prefix_hit_counter", "prefix_query_counter"), ("prefix_query_counter",)
    ),
    "draft_acceptance": _Single(_draft_acceptance, ("draft_counter", "draft_accept_gauge")),
    "preemptions": _Single(partial(_growth, "preemption_counter"), ("preemption_counter",)),
}
