"""Hashes of everything that a build reads. Only content counts, never the time of a change."""

from __future__ import annotations

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from benchtrail.hashing import sha256

_PACKAGE = Path(__file__).parents[2]


def of_paths(paths: Iterable[Path]) -> str:
    """Covers the names and content of these files and folders, and which of them do not exist."""
    digest = hashlib.sha256()
    for path in paths:
        digest.update(b"\n")
        for name, content in _walk(str(path), ""):
            digest.update(os.fsencode(f"{name}\0{content}\0"))
    return digest.hexdigest()


@cache
def of_code() -> str:
    """Covers this package, Python, and the version of everything else that is installed."""
    installed: set[str] = set()
    for folder in sys.path:
        with suppress(OSError):
            installed.update(path.name for path in Path(folder).glob("*.*-info"))
    # In a checkout, the simulator's scripts lie beside the source root.
    package = of_paths([_PACKAGE, _PACKAGE.parent.parent / "sim"])
    summary = "\n".join([package, sys.version, *sorted(installed)])
    return hashlib.sha256(os.fsencode(summary)).hexdigest()


def _walk(path: str, name: str) -> Iterator[tuple[str, str]]:
    try:
        if os.path.isdir(path):  # noqa: PTH112
            yield name, "folder"
            for child in sorted(os.listdir(path)):  # noqa: PTH208
                if child != "__pycache__":
                    yield from _walk(f"{path}/{child}", f"{name}/{child}")
        elif os.path.isfile(path):  # noqa: PTH113
            yield name, sha256(path)
    except OSError as error:
        yield name, f"error {error.errno}"
