"""`observed` in a manifest: what was seen, and may differ between repeats."""

from __future__ import annotations

from dataclasses import dataclass, field

from benchtrail.analysis.records.codec import Json, Section, null


@dataclass(kw_only=True)
class GuardCounts(Section):
    """Empty for a run without guards."""

    goldens: int | None = None
    goldens_right: int | None = None
    sentinels: int | None = None
    sentinels_recalled: int | None = None
    sentinel_tokens: int | None = None
    """The length at which sentinels lost their key."""
    similarity: float | None = None
    passed: bool | None = None
    """None where the launch ended before its closing guards."""

    @property
    def failed(self) -> bool:
        return self.passed is False


@dataclass(kw_only=True)
class ClientLoad(Section):
    """How hard the load client worked, and how well it kept up."""

    workers: int
    kernel_stamps: bool
    peak_in_flight: int
    cpu_percent: float
    cpu_seconds: float
    loop_lag_p50_ms: float
    loop_lag_p99_ms: float
    loop_lag_max_ms: float
    send_delay_mean_ms: float
    chunks: int
    merged_chunks: int
    late_chunks: int
    late_first_tokens: int
    sent_late: int


@dataclass(kw_only=True)
class PromptFileUse(Section):
    conversations: int
    skipped: int
    whole_file: bool


@dataclass(kw_only=True)
class Sizing(Section):
    """How the server was found to count tokens."""

    overhead: float
    per_word: float
    counted: bool


@dataclass(kw_only=True)
class GateTrip(Section):
    """The first time that the thermal gate tripped."""

    code: str
    time: int
    stopped: bool
    sample: Json | None = null()


@dataclass(kw_only=True)
class Observed(Section):
    load_seconds: float | None = None
    resident_mib: float | None = None
    gpu_free_mib: int | None = None
    blocked: bool = False
    """The engine would not start, so nothing was measured."""
    cooldown_s: float | None = None
    prompts: PromptFileUse | None = None
    sizing: Sizing | None = None
    gate: GateTrip | None = None
    client: ClientLoad | None = None
    guards: GuardCounts = field(default_factory=GuardCounts)
    log_in: str | None = None
    """The run of the same launch that holds the engine's log."""
