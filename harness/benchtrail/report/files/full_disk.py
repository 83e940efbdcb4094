"""Tells a full disk from other failures, whichever error it ended up as."""

from __future__ import annotations

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path

from benchtrail.errors import CheckFailed

_CAUSES = {
    errno.ENOSPC: "the disk is full.",
    errno.EDQUOT: "the disk is full: your quota on it is used up.",
    errno.EFBIG: "the disk is full for a file of this size, or ulimit -f forbids one.",
}
_NO_ROOM_BYTES = 2**20


class DiskFull(CheckFailed):
    """`state` says what the failure left behind."""

    def __init__(self, cause: OSError, where: str = "", state: str = "") -> None:
        remedy = f"{state}\nMake room there, and try again.".lstrip()
        super().__init__(_CAUSES[cause.errno or 0], remedy, where or file_of(cause) or _fullest_folder())


def cause_of(error: BaseException | None) -> OSError | None:
    """The system's own error, if this is a full disk that has not been explained as one."""
    while error and not isinstance(error, DiskFull):
        if isinstance(error, OSError) and error.errno in _CAUSES:
            return error
        error = error.__cause__
    return None


def file_of(cause: OSError) -> str:
    """Empty if the system names none. Of a copy it names the source first, which is not where room ran out."""
    return str(cause.filename2 or cause.filename or "")


def _fullest_folder() -> str:
    """A failed write to an open file does not say which file that is."""
    for folder in (Path.cwd(), os.environ.get("TMPDIR", "/tmp")):
        with suppress(OSError):
            if shutil.disk_usage(folder).free < _NO_ROOM_BYTES:
                return str(folder)
    return "this command's output"
