"""Which values describe a run: all of them, or the few that head a table."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import display
from benchtrail.analysis.metrics.telemetry import TELEMETRY_METRICS
from benchtrail.analysis.records import codec
from benchtrail.runs import labels as label_rules
from benchtrail.runs.run import Run, value_names
from benchtrail.runs.selection import Selection

_OF_LOGS = {"duration", *(metric.name for metric in TELEMETRY_METRICS)}
# A column each, filled by the first of its names that the most runs have.
_SERVING = (
    ("output_throughput",),
    ("ttft.p50", "ttft.mean", "e2e.p50", "e2e.mean"),
    ("ttft.p99",),
    ("decode_rate.p50", "decode_rate.mean", "tpot.p50", "tpot.mean"),
    ("gpu_temp.max",),
)
_LOGGED = (
    ("gpu_temp.max",),
    ("gpu_power.mean",),
    ("gpu_util.mean",),
    ("gpu_memory.max",),
    ("thermal_flags",),
)


def headline(runs: Iterable[Run], most: int = 5) -> list[str]:
    """The columns to show first. Only the metrics that it may choose are read, since a soak's are large."""
    usable = [run for run in runs if not run.refusal]
    stored = [run for run in usable if run.stored]
    serving = {run for run in stored if "requests" in run.metrics}
    wanted: list[Sequence[str]] = [*(_SERVING if serving else ())]
    for run in (run for run in usable if run not in serving):
        own = (name for source in run.sources for name in source.names() if not name.endswith(".n"))
        # A log that came with a result brings a dozen metrics, which would crowd out the result's own.
        own = (name for name in own if not run.stored or name not in _OF_LOGS)
        wanted += [_options(name, in_table=not run.stored) for name in own]
    wanted += _LOGGED if len(stored) > len(serving) else ()

    columns: dict[str, None] = {}
    for options in dict.fromkeys(map(tuple, wanted)):
        if len(columns) < most and (name := _most_present(usable, options)):
            columns[name] = None
    return list(columns)


def _options(name: str, *, in_table: bool) -> list[str]:
    metric, statistic = metrics.split(name)
    if metrics.lookup(metric).kind == "single" or (statistic and in_table):
        return [name]
    return [*([metric] if in_table else []), f"{metric}.p50", f"{metric}.mean"]


def _most_present(runs: list[Run], options: Sequence[str]) -> str | None:
    best, most = None, 0
    for name in options:
        knowing = [run for run in runs if metrics.split(name)[0] in run.metrics]
        if (count := sum(not run.value(name).missing for run in knowing)) > most:
            best, most = name, count
        if most == len(runs):
            break
    return best


def telling_labels(runs: Selection) -> list[str]:
    """The labels that tell runs apart, less an import's `model` where its profile says the same."""
    pairs = {(run.labels.get("profile"), run.labels.get("model")) for run in runs}
    repeated = all(run.origin == "imported" for run in runs) and len(pairs) == len(dict(pairs))
    return [name for name in runs.varying if not (name == "model" and repeated)]


def to_json(run: Run) -> dict[str, Any]:
    """One entry of `benchtrail show --json`."""
    values = {name: run.value(name) for name in value_names(run)}
    return {
        "id": run.id,
        "labels": label_rules.to_json(run.sources[0].labels if len(run.sources) == 1 else run.labels),
        "origin": run.origin,
        "status": run.status,
        "superseded": any(stored.superseded for stored in run.stored),
        "findings": [codec.encode(finding) for finding in run.findings],
        "metrics": {
            name: {"value": _plain(value.number), "unit": value.unit, "n": value.count}
            | ({"approximate": True} if value.approximate else {})
            for name, value in values.items()
        },
    }


def _plain(number: float | None) -> float | None:
    return None if number is None else display.plain(number)
