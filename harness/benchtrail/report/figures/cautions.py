"""What is said under a figure about the runs behind it, briefly however many they are."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from markupsafe import Markup

from benchtrail.analysis.records.provenance import GIVEN
from benchtrail.analysis.values.failed_requests import NOTE
from benchtrail.analysis.values.formula import leaves
from benchtrail.analysis.values.value import Value
from benchtrail.report.authoring import footnotes
from benchtrail.report.authoring.context import Context
from benchtrail.runs import labels as label_rules

_MOST_NAMED = 6
_MOST_RATES_NAMED = 3


def listed(names: Sequence[str]) -> str:
    shown = "; ".join(names[:_MOST_NAMED])
    more = len(names) - _MOST_NAMED
    return f"{shown}; and {more} more" if more > 0 else shown


def failed_requests(context: Context, values: Sequence[Value], more_rates: Sequence[Value]) -> list[Markup]:
    """One caution for all the high error rates, the worst first."""
    rates = {rate.id: rate for rate in (*_high_error_rates(values), *more_rates)}
    if not rates:
        return []
    worst_first = sorted(rates.values(), key=Value.require, reverse=True)
    label_names = _telling_labels(values)
    named = len(rates) if len(rates) == _MOST_RATES_NAMED + 1 else _MOST_RATES_NAMED
    parts = []
    for rate in worst_first[:named]:
        name = _name_of(rate, label_names)
        parts.append(context.link(rate) + (f" with {name}" if name else ""))
    if rest := worst_first[named:]:
        parts.append(Markup("up to {} in {} more").format(context.link(rest[0]), len(rest)))
    caution = Markup("Failed requests: {}.").format(Markup("; ").join(parts))
    if any(value.failures and value.failures.left_out for value in values):
        caution += " The values cover only those that succeeded."
    return [caution]


def other_notes(values: Sequence[Value]) -> list[str]:
    """The notes of the values, less the one that `failed_requests` stands for."""
    return [note for note in footnotes.notes_of(values) if note != NOTE]


def mixed_origins(values: Sequence[Value]) -> list[str]:
    """Says which runs have another origin than most, since their marks look alike."""
    results = [value for value in values if value.origin != GIVEN and not value.exact]
    by_count = [origin for origin, _ in Counter(value.origin for value in results).most_common()]
    if len(by_count) < 2:
        return []
    label_names = _telling_labels(results)
    sentences = []
    for origin in by_count[1:]:
        names = dict.fromkeys(_name_of(value, label_names) for value in results if value.origin == origin)
        sentences.append(f"{origin.capitalize()}: {listed(list(names))}.")
    return [*sentences, f"The rest is {by_count[0]}."]


def _high_error_rates(values: Sequence[Value]) -> list[Value]:
    return [value.high_error_rate for value in values if value.high_error_rate is not None]


def _labels_of(value: Value) -> list[dict[str, str]]:
    return [leaf["labels"] for leaf in leaves(value.formula) if "labels" in leaf]


def _telling_labels(values: Sequence[Value]) -> list[str]:
    """The labels that tell apart the runs behind these values."""
    label_sets = []
    for value in values:
        label_sets += _labels_of(value)
    return label_rules.varying_names(list(label_sets))


def _name_of(value: Value, label_names: Sequence[str]) -> str:
    parts = []
    for labels in _labels_of(value):
        parts += [f"{name.replace('_', ' ')} {labels[name]}" for name in label_names if name in labels]
    return ", ".join(dict.fromkeys(parts))
