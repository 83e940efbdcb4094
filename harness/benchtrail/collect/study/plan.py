"""Which runs a study makes, in what order, and which of them are done already."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from benchtrail.analysis.records.manifest import PlaceInStudy
from benchtrail.collect.load.workload import Level, Workload
from benchtrail.collect.study.file.reader import NamedProfile, StudyDefinition
from benchtrail.errors import UserError, suggest
from benchtrail.runs import identity
from benchtrail.runs.disk.stored import StoredRun
from benchtrail.runs.writer import new_id

MAX_RUNS = 100_000


@dataclass(frozen=True)
class PlannedRun:
    labels: dict[str, object]
    """All but `study`, `profile` and `repeat`."""
    workload: Workload
    level: Level
    digest: str
    """Of everything that was asked for, so that a changed profile or workload does not count as done."""


@dataclass(frozen=True)
class Launch:
    named: NamedProfile
    repeat: int
    attempt: str
    runs: list[PlannedRun]


@dataclass
class Plan:
    study: str
    profiles: list[NamedProfile]
    baseline: str | None
    launches: list[Launch] = field(default_factory=list)
    done: list[StoredRun] = field(default_factory=list)
    """The runs that a resumed study keeps."""


def make_plan(
    name: str, study: StudyDefinition, only: Sequence[str] = (), earlier: Sequence[StoredRun] = ()
) -> Plan:
    """`earlier` are the stored runs to resume from, oldest first."""
    plan = Plan(name, _chosen_profiles(study, only), study.baseline or None)
    planned = _planned_runs(plan.profiles)
    resumable = _Resumable(earlier)
    for repeat, named in _rounds(plan.profiles):
        attempt = resumable.attempt_of(named.name)
        to_measure = []
        for run in planned[named.name]:
            if stored := resumable.find(run, attempt, repeat):
                plan.done.append(stored)
            else:
                to_measure.append(run)
        if to_measure:
            plan.launches.append(Launch(named, repeat, attempt, to_measure))
    return plan


def _chosen_profiles(study: StudyDefinition, only: Sequence[str]) -> list[NamedProfile]:
    profiles = study.profiles
    names = []
    for named in profiles:
        names += [named.name, named.family]
    for pattern in only:
        if not any(named.matches(pattern) for named in profiles):
            raise UserError(f'there is no profile "{pattern}".', suggest(pattern, names), "--only")
    if only:
        profiles = [named for named in profiles if any(map(named.matches, only))]
    # A reference profile's answers must be there before any are compared with them.
    references = {named.profile.guards.reference for named in profiles}
    return sorted(profiles, key=lambda named: named.name not in references)


def _planned_runs(profiles: list[NamedProfile]) -> dict[str, list[PlannedRun]]:
    """Those of one repeat, by profile."""
    planned = {}
    total = 0
    for named in profiles:
        planned[named.name] = list(_runs_of(named))
        total += len(planned[named.name]) * named.profile.repeats
        if total > MAX_RUNS:
            raise UserError(f"This study makes more than {MAX_RUNS:,} runs.", "Split it, or use --only.")
    return planned


def _runs_of(named: NamedProfile) -> Iterator[PlannedRun]:
    profile_digest = identity.profile_digest(named.profile.model_dump(mode="json", exclude_defaults=True))
    for name, workload in named.workloads.items():
        for level in workload.levels():
            labels = {"workload": name, **named.profile.labels, **level.labels}
            digest = identity.plan_digest(named.name, profile_digest, labels, level.settings)
            yield PlannedRun(labels, workload, level, digest)


def _rounds(profiles: list[NamedProfile]) -> Iterator[tuple[int, NamedProfile]]:
    """Every other round runs backwards, so that a steady drift cancels out over two."""
    most_repeats = max(named.profile.repeats for named in profiles)
    for repeat in range(1, most_repeats + 1):
        in_round = [named for named in profiles if repeat <= named.profile.repeats]
        if repeat % 2 == 0:
            in_round.reverse()
        for named in in_round:
            yield repeat, named


class _Resumable:
    """The stored runs that need not be measured again."""

    def __init__(self, earlier: Sequence[StoredRun]) -> None:
        self._new_attempt = new_id()
        self._attempts: dict[str, str] = {}
        self._finished: dict[object, StoredRun] = {}
        for run in earlier:
            manifest = run.manifest
            self._attempts |= dict.fromkeys(manifest.plan.profiles, manifest.attempt)
            if not run.superseded and run.status != "stopped" and not manifest.observed.blocked:
                work = identity.key(manifest, identity.RESUMING)
                self._finished[work, manifest.attempt, run.labels.get("repeat")] = run

    def attempt_of(self, profile: str) -> str:
        return self._attempts.get(profile, self._new_attempt)

    def find(self, run: PlannedRun, attempt: str, repeat: int) -> StoredRun | None:
        would_be = identity.unstored(plan=PlaceInStudy(digest=run.digest))
        return self._finished.get((identity.key(would_be, identity.RESUMING), attempt, str(repeat)))
