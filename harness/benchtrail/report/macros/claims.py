"""Words that the data must go on bearing out."""

from __future__ import annotations

import re
from collections.abc import Sequence

from markupsafe import Markup

from benchtrail.analysis.values.claims import ClaimTest
from benchtrail.analysis.values.value import Value
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.placeholders import Fragment
from benchtrail.report.macros.registry import macro

Threshold = Value | float

_DEFAULT_TOLERANCE = 0.1


@macro
def claim(
    context: Context,
    text: str,
    value: Value,
    *,
    about: Threshold | None = None,
    above: Threshold | None = None,
    below: Threshold | None = None,
    between: Sequence[Threshold] | None = None,
    within: Threshold | str | None = None,
) -> Markup:
    """Prints the words, and fails the build when the value no longer bears them out."""
    if not isinstance(value, Value):
        raise CheckFailed(
            "A claim rests on a value from the data.", "Pass one, such as a.ttft.p50 / b.ttft.p50."
        )
    if between is not None and (not isinstance(between, list | tuple) or len(between) != 2):
        raise CheckFailed("between= takes two ends.", "Write between=[2, 3].")
    if within is not None and about is None:
        raise CheckFailed("within= is the tolerance of about=.", "Add about=, or use between=.")
    value.require()
    centre = _in_unit_of(value, about)
    low = _in_unit_of(value, above)
    high = _in_unit_of(value, below)
    ends = sorted(value.in_my_unit(end) for end in between or ())
    test = ClaimTest(
        about=centre,
        margin=None if centre is None else _margin(value, centre, within),
        above=low,
        below=high,
        between=(ends[0], ends[1]) if ends else None,
    )
    if test == ClaimTest():
        raise CheckFailed("This claim tests nothing.", "Add about=, above=, below= or between=.")
    words = context.placeholders.plain(str(text))
    if not test.holds(value):
        shown = value.text if value.span else value.round(value.places + 1).text
        raise CheckFailed(
            f'The claim "{words}" does not hold: the value is {shown}, which is not {test.words(value.unit)}.',
            "Reword the claim to say what the data shows.",
        )
    html = context.link(value, words, test)
    for threshold in (about, above, below, within, *(between or ())):
        if isinstance(threshold, Value):
            html += Markup("<span hidden>{}</span>").format(context.trail.register(threshold))
    return context.placeholders.add(Fragment(html, words))


def _in_unit_of(value: Value, threshold: Threshold | None) -> float | None:
    return None if threshold is None else value.in_my_unit(threshold)


def _margin(value: Value, centre: float, within: Threshold | str | None) -> float:
    if within is None:
        return abs(centre) * _DEFAULT_TOLERANCE
    if isinstance(within, Value):
        if within.unit == "%" and value.unit != "%":
            return abs(centre * within.require() / 100)
        return abs(value.in_my_unit(within))
    if isinstance(within, str) and (percent := re.fullmatch(r"(\d+\.?\d*) ?%", within)):
        return abs(centre) * float(percent[1]) / 100
    if isinstance(within, int | float) and 0 <= within < 1:
        return abs(centre) * within
    raise CheckFailed(
        f"within={within!r} could be a share or an amount.",
        'Write a share as 0.05 or "5%", and an amount with between=.',
    )
