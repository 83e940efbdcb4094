"""What each worker of a cluster did in a run, for the run's page."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from benchtrail.analysis.records.observed import WorkerLoad
from benchtrail.report.authoring.templating import render


@dataclass(frozen=True)
class _Column:
    heading: str
    unit: str


_COLUMNS = (
    _Column("Requests", ""),
    _Column("Share", "%"),
    _Column("CPU", "%"),
    _Column("Lag p99", "ms"),
    _Column("Longest lag", "ms"),
    _Column("Clock uncertainty", "ms"),
    _Column("Clock drift", "ppm"),
)


def workers_table(workers: Sequence[WorkerLoad]) -> Markup:
    if not workers:
        return Markup()
    total = sum(worker.requests or 0 for worker in workers)
    return render(
        "workers.html", columns=_COLUMNS, rows=[(worker, _figures(worker, total)) for worker in workers]
    )


def _figures(worker: WorkerLoad, total: int) -> list[str]:
    """One for each column, and empty where the worker has none."""
    clock = worker.clock
    requests = None if worker.samples_gpus else worker.requests
    share = None if requests is None or not total else 100 * requests / total
    drift = ""
    if clock and clock.drift_ppm is not None:
        drift = f"{clock.drift_ppm:z,.0f} ± {clock.drift_uncertainty_ppm or 0:,.0f}".replace("-", "−")
    return [
        _figure(requests, ","),
        _figure(share, ".1f"),
        _figure(worker.cpu_percent, ".0f"),
        _figure(worker.loop_lag_p99_ms, ",.2f"),
        _figure(worker.loop_lag_max_ms, ",.2f"),
        _figure(clock.most_error_ms if clock else None, ",.2f"),
        drift,
    ]


def _figure(number: float | None, spelling: str) -> str:
    return "" if number is None else format(number, spelling)
