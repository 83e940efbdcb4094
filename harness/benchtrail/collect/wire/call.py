"""One request on its way, and what a transport must do with it."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import httpx

from benchtrail.collect.apis.reader import ReplyReader

LATE = 10_000
"""A read is late when the client had not looked at its sockets for this many microseconds."""
BATCH = 48
"""Pieces are parsed so many at a time, which is much cheaper than one by one."""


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
    """When it was handed to the transport."""
    sent: int | None = None
    """Just before its first byte was written, so connecting is left out."""
    pieces: list[bytes] = field(default_factory=list)
    """Body that has not been parsed yet."""
    arrivals: list[int] = field(default_factory=list)
    """When each of the pieces came."""
    last_arrival: int = 0
    waiting: int = 0
    """How many pieces waited when its limits were last checked."""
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
    """Microseconds spent in rounds of the sockets, by how long each round took."""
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
    makes_cycles = False
    """Its requests leave garbage that only the cycle collector frees."""

    def __init__(self) -> None:
        self.unread: deque[Call] = deque()
        self.ended: list[Call] = []
        self.health = Health()
        self._blind: deque[tuple[int, int]] = deque(maxlen=256)

    def prepare(self, call: Call) -> None:  # noqa: B027 - only a transport with work to do ahead has it
        """Does ahead whatever sending needs."""

    def connect_ahead(self, count: int) -> bool:
        """Works towards so many idle connections; true once there is no more to wait for."""
        return True

    @property
    def behind(self) -> bool:
        """Something has arrived that it has not yet taken in."""
        return False

    def waiting(self, call: Call) -> int:
        return len(call.pieces)

    def collect(self, call: Call) -> None:  # noqa: B027 - only a transport that spools has it
        """Moves into the call's pieces whatever it still holds for it."""

    @abstractmethod
    def start(self, call: Call) -> None: ...

    @abstractmethod
    def poll(self, timeout: float) -> None: ...

    @abstractmethod
    def abandon(self, call: Call) -> None:
        """Closes the call's connection, which tells the server to stop generating."""

    @abstractmethod
    def close(self) -> None: ...

    def receive(self, call: Call, data: bytes, arrived: int) -> None:
        call.pieces.append(data)
        call.arrivals.append(arrived)
        if len(call.pieces) % BATCH == 0:
            self.unread.append(call)

    def looked(self, when: int, lag: int) -> None:
        """Notes one round of the sockets, which had not been looked at for `lag`."""
        self.health.add_lag(lag)
        if lag > LATE:
            began = when - lag - LATE
            if self._blind and began <= self._blind[-1][1]:
                began = min(began, self._blind.pop()[0])
            self._blind.append((began, when + LATE))

    def read_late(self, times: Sequence[int]) -> list[int]:
        """Those of these ascending times at which the client was behind."""
        late: list[int] = []
        for began, ended in reversed(self._blind):
            if ended < times[0]:
                break
            late[:0] = times[bisect_left(times, began) : bisect_right(times, ended)]
        return late

    def end(self, call: Call, when: int, failure: str | None = None) -> None:
        if call.ended is None:
            call.ended, call.failure = when, failure
            self.ended.append(call)
