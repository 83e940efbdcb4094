"""The metric table. The command line, the site and the manual all read it."""

from __future__ import annotations

import re

from benchtrail.analysis.metric import Metric
from benchtrail.analysis.telemetry_metrics import TELEMETRY_METRICS, viewed_metric

STATISTICS = ("mean", "min", "max", "p50", "p90", "p95", "p99", "n")
_STATISTIC = re.compile(r"mean|min|max|stdev|n|p[1-9]\d?(\.\d+)?")

# fmt: off
_TABLE = (
    Metric("ttft", "TTFT", "ms", "lower",
           "Time to first token: from the request being sent to its first token of any kind. "
           "Role-only and empty chunks are not tokens; reasoning tokens are."),
    Metric("ttfa", "Time to answer", "ms", "lower",
           "From the request being sent to the first token of the answer, after any reasoning."),
    Metric("tpot", "TPOT", "ms", "lower",
           "Time per output token: from first to last token, over the output tokens less one. "
           "Missing for a reply that came in a single chunk."),
    Metric("chunk_gap", "Chunk gap", "ms", "lower",
           "Every gap between token-bearing chunks, pooled. A chunk can hold several tokens."),
    Metric("e2e", "End-to-end time", "ms", "lower", "From the request being sent to its last token."),
    Metric("queue", "Client queue", "ms", "lower",
           "From the time a request was due to its being sent, connecting included. "
           "In a closed loop it is due when the one before it ends."),
    Metric("ttft_from_schedule", "TTFT from schedule", "ms", "lower",
           "From the time a request was due to its first token: TTFT and the client queue together."),
    Metric("ttfa_from_schedule", "Time to answer from schedule", "ms", "lower",
           "From the time a request was due to the first token of its answer."),
    Metric("e2e_from_schedule", "End-to-end time from schedule", "ms", "lower",
           "From the time a request was due to its last token."),
    Metric("first_turn_ttft", "First-turn TTFT", "ms", "lower", "TTFT of the requests that open a conversation."),
    Metric("later_turn_ttft", "Later-turn TTFT", "ms", "lower",
           "TTFT of the requests that go on with a conversation, whose history the server may have cached."),
    Metric("cold_ttft", "Cold TTFT", "ms", "lower", "TTFT of the first request after a launch."),
    Metric("cold_e2e", "Cold end-to-end time", "ms", "lower",
           "End-to-end time of the first request after a launch."),
    Metric("cold_load_time", "Cold load time", "ms", "lower",
           "The server's own time for loading the model during the first request after a launch."),
    Metric("server_prefill_time", "Server prefill time", "ms", "lower",
           "The server's own time for processing the prompt."),
    Metric("server_decode_time", "Server decode time", "ms", "lower",
           "The server's own time for generating the reply."),
    Metric("server_load_time", "Server load time", "ms", "lower",
           "The server's own time for having the model ready before it began on the request."),
    Metric("decode_rate", "Decode rate", "tok/s", "higher",
           "One over TPOT: the pace that one user sees once the reply has begun. It leaves TTFT out."),
    Metric("prefill_rate", "Prefill rate", "tok/s", "higher", "Uncached prompt tokens over TTFT."),
    Metric("prompt_tokens", "Prompt length", "tok", "", "Tokens in the prompt, as the server counted them."),
    Metric("output_tokens", "Output length", "tok", "",
           "Tokens in the reply, as the server counted them; an estimate from chunks where it did not."),
    Metric("cached_tokens", "Cached length", "tok", "", "Tokens of the prompt that the server had in its cache."),
    Metric("throughput_over_time", "Throughput over time", "tok/s", "higher",
           "Output throughput in each second of the run. Its mean is the output throughput."),
    Metric("combined_rate", "Combined rate", "tok/s", "higher",
           "Prompt and output tokens over the time for both, as llama-bench's -pg test has it."),
    Metric("wall_time", "Wall time", "ms", "lower", "From a command's start to its exit, as hyperfine times it."),
    Metric("requests", "Requests", "", "", "Requests that succeeded, warm-up left out.", "single"),
    Metric("errors", "Errors", "", "lower", "Requests that failed, warm-up left out.", "single"),
    Metric("error_rate", "Error rate", "%", "lower", "Failed requests as a share of all requests.", "single"),
    Metric("duration", "Duration", "s", "",
           "Wall time from the first request being sent to the last token, warm-up left out.", "single"),
    Metric("request_rate", "Request rate", "req/s", "higher",
           "Successful requests over the run's wall time.", "single"),
    Metric("output_throughput", "Output throughput", "tok/s", "higher",
           "Output tokens of successful requests over the run's wall time, so TTFT is in.", "single"),
    Metric("total_throughput", "Total throughput", "tok/s", "higher",
           "Prompt and output tokens of successful requests over the run's wall time.", "single"),
    Metric("goodput", "Goodput", "req/s", "higher",
           "Successful requests that meet the SLOs, over the run's wall time. "
           "Of several limits on one metric, a request must keep the outermost.", "single"),
    Metric("peak_throughput", "Peak throughput", "tok/s", "higher",
           "Output throughput in the run's best second; with repeats, the mean of their peaks.", "single"),
    Metric("mean_in_flight", "Mean in flight", "", "",
           "The concurrency reached: the end-to-end times of successful requests over the run's wall time.",
           "single"),
    Metric("cached_share", "Cached share", "%", "", "The share of all prompt tokens that the server had cached.",
           "single"),
    Metric("accepted_share", "Accepted share", "%", "higher",
           "The share of drafted tokens that were accepted, by the server's count in each reply.", "single"),
    Metric("valid_json", "Valid JSON", "%", "higher",
           "The share of successful replies that are JSON and fit the schema, just as they came.", "single"),
)
# fmt: on

METRICS = {metric.name: metric for metric in (*_TABLE, *TELEMETRY_METRICS)}


def lookup(name: str, unit: str | None = None) -> Metric:
    """The metric of that name. A table's own metric, or a known name in a foreign unit, gets a plain entry."""
    known = METRICS.get(name) or viewed_metric(name)
    if known and unit in (None, known.unit):
        return known
    return Metric(name, words(name), unit or "", "", "")


def split(name: str) -> tuple[str, str]:
    """`ttft.p50` as metric and statistic. The statistic is empty where there is none."""
    metric, _, statistic = name.partition(".")
    return metric, "p50" if statistic == "median" else statistic


def is_statistic(statistic: str) -> bool:
    return bool(_STATISTIC.fullmatch(statistic))


def title(name: str) -> str:
    """Words for a column or an axis: `ttft.p50` is "TTFT p50"."""
    metric, statistic = split(name)
    return f"{lookup(metric).title} {'samples' if statistic == 'n' else statistic}".strip()


def words(name: str) -> str:
    spaced = name.replace("_", " ")
    return spaced[:1].upper() + spaced[1:]
