"""The `profile` label of a server that was given no name."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from benchtrail.collect.engines.engine import Engine
from benchtrail.collect.study.plan import digest
from benchtrail.runs import redact
from benchtrail.runs.stored import StoredRun


def profile_name(engine: Engine, earlier: Sequence[StoredRun]) -> str:
    """Engine and model; with a suffix where that name already stands for a server that was set up otherwise."""
    model = str(engine.facts.get("model") or "model")
    if model.endswith(".gguf") or model.startswith(("/", "~", ".")):
        model = PurePath(model).name.removesuffix(".gguf")
    name = redact.text(f"{engine.facts.get('name') or 'server'}-{model.removesuffix(':latest')}")[:120]
    identity = _identity(engine.facts, engine.weights, engine.target.simulated)
    for run in earlier:
        if run.labels.get("profile") == name and not run.manifest.observed.get("blocked"):
            same = identity == _identity(run.manifest.engine, run.manifest.weights, run.origin == "simulated")
            return name if same else f"{name}-{identity[:6]}"
    return name


def _identity(facts: dict[str, Any], weights: dict[str, Any], simulated: bool) -> str:
    keys = ("version", "context", "slots", "body", "settings", "command")
    return digest(
        [[facts.get(key) or None for key in keys], weights.get("sha256"), weights.get("revision"), simulated]
    )
