from __future__ import annotations

from pathlib import Path

import click

from benchtrail.cli.terminal import say


@click.command("build")
@click.option(
    "--site-dir", type=click.Path(file_okay=False, path_type=Path), help="Where to.  [default: site]"
)
def command(site_dir: Path | None) -> None:
    """Build the site, strictly.

    If any check fails, every problem is listed and the last good site is left as it was.
    """
    from benchtrail.report.build import build

    say(build(Path(), site_dir))
