"""What a change amounts to, given its interval."""

from __future__ import annotations

from collections.abc import Iterable

from benchtrail.analysis.value import Value

MARGIN = 2.0
"""Percent. A steady server gives intervals so tight that the drift between two launches would pass for a gain."""

GAIN = "gain"
LOSS = "loss"
MIXED = "gain and loss"
UNCHANGED = "no detectable change"
UNDECIDED = "undecided"


def judge(change: Value, better: str, margin: float = MARGIN) -> str:
    """A gain or a loss needs all of the interval, or of a published range, to lie beyond the margin."""
    if change.number is None:
        return UNDECIDED
    if (ends := _ends(change)) is None:
        return UNCHANGED if abs(change.number) <= margin else UNDECIDED
    if ends[0] <= margin and ends[1] >= -margin:
        return UNCHANGED
    direction = "higher" if change.number > 0 else "lower"
    return direction if not better else GAIN if direction == better else LOSS


def overall(verdicts: Iterable[str]) -> str:
    """One verdict for several metrics."""
    found = list(verdicts)
    if GAIN in found and LOSS in found:
        return MIXED
    return next((word for word in (GAIN, LOSS, "higher", "lower", UNCHANGED) if word in found), UNDECIDED)


def regressed(change: Value, better: str, threshold: float) -> bool:
    """Worse by more than the threshold, unless its interval leaves open that nothing changed."""
    worse = -change.require() if better == "higher" else change.require()
    ends = _ends(change)
    return worse > threshold and not (ends and ends[0] <= 0 <= ends[1])


def _ends(change: Value) -> tuple[float, float] | None:
    return change.span or ((change.interval.low, change.interval.high) if change.interval else None)
