"""The control law: a few levels of airflow, climbed quickly and left slowly.

Each write makes a job on the BMC and takes seconds, which rules out a controller that nudges all the time.
"""

from __future__ import annotations

import math

from benchtrail.collect.cooling.redfish import Setting
from benchtrail.collect.cooling.spec import ControlSpec

_SHARES_OF_MAXIMUM = (0.6, 0.8, 1.0)
_URGENT_KELVIN = 8
_HOLDS_BEFORE_LOWERING = 4


class Ladder:
    def __init__(self, lowest: Setting, maximum: int, spec: ControlSpec) -> None:
        steps = (round(maximum * share) for share in _SHARES_OF_MAXIMUM)
        self.levels = [lowest, *(Setting("Custom", lfm) for lfm in steps if lfm > (lowest.lfm or 0))]
        self._spec = spec
        self._level = 0
        self._raised = -math.inf
        self._cool_since: float | None = None

    def decide(self, now: float, temperature: float, alarm: bool = False) -> Setting:
        """The setting to have at `now`, in seconds. An alarm is a thermal slowdown, or no telemetry."""
        top = len(self.levels) - 1
        if alarm or temperature > self._spec.lower_at:
            self._cool_since = None
        elif self._cool_since is None:
            self._cool_since = now
        if alarm or temperature >= self._spec.raise_at + _URGENT_KELVIN:
            self._level, self._raised = top, now
        elif temperature >= self._spec.raise_at and now - self._raised >= self._spec.hold:
            self._level, self._raised = min(self._level + 1, top), now
        elif (
            self._cool_since is not None
            and now - self._cool_since >= _HOLDS_BEFORE_LOWERING * self._spec.hold
        ):
            self._level, self._cool_since = max(self._level - 1, 0), now
        return self.levels[self._level]
