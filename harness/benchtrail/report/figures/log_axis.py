"""A log axis has no place for zero or less. What it cannot show is said, to the reader and to the author."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from benchtrail import doubts
from benchtrail.doubts import Doubt
from benchtrail.errors import CheckFailed
from benchtrail.report.figures.cautions import listed

Setting = bool | Literal["positive"]
"""With "positive", the author knows that only what is above zero is drawn."""
WHISKERS_CUT = "The lowest whiskers reach zero or less, and are cut short by the log axis."


def left_out(names: Sequence[str], option: str, setting: Setting, *, any_drawn: bool) -> list[str]:
    """The caution for the things of these names, which are zero or less."""
    if not names:
        return []
    if not any_drawn:
        raise CheckFailed("A log axis cannot show zero or less.", f"Leave {option}= out.")
    if setting != "positive":
        remedy = f'Leave {option}= out, or write {option}="positive" to draw only the rest, with a note.'
        doubt(names, remedy)
    return [caution(names)]


def doubt(names: Sequence[str], remedy: str) -> None:
    doubts.state(Doubt(f"A log axis cannot show zero or less: {listed(names)}.", remedy))


def caution(names: Sequence[str]) -> str:
    return f"Not drawn (zero or less, on a log axis): {listed(names)}."


def cut(whiskers: Sequence[tuple[float, ...]], positions: Sequence[float]) -> list[tuple[float, ...]]:
    """Ends each whisker that reaches zero below all else that is drawn."""
    lows = [ends[0] for ends in whiskers if ends and ends[0] > 0]
    foot = min([*positions, *lows]) / 2
    return [(foot, ends[1]) if ends and ends[0] <= 0 else ends for ends in whiskers]
