"""What the sampling process reads from."""

from __future__ import annotations

from typing import Any, Protocol

Row = dict[str, Any]
"""Cells of `telemetry.csv` by column. What could not be read is left out."""


class Absent(Exception):
    """There is nothing to read here. The message says why, and reads on after a colon."""


class Sensor(Protocol):
    facts: list[dict[str, Any]]
    """What the manifest records of each device."""

    def read(self) -> list[Row]:
        """A row for each device that answered."""
