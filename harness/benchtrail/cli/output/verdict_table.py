"""A comparison in the terminal, and as JSON."""

from __future__ import annotations

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from benchtrail.analysis import metrics
from benchtrail.analysis.statistics import verdicts
from benchtrail.analysis.values import failed_requests
from benchtrail.analysis.values.value import Value
from benchtrail.cli.output.terminal import printable
from benchtrail.runs import Run
from benchtrail.runs import labels as label_rules
from benchtrail.runs.queries.comparison import BASELINE, NO_BASELINE, Change, Comparison, Row, cause
from benchtrail.runs.queries.differences import Difference

_STYLES = {
    verdicts.GAIN: "green",
    verdicts.UNCHANGED: "",
    verdicts.UNDECIDED: "dim",
    verdicts.MIXED: "yellow",
}
_UNLIMITED_WIDTH = 1000


def print_comparison(comparison: Comparison, margin: float) -> None:
    console = Console(soft_wrap=True)
    changes: list[Change] = []
    for row in comparison.rows:
        changes += row.changes
        if row.verdict != BASELINE:
            _print_row(console, comparison, row)
    if changes:
        console.print(
            Text(f"A gain or a loss needs the whole 95 % interval to lie beyond ±{margin:g} %.", "dim")
        )
    if any(not change.percent.interval or change.percent.interval.scope == "run" for change in changes):
        note = (
            "One run cannot show the drift between launches, and gives totals no interval: use --repeats 3."
        )
        console.print(Text(note, "dim"))


def _print_row(console: Console, comparison: Comparison, row: Row) -> None:
    console.print(_headline(comparison, row))
    if row.changes:
        # At its natural width, whatever the terminal's.
        Console(width=_UNLIMITED_WIDTH).print(_table(comparison, row), crop=False)
    for difference in row.differences:
        warning = f"Warning: {difference.words}: {difference.other} against {difference.baseline}."
        console.print(Text(printable(warning), "yellow"))
    for difference in row.expected:
        remark = f"As expected: {difference.words}: {difference.other} against {difference.baseline}."
        console.print(Text(printable(remark), "dim"))
    for name, run in ((row.name, row.run), (comparison.baseline, row.baseline)):
        if row.changes and run and (rate := failed_requests.high_error_rate(run.value)) is not None:
            remark = (
                f"{rate.number:.1f} % of the requests of {name} failed; its figures cover only the others."
            )
            console.print(Text(printable(remark), "red"))
    console.print()


def _error_percent(run: Run | None) -> float | None:
    rate = failed_requests.error_rate(run.value) if run else None
    return None if rate is None else rate.number


def _headline(comparison: Comparison, row: Row) -> Text:
    subject = row.name
    if row.changes:
        subject += f" against {comparison.baseline}"
    if row.load:
        subject += f" ({label_rules.describe(row.load)})"
    if row.run.origin != "measured":
        subject += f" [{row.run.origin}]"
    headline = Text(printable(f"{subject}: "), "bold") + _verdict(row.verdict)
    if not row.changes and row.verdict != NO_BASELINE and cause(row.run):
        headline += Text(printable(f", {cause(row.run)}"))
    return headline


def _table(comparison: Comparison, row: Row) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
    intervals = [change.percent.interval for change in row.changes]
    scopes = dict.fromkeys(interval.scope_text for interval in intervals if interval)
    table.add_column("")
    for heading in (comparison.baseline, row.name, "change", f"95 % interval\n {' or '.join(scopes)}"):
        table.add_column(Text(printable(f" {heading}".rstrip())), justify="right")
    table.add_column("")
    for change in row.changes:
        table.add_row(
            Text(printable(metrics.title(change.metric))),
            _figure(change.before),
            _figure(change.after),
            _figure(change.percent),
            f" {change.percent.interval_text or 'none'}",
            Text(" ") + _verdict(change.verdict),
        )
    return table


def _figure(value: Value) -> Text:
    text = value.gap.word if value.gap else value.text
    return Text(printable(f" {text}"))


def _verdict(word: str) -> Text:
    return Text(word, _STYLES.get(word, "red"))


def to_json(comparison: Comparison) -> list[dict[str, Any]]:
    return [_row_json(comparison, row) for row in comparison.rows if row.verdict != BASELINE]


def _row_json(comparison: Comparison, row: Row) -> dict[str, Any]:
    return {
        "profile": row.name,
        "baseline": comparison.baseline,
        "labels": label_rules.to_json(row.load),
        "origin": row.run.origin,
        "verdict": row.verdict,
        "cause": cause(row.run) or None,
        "runs": [stored.id for stored in row.run.stored],
        "metrics": {change.metric: _change_json(change) for change in row.changes},
        "error_rate": {"baseline": _error_percent(row.baseline), "value": _error_percent(row.run)},
        "warnings": [_difference_json(difference) for difference in row.differences],
        "expected": [_difference_json(difference) for difference in row.expected],
    }


def _difference_json(difference: Difference) -> dict[str, Any]:
    return {
        "code": difference.code,
        "baseline": _plain(difference.baseline),
        "value": _plain(difference.other),
    }


def _change_json(change: Change) -> dict[str, Any]:
    bounds = None
    if interval := change.percent.interval:
        bounds = {"low": interval.low, "high": interval.high, "scope": interval.scope}
    return {
        "baseline": change.before.number,
        "value": change.after.number,
        "unit": change.after.unit,
        "change": change.percent.number,
        "interval": bounds,
        "verdict": change.verdict,
    }


def _plain(item: Value | str) -> float | str | None:
    return item.number if isinstance(item, Value) else item
