"""What vLLM's serving benchmark shares with SGLang's, which began as a copy of it."""

from __future__ import annotations

import math
import re
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, RootModel

from benchtrail.analysis import metrics
from benchtrail.analysis.records.request import Request
from benchtrail.analysis.statistics import stats
from benchtrail.importers.result import Amount, Count, Result, microseconds
from benchtrail.importers.source_file import Document
from benchtrail.runs import findings

TEXT_KEYS = ("generated_texts",)

# Their ITL is every gap between chunks, and their TPOT is ours.
_METRICS = {"ttft": "ttft", "tpot": "tpot", "itl": "chunk_gap", "e2el": "e2e", "e2e_latency": "e2e"}
_STATISTIC = re.compile(rf"(mean|median|std|max|p[\d.]+)_({'|'.join(_METRICS)})_ms")
_STATISTICS = {"median": "p50", "std": "stdev"}
_ARRAYS = ("input_lens", "output_lens", "ttfts", "itls", "errors", "start_times", "latencies")


class Summary(BaseModel):
    duration: Amount
    completed: Count
    failed: Count | None = None
    num_prompts: Count | None = None
    request_rate: float | str | None = Field(None, union_mode="left_to_right")
    max_concurrency: Count | None = None
    total_input_tokens: Count | None = None
    total_output_tokens: Count | None = None
    request_throughput: Amount | None = None
    output_throughput: Amount | None = None
    total_throughput: Amount | None = Field(
        None, validation_alias=AliasChoices("total_token_throughput", "total_throughput")
    )
    # vLLM wrote this key with a colon for some releases.
    goodput: Amount | None = Field(None, validation_alias=AliasChoices("request_goodput", "request_goodput:"))
    input_lens: list[Count] | None = None
    output_lens: list[Count] | None = None
    ttfts: list[Amount] | None = None
    itls: list[list[Amount]] | None = None
    errors: list[str | None] | None = None
    start_times: list[Amount] | None = None
    latencies: list[Amount] | None = None


def is_statistic(key: str) -> bool:
    return bool(_STATISTIC.fullmatch(key))


def fill(result: Result, document: Document, summary: Summary) -> None:
    rate = summary.request_rate
    result.label(
        concurrency=summary.max_concurrency or None,
        rate=None if isinstance(rate, float) and not 0 < rate < math.inf else rate,
    )
    written = {key: value for key, value in document.value.items() if is_statistic(key)}
    statistics: dict[str, dict[str, float | None]] = {}
    for key, number in (
        Document(written, document.where).read(RootModel[dict[str, float | None]]).root.items()
    ):
        statistic, _, name = key.removesuffix("_ms").partition("_")
        statistics.setdefault(_METRICS[name], {})[_STATISTICS.get(statistic, statistic)] = number
    if summary.ttfts and summary.output_lens:
        _from_records(result, document, summary, statistics)
    else:
        _from_summary(result, summary, statistics)
    if summary.goodput is not None:
        result.put("goodput", summary.goodput)


def _from_summary(result: Result, summary: Summary, statistics: dict[str, dict[str, float | None]]) -> None:
    good, failed, tokens = summary.completed, summary.failed, summary.total_output_tokens
    if failed is None and summary.num_prompts is not None:
        failed = max(summary.num_prompts - good, 0)
    if tokens == 0 and good:
        result.findings[findings.EMPTY_REPLIES] = f"All {good} replies were empty. They count as failed here."
        good, failed = 0, good + (failed or 0)
    result.put_counts(good, failed)
    result.put("duration", summary.duration or None)
    if not good:
        return
    result.put("request_rate", summary.request_throughput or None)
    result.put("output_throughput", summary.output_throughput or None)
    result.put("total_throughput", summary.total_throughput or None)
    for metric, total in (("prompt_tokens", summary.total_input_tokens), ("output_tokens", tokens)):
        result.put_statistics(metric, {"mean": total and total / good}, good)
    for metric, figures in statistics.items():
        if metric != "chunk_gap":
            result.put_statistics(metric, figures, good)
            continue
        # The gaps were not counted, but there cannot be more of them than tokens after the first.
        most = math.inf if tokens is None else tokens - good
        enough = {
            name: x
            for name, x in figures.items()
            if name[0] != "p"
            or (metrics.is_statistic(name) and stats.samples_needed(float(name[1:])) <= most)
        }
        result.put_statistics(metric, enough, None)


def _from_records(
    result: Result, document: Document, summary: Summary, statistics: dict[str, dict[str, float | None]]
) -> None:
    arrays: dict[str, list[Any]] = {name: found for name in _ARRAYS if (found := getattr(summary, name))}
    count = len(arrays["ttfts"])
    for name, array in arrays.items():
        if len(array) != count:
            raise document.error(f'"{name}" has {len(array)} entries and "ttfts" has {count}.')
    zero = min(filter(None, arrays.get("start_times", ())), default=None)
    for entries in zip(*arrays.values(), strict=True):
        _add_request(result, dict(zip(arrays, entries, strict=True)), zero)
    result.judge_requests()

    result.claimed = {
        "requests": summary.completed,
        **{
            f"{metric}.{name}": x
            for metric, figures in statistics.items()
            for name, x in figures.items()
            if name != "stdev" and metrics.is_statistic(name)
        },
    }
    good = [record for record in result.requests if record.error is None]
    tried = max(summary.num_prompts or 0, summary.completed + (summary.failed or 0))
    result.put("duration", summary.duration or None)
    if count < tried:
        result.findings[findings.PARTIAL_RECORDS] = (
            f"The file holds {count:,} of the run's {tried:,} requests. Duration and output throughput are the "
            "tool's own, for the whole run; every other figure comes from these requests."
        )
        # An empty reply adds nothing to the output, but it does to the other two rates.
        result.put("output_throughput", summary.output_throughput or None)
        result.put("output_throughput.n", tried)
        result.put("duration.n", tried)
        result.put("request_rate")
        result.put("total_throughput")
    elif good and summary.duration:
        output = sum(record.output_tokens or 0 for record in good)
        prompts = sum(record.prompt_tokens or 0 for record in good)
        result.put("requests", len(good))
        result.put("errors", count - len(good))
        result.put("request_rate", len(good) / summary.duration)
        result.put("output_throughput", output / summary.duration)
        result.put("total_throughput", (prompts + output) / summary.duration if prompts else None)
        result.claimed |= {"output_throughput": summary.output_throughput}


def _add_request(result: Result, entry: dict[str, Any], zero: float | None) -> None:
    ttft, gaps = entry["ttfts"], entry.get("itls") or ()
    latency = entry.get("latencies") or ttft + math.fsum(gaps)
    request = Request(prompt_tokens=entry.get("input_lens") or None, output_tokens=entry["output_lens"])
    if zero is None:
        request.sent, request.own_clock = 0, True
    elif entry["start_times"]:
        request.sent = microseconds(entry["start_times"] - zero)
    if ttft and request.sent is not None:
        request.first = request.sent + microseconds(ttft)
        request.last = request.sent + microseconds(latency)
    result.add_request(request, entry.get("errors"), gaps)
    if "itls" not in entry and "latencies" not in entry:
        request.last = None
