"""The folder that a site is built into. Only what an earlier build wrote there is replaced or removed."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from benchtrail.errors import Problems, UserError
from benchtrail.hashing import has_hash
from benchtrail.report.files import fingerprint, full_disk
from benchtrail.report.files.last_site import LastSite
from benchtrail.report.trail import checksums

_LISTS = (checksums.FILE, checksums.OTHERS)
_MOST_NAMED = 10


def check_usable(folder: Path) -> None:
    if not folder.exists() or checksums.written_to(folder):
        return
    if names := sorted(os.listdir(folder)):  # noqa: PTH208
        where = os.path.relpath(folder)
        raise UserError(
            f'this folder holds files that are not a built site of benchtrail\'s, such as "{names[0]}".',
            f"Nothing was changed. Name a new or empty folder, as in --site-dir {where}/reports.\n"
            "If the site is to take this folder over, as on a gh-pages branch, build it elsewhere and copy\n"
            "it in once. That replaces files of the same name, such as index.html.",
            where,
        )


def check_apart(folder: Path, sources: Iterable[Path]) -> None:
    """A site among the pages or the data would be read by the next build, and published within itself."""
    for source in sources:
        if folder.is_relative_to(source.resolve()):
            what = f"the site cannot be built within {os.path.relpath(source)}/, which it is built from."
            raise UserError(what, "Name another folder with --site-dir.", os.path.relpath(folder))


def seal_of(folder: Path) -> str:
    """Changes with the lists of what a build wrote there."""
    return fingerprint.of_paths(folder / path for path in _LISTS)


def is_as_built(folder: Path, seal: str) -> bool:
    """Whether every file that a build wrote there is unchanged. The user's own files do not count."""
    listed = checksums.written_to(folder)
    return seal_of(folder) == seal and all(has_hash(folder / path, listed[path]) for path in listed)


def last_site_in(folder: Path) -> LastSite:
    return LastSite(folder, checksums.written_to(folder))


def install(built: Path, last_site: LastSite) -> list[str]:
    """Moves a finished site over the last one. Returns what the author should know."""
    folder = last_site.folder
    check_usable(folder)
    earlier = checksums.written_to(folder)
    _check_still_there(last_site, earlier)
    if not folder.exists():
        built.rename(folder)
        return []

    new = checksums.written_to(built)
    # Only paths that were found in the folder are touched, so that a list cannot lead out of it.
    present = set(checksums.files_in(folder))
    dropped = sorted((earlier.keys() - new.keys()) & present)
    stale = {path for path in dropped if has_hash(folder / path, earlier[path])}
    _check_nothing_in_the_way(folder, present - stale, earlier, new)

    # Should the build be killed from here on, the next one still knows every file to be ours.
    (built / "pending").write_bytes(checksums.encode(earlier | new))
    _move(built / "pending", folder / checksums.OTHERS)
    try:
        for path in stale:
            _remove(folder, path)
        for path in new.keys() - set(_LISTS):
            if not last_site.keep(path, new[path]):
                _move(built / path, folder / path)
        for path in _LISTS:
            _move(built / path, folder / path)
    except OSError as error:
        if full_disk.cause_of(error):
            state = "The site is only partly replaced, so do not publish it."
            raise full_disk.DiskFull(error, os.path.relpath(folder), state) from error
        raise

    kept = [os.path.relpath(folder / path) for path in dropped if path not in stale]
    return [f"{path} is no longer part of the site. It has been edited, so it stays." for path in kept]


def _check_still_there(last_site: LastSite, listed_now: dict[str, str]) -> None:
    if last_site.staying and listed_now != last_site.listed:
        what = "the site in this folder was removed or replaced while this build ran."
        raise UserError(what, "Build again.", os.path.relpath(last_site.folder))


def _check_nothing_in_the_way(
    folder: Path, staying: set[str], earlier: dict[str, str], new: dict[str, str]
) -> None:
    lists_everything = checksums.OTHERS in staying
    built_at = 0 if lists_everything else _last_change(folder, staying & {checksums.FILE, *earlier})
    new_folders = {str(parent) for path in new for parent in PurePosixPath(path).parents}

    def may_be_replaced(path: str) -> bool:
        if (folder / path).is_symlink():
            return False
        if path in earlier or has_hash(folder / path, new[path]):
            return True
        if lists_everything or checksums.is_checked(path):
            return False
        # A site without the second list does not name its theme and images. What came later is the user's.
        return (folder / path).stat().st_mtime_ns <= built_at

    def is_in_the_way(path: str) -> bool:
        if path in new:
            return not may_be_replaced(path)
        return path in new_folders or any(str(parent) in new for parent in PurePosixPath(path).parents)

    if blocking := sorted(filter(is_in_the_way, staying)):
        raise Problems(
            UserError(
                "no build wrote this, and the site now needs its place.",
                "Nothing was changed. Move it away, and build again.",
                os.path.relpath(folder / path),
            )
            for path in blocking[:_MOST_NAMED]
        )


def _last_change(folder: Path, paths: Iterable[str]) -> int:
    return max(((folder / path).lstat().st_mtime_ns for path in paths), default=0)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.is_dir():
        target.rmdir()
    shutil.move(source, target)


def _remove(folder: Path, path: str) -> None:
    """With the folders that this leaves empty."""
    (folder / path).unlink()
    with suppress(OSError):
        for parent in PurePosixPath(path).parents[:-1]:
            (folder / parent).rmdir()
