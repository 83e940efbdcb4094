"""A run's folder as a source of readings."""

from __future__ import annotations

import gzip
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import IO

from benchtrail.analysis.metrics.telemetry import split_view
from benchtrail.analysis.readers.readings import Reading, WrittenNumber
from benchtrail.analysis.readers.requests import requests
from benchtrail.analysis.readers.samples import OwnSamples
from benchtrail.analysis.readers.tables import tables
from benchtrail.analysis.readers.tables.declarations import NO_DECLARATIONS, Declarations
from benchtrail.analysis.readers.telemetry import telemetry_readings
from benchtrail.analysis.readers.telemetry.telemetry import Telemetry
from benchtrail.analysis.records import codec, paths
from benchtrail.analysis.records.codec import Json
from benchtrail.analysis.records.manifest import Manifest
from benchtrail.analysis.records.provenance import Status
from benchtrail.analysis.records.request import ChunkTimes, Request
from benchtrail.analysis.records.sample import Sample
from benchtrail.errors import UserError

MANIFEST = "run.json"
REQUESTS = "requests.jsonl"
CHUNKS = "chunks.jsonl.gz"
SAMPLES = "samples.jsonl"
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

    def __init__(
        self, path: str, manifest: Manifest, facts: Json, open_file: Callable[[str], IO[bytes]]
    ) -> None:
        """`facts` is the manifest as it was written, for `run.fact()` and the run's page."""
        # The folder names the study, so that a study can be renamed without touching its runs.
        manifest.labels["study"] = paths.source(path).study
        self.path = path
        self.manifest = manifest
        self.labels = {key: str(value) for key, value in manifest.labels.items()}
        self.origin: str = manifest.origin
        self.status: Status = "stopped" if manifest.status == "running" else manifest.status
        self.facts = {**facts, "labels": manifest.labels, "status": self.status}
        self.study_declarations = NO_DECLARATIONS
        """To be set before anything is read."""
        self.parse_line: Callable[[bytes], Json] = json.loads
        self._open = open_file
        self._readings: dict[str, Reading | None] = {}
        self._names: list[str] | None = None

    def has(self, name: str) -> bool:
        return name in self.manifest.files

    def read(self, name: str) -> bytes:
        with self._open(name) as file:
            return file.read()

    def lines(self, name: str) -> Iterator[Json]:
        """The records of a JSON Lines file. A last line cut short by a crash is not a record."""
        if not self.has(name):
            return iter(())
        return map(self.parse_line, self._whole_lines(name))

    def request_records(self) -> Iterator[Request]:
        return (codec.decode(Request, line) for line in self.lines(REQUESTS))

    def chunk_times(self) -> Iterator[ChunkTimes]:
        return (codec.decode(ChunkTimes, line) for line in self.lines(CHUNKS))

    def sample_records(self) -> Iterator[Sample]:
        return (codec.decode(Sample, line) for line in self.lines(SAMPLES))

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
        chunks = self.chunk_times if self.has(CHUNKS) else None
        return requests.Requests(self.request_records, chunks, self.manifest.settings)

    @cached_property
    def samples(self) -> OwnSamples | None:
        return OwnSamples(self.sample_records(), self.manifest.metrics) if self.has(SAMPLES) else None

    @cached_property
    def telemetry(self) -> Telemetry | None:
        if not self.has(TELEMETRY):
            return None
        return Telemetry(
            lambda: map(bytes.decode, self._whole_lines(TELEMETRY)),
            self.requests,
            self.samples,
            self.manifest,
        )

    @cached_property
    def values_table(self) -> tables.Table | None:
        if not self.has(VALUES):
            return None
        return tables.parse(self.read(VALUES), f"{self.path}/{VALUES}", self.study_declarations)

    @cached_property
    def written(self) -> tables.TableRun | None:
        """The figures of an import, as they were written down."""
        if not self.values_table or not self.values_table.runs:
            return None
        return replace(self.values_table.runs[0], of_import=True)

    @cached_property
    def declarations(self) -> Declarations:
        """The study's, with only those units that make a difference to this run, over the run's own."""
        declarations = replace(self.study_declarations, units={})
        if self.study_declarations.units and self.written:
            declarations = self.written.declarations
        directions = {name: metric.better for name, metric in self.manifest.metrics.items()}
        return replace(declarations, own_directions=directions)

    def names(self) -> list[str]:
        if self._names is None:
            with self._readable():
                self._names = self._read_names()
        return list(self._names)

    def reading(self, name: str) -> Reading | None:
        if name not in self._readings:
            with self._readable():
                self._readings[name] = self._read(name)
        return self._readings[name]

    def file_of(self, name: str) -> str | None:
        """The one that `reading` takes it from."""
        if self.written and name in self.written.cells:
            return VALUES
        if self.has(REQUESTS) and name in requests.NAMES:
            return CHUNKS if name in requests.OF_CHUNKS and self.has(CHUNKS) else REQUESTS
        if self.has(SAMPLES) and name in self.manifest.metrics:
            return SAMPLES
        return TELEMETRY if self.has(TELEMETRY) and split_view(name) else None

    def release(self) -> None:
        """Frees what was parsed; it is read again if it is needed again."""
        self._readings.clear()
        for name in ("requests", "samples", "telemetry", "values_table", "written"):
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

    def _read_names(self) -> list[str]:
        names = self.requests.names() if self.requests else []
        if self.samples:
            names += self.samples.names()
        written = self.written.names() if self.written else []
        if self.telemetry:
            names += telemetry_readings.names(self.telemetry)
        return list(dict.fromkeys(names + written))

    def _read(self, name: str) -> Reading | None:
        if self.written and (written := self.written.reading(name)):
            # Another tool's file holds every digit of a float, which is no precision to keep.
            return replace(written, decimals=None) if isinstance(written, WrittenNumber) else written
        if self.requests and (reading := self.requests.reading(name)):
            return reading
        if self.samples and (reading := self.samples.reading(name)):
            return reading
        if self.telemetry:
            return telemetry_readings.reading(self.telemetry, name)
        return None
