"""A lumped energy balance of one graphics card in a rack server. Standard library only.

The same file runs in the reader's browser, and sim/thermal.js repeats it. Temperatures are in °C, powers
in W and duties in percent. An airflow is in W/K: the heat that it carries off per kelvin of warming.
"""

from __future__ import annotations

import math
from bisect import bisect, bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace

from benchtrail.airflow.reingestion import SHARES

FAN_EXPONENT = 0.6
"""Forced convection: the heatsink's resistance falls with this power of the card's fan speed."""
FAN_SPEEDS = (0.3, 1.2)
"""The card's slowest and fastest fan speed, relative to that at `Model.fan_reference`."""
CONTROL_BAND = 8.0
"""Automatic control raises the duty from nothing to full over so many kelvin below the slowdown."""
LEAST_DUTY = 5.0
"""Below this the model would divide by no air at all."""
LEAST_MARGIN_K = 0.05
"""A smaller margin would be shown as 0.0, so it counts as none."""


@dataclass(frozen=True)
class Settings:
    duty: float = 30
    power: float = 180
    inlet: float = 23
    floor: float = 0
    """The least airflow in the card's slot, in LFM. It raises the duty where that gives less."""
    automatic: bool = False
    """Whether the chassis fans also follow the core's temperature."""


@dataclass(frozen=True)
class State:
    """The machine at one instant."""

    duty: float
    """What the fans do, after the floor and automatic control."""
    inlet: float
    upstream: float
    """The air that has passed the drives, CPUs and DIMMs."""
    intake: float
    core: float
    card_exhaust: float
    exhaust: float
    heat: float
    """What the card gives to the air. It equals the power once the core has settled."""
    strain: float
    """The card's flow over the crossflow, where 1 is the onset of re-ingestion."""
    share: float
    """Of the card's intake, the part that is its own exhaust, from 0 to 1. This is a hypothesis."""
    throttled: bool
    """A real card would now cut its power. The model holds it, to show how far short the cooling falls."""


@dataclass(frozen=True)
class Model:
    """The defaults are round figures for a mid-range card; `calibration.calibrate` fits the first four."""

    resistance: float = 0.29
    """K/W from the card's intake to its core, at the reference fan speed."""
    fan_slope: float = 0.03
    """How much faster the card's fans turn for each kelvin of core temperature."""
    fan_reference: float = 80
    chassis_flow: float = 165
    """At full duty."""
    host_power: float = 220
    card_flow: float = 14
    onset_duty: float = 40
    """The duty below which the card, at its reference fan speed, starts to breathe its exhaust."""
    full_airflow: float = 800
    """LFM in the card's slot at full duty; taken to be proportional below."""
    thermal_mass: float = 300
    """J/K."""
    slowdown: float = 83
    spike: float = 0
    """How many kelvin brief peaks rise above the settled core. The model's own core has none."""

    def duty_for(self, airflow: float) -> float:
        """The duty that gives so many LFM in the slot."""
        return 100 * airflow / self.full_airflow

    def airflow_at(self, duty: float) -> float:
        """LFM in the slot."""
        return self.full_airflow * duty / 100

    def fan_speed(self, core: float) -> float:
        slowest, fastest = FAN_SPEEDS
        speed = 1 + self.fan_slope * (core - self.fan_reference)
        return min(max(speed, slowest), fastest)

    def state(self, core: float, settings: Settings) -> State:
        """Everything that follows from the core's temperature. Air stores no heat to speak of."""
        asked = 100 * (1 + (core - self.slowdown) / CONTROL_BAND) if settings.automatic else 0
        duty = min(max(settings.duty, self.duty_for(settings.floor), asked, LEAST_DUTY), 100)
        speed = self.fan_speed(core)
        chassis_flow = self.chassis_flow * duty / 100
        card_flow = self.card_flow * speed
        strain = speed * self.onset_duty / duty
        share = reingested(strain)
        upstream = settings.inlet + self.host_power / chassis_flow
        # Air that goes round again is warmed again: share + share² + … times the rise across the card.
        recirculation = share / (1 - share) / card_flow
        heat = (core - upstream) / (self.resistance * math.pow(speed, -FAN_EXPONENT) + recirculation)
        intake = upstream + heat * recirculation
        return State(
            duty=duty,
            inlet=settings.inlet,
            upstream=upstream,
            intake=intake,
            core=core,
            card_exhaust=intake + heat / card_flow,
            exhaust=upstream + heat / chassis_flow,
            heat=heat,
            strain=strain,
            share=share,
            throttled=core >= self.slowdown,
        )

    def step(self, core: float, settings: Settings, seconds: float) -> float:
        """The core's temperature so many seconds later."""
        # Short steps keep the explicit method stable, and after an hour nothing changes any more.
        seconds = min(seconds, 3600)
        steps = math.ceil(seconds / 0.5)
        for _ in range(steps):
            core += (settings.power - self.state(core, settings).heat) * seconds / steps / self.thermal_mass
        return core

    def settle(self, settings: Settings) -> State:
        """The state in which the card gives off exactly its power."""
        core = _crossing(lambda core: self.state(core, settings).heat - settings.power, -100, 2000)
        return self.state(core, settings)

    def sustainable_power(self, settings: Settings) -> float:
        """The most power that keeps the core below its slowdown."""
        return max(self.state(self.slowdown, settings).heat, 0)

    def is_safe(self, settings: Settings) -> bool:
        """Whether the core settles so low that even its spikes stay below the slowdown."""
        hottest_safe_core = self.slowdown - self.spike - LEAST_MARGIN_K
        return self.state(hottest_safe_core, settings).heat > settings.power

    def least_safe_duty(self, settings: Settings) -> float:
        """The least whole duty that is safe at this power and inlet; infinite if full duty is not."""
        by_hand = replace(settings, floor=0, automatic=False)
        duties = range(int(LEAST_DUTY), 101)
        index = bisect_left(duties, True, key=lambda duty: self.is_safe(replace(by_hand, duty=duty)))
        return duties[index] if index < len(duties) else math.inf


def reingested(strain: float) -> float:
    index = min(max(bisect(SHARES, (strain,)), 1), len(SHARES) - 1)
    low_strain, low_share = SHARES[index - 1]
    high_strain, high_share = SHARES[index]
    position = (strain - low_strain) / (high_strain - low_strain)
    return low_share + (high_share - low_share) * min(max(position, 0), 1)


def _crossing(rising: Callable[[float], float], low: float, high: float) -> float:
    """Where the function passes zero, by bisection."""
    for _ in range(48):
        middle = (low + high) / 2
        if rising(middle) < 0:
            low = middle
        else:
            high = middle
    return (low + high) / 2
