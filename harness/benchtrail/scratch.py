"""Hidden folders in which a command prepares its output, and the clearing of those that a killed one left."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# filelock is imported where it is used, since an unchanged build needs no lock and should not wait for it.

_WORK = "new"
_LOCK = "lock"


@contextmanager
def scratch_folder(parent: Path, prefix: str) -> Iterator[Path]:
    """An empty folder below `parent`, so that its files can be moved into place without being copied."""
    from filelock import FileLock

    clear_abandoned(parent, prefix)
    with (
        tempfile.TemporaryDirectory(prefix=prefix, dir=parent) as name,
        FileLock(Path(name, _LOCK)),
    ):
        work = Path(name, _WORK)
        work.mkdir()
        yield work


def is_locked(lock: Path) -> bool:
    """The system frees a lock however its process ends, `kill -9` included."""
    from filelock import FileLock, Timeout

    if not lock.exists():
        return False
    try:
        with FileLock(lock, blocking=False):
            return False
    except Timeout:
        return True
    except OSError:
        return False


def clear_abandoned(parent: Path, prefix: str) -> None:
    for folder in parent.glob(f"{prefix}*"):
        with suppress(OSError):
            # The name alone proves nothing, so a folder with anything else in it is left alone.
            names = {path.name for path in folder.iterdir()}
            if names <= {_WORK, _LOCK} and not is_locked(folder / _LOCK):
                shutil.rmtree(folder)
