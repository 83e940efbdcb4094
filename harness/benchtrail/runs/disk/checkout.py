"""What git can leave in place of a file that an author keeps by hand."""

from __future__ import annotations

import re

from benchtrail.errors import UserError

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
# A line of "=======" alone could be what underlines a title.
_CONFLICT_MARKER = re.compile(rb"(?:^|\r|\A\xef\xbb\xbf)(?:<{7}|>{7})(?![<>])", re.MULTILINE)


def check(data: bytes, where: str) -> None:
    if data.startswith(_LFS_POINTER):
        raise UserError(
            "this is a Git LFS pointer, and not the file itself.", "Fetch the file with: git lfs pull", where
        )
    could_conflict = b"<<<<<<<" in data or b">>>>>>>" in data
    if could_conflict and (marker := _CONFLICT_MARKER.search(data)):
        line = len(data[: marker.end()].splitlines())
        raise UserError(
            "this is a conflict marker, left by a git merge.",
            "Keep the lines that are right, and delete the others and the markers.",
            f"{where}:{line}",
        )
