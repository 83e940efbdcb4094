"""The figures of other runs that a table shows beside its own: a profile's accuracy, beside its speed."""

from __future__ import annotations

from collections.abc import Mapping

from benchtrail.analysis.values.value import Value
from benchtrail.errors import CheckFailed
from benchtrail.runs import belonging
from benchtrail.runs.selection import Selection

_EXAMPLE = 'Write beside={"GSM8K": runs("study", workload="gsm8k").values("exact_match")}.'


def columns(runs: Selection, beside: object) -> dict[str, list[Value | None]]:
    """For each heading, the value that belongs to each run. None where there is none."""
    if not isinstance(beside, Mapping):
        raise CheckFailed("beside= takes a heading for each list of values.", _EXAMPLE)
    return {heading: _column(runs, heading, values) for heading, values in beside.items()}


def _column(runs: Selection, heading: str, values: object) -> list[Value | None]:
    if not isinstance(values, list) or not all(isinstance(value, Value) for value in values):
        raise CheckFailed(f'"{heading}" in beside= is not a list of values.', _EXAMPLE)
    return belonging.values_for([run.labels for run in runs], heading, values)
