"""An OpenAI-compatible server with known timing, and its own record of what it did."""

from __future__ import annotations

import asyncio
import random
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from benchtrail.mock import dialects, replies
from benchtrail.mock.generation import generate
from benchtrail.mock.http import SERVER_NAME, Exchange, Handler, serve_connection
from benchtrail.mock.prefix_cache import PrefixCache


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
        self.faults: dict[str, int] = {}
        """Those of `faults.FAULTS` that it has, each with its N."""
        self.cache: PrefixCache | None = None
        self.requests = 0
        """Generations asked for so far."""
        self.record: list[dict[str, Any]] = []
        """What really happened to each request, in milliseconds."""
        self.services: list[Callable[[], AbstractContextManager[object]]] = []
        """Entered once it listens, and left when it stops."""
        self.routes: dict[tuple[str, str], Handler] = {
            ("POST", "/v1/chat/completions"): partial(generate, self, dialects.Chat),
            ("POST", "/v1/completions"): partial(generate, self, dialects.Completions),
            ("POST", "/api/chat"): partial(generate, self, dialects.OllamaChat),
            ("GET", "/v1/models"): self._models,
            ("GET", "/health"): self._health,
            ("GET", "/truth"): self._truth,
        }
        self.slots = asyncio.Semaphore(self.timing.slots or 2**31)
        self.noise = random.Random(self.timing.seed)

    @contextmanager
    def running(self, port: int = 0, tls: ssl.SSLContext | None = None) -> Iterator[Mock]:
        """Serves on the loopback address from a thread of its own."""
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            loop = runner.get_loop()
            listen = asyncio.start_server(
                partial(serve_connection, self._handle), "127.0.0.1", port, backlog=4096, ssl=tls
            )
            server = runner.run(listen)
            self.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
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
