"""What one run can say about one metric, before repeats are pooled and statistics taken."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, Protocol

from benchtrail.analysis.readers import spill
from benchtrail.analysis.records.provenance import Status


class Missing(Enum):
    """The kinds of gap, each with the words that a table shows in place of the number."""

    FAILED = "failed"
    NO_SLO = "no SLO"
    NO_BASELINE = "no baseline"
    NO_INTERVAL = "no interval"
    NO_REQUESTS = "no requests"
    NO_SUCCESS = "no success"
    NO_TOKENS = "no tokens"
    NONE = "none"
    NONE_TRIED = "none tried"
    NOT_COUNTED = "not counted"
    NOT_COVERED = "not covered"
    NOT_GIVEN = "not given"
    NOT_POLLED = "not polled"
    NOT_RECORDED = "not recorded"
    NOT_SHOWN = "not shown"
    ONE_SAMPLE = "one sample"
    PER_REPEAT = "per repeat"
    PICK_A_STATISTIC = "pick a statistic"
    STILL_FALLING = "still falling"
    STILL_RISING = "still rising"
    STOPPED = "stopped"
    TOO_SHORT = "too short"
    UNBOUNDED = "unbounded"
    UNDECIDED = "undecided"
    UNDEFINED = "undefined"
    UNKNOWN = "unknown"
    WARM = "warm"
    WITHHELD = "withheld"


@dataclass(frozen=True)
class TooFew:
    """Why a percentile is withheld."""

    statistic: str
    needed: int
    count: int


@dataclass(frozen=True)
class Gap:
    """Why there is no number: the kind, which a table's cell shows, the reason, and what an author can do."""

    kind: Missing
    reason: str
    remedy: str = "Leave it out, or show it in a table, which says why a cell is empty."
    too_few: TooFew | None = None

    @property
    def word(self) -> str:
        return self.kind.value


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


@dataclass(slots=True)
class WrittenNumber:
    """A number as somebody wrote it down. It is never changed, but a frozen one takes four times as long to make."""

    number: float
    unit: str
    decimals: int | None
    approximate: bool = False
    span: tuple[float, float] | None = None
    count: int | None = None

    def counting(self, count: int | None) -> WrittenNumber:
        return WrittenNumber(self.number, self.unit, self.decimals, self.approximate, self.span, count)


Reading = Samples | Total | WrittenNumber | Gap


class Source(Protocol):
    """One run: a folder of raw records, or the rows of a table that have equal labels."""

    path: str
    labels: dict[str, str]
    origin: str
    status: Status

    @property
    def facts(self) -> Mapping[str, Any]:
        """The manifest of a run, or the notes of table rows."""

    def names(self) -> list[str]:
        """Every name that `reading` may answer: metrics, and statistics that were written down."""

    def reading(self, name: str) -> Reading | None:
        """None where this run knows no such name."""
