"""The CPU time and memory of an engine's process and its children."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import Any

import psutil

from benchtrail.collect.telemetry.sensors.sensor import Absent, Row

_SHORTEST_S = 0.2
"""The system counts CPU time in hundredths of a second, which over less than this is mostly rounding."""


class EngineProcess:
    def __init__(self, pid: int) -> None:
        self.facts: list[dict[str, Any]] = []
        try:
            self._root = psutil.Process(pid)
            self._last = time.monotonic(), self._usage()[0]
        except psutil.Error as error:
            raise Absent("the engine's process cannot be read") from error

    def read(self) -> list[Row]:
        now, (then, before) = time.monotonic(), self._last
        if now - then < _SHORTEST_S:
            return []
        try:
            seconds, resident = self._usage()
        except psutil.Error:
            return []
        self._last = now, seconds
        spent = sum(total - before.get(pid, 0) for pid, total in seconds.items())
        return [{"engine_cpu": round(100 * spent / (now - then), 1), "engine_memory": resident >> 20}]

    def _usage(self) -> tuple[dict[int, float], int]:
        seconds, resident = {}, 0
        for process in [self._root, *self._root.children(recursive=True)]:
            with suppress(psutil.Error), process.oneshot():
                seconds[process.pid] = sum(process.cpu_times()[:2])
                resident += process.memory_info().rss
        if not resident:
            raise psutil.NoSuchProcess(self._root.pid)
        return seconds, resident
