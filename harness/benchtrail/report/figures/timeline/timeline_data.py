"""What a timeline draws, thinned to what a screen can show without losing a spike or a flagged sample."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from benchtrail.analysis.readers.recorded import CHUNKS, RecordedRun
from benchtrail.analysis.readers.telemetry import heat
from benchtrail.analysis.readers.telemetry.telemetry import ViewedTelemetry
from benchtrail.analysis.readers.telemetry.telemetry_file import (
    HARDWARE_THERMAL,
    SOFTWARE_THERMAL,
    Series,
    Window,
)
from benchtrail.analysis.records.request import Request

HARDWARE, SOFTWARE, UNSAMPLED = "Hardware thermal flag", "Software thermal flag", "Slowdown between samples"

_THROUGHPUT_BINS = 60
_HOLE = 10
"""Sampling intervals without a sample, across which no line is drawn."""


@dataclass(frozen=True)
class Mark:
    kind: str
    gpu: str
    time: int
    value: float | None
    """The top panel's reading at that time."""


def thinned(series: Series, window: Window, buckets: int) -> Series:
    """The lowest and the highest sample of each stretch of time, and both ends."""
    if len(series) <= 2 * buckets:
        return series
    edges = (window[0] + (window[1] - window[0]) * step // buckets for step in range(1, buckets))
    cuts = [0, *(bisect_left(series.times, edge) for edge in edges), len(series)]
    groups = [range(start, end) for start, end in pairwise(cuts) if end > start]
    extremes = {pick(group, key=series.values.__getitem__) for group in groups for pick in (min, max)}
    return Series.of((series.times[i], series.values[i]) for i in sorted({0, len(series) - 1, *extremes}))


def stretches(series: Series, window: Window, buckets: int) -> Iterator[Series]:
    """The unbroken parts of a series, each thinned."""
    hole = max(_HOLE * series.interval, (window[1] - window[0]) / buckets)
    kept = thinned(series, window, buckets)
    starts = [i for i in range(1, len(series)) if series.times[i] - series.times[i - 1] > hole]
    for start, end in zip([0, *starts], [*starts, len(series)], strict=True):
        yield kept.within((series.times[start], series.times[end - 1]))


def flags(part: ViewedTelemetry, top: dict[str, Series]) -> list[Mark]:
    """Every flagged sample, and every slowdown that only the counters saw."""
    found = []
    for index, gpu in part.gpus.items():
        reasons = gpu.get("clock_reasons", Series([], [])).within(part.window)
        kinds = dict.fromkeys(heat.flagged(reasons, SOFTWARE_THERMAL), SOFTWARE)
        kinds |= dict.fromkeys(heat.flagged(reasons, HARDWARE_THERMAL), HARDWARE)
        for between in heat.unsampled_slowdowns(gpu, part.window) or ():
            kinds[min(max(sum(between) // 2, part.window[0]), part.window[1])] = UNSAMPLED
        found += [
            Mark(kind, index, time, _near(top.get(index), time)) for time, kind in sorted(kinds.items())
        ]
    return found


def merged(marks: Sequence[Mark], window: Window, most: int) -> list[Mark]:
    """Too many marks lie on top of each other, so the highest of each kind stands for its neighbours."""
    if len(marks) <= most:
        return list(marks)
    buckets = most // len({mark.kind for mark in marks})
    ordered = sorted(marks, key=lambda mark: mark.value or 0)
    return list({(mark.kind, _bucket(mark.time, window, buckets)): mark for mark in ordered}.values())


def throughput(run: RecordedRun, window: Window) -> Series | None:
    """Output tokens a second, at the middle of each of a fixed number of stretches."""
    if not run.requests or not run.requests.window:
        return None
    tokens = [0.0] * _THROUGHPUT_BINS
    for time, count in _arrivals(run):
        if window[0] <= time <= window[1]:
            tokens[_bucket(time, window, _THROUGHPUT_BINS)] += count
    length = (window[1] - window[0]) / _THROUGHPUT_BINS
    return Series.of(
        (round(window[0] + (index + 0.5) * length), round(count * 1e6 / length, 1))
        for index, count in enumerate(tokens)
    )


def _arrivals(run: RecordedRun) -> Iterable[tuple[int, float]]:
    """Requests that failed or were cancelled are in, since the GPU worked for their tokens too."""
    requests = {request.id: request for request in run.request_records()}
    if run.has(CHUNKS):
        replies = ((requests.get(chunks.id), chunks.times) for chunks in run.chunk_times())
    else:
        replies = ((request, _evenly(request)) for request in requests.values())
    for request, times in replies:
        if request and times:
            share = (request.output_tokens or len(times)) / len(times)
            yield from ((time, share) for time in times)


def _evenly(request: Request) -> list[int]:
    first, last = request.first, request.last
    if first is None or last is None:
        return []
    steps = min(request.output_tokens or 0, 32)
    return [first + (last - first) * step // max(steps - 1, 1) for step in range(steps)]


def _near(series: Series | None, time: int) -> float | None:
    if not series:
        return None
    return (
        series.at(min(max(time, series.times[0]), series.times[-1])) if len(series) > 1 else series.values[0]
    )


def _bucket(time: int, window: Window, buckets: int) -> int:
    return min((time - window[0]) * buckets // max(window[1] - window[0], 1), buckets - 1)
