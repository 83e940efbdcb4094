"""The gaps between chunks, row by row, for a reviewer who wants to see where one of them is."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import NamedTuple

from benchtrail.analysis.metrics.units import US_PER_MS
from benchtrail.analysis.readers import roles
from benchtrail.analysis.records.request import ChunkTimes


class GapPlace(NamedTuple):
    row: int
    request: int | None
    chunk: int
    """The one before the gap, counted from 1."""


class ChunkRows:
    def __init__(self, rows: Iterable[tuple[str, ChunkTimes]]) -> None:
        """Each row comes with the role of its request."""
        self.shortest_ms: list[float | None] = []
        self.longest_ms: list[float | None] = []
        self._roles: list[str] = []
        self._first_by_us: dict[int, tuple[int, int | None, int]] = {}
        for role, chunks in rows:
            self._add(role, chunks)

    def _add(self, role: str, chunks: ChunkTimes) -> None:
        row = len(self._roles)
        gaps_us = list(map(operator.sub, chunks.times[1:], chunks.times))
        self._roles.append(role)
        self.shortest_ms.append(min(gaps_us) / US_PER_MS if gaps_us else None)
        self.longest_ms.append(max(gaps_us) / US_PER_MS if gaps_us else None)
        if role != roles.MEASURED:
            return
        # Backwards, so that of equal gaps the first is kept.
        chunk_before = dict(zip(reversed(gaps_us), range(len(gaps_us), 0, -1), strict=True))
        for gap_us in set(gaps_us).difference(self._first_by_us):
            self._first_by_us[gap_us] = (row, chunks.id, chunk_before[gap_us])

    @property
    def roles(self) -> str:
        return "".join(self._roles)

    def first_with(self, gap_ms: float) -> GapPlace | None:
        place = self._first_by_us.get(round(gap_ms * US_PER_MS))
        return GapPlace(*place) if place else None
