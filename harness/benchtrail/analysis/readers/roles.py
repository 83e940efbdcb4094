"""The part that each record of a run plays in its figures. A role is one letter, so a file's are one string."""

from __future__ import annotations

from benchtrail.analysis.records import request as phases

MEASURED = "."
FAILED = "f"
COLD = "c"
OTHER = "o"
_OF_PHASE = {phases.WARMUP: "w", phases.COOLDOWN: "d", phases.CANCELLED: "x"}

WORDS = {
    MEASURED: "succeeded",
    FAILED: "failed",
    COLD: "cold start",
    "w": "warm-up",
    "d": "cool-down",
    "x": "cancelled",
    OTHER: "not measured",
}


def role_of(phase: str, error: str | None) -> str:
    if phase == phases.LOAD:
        return MEASURED if error is None else FAILED
    if phase == phases.COLD and error is None:
        return COLD
    return _OF_PHASE.get(phase, OTHER)
