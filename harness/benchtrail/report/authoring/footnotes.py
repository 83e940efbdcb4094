"""What is said under a table or a figure about its values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain

from benchtrail.analysis.readers.readings import Missing
from benchtrail.analysis.values import row_means
from benchtrail.analysis.values.value import Value
from benchtrail.report.authoring.grid import Cell

_GAP_SENTENCES = {
    Missing.WITHHELD: "Withheld: a percentile needs 20 samples, and p99 needs 100.",
    Missing.FAILED: "The figures of a failed run are left out.",
    Missing.STOPPED: "The figures of a stopped run are left out.",
}


def gap_reasons(rows: Sequence[Sequence[Cell]]) -> list[str]:
    """A sentence for each kind of empty cell that a word does not explain."""
    kinds = {cell.gap.kind for cell in chain(*rows) if isinstance(cell, Value) and cell.gap}
    return [sentence for kind, sentence in _GAP_SENTENCES.items() if kind in kinds]


def interval_scopes(values: Iterable[Value]) -> str:
    """Such as "across repeats". Empty if no value has an interval."""
    scopes = [value.interval.scope_text for value in values if value.interval]
    return " or ".join(dict.fromkeys(scopes))


def notes_of(values: Iterable[Value]) -> list[str]:
    return row_means.merged(list(dict.fromkeys(note for value in values for note in value.notes)))
