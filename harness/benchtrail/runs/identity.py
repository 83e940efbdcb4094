"""Is this the same work? One table lists each fact of a run, and what a difference in it means."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Flag, auto
from typing import Any

from benchtrail.analysis.records import codec
from benchtrail.analysis.records.codec import Json, Record
from benchtrail.analysis.records.manifest import Manifest
from benchtrail.analysis.records.settings import RunSettings
from benchtrail.analysis.values.evaluate import without_repeat
from benchtrail.runs import labels as label_rules
from benchtrail.runs import redact


class Use(Flag):
    """What follows when two runs differ in a fact."""

    POOLING = auto()
    """They are not repeats of one run."""
    SUPERSEDING = auto()
    """The newer does not replace the older."""
    RESUMING = auto()
    """`--resume` does not take the stored one for the planned one."""
    NAMING = auto()
    """A server that was given no profile name gets a name of its own."""
    COMPARING = auto()
    """A comparison of the two warns that a change may have another cause."""


POOLING, SUPERSEDING, RESUMING, NAMING, COMPARING = Use


@dataclass(frozen=True)
class Fact:
    name: str
    uses: Use
    read: Callable[[Manifest], object] | None
    """None for a metric, which comes from the run's records."""
    topic: str = ""
    """The warning of a comparison. Of the facts with one topic, the first that both runs have decides."""
    show: Callable[[Manifest], str] | None = None
    """For that warning, where the fact alone would not tell a reader enough."""


TOPICS = {
    "prompt_tokens": "The prompt lengths differ",
    "output_tokens": "The output lengths differ",
    "concurrency": "The concurrency differs",
    "rate": "The rate differs",
    "weights": "The weights differ",
    "host": "The hosts differ",
    "origin": "The origins differ",
}
LENGTH_TOLERANCE_PERCENT = 3.0
"""Prompts are sized to within a token or two."""
INCIDENTAL_KEYS = {"repeats", "workloads", "extends", "ready_timeout", "headers", "api_key_env", "ca"}
"""These keys of a profile choose what is run or how it is reached, and do not change what a run measures."""


def _labels(run: Manifest) -> object:
    return without_repeat({name: str(label) for name, label in run.labels.items()})


def _level(label: str) -> Callable[[Manifest], str]:
    return lambda run: str(run.labels.get(label, "none"))


def _hardware(run: Manifest) -> str:
    cores = f"{run.host.cores} cores" if run.host.cores else None
    parts = [run.host.cpu, cores, *(gpu.name for gpu in run.host.gpus)]
    return ", ".join(filter(None, parts))


def _weights_at(run: Manifest, version: str | None) -> str:
    return f"{run.weights.name or run.engine.model or ''}@{(version or '')[:8]}"


# fmt: off
FACTS = (
    Fact("labels",             POOLING | SUPERSEDING,        _labels),
    Fact("settings",           POOLING,                      lambda run: run.settings),
    Fact("plan.digest",        RESUMING,                     lambda run: run.plan.digest),
    Fact("prompt_tokens.mean", COMPARING,                    None, "prompt_tokens"),
    Fact("output_tokens.mean", COMPARING,                    None, "output_tokens"),
    Fact("concurrency",        COMPARING,                    _level("concurrency"), "concurrency"),
    Fact("rate",               COMPARING,                    _level("rate"), "rate"),
    # One file can go by two names, so the surest sign of the weights comes first.
    Fact("weights.sha256",     POOLING | NAMING | COMPARING, lambda run: run.weights.sha256, "weights",
         lambda run: _weights_at(run, run.weights.sha256)),
    Fact("weights.revision",   NAMING | COMPARING,           lambda run: run.weights.revision, "weights",
         lambda run: _weights_at(run, run.weights.revision)),
    Fact("engine.model",       COMPARING,                    lambda run: run.engine.model, "weights",
         lambda run: run.weights.name or run.engine.model or ""),
    Fact("engine.version",     POOLING | NAMING,             lambda run: run.engine.version),
    Fact("engine.context",     NAMING,                       lambda run: run.engine.context),
    Fact("engine.slots",       NAMING,                       lambda run: run.engine.slots),
    Fact("engine.body",        NAMING,                       lambda run: run.engine.body),
    Fact("engine.settings",    NAMING,                       lambda run: run.engine.settings),
    Fact("engine.command",     NAMING,                       lambda run: run.engine.command),
    Fact("host",               COMPARING,                    _hardware, "host"),
    Fact("origin",             POOLING | COMPARING,          lambda run: run.origin, "origin"),
    Fact("simulated",          NAMING,                       lambda run: run.origin == "simulated"),
)
# fmt: on


@dataclass(frozen=True)
class Mismatch:
    name: str
    first: object
    second: object


def facts_for(use: Use) -> list[Fact]:
    return [fact for fact in FACTS if use in fact.uses]


def key(run: Manifest, use: Use) -> tuple[object, ...]:
    """Equal for runs that are the same work, as far as this use is concerned."""
    return tuple(_stated(run, use).values())


def first_mismatch(first: Manifest, second: Manifest, use: Use) -> Mismatch | None:
    ours, theirs = _stated(first, use), _stated(second, use)
    for name in sorted(ours.keys() | theirs.keys()):
        if ours.get(name) != theirs.get(name):
            return Mismatch(name, ours.get(name), theirs.get(name))
    return None


def unstored(**known: Any) -> Manifest:
    """What is known of a run that has no manifest, such as one that is only planned, to ask the table about."""
    blank: Json = {"id": "", "attempt": "", "started": "", "labels": {}, "origin": "measured"}
    return Manifest(**blank | known)


def server_digest(run: Manifest) -> str:
    """Stored profile names end in it, so its layout is fixed: the engine's facts in a list, then the others."""
    stated = _stated(run, NAMING)
    of_engine = [value or None for name, value in stated.items() if name.startswith("engine.")]
    others = [value for name, value in stated.items() if not name.startswith("engine.")]
    return _digest([of_engine, *others])


def profile_digest(keys: Json) -> str:
    return _digest({key: value for key, value in keys.items() if key not in INCIDENTAL_KEYS})


def plan_digest(name: str, profile: str, labels: Mapping[str, object], settings: RunSettings) -> str:
    """Of all that a study asks of one run, so that a changed profile or workload does not count as done.

    `profile` is the digest of the profile's keys.
    """
    return _digest([name, profile, label_rules.describe(labels), codec.encode(settings)])


def _stated(run: Manifest, use: Use) -> dict[str, object]:
    stated: dict[str, object] = {}
    for fact in facts_for(use):
        value = fact.read(run) if fact.read else None
        if isinstance(value, Record):
            stated |= {f"{fact.name}.{key}": part for key, part in codec.encode(value).items()}
        else:
            stated[fact.name] = value
    return stated


def _digest(value: object) -> str:
    """Of the value as it would be stored, so that a run and its manifest give the same."""
    text = json.dumps(redact.tree(value), sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
