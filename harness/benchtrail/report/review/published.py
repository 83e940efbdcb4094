"""A copy of a built site, which somebody else may have made."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from benchtrail.analysis.readers.recorded import MANIFEST, RecordedRun
from benchtrail.analysis.records import codec, git_leftovers
from benchtrail.analysis.records.codec import BadField
from benchtrail.analysis.values.entry import HashedFile, TrailEntry
from benchtrail.analysis.values.evaluate import DeclaredUnits, Evaluator
from benchtrail.errors import CheckFailed, UserError
from benchtrail.hashing import sha256
from benchtrail.report.trail import checksums, trail_file
from benchtrail.runs import Store
from benchtrail.runs.disk import json_lines, superseding

MAX_TRAIL_BYTES = 2**30
MAX_FILE_BYTES = 2**31
RESTORE = "Get a fresh copy of the site, or build it again."


@dataclass(frozen=True)
class Trail:
    entries: list[TrailEntry]
    superseding_rule: int


class _QuickEvaluator(Evaluator):
    def open_run(self, path: str, declared: DeclaredUnits = frozenset()) -> RecordedRun:
        run = super().open_run(path, declared)
        run.parse_line = json_lines.parse_line
        return run


class Published:
    def __init__(self, folder: Path, name: str = "") -> None:
        """`name` is the address that the folder was copied from."""
        self.folder = folder
        self.name = name or str(folder)
        self._hashes: dict[str, str] = {}

    @cached_property
    def paths(self) -> frozenset[str]:
        """Its plain files. Only these are ever opened."""
        return frozenset(path for path in self._everything if self._is_plain(path))

    def check_no_links(self, listed: Iterable[str]) -> None:
        """A link beside the site is the user's own. One in place of the site's files could lead out of it."""
        not_plain = self._everything - self.paths
        if not not_plain:
            return
        for path in listed:
            for part in (path, *map(str, PurePosixPath(path).parents)):
                if part in not_plain:
                    raise CheckFailed(
                        "this is a link or a device, which could lead out of the site. A build writes none.",
                        RESTORE,
                        self.where(part),
                    )

    @cached_property
    def listed(self) -> dict[str, str]:
        """The hashes that the build recorded, by path."""
        return checksums.parse(self.read(checksums.FILE)) if checksums.FILE in self.paths else {}

    @cached_property
    def store(self) -> Store:
        return Store(self.folder / "data", hash_tables_only=True)

    @cached_property
    def _everything(self) -> frozenset[str]:
        return frozenset(checksums.files_in(self.folder))

    def _is_plain(self, path: str) -> bool:
        file = self.folder / path
        return file.is_file() and not file.is_symlink()

    @property
    def entries(self) -> list[TrailEntry]:
        return self.trail.entries

    @cached_property
    def trail(self) -> Trail:
        if not (self.folder / trail_file.FILE).exists():
            what = f"there is no {trail_file.FILE} here, so this is not a built site."
            if not self.folder.exists():
                what = "there is no such folder."
            raise UserError(what, "Build one with benchtrail build, or name its folder.", self.name)
        self.check_no_links([trail_file.FILE, checksums.FILE])
        trail = read_trail(self._file(trail_file.FILE), self.where(trail_file.FILE))
        files_of_run = cache(self._files_of_run)
        for entry in trail.entries:
            # A value on a run's own page lists only the manifest.
            if len(entry.files) == 1 and entry.page.startswith("runs/"):
                entry.files = files_of_run(entry.files[0])
        return trail

    def _files_of_run(self, manifest: HashedFile) -> list[HashedFile]:
        """Only the manifest itself, where that is missing or has changed."""
        folder, _, name = manifest.path.rpartition("/")
        listed = {}
        if name == MANIFEST and self.sha256(manifest.path) == manifest.sha256:
            with suppress(ValueError, RecursionError, TypeError, LookupError):
                listed = dict(json.loads(self.read(manifest.path))["files"])
        return [manifest, *(HashedFile(f"{folder}/{file}", str(digest)) for file, digest in listed.items())]

    @cached_property
    def evaluator(self) -> Evaluator:
        return _QuickEvaluator(self.read, self.paths)

    def where(self, path: str, line: int | None = None) -> str:
        return f"{self.name}/{path}:{line}" if line else f"{self.name}/{path}"

    def read(self, path: str) -> bytes:
        file = self._file(path)
        if file.stat().st_size > MAX_FILE_BYTES:
            raise UserError(
                f"this file is larger than {MAX_FILE_BYTES >> 30} GiB.", RESTORE, self.where(path)
            )
        return file.read_bytes()

    def sha256(self, path: str) -> str | None:
        """None for anything but a file of the site."""
        if path in self.paths and path not in self._hashes:
            self._hashes[path] = sha256(self.folder / path)
        return self._hashes.get(path)

    def check_no_pointers(self, hashes: Mapping[str, str]) -> None:
        """`hashes` are the recorded ones, by path. A pointer that the build itself published is no damage."""
        changed = [path for path in hashes if path in self.paths and self.sha256(path) != hashes[path]]
        pointers = [path for path in changed if git_leftovers.is_pointer(self.folder / path)]
        if pointers:
            others = f" Other files like it: {len(pointers) - 1:,}." if len(pointers) > 1 else ""
            raise CheckFailed(git_leftovers.POINTER + others, git_leftovers.FETCH, self.where(pointers[0]))

    def _file(self, path: str) -> Path:
        if path not in self.paths:
            raise CheckFailed(f'"{path}" is not a file of the site.', RESTORE)
        return self.folder / path


def read_trail(file: Path, where: str = "") -> Trail:
    where = where or str(file)
    if not file.is_file() or file.stat().st_size > MAX_TRAIL_BYTES:
        raise UserError(f"this is not a file of at most {MAX_TRAIL_BYTES >> 30} GiB.", RESTORE, where)
    try:
        document = json.loads(file.read_bytes(), object_pairs_hook=_interned)
    except (ValueError, RecursionError) as error:
        git_leftovers.refuse(file.read_bytes(), where)
        raise UserError(f"this is not JSON ({error}).", RESTORE, where) from error
    version = document.get("format") if isinstance(document, dict) else None
    if isinstance(version, int) and version > trail_file.FORMAT:
        what = (
            f"this trail is in format {version}, and this benchtrail reads up to format {trail_file.FORMAT}."
        )
        raise UserError(what, "Upgrade benchtrail.", where)
    if version != trail_file.FORMAT or not isinstance(document.get("values"), list):
        raise UserError(
            "this has no format number and values, so benchtrail did not write it.", RESTORE, where
        )
    rule = document.get("superseding", 1)
    if rule not in range(1, superseding.RULE + 1):
        raise UserError(
            "its runs were chosen by a rule that is not known here.", "Upgrade benchtrail.", where
        )
    entries = []
    for index, fields in enumerate(document["values"]):
        try:
            entries.append(codec.decode(TrailEntry, fields))
        except BadField as error:
            located = BadField(error.problem, "values", index, *error.path)
            raise UserError(f"{located}.", RESTORE, where) from error
    return Trail(entries, rule)


def _interned(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # Paths and hashes recur in thousands of entries.
    fields = {}
    for key, item in pairs:
        fields[key] = sys.intern(item) if type(item) is str else item
    return fields
