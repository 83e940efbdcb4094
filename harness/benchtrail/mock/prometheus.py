"""The mock's own state at /metrics, under the names that vLLM gives it."""

from __future__ import annotations

from functools import partial

from benchtrail.mock.http import Exchange, Handler
from benchtrail.mock.server import Mock

_CACHED_REQUESTS = 64
"""So many requests fill the KV cache of a mock that has no limit on its slots."""


class Exporter:
    def __init__(self, mock: Mock) -> None:
        self._mock = mock
        self._open_requests = 0
        self._counted_requests = 0
        self._queried_tokens = 0
        self._cached_tokens = 0
        for (method, path), handler in list(mock.routes.items()):
            if method == "POST":
                mock.routes[method, path] = partial(self._counting, handler)
        mock.routes["GET", "/metrics"] = self._export

    async def _counting(self, handler: Handler, exchange: Exchange) -> None:
        self._open_requests += 1
        try:
            await handler(exchange)
        finally:
            self._open_requests -= 1

    async def _export(self, exchange: Exchange) -> None:
        mock = self._mock
        for request in mock.record[self._counted_requests :]:
            self._counted_requests += 1
            self._queried_tokens += request.get("prompt_tokens") or 0
            self._cached_tokens += request.get("cached_tokens") or 0
        readings = {
            "num_requests_running": mock.active,
            "num_requests_waiting": max(self._open_requests - mock.active, 0),
            "kv_cache_usage_perc": min(mock.active / (mock.timing.slots or _CACHED_REQUESTS), 1),
            "prefix_cache_queries_total": self._queried_tokens,
            "prefix_cache_hits_total": self._cached_tokens,
            "num_preemptions_total": 0,
        }
        exchange.answer("".join(f'vllm:{name}{{engine="0"}} {value}\n' for name, value in readings.items()))
