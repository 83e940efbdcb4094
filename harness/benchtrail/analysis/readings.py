"""What one run can say about one metric, before repeats are pooled and statistics taken."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from benchtrail.analysis import spill
from benchtrail.analysis.value import Gap


@dataclass(frozen=True)
class Samples:
    values: Sequence[float]
    unit: str
    approximate: bool = False
    independent: bool = True
    """False for a series in which each sample follows the last, where a within-run interval would lie."""
    note: str = ""

    @cached_property
    def ordered(self) -> Sequence[float]:
        return spill.ascending(self.values)


@dataclass(frozen=True)
class Total:
    """An amount, or an amount per something. Repeats pool by adding up both."""

    amount: float
    per: float | None
    unit: str
    count: int
    approximate: bool = False
    method: str = ""
    note: str = ""


@dataclass(frozen=True)
class Figure:
    """A number as somebody wrote it down."""

    number: float
    unit: str
    decimals: int | None
    approximate: bool = False
    span: tuple[float, float] | None = None
    count: int | None = None


Reading = Samples | Total | Figure | Gap


class Source(Protocol):
    """One run: a folder of raw records, or the rows of a table that have equal labels."""

    path: str
    labels: dict[str, str]
    origin: str
    status: str

    @property
    def facts(self) -> Mapping[str, Any]:
        """The manifest of a run, or the notes of table rows."""

    def names(self) -> list[str]:
        """Every name that `reading` may answer: metrics, and statistics that were written down."""

    def reading(self, name: str) -> Reading | None:
        """None where this run knows no such name."""
