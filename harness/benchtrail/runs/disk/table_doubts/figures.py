"""Figures that cannot be measurements: a spreadsheet's own sums, placeholders, and percentiles out of order."""

from __future__ import annotations

import math
import re
import statistics
from collections.abc import Collection, Iterator
from itertools import pairwise

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import units
from benchtrail.analysis.readers.tables.tables import Table, TableRun
from benchtrail.analysis.values.value import HIGH_ERROR_PERCENT
from benchtrail.doubts import Doubt

_SUMMARY = re.compile(r"(?i)(grand |sub)?(total|sum|mean|average|avg|median|geomean|overall|min|max)[.:]?")
_SUMMARIES = (math.fsum, statistics.fmean, statistics.median, min, max)
_LAST_ROWS = 6
_NEVER_ZERO = ("ttft", "ttfa", "tpot", "e2e", "wall_time")
_FAILURES = re.compile(
    r"(num_|n_|total_)?(fail(ed|s|ures?)|time_?outs?|timed_out|errored|error)(_(requests|count|rate))?"
)
_SUCCESS_RATE = re.compile(r"success(_rate|_ratio)?")


def summary_rows(table: Table) -> Iterator[Doubt]:
    named = [run for run in table.runs[-_LAST_ROWS:] if _summary_label(run)]
    measured = table.runs[: -len(named)] if named else []
    for run in named:
        if len(measured) > 1 and _sums_up(run, measured):
            what = f'the row "{_summary_label(run)}" sums up the rows above it, and is read as one more run.'
            remedy = 'Delete it, or begin it with "# ". If it is a measurement, give it another name.'
            yield Doubt(what, remedy, table.sheet.at(run.lines[0]))
            return


def _summary_label(run: TableRun) -> str:
    own = (label for name, label in run.labels.items() if name not in ("study", "table"))
    return next(filter(_SUMMARY.fullmatch, own), "")


def _sums_up(row: TableRun, runs: list[TableRun]) -> bool:
    for name, figures in row.cells.items():
        above = [figure.number for run in runs for figure in run.cells[name]]
        if figures and len(set(above)) > 1:
            rounding = 0.5 / 10 ** (figures[0].decimals or 0)
            if any(abs(take(above) - figures[0].number) <= rounding for take in _SUMMARIES):
                return True
    return False


def impossible(table: Table) -> Iterator[Doubt]:
    names = table.runs[0].names() if table.runs else []
    of_speed = [name for name in names if _is_of_speed(name)]
    ranked = sorted(
        (metrics.split(name)[0], rank, name) for name in names if (rank := _rank(name)) is not None
    )
    neighbours = [(low[2], high[2]) for low, high in pairwise(ranked) if low[0] == high[0]]
    for run in table.runs:
        if doubt := _placeholder(run, of_speed) or _out_of_order(run, neighbours):
            yield doubt.at(table.sheet.at(run.lines[0]))
            return


def _is_of_speed(name: str) -> bool:
    metric, statistic = metrics.split(name)
    known = metrics.lookup(metric)
    is_time_or_rate = "/" in known.unit or (bool(known.unit) and units.convertible(known.unit, "s"))
    return bool(known.better) and is_time_or_rate and statistic not in ("n", "stdev")


def _placeholder(run: TableRun, names: list[str]) -> Doubt | None:
    for name in names:
        may_be_zero = metrics.split(name)[0] not in _NEVER_ZERO or name.endswith(".min")
        for figure in run.cells[name]:
            if not figure.span and (figure.number < 0 or (figure.number == 0 and not may_be_zero)):
                what = f"{name} is {figure.number:g} here, which no measurement gives."
                return Doubt(
                    what, 'Where there is no figure, leave the cell empty. For a very small one, write "<=1".'
                )
    return None


def _rank(name: str) -> float | None:
    _, statistic = metrics.split(name)
    if statistic.startswith("p"):
        return float(statistic[1:])
    return {"min": 0.0, "max": 100.0}.get(statistic)


def _out_of_order(run: TableRun, neighbours: list[tuple[str, str]]) -> Doubt | None:
    for lower, higher in neighbours:
        for low, high in zip(run.cells[lower], run.cells[higher], strict=False):
            is_exact = not (low.span or high.span or low.approximate or high.approximate)
            rounding = 1 / 10 ** min(low.decimals or 0, high.decimals or 0)
            if is_exact and low.unit == high.unit and low.number > high.number + rounding:
                what = f"{lower} is above {higher} here, which cannot be."
                return Doubt(what, "See whether the columns are swapped, or in different units.")
    return None


def percentages_for_counts(table: Table) -> Iterator[Doubt]:
    for column in table.columns:
        if column.name in ("errors", "requests") and column.unit == units.PERCENT:
            what = f'"{column.name}" is a count, so under this heading 75 % is read as 0.75 of a request.'
            remedy = 'Head the share of requests that failed "error_rate [%]", or rename this column.'
            yield Doubt(what, remedy, table.sheet.at(table.sheet.header_line))


def uncounted_failures(table: Table, declared_metrics: Collection[str]) -> Iterator[Doubt]:
    """Only `errors` and `error_rate` count against a latency, since nothing else says what it is a share of."""
    names = table.runs[0].names() if table.runs else []
    counted = "error_rate" in names or {"errors", "requests"} <= set(names)
    if counted or not any(map(_is_of_speed, names)):
        return
    for name in names:
        if name not in declared_metrics and (run := _first_with_failures(table, name)):
            yield Doubt(
                f'"{name}" tells of failed requests, which are not counted against the figures beside it.',
                'Add a column "error_rate [%]", or head the successes "requests" and the failures "errors".\n'
                "If it is about something else, declare it under metrics: in study.yml.",
                table.sheet.at(run.lines[0]),
            )
            return


def _first_with_failures(table: Table, name: str) -> TableRun | None:
    counts_failures = _FAILURES.fullmatch(name)
    if not counts_failures and not _SUCCESS_RATE.fullmatch(name):
        return None
    for run in table.runs:
        for figure in run.cells[name]:
            few_succeeded = figure.unit == units.PERCENT and figure.number < 100 - HIGH_ERROR_PERCENT
            has_failures = figure.number > 0 if counts_failures else few_succeeded
            if has_failures:
                return run
    return None
