"""The flags of `benchtrail mock` that concern its simulated hardware."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from benchtrail.mock.server import Mock

OPTIONS: list[click.Option] = []


def attach(mock: Mock, flags: dict[str, Any]) -> None:
    """Gives the mock what the flags ask for, before it starts."""
