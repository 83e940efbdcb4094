"""One request at a time, for readiness checks, guards and the sizing of prompts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from benchtrail.collect.target import Target
from benchtrail.collect.wire.call import Call, clock
from benchtrail.collect.wire.flight import Flight, Limits
from benchtrail.collect.wire.protocol import Message, Protocol
from benchtrail.collect.wire.reply import Reply

__all__ = ["Message", "Reply", "ask", "exchange"]


def ask(
    target: Target,
    messages: list[Message],
    max_tokens: int,
    body: dict[str, Any] | None = None,
    timeout: float = 600,
) -> Reply:
    """One chat request at temperature 0. Whatever the server does, it gives a reply, with `error` set."""
    call = Protocol(target, body={"temperature": 0, **(body or {})}).call(messages, max_tokens)
    deadline = clock() + int((timeout + 0.2) * 1e6)
    with Flight(target, Limits(min(timeout, 10), timeout, timeout)) as flight:
        reply = exchange(flight, call, lambda: clock() > deadline)
    if call.cancelled and reply.error:
        reply.error = f"the reply did not end within {timeout:g} s"
    return reply


def exchange(flight: Flight, call: Call, stopped: Callable[[], bool]) -> Reply:
    flight.transport.prepare(call)
    flight.start(call)
    while call not in flight.digest(clock() + 1000):
        flight.wait(0 if flight.has_work else 0.01)
        if stopped():
            flight.cancel()
    return flight.reply(call)
