"""What keeps a comparison from passing in CI."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from benchtrail.analysis.statistics import verdicts
from benchtrail.analysis.values import failed_requests
from benchtrail.errors import CheckFailed, UserError
from benchtrail.runs import identity
from benchtrail.runs import labels as label_rules
from benchtrail.runs.queries.comparison import BASELINE, Change, Comparison, Row

_OF_THE_LOAD = (*identity.LOAD_LABELS, *identity.LENGTHS)
"""Lighter work would hide a regression. Other weights or hardware are what a gate is often there to judge."""


def regressions(comparison: Comparison, threshold: float) -> list[UserError]:
    """What could not be compared fails too, or a broken engine would pass for an unchanged one."""
    problems: list[UserError] = []
    for row in comparison.rows:
        if row.verdict != BASELINE:
            problems += _problems(row, threshold, comparison.apart)
    return problems


def _problems(row: Row, threshold: float, apart: Sequence[str]) -> Iterator[UserError]:
    name = f"{row.name} ({label_rules.describe(row.load)})" if row.load else row.name
    if not row.changes:
        yield CheckFailed(f"{name} cannot be compared: {row.verdict}.")
    for difference in row.differences:
        if difference.code in _OF_THE_LOAD and difference.code not in apart:
            yield CheckFailed(
                f"{name} cannot be compared. {difference.words}: {difference.other} against {difference.baseline}.",
                f"Measure both sides under the same load, or add --expect {difference.code}.",
            )
    if row.has_more_errors:
        rate = failed_requests.error_rate(row.run.value)
        yield CheckFailed(f"Regression in {name}: {rate} of its requests failed.")
    for change in row.changes:
        yield from _problems_of_change(name, change, threshold)


def _problems_of_change(name: str, change: Change, threshold: float) -> Iterator[UserError]:
    if change.percent.gap:
        yield CheckFailed(f"{name} cannot be compared. {change.percent.gap.reason}")
    elif not change.better:
        raise UserError(
            f"It is not known whether more of {change.metric} is better.",
            "Add --better, or declare the metric under metrics: in study.yml.",
        )
    elif verdicts.regressed(change.percent, change.better, threshold):
        what = f"{change.metric} changed by {change.percent}, which is worse than {threshold:g} % allows"
        yield CheckFailed(f"Regression in {name}: {what}.")
