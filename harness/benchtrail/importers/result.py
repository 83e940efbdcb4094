"""What every format is read into: one run's worth of another tool's file."""

from __future__ import annotations

import hashlib
import itertools
import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any

from pydantic import Field

from benchtrail.analysis import metrics
from benchtrail.analysis.records.provenance import Status
from benchtrail.analysis.records.request import ChunkTimes, Request
from benchtrail.analysis.records.system import EngineFacts, Host, Weights
from benchtrail.importers.source_file import SourceFile
from benchtrail.runs import findings, redact
from benchtrail.runs import labels as label_rules
from benchtrail.runs.findings import FindingKind

# The upper limits admit nanoseconds since 1970, and keep NaN and infinity out of the records.
Amount = Annotated[float, Field(ge=0, le=1e19)]
Count = Annotated[int, Field(ge=0, le=10**19)]
Epoch = Annotated[float, Field(ge=0, le=1e11)]

EMPTY_REPLY = "The reply was empty."
_MOST_CHARACTERS = 200


@dataclass(frozen=True)
class Period:
    """When a run took place. Its start is the zero of the records' clock."""

    start: datetime
    """Without a zone where the tool wrote local time."""
    seconds: float
    rough: bool = False


@dataclass
class Result:
    tool: str
    sources: list[SourceFile]
    fingerprints: list[str]
    """Of the parts of files that it was read from, so that a file that has grown adds only what is new."""
    labels: dict[str, str] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    """The tool's own, under its own names."""
    host: Host = field(default_factory=Host)
    engine: EngineFacts = field(default_factory=EngineFacts)
    weights: Weights = field(default_factory=Weights)
    requests: list[Request] = field(default_factory=list)
    chunks: list[ChunkTimes] = field(default_factory=list)
    values: dict[tuple[str, str], list[float]] = field(default_factory=dict)
    """The columns of values.csv, by name and unit."""
    claimed: dict[str, float | None] = field(default_factory=dict)
    """The tool's own figures, to be checked against those that its records give."""
    findings: dict[FindingKind, str] = field(default_factory=dict)
    status: Status = "ok"
    period: Period | None = None
    measured: str = ""
    telemetry: list[dict[str, float]] = field(default_factory=list)
    logs: list[SourceFile] = field(default_factory=list)
    attempt: str = ""
    """Set where it joins an earlier import's repeats."""

    def label(self, **labels: object) -> None:
        for name, value in labels.items():
            if value is not None and (text := one_line(label_rules.text(value))):
                self.labels[name] = text

    def label_model(self, model: str | None) -> None:
        self.label(profile=short_name(model or "") or self.tool.split()[0], model=model)

    def label_foreign(self, labels: Mapping[str, object]) -> None:
        """Labels that were named in another tool, where any name will do."""
        for written, value in labels.items():
            name = re.sub(r"\W+", "_", written.lower()).strip("_")[:50]
            taken = name in ("study", "table", "id", "repeat") or name in metrics.METRICS
            if name and redact.tree({written: value}) != {written: redact.HIDDEN}:
                self.label(**{f"given_{name}" if taken or name[0].isdigit() else name: value})

    def put(self, name: str, *numbers: float | None, unit: str | None = None) -> None:
        """A figure, or samples. With no plausible one, the value is missing whatever the records say."""
        metric, statistic = metrics.split(name)
        unit = "" if statistic == "n" else metrics.lookup(metric).unit if unit is None else unit
        self.values[name, unit or "count"] = [
            x for x in numbers if x is not None and (x == 0 or 1e-20 < x < 1e20)
        ]

    def put_statistics(
        self, metric: str, statistics: Mapping[str, float | None], count: int | None, unit: str | None = None
    ) -> None:
        """Tools write zeros where they had no samples, and no real time or rate is zero."""
        known = {name: x for name, x in statistics.items() if x and x > 0 and math.isfinite(x)}
        if count == 0 or not known.keys() - {"stdev"}:
            return
        for statistic, number in known.items():
            if metrics.is_statistic(statistic):
                self.put(f"{metric}.{statistic}", number, unit=unit)
        if count is not None:
            self.put(f"{metric}.n", count)

    def put_counts(self, good: int, failed: int | None) -> None:
        self.put("requests", good)
        if failed is not None:
            self.put("errors", failed)
            self.put("error_rate", 100 * failed / (good + failed) if good + failed else None)
        self._judge(good, failed or 0)

    def add_request(self, request: Request, error: str | None, gaps_in_seconds: Sequence[float] = ()) -> None:
        """A reply with no token is a failure, whatever the tool counted it as."""
        request.id = len(self.requests)
        self.requests.append(request)
        if not error and (request.output_tokens == 0 or request.last is None):
            error = EMPTY_REPLY
        if error:
            # Tools store a traceback, whose last line is the cause.
            request.error = one_line(error.strip().rpartition("\n")[2]) or "The request failed."
            request.first = request.first_answer = request.last = None
        elif gaps_in_seconds and request.first is not None:
            elapsed = itertools.accumulate(gaps_in_seconds, initial=0.0)
            times = [request.first + microseconds(seconds) for seconds in elapsed]
            self.chunks.append(ChunkTimes(request.id, times))

    def judge_requests(self) -> None:
        errors = [request.error for request in self.requests if request.measured]
        good, empty = errors.count(None), errors.count(EMPTY_REPLY)
        if empty:
            self.findings[findings.EMPTY_REPLIES] = (
                f"{empty} of {len(errors)} requests came back with no token. They count as failed here."
            )
        if not good or len(errors) > good + empty:
            self._judge(good, len(errors) - good)

    def _judge(self, good: int, failed: int) -> None:
        if not good:
            self.status, self.findings[findings.ERRORS] = "failed", "No request succeeded."
        elif failed:
            self.findings[findings.ERRORS] = f"{failed} of {good + failed} requests failed."


def fingerprint(part: object) -> str:
    return hashlib.sha256(json.dumps(part, sort_keys=True).encode()).hexdigest()[:32]


def microseconds(seconds: float) -> int:
    return round(seconds * 1e6)


def short_name(model: str) -> str:
    return re.split(r"[/\\]", redact.text(model).rstrip("/\\"))[-1].removesuffix(".gguf")


def lengths_name(prompt: float | None, output: float | None) -> str | None:
    """A workload's name, as a measured run would have it."""
    return f"in{prompt:.0f}-out{output:.0f}" if prompt and output else None


def one_line(text: str) -> str:
    """Redacted, and short enough for a label or a setting."""
    line = " ".join(redact.tree(text, hosts=True).encode(errors="replace").decode().split())
    return line if len(line) <= _MOST_CHARACTERS else f"{line[: _MOST_CHARACTERS - 1]}…"


def scalars(fields: Mapping[str, object]) -> dict[str, Any]:
    """The entries that a manifest can hold."""
    return {
        key[:_MOST_CHARACTERS]: one_line(value) if isinstance(value, str) else value
        for key, value in list(fields.items())[:500]
        if (isinstance(value, str) and value)
        or isinstance(value, int)
        or (isinstance(value, float) and math.isfinite(value))
    }
