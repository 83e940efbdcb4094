from __future__ import annotations

import json
from pathlib import Path

import click

from benchtrail.cli.output.terminal import printable, say
from benchtrail.errors import CheckFailed


@click.command("trace")
@click.argument("trail_id", metavar="ID")
@click.option(
    "--site-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default="site",
    show_default=True,
    help="The built site, or a copy of one.",
)
@click.option("--json", "as_json", is_flag=True, help="Its entries in trail.json, as a list.")
def command(trail_id: str, site_dir: Path, as_json: bool) -> None:
    """Show one number's formula, runs and files, and recompute it.

    ID is the number's trail id, the start of that, or a link to the number.
    """
    from benchtrail.analysis.records import codec
    from benchtrail.report.review import trace
    from benchtrail.report.review.published import Published
    from benchtrail.report.review.verify import Verifier

    site = Published(site_dir)
    uses = trace.find(site, trail_id)
    verifier = Verifier(site)
    values = []
    faults = []
    for use in uses:
        value, its_faults = verifier.entry(use)
        values.append(value)
        faults += its_faults
    if as_json:
        click.echo(json.dumps([codec.encode(use) for use in uses], indent=2))
    else:
        recomputed = None if faults else values[0]
        click.echo(printable("\n".join(trace.describe(site, uses, recomputed))))
    if faults:
        raise CheckFailed("The raw files do not bear this number out.", "\n".join(dict.fromkeys(faults)))
    say("\nRecomputed from the raw files: it matches." if uses[0].files else "\nIt rests on no raw file.")
