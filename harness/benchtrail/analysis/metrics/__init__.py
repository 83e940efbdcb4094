"""The metric table. The command line, the site and the manual all read it."""

from __future__ import annotations

import re
from functools import lru_cache

from benchtrail.analysis.metrics.metric import Metric
from benchtrail.analysis.metrics.requests import REQUEST_METRICS
from benchtrail.analysis.metrics.telemetry import TELEMETRY_METRICS, viewed_metric

STATISTICS = ("mean", "min", "max", "p50", "p90", "p95", "p99", "n")
STDERR = "stderr"
"""A standard error that was written down. It needs its dot, since `acc stderr` has always been a metric's name."""
_STATISTIC = re.compile(r"mean|min|max|stdev|n|p[1-9]\d?(\.\d+)?")
_ACRONYMS = {"cpu": "CPU", "cpus": "CPUs", "gpu": "GPU", "gpus": "GPUs"}

METRICS = {metric.name: metric for metric in (*REQUEST_METRICS, *TELEMETRY_METRICS)}


@lru_cache(maxsize=4096)
def lookup(name: str, unit: str | None = None) -> Metric:
    """The metric of that name. A table's own metric, or a known name in a foreign unit, gets a plain entry."""
    known = METRICS.get(name) or viewed_metric(name)
    if known and unit in (None, known.unit):
        return known
    return Metric(name, words(name), unit or "", "", "")


def split(name: str) -> tuple[str, str]:
    """`ttft.p50` as metric and statistic. The statistic is empty where there is none."""
    metric, _, statistic = name.partition(".")
    if statistic == "median":
        return metric, "p50"
    return metric, statistic


def join(metric: str, statistic: str) -> str:
    return f"{metric}.{statistic}" if statistic else metric


def is_statistic(statistic: str) -> bool:
    return bool(_STATISTIC.fullmatch(statistic))


def can_follow_a_dot(statistic: str) -> bool:
    return statistic == STDERR or is_statistic(statistic)


def title(name: str) -> str:
    """Words for a column or an axis: `ttft.p50` is "TTFT p50"."""
    metric, statistic = split(name)
    suffix = "samples" if statistic == "n" else statistic
    return f"{lookup(metric).title} {suffix}".strip()


def mid_sentence(title: str) -> str:
    """As it is written in the middle of a sentence, where an abbreviation keeps its case."""
    return title if title[:2].isupper() else title[:1].lower() + title[1:]


def words(name: str) -> str:
    spaced = " ".join(_ACRONYMS.get(word, word) for word in name.split("_"))
    return spaced[:1].upper() + spaced[1:]
