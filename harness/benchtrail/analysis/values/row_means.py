"""A mean of a table's rows says how many they are, since it looks just like a figure that was written down."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from benchtrail.analysis.values.value import Value

_NOTE = re.compile(r"Mean of ([\d,]+) rows\.")


def noted(mean: Value) -> Value:
    if mean.missing or (mean.count or 0) < 2:
        return mean
    return replace(mean, notes=(*mean.notes, f"Mean of {mean.count:,} rows."))


def rows_behind(values: Iterable[Value]) -> str:
    """Such as "3", or "2–3" where they differ. Empty if none of them is such a mean."""
    notes: list[str] = []
    for value in values:
        notes += value.notes
    return _range_in(notes)


def merged(notes: list[str]) -> list[str]:
    """The notes under a table or a figure, with one sentence for means of unequal numbers of rows."""
    others = [note for note in notes if not _NOTE.fullmatch(note)]
    if len(notes) - len(others) < 2:
        return notes
    return [f"Means of {_range_in(notes)} rows.", *others]


def _range_in(notes: list[str]) -> str:
    matches = filter(None, map(_NOTE.fullmatch, notes))
    counts = sorted({int(match[1].replace(",", "")) for match in matches})
    if len(counts) > 1:
        return f"{counts[0]:,}–{counts[-1]:,}"
    return f"{counts[0]:,}" if counts else ""
