"""Runs as a table in the terminal."""

from __future__ import annotations

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from benchtrail.analysis import metrics
from benchtrail.cli.terminal import printable
from benchtrail.runs import Run, Selection, summary
from benchtrail.runs import labels as label_rules

_STATUS_STYLE = {"ok": "green", "stopped": "yellow", "failed": "red"}


def print_table(table: Table) -> None:
    """At its natural width, since a number that is cut to fit the terminal is a wrong number."""
    console = Console(width=1000)
    console.print(table, crop=False)


def print_runs(runs: Selection, columns: Sequence[str] = (), *, ids: bool = False) -> None:
    """A table for each study and each CSV file, with the findings below it."""
    groups: dict[tuple[str, str | None], list[Run]] = {}
    for run in runs:
        groups.setdefault((run.labels["study"], run.labels.get("table")), []).append(run)
    for group in groups.values():
        _print_group(Selection(group), list(columns) or _columns(group), ids)


def _columns(runs: list[Run]) -> list[str]:
    counts = ["requests", "errors"] if any("errors" in run.metrics for run in runs) else []
    return [*counts, *(name for name in summary.headline(runs) if name not in counts)]


def _print_group(runs: Selection, columns: list[str], ids: bool) -> None:
    console = Console(soft_wrap=True)
    varying = runs.varying
    shared = {name: label for name, label in runs[0].labels.items() if name not in varying}
    origins = list(dict.fromkeys(run.origin for run in runs))
    console.print(_text(f"{label_rules.describe(shared)} ({', '.join(origins)})", "bold"))

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
    cells = {name: runs.values(name) for name in columns}
    for name in [*(["id"] if ids else []), *varying, "status", *(["origin"] if len(origins) > 1 else [])]:
        table.add_column(_text(f"{name} "))
    for name, values in cells.items():
        unit = next((value.unit for value in values if value.unit), "")
        title = metrics.title(name).replace(" ", "\n", 1)
        table.add_column(_text(f"{title}\n{unit}".strip()), justify="right")
    for index, run in enumerate(runs):
        superseded = " (superseded)" if any(stored.superseded for stored in run.stored) else ""
        row = [cells[name][index] for name in columns]
        table.add_row(
            *([_text(run.id)] if ids else []),
            *(_text(run.labels.get(name, "")) for name in varying),
            _text(run.status + superseded, _STATUS_STYLE[run.status]),
            *([run.origin] if len(origins) > 1 else []),
            *(
                _text(f" {v.gap.word if v.gap.word == 'withheld' else '—'}", "dim")
                if v.gap
                else _text(f" {v.bare.text}")
                for v in row
            ),
        )
    print_table(table)

    if any(value.gap and value.gap.word == "withheld" for values in cells.values() for value in values):
        console.print(_text("withheld: a percentile needs 20 samples, and p99 needs 100.", "dim"))
    found: dict[tuple[str, str], list[Run]] = {}
    for run in runs:
        for finding in run.findings:
            found.setdefault((finding.code, finding.message), []).append(run)
    for (code, message), affected in found.items():
        which = "; ".join(
            label_rules.describe({n: run.labels.get(n) for n in varying}) or run.id for run in affected
        )
        console.print(
            _text(code, "yellow")
            + _text(f": {message}" if len(affected) == len(runs) else f" ({which}): {message}")
        )
    console.print()


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)
