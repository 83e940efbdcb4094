from __future__ import annotations

import json
from typing import TYPE_CHECKING

import click

from benchtrail.analysis.readers.readings import Missing
from benchtrail.cli.output.terminal import DATA, say
from benchtrail.errors import CheckFailed, Problems, UserError

if TYPE_CHECKING:
    from benchtrail.runs import Selection


@click.command("show")
@click.argument("study", required=False)
@click.option(
    "--json", "as_json", is_flag=True, help="Every run and metric, unrounded; each repeat on its own."
)
@click.option("--all", "everything", is_flag=True, help="Superseded runs too, each with its id.")
@click.option(
    "--metric",
    "columns",
    multiple=True,
    metavar="NAME",
    help="A column, such as tpot.p90 or tpot. Repeatable.",
)
def command(study: str | None, as_json: bool, everything: bool, columns: tuple[str, ...]) -> None:
    """List the current runs and their metrics."""
    from benchtrail.cli.output.run_table import print_runs
    from benchtrail.cli.output.sweep_summary import print_sweep
    from benchtrail.runs import Run, Selection, Store
    from benchtrail.runs.disk.study import by_labels
    from benchtrail.runs.queries import summary

    store = Store(DATA)
    try:
        studies = [store.study(study)] if study else store.studies()
    except CheckFailed as unknown:
        raise UserError(unknown.what, unknown.remedy) from unknown
    if problems := [problem for found in studies for problem in found.problems]:
        raise Problems(problems)

    sources = [source for found in studies for source in found.current]
    if everything:
        sources += [run for found in studies for run in found.stored if run.superseded]
    groups = [[source] for source in sources] if as_json or everything else by_labels(sources)
    runs = Selection.of(Run(group, allow_failed=True) for group in groups)
    for found in studies:
        for run_id in found.in_progress:
            say(f"data/{found.name}/runs/{run_id} is still being measured, and is left out.")
    if as_json:
        click.echo(json.dumps([summary.to_json(run) for run in runs], indent=2))
    elif runs:
        names = [column for name in columns for column in _columns(runs, name)]
        print_runs(runs, names, ids=everything)
        if study and not everything and not columns:
            print_sweep(Selection(run for run in runs if run.stored))
    else:
        say(
            f"There are no runs under data/{study or ''} yet. Add some with benchtrail run or benchtrail import."
        )


def _columns(runs: Selection, written: str) -> list[str]:
    """A distribution that is named without a statistic gives the usual four."""
    name = written.strip().lower()
    try:
        runs.check_name(name)
        values = [run.value(name) for run in runs]
    except CheckFailed as unknown:
        raise UserError(unknown.what, unknown.remedy, "--metric") from unknown
    if name in runs.label_names:
        raise UserError(f'"{name}" is a label.', "Name a metric, such as tpot.p90.", "--metric")
    if any(value.gap and value.gap.kind is Missing.PICK_A_STATISTIC for value in values):
        return [f"{name}.{statistic}" for statistic in ("mean", "p50", "p90", "p99")]
    return [name]
