"""What a timeline draws, thinned to what a screen can show without losing a spike or a flagged sample."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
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

HARDWARE = "Hardware thermal flag"
SOFTWARE = "Software thermal flag"
UNSAMPLED = "Slowdown between samples"

_THROUGHPUT_BINS = 60
_MOST_ARRIVALS_ASSUMED = 32
_HOLE_INTERVALS = 10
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
    start, end = window
    edges = [start + (end - start) * step // buckets for step in range(1, buckets)]
    cuts = [bisect_left(series.times, edge) for edge in edges]
    kept = {0, len(series) - 1}
    for first, following in pairwise([0, *cuts, len(series)]):
        if indices := range(first, following):
            kept.add(min(indices, key=series.values.__getitem__))
            kept.add(max(indices, key=series.values.__getitem__))
    return Series.of((series.times[index], series.values[index]) for index in sorted(kept))


def stretches(series: Series, window: Window, buckets: int) -> Iterator[Series]:
    """The unbroken parts of a series, each thinned."""
    times = series.times
    longest_step = max(_HOLE_INTERVALS * series.interval, (window[1] - window[0]) / buckets)
    breaks = [index for index in range(1, len(times)) if times[index] - times[index - 1] > longest_step]
    kept = thinned(series, window, buckets)
    for first, following in pairwise([0, *breaks, len(times)]):
        yield kept.within((times[first], times[following - 1]))


def flags(recording: ViewedTelemetry, top_lines: dict[str, Series]) -> list[Mark]:
    """Every flagged sample, and every slowdown that only the counters saw."""
    window = recording.window
    marks = []
    for gpu, columns in recording.gpus.items():
        reasons = columns.get("clock_reasons", Series([], [])).within(window)
        kinds = dict.fromkeys(heat.flagged(reasons, SOFTWARE_THERMAL), SOFTWARE)
        kinds |= dict.fromkeys(heat.flagged(reasons, HARDWARE_THERMAL), HARDWARE)
        for before, after in heat.unsampled_slowdowns(columns, window) or ():
            kinds[clamped((before + after) // 2, window)] = UNSAMPLED
        for time, kind in sorted(kinds.items()):
            marks.append(Mark(kind, gpu, time, _reading_near(top_lines.get(gpu), time)))
    return marks


def merged(marks: Sequence[Mark], window: Window, most: int) -> list[Mark]:
    """Too many marks lie on top of each other, so the highest of each kind stands for its neighbours."""
    if len(marks) <= most:
        return list(marks)
    buckets = most // len({mark.kind for mark in marks})
    highest = {}
    for mark in sorted(marks, key=lambda mark: mark.value or 0):
        highest[mark.kind, _bucket(mark.time, window, buckets)] = mark
    return list(highest.values())


def throughput(run: RecordedRun, window: Window) -> Series | None:
    """Output tokens a second, at the middle of each of a fixed number of stretches."""
    if not run.requests or not run.requests.window:
        return None
    start, end = window
    tokens = [0.0] * _THROUGHPUT_BINS
    for request, times in _arrivals(run):
        if not times:
            continue
        tokens_per_chunk = (request.output_tokens or len(times)) / len(times)
        for time in times:
            if start <= time <= end:
                tokens[_bucket(time, window, _THROUGHPUT_BINS)] += tokens_per_chunk
    bin_us = (end - start) / _THROUGHPUT_BINS
    points = []
    for index, count in enumerate(tokens):
        middle = round(start + (index + 0.5) * bin_us)
        points.append((middle, round(count * 1e6 / bin_us, 1)))
    return Series.of(points)


def clamped(time: int, window: Window) -> int:
    return min(max(time, window[0]), window[1])


def _arrivals(run: RecordedRun) -> Iterator[tuple[Request, Sequence[int]]]:
    """Each request with the times of its chunks.

    Those that failed or were cancelled are in, since the GPU worked for their tokens too.
    """
    requests = {request.id: request for request in run.request_records()}
    if run.has(CHUNKS):
        for chunks in run.chunk_times():
            if chunks.id in requests:
                yield requests[chunks.id], chunks.times
    else:
        for request in requests.values():
            yield request, _evenly_spaced(request)


def _evenly_spaced(request: Request) -> list[int]:
    if request.first is None or request.last is None:
        return []
    duration = request.last - request.first
    count = min(request.output_tokens or 0, _MOST_ARRIVALS_ASSUMED)
    return [request.first + duration * step // max(count - 1, 1) for step in range(count)]


def _reading_near(series: Series | None, time: int) -> float | None:
    if not series:
        return None
    if len(series) == 1:
        return series.values[0]
    return series.at(clamped(time, (series.times[0], series.times[-1])))


def _bucket(time: int, window: Window, buckets: int) -> int:
    start, end = window
    return min((time - start) * buckets // max(end - start, 1), buckets - 1)
