"""Runs as a pandas DataFrame that remembers the values in it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from benchtrail.analysis.value import Value
from benchtrail.runs import labels as label_rules
from benchtrail.runs.run import Run
from benchtrail.runs.summary import value_names

TRAIL = "benchtrail"


@dataclass(frozen=True)
class Provenance:
    """Rides in `DataFrame.attrs`, which pandas hands on through filtering and reshaping."""

    runs: Sequence[Run]
    columns: Sequence[str]

    def __deepcopy__(self, memo: dict[int, Any]) -> Provenance:
        return self


def frame(
    runs: Sequence[Run], columns: Sequence[str] | None, check: Callable[[str], object] | None = None
) -> pd.DataFrame:
    label_names = label_rules.ordered_names(run.labels for run in runs)
    if columns is None:
        columns = [*label_names, *dict.fromkeys(name for run in runs for name in value_names(run))]
    for name in columns:
        (check or runs[0].__getitem__)(name)

    def column(name: str) -> list[object]:
        if name in label_names:
            texts = [str(run.labels[name]) if name in run.labels else None for run in runs]
            typed = [None if text is None else label_rules.to_json({name: text})[name] for text in texts]
            return [*texts] if any(isinstance(label, str) for label in typed) else [*typed]
        cells = [run[name] if name in run.notes else run.value(name) for run in runs]
        return [(float("nan") if c.missing else c.number) if isinstance(c, Value) else str(c) for c in cells]

    result = pd.DataFrame({name: column(name) for name in columns})
    result.attrs[TRAIL] = Provenance(runs, list(columns))
    return result
