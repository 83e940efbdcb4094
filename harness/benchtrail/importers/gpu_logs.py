"""Gives each result the part of a GPU log that falls within it. A log that fits none is a run of its own."""

from __future__ import annotations

import itertools
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from benchtrail.analysis.readers.telemetry.telemetry_file import THERMAL_REASONS
from benchtrail.analysis.records.system import Gpu
from benchtrail.errors import UserError
from benchtrail.importers.formats import nvidia_smi
from benchtrail.importers.formats.nvidia_smi import GpuLog
from benchtrail.importers.result import Period, Result, one_line
from benchtrail.runs import findings

_OFFSETS = [timedelta(minutes=15 * quarter) for quarter in range(-12 * 4, 14 * 4 + 1)]
_MICROSECOND = timedelta(microseconds=1)
_FITTING_SHARE = 0.5
"""A run fits a time zone if the log then covers this much of it."""
_COMPLETE_SHARE = 0.9
"""A log that covers less of a run is said to be partial."""


def zone_named(name: str) -> tzinfo:
    try:
        if offset := re.fullmatch(r"(?i)(?:UTC)?(?:([-+])(\d\d?):?([0-5]\d)?)?", name):
            ahead = timedelta(hours=int(offset[2] or 0), minutes=int(offset[3] or 0))
            return timezone(-ahead if offset[1] == "-" else ahead)
        return ZoneInfo(name)
    except (ValueError, OSError, ZoneInfoNotFoundError) as error:
        raise UserError(
            f'"{name}" is not a time zone.', "Write UTC, +02:00 or Europe/Berlin.", "--timezone"
        ) from error


def attach(
    logs: list[GpuLog], results: list[Result], zone: tzinfo | None, say: Callable[[str], None]
) -> list[Result]:
    """Returns a result for each log that belongs to none."""
    log_runs = []
    for log in logs:
        if _attach_log(log, results, zone):
            continue
        if results:
            say(f"{log.source.path} is a run of its own: no result here is known to fall within it.")
        log_runs.append(_run_of_log(log))
    return log_runs


def _attach_log(log: GpuLog, results: list[Result], zone: tzinfo | None) -> bool:
    """Returns whether any result took a part of it."""
    if not log.times:
        return False
    candidates = [result for result in results if not _has_gpu_of(result, log)]
    if len(results) == len(candidates) == 1 and not results[0].period:
        _add_rows(results[0], log, range(len(log.rows)), min(log.times))
        results[0].findings[findings.LOG_NOT_ALIGNED] = (
            "The result does not say when it ran, so the GPU's figures cover the whole log, idle time too."
        )
        return True
    return _align(log, candidates, zone)


def _has_gpu_of(result: Result, log: GpuLog) -> bool:
    return any(sample["gpu"] in log.gpu_names for sample in result.telemetry)


def _align(log: GpuLog, results: list[Result], zone: tzinfo | None) -> bool:
    periods = {result: result.period for result in results if result.period}
    rows_by_time = sorted(range(len(log.times)), key=log.times.__getitem__)
    times = [log.times[row] for row in rows_by_time]
    zone_note = ""
    if not zone:
        zone, zone_note = _likely_zone(log, [period for period in periods.values() if period.start.tzinfo])
    fitted = False
    for result, period in periods.items():
        start = _local_time(period.start, zone)
        covered = _covered(start, period.seconds, times[0], times[-1])
        if not covered:
            continue
        seconds_logged = min(period.seconds, (times[-1] - start).total_seconds())
        first = bisect_left(times, start)
        last = bisect_right(times, start + timedelta(seconds=seconds_logged))
        if last == first:
            continue
        # Where records mark the run's ends, energy needs one sample of each GPU beyond them.
        if result.requests and not result.requests[0].own_clock:
            first = max(first - len(log.gpu_names), 0)
            last += len(log.gpu_names)
        _add_rows(result, log, rows_by_time[first:last], start)
        _add_alignment_findings(result, period, covered, zone_note)
        fitted = True
    return fitted


def _add_alignment_findings(result: Result, period: Period, covered: float, zone_note: str) -> None:
    if zone_note and period.start.tzinfo:
        result.findings[findings.LOG_TIMEZONE] = zone_note
    if period.rough:
        result.findings[findings.LOG_ROUGHLY_ALIGNED] = (
            "The GPU log is lined up by the time at which the result was saved, which can be seconds late."
        )
    if covered < _COMPLETE_SHARE:
        result.findings[findings.LOG_PARTIAL] = f"The GPU log covers {covered:.0%} of the run."


def _local_time(time: datetime, zone: tzinfo) -> datetime:
    """As a log would have it, with no zone. A time that has none is local already."""
    if not time.tzinfo:
        return time
    return time.astimezone(zone).replace(tzinfo=None)


def _covered(start: datetime, seconds: float, first: datetime, last: datetime) -> float:
    """The share of a period that lies within the log."""
    overlap = min((last - start).total_seconds(), seconds) - max((first - start).total_seconds(), 0)
    return overlap / seconds if overlap > 0 else 0


def _likely_zone(log: GpuLog, periods: list[Period]) -> tuple[tzinfo, str]:
    """nvidia-smi writes local time and no zone. Gives the zone, and a note unless it is beyond doubt."""
    if not periods:
        return UTC, ""
    best = _best_offsets(log, periods)
    here = periods[0].start.astimezone().utcoffset() or timedelta()
    if not best or best == [here]:
        return timezone(here), ""
    if here in best:
        zone = timezone(here)
        reason = "the zone of the machine that imported it"
    elif len(best) == 1:
        zone = timezone(best[0])
        reason = "the only zone in which it fits"
    else:
        raise UserError(
            f"the log's times have no zone, and the results fit it in any from {timezone(best[0])} "
            f"to {timezone(best[-1])}.",
            "Name the zone of the machine that wrote it with --timezone.",
            str(log.source.path),
        )
    return zone, f"The GPU log's times are taken as {zone}, {reason}. --timezone sets another."


def _best_offsets(log: GpuLog, periods: list[Period]) -> list[timedelta]:
    """The offsets from UTC at which the most periods fit the log; none if no period fits at any."""
    first, last = min(log.times), max(log.times)
    fitting = dict.fromkeys(_OFFSETS, 0)
    for period in periods:
        start = _local_time(period.start, UTC)
        for offset in _OFFSETS:
            if _covered(start + offset, period.seconds, first, last) >= _FITTING_SHARE:
                fitting[offset] += 1
    most = max(fitting.values())
    if not most:
        return []
    return [offset for offset, count in fitting.items() if count == most]


def _add_rows(result: Result, log: GpuLog, rows: Iterable[int], zero: datetime) -> None:
    for row in rows:
        result.telemetry.append({"time": (log.times[row] - zero) // _MICROSECOND, **log.rows[row]})
    result.logs.append(log.source)
    result.findings |= log.findings
    for index, name in log.gpu_names.items():
        if name:
            result.host.gpus.append(Gpu(index=index, name=one_line(name)))


def _run_of_log(log: GpuLog) -> Result:
    result = Result(nvidia_smi.TOOL, [log.source], [log.source.sha256])
    gpu_names = dict.fromkeys(name for name in log.gpu_names.values() if name)
    result.label(profile=" + ".join(gpu_names) or "GPU", workload="gpu-log")
    if not log.times:
        _put_samples(result, log)
        return result
    start = min(log.times)
    _add_rows(result, log, range(len(log.rows)), start)
    # The log is this run's source, and is not kept a second time.
    result.logs = []
    result.measured = start.isoformat(timespec="seconds")
    result.put("duration", (max(log.times) - start).total_seconds() or None)
    return result


def _put_samples(result: Result, log: GpuLog) -> None:
    """With no times there is no series, but the readings are samples all the same."""
    for column in dict.fromkeys(itertools.chain.from_iterable(log.rows)):
        if column.startswith("gpu_"):
            readings = [row.get(column) for row in log.rows]
            result.put(column, *readings, unit=nvidia_smi.unit_of(column))
    masks = [int(row["clock_reasons"]) for row in log.rows if "clock_reasons" in row]
    if masks:
        result.put("thermal_flags", sum(bool(mask & THERMAL_REASONS) for mask in masks))
        result.put("thermal_flags.n", len(masks))
    if not result.values:
        raise UserError(
            "this log has only counters, and no times.", "Query timestamp too.", str(log.source.path)
        )
