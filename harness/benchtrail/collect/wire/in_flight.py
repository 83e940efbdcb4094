"""The calls in flight on one transport: their time limits, and their parsing in whatever time is spare."""

from __future__ import annotations

import sys
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import httpx

from benchtrail.collect.apis.reply import Reply
from benchtrail.collect.endpoint import tls_context
from benchtrail.collect.target import Target
from benchtrail.collect.wire.call import Call, Transport, clock
from benchtrail.collect.wire.httpx_transport import HttpxTransport
from benchtrail.collect.wire.tuned_transport import TunedTransport

_BEHIND, _FAR_BEHIND = 4, 6
"""Batches that may wait for each call. Beyond the first figure parsing gets more time, beyond the second all.
A batch holds about 14 kB, so the second figure is what limits the memory of a client that has fallen behind."""
_CATCHING_UP = 1000
_UNRECORDED = 1_000_000
"""A reply that has ended is lost in a crash until it is parsed, so after this long parsing gets more time."""
_CHECK_EVERY, _CHECK_EVERY_PER_CALL = 100_000, 1000
_AFTER_DONE = 100_000
_PAUSED = 1_000_000
"""After so long away, as under Ctrl-Z, the silence was the client's own, and every limit starts again."""


@dataclass(frozen=True)
class Limits:
    """In seconds."""

    connect: float = 10
    first_token: float = 600
    stall: float = 60


class InFlightRequests:
    def __init__(self, target: Target, limits: Limits, transport: str = "tuned") -> None:
        url = httpx.URL(target.url)
        tls = tls_context(target.ca) if url.scheme == "https" else None
        self.transport: Transport
        if transport == "httpx" or target.use_proxy or sys.platform == "win32":
            self.transport = HttpxTransport(tls, target.use_proxy)
        else:
            self.transport = TunedTransport(url, tls, reuse=target.engine.keeps_connections)
        self.calls: set[Call] = set()
        self.peak = 0
        """The most calls that have been in flight at once."""
        self._limits = limits
        self._closing: deque[Call] = deque()
        self._checked = self._woke = self._resumed = clock()

    @property
    def has_work(self) -> bool:
        """Something has arrived that `parse_until` has not yet seen."""
        return bool(self.transport.unread or self.transport.ended or self._closing)

    @property
    def parsing_overdue(self) -> bool:
        """Parsing can be put off no longer, even if sockets wait."""
        overdue = bool(self._closing) and clock() - (self._closing[0].ended or 0) > _UNRECORDED
        return overdue or self._backlog > _BEHIND

    @property
    def _backlog(self) -> float:
        return (len(self.transport.unread) + len(self._closing)) / max(self.peak, 64)

    def start(self, call: Call) -> None:
        self.calls.add(call)
        self.peak = max(self.peak, len(self.calls))
        call.begun = clock()
        self.transport.start(call)

    def wait(self, timeout: float) -> list[Call]:
        """Takes in what arrives, and gives the calls whose connection is now free."""
        self.transport.poll(0 if self.transport.ended else timeout)
        if (now := clock()) - self._woke > _PAUSED:
            self._resumed = now
        self._woke = now
        if now - self._checked > max(_CHECK_EVERY, _CHECK_EVERY_PER_CALL * len(self.calls)):
            self._checked = now
            # A reply that has ended is parsed whole and out of turn, which leaves its batches in the queue.
            self.transport.unread = deque(call for call in self.transport.unread if not call.reader.reply.end)
            self._check_limits(now)
        return self._take_ended()

    def parse_until(self, until: int) -> list[Call]:
        """Parses until that time, and gives the calls whose reply is now complete."""
        transport, complete = self.transport, []
        until += _CATCHING_UP * self.parsing_overdue
        while self._closing or transport.unread:
            if self._closing:
                complete.append(call := self._closing.popleft())
                self.reply(call)
            else:
                self._parse(transport.unread.popleft())
            if clock() > until and self._backlog <= _FAR_BEHIND:
                break
        return complete

    def reply(self, call: Call) -> Reply:
        """The reply of a call that has ended."""
        reply = call.reader.reply
        if not reply.end:
            self._parse(call)
            call.reader.close(call.last_arrival, call.failure)
            reply.sent, reply.end = call.sent or call.begun, call.ended or clock()
        return reply

    def cancel(self) -> None:
        for call in self.calls:
            if call.ended is None:
                call.cancelled = True
                self._give_up(call, "cancelled")
        self._take_ended()

    def _take_ended(self) -> list[Call]:
        ended, self.transport.ended = self.transport.ended, []
        self.calls.difference_update(ended)
        self._closing.extend(ended)
        return ended

    def _parse(self, call: Call) -> None:
        self.transport.collect(call)
        if not call.pieces:
            return
        times = call.reader.reply.times
        known, call.last_arrival = len(times), call.arrivals[-1]
        call.reader.feed(call.pieces, call.arrivals)
        call.pieces, call.arrivals = [], []
        self._count(times[known:], opening=not known)
        if call.reader.reply.error and call.ended is None:
            self._give_up(call, None)

    def _count(self, times: Sequence[int], *, opening: bool) -> None:
        transport, counts = self.transport, self.transport.health.counts
        # Chunks that are read together all get the last one's stamp.
        merged = len(times) - len(set(times))
        counts["chunks"] += len(times)
        counts["merged_chunks"] += merged
        # Where the client was on time, it was the server or the network that bundled them.
        if (
            times
            and (merged or not transport.kernel_stamps)
            and (late := Counter(transport.read_late(times)))
        ):
            # A chunk that was read alone has the kernel's stamp, however late that was.
            alone = int(transport.kernel_stamps)
            counts["late_chunks"] += late.total() - list(late.values()).count(alone)
            counts["late_first_tokens"] += opening and late[times[0]] > alone

    def _check_limits(self, now: int) -> None:
        """What waits to be parsed may be a token, an error, or only a comment that keeps the line open."""
        for call in self.calls:
            # A stream that has gone quiet may be waiting for the client to notice its last words.
            waiting = self.transport.waiting(call)
            quiet, call.waiting = 0 < waiting == call.waiting, waiting
            if quiet and len(self.transport.unread) < len(self.calls):
                self.transport.unread.append(call)
            if call.ended is None and self._overdue(call, now):
                self._parse(call)
                if call.ended is None and (failure := self._overdue(call, now)):
                    settled = call.reader.done or call.reader.reply.finish
                    call.unanswered = not settled
                    self._give_up(call, None if settled else failure)

    def _overdue(self, call: Call, now: int) -> str | None:
        limits, times = self._limits, call.reader.reply.times
        if call.sent is None:
            since, limit, failure = call.begun, limits.connect, "could not connect within {:g} s"
        elif call.reader.done:
            since, limit, failure = times[-1] if times else call.sent, _AFTER_DONE / 1e6, "ended"
        elif times:
            since, limit, failure = times[-1], limits.stall, "the reply stalled: no token for {:g} s"
        else:
            since, limit, failure = call.sent, limits.first_token, "no token came within {:g} s"
        return failure.format(limit) if now - max(since, self._resumed) > limit * 1e6 else None

    def _give_up(self, call: Call, failure: str | None) -> None:
        self.transport.abandon(call)
        self.transport.end(call, clock(), failure)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()
        self.transport.close()
