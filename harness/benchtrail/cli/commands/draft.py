from __future__ import annotations

import os
from pathlib import Path

import click

from benchtrail.cli.output.terminal import DATA, say
from benchtrail.errors import UserError

_MARKDOWN = (".md", ".markdown")


@click.command("draft")
@click.argument("study")
@click.option(
    "--output", type=click.Path(dir_okay=False, path_type=Path), help="[default: docs/reports/STUDY.md]"
)
@click.option("--force", is_flag=True, help="Replace the page if there is one.")
def command(study: str, output: Path | None, force: bool) -> None:
    """Write a first report page for a study, all macros."""
    from benchtrail.cli.options.usage_errors import failed_check_is_bad_usage
    from benchtrail.report.draft.draft import draft
    from benchtrail.report.draft.starter import ensure_site
    from benchtrail.runs import Store

    with failed_check_is_bad_usage():
        text = draft(Store(DATA), study)
    page = output or Path("docs", "reports", f"{study}.md")
    if os.path.lexists(page) and page.suffix.lower() not in _MARKDOWN:
        raise UserError("this is not a page, so a draft never replaces it.", "Name a .md file.", str(page))
    if os.path.lexists(page) and not force:
        raise UserError("this page exists already.", "Pass --force to replace it, or --output.", str(page))
    for created in ensure_site(Path()):
        say(f"Made {created}, since this folder had none.")
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text(text, encoding="utf-8", newline="\n")
    click.echo(page)
    say("See it with: benchtrail serve")
