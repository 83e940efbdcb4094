"""Makes the mock describe itself as a real engine does. Its Server header still says that it is simulated.

The routes and log lines of vLLM and SGLang follow their documentation and source, not a recording.
"""

from __future__ import annotations

import hashlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from benchtrail.mock.http import Exchange, Handler
    from benchtrail.mock.server import Mock

ENGINES = ("llamacpp", "ollama", "vllm", "sglang")
VERSION = "0.0.0+simulated"

LOGS = {
    "llamacpp": (
        "load_tensors:   CPU_Mapped model buffer size =   512.00 MiB\n"
        "load_tensors:        CUDA0 model buffer size =  4096.00 MiB\n"
        "llama_kv_cache:      CUDA0 KV buffer size =  1024.00 MiB"
    ),
    "ollama": (
        'level=INFO msg="model weights" device=CUDA0 size="4.0 GiB"\n'
        'level=INFO msg="model weights" device=CPU size="512.0 MiB"\n'
        'level=INFO msg="kv cache" device=CUDA0 size="1.0 GiB"'
    ),
    "vllm": (
        "INFO Model loading took 4.00 GiB memory and 1.0 seconds\n"
        "INFO Available KV cache memory: 1.00 GiB\n"
        "INFO GPU KV cache size: 32,768 tokens"
    ),
    "sglang": (
        "Load weight end. type=SimulatedForCausalLM, avail mem=11.00 GB, mem usage=4.00 GB.\n"
        "KV Cache is allocated. #tokens: 32768, K size: 0.50 GB, V size: 0.50 GB"
    ),
}


def dress(mock: Mock, engine: str | None, context: int) -> None:
    """With no engine, it only tells its context size."""
    name, slots = mock.model, mock.timing.slots
    entry = {"id": name, "object": "model", "owned_by": engine or "benchtrail-mock"}
    routes: dict[str, Any] = {}
    if engine == "llamacpp":
        settings = {"n_ctx": context}
        routes["/props"] = {
            "default_generation_settings": settings,
            "total_slots": slots,
            "build_info": VERSION,
        }
    elif engine == "ollama":
        entry["owned_by"] = "library"
        loaded = {"name": name, "size": 5632 * 2**20, "size_vram": 5120 * 2**20, "context_length": context}
        routes |= {"/api/version": {"version": VERSION}, "/api/ps": {"models": [loaded]}}
        blob = hashlib.sha256(name.encode()).hexdigest()
        mock.routes["POST", "/api/show"] = _answering({"modelfile": f"FROM blobs/sha256-{blob}\n"})
        del mock.routes["GET", "/health"]
    elif engine == "vllm":
        routes["/version"] = {"version": VERSION}
    elif engine == "sglang":
        routes["/server_info"] = {
            "version": VERSION,
            "model_path": name,
            "context_length": None,
            "max_running_requests": slots,
            "max_total_num_tokens": 32768,
            "kv_cache_dtype": "auto",
            "download_dir": "/srv/private/models",
        }
    limit = {} if engine in ("llamacpp", "ollama") else {"max_model_len": context}
    routes["/v1/models"] = {"object": "list", "data": [entry | limit]}
    mock.routes |= {("GET", path): _answering(body) for path, body in routes.items()}


def require_key(mock: Mock, key: str) -> None:
    """Its refusal repeats what it was sent, as some servers' do."""

    def guarded(handler: Handler) -> Handler:
        async def handle(exchange: Exchange) -> None:
            if (sent := exchange.headers.get("authorization", "")) == f"Bearer {key}":
                await handler(exchange)
            else:
                exchange.answer({"error": {"message": f"Incorrect API key: {sent.rpartition(' ')[2]}"}}, 401)

        return handle

    mock.routes |= {
        route: guarded(handler) for route, handler in mock.routes.items() if route[1].startswith("/v1/")
    }


def _answering(body: object) -> Handler:
    async def handle(exchange: Exchange) -> None:
        exchange.answer(body)

    return handle
