"""What the harness and its sampling process tell each other, as lines of JSON."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from benchtrail.collect.telemetry.sensors.sensor import Row


@dataclass(frozen=True)
class PlannedSource:
    sensor: str
    """Its class, as `module:name`."""
    interval_s: float
    arguments: dict[str, Any]


@dataclass(frozen=True)
class SourceAbsent:
    source: str
    reason: str


@dataclass(frozen=True)
class SourceOpened:
    source: str
    facts: list[dict[str, Any]]


@dataclass(frozen=True)
class SourceRead:
    source: str
    began_ns: int
    time_ns: int
    """The middle of the reading."""
    rows: list[Row]


SamplerMessage = SourceAbsent | SourceOpened | SourceRead
_MESSAGE_CLASSES = {kind.__name__: kind for kind in (SourceAbsent, SourceOpened, SourceRead)}


def encode_plan(sources: dict[str, PlannedSource]) -> str:
    return json.dumps(sources, default=vars)


def decode_plan(line: str) -> dict[str, PlannedSource]:
    return {name: PlannedSource(**fields) for name, fields in json.loads(line).items()}


def encode_message(message: SamplerMessage) -> str:
    return json.dumps([type(message).__name__, vars(message)])


def decode_message(line: str) -> SamplerMessage:
    class_name, fields = json.loads(line)
    message: SamplerMessage = _MESSAGE_CLASSES[class_name](**fields)
    return message
