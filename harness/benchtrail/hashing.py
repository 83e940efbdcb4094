"""The hash of a file. An unchanged build does little else, so this imports nothing of ours."""

from __future__ import annotations

import hashlib
from pathlib import Path

_BLOCK_BYTES = 2**20


def sha256(path: str | Path) -> str:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path for each of many thousand files is slow)
        digest = hashlib.sha256()
        while block := file.read(_BLOCK_BYTES):
            digest.update(block)
    return digest.hexdigest()


def has_hash(file: Path, expected: str) -> bool:
    """A link has none."""
    return file.is_file() and not file.is_symlink() and sha256(file) == expected
