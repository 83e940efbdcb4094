"""`SHA256SUMS`: the hash of every file of a site that shows, explains or stands behind a number."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from benchtrail.report import fingerprint

FILE = "SHA256SUMS"
_COVERED = re.compile(r".*\.html|trail\.json|(data|trail|downloads)/.*|assets/benchtrail/[^/]*")
_LINE = re.compile(r"([0-9a-f]{64})  (.+)")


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


def write(folder: Path) -> None:
    """In the format of `sha256sum`, which can check it too."""
    paths = sorted(filter(_COVERED.fullmatch, files_in(folder)))
    lines = (f"{fingerprint.of_file(f'{folder}/{path}')}  {path}\n" for path in paths)
    (folder / FILE).write_bytes("".join(lines).encode(errors="surrogateescape"))


def parse(data: bytes) -> dict[str, str]:
    """Hashes by path."""
    return {path: digest for digest, path in _LINE.findall(data.decode(errors="surrogateescape"))}
