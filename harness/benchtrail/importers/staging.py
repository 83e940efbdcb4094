"""An import is written aside and moved in at the end, so that a failed one leaves `data/` as it was."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from benchtrail.scratch import scratch_folder

_PREFIX = ".importing-"


@contextmanager
def staged(data: Path) -> Iterator[Path]:
    """Gives a folder to be filled like `data/`."""
    with ExitStack() as cleanup:
        _make_folder(data, cleanup)
        _clear_half_moved(data)
        with scratch_folder(data, _PREFIX) as folder:
            yield folder
            _move_in(folder, data, cleanup)


def _move_in(folder: Path, data: Path, cleanup: ExitStack) -> None:
    # A table that is written over cannot be taken back, so tables go last.
    paths = sorted(folder.glob("*/*/*"), key=lambda path: (path.parent.name == "tables", path))
    attributes = folder / ".gitattributes"
    if attributes.exists() and not (data / attributes.name).exists():
        paths.insert(0, attributes)
    with ExitStack() as undo:
        for path in paths:
            target = data / path.relative_to(folder)
            _make_folder(target.parent, cleanup)
            if target.exists():
                undo.pop_all()
            else:
                undo.callback(_remove, target)
            shutil.move(path, target)
        undo.pop_all()


def _make_folder(folder: Path, cleanup: ExitStack) -> None:
    """A folder that is made here goes again if it stays empty."""
    if not folder.exists():
        _make_folder(folder.parent, cleanup)
        folder.mkdir()
        cleanup.callback(_remove_if_empty, folder)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _clear_half_moved(data: Path) -> None:
    """An older benchtrail moved each part in under a hidden name, where a killed import left it."""
    for pattern in (f"*/runs/{_PREFIX}*", f"*/tables/{_PREFIX}*.[ct]sv", f"{_PREFIX}.gitattributes"):
        for path in data.glob(pattern):
            _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
