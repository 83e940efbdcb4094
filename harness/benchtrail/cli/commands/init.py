from __future__ import annotations

import shlex
from pathlib import Path

import click

from benchtrail.cli.terminal import say


@click.command("init")
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path))
def command(directory: Path) -> None:
    """Start a report project that builds at once."""
    from benchtrail.report.starter import create_project

    create_project(directory)
    say(
        f"Made a project with a small simulated study. Next:\n  cd {shlex.quote(str(directory))}\n  benchtrail serve"
    )
