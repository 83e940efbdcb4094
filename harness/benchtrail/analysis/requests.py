"""Metrics from `requests.jsonl` and `chunks.jsonl.gz`. Times are microseconds since the run's start."""

from __future__ import annotations

import itertools
from array import array
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from benchtrail.analysis.readings import Reading, Samples, Total
from benchtrail.analysis.value import Gap

Request = Mapping[str, Any]

_ESTIMATE = "The server did not count tokens, so chunks were counted: an estimate."


def _between(start: str, end: str) -> Callable[[Request], float | None]:
    def milliseconds(request: Request) -> float | None:
        if request.get(start) is None or request.get(end) is None:
            return None
        return float(request[end] - request[start]) / 1000

    return milliseconds


_ttft = _between("sent", "first")
_decoding = _between("first", "last")


def _tpot(request: Request) -> float | None:
    elapsed, tokens = _decoding(request), request.get("output_tokens") or 0
    return elapsed / (tokens - 1) if elapsed and tokens > 1 else None


def _decode_rate(request: Request) -> float | None:
    return 1000 / tpot if (tpot := _tpot(request)) else None


def _prefill_rate(request: Request) -> float | None:
    ttft, tokens = _ttft(request), request.get("prompt_tokens")
    if not ttft or tokens is None:
        return None
    return float(tokens - (request.get("cached_tokens") or 0)) * 1000 / ttft


PER_REQUEST: dict[str, tuple[str, Callable[[Request], float | None]]] = {
    "ttft": ("ms", _ttft),
    "ttfa": ("ms", _between("sent", "first_answer")),
    "tpot": ("ms", _tpot),
    "e2e": ("ms", _between("sent", "last")),
    "queue": ("ms", _between("scheduled", "sent")),
    "decode_rate": ("tok/s", _decode_rate),
    "prefill_rate": ("tok/s", _prefill_rate),
    "prompt_tokens": ("tok", lambda request: request.get("prompt_tokens")),
    "output_tokens": ("tok", lambda request: request.get("output_tokens")),
}
_FROM_TOKEN_COUNTS = {"tpot", "decode_rate", "prefill_rate", "prompt_tokens", "output_tokens"}
_THROUGHPUTS = {
    "output_throughput": ("output_tokens",),
    "total_throughput": ("prompt_tokens", "output_tokens"),
}
NAMES = (
    *PER_REQUEST,
    "chunk_gap",
    "requests",
    "errors",
    "error_rate",
    "duration",
    "request_rate",
    *_THROUGHPUTS,
)


class Requests:
    """The measured requests of one run; warm-up is left out."""

    def __init__(self, records: Iterable[Request], chunks: Callable[[], Iterable[Request]]) -> None:
        self.measured = [record for record in records if record.get("phase", "load") == "load"]
        self.succeeded = [record for record in self.measured if record.get("error") is None]
        self._estimated = any(record.get("estimated") for record in self.succeeded)
        self._chunks = chunks

    @property
    def window(self) -> tuple[int, int] | None:
        """From the first request sent to the last token, or to the last failure if that came later."""
        starts = [record["sent"] for record in self.measured if record.get("sent") is not None]
        ends = [record.get("last" if record.get("error") is None else "end") for record in self.measured]
        end = max(filter(None, ends), default=None)
        return (min(starts), end) if starts and end and end > min(starts) else None

    def reading(self, name: str) -> Reading | None:
        if name not in NAMES:
            return None
        good, tried = len(self.succeeded), len(self.measured)
        if name in ("requests", "errors"):
            return Total(good if name == "requests" else tried - good, None, "", tried)
        if not tried:
            return Gap("no requests", "no request was measured")
        if name == "error_rate":
            return Total(100 * (tried - good), tried, "%", tried)
        if not good:
            return Gap("no success", "no request succeeded")
        if name == "chunk_gap":
            return Samples(self._gaps(), "ms", independent=False)
        if name in PER_REQUEST:
            unit, measure = PER_REQUEST[name]
            samples = array("d", (x for x in map(measure, self.succeeded) if x is not None))
            estimated = self._estimated and name in _FROM_TOKEN_COUNTS
            return Samples(samples, unit, estimated, note=_ESTIMATE if estimated else "")
        return self._over_wall_time(name)

    def _over_wall_time(self, name: str) -> Reading:
        if not (window := self.window):
            return Gap("not recorded", "the times of its requests were not recorded")
        seconds, good = (window[1] - window[0]) / 1e6, len(self.succeeded)
        if name == "duration":
            return Total(seconds, None, "s", len(self.measured))
        if name == "request_rate":
            return Total(good, seconds, "req/s", good)
        counts = [record.get(key) for record in self.succeeded for key in _THROUGHPUTS[name]]
        if None in counts:
            return Gap("not counted", "the server did not count the tokens of every request")
        note = _ESTIMATE if self._estimated else ""
        return Total(sum(filter(None, counts)), seconds, "tok/s", good, self._estimated, note=note)

    def _gaps(self) -> array[float]:
        wanted = {record.get("id") for record in self.succeeded}
        gaps = array("d")
        for record in self._chunks():
            if record["id"] in wanted:
                gaps.extend(
                    (later - earlier) / 1000 for earlier, later in itertools.pairwise(record["times"])
                )
        return gaps
