"""Results of earlier builds, each under the hash of all that it was made from and of the code that made it."""

from __future__ import annotations

import copy
import gzip
import hashlib
import json
import re
import secrets
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchtrail.report.files import fingerprint, full_disk

FOLDER = Path(".cache", "benchtrail")
_ENTRY = re.compile(r"[a-z]+-[0-9a-f]{64}(\.[0-9a-f]{8})?")


@dataclass
class _State:
    used: set[str] = field(default_factory=set)
    found_disk_full: bool = False


class Cache:
    """An entry that is missing, damaged or cannot be written is simply made again. No folder, no cache."""

    def __init__(self, folder: Path | None = None, *, keeps_unused: bool = False) -> None:
        self.folder = folder
        self._keeps_unused = keeps_unused
        self.own_keys: set[str] = set()
        """Those that were asked for through this object."""
        self._state = _State()

    @property
    def found_disk_full(self) -> bool:
        return self._state.found_disk_full

    def part(self) -> Cache:
        """The same cache, with `own_keys` of its own."""
        part = copy.copy(self)
        part.own_keys = set()
        return part

    def key(self, kind: str, *inputs: object) -> str:
        made_from = json.dumps([fingerprint.of_code(), *inputs])
        key = f"{kind}-{hashlib.sha256(made_from.encode()).hexdigest()}"
        self.keep([key])
        return key

    def keep(self, keys: Iterable[str]) -> None:
        """Spares these from `prune`."""
        for key in keys:
            self.own_keys.add(key)
            self._state.used.add(key)

    def get(self, key: str) -> Any:
        """What was put there, or None."""
        content = self.get_bytes(key)
        return json.loads(content) if content else None

    def put(self, key: str, content: object) -> None:
        if self.folder:
            self.put_bytes(key, json.dumps(content).encode(), compression=1)

    def get_bytes(self, key: str) -> bytes | None:
        """The checksum of gzip and the key inside guard against damage."""
        if not self.folder:
            return None
        try:
            entry = gzip.decompress((self.folder / key).read_bytes())
        except (OSError, EOFError, zlib.error):
            return None
        own_key, _, content = entry.partition(b"\n")
        return content if own_key == key.encode() else None

    def put_bytes(self, key: str, content: bytes, compression: int = 0) -> None:
        if not self.folder:
            return
        temporary = self.folder / f"{key}.{secrets.token_hex(4)}"
        ignore_file = self.folder / ".gitignore"
        try:
            # A full disk may have left it empty.
            if not ignore_file.is_file() or not ignore_file.stat().st_size:
                self.folder.mkdir(parents=True, exist_ok=True)
                ignore_file.write_text("*\n", encoding="utf-8")
            temporary.write_bytes(gzip.compress(f"{key}\n".encode() + content, compression))
            temporary.replace(self.folder / key)
        except OSError as error:
            self._state.found_disk_full |= bool(full_disk.cause_of(error))
            with suppress(OSError):
                temporary.unlink()

    def has(self, key: str) -> bool:
        return bool(self.folder and (self.folder / key).exists())

    def holds(self, kind: str) -> bool:
        return bool(self.folder and any(self.folder.glob(f"{kind}-*")))

    def prune(self) -> None:
        """Removes what this build had no use for, so that the cache stays the size of one site."""
        if not self.folder or self._keeps_unused:
            return
        for path in self.folder.glob("*-*"):
            if _ENTRY.fullmatch(path.name) and path.name not in self._state.used:
                with suppress(OSError):
                    path.unlink()
