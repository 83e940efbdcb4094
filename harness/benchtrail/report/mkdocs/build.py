"""Builds a site beside the last one, and moves it in only when every check has passed.

What only a real build needs is imported where it is used: that takes longer than checking an unchanged site.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from benchtrail.report.files import cache as caching
from benchtrail.report.files import fingerprint, full_disk
from benchtrail.report.files.cache import Cache
from benchtrail.report.site import site_folder
from benchtrail.scratch import clear_abandoned, scratch_folder

if TYPE_CHECKING:
    from benchtrail.report.site.site import Site

_SCRATCH = ".building-"
_FIGURE = re.compile(rb"\{\{\s*(line|bars|ecdf|tradeoff|timeline|verdicts|figure)\(")


@dataclass(frozen=True)
class _LastBuild:
    """What the next build needs to tell that it has nothing to do."""

    inputs: list[str]
    inputs_digest: str
    site: str
    site_seal: str
    message: str

    @property
    def is_current(self) -> bool:
        same_inputs = fingerprint.of_paths(map(Path, self.inputs)) == self.inputs_digest
        return same_inputs and site_folder.is_as_built(Path(self.site), self.site_seal)


def build(project: Path, site_dir: Path | None = None, site_url: str = "", *, cached: bool = True) -> str:
    """Returns what to tell the author."""
    cache = Cache(project / caching.FOLDER if cached else None)
    key = _key(cache, project, site_dir, site_url)
    if recorded := cache.get(key):
        last = _LastBuild(**recorded)
        if last.is_current:
            clear_abandoned(Path(last.site).parent, _SCRATCH)
            return f"{last.message} Nothing had changed."
    if cache.holds("figure") or _seems_to_have_figures(project):
        from benchtrail.report.figures import renderer

        # It takes as long to start as the build takes to reach a figure, and does so on another core.
        renderer.start()
    message, reusable = _build(project, site_dir, site_url, cache)
    if reusable and key == _key(cache, project, site_dir, site_url):
        cache.put(key, asdict(reusable))
    return message


def _key(cache: Cache, project: Path, site_dir: Path | None, site_url: str) -> str:
    """What decides a build, beyond the folders that mkdocs.yml names."""
    switches = [os.environ.get(name) for name in ("BENCHTRAIL_NO_PYODIDE", "SOURCE_DATE_EPOCH")]
    places = [str(path and path.resolve()) for path in (project, site_dir, Path())]
    settings = fingerprint.of_paths([project / "mkdocs.yml"])
    return cache.key("build", settings, places, site_url, switches, shutil.which("npm"))


def _seems_to_have_figures(project: Path) -> bool:
    return any(path.is_file() and _FIGURE.search(path.read_bytes()) for path in project.glob("docs/**/*.md"))


def _build(folder: Path, site_dir: Path | None, site_url: str, cache: Cache) -> tuple[str, _LastBuild | None]:
    from benchtrail.report.mkdocs import project

    config = project.load(folder, site_url)
    target = (site_dir or Path(config.site_dir)).resolve()
    site_folder.check_usable(target)
    site_folder.check_apart(target, project.source_folders(config))
    inputs = project.inputs(config)
    inputs_digest = fingerprint.of_paths(inputs or ())
    last_site = site_folder.last_site_in(target)
    with project.warnings_noted_on_failure(config), _explaining_a_full_disk(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder(target.parent, _SCRATCH) as built:
            site = project.build_into(built, config, cache, last_site)
            remarks = site_folder.install(built, last_site)
    if cache.found_disk_full:
        remarks.append(f"{cache.folder}: the disk is full, so the next build cannot reuse this one's work.")

    summary = (
        f"Built {os.path.relpath(target)}/: {len(site.pages)} pages with {site.value_count:,} traced values."
    )
    message = "\n".join([*site.output.warning_messages(), *site.output.notices.values(), summary])
    reusable = None
    if inputs is not None and _is_settled(site) and fingerprint.of_paths(inputs) == inputs_digest:
        names = [str(path) for path in inputs]
        reusable = _LastBuild(names, inputs_digest, str(target), site_folder.seal_of(target), message)
    return "\n".join([*remarks, message]), reusable


@contextmanager
def _explaining_a_full_disk(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = full_disk.cause_of(error)
        if not cause:
            raise
        where = full_disk.file_of(cause)
        if not where or _SCRATCH in where:
            where = str(target.parent)
        name = os.path.relpath(target)
        state = f"The last site, in {name}/, is as it was." if target.exists() else "No site was written."
        raise full_disk.DiskFull(cause, where, state) from error


def _is_settled(site: Site) -> bool:
    """Whether the same files would give the same site again."""
    from benchtrail.report.files import pyodide

    if any(study.in_progress for study in site.store.studies()):
        return False
    if any(page.reads_surroundings for page in site.pages.values()):
        return False
    # If npm is there and failed, it may work next time.
    return not (pyodide.NOTICE in site.output.notices and shutil.which("npm"))
