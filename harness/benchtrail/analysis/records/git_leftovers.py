"""What git can leave in place of a file: a pointer of Git LFS, or both sides of a merge."""

from __future__ import annotations

import re
from pathlib import Path

from benchtrail.errors import UserError

POINTER = "this is a Git LFS pointer, and not the file that it stands for."
FETCH = "Fetch the files with git lfs install and git lfs pull. In GitHub Actions, check out with lfs: true."

_POINTER_START = b"version https://git-lfs.github.com/spec/"
_CONFLICT_START = re.compile(rb"^<{7}(?: |\r?$)", re.M)


def is_pointer(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(len(_POINTER_START)) == _POINTER_START


def refuse(data: bytes, where: str) -> None:
    """Raises if git left these bytes in place of the file."""
    if data.startswith(_POINTER_START):
        raise UserError(POINTER, FETCH, where)
    if (marker := _CONFLICT_START.search(data)) and b"\n>>>>>>>" in data:
        line = data.count(b"\n", 0, marker.start()) + 1
        raise UserError(
            "this file has git conflict markers, from a merge that was not finished.",
            "Take one side whole, with git checkout --ours or --theirs. Do not combine the two by hand.",
            f"{where}:{line}",
        )
