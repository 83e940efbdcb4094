"""Holds a finished run against its SLOs."""

from __future__ import annotations

from benchtrail.analysis.metrics import slo
from benchtrail.analysis.records.settings import LoadSettings
from benchtrail.analysis.values import pooling
from benchtrail.runs import findings
from benchtrail.runs.writer import RunWriter


def report_slos(run: RunWriter, settings: LoadSettings) -> None:
    """A missed SLO is a result and no fault of the measurement, so the run stays `ok`."""
    if not (objectives := slo.recorded(settings)):
        return
    so_far = run.so_far()
    missed = []
    unknown = []
    for objective in objectives:
        value = pooling.metric_value({"op": "metric", "name": objective.name}, [so_far])
        if value.gap:
            unknown.append(f"{objective} cannot be judged. {value.gap.reason}")
        elif not objective.holds(value.require()):
            missed.append(f"{objective} is missed, at {value.text}.")
    if missed:
        run.add_finding(findings.SLO_MISSED, " ".join(missed))
    if unknown:
        run.add_finding(findings.SLO_UNKNOWN, " ".join(unknown))
