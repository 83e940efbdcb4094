"""Histograms of sorted samples. Drawn directly, since a site may need thousands."""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from markupsafe import Markup

from benchtrail.analysis.metrics import display

_BINS, _STEP, _HEIGHT = 20, 5, 22


def histogram(ordered: Sequence[float]) -> Markup:
    """The size of a word, from the least sample to the greatest."""
    if not ordered:
        return Markup()
    counts = _counts(ordered, _BINS, log=False)
    tallest = max(counts)
    bars = "".join(
        f"M{index * _STEP} {_HEIGHT}v-{max(round(_HEIGHT * count / tallest), 2)}h{_STEP - 1}V{_HEIGHT}z"
        for index, count in enumerate(counts)
        if count
    )
    return Markup(
        f'<svg class="bt-histogram" viewBox="0 0 {_BINS * _STEP} {_HEIGHT}" role="img" '
        f'aria-label="Histogram from the least sample to the greatest"><path d="{bars}"/></svg>'
    )


def describe(ordered: Sequence[float], unit: str) -> dict[str, Any]:
    """For the panel to draw. A long tail gets a log scale, or all but a few samples would share one bar."""
    low, high = ordered[0], ordered[-1]
    log = low > 0 and high > 30 * low
    digits = next((n for n in range(3, 7) if f"{low:.{n}g}" != f"{high:.{n}g}"), 3)
    ends = [display.with_unit(display.spell(x, display.decimals_for(x, digits)), unit) for x in (low, high)]
    counts = _counts(ordered, 21 if len(ordered) < 200 else 41, log=log)
    return {"low": low, "high": high, "log": log, "ends": ends, "counts": counts}


def _counts(ordered: Sequence[float], bins: int, *, log: bool) -> list[int]:
    low, high = ordered[0], ordered[-1]
    if low == high:
        return [len(ordered) * (index == bins // 2) for index in range(bins)]
    shares = (index / bins for index in range(1, bins))
    edges = (low * (high / low) ** share if log else low + (high - low) * share for share in shares)
    ranks = [0, *(bisect.bisect_left(ordered, edge) for edge in edges), len(ordered)]
    return [after - before for before, after in pairwise(ranks)]
