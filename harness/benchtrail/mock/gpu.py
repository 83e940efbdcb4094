"""A simulated GPU: the airflow thermal model, heated by the mock's load.

Only heat runs on the fast clock. The energy and throttle counters keep real time, as the requests do.
"""

from __future__ import annotations

import math
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from benchtrail.airflow.thermal import Model, Settings, State
from benchtrail.analysis.readers.telemetry.telemetry_file import HARDWARE_THERMAL, POWER_CAP, SOFTWARE_THERMAL
from benchtrail.mock.http import Exchange
from benchtrail.mock.server import Mock

IDLE_POWER = 12
_IDLE = 0x1
_TICK_S = 0.01
_FULL_LOAD = 8
"""Streams that take the card to its power limit. One stream draws four fifths of that."""
_SPIKE_KELVIN, _SPIKE_SECONDS = (1.0, 3.4), (0.5, 2.0)
_CLOCK_MHZ = 2700
_PACE = {0: 1.0, SOFTWARE_THERMAL: 0.85, HARDWARE_THERMAL: 0.5}
"""The share of its clock that the card keeps."""


@dataclass(frozen=True)
class Design:
    power: float = 180
    clock_speed: float = 1
    """Simulated seconds of heating in one real second."""
    spike_every: float = 40
    """Mean simulated seconds between spikes under load; 0 for none."""
    start_temp: float | None = None
    seed: int = 0


class Card:
    def __init__(self, index: int, design: Design, model: Model) -> None:
        self.index, self._design, self._model = index, design, model
        self.core = design.start_temp or model.settle(Settings(power=IDLE_POWER)).core
        self.power = float(IDLE_POWER)
        self.joules = 0.0
        self.slowed = 0
        """The thermal bit of the clock-event reasons, if any."""
        self.xids: list[int] = []
        self._streams = 0
        self._busy = 0.0
        self._throttled_s = {SOFTWARE_THERMAL: 0.0, HARDWARE_THERMAL: 0.0}
        self._chance = random.Random(f"{design.seed}/{index}")
        self._spike = self._spike_left = 0.0
        self._next_spike = self._wait()

    def spike(self, kelvin: float, seconds: float) -> None:
        """Lifts the reading for so many simulated seconds, as a hot spot does before the heatsink follows."""
        self._spike, self._spike_left = kelvin, seconds

    def advance(self, seconds: float, streams: int, floor: float) -> None:
        """Accounts for the time that has passed in the state that it was in, and then takes up the new load."""
        simulated = seconds * self._design.clock_speed
        self.joules += self.power * seconds
        if self.slowed:
            self._throttled_s[self.slowed] += seconds
        self.core = self._model.step(self.core, Settings(power=self.power, floor=floor), simulated)
        self._busy += (bool(self._streams) - self._busy) * min(seconds / 0.05, 1)
        if self._spike_left <= 0:
            self._spike = 0
        self._next_spike -= simulated if self._streams else 0
        if self._next_spike <= 0:
            self.spike(self._chance.uniform(*_SPIKE_KELVIN), self._chance.uniform(*_SPIKE_SECONDS))
            self._next_spike = self._wait()
        self._spike_left -= simulated

        # The sensor reads whole degrees, and the driver acts a little before the card's own circuit does.
        over = self.core + self._spike - self._model.slowdown
        self.slowed = HARDWARE_THERMAL if over >= -0.3 else SOFTWARE_THERMAL if over >= -0.5 else 0
        self._streams = streams
        load = 0.8 + 0.2 * min((streams - 1) / (_FULL_LOAD - 1), 1)
        self.power = self._design.power * load * (1 + _PACE[self.slowed]) / 2 if streams else IDLE_POWER

    def sample(self) -> dict[str, Any]:
        capped = self._streams >= _FULL_LOAD and not self.slowed
        xids, self.xids = self.xids, []
        return {
            "gpu": self.index,
            "gpu_temp": math.floor(self.core + self._spike + 0.5),
            "gpu_power": round(self.power, 1),
            "gpu_util": round(100 * self._busy),
            "gpu_memory": 9216 + 80 * min(self._streams, 80),
            "gpu_clock": round(_CLOCK_MHZ * _PACE[self.slowed]) if self._streams else 210,
            "gpu_memory_clock": 14000 if self._streams else 405,
            "gpu_fan": round(75 * self._model.fan_speed(self.core)),
            "clock_reasons": self.slowed | (POWER_CAP if capped else 0) | (0 if self._streams else _IDLE),
            "energy_counter": round(self.joules, 3),
            "sw_thermal_counter": round(self._throttled_s[SOFTWARE_THERMAL] * 1e6),
            "hw_thermal_counter": round(self._throttled_s[HARDWARE_THERMAL] * 1e6),
            "xid": " ".join(map(str, xids or [0])),
        }

    def _wait(self) -> float:
        return (
            self._chance.expovariate(1 / self._design.spike_every) if self._design.spike_every else math.inf
        )


class Machine:
    """The cards in one chassis. Each is modelled as if it were alone there, and all take the whole load."""

    def __init__(self, mock: Mock, design: Design, cards: int) -> None:
        self.model = Model()
        self.cards = [Card(index, design, self.model) for index in range(cards)]
        self.floor = 0.0
        """The LFM that the BMC has been asked for."""
        self._mock, self._design = mock, design
        self._lock = threading.Lock()
        self._then = time.monotonic()
        self._slowdown = 1.0
        if cards:
            mock.routes["GET", "/gpu"] = self._describe
            mock.routes["GET", "/gpu/sample"] = self._sample
            mock.services.append(self._ticking)

    @property
    def air(self) -> State:
        if not self.cards:
            return self.model.settle(Settings(power=0, floor=self.floor))
        return self.model.state(self.cards[0].core, Settings(floor=self.floor))

    @contextmanager
    def _ticking(self) -> Iterator[None]:
        def tick() -> None:
            while not done.wait(_TICK_S):
                with self._lock:
                    self._advance()

        done = threading.Event()
        thread = threading.Thread(target=tick, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def _advance(self) -> None:
        now = time.monotonic()
        for card in self.cards:
            card.advance(now - self._then, self._mock.active, self.floor)
        self._then = now
        slowdown = 1 / min(_PACE[card.slowed] for card in self.cards)
        self._mock.slowdown *= slowdown / self._slowdown
        self._slowdown = slowdown

    async def _describe(self, exchange: Exchange) -> None:
        facts = {
            "name": "Simulated GPU",
            "memory_mib": 16384,
            "power_limit": self._design.power,
            "slowdown_temp": self.model.slowdown,
            "clock_speed": self._design.clock_speed,
        }
        exchange.answer([{"index": card.index, **facts} for card in self.cards])

    async def _sample(self, exchange: Exchange) -> None:
        with self._lock:
            self._advance()
            exchange.answer([card.sample() for card in self.cards])
