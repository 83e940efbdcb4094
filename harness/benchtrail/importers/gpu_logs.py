"""Gives each result the part of a GPU log that falls within it. A log that fits none is a run of its own."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from benchtrail.analysis.readers.telemetry.telemetry_file import THERMAL_REASONS
from benchtrail.analysis.records.system import Gpu
from benchtrail.errors import UserError
from benchtrail.importers.formats import nvidia_smi
from benchtrail.importers.formats.nvidia_smi import Log
from benchtrail.importers.result import Period, Result, one_line
from benchtrail.runs import findings

_OFFSETS = [timedelta(minutes=15 * quarter) for quarter in range(-12 * 4, 14 * 4 + 1)]
_MICROSECOND = timedelta(microseconds=1)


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
    logs: list[Log], results: list[Result], zone: tzinfo | None, say: Callable[[str], None]
) -> list[Result]:
    """Returns a result for each log that belongs to none."""
    alone = []
    for log in logs:
        free = [result for result in results if not log.names.keys() & {x["gpu"] for x in result.telemetry}]
        if len(results) == len(free) == 1 and log.times and not results[0].period:
            _add(results[0], log, range(len(log.rows)), min(log.times))
            results[0].findings[findings.LOG_NOT_ALIGNED] = (
                "The result does not say when it ran, so the GPU's figures cover the whole log, idle time too."
            )
        elif not (log.times and _align(log, free, zone)):
            if results:
                say(f"{log.source.path} is a run of its own: no result here is known to fall within it.")
            alone.append(_own_run(log))
    return alone


def _align(log: Log, results: list[Result], zone: tzinfo | None) -> bool:
    timed = [(result, result.period) for result in results if result.period]
    order = sorted(range(len(log.times)), key=log.times.__getitem__)
    times = [log.times[index] for index in order]
    note = ""
    if not zone:
        zone, note = _likely_zone(log, [period for _, period in timed if period.start.tzinfo])
    fitted = False
    for result, period in timed:
        start = period.start.astimezone(zone).replace(tzinfo=None) if period.start.tzinfo else period.start
        if not (covered := _covered(start, period.seconds, times[0], times[-1])):
            continue
        first = bisect_left(times, start)
        last = bisect_right(
            times, start + timedelta(seconds=min(period.seconds, (times[-1] - start).total_seconds()))
        )
        # Where records mark the run's ends, energy needs one sample of each GPU beyond them.
        margin = len(log.names) if result.requests and not result.requests[0].own_clock else 0
        if last == first:
            continue
        _add(result, log, order[max(first - margin, 0) : last + margin], start)
        fitted = True
        if note and period.start.tzinfo:
            result.findings[findings.LOG_TIMEZONE] = note
        if period.rough:
            result.findings[findings.LOG_ROUGHLY_ALIGNED] = (
                "The GPU log is lined up by the time at which the result was saved, which can be seconds late."
            )
        if covered < 0.9:
            result.findings[findings.LOG_PARTIAL] = f"The GPU log covers {covered:.0%} of the run."
    return fitted


def _covered(start: datetime, seconds: float, first: datetime, last: datetime) -> float:
    """The share of a period that lies within the log."""
    overlap = min((last - start).total_seconds(), seconds) - max((first - start).total_seconds(), 0)
    return overlap / seconds if overlap > 0 else 0


def _likely_zone(log: Log, periods: list[Period]) -> tuple[tzinfo, str]:
    """nvidia-smi writes local time and no zone. Gives the zone, and a note unless it is beyond doubt."""
    first, last = min(log.times), max(log.times)
    starts = [(period.start.astimezone(UTC).replace(tzinfo=None), period.seconds) for period in periods]
    fits = {
        offset: sum(_covered(start + offset, seconds, first, last) >= 0.5 for start, seconds in starts)
        for offset in _OFFSETS
    }
    here = (periods[0].start.astimezone().utcoffset() if periods else None) or timedelta()
    most = max(fits.values())
    best = [offset for offset, count in fits.items() if count == most]
    if not most or best == [here]:
        return timezone(here), ""
    if len(best) > 1 and here not in best:
        raise UserError(
            f"the log's times have no zone, and the results fit it in any from {timezone(best[0])} "
            f"to {timezone(best[-1])}.",
            "Name the zone of the machine that wrote it with --timezone.",
            str(log.source.path),
        )
    zone = timezone(here if here in best else best[0])
    reason = "the zone of the machine that imported it" if here in best else "the only zone in which it fits"
    return zone, f"The GPU log's times are taken as {zone}, {reason}. --timezone sets another."


def _add(result: Result, log: Log, rows: Iterable[int], zero: datetime) -> None:
    result.telemetry += [{"time": (log.times[i] - zero) // _MICROSECOND, **log.rows[i]} for i in rows]
    result.logs.append(log.source)
    result.findings |= log.findings
    result.host.gpus += [Gpu(index=index, name=one_line(name)) for index, name in log.names.items() if name]


def _own_run(log: Log) -> Result:
    result = Result(nvidia_smi.TOOL, [log.source], [log.source.sha256])
    names = " + ".join(dict.fromkeys(filter(None, log.names.values())))
    result.label(profile=names or "GPU", workload="gpu-log")
    if log.times:
        _add(result, log, range(len(log.rows)), min(log.times))
        result.logs, result.measured = [], min(log.times).isoformat(timespec="seconds")
        result.put("duration", (max(log.times) - min(log.times)).total_seconds() or None)
        return result
    # With no times there is no series, but the readings are samples all the same.
    for column in dict.fromkeys(name for row in log.rows for name in row if name.startswith("gpu_")):
        result.put(column, *(row.get(column) for row in log.rows), unit=nvidia_smi.unit_of(column))
    if masks := [int(row["clock_reasons"]) for row in log.rows if "clock_reasons" in row]:
        result.put("thermal_flags", sum(bool(mask & THERMAL_REASONS) for mask in masks))
        result.put("thermal_flags.n", len(masks))
    if not result.values:
        raise UserError(
            "this log has only counters, and no times.", "Query timestamp too.", str(log.source.path)
        )
    return result
