"""aiperf's `profile_export.jsonl`, a line for each request, and its summary `profile_export_aiperf.json`."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from benchtrail.analysis.metrics import units
from benchtrail.analysis.records import request as phases
from benchtrail.analysis.records.request import Request
from benchtrail.importers.result import (
    Amount,
    Count,
    Period,
    Result,
    fingerprint,
    lengths_name,
    microseconds,
    scalars,
)
from benchtrail.importers.source_file import Document, SourceFile
from benchtrail.runs import findings

TOOL = "aiperf"
TEXT_KEYS = ()

# Its ITL is our tpot. Where two names give one metric, the later is the server's count, and wins.
_DISTRIBUTIONS = {
    "time_to_first_token": "ttft",
    "time_to_first_output_token": "ttfa",
    "inter_token_latency": "tpot",
    "inter_chunk_latency": "chunk_gap",
    "request_latency": "e2e",
    "output_token_throughput_per_user": "decode_rate",
    "input_sequence_length": "prompt_tokens",
    "usage_prompt_tokens": "prompt_tokens",
    "output_sequence_length": "output_tokens",
    "usage_completion_tokens": "output_tokens",
}
_SINGLES = {
    "benchmark_duration": "duration",
    "request_throughput": "request_rate",
    "output_token_throughput": "output_throughput",
    "goodput": "goodput",
}
_TIMES = {"ttft": "ms", "ttfa": "ms", "tpot": "ms", "chunk_gap": "ms", "e2e": "ms", "duration": "s"}
_CHECKED = ("requests", "output_throughput", "ttft.mean", "ttft.p50", "ttft.p99", "tpot.mean", "e2e.mean")


class _Reading(BaseModel):
    value: Amount
    unit: str = ""


class _Readings(BaseModel):
    value: list[Amount]
    unit: str


class _Metrics(BaseModel):
    time_to_first_token: _Reading | None = None
    time_to_first_output_token: _Reading | None = None
    request_latency: _Reading | None = None
    inter_chunk_latency: _Readings | None = None
    input_sequence_length: _Reading | None = None
    output_sequence_length: _Reading | None = None
    usage_prompt_tokens: _Reading | None = None
    usage_completion_tokens: _Reading | None = None
    usage_prompt_cache_read_tokens: _Reading | None = None


class _Record(BaseModel):
    start_ns: Count = Field(validation_alias=AliasPath("metadata", "request_start_ns"))
    end_ns: Count | None = Field(None, validation_alias=AliasPath("metadata", "request_end_ns"))
    phase: str = Field("profiling", validation_alias=AliasPath("metadata", "benchmark_phase"))
    cancelled: bool = Field(False, validation_alias=AliasPath("metadata", "was_cancelled"))
    metrics: _Metrics = _Metrics()
    error: dict[str, Any] | None = None


class _Statistics(BaseModel):
    unit: str = ""
    count: Count | None = None
    mean: float | None = Field(None, alias="avg")
    stdev: float | None = Field(None, alias="std")
    min: float | None = None
    max: float | None = None
    p50: float | None = None
    p90: float | None = None
    p95: float | None = None
    p99: float | None = None


class _Phase(BaseModel):
    exclude_from_results: bool = False
    concurrency: Count | None = None
    rate: Amount | None = Field(default=None, validation_alias=AliasChoices("rate", "request_rate"))


def _configured(*paths: tuple[str | int, ...]) -> Any:
    return Field(None, validation_alias=AliasChoices(*(AliasPath("input_config", *path) for path in paths)))


class _Summary(BaseModel):
    aiperf_version: str = ""
    was_cancelled: bool = False
    start_time: str = ""
    good: Amount = Field(0, validation_alias=AliasPath("request_count", "avg"))
    failed: Amount = Field(0, validation_alias=AliasPath("error_request_count", "avg"))
    model: str | None = _configured(("models", "items", 0, "name"), ("endpoint", "model_names", 0))
    endpoint: str | None = _configured(("endpoint", "type"))
    streaming: bool | None = _configured(("endpoint", "streaming"))
    phases: list[_Phase] | None = _configured(("phases",))
    loadgen: _Phase | None = _configured(("loadgen",))
    prompt_tokens: Amount | None = _configured(("datasets", 0, "prompts", "isl", "mean"))
    output_tokens: Amount | None = _configured(("datasets", 0, "prompts", "osl", "mean"))


def recognises(document: Document) -> bool:
    return (
        _is_record(document)
        or document.has("aiperf_version")
        or document.has("input_config", "error_summary")
    )


def read(source: SourceFile, documents: list[Document]) -> list[Result]:
    if _is_record(documents[0]):
        return [_from_records(source, documents)]
    return [_from_summary(source, document) for document in documents]


def join(results: list[Result], say: Callable[[str], None]) -> list[Result]:
    """Only the summary names the model and the load, so records take theirs: one given, or the one beside them."""
    own = [result for result in results if result.tool.startswith(TOOL)]
    summaries = [result for result in own if not result.requests]
    joined = set[int]()
    for records in (result for result in own if result.requests):
        path = records.sources[0].path
        summary = next((found for found in summaries if _describes(found, records)), None)
        if summary:
            joined.add(id(summary))
        elif (beside := path.with_name(f"{path.stem}_aiperf.json")).is_file():
            source = SourceFile.open(beside)
            found = (_from_summary(source, document) for document in source.documents if recognises(document))
            if summary := next((each for each in found if _describes(each, records)), None):
                say(f"{path}: its model and load are read from {beside.name}, which is kept too.")
        if summary:
            _adopt(records, summary)
        else:
            say(f"{path} names no model or load. Import aiperf's summary with it, or pass --label.")
    return [result for result in results if id(result) not in joined]


def _is_record(document: Document) -> bool:
    return document.has("metadata") and Document(document.value["metadata"], "").has("request_start_ns")


def _scale(unit: str, target: str, document: Document) -> float:
    if not units.convertible(unit, target):
        raise document.error(f'"{unit[:40]}" is not a unit of time.')
    return float(units.factor(unit, target))


def _from_records(source: SourceFile, documents: list[Document]) -> Result:
    result = Result(TOOL, [source], [fingerprint([document.value for document in documents])])
    result.label_model(None)
    records = sorted(((d.read(_Record), d) for d in documents), key=lambda pair: pair[0].start_ns)
    zero = records[0][0].start_ns
    for record, document in records:
        _add_request(result, record, document, zero)
    result.judge_requests()
    start = datetime.fromtimestamp(zero / 1e9, UTC)
    result.period = Period(start, max(request.end or 0 for request in result.requests) / 1e6)
    result.measured = start.isoformat(timespec="seconds")
    return result


def _add_request(result: Result, record: _Record, document: Document, zero: int) -> None:
    found, sent = record.metrics, (record.start_ns - zero) // 1000

    def stamp(delay: _Reading | None) -> int | None:
        return sent + microseconds(delay.value * _scale(delay.unit, "s", document)) if delay else None

    def tokens(*counts: _Reading | None) -> int | None:
        return next((round(count.value) for count in counts if count), None)

    gaps = found.inter_chunk_latency
    scale = _scale(gaps.unit, "s", document) if gaps else 1
    request = Request(
        sent=sent,
        first=stamp(found.time_to_first_token),
        first_answer=stamp(found.time_to_first_output_token),
        last=stamp(found.request_latency),
        end=(record.end_ns - zero) // 1000 if record.end_ns else None,
        prompt_tokens=tokens(found.usage_prompt_tokens, found.input_sequence_length),
        cached_tokens=tokens(found.usage_prompt_cache_read_tokens),
        output_tokens=tokens(found.usage_completion_tokens, found.output_sequence_length),
    )
    if record.phase == "warmup":
        request.phase = phases.WARMUP
    elif record.cancelled:
        request.phase = phases.CANCELLED
    error = record.error and str(record.error.get("message") or record.error.get("type") or "It failed.")
    result.add_request(request, error or None, [gap * scale for gap in gaps.value] if gaps else ())


def _from_summary(source: SourceFile, document: Document) -> Result:
    summary = document.read(_Summary)
    result = Result(f"{TOOL} {summary.aiperf_version}".strip(), [source], [fingerprint(document.value)])
    measured = [phase for phase in summary.phases or () if not phase.exclude_from_results]
    load = measured[0] if len(measured) == 1 else summary.loadgen or _Phase()
    result.label_model(summary.model)
    workload = lengths_name(summary.prompt_tokens, summary.output_tokens)
    result.label(workload=workload, concurrency=load.concurrency, rate=load.rate)
    result.settings = scalars({"endpoint": summary.endpoint, "streaming": summary.streaming})
    result.put_counts(round(summary.good), round(summary.failed))
    if summary.was_cancelled:
        result.status, result.findings[findings.INTERRUPTED] = (
            "stopped",
            "aiperf was cancelled before it finished.",
        )

    for name, metric in (_SINGLES | _DISTRIBUTIONS).items():
        if document.value.get(name) is None:
            continue
        written = Document(document.value[name], f"{document.where}: {name}").read(_Statistics)
        scale = _scale(written.unit, _TIMES[metric], document) if metric in _TIMES else 1
        figures = {key: x * scale for key, x in written.model_dump(exclude={"unit", "count"}).items() if x}
        if name in _DISTRIBUTIONS:
            count = written.count or (None if metric == "chunk_gap" else round(summary.good))
            result.put_statistics(metric, figures, count)
        else:
            # Goodput is only written where there are SLOs, so its zero is a real one.
            result.put(metric, figures.get("mean", 0 if metric == "goodput" else None))
    with suppress(ValueError):
        start = datetime.fromisoformat(summary.start_time)
        result.period = Period(start, _figure(result, "duration") or 0)
        result.measured = start.isoformat(timespec="seconds")
    return result


def _figure(summary: Result, name: str) -> float | None:
    return next((x for (key, _), numbers in summary.values.items() if key == name for x in numbers), None)


def _describes(summary: Result, records: Result) -> bool:
    """The two files share no id, but the slowest request is the same to the microsecond."""
    latencies = [
        request.last - request.sent
        for request in records.requests
        if request.measured and request.last is not None and request.sent is not None
    ]
    slowest, written = max(latencies, default=None), _figure(summary, "e2e.max")
    if slowest is not None and written is not None and abs(slowest - written * 1000) <= 1:
        return True
    path = records.sources[0].path
    return summary.sources[0].path == path.with_name(f"{path.stem}_aiperf.json")


def _adopt(records: Result, summary: Result) -> None:
    records.tool, records.labels, records.settings = summary.tool, dict(summary.labels), summary.settings
    records.sources += summary.sources
    records.fingerprints += summary.fingerprints
    records.claimed = {name: _figure(summary, name) for name in _CHECKED}
    if (goodput := _figure(summary, "goodput")) is not None:
        records.put("goodput", goodput)
    if summary.status == "stopped":
        records.status, records.findings[findings.INTERRUPTED] = (
            "stopped",
            summary.findings[findings.INTERRUPTED],
        )
