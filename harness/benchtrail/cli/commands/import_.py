from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from benchtrail.cli.output.terminal import DATA, printable, say
from benchtrail.errors import Problems, UserError

if TYPE_CHECKING:
    from benchtrail.analysis.readers.readings import Source


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@click.option("--study", default="imported", show_default=True, help="The folder under data/.")
@click.option(
    "--label", "pairs", multiple=True, metavar="KEY=VALUE", help="A label for every run. Repeatable."
)
@click.option("--fields", default="", metavar="A,B,…", help="The fields of an nvidia-smi log with no header.")
@click.option("--timezone", metavar="ZONE", help="The zone of that log's times: UTC, +02:00, Europe/Berlin.")
@click.option(
    "--text/--no-text", default=None, help="Publish the prompts and replies in a file, or leave them out."
)
@click.option("--repeats", is_flag=True, help="Pool results that have equal labels, as repeats of one run.")
@click.option("--replace", is_flag=True, help="Supersede runs with the same labels, or a table of that name.")
def command(
    files: tuple[Path, ...],
    study: str,
    pairs: tuple[str, ...],
    fields: str,
    timezone: str | None,
    text: bool | None,
    repeats: bool,
    replace: bool,
) -> None:
    """Bring in other tools' results, or a spreadsheet.

    Reads results of vLLM, SGLang, guidellm, aiperf, llama-bench and hyperfine, nvidia-smi CSV logs, and
    CSV tables, each recognised by its content. A log joins the results that ran while it was written.
    """
    from benchtrail.cli.output.run_table import print_runs
    from benchtrail.importers import batch, gpu_logs, storing
    from benchtrail.runs import Run, Selection, Store
    from benchtrail.runs import labels as label_rules
    from benchtrail.runs.disk.study import by_labels

    try:
        options = batch.Options(
            labels=batch.parse_labels(pairs),
            fields=[name.strip() for name in fields.removeprefix("--query-gpu=").split(",")]
            if fields
            else (),
            zone=gpu_logs.zone_named(timezone) if timezone else None,
            repeats=repeats,
            replace=replace,
            with_text=text is not False,
        )
        new = batch.prepare(files, DATA / label_rules.check_study_name(study), options)
        wordy = dict.fromkeys(str(s.path) for result in new.results for s in result.sources if s.holds_text)
        if wordy and text is None and sys.stdin.isatty() and sys.stderr.isatty():
            question = f"The prompts and replies in {', '.join(wordy)} would be published. Leave them out?"
            text = not click.confirm(printable(question), default=True, err=True)
        ids = set(storing.store(DATA, study, new.results, new.tables, with_text=text is not False))
    except Problems:
        raise
    except UserError as error:
        raise UserError(" ".join(f"{error.what} {error.remedy}".split()), where=error.where) from error

    for message in new.messages:
        say(message)
    if wordy and text is None:
        say(
            f"The prompts and replies in {', '.join(wordy)} are kept, and will be published with the site. "
            f"To leave them out, remove the new runs from {DATA / study / 'runs'} and import with --no-text."
        )
    if not ids and not new.tables:
        say("Nothing was added.")
        return
    found = Store(DATA).study(study)
    paths = {f"data/{study}/tables/{table.name}" for table in new.tables}
    rows = [row for table in found.tables if table.path in paths for row in table.runs]
    runs = [run for run in found.stored if run.id in ids]
    added: list[Source] = [*runs, *rows]
    print_runs(Selection.of(Run(group, allow_failed=True) for group in by_labels(added)))
    counts = [f"{n} {noun}{'s' * (n > 1)}" for n, noun in ((len(ids), "run"), (len(paths), "table")) if n]
    say(f"Added {' and '.join(counts)} to {DATA / study}. Write a first page with: benchtrail draft {study}")
