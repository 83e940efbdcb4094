"""Picks a load level from a sweep: its knee, or the highest that meets the SLOs."""

from __future__ import annotations

from dataclasses import replace

from benchtrail.analysis.metrics.slo import COMPARISONS
from benchtrail.analysis.readers.readings import Gap, Missing
from benchtrail.analysis.values.registry import operation
from benchtrail.analysis.values.value import Value


def _level(blank: Value, level: Value) -> Value:
    # A level is a setting, so it is not approximate even where the figures that chose it are.
    return replace(blank, number=level.require(), unit=level.unit, decimals=level.decimals, approximate=False)


@operation(
    "knee", "lowest load level whose figure is at least {share} of the highest; levels and figures in turn"
)
def _knee(blank: Value, *operands: Value, share: float) -> Value:
    levels, figures = operands[::2], [operands[1].in_my_unit(figure) for figure in operands[1::2]]
    sweep = sorted(zip(levels, figures, strict=True), key=lambda pair: pair[0].require())
    level, figure = next((pair for pair in sweep if pair[1] >= share * max(figures)), sweep[-1])
    # Closely spaced levels are all near the highest figure, even while it still grows with the load.
    more_load, more_gain = sweep[-1][0].require() / level.require() - 1, max(figures) / figure - 1
    if more_gain >= more_load / 2:
        reason = "This sweep has no knee: its figures are still rising at the highest level."
        return replace(blank, gap=Gap(Missing.STILL_RISING, reason, "Measure higher levels."))
    return _level(blank, level)


@operation("keeps", "1 if it is {comparison} {limit} {unit}, else 0")
def _keeps(blank: Value, value: Value, *, comparison: str, limit: float, unit: str) -> Value:
    measured = value if value.unit == unit else value.to(unit)
    outcomes = {COMPARISONS[comparison](end, limit) for end in measured.span or (measured.require(),)}
    if len(outcomes) > 1:
        return replace(
            blank, gap=Gap(Missing.UNDECIDED, f"{value.text} lies on both sides of {limit:g} {unit}.")
        )
    return replace(blank, number=int(outcomes.pop()), unit="", decimals=0, approximate=False)


@operation("all", "1 if each of these is 1, else 0", takes_gaps=True)
def _all(blank: Value, *verdicts: Value) -> Value:
    # One limit that is missed settles it, whatever the unknown ones would have been.
    missed = any(verdict.number == 0 for verdict in verdicts)
    gap = None if missed else next((verdict.gap for verdict in verdicts if verdict.gap), None)
    return replace(blank, number=None if gap else int(not missed), unit="", decimals=0, gap=gap)


@operation(
    "highest_passing",
    "highest load level that passes, as do all below it; levels and verdicts in turn",
    takes_gaps=True,
)
def _highest_passing(blank: Value, *operands: Value) -> Value:
    passed = None
    for level, verdict in sorted(zip(operands[::2], operands[1::2], strict=True), key=lambda pair: pair[0]):
        # A level that cannot be judged may pass, so the highest is not known.
        if verdict.gap:
            return replace(
                blank, gap=replace(verdict.gap, reason=f"At level {level.text}: {verdict.gap.reason}")
            )
        if not verdict.number:
            break
        passed = level
    if passed is None:
        return replace(
            blank,
            gap=Gap(
                Missing.NONE, "Not even the lowest level meets the SLOs.", "Say so, or measure lower levels."
            ),
        )
    return _level(blank, passed)
