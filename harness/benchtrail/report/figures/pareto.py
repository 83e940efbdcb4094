"""The Pareto frontier of points with two costs. Lower is better for both."""

from __future__ import annotations

import math
from collections.abc import Sequence

Costs = tuple[float, float]


def frontier(points: Sequence[Costs]) -> list[int]:
    """The indexes of those that no other beats, by their first cost. Equal points are on it together."""
    kept: list[int] = []
    best: Costs = (math.nan, math.inf)
    for index in sorted(range(len(points)), key=points.__getitem__):
        point = points[index]
        if point[1] < best[1] or point == best:
            best = point
            kept.append(index)
    return kept


def beats(point: Costs, other: Costs) -> bool:
    """Whether it is better in one cost, and no worse in the other."""
    return point != other and point[0] <= other[0] and point[1] <= other[1]
