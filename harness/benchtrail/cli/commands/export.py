from __future__ import annotations

from pathlib import Path

import click

from benchtrail.cli.output.terminal import say


@click.command("export")
@click.argument("page", type=click.Path(path_type=Path, readable=False))
@click.option(
    "--format",
    "asked_format",
    type=click.Choice(["markdown", "html"], case_sensitive=False),
    help="Markdown with image files, or one HTML file.  [default: by the ending of --output]",
)
@click.option("--output", "-o", required=True, metavar="PATH", help="The file to write, or a folder for it.")
@click.option(
    "--site-url", default="", metavar="URL", help="Where the site is published, in place of site_url."
)
@click.option("--force", is_flag=True, help="Replace a file that is not an earlier export.")
def command(page: Path, asked_format: str | None, output: str, site_url: str, force: bool) -> None:
    """Save one page for a README, a blog or an email.

    PAGE is its source, as in docs/index.md. The site must pass its checks. If the site has a URL, each number
    links to its trail there.
    """
    from benchtrail.report.export.saving import target_for
    from benchtrail.report.mkdocs.export import export

    say(export(Path(), page, target_for(output, asked_format, page), site_url, force=force))
