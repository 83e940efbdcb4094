"""Finds each label a place beside its point: inside the plot, and on no other label or point."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from benchtrail.report.figures import text_width

FONT_PX = 11
_HEIGHT_PX = 13
_BETWEEN_LABELS_PX = 3
_ON_A_DOT_PX = 4
_NEXT_TO_A_DOT_PX = 10
_GAPS_PX = (2, 13, 26, 42)
"""From a dot's edge to its label. At all but the first, a thin line joins them."""
_DIRECTIONS = ((-1, -1), (1, -1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (0, 1))
_COST_OF_A_GAP_PX = 2
"""Against one pixel of a line that a label covers."""
_MOST_COVERED_LINES = 1.2
"""In lengths of the label. Within a bundle of lines, nobody could tell which one it belongs to."""

Place = tuple[float, float]
"""In pixels from the top left of the plot."""


@dataclass(frozen=True)
class Box:
    left: float
    top: float
    width: float
    height: float = _HEIGHT_PX

    def nearest_to(self, place: Place) -> Place:
        x, y = place
        return min(max(x, self.left), self.left + self.width), min(max(y, self.top), self.top + self.height)

    def distance_to(self, place: Place) -> float:
        return math.dist(place, self.nearest_to(place))

    def widened(self, by_px: float) -> Box:
        return Box(self.left - by_px, self.top, self.width + 2 * by_px, self.height)


@dataclass(frozen=True)
class Spot:
    """A dot, as its label sees it."""

    place: Place
    radius: float
    has_upright_whisker: bool = False
    has_level_whisker: bool = False


@dataclass(frozen=True)
class Placed:
    box: Box
    owner: Place
    """Of what it labels."""
    has_leader: bool = False

    @property
    def leader(self) -> tuple[Place, Place]:
        return self.owner, self.box.nearest_to(self.owner)

    @property
    def anchor(self) -> tuple[str, Place]:
        """Its alignment and its place. Text is narrower than its box, and must keep to its owner's side."""
        box = self.box
        y = box.top + box.height / 2
        if self.owner[0] <= box.left:
            return "left", (box.left, y)
        if self.owner[0] >= box.left + box.width:
            return "right", (box.left + box.width, y)
        return "center", (box.left + box.width / 2, y)


class _Pixels:
    """A set of pixels, with each row as the bits of a number."""

    def __init__(self) -> None:
        self._rows: dict[int, int] = {}

    def add(self, box: Box) -> None:
        for row, bits in self._rows_of(box):
            self._rows[row] = self._rows.get(row, 0) | bits

    def add_line(self, corners: Sequence[Place]) -> None:
        for start, end in pairwise(corners):
            for x, y in _along(start, end):
                self._rows[y] = self._rows.get(y, 0) | 1 << max(x, 0)

    def count_in(self, box: Box) -> int:
        return sum((self._rows.get(row, 0) & bits).bit_count() for row, bits in self._rows_of(box))

    def meets_line(self, start: Place, end: Place) -> bool:
        return any(self._rows.get(y, 0) >> max(x, 0) & 1 for x, y in _along(start, end))

    @staticmethod
    def _rows_of(box: Box) -> Iterator[tuple[int, int]]:
        bits = (1 << math.ceil(box.width)) - 1 << max(round(box.left), 0)
        for row in range(math.floor(box.top), math.ceil(box.top + box.height)):
            yield row, bits


def _along(start: Place, end: Place) -> Iterator[tuple[int, int]]:
    steps = max(math.ceil(math.dist(start, end)), 1)
    for step in range(steps + 1):
        share = step / steps
        yield round(start[0] + (end[0] - start[0]) * share), round(start[1] + (end[1] - start[1]) * share)


def _distance_to_line(place: Place, start: Place, end: Place) -> float:
    across = end[0] - start[0]
    down = end[1] - start[1]
    share = ((place[0] - start[0]) * across + (place[1] - start[1]) * down) / (across**2 + down**2)
    share = min(max(share, 0), 1)
    return math.dist(place, (start[0] + across * share, start[1] + down * share))


class Placer:
    """Those who ask first get the best places."""

    def __init__(self, plot: Box, spots: Sequence[Spot], lines: Sequence[Sequence[Place]]) -> None:
        """A label covers one of the `lines` only where it has no better place."""
        self._plot = plot
        self._spots = spots
        self._dots = _Pixels()
        self._labels = _Pixels()
        self._lines = _Pixels()
        for spot in spots:
            x, y = spot.place
            self._dots.add(Box(x - spot.radius, y - spot.radius, 2 * spot.radius, 2 * spot.radius))
        for corners in lines:
            self._lines.add_line(corners)

    def beside(self, spot: Spot, text: str) -> Placed | None:
        """None if there is no room."""
        width = text_width.px(text, FONT_PX)
        costs = {}
        for gap in _GAPS_PX:
            for box in filter(self._is_free, self._boxes_around(spot, width, gap)):
                placed = Placed(box, spot.place, has_leader=gap > _GAPS_PX[0])
                if not self._is_unclear(placed):
                    costs[placed] = gap * _COST_OF_A_GAP_PX + self._lines.count_in(box)
            if costs and min(costs.values()) <= gap * _COST_OF_A_GAP_PX:
                break
        return self._take(min(costs, key=costs.__getitem__)) if costs else None

    def along_a_rule(self, y: float, text: str) -> Placed | None:
        width = text_width.px(text, FONT_PX)
        room = self._plot.width - width - 8
        boxes = []
        for top in (y - _HEIGHT_PX - 2, y + 2):
            boxes += [Box(4 + room * share, top, width) for share in (0, 1, 0.5, 0.25, 0.75)]
        free = [box for box in boxes if self._is_free(box)]
        return self._take(Placed(min(free, key=self._lines.count_in), (0, y))) if free else None

    def _boxes_around(self, spot: Spot, width: float, gap: float) -> Iterator[Box]:
        x, y = spot.place
        for across, down in _DIRECTIONS:
            # In line with a whisker, a label would read as the value of its end.
            if (spot.has_upright_whisker and not across) or (spot.has_level_whisker and not down):
                continue
            reach = spot.radius + gap
            if across and down:
                reach = spot.radius + (gap - _GAPS_PX[0]) * 0.7 + 1
            left = x + across * (reach + width / 2) - width / 2
            top = y + down * (reach + _HEIGHT_PX / 2) - _HEIGHT_PX / 2
            if not across:
                left = min(max(left, self._plot.left), self._plot.left + self._plot.width - width)
            yield Box(left, top, width)

    def _is_free(self, box: Box) -> bool:
        corners = [(box.left, box.top), (box.left + box.width, box.top + box.height)]
        if any(self._plot.distance_to(corner) > 0.01 for corner in corners):
            return False
        return not self._dots.count_in(box) and not self._labels.count_in(box.widened(_BETWEEN_LABELS_PX))

    def _is_unclear(self, placed: Placed) -> bool:
        """Whether it could be taken for another dot's. Dots that cover one another share their labels."""
        others = [other.place for other in self._spots if math.dist(other.place, placed.owner) > 1]
        too_near = _NEXT_TO_A_DOT_PX if placed.has_leader else placed.box.distance_to(placed.owner) + 2
        if any(placed.box.distance_to(place) < too_near for place in others):
            return True
        if self._lines.count_in(placed.box) > placed.box.width * _MOST_COVERED_LINES:
            return True
        if not placed.has_leader:
            return False
        if self._leader_meets_a_line(placed):
            return True
        apart = [place for place in others if math.dist(place, placed.owner) > _ON_A_DOT_PX]
        crosses_a_dot = any(_distance_to_line(place, *placed.leader) < _ON_A_DOT_PX for place in apart)
        return crosses_a_dot or self._labels.meets_line(*placed.leader)

    def _leader_meets_a_line(self, placed: Placed) -> bool:
        """Once it has left its dot. It would be lost there, or its label be taken for that line's."""
        course = _along(*placed.leader)
        outside = (place for place in course if math.dist(place, placed.owner) > _NEXT_TO_A_DOT_PX)
        return any(self._lines.count_in(Box(x - 1, y - 1, 3, 3)) for x, y in outside)

    def _take(self, placed: Placed) -> Placed:
        self._labels.add(placed.box)
        if placed.has_leader:
            self._dots.add_line(placed.leader)
        return placed
