from __future__ import annotations

import json
from typing import TYPE_CHECKING

import click

from benchtrail.cli.output.terminal import DATA, say, say_in_progress
from benchtrail.errors import Problems, UserError

if TYPE_CHECKING:
    from benchtrail.analysis.readers.readings import Source
    from benchtrail.runs import Selection
    from benchtrail.runs.disk.study import Study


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
    from benchtrail.runs import Selection
    from benchtrail.runs.queries import summary

    studies = _read_studies(study)
    runs = _select_runs(studies, superseded=everything, pooled=not as_json and not everything)
    for shown in studies:
        say_in_progress(shown.name, shown.in_progress)
        shown.state_doubts(shown.current)
    if as_json:
        click.echo(json.dumps([summary.to_json(run) for run in runs], indent=2))
    elif runs:
        names = []
        for column in columns:
            names += _metric_names(runs, column)
        print_runs(runs, names, ids=everything)
        if study and not everything and not columns:
            print_sweep(Selection(run for run in runs if run.stored))
    else:
        say(
            f"There are no runs under data/{study or ''} yet. Add some with benchtrail run or benchtrail import."
        )


def _read_studies(name: str | None) -> list[Study]:
    from benchtrail.cli.options.usage_errors import failed_check_is_bad_usage
    from benchtrail.runs import Store

    store = Store(DATA)
    with failed_check_is_bad_usage():
        studies = [store.study(name)] if name else store.studies()
    if problems := [problem for study in studies for problem in study.problems]:
        raise Problems(problems)
    return studies


def _select_runs(studies: list[Study], *, superseded: bool, pooled: bool) -> Selection:
    from benchtrail.runs import Run, Selection
    from benchtrail.runs.disk.study import by_labels

    sources: list[Source] = []
    for study in studies:
        sources += study.current
    if superseded:
        for study in studies:
            sources += [run for run in study.stored if run.superseded]
    if pooled:
        return Selection.of(Run(repeats, allow_failed=True) for repeats in by_labels(sources))
    return Selection.of(Run([source], allow_failed=True) for source in sources)


def _metric_names(runs: Selection, written: str) -> list[str]:
    """A distribution that is named without a statistic gives the usual four."""
    from benchtrail.analysis import metrics
    from benchtrail.analysis.readers.readings import Missing
    from benchtrail.cli.options.usage_errors import failed_check_is_bad_usage

    name = written.strip().lower()
    with failed_check_is_bad_usage("--metric"):
        runs.check_name(name)
        values = [run.value(name) for run in runs]
    if name in runs.label_names:
        raise UserError(f'"{name}" is a label.', "Name a metric, such as tpot.p90.", "--metric")
    if any(value.gap and value.gap.kind is Missing.PICK_A_STATISTIC for value in values):
        return [metrics.join(name, statistic) for statistic in ("mean", "p50", "p90", "p99")]
    return [name]
