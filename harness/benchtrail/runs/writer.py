"""Writes one run. Records reach the file as they come, and the hashes are taken at the end."""

from __future__ import annotations

import errno
import json
import secrets
import time
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from filelock import FileLock

from benchtrail import __version__
from benchtrail.analysis.recorded import MANIFEST, RecordedRun
from benchtrail.analysis.value import worst
from benchtrail.runs import labels as label_rules
from benchtrail.runs import redact
from benchtrail.runs.manifest import Finding, Manifest, Origin
from benchtrail.runs.stored import LOCK, StoredRun, hash_files, opener, site_path

_GIT_ATTRIBUTES = "# Raw records are hashed, so git must never rewrite their line endings.\n* -text\n"
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


def new_id() -> str:
    """Names a run or an attempt. The random part keeps two harnesses from colliding."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


class _Growing:
    """A file that is readable after every addition. One that does not fit on the disk is taken back."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("ab", buffering=0)
        self._packer = zlib.compressobj(2, wbits=zlib.MAX_WBITS | 16) if path.suffix == ".gz" else None

    def add(self, data: bytes) -> None:
        if self._packer:
            data = self._packer.compress(data) + self._packer.flush(zlib.Z_SYNC_FLUSH)
        self._write(data)

    def close(self) -> None:
        # A gzip file that lacks its trailer still reads, so a full disk need not keep the run unsealed.
        with suppress(OSError):
            if self._packer:
                self._write(self._packer.flush())
        self._file.close()

    def _write(self, data: bytes) -> None:
        if self._file.closed:
            raise OSError(f"{Path(self._file.name).name} could not be written earlier")
        size = self._file.tell()
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError:
            with self._file, suppress(OSError):
                self._file.truncate(size)
            raise


class RunWriter:
    """Leaving the `with` block seals the run: as `stopped`, if an exception ended it.

    `details` are further fields of the manifest. Until then `manifest` may be changed freely.
    """

    def __init__(
        self, data: Path, labels: Mapping[str, object], origin: Origin, attempt: str, **details: Any
    ) -> None:
        texts = {
            name: label_rules.text(labels[name])
            for name in label_rules.ordered_names([dict.fromkeys(labels, "")])
        }
        self.manifest = Manifest(
            id=new_id(),
            attempt=attempt,
            started=f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}",
            labels=label_rules.to_json(texts),
            origin=origin,
            tool={"name": "benchtrail", "version": __version__},
            **details,
        )
        self.status = "ok"
        self.started_ns = time.monotonic_ns()
        """The zero of the run's clock, on `time.monotonic_ns`, which other processes share."""
        self._open: dict[str, _Growing] = {}

        runs = data / label_rules.check_study_name(texts["study"]) / "runs"
        # Built under a hidden name, so that no reader ever finds a run without a manifest.
        self.folder = runs / f".{self.manifest.id}"
        self.folder.mkdir(parents=True)
        if not (attributes := data / ".gitattributes").exists():
            attributes.write_text(_GIT_ATTRIBUTES, encoding="utf-8", newline="\n")
        self.save()
        self.folder = self.folder.rename(runs / self.manifest.id)
        self._lock = FileLock(self.folder / LOCK, thread_local=False)
        self._lock.acquire()

    def now(self) -> int:
        """Microseconds since the run's start."""
        return (time.monotonic_ns() - self.started_ns) // 1000

    def append(self, name: str, records: Iterable[Mapping[str, Any]]) -> None:
        """Adds to a JSON Lines file. Text from outside must have been through `redact` already."""
        if name not in self._open:
            self._open[name] = _Growing(self.folder / name)
        self._open[name].add("".join(f"{_encode(record)}\n" for record in records).encode())

    def write(self, name: str, text: str) -> None:
        """Stores a whole text file, redacted."""
        (self.folder / name).write_bytes(redact.text(text).encode(errors="replace"))

    def note(self, code: str, message: str) -> None:
        """Adds a finding, and leaves the status as it is."""
        if (finding := Finding(code=code, message=message)) not in self.manifest.findings:
            self.manifest.findings.append(finding)

    def fail(self, code: str, message: str) -> None:
        self.status = "failed"
        self.note(code, message)

    def stop(self, code: str, message: str) -> None:
        self.status = worst([self.status, "stopped"])
        self.note(code, message)

    def save(self) -> None:
        """Puts the manifest on disk as it stands, so that a crash keeps what is known so far."""
        temporary = self.folder / f".{MANIFEST}"
        try:
            temporary.write_bytes(Manifest.model_validate(redact.tree(self.manifest.model_dump())).to_bytes())
            temporary.replace(self.folder / MANIFEST)
        finally:
            temporary.unlink(missing_ok=True)

    def so_far(self) -> RecordedRun:
        """What has been written, to be read as if the run had ended well here."""
        facts = self.manifest.model_dump() | {
            "status": "ok",
            "files": [x.name for x in self.folder.iterdir()],
        }
        return RecordedRun(site_path(self.folder), facts, opener(self.folder))

    def close_files(self) -> None:
        while self._open:
            self._open.popitem()[1].close()

    def seal(self) -> StoredRun:
        if self.manifest.status == "running":
            try:
                self.close_files()
                self.manifest = self.manifest.model_copy(
                    update={"status": self.status, "files": hash_files(self.folder)}
                )
                self.save()
            finally:
                self._lock.release()
                (self.folder / LOCK).unlink(missing_ok=True)
        return StoredRun.open(self.folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error is None:
            self.seal()
            return
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            self.stop("disk_full", f"The run could not be written on: {error.strerror}.")
        elif isinstance(error, Exception):
            self.stop("crashed", f"The harness stopped on an error: {error}")
        else:
            self.stop("interrupted", "The run was interrupted.")
        # On a full disk the seal cannot be written either; an unsealed run reads as stopped all the same.
        with suppress(OSError):
            self.seal()
