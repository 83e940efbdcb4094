from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from benchtrail.cli.output.terminal import printable, say
from benchtrail.errors import CheckFailed, UserError

if TYPE_CHECKING:
    from benchtrail.report.review.published import Published

_OWN_SITE = "site"


@click.command("trace")
@click.argument("trail_id", metavar="ID")
@click.argument("site", required=False)
@click.option("--site-dir", "--site", metavar="SITE", help="The site's folder or URL.  [default: site]")
@click.option("--json", "as_json", is_flag=True, help="Its entries in trail.json, as a list.")
def command(trail_id: str, site: str | None, site_dir: str | None, as_json: bool) -> None:
    """Show one number's formula, runs and files, and recompute it.

    ID is the number's trail id, the start of that, or a link to the number. SITE is a folder or a URL.
    Without it, a link is looked up in site/ if that has the number, and else at its own address.
    """
    from benchtrail.report.review import download, trace
    from benchtrail.report.review.published import Published
    from benchtrail.report.trail import trail_file

    name = site or site_dir or _site_of(trail_id)
    if not download.is_address(name):
        _trace(Published(Path(name)), trail_id, as_json)
        return
    with download.downloading(name) as copy:
        uses = trace.find(copy.add(lambda path: path == trail_file.FILE), trail_id)
        folders = trace.studies_behind(uses)
        _trace(copy.add(lambda path: path.startswith(folders)), trail_id, as_json)


def _site_of(trail_id: str) -> str:
    from benchtrail.report.review import download, trace
    from benchtrail.report.review.published import Published

    if not download.is_address(trail_id):
        return _OWN_SITE
    try:
        trace.find(Published(Path(_OWN_SITE)), trail_id)
    except UserError:
        return trail_id
    say(f"This is the number in {_OWN_SITE}/. For the one at the link's address, give that as SITE too.")
    return _OWN_SITE


def _trace(site: Published, trail_id: str, as_json: bool) -> None:
    from benchtrail.analysis.records import codec
    from benchtrail.report.review import trace
    from benchtrail.report.review.verify import Verifier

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
    say(f"\n{trace.outcome(site, uses[0])}")
