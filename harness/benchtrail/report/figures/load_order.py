"""The order in which a line joins its points when its x is a result, and not a setting."""

from __future__ import annotations

from collections.abc import Sequence

from benchtrail.runs import Run, Selection
from benchtrail.runs import labels as label_rules


def label_along(runs: Selection, besides: Sequence[str] = ()) -> str | None:
    """The load if it varies, or else the last label that does, a numeric one if there is any."""
    varying = [name for name in runs.varying if name not in besides]
    loads = [name for name in varying if name in label_rules.LOADS]
    ordered = [name for name in varying if has_order(runs, name)]
    candidates = loads or ordered or varying
    return candidates[-1] if candidates else None


def has_order(runs: Selection, label: str) -> bool:
    labels = runs.distinct(label)
    return label_rules.are_numbers(label, labels) or label_rules.are_versions(label, labels)


def ranks(runs: Selection, label: str | None) -> dict[Run, int]:
    """The place of each run along a label. Words have no order of their own, and keep the selection's."""
    in_order = list(runs)
    if label and has_order(runs, label):
        key = label_rules.sort_key(label, runs.distinct(label))
        in_order.sort(key=lambda run: key(run.labels.get(label)))
    return {run: rank for rank, run in enumerate(in_order)}
