"""A pandas DataFrame that remembers the runs behind it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from benchtrail.analysis.values.value import Value
from benchtrail.runs import labels as label_rules

TRAIL = "benchtrail"


@dataclass(frozen=True)
class Provenance:
    """Rides in `DataFrame.attrs`, which pandas hands on through filtering and reshaping."""

    runs: Sequence[object]
    columns: Sequence[str]

    def __deepcopy__(self, memo: dict[int, Any]) -> Provenance:
        return self


def traced_frame(columns: Mapping[str, list[object]], runs: Sequence[object]) -> pd.DataFrame:
    frame = pd.DataFrame(dict(columns))
    frame.attrs[TRAIL] = Provenance(runs, list(columns))
    return frame


def label_column(labels: Sequence[str | None]) -> list[object]:
    """Numbers, unless one of them would lose its spelling."""
    typed = {label: label_rules.typed(label) for label in labels if label is not None}
    if any(isinstance(label, str) for label in typed.values()):
        typed = {label: str(label) for label in typed}
    column: list[object] = []
    for label in labels:
        column.append(None if label is None else typed[label])
    return column


def cell(content: Value | str) -> object:
    if not isinstance(content, Value):
        return str(content)
    return math.nan if content.missing else content.number
