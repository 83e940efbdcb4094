"""Confidence intervals. Nothing here is random, so every build gives the same digits."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist
from typing import Literal

from benchtrail.analysis.statistics.stats import stdev

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Interval:
    """A 95 % confidence interval, from the samples within one run or from the spread across repeats."""

    low: float
    high: float
    scope: Literal["run", "repeats"]

    @property
    def scope_text(self) -> str:
        return "across repeats" if self.scope == "repeats" else "within one run"


def mean_margin(samples: Sequence[float]) -> float:
    """Half the width of Student's interval for the mean of two or more samples."""
    return t_critical(len(samples) - 1) * stdev(samples) / math.sqrt(len(samples))


def percentile_interval(ordered: Sequence[float], percent: float) -> tuple[float, float] | None:
    """Two samples that bracket the true percentile whatever the distribution, if there are enough."""
    ranks = _bracketing_ranks(len(ordered), percent / 100)
    return None if ranks is None else (ordered[ranks[0]], ordered[ranks[1]])


@lru_cache(maxsize=4096)
def _bracketing_ranks(n: int, share: float) -> tuple[int, int] | None:
    # The number of samples below the true percentile is binomial; its mass lies within 10 sigma.
    tail = (1 - CONFIDENCE) / 2
    low, cumulative = -1, 0.0
    for k in range(max(0, int(n * share - 10 * math.sqrt(n * share * (1 - share)) - 10)), n):
        ways = math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
        cumulative += math.exp(ways + k * math.log(share) + (n - k) * math.log1p(-share))
        if cumulative <= tail:
            low = k
        elif cumulative >= 1 - tail:
            return (low, k) if low >= 0 else None
    return None


@lru_cache(maxsize=4096)
def t_critical(freedom: int) -> float:
    """The two-sided critical value of Student's t."""
    if freedom > 200:
        z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
        return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    low, high = 0.0, math.pi / 2
    for _ in range(55):
        angle = (low + high) / 2
        low, high = (angle, high) if _t_coverage(angle, freedom) < CONFIDENCE else (low, angle)
    return math.sqrt(freedom) * math.tan(low)


def _t_coverage(angle: float, freedom: int) -> float:
    # P(|T| < sqrt(freedom) tan(angle)), by the finite series of Abramowitz and Stegun 26.7.3 and 26.7.4.
    cosine, odd = math.cos(angle), freedom % 2
    term, series = (cosine if odd else 1.0), 0.0
    for power in range(odd, freedom - 1, 2):
        series += term
        term *= cosine**2 * (power + 1) / (power + 2)
    series *= math.sin(angle)
    return 2 / math.pi * (angle + series) if odd else series
