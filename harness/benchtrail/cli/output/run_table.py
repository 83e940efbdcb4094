"""Runs as a table in the terminal, laid out to fit it. A number is never cut, since that makes it a wrong one."""

from __future__ import annotations

import shutil
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from benchtrail.analysis import metrics
from benchtrail.analysis.readers.readings import Missing
from benchtrail.analysis.records.manifest import Finding
from benchtrail.analysis.values.value import Value
from benchtrail.cli.output.terminal import printable
from benchtrail.runs import Run, Selection, findings
from benchtrail.runs import labels as label_rules
from benchtrail.runs.queries import summary

_STYLES = {"ok": "green", "stopped": "yellow", "failed": "red", "withheld": "dim", "—": "dim"}
_GAP = 2
_MOST_NAMED = 4


@dataclass(frozen=True)
class _Column:
    heading: list[str]
    cells: list[str]
    numeric: bool = False
    styled: bool = True

    @property
    def width(self) -> int:
        return max(map(cell_len, [*self.heading, *self.cells]))


def print_table(table: Table) -> None:
    """At its natural width, whatever the terminal's."""
    console = Console(width=1000)
    console.print(table, crop=False)


def print_runs(runs: Selection, columns: Sequence[str] = (), *, ids: bool = False) -> None:
    """A table for each study and each CSV file, with the findings below it."""
    groups: dict[tuple[str, str | None], list[Run]] = {}
    for run in runs:
        groups.setdefault((run.labels["study"], run.labels.get("table")), []).append(run)
    for group in groups.values():
        ordered = Selection(group) if group[0].stored else Selection(group).as_written()
        _Layout(ordered, list(columns) or _default_columns(group), ids).print()


def _default_columns(runs: list[Run]) -> list[str]:
    if not runs[0].stored:
        return summary.headline(runs, most=24)
    counts = [name for name in ("requests", "errors") if any(name in run.metrics for run in runs)]
    return [*counts, *summary.headline(runs)]


class _Layout:
    def __init__(self, runs: Selection, names: list[str], ids: bool) -> None:
        self.runs, self.ids = runs, ids
        self.console = Console(soft_wrap=True, highlight=False)
        self.width = shutil.get_terminal_size((100, 24)).columns
        self.telling = summary.telling_labels(runs)
        self.values = {name: [run.value(name) for run in runs] for name in names}

    def print(self) -> None:
        runs, varying = self.runs, self.runs.varying
        shared = {name: label for name, label in runs[0].labels.items() if name not in varying}
        if runs[0].origin == "imported" and shared.get("model") == shared.get("profile"):
            shared.pop("model", None)
        origins = ", ".join(dict.fromkeys(run.origin for run in runs))
        self._paragraph(f"{label_rules.describe(shared)} ({origins})", "bold")

        figures = [_figures(name, values) for name, values in self.values.items()]
        above, fixed = self._label_columns(_width(figures))
        part: list[_Column] = []
        for column in figures:
            if part and _width([*fixed, *part, column]) > self.width:
                self._grid([*fixed, *part], above)
                self.console.print()
                part = []
            part.append(column)
        self._grid([*fixed, *part], above)

        kinds = {value.gap.kind for values in self.values.values() for value in values if value.gap}
        if Missing.WITHHELD in kinds:
            self._paragraph("withheld: a percentile needs 20 samples, and p99 needs 100.", "dim")
        self._findings()
        self.console.print()

    def _label_columns(self, figures_width: int) -> tuple[list[str], list[_Column]]:
        """Labels that are too wide for a column go on a line above their rows, widest first."""
        runs = self.runs
        texts = {name: [_line(run.labels.get(name, "")) for run in runs] for name in self.telling}
        if self.ids:
            texts["id"] = [run.id for run in runs]
        labels = {name: _Column([_line(name)], cells, styled=False) for name, cells in texts.items()}
        states = [_Column(["status"], list(map(_status, runs)))] if runs[0].stored else []
        if len({run.origin for run in runs}) > 1:
            states.append(_Column(["origin"], [run.origin for run in runs]))
        above = []
        room = max(self.width - figures_width - _GAP, self.width // 3)
        while labels and _width([*labels.values(), *states]) > room:
            above.append(widest := max(labels, key=lambda name: labels[name].width))
            del labels[widest]
        return [name for name in texts if name in above], [*labels.values(), *states]

    def _grid(self, columns: list[_Column], above: list[str]) -> None:
        widths = [column.width for column in columns]

        def line(cells: Sequence[str], style: str = "") -> None:
            text = Text()
            for column, width, cell in zip(columns, widths, cells, strict=True):
                pad = " " * (width - cell_len(cell))
                own = _STYLES.get(cell.partition(" ")[0], "") if column.styled else ""
                text.append((pad + cell if column.numeric else cell + pad) + " " * _GAP, style or own)
            text.rstrip()
            self.console.print(text)

        height = max((len(column.heading) for column in columns), default=0)
        for cells in zip(*([""] * (height - len(c.heading)) + c.heading for c in columns), strict=True):
            line(cells, "bold")
        rule = "─" if self.console.encoding.startswith("utf") else "-"
        self.console.print(Text(rule * _width(columns), "dim"))
        sections: dict[str, list[int]] = {}
        for index, run in enumerate(self.runs):
            sections.setdefault(self._named(run, above), []).append(index)
        for title, indices in sections.items():
            if above:
                self._paragraph(title or f"no {' or '.join(above)}", "cyan")
            for index in indices:
                line([column.cells[index] for column in columns])

    def _findings(self) -> None:
        found: dict[tuple[str, str], list[Run]] = {}
        for run in self.runs:
            for finding in run.findings:
                found.setdefault((finding.code, finding.message), []).append(run)
        advised: set[str] = set()
        for (code, message), affected in found.items():
            names = [self._named(run, self.telling) or run.id for run in affected[:_MOST_NAMED]]
            more = [f"{len(affected) - _MOST_NAMED} more"] if len(affected) > _MOST_NAMED else []
            which = "" if len(affected) == len(self.runs) else f" ({'; '.join([*names, *more])})"
            self._paragraph(f"{code}{which}: {message}", lead=len(code))
            if (advice := findings.advice(Finding(code, message))) and advice not in advised:
                advised.add(advice)
                self._paragraph(f"What to do: {advice}", "dim")

    def _named(self, run: Run, names: Sequence[str]) -> str:
        labels = {**run.labels, "id": run.id}
        return label_rules.describe({name: labels[name] for name in names if name in labels})

    def _paragraph(self, words: str, style: str = "", lead: int = 0) -> None:
        """Wrapped for a terminal; in a pipe it stays one line, for grep."""
        words = _line(words)
        if self.console.is_terminal:
            words = textwrap.fill(words, self.width, subsequent_indent="  ", break_on_hyphens=False)
        text = Text(words, style)
        text.stylize("yellow", 0, lead)
        self.console.print(text)


def _figures(name: str, values: list[Value]) -> _Column:
    present = [value for value in values if not value.missing]
    units = dict.fromkeys(value.unit for value in present or values[:1])
    cells = [
        ("withheld" if value.gap.kind is Missing.WITHHELD else "—")
        if value.gap
        else _line((value.bare if len(units) == 1 else value).text)
        for value in values
    ]
    title = _line(metrics.title(name))
    narrowest = max(len(title) // 3 + 2, 9, *map(len, [*cells, *title.split()]))
    heading = textwrap.wrap(title, min(narrowest, 24), break_on_hyphens=False)
    unit = [_line(unit) for unit in units if unit and len(units) == 1]
    return _Column([*heading, *unit], cells, numeric=True)


def _status(run: Run) -> str:
    return run.status + (" (superseded)" if any(stored.superseded for stored in run.stored) else "")


def _width(columns: Sequence[_Column]) -> int:
    return max(sum(column.width + _GAP for column in columns) - _GAP, 0)


def _line(text: str) -> str:
    return printable(" ".join(text.split()))
