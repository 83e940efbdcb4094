from __future__ import annotations

from pathlib import Path

import click

from benchtrail.cli.output.terminal import say


@click.command("build")
@click.option(
    "--site-dir", type=click.Path(file_okay=False, path_type=Path), help="Where to.  [default: site]"
)
@click.option(
    "--site-url", default="", metavar="URL", help="Where it will be published, in place of site_url."
)
@click.option("--no-cache", is_flag=True, help="Neither read nor write .cache/benchtrail/.")
def command(site_dir: Path | None, site_url: str, no_cache: bool) -> None:
    """Build the site, strictly.

    If any check fails, every problem is listed and the last good site is left as it was.
    """
    from benchtrail.report.mkdocs.build import build

    say(build(Path(), site_dir, site_url, cached=not no_cache))
