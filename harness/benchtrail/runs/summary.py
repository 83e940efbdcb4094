"""Which values describe a run: all of them, or the few that head a table."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from benchtrail.analysis import metrics
from benchtrail.analysis.readings import Samples
from benchtrail.runs import labels as label_rules
from benchtrail.runs.run import Run

_HEADLINE = (
    ("output_throughput",),
    ("ttft.p50", "ttft.mean"),
    ("ttft.p99",),
    ("decode_rate.p50", "decode_rate.mean"),
)


def value_names(run: Run) -> list[str]:
    """Every value that a run can be asked for, withheld percentiles included."""
    names: dict[str, None] = {}
    for source in run.sources:
        for name in source.names():
            sampled = isinstance(source.reading(name), Samples)
            if sampled and metrics.lookup(name).kind == "distribution":
                names.update(dict.fromkeys(f"{name}.{statistic}" for statistic in metrics.STATISTICS))
            else:
                names[name] = None
    return list(names)


def headline(runs: Iterable[Run], most: int = 5) -> list[str]:
    """The columns to show first: for each, the best statistic that every usable run has."""
    usable = [run for run in runs if not run.refusal]
    present = [{name for name in value_names(run) if not run.value(name).missing} for run in usable]
    anywhere = set().union(*present)

    def pick(options: Iterable[str]) -> str | None:
        found = [name for name in options if name in anywhere]
        return max(found, key=lambda name: sum(name in names for names in present), default=None)

    columns = [name for options in _HEADLINE if (name := pick(options))]
    if "request_rate" in anywhere and columns:
        return columns[:most]
    for metric in dict.fromkeys(metric for run in usable for metric in run.metrics):
        options = (metric, f"{metric}.p50", f"{metric}.mean")
        written = (
            name for name in sorted(anywhere) if name.startswith(f"{metric}.") and not name.endswith(".n")
        )
        if all(metrics.split(name)[0] != metric for name in columns) and (
            name := pick(options) or pick(written)
        ):
            columns.append(name)
    return columns[:most]


def to_json(run: Run) -> dict[str, Any]:
    """One entry of `benchtrail show --json`."""
    values = {name: run.value(name) for name in value_names(run)}
    return {
        "id": run.id,
        "labels": label_rules.to_json(run.sources[0].labels if len(run.sources) == 1 else run.labels),
        "origin": run.origin,
        "status": run.status,
        "superseded": any(stored.superseded for stored in run.stored),
        "findings": [finding.model_dump() for finding in run.findings],
        "metrics": {
            name: {"value": _plain(value.number), "unit": value.unit, "n": value.count}
            | ({"approximate": True} if value.approximate else {})
            for name, value in values.items()
        },
    }


def _plain(number: float | None) -> float | None:
    return int(number) if number is not None and number % 1 == 0 and abs(number) < 2**53 else number
