"""Which of many points a figure shows. Each that it shows is a link and a row, and costs a kilobyte."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TypeVar

MOST_POINTS = 400
"""A figure that has no more shows them all."""
KEPT_POINTS = 240

_Item = TypeVar("_Item")


def along_a_line(places: Sequence[float], heights: Sequence[float], most: int) -> list[int]:
    """The indexes of both ends, and of the lowest and highest in each stretch, so that spikes and dips survive.

    `places` ascend, and are evenly spaced as the reader sees them.
    """
    if len(places) <= most:
        return list(range(len(places)))
    count = max(most // 2 - 1, 1)
    length = (places[-1] - places[0]) or 1
    stretches: dict[int, list[int]] = {}
    for index, place in enumerate(places):
        stretches.setdefault(min(int((place - places[0]) / length * count), count - 1), []).append(index)
    kept = {0, len(places) - 1}
    for indexes in stretches.values():
        kept.update(extremes(heights, indexes))
    return sorted(kept)


def in_a_cloud(xs: Sequence[float], ys: Sequence[float], most: int) -> list[int]:
    """The indexes of the extremes, and of one point in each cell of a grid, so that outliers survive."""
    everything = range(len(xs))
    if len(xs) <= most:
        return list(everything)
    outermost = {*extremes(xs, everything), *extremes(ys, everything)}
    # Few cells of a grid have a point, so it begins finer than a full one could be.
    side = 3 * math.isqrt(most)
    while True:
        cells = zip(_cells(xs, side), _cells(ys, side), strict=True)
        kept = outermost.union({cell: index for index, cell in enumerate(cells)}.values())
        if len(kept) <= most or side <= 1:
            return sorted(kept)
        side = side * 3 // 4


def evenly(items: Sequence[_Item], most: int) -> list[_Item]:
    """With the first and the last."""
    if len(items) <= most:
        return list(items)
    steps = max(most - 1, 1)
    return [items[step * (len(items) - 1) // steps] for step in range(steps + 1)]


def extremes(numbers: Sequence[float], indexes: Sequence[int]) -> tuple[int, int]:
    return min(indexes, key=numbers.__getitem__), max(indexes, key=numbers.__getitem__)


def note(shown: int, total: int, things: str, kept: str) -> str:
    return f"Thinned to {shown:,} of {total:,} {things}, which keeps {kept}. The CSV has them all."


def _cells(numbers: Sequence[float], count: int) -> list[int]:
    low = min(numbers)
    length = (max(numbers) - low) or 1
    return [min(int((number - low) / length * count), count - 1) for number in numbers]
