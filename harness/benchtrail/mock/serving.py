"""How the simulated engine serves, and what it has served so far."""

from __future__ import annotations

import asyncio
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from benchtrail.mock import replies
from benchtrail.mock.prefix_cache import PrefixCache


@dataclass(frozen=True)
class Timing:
    ttft_ms: float = 50
    token_gap_ms: float = 10
    prefill_rate: float | None = None
    """Prompt tokens a second, which add to the TTFT."""
    slots: int | None = None
    """Requests served at once; the others wait."""
    batch_slowdown: float = 0
    """The share by which each further active stream lengthens every delay."""
    jitter: float = 0
    """The relative spread of each request's pace."""
    seed: int = 0


class Serving:
    def __init__(self, timing: Timing, model: str) -> None:
        self.timing = timing
        self.model = model
        self.active = 0
        """Requests being served right now."""
        self.slowdown = 1.0
        """Stretches every delay, as a throttling GPU does."""
        self.complete: Callable[[dict[str, Any], int], replies.Completion] = replies.complete
        self.faults: dict[str, int] = {}
        """Those of `wire_faults.FAULTS` that it has, each with its N."""
        self.cache: PrefixCache | None = None
        self.requests = 0
        """Generations asked for so far."""
        self.record: list[dict[str, Any]] = []
        """What really happened to each request, in milliseconds."""
        self.slots = asyncio.Semaphore(self.timing.slots or 2**31)
        self.noise = random.Random(self.timing.seed)
