"""Which weights were measured: a hash where they are on this machine, else a repository's commit."""

from __future__ import annotations

import hashlib
import os
import re
from functools import cache
from pathlib import Path
from typing import Any

from benchtrail.runs.stored import sha256

_SUFFIXES = (".gguf", ".safetensors", ".bin", ".pt", ".pth")
_SHARD = re.compile(r"(.*)-\d{5}-of-(\d{5})\.gguf")


def files_of(name: str | None) -> list[Path]:
    """The files of a model that is on this machine."""
    path = Path(os.path.expanduser(name or ""))  # noqa: PTH111 (Path's own raises for an unknown user)
    if not name or not os.path.exists(path):  # noqa: PTH110 (Path's own raises for a name that is too long)
        return []
    if path.is_dir():
        return sorted(file for file in path.glob("*") if file.suffix in _SUFFIXES and file.is_file())
    if shard := _SHARD.fullmatch(path.name):
        named = (path.with_name(f"{shard[1]}-{n + 1:05}-of-{shard[2]}.gguf") for n in range(int(shard[2])))
        return [file for file in named if file.is_file()]
    return [path] if path.is_file() else []


def describe(files: list[Path]) -> dict[str, Any]:
    """One file has the hash that `sha256sum` prints; several have the hash of its listing of them."""
    stats = {file: file.stat() for file in files}
    digests = {file: _hash(file.resolve(), stat.st_size, stat.st_mtime_ns) for file, stat in stats.items()}
    listing = "".join(f"{digest}  {file.name}\n" for file, digest in digests.items())
    several = len(files) > 1
    return {
        "name": files[0].absolute().parent.name if files[0].suffix != ".gguf" and several else files[0].name,
        "sha256": hashlib.sha256(listing.encode()).hexdigest() if several else digests[files[0]],
        "bytes": sum(stat.st_size for stat in stats.values()),
    }


def are_weights(files: list[Path]) -> bool:
    """For a path that a server named, which must not make the harness publish the hash of any other file."""
    return all(file.suffix in _SUFFIXES for file in files)


def is_pinned(weights: dict[str, Any]) -> bool:
    """A branch or a tag can move, so only a commit pins."""
    return "sha256" in weights or bool(re.fullmatch(r"[0-9a-f]{40,64}", weights.get("revision", "")))


@cache
def _hash(file: Path, size: int, modified: int) -> str:
    return sha256(file)
