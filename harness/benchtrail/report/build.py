"""Builds a site beside the last one, and swaps it in only when every check has passed."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from benchtrail.errors import UserError
from benchtrail.report.plugin import build_site, load_project


def build(project: Path, site_dir: Path | None = None) -> str:
    """Returns a line that says what was built."""
    config = load_project(project)
    target = (site_dir or Path(config.site_dir)).resolve()
    if target.exists() and any(target.iterdir()) and not (target / "sitemap.xml").exists():
        raise UserError(
            "this folder holds files that are not a built site, and a build would replace them.",
            "Empty it, or name another with --site-dir.",
            os.path.relpath(target),
        )
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".building-", dir=target.parent) as scratch:
        site = build_site(config, Path(scratch, "new"))
        if target.exists():
            target.rename(Path(scratch, "old"))
        Path(scratch, "new").rename(target)
    values = sum(len(page.traced) for page in site.pages.values())
    built = f"Built {os.path.relpath(target)}/: {len(site.pages)} pages with {values:,} traced values."
    return "\n".join([*site.notices.values(), built])
