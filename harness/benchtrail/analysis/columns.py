"""Records as columns of numbers, which for a soak's requests take a tenth of the memory."""

from __future__ import annotations

import itertools
import math
from array import array
from collections.abc import Iterable, Mapping
from typing import Any


class Columns:
    """What a record lacks is NaN, which arithmetic carries through to the result."""

    def __init__(self, keys: Iterable[str]) -> None:
        self.count = 0
        self._keys = frozenset(keys)
        self._columns: dict[str, array[float]] = {}

    def add(self, record: Mapping[str, Any]) -> None:
        for key in self._keys.intersection(record).difference(self._columns):
            if record[key] is not None:
                self._columns[key] = array("d", [math.nan]) * self.count
        for key, column in self._columns.items():
            column.append(math.nan if (number := record.get(key)) is None else number)
        self.count += 1

    def __contains__(self, key: str) -> bool:
        return key in self._columns

    def __getitem__(self, key: str) -> Iterable[float]:
        return self._columns.get(key) or itertools.repeat(math.nan, self.count)

    def rows(self, *keys: str) -> Iterable[tuple[float, ...]]:
        return zip(*(self[key] for key in keys), strict=True)


def known(numbers: Iterable[float]) -> array[float]:
    return array("d", itertools.filterfalse(math.isnan, numbers))
