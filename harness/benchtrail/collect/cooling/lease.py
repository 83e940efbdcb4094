"""Borrows a slot's airflow setting. The earlier one is on disk first, so that even `kill -9` cannot lose it."""

from __future__ import annotations

import hashlib
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from benchtrail.collect import signals
from benchtrail.collect.cooling.redfish import Bmc, Setting
from benchtrail.errors import CheckFailed, UserError

_RETRY_AFTER_S = (0, 0.5, 2)


def _folder() -> Path:
    # Not under data/, which is published, and not in the project, since `cool` runs from anywhere.
    return platformdirs.user_state_path("benchtrail")


def saved_settings() -> list[Path]:
    """Of slots that are borrowed right now, or were never given back."""
    return sorted(_folder().glob("airflow-*.json"))


@contextmanager
def restoring(bmc: Bmc, slot: int, say: Callable[[str], None]) -> Iterator[Setting]:
    """Gives the earlier setting, and restores it however the block ends."""
    with _exclusive(bmc, slot) as path:
        if (earlier := _load(path)) is not None:
            say(f"Slot {slot} was never restored after its last use. It goes back to {earlier} this time.")
        else:
            earlier = bmc.slot(slot).setting
            _save(path, earlier)
        try:
            yield earlier
        finally:
            _put_back(bmc, slot, earlier, path)
            say(f"The airflow of slot {slot} is back at {earlier}.")


def restore(bmc: Bmc, slot: int) -> Setting | None:
    """Finishes what a killed process could not. None if it left nothing to do."""
    with _exclusive(bmc, slot) as path:
        if (earlier := _load(path)) is not None:
            _put_back(bmc, slot, earlier, path)
        return earlier


def _put_back(bmc: Bmc, slot: int, earlier: Setting, path: Path) -> None:
    with signals.ignored():
        for pause in _RETRY_AFTER_S:
            time.sleep(pause)
            try:
                if bmc.slot(slot).setting != earlier:
                    bmc.set(slot, earlier)
            except UserError as error:
                failure = error
            else:
                path.unlink(missing_ok=True)
                return
    raise CheckFailed(
        f"The airflow of slot {slot} could not be put back to {earlier}. {failure.what}",
        f"The setting is saved. Restore it with: benchtrail cool --bmc ADDRESS --slot {slot} --restore",
    )


@contextmanager
def _exclusive(bmc: Bmc, slot: int) -> Iterator[Path]:
    name = f"airflow-{hashlib.sha256(bmc.url.encode()).hexdigest()[:16]}-slot{slot}"
    _folder().mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(_folder() / f"{name}.lock", blocking=False).acquire()
    except Timeout as error:
        raise CheckFailed(
            f"Another benchtrail process controls the airflow of slot {slot}.", "End that one first."
        ) from error
    with lock:
        yield _folder() / f"{name}.json"


def _save(path: Path, setting: Setting) -> None:
    temporary = path.with_suffix(".new")
    with temporary.open("w", encoding="utf-8") as file:
        json.dump(asdict(setting), file)
        file.flush()
        os.fsync(file.fileno())
    temporary.replace(path)


def _load(path: Path) -> Setting | None:
    try:
        return Setting(**json.loads(path.read_bytes()))
    except FileNotFoundError:
        return None
    except (ValueError, TypeError) as error:
        remedy = "Set the slot as you want it on the BMC, and remove this file."
        raise UserError("this saved airflow setting cannot be read.", remedy, str(path)) from error
