"""Builds a site beside the last one, and moves it in only when every check has passed."""

from __future__ import annotations

import gc
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchtrail.report import cache as caching
from benchtrail.report import fingerprint, site_folder
from benchtrail.report.cache import Cache
from benchtrail.report.figures import renderer
from benchtrail.scratch import clear_abandoned, scratch_folder

_SCRATCH = ".building-"
_FIGURE = re.compile(rb"\{\{\s*(line|bars|ecdf|timeline|figure)\(")


def build(project: Path, site_dir: Path | None = None, site_url: str = "", *, cached: bool = True) -> str:
    """Returns what to tell the author."""
    cache = Cache(project / caching.FOLDER if cached else None)
    key = _key(cache, project, site_dir, site_url)
    if (last := cache.get(key)) and _is_current(last):
        clear_abandoned(Path(last["site"]).parent, _SCRATCH)
        return f"{last['message']} Nothing had changed."
    if not cache.holds("figure") and _seems_to_have_figures(project):
        renderer.start()
    with rare_garbage_collection():
        message, record = _build(project, site_dir, site_url, cache)
    if record and key == _key(cache, project, site_dir, site_url):
        cache.put(key, record)
    return message


@contextmanager
def rare_garbage_collection() -> Iterator[None]:
    """A build makes many objects and few cycles, so looking for them at the usual pace is wasted time."""
    thresholds = gc.get_threshold()
    gc.set_threshold(50_000, 20, 20)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _key(cache: Cache, project: Path, site_dir: Path | None, site_url: str) -> str:
    """What decides a build, beyond the folders that mkdocs.yml names."""
    switches = [os.environ.get(name) for name in ("BENCHTRAIL_NO_PYODIDE", "SOURCE_DATE_EPOCH")]
    places = [str(path and path.resolve()) for path in (project, site_dir, Path())]
    settings = fingerprint.of_paths([project / "mkdocs.yml"])
    return cache.key("build", settings, places, site_url, switches, shutil.which("npm"))


def _is_current(last: dict[str, Any]) -> bool:
    inputs, site = map(Path, last["inputs"]), Path(last["site"])
    return bool(fingerprint.of_paths(inputs) == last["read"] and site_folder.digest(site) == last["written"])


def _seems_to_have_figures(project: Path) -> bool:
    """Only a hint: a wrong guess costs a second."""
    return any(path.is_file() and _FIGURE.search(path.read_bytes()) for path in project.glob("docs/**/*.md"))


def _build(
    project: Path, site_dir: Path | None, site_url: str, cache: Cache
) -> tuple[str, dict[str, object] | None]:
    """Gives the message, and what the next build needs to tell that it has nothing to do."""
    # MkDocs takes longer to import than an unchanged site takes to check.
    from benchtrail.report import plugin

    config = plugin.load_project(project, site_url)
    target = (site_dir or Path(config.site_dir)).resolve()
    site_folder.check_usable(target)
    inputs = plugin.inputs(config)
    read = fingerprint.of_paths(inputs or ())
    target.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(target.parent, _SCRATCH) as built_site:
        site = plugin.build_site(config, built_site, cache)
        remarks = site_folder.install(built_site, target)

    values = sum(len(page.traced) for page in site.pages.values())
    built = f"Built {os.path.relpath(target)}/: {len(site.pages)} pages with {values:,} traced values."
    message = "\n".join([*site.notices.values(), built])
    told = "\n".join([*remarks, message])
    unsettled = (
        any(study.in_progress for study in site.store.studies())
        or any(page.reads_surroundings for page in site.pages.values())
        # npm is there and failed, so it may work next time.
        or ("pyodide" in site.notices and shutil.which("npm"))
    )
    if inputs is None or unsettled or fingerprint.of_paths(inputs) != read:
        return told, None
    record = {"inputs": list(map(str, inputs)), "read": read, "site": str(target), "message": message}
    return told, {**record, "written": site_folder.digest(target)}
