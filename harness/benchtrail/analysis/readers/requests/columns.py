"""Records as columns of numbers, whose memory does not grow with a soak's length."""

from __future__ import annotations

import itertools
import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from benchtrail.analysis.readers import spill


class Columns:
    """What a record lacks is NaN, which arithmetic carries through to the result."""

    def __init__(self, keys: Iterable[str]) -> None:
        self.count = 0
        self._unseen = frozenset(keys)
        self._lacking: dict[str, int] = {}
        """How many records came before the first that had the key."""
        self._earlier: dict[str, spill.Spilled] = defaultdict(spill.Spilled)
        self._latest: dict[str, array[float]] = {}

    def add(self, record: Mapping[str, Any]) -> None:
        for key in self._unseen:
            if record.get(key) is not None:
                self._lacking[key] = self.count
                self._latest[key] = array("d")
                self._unseen = self._unseen - {key}
        for key, column in self._latest.items():
            number = record.get(key)
            column.append(math.nan if number is None else number)
        self.count += 1
        if self.count % spill.IN_MEMORY == 0:
            for key, column in self._latest.items():
                self._earlier[key].extend(column)
                del column[:]

    def __contains__(self, key: str) -> bool:
        return key in self._latest

    def __getitem__(self, key: str) -> Iterable[float]:
        lacking = itertools.repeat(math.nan, self._lacking.get(key, self.count))
        return itertools.chain(lacking, self._earlier.get(key, ()), self._latest.get(key, ()))

    def rows(self, *keys: str) -> Iterable[tuple[float, ...]]:
        return zip(*(self[key] for key in keys), strict=True)


def known(numbers: Iterable[float]) -> Sequence[float]:
    return spill.kept(itertools.filterfalse(math.isnan, numbers))
