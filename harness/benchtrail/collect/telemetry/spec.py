"""What a study file can say about sampling, the gate and the cool-down."""

from __future__ import annotations

from typing import Literal

from pydantic import Field, NonNegativeInt, field_validator

from benchtrail.collect.keys import Seconds
from benchtrail.collect.spec import Spec, WordList


class TelemetrySpec(Spec):
    interval: Seconds = 0.5
    """Time between samples, from 100ms to 60s."""
    gpus: list[NonNegativeInt] | None = None
    """The GPUs to sample, numbered as nvidia-smi numbers them. An empty list is none.
    By default those that CUDA_VISIBLE_DEVICES leaves."""
    idle: Seconds | None = 5
    """How long to measure the ready, idle server's power, for net energy. With 0 there is no net energy."""
    same_host: bool | None = None
    """Whether the server uses this machine's GPUs. By default its address decides."""
    hosts: WordList | None = None
    """With a cluster: the names of the workers on this server's machines. By default all with `gpu_host`."""
    engine_metrics: bool = True
    """Whether to read the engine's Prometheus metrics."""

    @field_validator("interval")
    @classmethod
    def _within_reach(cls, interval: float) -> float:
        if not 0.1 <= interval <= 60:
            raise ValueError(
                f"{interval:g} s is not between 100ms and 60s. Write it with its unit, as in 500ms"
            )
        return interval

    @field_validator("idle", mode="before")
    @classmethod
    def _zero_is_none(cls, idle: object) -> object:
        return None if idle in (0, "0", "0s") else idle


class GateSpec(Spec):
    max_temp: float | None = Field(default=None, gt=0, le=150)
    """The core temperature, in °C, that trips the gate. A thermal slowdown or an Xid error always does."""
    action: Literal["stop", "record"] = "stop"
    """Whether a trip stops the run, or only becomes a finding."""
    stall: Seconds = 3
    """How long a sample may be overdue before telemetry counts as lost."""


class CooldownSpec(Spec):
    temp: float = Field(gt=0, le=150)
    """Each run waits until every GPU is at or below this, in °C."""
    timeout: Seconds = 600
    """After this long the run starts anyway, with a finding."""
