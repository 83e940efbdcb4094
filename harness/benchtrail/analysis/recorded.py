"""A run's folder as a source of readings."""

from __future__ import annotations

import gzip
import json
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import IO, Any

from benchtrail.analysis import requests, tables
from benchtrail.analysis.readings import Figure, Reading
from benchtrail.analysis.telemetry import Telemetry
from benchtrail.errors import UserError

MANIFEST = "run.json"
REQUESTS = "requests.jsonl"
CHUNKS = "chunks.jsonl.gz"
TELEMETRY = "telemetry.csv"
VALUES = "values.csv"
"""What an import holds besides per-request records, laid out as a table without labels."""

MAX_LINE_BYTES = 64 * 2**20

_DAMAGE = (
    ValueError,
    TypeError,
    KeyError,
    AttributeError,
    ArithmeticError,
    OSError,
    RecursionError,
    zlib.error,
)


class RecordedRun:
    """Reads its files only when a metric needs them. `open_file` takes a file's name within the run."""

    def __init__(self, path: str, manifest: Mapping[str, Any], open_file: Callable[[str], IO[bytes]]) -> None:
        self.path = path
        self.facts = manifest
        self.labels = {key: str(value) for key, value in manifest["labels"].items()}
        self.origin: str = manifest["origin"]
        self.status: str = manifest["status"]
        self._open = open_file
        self._readings: dict[str, Reading | None] = {}
        self._names: list[str] | None = None

    def has(self, name: str) -> bool:
        return name in self.facts["files"]

    def read(self, name: str) -> bytes:
        with self._open(name) as file:
            return file.read()

    def lines(self, name: str) -> Iterator[dict[str, Any]]:
        """The records of a JSON Lines file. A last line cut short by a crash is not a record."""
        return map(json.loads, self._whole_lines(name) if self.has(name) else ())

    def _whole_lines(self, name: str) -> Iterator[bytes]:
        with self._open(name) as raw, suppress(EOFError):
            stream = gzip.GzipFile(fileobj=raw) if name.endswith(".gz") else raw
            while (line := stream.readline(MAX_LINE_BYTES)).endswith(b"\n"):
                yield line
            if len(line) == MAX_LINE_BYTES:
                raise ValueError(f"a line of {name} is longer than {MAX_LINE_BYTES >> 20} MiB")

    @cached_property
    def requests(self) -> requests.Requests | None:
        if not self.has(REQUESTS):
            return None
        chunks = partial(self.lines, CHUNKS) if self.has(CHUNKS) else None
        return requests.Requests(partial(self.lines, REQUESTS), chunks, self.facts.get("settings"))

    @cached_property
    def telemetry(self) -> Telemetry | None:
        if not self.has(TELEMETRY):
            return None
        return Telemetry(lambda: map(bytes.decode, self._whole_lines(TELEMETRY)), self.requests, self.facts)

    @cached_property
    def _written(self) -> tables.TableRun | None:
        if not self.has(VALUES):
            return None
        return next(iter(tables.parse(self.read(VALUES), f"{self.path}/{VALUES}").runs), None)

    def names(self) -> list[str]:
        if self._names is None:
            with self._readable():
                parts = (self.requests, self.telemetry, self._written)
                self._names = list(dict.fromkeys(name for part in parts if part for name in part.names()))
        return list(self._names)

    def reading(self, name: str) -> Reading | None:
        if name not in self._readings:
            with self._readable():
                self._readings[name] = self._read(name)
        return self._readings[name]

    def release(self) -> None:
        """Frees what was parsed; it is read again if it is needed again."""
        self._readings.clear()
        for name in ("requests", "telemetry", "_written"):
            self.__dict__.pop(name, None)

    @contextmanager
    def _readable(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            raise UserError(
                f"its records cannot be read ({type(error).__name__}: {error}).",
                "Restore the run from version control, or remove its folder.",
                self.path,
            ) from error

    def _read(self, name: str) -> Reading | None:
        if self._written and (written := self._written.reading(name)):
            # Another tool's file holds every digit of a float, which is no precision to keep.
            return replace(written, decimals=None) if isinstance(written, Figure) else written
        if self.requests and (reading := self.requests.reading(name)):
            return reading
        return self.telemetry.reading(name) if self.telemetry else None
