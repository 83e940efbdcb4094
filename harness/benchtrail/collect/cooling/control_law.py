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


class ControlLaw:
    def __init__(self, lowest: Setting, maximum_lfm: int, spec: ControlSpec) -> None:
        self._levels = [lowest]
        for share in _SHARES_OF_MAXIMUM:
            lfm = round(maximum_lfm * share)
            if lfm > (lowest.lfm or 0):
                self._levels.append(Setting("Custom", lfm))
        self._spec = spec
        self._level = 0
        self._raised_at = -math.inf
        self._cool_since: float | None = None

    def decide(self, now: float, temperature: float, alarm: bool = False) -> Setting:
        """The setting to have at `now`, in seconds. An alarm is a thermal slowdown, or no telemetry."""
        spec = self._spec
        if alarm or temperature > spec.lower_at:
            self._cool_since = None
        elif self._cool_since is None:
            self._cool_since = now

        top = len(self._levels) - 1
        if alarm or temperature >= spec.raise_at + _URGENT_KELVIN:
            self._level = top
            self._raised_at = now
        elif temperature >= spec.raise_at and now - self._raised_at >= spec.hold:
            self._level = min(self._level + 1, top)
            self._raised_at = now
        elif self._cool_since is not None and now - self._cool_since >= _HOLDS_BEFORE_LOWERING * spec.hold:
            self._level = max(self._level - 1, 0)
            self._cool_since = now
        return self._levels[self._level]
