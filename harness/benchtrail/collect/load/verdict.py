"""Holds a finished run against its SLOs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from benchtrail.analysis import pooling, slo
from benchtrail.runs.writer import RunWriter


def report_slos(run: RunWriter, settings: Mapping[str, Any]) -> None:
    """A missed SLO is a result and no fault of the measurement, so the run stays `ok`."""
    if not (objectives := slo.recorded(settings)):
        return
    so_far = run.so_far()
    missed, unknown = [], []
    for objective in objectives:
        value = pooling.metric_value({"op": "metric", "name": objective.name}, [so_far])
        if value.gap:
            unknown.append(f"{objective} cannot be judged. {value.gap.reason}")
        elif not objective.holds(value.require()):
            missed.append(f"{objective} is missed, at {value.text}.")
    for code, sentences in (("slo_missed", missed), ("slo_unknown", unknown)):
        if sentences:
            run.note(code, " ".join(sentences))
