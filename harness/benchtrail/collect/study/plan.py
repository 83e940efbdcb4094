"""Which runs a study makes, in what order, and which of them are done already."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from benchtrail.collect.load.workload import Level, Workload
from benchtrail.collect.study.reader import Entry, Study
from benchtrail.errors import UserError, suggest
from benchtrail.runs import labels as label_rules
from benchtrail.runs import redact
from benchtrail.runs.stored import StoredRun
from benchtrail.runs.writer import new_id

MAX_RUNS = 100_000

# These keys choose what is run or how it is reached, and do not change what a run measures.
_INCIDENTAL = {"repeats", "workloads", "extends", "ready_timeout", "headers", "api_key_env", "ca"}


@dataclass(frozen=True)
class Step:
    """One run."""

    labels: dict[str, object]
    """All but `study`, `profile` and `repeat`."""
    workload: Workload
    level: Level
    digest: str
    """Of everything that was asked for, so that a changed profile or workload does not count as done."""


@dataclass(frozen=True)
class Launch:
    entry: Entry
    repeat: int
    attempt: str
    steps: list[Step]


@dataclass
class Plan:
    study: str
    entries: list[Entry]
    baseline: str | None
    launches: list[Launch] = field(default_factory=list)
    done: list[StoredRun] = field(default_factory=list)
    """The runs that a resumed study keeps."""


def make_plan(name: str, study: Study, only: Sequence[str] = (), earlier: Sequence[StoredRun] = ()) -> Plan:
    """`earlier` are the stored runs to resume from, oldest first."""
    for pattern in only:
        if not any(entry.matches(pattern) for entry in study.entries):
            known = [name for entry in study.entries for name in (entry.name, entry.family)]
            raise UserError(f'there is no profile "{pattern}".', suggest(pattern, known), "--only")
    entries = [entry for entry in study.entries if not only or any(map(entry.matches, only))]
    # Its answers must be there before any are compared with them.
    references = {entry.profile.guards.reference for entry in entries}
    entries.sort(key=lambda entry: entry.name not in references)
    plan = Plan(name, entries, study.baseline or None)

    fresh, steps, total = new_id(), {}, 0
    for entry in entries:
        steps[entry.name] = _steps(entry)
        if (total := total + len(steps[entry.name]) * entry.profile.repeats) > MAX_RUNS:
            raise UserError(f"This study makes more than {MAX_RUNS:,} runs.", "Split it, or use --only.")
    attempts = {
        profile: run.manifest.attempt for run in earlier for profile in planned(run).get("profiles", ())
    }
    finished = {
        (run.manifest.attempt, planned(run).get("digest"), run.labels.get("repeat")): run
        for run in earlier
        if not run.superseded and run.status != "stopped" and not run.manifest.observed.get("blocked")
    }
    for repeat in range(1, max(entry.profile.repeats for entry in entries) + 1):
        # Every other round runs backwards, so that a steady drift cancels out over two.
        for entry in entries if repeat % 2 else reversed(entries):
            if repeat <= entry.profile.repeats:
                attempt = attempts.get(entry.name, fresh)
                found = [
                    (step, finished.get((attempt, step.digest, str(repeat)))) for step in steps[entry.name]
                ]
                plan.done += [run for _, run in found if run]
                if left := [step for step, run in found if not run]:
                    plan.launches.append(Launch(entry, repeat, attempt, left))
    return plan


def planned(run: StoredRun) -> dict[str, Any]:
    """What a run's manifest says of the plan that it was part of."""
    found: dict[str, Any] = run.facts.get("plan") or {}
    return found


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(redact.tree(value), sort_keys=True, default=str).encode()).hexdigest()[
        :16
    ]


def _steps(entry: Entry) -> list[Step]:
    profile = digest(entry.profile.model_dump(mode="json", exclude=_INCIDENTAL, exclude_defaults=True))
    steps = []
    for name, workload in entry.workloads.items():
        for level in workload.levels():
            labels = {"workload": name, **entry.profile.labels, **level.labels}
            asked = [entry.name, profile, label_rules.describe(labels), level.settings]
            steps.append(Step(labels, workload, level, digest(asked)))
    return steps
