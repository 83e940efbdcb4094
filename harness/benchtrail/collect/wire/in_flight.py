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

_BEHIND_BATCHES = 4
"""With more than so many waiting for each call, parsing gets more time."""
_FAR_BEHIND_BATCHES = 6
"""With more, it gets all. A batch holds about 14 kB, so this limits the memory of a client that has fallen behind."""
_CATCH_UP_US = 1000
_MAX_UNRECORDED_US = 1_000_000
"""A reply that has ended is lost in a crash until it is parsed, so after this long parsing gets more time."""
_CHECK_INTERVAL_US = 100_000
_CHECK_INTERVAL_PER_CALL_US = 1000
_AFTER_DONE_S = 0.1
"""How long a response may stay open once the server has said that nothing follows."""
_PAUSED_US = 1_000_000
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
        self._ended_unparsed: deque[Call] = deque()
        self._checked_at = self._woke_at = self._resumed_at = clock()

    @property
    def has_work(self) -> bool:
        """Something has arrived that `parse_until` has not yet seen."""
        return bool(self.transport.unparsed or self.transport.ended or self._ended_unparsed)

    @property
    def parsing_overdue(self) -> bool:
        """Parsing can be put off no longer, even if sockets wait."""
        if self._ended_unparsed:
            oldest = self._ended_unparsed[0]
            if clock() - (oldest.ended or 0) > _MAX_UNRECORDED_US:
                return True
        return self._batches_per_call > _BEHIND_BATCHES

    @property
    def _batches_per_call(self) -> float:
        return (len(self.transport.unparsed) + len(self._ended_unparsed)) / max(self.peak, 64)

    def start(self, call: Call) -> None:
        self.calls.add(call)
        self.peak = max(self.peak, len(self.calls))
        call.begun = clock()
        self.transport.start(call)

    def wait(self, timeout: float) -> list[Call]:
        """Takes in what arrives, and gives the calls whose connection is now free."""
        transport = self.transport
        transport.poll(0 if transport.ended else timeout)
        now = clock()
        if now - self._woke_at > _PAUSED_US:
            self._resumed_at = now
        self._woke_at = now
        check_interval_us = max(_CHECK_INTERVAL_US, _CHECK_INTERVAL_PER_CALL_US * len(self.calls))
        if now - self._checked_at > check_interval_us:
            self._checked_at = now
            # A reply that has ended is parsed whole and out of turn, which leaves its batches in the queue.
            transport.unparsed = deque(call for call in transport.unparsed if not call.reader.reply.end)
            for call in self.calls:
                self._queue_if_quiet(call)
                self._enforce_limits(call, now)
        return self._take_ended()

    def parse_until(self, until: int) -> list[Call]:
        """Parses until that time, and gives the calls whose reply is now complete."""
        if self.parsing_overdue:
            until += _CATCH_UP_US
        complete = []
        while self._ended_unparsed or self.transport.unparsed:
            if self._ended_unparsed:
                call = self._ended_unparsed.popleft()
                self.reply(call)
                complete.append(call)
            else:
                self._parse(self.transport.unparsed.popleft())
            if clock() > until and self._batches_per_call <= _FAR_BEHIND_BATCHES:
                break
        return complete

    def reply(self, call: Call) -> Reply:
        """The reply of a call that has ended."""
        reply = call.reader.reply
        if not reply.end:
            self._parse(call)
            call.reader.close(call.last_arrival, call.failure)
            reply.sent = call.sent or call.begun
            reply.end = call.ended or clock()
        return reply

    def cancel(self) -> None:
        for call in self.calls:
            if call.ended is None:
                call.cancelled = True
                self._give_up(call, "cancelled")
        self._take_ended()

    def _take_ended(self) -> list[Call]:
        ended = self.transport.ended
        self.transport.ended = []
        self.calls.difference_update(ended)
        self._ended_unparsed.extend(ended)
        return ended

    def _parse(self, call: Call) -> None:
        self.transport.collect(call)
        if not call.pieces:
            return
        times = call.reader.reply.times
        chunks_before = len(times)
        call.last_arrival = call.arrivals[-1]
        call.reader.feed(call.pieces, call.arrivals)
        call.pieces = []
        call.arrivals = []
        self._count_chunks(times[chunks_before:], has_first_token=not chunks_before)
        if call.reader.reply.error and call.ended is None:
            self._give_up(call, None)

    def _count_chunks(self, times: Sequence[int], *, has_first_token: bool) -> None:
        transport = self.transport
        health = transport.health
        # Chunks that are read together all get the last one's stamp.
        merged = len(times) - len(set(times))
        health.chunks += len(times)
        health.merged_chunks += merged
        if not times or (transport.kernel_stamps and not merged):
            return
        # Where the client was on time, it was the server or the network that bundled them.
        late_by_stamp = Counter(transport.late_among(times))
        # A chunk that was read alone has the kernel's stamp, however late that was.
        harmless_count = 1 if transport.kernel_stamps else 0
        health.late_chunks += late_by_stamp.total() - list(late_by_stamp.values()).count(harmless_count)
        if has_first_token and late_by_stamp[times[0]] > harmless_count:
            health.late_first_tokens += 1

    def _queue_if_quiet(self, call: Call) -> None:
        """A stream that has gone quiet may be waiting for the client to notice its last words."""
        waiting = self.transport.waiting_pieces(call)
        is_quiet = waiting > 0 and waiting == call.pieces_at_check
        call.pieces_at_check = waiting
        if is_quiet and len(self.transport.unparsed) < len(self.calls):
            self.transport.unparsed.append(call)

    def _enforce_limits(self, call: Call, now: int) -> None:
        if not self._exceeded_limit(call, now):
            return
        # What waits to be parsed may be a token, an error, or only a comment that keeps the line open.
        self._parse(call)
        failure = self._exceeded_limit(call, now)
        if not failure:
            return
        is_finished = call.reader.done or call.reader.reply.finish
        call.unanswered = not is_finished
        self._give_up(call, None if is_finished else failure)

    def _exceeded_limit(self, call: Call, now: int) -> str | None:
        if call.ended is not None:
            return None
        times = call.reader.reply.times
        last_heard = times[-1] if times else (call.sent or 0)
        if call.sent is None:
            last_heard = call.begun
            limit_s = self._limits.connect
            failure = "could not connect within {:g} s"
        elif call.reader.done:
            limit_s = _AFTER_DONE_S
            failure = "ended"
        elif times:
            limit_s = self._limits.stall
            failure = "the reply stalled: no token for {:g} s"
        else:
            limit_s = self._limits.first_token
            failure = "no token came within {:g} s"
        if now - max(last_heard, self._resumed_at) > limit_s * 1e6:
            return failure.format(limit_s)
        return None

    def _give_up(self, call: Call, failure: str | None) -> None:
        self.transport.abandon(call)
        self.transport.end(call, clock(), failure)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()
        self.transport.close()
