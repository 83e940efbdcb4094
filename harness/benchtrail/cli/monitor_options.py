"""The flags of `benchtrail run` that concern hardware."""

from __future__ import annotations

from typing import Any

import click

OPTIONS: list[click.Option] = []


def fields(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, as keys of a study file."""
    return {}
