"""Whether two imports had prompts or replies of unlike lengths. Their files seldom say what was asked for."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from benchtrail.analysis.readers.readings import Samples, WrittenNumber
from benchtrail.analysis.statistics import intervals, stats
from benchtrail.runs.disk.stored import StoredRun

_LEAST_RATIO = 1.1
_LEAST_RATIO_OF_SUMMARIES = 1.25
_FEWEST_TO_SHOW_A_FIXED_LENGTH = 10


@dataclass(frozen=True)
class MeanLength:
    tokens: float
    margin: float
    """Half of its 95 % interval, as a share of it."""
    least_ratio: float

    def differs_from(self, other: MeanLength) -> bool:
        """By twice as much as chance allows at 95 %, so that samples of one data set all but never do."""
        by_chance = 2 * math.hypot(self.margin, other.margin)
        negligible = math.log(max(self.least_ratio, other.least_ratio))
        return abs(math.log(self.tokens / other.tokens)) > max(by_chance, negligible)


def of_samples(lengths: Sequence[float]) -> MeanLength | None:
    if len(lengths) < 2:
        return of_summary(sum(lengths), 1)
    mean = stats.mean(lengths)
    return MeanLength(mean, intervals.mean_margin(lengths) / mean, _LEAST_RATIO) if mean > 0 else None


def of_summary(mean: float | None, count: float | None) -> MeanLength | None:
    """The spread is unknown, and is taken to be as large as the mean, as it is in chat data sets."""
    if not mean or not count:
        return None
    is_fixed = mean % 1 == 0 and count >= _FEWEST_TO_SHOW_A_FIXED_LENGTH
    margin = 0 if is_fixed else 2 / math.sqrt(count)
    return MeanLength(mean, margin, _LEAST_RATIO_OF_SUMMARIES)


def of_run(run: StoredRun, metric: str) -> MeanLength | None:
    """None for a run that the harness measured, whose settings tell its lengths."""
    if not run.manifest.imported:
        return None
    if isinstance(samples := run.reading(metric), Samples):
        return of_samples(samples.values)
    if isinstance(written := run.reading(f"{metric}.mean"), WrittenNumber):
        return of_summary(written.number, written.count)
    return None
