from __future__ import annotations

import os
import shlex
import shutil
from pathlib import Path

import click

from benchtrail.cli.output.terminal import say
from benchtrail.errors import UserError

_EXAMPLES_FOLDER = Path(__file__).parents[2] / "examples"
EXAMPLES = {path.stem: path for path in sorted(_EXAMPLES_FOLDER.glob("*.yml"))}


@click.command("init")
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--example",
    "examples",
    type=click.Choice(list(EXAMPLES)),
    multiple=True,
    help="Add a ready-made study, also to a project that exists. Only demo needs no GPU.",
)
def command(directory: Path, examples: tuple[str, ...]) -> None:
    """Start a report project that builds at once."""
    from benchtrail.report.draft.starter import create_project

    studies = {Path("data", name, "study.yml"): EXAMPLES[name] for name in examples}
    for study in studies:
        if os.path.lexists(directory / study):
            raise UserError(
                "this exists already, and init replaces nothing.", "Move it away.", str(directory / study)
            )
    if not studies or not (directory / "mkdocs.yml").exists():
        create_project(directory)
        say("Made a project with a small simulated study.")
    for study, example in studies.items():
        (directory / study).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(example, directory / study)
        say(f"Added {study}. Read its first lines before you run it.")
    steps = [f"benchtrail run {study} --dry-run" for study in studies] or ["benchtrail serve"]
    if directory != Path():
        steps.insert(0, f"cd {shlex.quote(str(directory))}")
    say("\n  ".join(["Next:", *steps]))
