"""Metrics from `requests.jsonl` and `chunks.jsonl.gz`. Times are microseconds since the run's start."""

from __future__ import annotations

import itertools
import math
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from benchtrail.analysis.metrics import slo
from benchtrail.analysis.metrics.units import MS_PER_S, US_PER_S
from benchtrail.analysis.readers import roles
from benchtrail.analysis.readers.readings import Gap, Missing, Reading, Samples, Total
from benchtrail.analysis.readers.requests.arrivals import GapCounter, TokenSlices
from benchtrail.analysis.readers.requests.backlog import Backlog, backlog_of
from benchtrail.analysis.readers.requests.chunk_rows import ChunkRows
from benchtrail.analysis.readers.requests.columns import Columns, known
from benchtrail.analysis.readers.requests.per_request import (
    ALWAYS,
    COLD,
    FROM_SCHEDULE,
    MEASURES,
    WHERE_RECORDED,
    Measure,
)
from benchtrail.analysis.readers.requests.unshown import PACES, UNSHOWN_KEYS, Unshown
from benchtrail.analysis.records.request import ChunkTimes, Request
from benchtrail.analysis.records.settings import RunSettings

_ESTIMATE = "The server did not count tokens, so chunks were counted: an estimate."
_ASSUMED_CACHED = (
    "The server does not say what it had cached, so the shared prefix is taken to be: an estimate."
)
_THROUGHPUTS = {
    "output_throughput": ("output_tokens",),
    "total_throughput": ("prompt_tokens", "output_tokens"),
}
_OF_EMBEDDINGS = ("embedding_rate", "prompt_throughput")
_ALSO_OF_EMBEDDINGS = {
    "e2e", "e2e_from_schedule", "queue", "queue_growth", "prompt_tokens", "requests", "errors", "error_rate",
    "duration", "request_rate", "mean_in_flight", "goodput", "cold_e2e",
}  # fmt: skip
_SHARES = {
    "cached_share": ("cached_tokens", "prompt_tokens"),
    "accepted_share": ("accepted", "drafted"),
    "valid_json": ("valid_json", "valid_json"),
}
"""Each a part and its whole."""
_COUNTS = ("requests", "errors", "error_rate")
_OVER_WALL_TIME = ("duration", "request_rate", *_THROUGHPUTS, "mean_in_flight")
_OVER_TIME = ("throughput_over_time", "peak_throughput")
OF_CHUNKS = ("chunk_gap", *_OVER_TIME)
NAMES = (
    *MEASURES,
    "chunk_gap",
    *_COUNTS,
    *_OVER_WALL_TIME,
    "goodput",
    "queue_growth",
    *_OVER_TIME,
    *_SHARES,
    *COLD,
    *_OF_EMBEDDINGS,
)
INGREDIENTS: dict[str, tuple[str, ...]] = {
    **_THROUGHPUTS,
    **_SHARES,
    "errors": ("error",),
    "error_rate": ("error",),
    "duration": ("sent", "last"),
    "embedding_rate": ("inputs",),
    "prompt_throughput": ("prompt_tokens",),
    "mean_in_flight": ("e2e",),
    "queue_growth": ("ttft_from_schedule", "e2e_from_schedule"),
}
"""What a figure of the whole run takes from each request: keys of its record, or measures."""
_MEASURE_KEYS = [measure.keys for measure in MEASURES.values()]
_KEYS = set(itertools.chain(*_MEASURE_KEYS, *_SHARES.values(), UNSHOWN_KEYS, ["inputs"]))


class _Arrivals(NamedTuple):
    gaps_ms: Sequence[float]
    tokens_by_slice: list[float]


class Requests:
    """The measured requests of one run. Warm-up and cancelled ones are left out, and the cold one kept apart."""

    def __init__(
        self,
        records: Callable[[], Iterable[Request]],
        chunks: Callable[[], Iterable[ChunkTimes]] | None,
        settings: RunSettings,
    ) -> None:
        self._chunks = chunks
        self._settings = settings
        self._good = Columns(_KEYS)
        self._cold = Columns(_KEYS)
        self._uncounted = Columns(_KEYS)
        self._every = Columns(("id", "role", "output_tokens"))
        """What a line of chunks needs of its request, so that the records are parsed only once."""
        self._tried = 0
        self._estimated = False
        self._own_clocks = False
        self._start = math.inf
        self._end = -math.inf
        for request in records():
            role = roles.role_of(request.phase, request.error)
            self._every.add({"id": request.id, "role": ord(role), "output_tokens": request.output_tokens})
            if role != roles.MEASURED:
                self._uncounted.add(vars(request))
            if request.measured:
                self._add(request)
            elif role == roles.COLD:
                self._cold.add(vars(request))

    def _add(self, request: Request) -> None:
        self._tried += 1
        self._own_clocks |= request.own_clock
        if request.sent is not None:
            self._start = min(self._start, request.sent)
        ended = request.last if request.succeeded else request.end
        if ended:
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
        names = [*ALWAYS, "chunk_gap"]
        if self._settings.open_loop and "scheduled" in self._good:
            names += [*FROM_SCHEDULE, "queue_growth"]
        names += _recorded_in(self._good, WHERE_RECORDED)
        names += [*_COUNTS, *_OVER_WALL_TIME]
        if self._settings.slo:
            names.append("goodput")
        if self._chunks and self.window:
            names += _OVER_TIME
        names += [name for name, (part, _) in _SHARES.items() if part in self._good]
        names += _recorded_in(self._cold, COLD)
        if self._settings.is_embedding:
            return [*_OF_EMBEDDINGS, *(name for name in names if name in _ALSO_OF_EMBEDDINGS)]
        return names

    def reading(self, name: str) -> Reading | None:
        if name not in NAMES or (name in _OF_EMBEDDINGS and not self._settings.is_embedding):
            return None
        if self._settings.is_embedding and name not in (*_OF_EMBEDDINGS, *_ALSO_OF_EMBEDDINGS):
            return Gap(Missing.NO_TOKENS, "embeddings generate no tokens", "Use e2e or embedding_rate.")
        if name in COLD:
            return self._cold_samples(name)
        errors = self._tried - self._good.count
        if name == "requests":
            return Total(self._good.count, None, "", self._tried)
        if name == "errors":
            return Total(errors, None, "", self._tried)
        if not self._tried:
            return Gap(Missing.NO_REQUESTS, "no request was measured")
        if name == "error_rate":
            return Total(100 * errors, self._tried, "%", self._tried)
        if not self._good.count:
            return Gap(Missing.NO_SUCCESS, "no request succeeded")
        if gap := self.unshown.gap(name):
            return gap
        if name == "queue_growth":
            return self._queue_growth()
        if name == "chunk_gap":
            return Samples(self._arrivals.gaps_ms, "ms", independent=False)
        if name in MEASURES:
            return self._samples(name)
        if name in _SHARES:
            return self._share(name)
        if not self.window:
            return Gap(Missing.NOT_RECORDED, "the times of its requests were not recorded")
        start, end = self.window
        seconds = (end - start) / US_PER_S
        if name in _OVER_TIME:
            return self._over_time(name, seconds)
        return self._over_wall_time(name, seconds)

    @cached_property
    def row_roles(self) -> str:
        """A letter for each line of the file."""
        return "".join(chr(int(code)) for code in self._every["role"])

    def id_in_row(self, row: int) -> int | None:
        number = next(itertools.islice(self._every["id"], row, None))
        return None if math.isnan(number) else int(number)

    def has_records_for(self, measure: Measure) -> bool:
        """False where no request has the times that it is taken between."""
        return all(key in self._good or key in self._uncounted for key in measure.keys[:2])

    def by_row(self, measure: Measure) -> Iterator[float]:
        """For each line of the file, whether or not it counts. NaN where it has no sample."""
        good = iter(measure.of(self._good))
        uncounted = self._uncounted.rows(*measure.keys)
        others = (_unless_undefined(measure, numbers) for numbers in uncounted)
        for role in self.row_roles:
            yield next(good if role == roles.MEASURED else others)

    def meets_slos_by_row(self) -> Iterator[bool]:
        """What goodput asks of each line of the file."""
        limits = slo.request_limits(slo.recorded(self._settings))
        columns = [self.by_row(MEASURES[limit.metric]) for limit in limits]
        return (_keeps_all(limits, row) for row in zip(*columns, strict=True))

    @cached_property
    def chunk_rows(self) -> ChunkRows:
        return ChunkRows((role, chunks) for role, _, chunks in self._chunk_times())

    @cached_property
    def backlog(self) -> Backlog | None:
        if not self._settings.open_loop:
            return None
        return backlog_of(self._good, evenly_spaced=self._settings.is_evenly_spaced)

    def _queue_growth(self) -> Reading:
        if not self._settings.open_loop or not self.window:
            return Gap(Missing.NOT_RECORDED, "its requests did not come on a schedule")
        if backlog := self.backlog:
            return Total(backlog.unserved, backlog.seconds, "req/s", backlog.offered)
        start, end = self.window
        return Total(0, (end - start) / US_PER_S, "req/s", self._good.count)

    @cached_property
    def unshown(self) -> Unshown:
        return Unshown(self._good)

    @property
    def _token_note(self) -> str:
        return _ESTIMATE if self._estimated else ""

    def _cold_samples(self, name: str) -> Reading:
        samples = known(COLD[name].of(self._cold))
        if not samples:
            return Gap(Missing.WARM, "this was not the first run after a launch")
        return Unshown(self._cold).gap(name) or Samples(samples, "ms")

    def _samples(self, name: str) -> Samples:
        measure = MEASURES[name]
        note = self._token_note if measure.counts_tokens else ""
        if name == "prefill_rate" and "shared_tokens" in self._good and "cached_tokens" not in self._good:
            note = _ASSUMED_CACHED
        note = self.unshown.note(name) or note
        return Samples(known(measure.of(self._good)), measure.unit, approximate=bool(note), note=note)

    def _share(self, name: str) -> Reading:
        parts = wholes = 0.0
        count = 0
        for part, whole in self._good.rows(*_SHARES[name]):
            if not math.isnan(part + whole):
                parts += part
                wholes += whole
                count += 1
        if name == "valid_json":
            wholes = count
        if not wholes:
            return Gap(Missing.NOT_RECORDED, "none was recorded")
        return Total(100 * parts, wholes, "%", count)

    def _over_wall_time(self, name: str, seconds: float) -> Reading:
        good = self._good.count
        if name == "duration":
            return Total(seconds, None, "s", self._tried)
        if name == "request_rate":
            return Total(good, seconds, "req/s", good)
        if name == "mean_in_flight":
            in_flight_ms = math.fsum(known(MEASURES["e2e"].of(self._good)))
            return Total(in_flight_ms / MS_PER_S, seconds, "", good)
        if name == "goodput":
            return self._goodput(seconds)
        if name == "embedding_rate":
            return Total(math.fsum(self._good["inputs"]), seconds, "inputs/s", good)
        token_columns = [self._good[key] for key in _THROUGHPUTS.get(name, ["prompt_tokens"])]
        tokens = math.fsum(itertools.chain(*token_columns))
        if math.isnan(tokens):
            return Gap(Missing.NOT_COUNTED, "the server did not count the tokens of every request")
        return Total(tokens, seconds, "tok/s", good, self._estimated, note=self._token_note)

    def _goodput(self, seconds: float) -> Reading:
        limits = slo.request_limits(slo.recorded(self._settings))
        if not limits:
            return Gap(Missing.NO_SLO, "the run was measured without an SLO that a single request can meet")
        for limit in limits:
            if gap := self.unshown.gap(limit.metric):
                return gap
        columns = [MEASURES[limit.metric].of(self._good) for limit in limits]
        met = sum(_keeps_all(limits, row) for row in zip(*columns, strict=True))
        return Total(met, seconds, "req/s", self._good.count)

    def _over_time(self, name: str, seconds: float) -> Reading:
        slices = self._arrivals.tokens_by_slice
        if not slices:
            return Gap(Missing.NOT_RECORDED, "the arrival of its chunks was not recorded")
        width = seconds / len(slices)
        note = self.unshown.note(name) or self._token_note
        if name == "peak_throughput":
            return Total(max(slices), width, "tok/s", len(slices), bool(note), note=note)
        rates = array("d", (tokens / width for tokens in slices))
        return Samples(rates, "tok/s", bool(note), independent=False, note=note)

    @cached_property
    def _arrivals(self) -> _Arrivals:
        gaps = GapCounter()
        slices = TokenSlices(*self.window) if self.window else None
        for role, tokens, chunks in self._chunk_times():
            if role != roles.MEASURED:
                continue
            ordered = sorted(chunks.times)
            gaps.add(chunks.times, ordered)
            if slices and not math.isnan(tokens):
                slices.add(tokens, ordered)
        return _Arrivals(gaps.in_ms(), slices.tokens if slices else [])

    def _chunk_times(self) -> Iterator[tuple[str, float, ChunkTimes]]:
        """Each line of chunks, after the role and the output tokens of its request."""
        if not self._chunks:
            return
        # The two files are written in step, so a soak of any length leaves next to nothing waiting.
        records = iter(self._every.rows("id", "role", "output_tokens"))
        waiting: dict[float | None, tuple[float, float]] = {}
        for chunks in self._chunks():
            while chunks.id not in waiting and (ahead := next(records, None)):
                number, role, tokens = ahead
                waiting[None if math.isnan(number) else number] = role, tokens
            role, tokens = waiting.pop(chunks.id, (ord(roles.OTHER), math.nan))
            yield chr(int(role)), tokens, chunks


def _unless_undefined(measure: Measure, numbers: Sequence[float]) -> float:
    """A request that broke off may have taken no time at all."""
    try:
        return measure.compute(*numbers)
    except ZeroDivisionError:
        return math.nan


def _recorded_in(columns: Columns, measures: Mapping[str, Measure]) -> list[str]:
    """The measures whose last key, which is the one that not every record has, is among the columns."""
    return [name for name, measure in measures.items() if measure.keys[-1] in columns]


def _keeps_all(limits: Sequence[slo.Objective], numbers: Sequence[float]) -> bool:
    for limit, number in zip(limits, numbers, strict=True):
        # A reply in one chunk has no pace to miss, but one that never answered has missed its limit.
        if not limit.holds(number) and not (limit.metric in PACES and math.isnan(number)):
            return False
    return True
