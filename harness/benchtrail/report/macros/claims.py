"""Words that the data must go on bearing out."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from markupsafe import Markup, escape

from benchtrail import doubts
from benchtrail.analysis.metrics import units
from benchtrail.analysis.values.claims import ClaimTest, Retest
from benchtrail.analysis.values.formula import as_first_released
from benchtrail.analysis.values.operations.choices import with_choices
from benchtrail.analysis.values.value import Limit, Value, as_limit
from benchtrail.doubts import Doubt
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring import claim_support, claim_words
from benchtrail.report.authoring.claim_support import Limits
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.placeholders import PLACEHOLDER, Fragment, TypedText, as_typed
from benchtrail.report.macros.registry import macro
from benchtrail.report.trail import sentences
from benchtrail.report.trail.explain import StoreEvaluator
from benchtrail.runs import percentages
from benchtrail.runs.labels import Text

_DEFAULT_TOLERANCE = 0.1


@macro
def claim(
    context: Context,
    text: str,
    value: Value,
    *,
    about: Limit | None = None,
    above: Limit | None = None,
    below: Limit | None = None,
    between: Sequence[Limit] | None = None,
    within: Limit | None = None,
    survivors: bool = False,
    margin: float | str | None = None,
    as_measured: bool = False,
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
    least_change = None if margin is None else read_margin(margin)
    centre = _in_unit_of(value, about)
    ends = sorted(value.in_my_unit(end) for end in between or ())
    limits = Limits(about, above, below, between or ())
    test = ClaimTest(
        about=centre,
        margin=None if centre is None else _margin(value, centre, within),
        above=_in_unit_of(value, above),
        below=_in_unit_of(value, below),
        between=(ends[0], ends[1]) if ends else None,
    )
    if test == ClaimTest():
        raise CheckFailed("This claim tests nothing.", "Add about=, above=, below= or between=.")
    written = as_typed(text)
    words = context.placeholders.plain(written)
    if test.holds(value):
        if value.failures and value.of_survivors and not survivors:
            doubts.state(_rests_on_survivors(words, value.failures.rate))
        html = context.link(value, words, test)
        retest = replace(_retest(value, limits, within), margin=least_change, as_measured=bool(as_measured))
        if retest != Retest():
            context.trail.add_retest(value, words, test, retest, _values_behind(context, retest))
        if not as_measured:
            html += claim_support.check(context, words, value, test, limits, least_change)
    else:
        _refuse(context, words, value, test)
        html = escape(words)
    for limit in (about, above, below, within, *(between or ())):
        if isinstance(limit, Value):
            html += Markup("<span hidden>{}</span>").format(context.trail.register(limit))
    typed = None
    if not isinstance(text, Text | Value):
        untested = claim_words.check(PLACEHOLDER.sub(" ", written), value, test)
        typed = TypedText(untested, context.where(), is_claim=True)
    return context.placeholders.add(Fragment(html, words, typed=typed))


def read_margin(margin: object) -> float:
    """In percent. On a page, a plain number is that already."""
    if isinstance(margin, str):
        with suppress(ValueError):
            return percentages.read(margin)
    elif isinstance(margin, int | float) and not isinstance(margin, bool) and 0 <= margin < math.inf:
        return margin
    raise CheckFailed("margin= takes a percentage.", 'Write margin=5, or margin="5%".')


def _refuse(context: Context, words: str, value: Value, test: ClaimTest) -> None:
    """A claim that held under the first release's intervals is only doubted, so that its report still builds."""
    shown = value.text if value.span else value.round(value.places + 1).text
    what = f'The claim "{words}" does not hold: the value is {shown}, which is not {test.words(value.unit)}.'
    remedy = "Reword the claim to say what the data shows."
    older = as_first_released(value.formula)
    if older != value.formula:
        as_it_was = StoreEvaluator(context.store).evaluate(older)
        if not as_it_was.missing and test.holds(as_it_was):
            doubts.state(Doubt(what, remedy))
            return
    raise CheckFailed(what, remedy)


def _in_unit_of(value: Value, limit: Limit | None) -> float | None:
    return None if limit is None else value.in_my_unit(limit)


def _retest(value: Value, limits: Limits, within: Limit | None) -> Retest:
    named = {"about": limits.about, "within": within, "above": limits.above, "below": limits.below}
    named |= zip(("low", "high"), sorted(limits.between, key=value.in_my_unit), strict=False)
    measured = {
        name: with_choices(limit.formula) for name, limit in named.items() if isinstance(limit, Value)
    }
    formula = with_choices(value.formula)
    share = _share(value, within) if "about" in measured else None
    if share is not None:
        measured.pop("within", None)
    return Retest(None if formula == value.formula else formula, measured, share)


def _values_behind(context: Context, retest: Retest) -> dict[str, Value]:
    evaluator = StoreEvaluator(context.store)
    values = {}
    for name, formula in sentences.formulas_behind(retest).items():
        # Jinja picks among a value and a plain number too, which no formula can compare.
        with suppress(CheckFailed), doubts.heard_by(doubts.ignore):
            values[name] = evaluator.evaluate(formula)
    return values


def _margin(value: Value, centre: float, within: Limit | None) -> float:
    share = _share(value, within)
    if share is not None:
        return abs(centre) * share
    assert within is not None
    return abs(value.in_my_unit(as_limit(within)))


def _share(value: Value, within: Limit | None) -> float | None:
    """The tolerance as a share of `about`; None where it is an amount."""
    if within is None:
        return _DEFAULT_TOLERANCE
    amount = as_limit(within)
    if amount.unit == units.PERCENT and (isinstance(within, str) or value.unit != units.PERCENT):
        return abs(amount.require() / 100)
    if amount.unit or isinstance(within, Value):
        return None
    if 0 <= amount.require() < 1:
        return amount.require()
    raise CheckFailed(
        f"within={within!r} could be a share or an amount.",
        'Write a share as 0.05 or "5%", and an amount with its unit, as "50 ms", or with between=.',
    )


def _rests_on_survivors(words: str, error_rate: Value) -> Doubt:
    return Doubt(
        f'The claim "{words}" rests on the requests that succeeded, and {error_rate.text} failed.',
        "Test it with meets_slo(…), where a failed request misses the limit.\n"
        "If the words are about the successful requests alone, add survivors=true.",
    )
