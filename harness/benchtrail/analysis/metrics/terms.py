"""The words of this field that a newcomer cannot guess, with what the metric table says of them."""

from __future__ import annotations

from dataclasses import dataclass

from benchtrail.analysis.metrics import METRICS


@dataclass(frozen=True)
class Term:
    spellings: tuple[str, ...]
    meaning: str


# A title such as "Duration" or "GPU power" is plain English, and an author may well mean something else by it.
_METRIC_SPELLINGS = {
    "ttft": (),
    "ttfa": ("TTFA",),
    "tpot": (),
    "e2e": ("E2E",),
    "chunk_gap": (),
    "queue": (),
    "ttft_from_schedule": (),
    "cold_ttft": (),
    "first_turn_ttft": (),
    "later_turn_ttft": (),
    "decode_rate": (),
    "prefill_rate": (),
    "combined_rate": (),
    "output_throughput": (),
    "total_throughput": (),
    "goodput": (),
    "queue_growth": (),
    "mean_in_flight": (),
    "draft_acceptance": (),
    "preemptions": (),
    "thermal_flags": ("Thermal flag",),
    "xid_errors": ("Xid error",),
}
"""By metric, how it is written other than by its title."""

_OTHER_TERMS = (
    Term(
        ("tok/s",),
        "Tokens a second. A token is the piece of text that a model reads or writes: about a word.",
    ),
    Term(("req/s",), "Requests a second."),
    Term(("TFLOP/s",), "Teraflops: a million million operations on floating-point numbers a second."),
    Term(
        ("BF16",), "Brain floating point: a number of 16 bits, with the range of one of 32 and fewer digits."
    ),
    Term(("LFM",), "Linear feet a minute: the speed of the air. 200 LFM is about one metre a second."),
    Term(
        ("SLO", "SLOs"), "Service-level objective: a limit that a metric is to keep, such as a longest wait."
    ),
    Term(
        ("KV cache",), "Key-value cache: the memory in which an engine keeps its work on the tokens so far."
    ),
    Term(("ITL",), "Inter-token latency: the time from one token, or chunk of tokens, to the next."),
    Term(("BMC",), "Baseboard management controller: the small computer in a server that runs its fans."),
)
_PERCENTILES = ("10", "25", "75", "90", "95", "99", "99.5", "99.9", "99.99")


def _of_metric(name: str) -> Term:
    metric = METRICS[name]
    direction = f" {metric.better.capitalize()} is better." if metric.better else ""
    return Term((metric.title, *_METRIC_SPELLINGS[name]), metric.definition + direction)


def _percentile(percent: str) -> Term:
    return Term(
        (f"p{percent}",), f"The {percent}th percentile: {percent} % of the samples are at or below it."
    )


TERMS = (
    *map(_of_metric, _METRIC_SPELLINGS),
    Term(("p50",), "The median, or 50th percentile: half of the samples are at or below it."),
    *map(_percentile, _PERCENTILES),
    *_OTHER_TERMS,
)
