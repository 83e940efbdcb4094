"""Where a run's figures came from, and how it ended."""

from __future__ import annotations

import typing
from collections.abc import Iterable
from typing import Literal

Origin = Literal["measured", "imported", "reported", "simulated"]
ORIGINS: tuple[str, ...] = typing.get_args(Origin)
"""Strongest first. A value built from several carries the weakest."""
GIVEN = "given"
"""The origin of an assumption alone."""

Status = Literal["ok", "stopped", "failed"]
STATUSES: tuple[Status, ...] = typing.get_args(Status)
"""Best first."""


def origin_word(origin: str) -> str:
    """What readers are told it is."""
    return "assumed" if origin == GIVEN else origin


def weakest(origins: Iterable[str]) -> str:
    return max((origin for origin in origins if origin != GIVEN), key=ORIGINS.index, default=GIVEN)


def worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=STATUSES.index, default=STATUSES[0])
