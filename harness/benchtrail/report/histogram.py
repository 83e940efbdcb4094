"""A histogram the size of a word. Drawn directly, since a site may need thousands."""

from __future__ import annotations

import bisect
from collections.abc import Sequence

from markupsafe import Markup

_BINS, _STEP, _HEIGHT = 20, 5, 22


def histogram(ordered: Sequence[float]) -> Markup:
    """From the least of the sorted samples to the greatest."""
    if not ordered:
        return Markup()
    low, width = ordered[0], (ordered[-1] - ordered[0]) / _BINS
    edges = [
        0,
        *(bisect.bisect_left(ordered, low + width * index) for index in range(1, _BINS)),
        len(ordered),
    ]
    counts = (
        [edges[index + 1] - edges[index] for index in range(_BINS)] if width else [0] * (_BINS // 2) + [1]
    )
    bars = "".join(
        f"M{index * _STEP} {_HEIGHT}v-{max(round(_HEIGHT * count / max(counts)), 2)}h{_STEP - 1}V{_HEIGHT}z"
        for index, count in enumerate(counts)
        if count
    )
    return Markup(
        f'<svg class="bt-histogram" viewBox="0 0 {_BINS * _STEP} {_HEIGHT}" role="img" '
        f'aria-label="Histogram from the least sample to the greatest"><path d="{bars}"/></svg>'
    )
