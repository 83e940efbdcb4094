"""Finds out what answers at a URL, and what it tells about itself. Only that URL is ever asked."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from benchtrail.collect.engines.connection import NotReady, describe, fetch
from benchtrail.collect.target import EngineName, Target

_OWNERS: dict[str, EngineName] = {"llamacpp": "llamacpp", "vllm": "vllm", "sglang": "sglang"}
# SGLang returns all of its launch arguments, the API key and local paths among them.
_SGLANG_SETTINGS = (
    *("dtype", "quantization", "kv_cache_dtype", "tp_size", "dp_size", "mem_fraction_static"),
    *("chunked_prefill_size", "disable_radix_cache", "disable_cuda_graph", "attention_backend"),
    "speculative_algorithm",
)


@dataclass
class Details:
    """What an engine says of itself. Any of it may be unknown."""

    version: str | None = None
    context: int | None = None
    slots: int | None = None
    path: str | None = None
    sha256: str | None = None
    revision: str | None = None
    tensor_bytes: int | None = None
    memory: dict[str, float] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)


def identify(target: Target, engine: EngineName | None) -> tuple[Target, dict[str, dict[str, Any]]]:
    """The target with its engine, and the models that it lists, by name."""
    answer = fetch(target, "/v1/models")
    if answer.status in (401, 403):
        raise NotReady(
            f"{target.url} refuses the request with HTTP {answer.status}.",
            "Put its API key in an environment variable, and name that with --api-key-env or api_key_env.",
        )
    models = {name: entry for entry in _entries(answer.data, "data") if (name := _text(entry, "id"))}
    owner = _text(next(iter(models.values()), {}), "owned_by") or ""
    kind = engine or _OWNERS.get(owner)
    # Ollama's owner is the model's namespace, which can be anything.
    if (
        not kind
        and _text(describe(target, "/api/version"), "version")
        and "models" in describe(target, "/api/ps")
    ):
        kind = "ollama"
    return replace(target, engine=kind or "openai", simulated=answer.simulated), models


def details(target: Target, models: dict[str, dict[str, Any]]) -> Details:
    """To be asked after a generation, since Ollama loads its model only then."""
    return _READERS[target.engine](target, models.get(target.model) or {})


def _llamacpp(target: Target, listed: dict[str, Any]) -> Details:
    props = describe(target, "/props")
    return Details(
        _text(props, "build_info"),
        _count(props, "default_generation_settings", "n_ctx") or _count(listed, "meta", "n_ctx"),
        _count(props, "total_slots"),
        _text(props, "model_path"),
        tensor_bytes=_count(listed, "meta", "size"),
    )


def _ollama(target: Target, listed: dict[str, Any]) -> Details:
    running = _entries(describe(target, "/api/ps"), "models")
    loaded = next(
        (entry for entry in running if entry.get("name") in (target.model, f"{target.model}:latest")), {}
    )
    modelfile = str(describe(target, "/api/show", {"model": target.model}).get("modelfile"))
    blob = re.search(r"^FROM .*sha256[-:]([0-9a-f]{64})$", modelfile, re.MULTILINE)
    size, on_gpu = _count(loaded, "size") or 0, _count(loaded, "size_vram") or 0
    return Details(
        _text(describe(target, "/api/version"), "version"),
        _count(loaded, "context_length"),
        sha256=blob[1] if blob else None,
        memory={"total_gpu_mib": on_gpu / 2**20, "total_host_mib": (size - on_gpu) / 2**20} if size else {},
    )


def _vllm(target: Target, listed: dict[str, Any]) -> Details:
    version = _text(describe(target, "/version"), "version")
    return Details(version, _count(listed, "max_model_len"), path=_text(listed, "root"))


def _sglang(target: Target, listed: dict[str, Any]) -> Details:
    info = describe(target, "/server_info") or describe(target, "/get_server_info")
    tokens = _count(info, "max_total_num_tokens")
    return Details(
        _text(info, "version"),
        _count(listed, "max_model_len") or _count(info, "context_length"),
        _count(info, "max_running_requests"),
        _text(info, "model_path"),
        revision=_text(info, "revision"),
        memory={"kv_tokens": tokens} if tokens else {},
        settings={key: info[key] for key in _SGLANG_SETTINGS if isinstance(info.get(key), str | int | float)},
    )


def _openai(target: Target, listed: dict[str, Any]) -> Details:
    return Details(context=_count(listed, "max_model_len"))


_READERS: dict[EngineName, Callable[[Target, dict[str, Any]], Details]] = {
    "llamacpp": _llamacpp,
    "ollama": _ollama,
    "vllm": _vllm,
    "sglang": _sglang,
    "openai": _openai,
}


def _entries(data: dict[str, Any], key: str) -> list[dict[str, Any]]:
    found = data.get(key)
    return [entry for entry in found if isinstance(entry, dict)] if isinstance(found, list) else []


def _text(data: dict[str, Any], key: str) -> str | None:
    found = data.get(key)
    return found[:500] if isinstance(found, str) and found else None


def _count(data: object, *keys: str) -> int | None:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if type(data) is int and 0 < data < 2**48 else None
