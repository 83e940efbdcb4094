"""What to send, and at which load levels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from pydantic import Field, NonNegativeInt, PositiveInt

from benchtrail.collect.spec import Spec


@dataclass(frozen=True)
class Level:
    """One run's worth of a workload."""

    labels: dict[str, object]
    """Those that the workload adds to a run, other than `workload` itself."""
    settings: dict[str, Any]
    """What the manifest records. Equal for every repeat."""


class Workload(Spec):
    prompt_tokens: PositiveInt = 128
    """Length of each prompt."""
    output_tokens: PositiveInt = 128
    """Length of each reply."""
    concurrency: list[PositiveInt] = Field(default=[1], min_length=1)
    """Requests kept in flight; one run for each level."""
    requests: PositiveInt | None = None
    """Measured requests in each run. By default 24, or three for each stream if that is more."""
    warmup: NonNegativeInt = 2
    """Requests sent first, recorded and left out of the figures."""

    @property
    def default_name(self) -> str:
        """The `workload` label of a run from flags. Unlike workloads never share one."""
        return f"in{self.prompt_tokens}-out{self.output_tokens}"

    def levels(self) -> list[Level]:
        return [
            Level(
                {"concurrency": streams},
                {
                    **self.model_dump(),
                    "concurrency": streams,
                    "requests": self.requests or max(24, 3 * streams),
                },
            )
            for streams in dict.fromkeys(self.concurrency)
        ]
