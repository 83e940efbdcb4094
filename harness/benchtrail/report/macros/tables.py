"""Tables of runs, or of any values."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from markupsafe import Markup

from benchtrail.analysis import metrics
from benchtrail.analysis.readers.readings import Missing
from benchtrail.analysis.values.value import Value, apply
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring import footnotes, origins
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import Cell, Column, grid
from benchtrail.report.authoring.templating import render
from benchtrail.report.macros.registry import macro
from benchtrail.runs import Run, Selection
from benchtrail.runs.labels import Text, is_number
from benchtrail.runs.queries import summary

_Named = tuple[Column, list[Cell]]


@macro
def table(
    context: Context,
    runs: object,
    columns: Sequence[str] | Mapping[str, str] | None = None,
    *,
    title: str | None = None,
    change: str | Sequence[str] | None = None,
    baseline: Run | Mapping[str, object] | None = None,
    intervals: bool = False,
) -> Markup:
    """A row for each run, or for each mapping of headings to values."""
    if isinstance(runs, list) and runs and all(isinstance(row, Mapping) for row in runs):
        headings = dict.fromkeys(heading for row in runs for heading in row)
        named = [(Column(heading), [row.get(heading) for row in runs]) for heading in headings]
    else:
        named = _of_runs(
            Selection.coerce(runs), columns, [change] if isinstance(change, str) else change, baseline
        )
    rows = list(zip(*(cells for _, cells in named), strict=True))
    for cell in (cell for row in rows for cell in row):
        if isinstance(cell, Value) and cell.gap and cell.gap.kind is Missing.PICK_A_STATISTIC:
            cell.require()
    return captioned(context, [column for column, _ in named], rows, title, intervals=intervals)


def captioned(
    context: Context,
    columns: Sequence[Column],
    rows: Sequence[Sequence[Cell]],
    title: str | None,
    *,
    intervals: bool = False,
    notes: Sequence[str] = (),
) -> Markup:
    """A table as a block of the page, with its title, its origins and the reasons for empty cells."""
    values = [cell for row in rows for cell in row if isinstance(cell, Value) and not cell.missing]
    scopes = dict.fromkeys(value.interval.scope_text for value in values if value.interval and intervals)
    remarks = [
        *([f"Small figures: 95 % intervals {' or '.join(scopes)}."] if scopes else []),
        *footnotes.gap_reasons(rows),
        *dict.fromkeys(note for value in values for note in value.notes),
        *notes,
    ]
    body = grid(context, columns, rows, intervals=intervals)
    heading = context.words(title) if title else ""
    return context.block(
        render("table.html", title=heading, body=body, origins=origins.of_values(values), notes=remarks),
        tabular=True,
    )


def _of_runs(
    runs: Selection,
    columns: Sequence[str] | Mapping[str, str] | None,
    changes: Sequence[str] | None,
    baseline: Run | Mapping[str, object] | None,
) -> list[_Named]:
    wanted = (
        [columns] if isinstance(columns, str) else list(columns or [*runs.varying, *summary.headline(runs)])
    )
    headings = columns if isinstance(columns, Mapping) else {}
    if baseline is not None and not changes:
        changes = [name for name in wanted if name not in runs.label_names and name not in runs[0].notes][:1]
    named: list[_Named] = []
    for name in dict.fromkeys([*wanted, *(changes or ())]):
        column, cells = _column(runs, name, headings.get(name))
        named.append((column, cells))
        if name in (changes or ()):
            heading = "Change" if baseline is None else "Against baseline"
            hint = f"{metrics.title(name)}, against {'the row above' if baseline is None else 'the baseline'}"
            named.append((Column(Text(heading), hint), _changes(runs, name, baseline)))
    if len({run.origin for run in runs}) > 1 and "origin" not in wanted:
        named.append(_column(runs, "origin", None))
    return named


def _column(runs: Selection, written: str, heading: str | None) -> _Named:
    name, unit = _name_and_unit(written)
    cells: list[Cell]
    if name in runs.label_names or any(name in run.notes for run in runs):
        numeric = all(is_number(run.labels[name]) for run in runs if name in run.labels)
        cells = [
            (run[name] if numeric else run.labels.get(name)) if run.knows(name) else None for run in runs
        ]
        return Column(heading or Text(metrics.words(name))), cells
    if name in ("id", "status", "origin"):
        return Column(heading or Text(metrics.words(name))), [Text(getattr(run, name)) for run in runs]
    values = [value.to(unit) if unit else value for value in runs.values(name)]
    hint = metrics.lookup(metrics.split(name)[0], values[0].unit).definition
    return Column(heading or Text(metrics.title(name)), hint), [*values]


def _name_and_unit(written: str) -> tuple[str, str]:
    match = re.fullmatch(r"(.*?)\s*\[(.+)\]", str(written))
    return (match[1], match[2]) if match else (written, "")


def _changes(runs: Selection, written: str, baseline: Run | Mapping[str, object] | None) -> list[Cell]:
    name, _ = _name_and_unit(written)
    values = dict(zip(runs, runs.values(name), strict=True))
    cells: list[Cell] = []
    for index, run in enumerate(runs):
        reference = _previous(runs, index) if baseline is None else _baseline(runs, run, baseline)
        if reference is None or reference.sources == run.sources:
            word = "first" if baseline is None else "no baseline" if reference is None else "baseline"
            cells.append(Markup('<span class="bt-gap">{}</span>').format(word))
        else:
            cells.append(apply("change", reference.value(name), values[run]))
    return cells


def _previous(runs: Selection, index: int) -> Run | None:
    """The row above, unless a sweep of load levels starts again here."""
    if index == 0:
        return None
    differing = Selection([runs[index - 1], runs[index]]).varying
    return None if len(differing) > 1 and {"concurrency", "rate"} & set(differing) else runs[index - 1]


def _baseline(runs: Selection, run: Run, baseline: Run | Mapping[str, object]) -> Run | None:
    if isinstance(baseline, Run):
        return baseline
    if not isinstance(baseline, Mapping):
        raise CheckFailed("baseline= takes a run, or labels.", 'Write baseline={"profile": "name"}.')
    candidates = runs.where(**baseline)
    if len(candidates) == 1:
        return candidates[0]
    # Several baselines, such as one for each load level: each row gets the one at its own.
    alike = [c for c in candidates if all(c.labels.get(n) == run.labels.get(n) for n in candidates.varying)]
    return alike[0] if len(alike) == 1 else None
