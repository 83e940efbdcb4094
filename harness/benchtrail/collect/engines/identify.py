"""Finds out what answers at a URL."""

from __future__ import annotations

from typing import Any

import httpx

from benchtrail.collect.target import EngineName, Target
from benchtrail.errors import CheckFailed, UserError

_OWNERS: dict[str, EngineName] = {
    "llamacpp": "llamacpp",
    "library": "ollama",
    "vllm": "vllm",
    "sglang": "sglang",
}


def identify(url: str, model: str | None, engine: EngineName | None) -> tuple[Target, dict[str, Any]]:
    """The target, and what the manifest records of its engine."""
    base = url.rstrip("/").removesuffix("/chat/completions").removesuffix("/v1")
    if not base.startswith(("http://", "https://")):
        raise UserError("--url is not an HTTP address.", "Write it as http://127.0.0.1:8080.")
    with httpx.Client(base_url=base, trust_env=False, timeout=10) as client:
        try:
            response = client.get("/v1/models")
            listed = response.json()["data"][0]
            name = engine or _OWNERS.get(listed.get("owned_by"), "openai")
            props = client.get("/props").json() if name == "llamacpp" else {}
        except (httpx.HTTPError, ValueError, LookupError, TypeError) as error:
            raise CheckFailed(f"No model is served at {base}: {error}", "Is the server running?") from error
    target = Target(
        base,
        model or listed["id"],
        name,
        simulated=response.headers.get("server") == "benchtrail-mock",
        context=props.get("default_generation_settings", {}).get("n_ctx"),
        slots=props.get("total_slots"),
    )
    facts = {
        "name": name,
        "version": props.get("build_info"),
        "context": target.context,
        "slots": target.slots,
    }
    return target, {
        key: value for key, value in {**facts, "model": target.model}.items() if value is not None
    }
