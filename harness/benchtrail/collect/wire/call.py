"""One request on its way, and what a transport must do with it."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any

import httpx

from benchtrail.collect.wire.reply import ReplyReader

LATE = 10_000
"""A read is late when the client had not looked at its sockets for this many microseconds."""


def clock() -> int:
    return time.monotonic_ns() // 1000


@dataclass(eq=False, slots=True)
class Call:
    request: httpx.Request
    reader: ReplyReader
    purpose: Any = None
    """Whatever its sender wants back with it."""
    payload: bytes = b""
    due: int = 0
    begun: int = 0
    sent: int | None = None
    """Just before its first byte was written, so connecting is left out."""
    pieces: deque[tuple[bytes, int, bool]] = field(default_factory=deque)
    """Body that has not been parsed yet, each piece with its arrival and whether it was read late."""
    last_arrival: int = 0
    ended: int | None = None
    failure: str | None = None
    unanswered: bool = False
    """It could not connect, or ran out of time."""
    cancelled: bool = False
    resent: bool = False


@dataclass
class Health:
    """How well the client kept up. Those of several workers add up."""

    lag: Counter[int] = field(default_factory=Counter)
    """Microseconds spent in turns of the loop, by how long each turn kept it from its sockets."""
    counts: Counter[str] = field(default_factory=Counter)

    def add_lag(self, microseconds: int) -> None:
        # Rounding keeps the table small through a soak of any length.
        self.lag[round(microseconds, -1 if microseconds < 1000 else -3)] += microseconds

    def lag_at(self, share: float) -> float:
        """The lag in milliseconds that this share of the loop's busy time stayed within."""
        remaining = share * self.lag.total()
        for lag in sorted(self.lag):
            if (remaining := remaining - self.lag[lag]) <= 0:
                return lag / 1000
        return 0.0


class Transport(ABC):
    """Takes no time for parsing: it stamps what arrives, and queues the call in `unread`."""

    kernel_stamps = False

    def __init__(self) -> None:
        self.unread: deque[Call] = deque()
        self.ended: list[Call] = []
        self.backlog = 0
        """Bytes that wait to be parsed."""
        self.health = Health()

    def prepare(self, call: Call) -> None:  # noqa: B027 - only a transport with work to do ahead has it
        """Does ahead whatever sending needs."""

    def connect_ahead(self, count: int) -> bool:
        """Works towards so many idle connections; true once there is no more to wait for."""
        return True

    @abstractmethod
    def start(self, call: Call) -> None: ...

    @abstractmethod
    def poll(self, timeout: float) -> None: ...

    @abstractmethod
    def abandon(self, call: Call) -> None:
        """Closes the call's connection, which tells the server to stop generating."""

    @abstractmethod
    def close(self) -> None: ...

    def receive(self, call: Call, data: bytes, arrived: int, late: bool) -> None:
        if not call.pieces:
            self.unread.append(call)
        call.pieces.append((data, arrived, late))
        call.last_arrival = arrived
        self.backlog += len(data)

    def end(self, call: Call, when: int, failure: str | None = None) -> None:
        if call.ended is None:
            call.ended, call.failure = when, failure
            self.ended.append(call)
