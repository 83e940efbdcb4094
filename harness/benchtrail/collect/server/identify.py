"""Finds out which engine answers at a URL. Only that URL is ever asked."""

from __future__ import annotations

from dataclasses import replace

from benchtrail.analysis.records.codec import Json
from benchtrail.collect.endpoint import Endpoint, NotReady, objects_at, text_at
from benchtrail.collect.engines import registry
from benchtrail.collect.engines.engine import Engine
from benchtrail.collect.target import Target

Models = dict[str, Json]
"""The entries of `/v1/models`, by name."""


def identify(target: Target, stated: Engine | None) -> tuple[Target, Models]:
    """The target with its engine, and the models that it lists."""
    answer = target.endpoint.fetch("/v1/models")
    if answer.status in (401, 403):
        raise NotReady(
            f"{target.url} refuses the request with HTTP {answer.status}.",
            "Put its API key in an environment variable, and name that with --api-key-env or api_key_env.",
        )
    models = {}
    for model in objects_at(answer.data, "data"):
        if name := text_at(model, "id"):
            models[name] = model
    engine = stated or _recognise(target.endpoint, models)
    return replace(target, engine=engine, simulated=answer.simulated), models


def _recognise(endpoint: Endpoint, models: Models) -> Engine:
    first_model = next(iter(models.values()), {})
    owner = text_at(first_model, "owned_by")
    for engine in registry.KNOWN:
        if owner and engine.owner == owner:
            return engine
    for engine in registry.KNOWN:
        if engine.answers_at(endpoint):
            return engine
    return Engine()
