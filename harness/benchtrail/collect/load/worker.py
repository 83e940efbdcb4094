"""The load loop. Sending on time comes first, then reading; parsing and building get what is left."""

from __future__ import annotations

import gc
import itertools
import math
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from benchtrail.analysis.records import request as phases
from benchtrail.collect.load.recording import request_of
from benchtrail.collect.load.shard import Finished, Link, Outcome, Shard
from benchtrail.collect.prompts import schemas
from benchtrail.collect.prompts.script import Prompt, Script
from benchtrail.collect.wire.call import Call, Health, clock
from benchtrail.collect.wire.in_flight import InFlightRequests

GIVE_UP_UNANSWERED = 3
GIVE_UP_FAILED = 1000
"""So many failures in a row end the load. It would otherwise wait out every limit, or spin through a soak."""
SENT_LATE = 20_000

# How long each kind of work may keep the loop from its sockets, in microseconds.
_SENDING, _SPARE, _IDLE = 2000, 1000, 10_000
_QUIET_AFTER_US, _LONGEST_PUT_OFF_US = 1000, 50_000
_AHEAD_BYTES = 16 * 2**20
_AHEAD_OPEN_LOOP = 64
_CONNECT_AHEAD = 1_000_000
_UNCOLLECTED = 400_000


def work(shard: Shard, link: Link | None = None) -> Outcome:
    """Sends one shard of a run. A plain function, so any `concurrent.futures.Executor` can run it."""
    link = link or Link()
    _allow_many_sockets()
    in_flight = InFlightRequests(shard.target, shard.limits, shard.settings.transport)
    with in_flight, _few_collections(rare=not in_flight.transport.makes_cycles):
        return _Worker(shard, link, in_flight).run()


class _Worker:
    def __init__(self, shard: Shard, link: Link, in_flight: InFlightRequests) -> None:
        self._shard, self._link, self._in_flight = shard, link, in_flight
        self._builder = shard.builder
        self._script = Script(shard.settings, shard.seed, shard.scale, shard.conversations)
        schema = shard.settings.json_schema
        self._fits = None if schema is None else schemas.judge(schema)
        self._outcome = Outcome(link.records)
        self._phase = phases.WARMUP
        self._prompts: Iterator[Prompt] | None = None
        self._built: deque[Call] = deque()
        self._built_bytes = 0
        self._next_turns: deque[Call] = deque()
        self._failed = self._unanswered = 0

    def run(self) -> Outcome:
        shard, transport, outcome = self._shard, self._in_flight.transport, self._outcome
        if shard.index == 0:
            self._prompts = self._script.warmup()
            self._drive(clock(), min(shard.streams or 1, self._script.warmups), None, math.inf)

        self._phase, self._prompts = phases.LOAD, self._script.load(shard.owns)
        ahead = shard.streams or _AHEAD_OPEN_LOOP
        while self._build_ahead(2 * ahead) and not self._link.stopped():
            pass
        open_loop, patience = shard.settings.open_loop, clock() + _CONNECT_AHEAD
        # An idle connection holds one of llama.cpp's few threads, so only those about to be used are opened.
        first_wave = 1 if open_loop else min(ahead, len(self._built))
        while not (transport.connect_ahead(first_wave) or clock() > patience or self._link.stopped()):
            self._in_flight.wait(_IDLE / 1e6)

        start, duration = self._link.ready(), shard.settings.duration or math.inf
        self._in_flight.wait(0)
        start = max(start, clock()) if shard.count == 1 else start
        transport.health, self._in_flight.peak = Health(), 0
        cpu = time.thread_time()
        self._drive(start, shard.streams, shard.arrivals() if open_loop else None, start + duration * 1e6)
        outcome.cpu_seconds, outcome.seconds = time.thread_time() - cpu, (clock() - start) / 1e6
        outcome.health, outcome.kernel_stamps = transport.health, transport.kernel_stamps
        outcome.peak_in_flight = self._in_flight.peak
        return outcome

    def _drive(
        self, start: int, streams: int | None, arrivals: Iterator[int] | None, deadline: float
    ) -> None:
        in_flight, outcome = self._in_flight, self._outcome
        # In a closed loop a request is due when the one before it ended; in an open one, by the schedule.
        schedule = (start + offset for offset in arrivals or itertools.repeat(0))
        arrival, free = next(schedule), deque([start] * (streams or 0))
        ahead, last_end, last_parsed = streams or _AHEAD_OPEN_LOOP, 0, start
        while True:
            if outcome.gave_up or self._link.stopped():
                outcome.cut_short = True
                in_flight.cancel()
                self._record(in_flight.parse_until(sys.maxsize))
                return
            now = clock()
            wake, until = now + _IDLE, now + _SENDING
            while (free or not streams) and (self._next_turns or self._built or self._build_ahead(1)):
                queue = self._next_turns or self._built
                # A later turn cannot be due before the reply that it answers.
                wanted = max(arrival if arrivals else free[0], queue[0].due)
                if wanted >= deadline:
                    self._prompts = None
                    self._built.clear()
                    self._next_turns.clear()
                elif wanted > now or now > until:
                    wake = min(wake, wanted)
                    break
                else:
                    self._send(queue.popleft(), wanted, free.popleft() if streams else start)
                    arrival, now = next(schedule), clock()

            # While replies are ending close together or sockets wait, sending and reading come first.
            busy = now - last_end < _QUIET_AFTER_US or in_flight.transport.behind
            put_off_parsing = (
                busy and now - last_parsed < _LONGEST_PUT_OFF_US and not in_flight.parsing_overdue
            )
            building = self._prompts is not None and len(self._built) < ahead
            if not put_off_parsing:
                last_parsed, building = now, self._parse_and_build(min(wake, now + _SPARE), ahead)
            if not (
                in_flight.calls or in_flight.has_work or self._prompts or self._built or self._next_turns
            ):
                return
            if in_flight.has_work or building:
                wake = min(wake, last_end + _QUIET_AFTER_US if put_off_parsing else now)
            for call in in_flight.wait(max(wake - clock(), 0) / 1e6):
                last_end = now
                if streams:
                    free.append(call.ended or now)
                if call.purpose.rest:
                    self._continue(call)

    def _parse_and_build(self, until: int, ahead: int) -> bool:
        """Parses, records and builds until that time. True if there may be more to build."""
        # Recording a reply takes longer than parsing it, so that is given the rest of the time.
        self._record(self._in_flight.parse_until((clock() + until) // 2))
        while clock() < until:
            if not self._build_ahead(ahead):
                return False
        return True

    def _send(self, call: Call, due: int, slot_free: int) -> None:
        if call.purpose.turn == 1:
            self._built_bytes -= len(call.request.content)
        call.due = due
        self._in_flight.start(call)
        counts, delay = self._in_flight.transport.health.counts, call.begun - max(due, slot_free)
        counts["sent"] += 1
        counts["send_delay"] += delay
        counts["sent_late"] += delay > SENT_LATE
        counts["held_by_cap"] += slot_free - due > SENT_LATE

    def _build(self, prompt: Prompt) -> Call:
        call = self._builder.call(prompt.messages, prompt.output_tokens)
        call.purpose = prompt
        self._in_flight.transport.prepare(call)
        return call

    def _build_ahead(self, depth: int) -> bool:
        """Builds one more request, unless enough are waiting or none is left."""
        if not self._prompts or len(self._built) >= depth or self._built_bytes > _AHEAD_BYTES:
            return False
        if (prompt := next(self._prompts, None)) is None:
            self._prompts = None
            return False
        self._built.append(self._build(prompt))
        self._built_bytes += len(self._built[-1].request.content)
        return True

    def _continue(self, call: Call) -> None:
        reply = self._in_flight.reply(call)
        said = None if reply.error else reply.content
        if prompt := self._script.following(call.purpose, said, reply.prompt_tokens):
            self._next_turns.append(self._build(prompt))
            self._next_turns[-1].due = reply.end

    def _record(self, calls: list[Call]) -> None:
        for call in (call for call in calls if not call.cancelled):
            error = call.reader.reply.error
            self._failed = self._failed + 1 if error else 0
            self._unanswered = self._unanswered + 1 if call.unanswered else 0
            if self._unanswered >= GIVE_UP_UNANSWERED or self._failed >= GIVE_UP_FAILED:
                self._outcome.gave_up = self._outcome.gave_up or error
        if calls:
            self._link.emit([self._finished(call) for call in calls])

    def _finished(self, call: Call) -> Finished:
        prompt: Prompt = call.purpose
        reply, zero = call.reader.reply, self._shard.zero
        request = request_of(reply, zero)
        request.id = prompt.id
        request.phase = phases.CANCELLED if call.cancelled and reply.error else self._phase
        request.scheduled = call.due - zero
        request.begun = call.begun - zero
        request.resent = call.resent
        request.asked_prompt_tokens = prompt.asked_tokens
        request.asked_output_tokens = prompt.output_tokens
        request.shared_tokens = prompt.shared_tokens or None
        if self._shard.conversations:
            request.conversation, request.turn = prompt.conversation, prompt.turn
        if self._fits and not reply.error:
            request.valid_json = self._fits(reply.content)
        return Finished(request, [arrived - zero for arrived in reply.times], prompt.least_tokens)


@contextmanager
def _few_collections(*, rare: bool) -> Iterator[None]:
    """Walking the modules and a thousand calls would keep the sockets waiting for a tenth of a second."""
    usual = gc.get_threshold()
    gc.freeze()
    if rare:
        # It counts objects made less objects freed, so only garbage that really piles up reaches it.
        gc.set_threshold(_UNCOLLECTED)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
        gc.unfreeze()


def _allow_many_sockets() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            wanted = 65536 if hard == resource.RLIM_INFINITY else hard
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
