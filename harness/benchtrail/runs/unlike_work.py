"""Ways in which two runs did not do the same work, so that a change between them may have another cause."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from benchtrail.analysis import pooling, verdicts
from benchtrail.analysis.operations import apply
from benchtrail.analysis.value import Value
from benchtrail.runs.labels import Text
from benchtrail.runs.run import Run

_TOLERANCE = 3.0
"""Percent by which lengths may differ: prompts are sized to within a token or two."""


@dataclass(frozen=True)
class Difference:
    code: str
    words: str
    baseline: Value | Text
    other: Value | Text


def differences(baseline: Run, other: Run) -> Iterator[Difference]:
    for name, words in (
        ("prompt_tokens", "The prompt lengths differ"),
        ("output_tokens", "The output lengths differ"),
    ):
        before, after = baseline.value(f"{name}.mean"), other.value(f"{name}.mean")
        change = apply("change", before, after)
        if not change.missing and verdicts.judge(change, "", _TOLERANCE) != verdicts.UNCHANGED:
            yield Difference(name, words, before, after)
    for name in ("concurrency", "rate"):
        if baseline.labels.get(name) != other.labels.get(name):
            levels = (run[name] if name in run.labels else Text("none") for run in (baseline, other))
            yield Difference(name, f"The {name} differs", *levels)
    # The surest sign that both runs have decides, since one file can go by two names.
    for path in ("weights.sha256", "weights.revision", "engine.model"):
        if (first := _fact(baseline, path)) and (second := _fact(other, path)):
            if first != second:
                yield Difference(
                    "weights", "The weights differ", _weights(baseline, path), _weights(other, path)
                )
            break
    if (first := _host(baseline)) and (second := _host(other)) and first != second:
        yield Difference("host", "The hosts differ", Text(first), Text(second))
    if baseline.origin != other.origin:
        yield Difference("origin", "The origins differ", Text(baseline.origin), Text(other.origin))


def _weights(run: Run, path: str) -> Text:
    name = _fact(run, "weights.name") or _fact(run, "engine.model")
    return Text(name if path == "engine.model" else f"{name}@{_fact(run, path)[:8]}")


def _host(run: Run) -> str:
    cores = _fact(run, "host.cores")
    gpus = (_fact(run, f"host.gpus.{index}.name") for index in range(16))
    return ", ".join(filter(None, [_fact(run, "host.cpu"), cores and f"{cores} cores", *gpus]))


def _fact(run: Run, path: str) -> str:
    return str(pooling.fact(run.stored[0], path) or "") if run.stored else ""
