"""One worker's share of a run, and the line between a worker and whoever started it."""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from benchtrail.collect.prompts.conversations import Conversation
from benchtrail.collect.prompts.synthetic import Scale
from benchtrail.collect.target import Target
from benchtrail.collect.wire.call import Health, clock
from benchtrail.collect.wire.flight import Limits
from benchtrail.collect.wire.protocol import Protocol

Record = dict[str, Any]
"""A line of `requests.jsonl`, with its chunks' `times`."""


@dataclass(frozen=True)
class Shard:
    """Plain data, so that it can be sent to another process."""

    target: Target
    settings: Mapping[str, Any]
    seed: int
    zero: int
    """The start of the run, in microseconds on the monotonic clock."""
    scale: Scale = field(default_factory=Scale)
    conversations: tuple[Conversation, ...] = ()
    index: int = 0
    count: int = 1

    @property
    def protocol(self) -> Protocol:
        settings = self.settings
        return Protocol(
            self.target,
            settings["api"],
            settings["stream"],
            settings["temperature"],
            settings["fixed_length"],
            settings.get("json_schema") if settings.get("constrained") else None,
            settings.get("body", {}),
        )

    @property
    def limits(self) -> Limits:
        return Limits(*(self.settings[f"{name}_timeout"] for name in ("connect", "first_token", "stall")))

    @property
    def streams(self) -> int | None:
        """The most requests that this worker keeps in flight; None in an open loop without a cap."""
        total = self.settings.get("concurrency")
        return total and len(range(self.index, total, self.count))

    def owns(self, number: int) -> bool:
        """Work is dealt out by stream, so that a worker with more streams gets more of it."""
        return bool(number % self.settings.get("concurrency", self.count) % self.count == self.index)

    def arrivals(self) -> Iterator[int]:
        """When this worker's requests are due, in microseconds from the start of the load."""
        draws, rate = random.Random(f"{self.seed}/arrivals"), self.settings["rate"]
        seconds = 0.0
        for number in itertools.count():
            if self.owns(number):
                yield round(seconds * 1e6)
            poisson = self.settings["arrivals"] == "poisson"
            seconds = seconds + draws.expovariate(rate) if poisson else (number + 1) / rate


@dataclass
class Outcome:
    records: list[Record] = field(default_factory=list)
    """Empty where a link took them as they came."""
    health: Health = field(default_factory=Health)
    kernel_stamps: bool = False
    seconds: float = 0
    cpu_seconds: float = 0
    peak_in_flight: int = 0
    gave_up: str | None = None
    """The failure that kept recurring, if that ended the load."""
    cut_short: bool = False


class Link:
    """This one starts at once, never stops the worker, and keeps the records for its outcome."""

    def __init__(self) -> None:
        self.records: list[Record] = []

    def ready(self) -> int:
        """Waits until every worker can begin, and gives the time at which the load starts."""
        return clock()

    def emit(self, records: list[Record]) -> None:
        self.records += records

    def stopped(self) -> bool:
        return False
