"""guidellm's `benchmarks.json`: a run for each of its benchmarks."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from benchtrail.analysis.records import request as phases
from benchtrail.analysis.records.request import Request
from benchtrail.importers.result import (
    Amount,
    Count,
    Epoch,
    Period,
    Result,
    fingerprint,
    lengths_name,
    microseconds,
    scalars,
)
from benchtrail.importers.source_file import Document, SourceFile
from benchtrail.runs import findings

TOOL = "guidellm"
TEXT_KEYS = ("request_args", "prompt", "output", "reasoning_output", "tool_calls")

# Its ITL is our tpot. Its TPOT has TTFT in it, and is left out.
_DISTRIBUTIONS = {
    "time_to_first_token_ms": ("ttft", 1),
    "time_to_first_output_token_ms": ("ttfa", 1),
    "inter_token_latency_ms": ("tpot", 1),
    "request_latency": ("e2e", 1000),
    "prompt_token_count": ("prompt_tokens", 1),
    "output_token_count": ("output_tokens", 1),
}
_RATES = {
    "requests_per_second": "request_rate",
    "output_tokens_per_second": "output_throughput",
    "tokens_per_second": "total_throughput",
    "request_goodput": "goodput",
}


def _at(*paths: str, default: object = None) -> Any:
    """A field from the first of these dotted paths that is there; releases keep things in different places."""
    split = ([int(key) if key.isdecimal() else key for key in path.split(".")] for path in paths)
    return Field(
        default, validation_alias=AliasChoices(*(AliasPath(str(keys[0]), *keys[1:]) for keys in split))
    )


class _Request(BaseModel):
    sent: Epoch | None = _at("info.timings.request_start", "start_time")
    first: Epoch | None = _at("info.timings.first_token_iteration", "first_token_time")
    first_answer: Epoch | None = _at("info.timings.first_output_token_iteration")
    last: Epoch | None = _at("info.timings.last_token_iteration", "last_token_time")
    end: Epoch | None = _at("info.timings.request_end", "end_time")
    scheduled: Epoch | None = _at("info.timings.targeted_start", "scheduler_info.targeted_start_time")
    error: str | None = _at("info.error", "error")
    prompt_tokens: Count | None = None
    cached_tokens: Count | None = None
    output_tokens: Count | None = None


class _Requests(BaseModel):
    successful: list[_Request] | None = None
    errored: list[_Request] | None = None
    incomplete: list[_Request] | None = None


class _Distribution(BaseModel):
    mean: float = _at("successful.mean", "mean", default=0)
    min: float = _at("successful.min", default=0)
    max: float = _at("successful.max", default=0)
    stdev: float = _at("successful.std_dev", default=0)
    percentiles: dict[str, float] = _at("successful.percentiles", default={})


class _Benchmark(BaseModel):
    start_time: Epoch
    end_time: Epoch
    good: Count = _at("metrics.request_totals.successful", "request_totals.successful", default=...)
    failed: Count = _at("metrics.request_totals.errored", "request_totals.errored", default=...)
    strategy: str = _at("config.strategy.type_", "args.strategy.type_", default="")
    streams: Count | None = _at("config.strategy.streams", "args.strategy.streams")
    rate: Amount | None = _at("config.strategy.rate", "args.strategy.rate")
    model: str | None = _at("config.backend.model", "worker.backend_model")
    metrics: dict[str, Any]
    requests: _Requests = _Requests()


class _Report(BaseModel):
    benchmarks: list[_Benchmark] = Field(min_length=1)
    version: str | None = _at("metadata.guidellm_version")
    labels: dict[str, Any] = _at("config.metadata.labels", default={})
    prompt_tokens: Amount | None = _at("config.spec.data.0.prompt_tokens")
    output_tokens: Amount | None = _at("config.spec.data.0.output_tokens")


def recognises(document: Document) -> bool:
    benchmarks = document.value["benchmarks"] if document.has("benchmarks") else None
    return isinstance(benchmarks, list) and any(
        Document(benchmark, "").has("metrics", "start_time") for benchmark in benchmarks
    )


def read(source: SourceFile, documents: list[Document]) -> list[Result]:
    results = []
    for document in documents:
        report = document.read(_Report)
        for benchmark, written in zip(report.benchmarks, document.value["benchmarks"], strict=True):
            result = Result(f"{TOOL} {report.version or ''}".strip(), [source], [fingerprint(written)])
            result.label_model(benchmark.model)
            result.label(workload=lengths_name(report.prompt_tokens, report.output_tokens))
            result.label_foreign(scalars(report.labels))
            _fill(result, benchmark, document.where)
            results.append(result)
    return results


def _fill(result: Result, benchmark: _Benchmark, where: str) -> None:
    streams = 1 if benchmark.strategy == "synchronous" else benchmark.streams
    rate = benchmark.rate and float(f"{benchmark.rate:.4g}")
    result.label(concurrency=streams, rate=rate, strategy=None if streams or rate else benchmark.strategy)
    result.settings = scalars({"strategy": benchmark.strategy})
    result.measured = datetime.fromtimestamp(benchmark.start_time, UTC).isoformat(timespec="seconds")
    seconds = max(benchmark.end_time - benchmark.start_time, 0)
    result.period = Period(datetime.fromtimestamp(benchmark.start_time, UTC), seconds)
    written = {
        name: Document(benchmark.metrics[name], f"{where}: {name}").read(_Distribution)
        for name in (*_DISTRIBUTIONS, *_RATES)
        if benchmark.metrics.get(name) is not None
    }
    rates = {metric: written[name].mean for name, metric in _RATES.items() if name in written}
    if "goodput" in rates:
        result.put("goodput", rates.pop("goodput"))

    kept = len(benchmark.requests.successful or ()), len(benchmark.requests.errored or ())
    if any(kept) and kept[0] >= benchmark.good and kept[1] >= benchmark.failed:
        _add_requests(result, benchmark)
        ttft = written.get("time_to_first_token_ms")
        result.claimed = {"requests": benchmark.good, "ttft.mean": ttft.mean if ttft else None, **rates}
        return
    if any(kept):
        result.findings[findings.PARTIAL_RECORDS] = (
            f"The file holds a sample of {sum(kept)} of the {benchmark.good + benchmark.failed} requests, "
            "so the figures are guidellm's own summary."
        )
    result.put_counts(benchmark.good, benchmark.failed)
    result.put("duration", seconds or None)
    for metric, mean in rates.items():
        result.put(metric, mean or None)
    for name, (metric, scale) in _DISTRIBUTIONS.items():
        if found := written.get(name):
            percentiles = {
                key: x for key, x in found.percentiles.items() if key in ("p50", "p90", "p95", "p99")
            }
            figures = found.model_dump(exclude={"percentiles"}) | percentiles
            result.put_statistics(metric, {key: x * scale for key, x in figures.items()}, benchmark.good)


def _add_requests(result: Result, benchmark: _Benchmark) -> None:
    found = [(outcome, request) for outcome, requests in benchmark.requests for request in requests or ()]
    for outcome, request in sorted(found, key=lambda item: item[1].sent or 0):
        fields = request.model_dump()
        # A reply that was not streamed has an end, and no token times.
        fields["last"] = request.last or request.end
        # Only a rate gives a request a time to be due at.
        names = ["sent", "first", "first_answer", "last", "end"]
        if benchmark.rate:
            names.append("scheduled")
        stamps: dict[str, Any] = {
            name: microseconds(fields[name] - benchmark.start_time) for name in names if fields[name]
        }
        record = Request(
            **stamps,
            prompt_tokens=request.prompt_tokens,
            cached_tokens=request.cached_tokens,
            output_tokens=request.output_tokens,
        )
        if outcome == "incomplete":
            record.phase = phases.CANCELLED
        elif request.end and request.end < benchmark.start_time:
            record.phase = phases.WARMUP
        elif request.sent and request.sent > benchmark.end_time:
            record.phase = phases.COOLDOWN
        result.add_request(record, None if outcome == "successful" else request.error or f"It was {outcome}.")
    result.judge_requests()
    if cancelled := len(benchmark.requests.incomplete or ()):
        result.findings[findings.CANCELLED_REQUESTS] = (
            f"{cancelled} requests were still running when guidellm ended the benchmark. They are left out."
        )
