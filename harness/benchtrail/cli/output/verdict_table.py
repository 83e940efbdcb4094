"""A comparison in the terminal, and as JSON."""

from __future__ import annotations

import itertools
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from benchtrail.analysis import metrics
from benchtrail.analysis.statistics import verdicts
from benchtrail.analysis.values.value import Value
from benchtrail.cli.output.run_table import print_table
from benchtrail.cli.output.terminal import printable
from benchtrail.runs import labels as label_rules
from benchtrail.runs.queries.comparison import BASELINE, NO_BASELINE, Change, Comparison, Row, cause

_STYLE = {verdicts.GAIN: "green", verdicts.UNCHANGED: "", verdicts.UNDECIDED: "dim", verdicts.MIXED: "yellow"}


def print_comparison(comparison: Comparison, margin: float) -> None:
    console = Console(soft_wrap=True)
    for _, rows in itertools.groupby(comparison.rows, lambda row: row.load):
        for row in (row for row in rows if row.verdict != BASELINE):
            against = f" against {comparison.baseline}" if row.changes else ""
            load = f" ({label_rules.describe(row.load)})" if row.load else ""
            why = (
                ""
                if row.changes or row.verdict == NO_BASELINE or not cause(row.run)
                else f", {cause(row.run)}"
            )
            origin = "" if row.run.origin == "measured" else f" [{row.run.origin}]"
            heading = Text(printable(f"{row.name}{against}{load}{origin}: "), "bold")
            console.print(heading + _verdict(row.verdict) + Text(printable(why)))
            if row.changes:
                print_table(_table(comparison, row))
            for unlike in row.differences:
                words = f"Warning: {unlike.words}: {unlike.other} against {unlike.baseline}."
                console.print(Text(printable(words), "yellow"))
            console.print()
    changes = [change for row in comparison.rows for change in row.changes]
    if changes:
        console.print(
            Text(f"A gain or a loss needs the whole 95 % interval to lie beyond ±{margin:g} %.", "dim")
        )
    if any(not change.percent.interval or change.percent.interval.scope == "run" for change in changes):
        note = (
            "One run cannot show the drift between launches, and gives totals no interval: use --repeats 3."
        )
        console.print(Text(note, "dim"))


def _table(comparison: Comparison, row: Row) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
    scopes = dict.fromkeys(c.percent.interval.scope_text for c in row.changes if c.percent.interval)
    table.add_column("")
    for heading in (comparison.baseline, row.name, "change", f"95 % interval\n {' or '.join(scopes)}"):
        table.add_column(Text(printable(f" {heading}".rstrip())), justify="right")
    table.add_column("")
    for change in row.changes:
        values = (change.before, change.after, change.percent)
        table.add_row(
            Text(printable(metrics.title(change.metric))),
            *(Text(printable(f" {value.gap.word if value.gap else value.text}")) for value in values),
            f" {change.percent.interval_text or 'none'}",
            Text(" ") + _verdict(change.verdict),
        )
    return table


def _verdict(word: str) -> Text:
    return Text(word, _STYLE.get(word, "red"))


def to_json(comparison: Comparison) -> list[dict[str, Any]]:
    return [
        {
            "profile": row.name,
            "baseline": comparison.baseline,
            "labels": label_rules.to_json(row.load),
            "origin": row.run.origin,
            "verdict": row.verdict,
            "cause": cause(row.run) or None,
            "runs": [stored.id for stored in row.run.stored],
            "metrics": {change.metric: _change(change) for change in row.changes},
            "warnings": [
                {"code": unlike.code, "baseline": _plain(unlike.baseline), "value": _plain(unlike.other)}
                for unlike in row.differences
            ],
        }
        for row in comparison.rows
        if row.verdict != BASELINE
    ]


def _change(change: Change) -> dict[str, Any]:
    interval = change.percent.interval
    return {
        "baseline": change.before.number,
        "value": change.after.number,
        "unit": change.after.unit,
        "change": change.percent.number,
        "interval": interval and {"low": interval.low, "high": interval.high, "scope": interval.scope},
        "verdict": change.verdict,
    }


def _plain(item: Value | str) -> float | str | None:
    return item.number if isinstance(item, Value) else item
