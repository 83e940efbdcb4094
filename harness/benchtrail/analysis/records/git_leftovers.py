"""What git can leave in place of a file: a pointer of Git LFS, or both sides of a merge."""

from __future__ import annotations

import re
from pathlib import Path

from benchtrail.errors import UserError

POINTER = "this is a Git LFS pointer, and not the file that it stands for."
FETCH = "Fetch the files with git lfs install and git lfs pull. In GitHub Actions, check out with lfs: true."

_POINTER_START = b"version https://git-lfs.github.com/spec/"
# A line of "=======" alone could be what underlines a title.
_CONFLICT_MARKER = re.compile(rb"(?:^|\r|\A\xef\xbb\xbf)(?:<{7}|>{7})(?![<>])", re.MULTILINE)
_MERGE_BY_HAND = "Keep the lines that are right, and delete the others and the markers."
_TAKE_ONE_SIDE = "Take one side whole, with git checkout --ours or --theirs. Do not combine the two by hand."


def is_pointer(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(len(_POINTER_START)) == _POINTER_START


def refuse(data: bytes, where: str, *, kept_by_hand: bool = False) -> None:
    """Raises if git left these bytes in place of the file. In one that is kept by hand, one marker may be left."""
    if data.startswith(_POINTER_START):
        raise UserError(POINTER, FETCH, where)
    has_markers = [marker in data for marker in (b"<<<<<<<", b">>>>>>>")]
    could_conflict = any(has_markers) if kept_by_hand else all(has_markers)
    if could_conflict and (marker := _CONFLICT_MARKER.search(data)):
        line = len(data[: marker.end()].splitlines())
        raise UserError(
            "this file has git conflict markers, from a merge that was not finished.",
            _MERGE_BY_HAND if kept_by_hand else _TAKE_ONE_SIDE,
            f"{where}:{line}",
        )
