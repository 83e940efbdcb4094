"""An OpenAI-compatible server with known timing, and its own record of what it did."""

from __future__ import annotations

import asyncio
import json
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from benchtrail.mock import replies
from benchtrail.mock.http import SERVER_NAME, Exchange, Handler, serve_connection

MAX_TOKENS = 2**17


@dataclass(frozen=True)
class Timing:
    ttft_ms: float = 50
    token_gap_ms: float = 10
    prefill_rate: float | None = None
    """Prompt tokens a second, which add to the TTFT."""
    slots: int | None = None
    """Requests served at once; the others wait."""
    batch_slowdown: float = 0
    """The share by which each further active stream lengthens every delay."""
    jitter: float = 0
    """The relative spread of each request's pace."""
    seed: int = 0


class Mock:
    def __init__(self, timing: Timing | None = None, model: str = "mock") -> None:
        self.timing = timing or Timing()
        self.model = model
        self.url = ""
        self.active = 0
        """Requests being served right now."""
        self.slowdown = 1.0
        """Stretches every delay, as a throttling GPU does."""
        self.complete: Callable[[dict[str, Any], int], replies.Completion] = replies.complete
        self.record: list[dict[str, Any]] = []
        """What really happened to each request, in milliseconds."""
        self.services: list[Callable[[], AbstractContextManager[object]]] = []
        """Entered once it listens, and left when it stops."""
        self.routes: dict[tuple[str, str], Handler] = {
            ("POST", "/v1/chat/completions"): self._chat,
            ("GET", "/v1/models"): self._models,
            ("GET", "/health"): self._health,
            ("GET", "/truth"): self._truth,
        }
        self._slots = asyncio.Semaphore(self.timing.slots or 2**31)
        self._noise = random.Random(self.timing.seed)

    @contextmanager
    def running(self, port: int = 0) -> Iterator[Mock]:
        """Serves on the loopback address from a thread of its own."""
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            loop = runner.get_loop()
            listen = asyncio.start_server(
                partial(serve_connection, self._handle), "127.0.0.1", port, backlog=4096
            )
            server = runner.run(listen)
            self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            thread = threading.Thread(target=loop.run_forever, daemon=True)
            thread.start()
            try:
                with ExitStack() as stack:
                    for service in self.services:
                        stack.enter_context(service())
                    yield self
            finally:
                loop.call_soon_threadsafe(loop.stop)
                thread.join()
                server.close()

    async def _handle(self, exchange: Exchange) -> None:
        try:
            if (route := self.routes.get((exchange.method, exchange.path.partition("?")[0]))) is None:
                raise replies.Refusal(404, "no such route")
            await route(exchange)
        except replies.Refusal as refusal:
            exchange.answer({"error": {"message": str(refusal)}}, refusal.status)

    async def _models(self, exchange: Exchange) -> None:
        exchange.answer(
            {"object": "list", "data": [{"id": self.model, "object": "model", "owned_by": SERVER_NAME}]}
        )

    async def _health(self, exchange: Exchange) -> None:
        exchange.answer({"status": "ok"})

    async def _truth(self, exchange: Exchange) -> None:
        exchange.answer(self.record)

    async def _chat(self, exchange: Exchange) -> None:
        try:
            body = exchange.json()
            asked = int(body.get("max_completion_tokens") or body.get("max_tokens") or 16)
            completion = self.complete(body, min(max(asked, 1), MAX_TOKENS))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise replies.Refusal(400, f"this is not a chat request: {error!r}") from error

        def event(**fields: object) -> None:
            exchange.send(b"data: %b\n\n" % json.dumps({"model": self.model, **fields}).encode())

        exchange.begin_stream()
        event(choices=[{"index": 0, "delta": {"role": "assistant", "content": ""}}])
        arrived, sent = exchange.arrived or 0, []
        waited = self._slots.locked()
        async with self._slots:
            self.active += 1
            try:
                timing, pace = self.timing, self._noise.lognormvariate(0, self.timing.jitter)
                due = time.monotonic() if waited else arrived
                delay = timing.ttft_ms / 1000 + completion.prompt_tokens / (
                    timing.prefill_rate or float("inf")
                )
                for token in completion.tokens:
                    # Each token is due a gap after the last was due, so that late wake-ups do not add up.
                    due += delay * pace * self.slowdown * (1 + timing.batch_slowdown * (self.active - 1))
                    await asyncio.sleep(due - time.monotonic())
                    sent.append(time.monotonic())
                    event(choices=[{"index": 0, "delta": {"content": token}}])
                    delay = timing.token_gap_ms / 1000
            finally:
                self.active -= 1
        usage = {"prompt_tokens": completion.prompt_tokens, "completion_tokens": len(sent)}
        if sent:
            self.record.append(
                {"ttft_ms": (sent[0] - arrived) * 1000, "e2e_ms": (sent[-1] - arrived) * 1000, **usage}
            )
        event(choices=[{"index": 0, "delta": {}, "finish_reason": completion.finish}])
        if (body.get("stream_options") or {}).get("include_usage"):
            event(choices=[], usage=usage)
        exchange.send(b"data: [DONE]\n\n")
        exchange.send(b"")
