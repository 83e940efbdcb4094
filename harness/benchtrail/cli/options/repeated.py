"""Of what is given twice, the last counts, and the user is told."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import click

from benchtrail import doubts
from benchtrail.doubts import Doubt

_Value = TypeVar("_Value")


class OnceOption(click.Option):
    """A flag with one value. Click itself would drop all but the last without a word."""

    def __init__(self, names: Sequence[str], **settings: Any) -> None:
        super().__init__(names, multiple=True, callback=_last, **settings)


def _last(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> str | None:
    if len(set(values)) > 1:
        remedy = "Give it once."
        if "," in (option.metavar or ""):
            remedy = "Give it once, with commas between the values."
        doubts.state(Doubt("this is given more than once, and only the last counts.", remedy, option.opts[0]))
    return values[-1] if values else None


def last_of_each(pairs: Iterable[tuple[str, _Value]], flag: str) -> dict[str, _Value]:
    values: dict[str, _Value] = {}
    for name, value in pairs:
        if values.get(name, value) != value:
            doubts.state(Doubt(f'"{name}" is given twice, and only the last counts.', "Keep one.", flag))
        values[name] = value
    return values
