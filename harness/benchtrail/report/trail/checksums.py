"""The two lists in which a build records the files that it wrote, in the format of `sha256sum`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from benchtrail.hashing import sha256

FILE = "SHA256SUMS"
"""Lists every file that shows, explains or stands behind a number. `verify` checks these."""
OTHERS = "assets/benchtrail/other-files.sha256"
"""Lists the rest, such as the theme and images, so that the next build knows that they are not the user's."""

_CHECKED = re.compile(r".*\.html|trail\.json|(data|trail|downloads|sources)/.*|assets/benchtrail/[^/]*")
_LINE = re.compile(r"([0-9a-f]{64})  ([^\r\n]+)")
_IN_EVERY_SITE = {"trail.json", "assets/benchtrail/benchtrail.css"}


def is_checked(path: str) -> bool:
    return bool(_CHECKED.fullmatch(path))


def files_in(folder: Path) -> Iterator[str]:
    """Every file, by its path within the folder. Links to folders are listed and not followed."""
    pending = [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(folder / prefix) as entries:
            for entry in entries:
                if entry.name == ".git":
                    continue
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{prefix}{entry.name}/")
                else:
                    yield prefix + entry.name


def write(folder: Path, paths: Iterable[str], known: Mapping[str, str]) -> None:
    """`known` are the hashes of the site's files that are not in the folder yet."""
    checked: dict[str, str] = {}
    others: dict[str, str] = {}
    for path in {*paths, *known} - {FILE, OTHERS}:
        hashes = checked if is_checked(path) else others
        hashes[path] = known.get(path) or sha256(f"{folder}/{path}")
    (folder / OTHERS).parent.mkdir(parents=True, exist_ok=True)
    (folder / OTHERS).write_bytes(encode(others))
    checked[OTHERS] = sha256(folder / OTHERS)
    (folder / FILE).write_bytes(encode(checked))


def written_to(folder: Path) -> dict[str, str]:
    """What a build wrote there, with the hashes. Empty for a folder that is not one of our sites."""
    listed = _read(folder / FILE)
    # Other programs write a SHA256SUMS too, and somebody may have made ours again over all their files.
    if not listed.keys() >= _IN_EVERY_SITE:
        listed = {}
    checked = {path: digest for path, digest in listed.items() if is_checked(path)}
    return checked | _read(folder / OTHERS)


def foreign_in(folder: Path) -> set[str]:
    """The files there that no build wrote."""
    return set(files_in(folder)) - written_to(folder).keys() if folder.is_dir() else set()


def encode(hashes: Mapping[str, str]) -> bytes:
    lines = [f"{hashes[path]}  {path}\n" for path in sorted(hashes)]
    return "".join(lines).encode(errors="surrogateescape")


def parse(data: bytes) -> dict[str, str]:
    """Hashes by path."""
    return {path: digest for digest, path in _LINE.findall(data.decode(errors="surrogateescape"))}


def _read(file: Path) -> dict[str, str]:
    return parse(file.read_bytes()) if file.is_file() else {}
