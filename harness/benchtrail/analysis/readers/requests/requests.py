"""Metrics from `requests.jsonl` and `chunks.jsonl.gz`. Times are microseconds since the run's start."""

from __future__ import annotations

import itertools
import math
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from benchtrail.analysis.metrics import slo
from benchtrail.analysis.readers import spill
from benchtrail.analysis.readers.readings import Gap, Missing, Reading, Samples, Total
from benchtrail.analysis.readers.requests.columns import Columns, known
from benchtrail.analysis.readers.requests.per_request import (
    ALWAYS,
    COLD,
    FROM_SCHEDULE,
    MEASURES,
    WHERE_RECORDED,
)
from benchtrail.analysis.records import request as phases
from benchtrail.analysis.records.request import ChunkTimes, Request
from benchtrail.analysis.records.settings import RunSettings

MAX_SLICES = 1_000_000

_ESTIMATE = "The server did not count tokens, so chunks were counted: an estimate."
_ASSUMED_CACHED = (
    "The server does not say what it had cached, so the shared prefix is taken to be: an estimate."
)
_THROUGHPUTS = {
    "output_throughput": ("output_tokens",),
    "total_throughput": ("prompt_tokens", "output_tokens"),
}
_SHARES = {
    "cached_share": ("cached_tokens", "prompt_tokens"),
    "accepted_share": ("accepted", "drafted"),
    "valid_json": ("valid_json", "valid_json"),
}
"""Each a part and its whole."""
_COUNTS = ("requests", "errors", "error_rate")
_OVER_WALL_TIME = ("duration", "request_rate", *_THROUGHPUTS, "mean_in_flight")
_OVER_TIME = ("throughput_over_time", "peak_throughput")
NAMES = (*MEASURES, "chunk_gap", *_COUNTS, *_OVER_WALL_TIME, "goodput", *_OVER_TIME, *_SHARES, *COLD)
_KEYS = {key for keys in (*(m.keys for m in MEASURES.values()), *_SHARES.values()) for key in keys}


class Requests:
    """The measured requests of one run. Warm-up and cancelled ones are left out, and the cold one kept apart."""

    def __init__(
        self,
        records: Callable[[], Iterable[Request]],
        chunks: Callable[[], Iterable[ChunkTimes]] | None,
        settings: RunSettings,
    ) -> None:
        self._records = records
        self._chunks = chunks
        self._settings = settings
        self._good = Columns(_KEYS)
        self._cold = Columns(_KEYS)
        self._tried = 0
        self._estimated = False
        self._own_clocks = False
        self._start, self._end = math.inf, -math.inf
        for request in records():
            if request.measured:
                self._add(request)
            elif request.phase == phases.COLD and request.succeeded:
                self._cold.add(vars(request))

    def _add(self, request: Request) -> None:
        self._tried += 1
        self._own_clocks |= request.own_clock
        if request.sent is not None:
            self._start = min(self._start, request.sent)
        if ended := request.last if request.succeeded else request.end:
            self._end = max(self._end, ended)
        if request.succeeded:
            self._good.add(vars(request))
            self._estimated |= request.estimated

    @property
    def window(self) -> tuple[int, int] | None:
        """From the first request sent to the last token, or to the last failure if that came later."""
        if self._own_clocks or self._end <= self._start:
            return None
        return int(self._start), int(self._end)

    def names(self) -> list[str]:
        """Those of `NAMES` that mean something for this run."""
        good = self._good
        return [
            *ALWAYS,
            "chunk_gap",
            *(FROM_SCHEDULE if self._settings.open_loop and "scheduled" in good else ()),
            *(name for name, measure in WHERE_RECORDED.items() if measure.keys[-1] in good),
            *_COUNTS,
            *_OVER_WALL_TIME,
            *(["goodput"] if self._settings.slo else ()),
            *(_OVER_TIME if self._chunks and self.window else ()),
            *(name for name, (part, _) in _SHARES.items() if part in good),
            *(name for name, measure in COLD.items() if measure.keys[-1] in self._cold),
        ]

    def reading(self, name: str) -> Reading | None:
        if name not in NAMES:
            return None
        good, tried = self._good.count, self._tried
        if name in COLD:
            cold = known(COLD[name].of(self._cold))
            return (
                Samples(cold, "ms")
                if cold
                else Gap(Missing.WARM, "this was not the first run after a launch")
            )
        if name in ("requests", "errors"):
            return Total(good if name == "requests" else tried - good, None, "", tried)
        if not tried:
            return Gap(Missing.NO_REQUESTS, "no request was measured")
        if name == "error_rate":
            return Total(100 * (tried - good), tried, "%", tried)
        if not good:
            return Gap(Missing.NO_SUCCESS, "no request succeeded")
        if name == "chunk_gap":
            return Samples(self._gaps(), "ms", independent=False)
        if name in MEASURES:
            return self._samples(name)
        if name in _SHARES:
            return self._share(name)
        if not self.window:
            return Gap(Missing.NOT_RECORDED, "the times of its requests were not recorded")
        seconds = (self.window[1] - self.window[0]) / 1e6
        return self._over_time(name, seconds) if name in _OVER_TIME else self._over_wall_time(name, seconds)

    def _samples(self, name: str) -> Samples:
        measure, good = MEASURES[name], self._good
        note = _ESTIMATE if self._estimated and measure.counts_tokens else ""
        if name == "prefill_rate" and "shared_tokens" in good and "cached_tokens" not in good:
            note = _ASSUMED_CACHED
        return Samples(known(measure.of(good)), measure.unit, bool(note), note=note)

    def _share(self, name: str) -> Reading:
        parts, wholes, count = 0.0, 0.0, 0
        for part, whole in self._good.rows(*_SHARES[name]):
            if not math.isnan(part + whole):
                parts, wholes, count = parts + part, wholes + whole, count + 1
        if not (whole := count if name == "valid_json" else wholes):
            return Gap(Missing.NOT_RECORDED, "none was recorded")
        return Total(100 * parts, whole, "%", count)

    def _over_wall_time(self, name: str, seconds: float) -> Reading:
        good = self._good.count
        if name == "duration":
            return Total(seconds, None, "s", self._tried)
        if name == "request_rate":
            return Total(good, seconds, "req/s", good)
        if name == "mean_in_flight":
            return Total(math.fsum(known(MEASURES["e2e"].of(self._good))) / 1000, seconds, "", good)
        if name == "goodput":
            return self._goodput(seconds)
        tokens = math.fsum(count for key in _THROUGHPUTS[name] for count in self._good[key])
        if math.isnan(tokens):
            return Gap(Missing.NOT_COUNTED, "the server did not count the tokens of every request")
        return Total(
            tokens, seconds, "tok/s", good, self._estimated, note=_ESTIMATE if self._estimated else ""
        )

    def _goodput(self, seconds: float) -> Reading:
        if not (limits := slo.request_limits(slo.recorded(self._settings))):
            return Gap(Missing.NO_SLO, "the run was measured without an SLO that a single request can meet")
        samples = zip(*(MEASURES[limit.metric].of(self._good) for limit in limits), strict=True)
        # A reply in one chunk has no pace to miss, but one that never answered has missed its limit.
        paces = [limit.metric in ("tpot", "decode_rate") for limit in limits]
        met = sum(
            all(
                limit.holds(number) or (pace and math.isnan(number))
                for limit, number, pace in zip(limits, row, paces, strict=True)
            )
            for row in samples
        )
        return Total(met, seconds, "req/s", self._good.count)

    def _over_time(self, name: str, seconds: float) -> Reading:
        if not (slices := self.tokens_by_second):
            return Gap(Missing.NOT_RECORDED, "the arrival of its chunks was not recorded")
        width, note = seconds / len(slices), _ESTIMATE if self._estimated else ""
        if name == "peak_throughput":
            return Total(max(slices), width, "tok/s", len(slices), self._estimated, note=note)
        rates = array("d", (tokens / width for tokens in slices))
        return Samples(rates, "tok/s", self._estimated, independent=False, note=note)

    @cached_property
    def tokens_by_second(self) -> list[float]:
        """Output tokens in each of the window's equal slices, which are a second long or a little more.

        A request's tokens are shared evenly among its chunks, so the slices add up to the run's tokens, and
        their peak cannot lie below their mean.
        """
        if not self.window:
            return []
        start, length = self.window[0], self.window[1] - self.window[0]
        count = min(max(length // 1_000_000, 1), MAX_SLICES)
        slices, seen = [0.0] * count, 0
        for tokens, times in self._chunk_times():
            if times and tokens is not None:
                seen += 1
                for index, chunks in itertools.groupby((time - start) * count // length for time in times):
                    slices[max(min(int(index), count - 1), 0)] += tokens * len(list(chunks)) / len(times)
        return slices if seen else []

    def _gaps(self) -> Sequence[float]:
        pairs = itertools.chain.from_iterable(itertools.pairwise(times) for _, times in self._chunk_times())
        return spill.kept((later - earlier) / 1000 for earlier, later in pairs)

    def _chunk_times(self) -> Iterator[tuple[int | None, list[int]]]:
        """Of each successful request, its output tokens and the arrival of its chunks."""
        # The two files are written in step, so a soak of any length leaves next to nothing waiting.
        records = iter(self._records())
        waiting: dict[int | None, Request] = {}
        for chunks in self._chunks() if self._chunks else ():
            while chunks.id not in waiting and (ahead := next(records, None)) is not None:
                waiting[ahead.id] = ahead
            request = waiting.pop(chunks.id, None)
            if request and request.measured and request.succeeded:
                yield request.output_tokens, chunks.times
