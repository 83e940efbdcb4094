"""Picks a load level from a sweep: its knee, or the highest that meets the SLOs."""

from __future__ import annotations

from dataclasses import replace

from benchtrail.analysis.metrics.slo import COMPARISONS
from benchtrail.analysis.readers.readings import Gap, Missing
from benchtrail.analysis.values.registry import operation
from benchtrail.analysis.values.value import Value, in_unit


def _level(blank: Value, level: Value) -> Value:
    # A level is a setting, so it is not approximate even where the figures that chose it are.
    blank = replace(blank, approximate=False, failures=None)
    return replace(blank, number=level.require(), unit=level.unit, decimals=level.decimals)


@operation("knee", "the lowest load level whose figure is at least {share:g} of the highest")
def _knee(blank: Value, *operands: Value, share: float) -> Value:
    levels = operands[::2]
    figures = [operands[1].in_my_unit(figure) for figure in operands[1::2]]
    sweep = sorted(zip(levels, figures, strict=True), key=lambda pair: pair[0].require())
    highest_level, _ = sweep[-1]
    highest_figure = max(figures)
    level, figure = _first_reaching(sweep, share * highest_figure)
    # Closely spaced levels are all near the highest figure, even while it still grows with the load.
    more_load = highest_level.require() / level.require() - 1
    more_gain = highest_figure / figure - 1
    if more_gain >= more_load / 2:
        reason = "This sweep has no knee: its figures are still rising at the highest level."
        return replace(blank, gap=Gap(Missing.STILL_RISING, reason, "Measure higher levels."))
    return _level(blank, level)


def _first_reaching(sweep: list[tuple[Value, float]], threshold: float) -> tuple[Value, float]:
    """The first level whose figure is that high, or else the last."""
    for level, figure in sweep:
        if figure >= threshold:
            return level, figure
    return sweep[-1]


@operation("keeps", "whether {0} is {comparison} {limit:g} {unit} (1 for yes, 0 for no)")
def _keeps(blank: Value, value: Value, *, comparison: str, limit: float, unit: str) -> Value:
    measured = in_unit(value, unit)
    ends = measured.span or (measured.require(),)
    outcomes = {COMPARISONS[comparison](end, limit) for end in ends}
    if len(outcomes) > 1:
        reason = f"{value.text} lies on both sides of {limit:g} {unit}."
        return replace(blank, gap=Gap(Missing.UNDECIDED, reason))
    return replace(blank, number=int(outcomes.pop()), unit="", decimals=0, approximate=False)


@operation("all", "whether all of these limits are kept (1 for yes, 0 for no)", takes_gaps=True)
def _all(blank: Value, *verdicts: Value) -> Value:
    blank = replace(blank, unit="", decimals=0)
    # One limit that is missed settles it, whatever the unknown ones would have been.
    if any(verdict.number == 0 for verdict in verdicts):
        return replace(blank, number=0)
    for verdict in verdicts:
        if verdict.gap:
            return replace(blank, gap=verdict.gap)
    return replace(blank, number=1)


@operation("highest_passing", "the highest load level up to which every level passes", takes_gaps=True)
def _highest_passing(blank: Value, *operands: Value) -> Value:
    sweep = sorted(zip(operands[::2], operands[1::2], strict=True), key=lambda pair: pair[0])
    passed = None
    for level, verdict in sweep:
        # A level that cannot be judged may pass, so the highest is not known.
        if verdict.gap:
            reason = f"At level {level.text}: {verdict.gap.reason}"
            return replace(blank, gap=replace(verdict.gap, reason=reason))
        if not verdict.number:
            break
        passed = level
    if passed is None:
        reason = "Not even the lowest level meets the SLOs."
        return replace(blank, gap=Gap(Missing.NONE, reason, "Say so, or measure lower levels."))
    return _level(blank, passed)
