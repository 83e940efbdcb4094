"""Which of a study's runs are current, and which a newer one has replaced."""

from __future__ import annotations

from benchtrail.runs import identity
from benchtrail.runs.disk.stored import StoredRun


def mark(runs: list[StoredRun]) -> None:
    """`runs` are oldest first."""
    by_work: dict[object, list[StoredRun]] = {}
    for run in runs:
        by_work.setdefault(identity.key(run.manifest, identity.SUPERSEDING), []).append(run)
    for alike in by_work.values():
        newest = alike[-1].manifest.attempt
        # Within an attempt, a repeat that was resumed replaces the one that was cut short.
        kept = {run.labels.get("repeat"): run for run in alike if run.manifest.attempt == newest}
        for run in alike:
            run.superseded = kept.get(run.labels.get("repeat")) is not run
