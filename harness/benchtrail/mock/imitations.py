"""Makes the mock describe itself as a real engine does. Its Server header still says that it is simulated.

The routes and log lines of vLLM and SGLang follow their documentation and source, not a recording.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from benchtrail.mock.http import Exchange, Handler
    from benchtrail.mock.server import Mock

VERSION = "0.0.0+simulated"

_Answers = dict[tuple[str, str], object]
"""JSON, by method and path."""


@dataclass(frozen=True)
class Imitation:
    owner: str
    """The `owned_by` of its model."""
    answers: Callable[[Mock, int], _Answers]
    """Those of the engine's own routes, for a mock and its context size."""
    log: str = ""
    lists_context: bool = True
    """Its model has a `max_model_len`."""
    has_health_route: bool = True
    cuts_long_prompts: bool = False


def _llamacpp(mock: Mock, context: int) -> _Answers:
    props = {
        "default_generation_settings": {"n_ctx": context},
        "total_slots": mock.timing.slots,
        "build_info": VERSION,
    }
    return {("GET", "/props"): props}


def _ollama(mock: Mock, context: int) -> _Answers:
    loaded = {"name": mock.model, "size": 5632 * 2**20, "size_vram": 5120 * 2**20, "context_length": context}
    blob = hashlib.sha256(mock.model.encode()).hexdigest()
    return {
        ("GET", "/api/version"): {"version": VERSION},
        ("GET", "/api/ps"): {"models": [loaded]},
        ("POST", "/api/show"): {"modelfile": f"FROM blobs/sha256-{blob}\n"},
    }


def _vllm(mock: Mock, context: int) -> _Answers:
    return {("GET", "/version"): {"version": VERSION}}


def _sglang(mock: Mock, context: int) -> _Answers:
    info = {
        "version": VERSION,
        "model_path": mock.model,
        "context_length": None,
        "max_running_requests": mock.timing.slots,
        "max_total_num_tokens": 32768,
        "kv_cache_dtype": "auto",
        "download_dir": "/srv/private/models",
    }
    return {("GET", "/server_info"): info}


IMITATIONS = {
    "llamacpp": Imitation(
        owner="llamacpp",
        answers=_llamacpp,
        lists_context=False,
        log="load_tensors:   CPU_Mapped model buffer size =   512.00 MiB\n"
        "load_tensors:        CUDA0 model buffer size =  4096.00 MiB\n"
        "llama_kv_cache:      CUDA0 KV buffer size =  1024.00 MiB",
    ),
    "ollama": Imitation(
        owner="library",
        answers=_ollama,
        lists_context=False,
        has_health_route=False,
        cuts_long_prompts=True,
        log='level=INFO msg="model weights" device=CUDA0 size="4.0 GiB"\n'
        'level=INFO msg="model weights" device=CPU size="512.0 MiB"\n'
        'level=INFO msg="kv cache" device=CUDA0 size="1.0 GiB"',
    ),
    "vllm": Imitation(
        owner="vllm",
        answers=_vllm,
        log="INFO Model loading took 4.00 GiB memory and 1.0 seconds\n"
        "INFO Available KV cache memory: 1.00 GiB\n"
        "INFO GPU KV cache size: 32,768 tokens",
    ),
    "sglang": Imitation(
        owner="sglang",
        answers=_sglang,
        log="Load weight end. type=SimulatedForCausalLM, avail mem=11.00 GB, mem usage=4.00 GB.\n"
        "KV Cache is allocated. #tokens: 32768, K size: 0.50 GB, V size: 0.50 GB",
    ),
}
PLAIN = Imitation(owner="benchtrail-mock", answers=lambda mock, context: {})
"""Of no engine: it only tells its context size."""


def imitate(mock: Mock, imitation: Imitation, context: int) -> None:
    model: dict[str, object] = {"id": mock.model, "object": "model", "owned_by": imitation.owner}
    if imitation.lists_context:
        model["max_model_len"] = context
    mock.routes["GET", "/v1/models"] = _answering({"object": "list", "data": [model]})
    for route, body in imitation.answers(mock, context).items():
        mock.routes[route] = _answering(body)
    if not imitation.has_health_route:
        del mock.routes["GET", "/health"]


def require_key(mock: Mock, key: str) -> None:
    for (method, path), handler in list(mock.routes.items()):
        if path.startswith("/v1/"):
            mock.routes[method, path] = _checking_key(handler, key)


def _checking_key(handler: Handler, key: str) -> Handler:
    """Its refusal repeats what it was sent, as some servers' do."""

    async def handle(exchange: Exchange) -> None:
        sent = exchange.headers.get("authorization", "")
        if sent == f"Bearer {key}":
            await handler(exchange)
        else:
            exchange.answer({"error": {"message": f"Incorrect API key: {sent.rpartition(' ')[2]}"}}, 401)

    return handle


def _answering(body: object) -> Handler:
    async def handle(exchange: Exchange) -> None:
        exchange.answer(body)

    return handle
