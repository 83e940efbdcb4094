"""The calls in flight on one transport: their time limits, and their parsing in whatever time is spare."""

from __future__ import annotations

import ssl
import sys
from collections import deque
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import httpx

from benchtrail.collect.target import Target
from benchtrail.collect.wire.call import Call, Transport, clock
from benchtrail.collect.wire.reply import Reply
from benchtrail.collect.wire.stock import StockTransport
from benchtrail.collect.wire.tuned import TunedTransport

MAX_BACKLOG_BYTES = 32 * 2**20

_CHECK_EVERY = 50_000
_AFTER_DONE = 100_000


@dataclass(frozen=True)
class Limits:
    """In seconds."""

    connect: float = 10
    first_token: float = 600
    stall: float = 60


class Flight:
    def __init__(self, target: Target, limits: Limits, transport: str = "tuned") -> None:
        url = httpx.URL(target.url)
        tls = _tls_context(target.ca) if url.scheme == "https" else None
        stock = transport == "httpx" or target.use_proxy or sys.platform == "win32"
        self.transport: Transport = (
            StockTransport(tls, target.use_proxy) if stock else TunedTransport(url, tls)
        )
        self.calls: set[Call] = set()
        self._limits = limits
        self._closing: deque[Call] = deque()
        self._checked = 0

    @property
    def has_work(self) -> bool:
        """Something has arrived that `digest` has not yet seen."""
        return bool(self.transport.unread or self.transport.ended or self._closing)

    def start(self, call: Call) -> None:
        self.calls.add(call)
        call.begun = clock()
        self.transport.start(call)

    def wait(self, timeout: float) -> list[Call]:
        """Takes in what arrives, and gives the calls whose connection is now free."""
        self.transport.poll(0 if self.transport.ended else timeout)
        if (now := clock()) - self._checked > _CHECK_EVERY:
            self._checked = now
            self._check_limits(now)
        return self._take_ended()

    def digest(self, until: int) -> list[Call]:
        """Parses until that time, and gives the calls whose reply is now complete."""
        transport, complete = self.transport, []
        while self._closing or transport.unread:
            if self._closing:
                complete.append(call := self._closing.popleft())
                self.reply(call)
            else:
                self._parse(transport.unread.popleft())
            if clock() > until and transport.backlog < MAX_BACKLOG_BYTES:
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
        pieces, feed, times = call.pieces, call.reader.feed, call.reader.reply.times
        transport, before = self.transport, len(times)
        while pieces:
            data, arrived, late = pieces.popleft()
            transport.backlog -= len(data)
            known = len(times)
            feed(data, arrived)
            if (count := len(times)) == known:
                continue
            # Chunks that are read together all get the last one's stamp.
            merged = count - max(known, 1) if count > 1 and times[-2] == arrived else 0
            if merged or (late and not transport.kernel_stamps):
                self._count_doubtful(times[0] == arrived and known <= 1, count - known, merged, late)
        transport.health.counts["chunks"] += len(times) - before
        if call.reader.reply.error and call.ended is None:
            self._give_up(call, None)

    def _count_doubtful(self, first: bool, chunks: int, merged: int, late: bool) -> None:
        counts = self.transport.health.counts
        counts["merged_chunks"] += merged
        # Where the client was on time, it was the server or the network that bundled them.
        if late:
            counts["late_chunks"] += chunks
            counts["late_first_tokens"] += first

    def _check_limits(self, now: int) -> None:
        for call in self.calls:
            if call.ended is None and self._overdue(call, now):
                # What waits to be parsed may be a token, or only a comment that keeps the line open.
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
        return failure.format(limit) if now - since > limit * 1e6 else None

    def _give_up(self, call: Call, failure: str | None) -> None:
        self.transport.abandon(call)
        self.transport.end(call, clock(), failure)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()
        self.transport.close()


@lru_cache(maxsize=8)
def _tls_context(ca: str | None) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=ca) if ca else httpx.create_ssl_context()
