"""What is said under a table or a figure about its values."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import chain

from benchtrail.analysis.readers.readings import Gap, Missing, TooFew
from benchtrail.analysis.values import row_means
from benchtrail.analysis.values.value import Value

_MOST_REASONS = 4
_OF_ONE_METRIC = re.compile(r"^There is no \S+: ")
_LEFT_OUT = {
    Missing.FAILED: "The figures of a failed run are left out.",
    Missing.STOPPED: "The figures of a stopped run are left out.",
}


def gap_reasons(rows: Sequence[Sequence[object]]) -> list[str]:
    """For each word that stands in place of a number, why it does."""
    by_kind: dict[Missing, list[Gap]] = {}
    for cell in chain(*rows):
        if isinstance(cell, Value) and cell.gap:
            by_kind.setdefault(cell.gap.kind, []).append(cell.gap)
    return [_explained(kind, gaps) for kind, gaps in by_kind.items()]


def _explained(kind: Missing, gaps: Sequence[Gap]) -> str:
    if too_few := [gap.too_few for gap in gaps if gap.too_few]:
        return f"Withheld: {_shortages(too_few)}."
    reasons = list(dict.fromkeys(_OF_ONE_METRIC.sub("", gap.reason) for gap in gaps))
    if len(reasons) > _MOST_REASONS:
        others = len(reasons) - _MOST_REASONS + 1
        reasons[_MOST_REASONS - 1 :] = [f"There are {others} more like these."]
    if kind in _LEFT_OUT:
        return " ".join([_LEFT_OUT[kind], *reasons])
    first, *others_too = reasons
    return " ".join([f"{_capitalized(kind.value)}: {first}", *map(_capitalized, others_too)])


def _shortages(too_few: Sequence[TooFew]) -> str:
    by_percentile: dict[tuple[str, int], set[int]] = {}
    for each in too_few:
        by_percentile.setdefault((each.statistic, each.needed), set()).add(each.count)
    parts = []
    for (statistic, needed), counts in by_percentile.items():
        has = f"{min(counts):,} to {max(counts):,}" if len(counts) > 1 else f"{min(counts):,}"
        parts.append(f"{statistic} needs {needed:,} samples and has {has}")
    return "; ".join(parts)


def _capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def interval_scopes(values: Iterable[Value]) -> str:
    """Such as "across repeats". Empty if no value has an interval."""
    scopes = [value.interval.scope_text for value in values if value.interval]
    return " or ".join(dict.fromkeys(scopes))


def notes_of(values: Iterable[Value]) -> list[str]:
    return row_means.merged(list(dict.fromkeys(note for value in values for note in value.notes)))
