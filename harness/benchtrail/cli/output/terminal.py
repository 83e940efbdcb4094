"""Text on its way to a terminal."""

from __future__ import annotations

import re
from pathlib import Path

import click

DATA = Path("data")

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spells out escape sequences, so that a server or a file cannot drive the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def say(message: str) -> None:
    """Progress and messages go to stderr; stdout is for results."""
    click.echo(printable(message), err=True)


def say_in_progress(study: str, run_ids: list[str]) -> None:
    for run_id in run_ids:
        say(f"data/{study}/runs/{run_id} is still being measured, and is left out.")


def counted(count: int, noun: str, *, plural_ending: str = "s", thousands_separator: str = "") -> str:
    """As in "1 run" and "3 runs"."""
    ending = "" if count == 1 else plural_ending
    return f"{count:{thousands_separator}} {noun}{ending}"
