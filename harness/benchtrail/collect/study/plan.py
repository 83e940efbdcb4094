"""Which runs a study makes, in what order, and which of them are done already."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from benchtrail.analysis.records.manifest import PlaceInStudy
from benchtrail.collect.load.workload import Level, Workload
from benchtrail.collect.study.file.reader import NamedProfile, StudyDefinition
from benchtrail.errors import UserError, suggest
from benchtrail.runs import identity
from benchtrail.runs import labels as label_rules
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
    joins: Sequence[StoredRun] = ()
    """The profile's runs that stay current when its attempt is resumed."""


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
    kept = {named.name: resumable.beyond_plan(named, planned[named.name]) for named in plan.profiles}
    for repeat, named in _rounds(plan.profiles):
        attempt = resumable.attempt_of(named.name)
        to_measure = []
        for run in planned[named.name]:
            if stored := resumable.find(run, attempt, repeat):
                plan.done += stored
                kept[named.name] += stored
            else:
                to_measure.append(run)
        if to_measure:
            plan.launches.append(Launch(named, repeat, attempt, to_measure, kept[named.name]))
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
        self._finished: dict[object, list[StoredRun]] = {}
        for run in earlier:
            manifest = run.manifest
            self._attempts |= dict.fromkeys(manifest.plan.profiles, manifest.attempt)
            if not run.superseded and run.is_finished:
                work = identity.key(manifest, identity.RESUMING)
                self._finished.setdefault((work, manifest.attempt, run.labels.get("repeat")), []).append(run)

    def attempt_of(self, profile: str) -> str:
        return self._attempts.get(profile, self._new_attempt)

    def find(self, run: PlannedRun, attempt: str, repeat: int) -> list[StoredRun]:
        """Several, where branches that each made this repeat were merged."""
        would_be = identity.unstored(plan=PlaceInStudy(digest=run.digest))
        return self._finished.get((identity.key(would_be, identity.RESUMING), attempt, str(repeat)), [])

    def beyond_plan(self, named: NamedProfile, planned: list[PlannedRun]) -> list[StoredRun]:
        """The repeats of its runs that the study no longer asks for, and that new ones would pool with."""
        attempt = self.attempt_of(named.name)
        label_sets = {_label_set(run.labels) for run in planned}
        runs = []
        for run in chain.from_iterable(self._finished.values()):
            if run.manifest.attempt != attempt or run.labels.get("profile") != named.name:
                continue
            repeat = run.manifest.labels.get("repeat")
            if (
                isinstance(repeat, int)
                and repeat > named.profile.repeats
                and _label_set(run.labels) in label_sets
            ):
                runs.append(run)
        return runs


def _label_set(labels: Mapping[str, object]) -> frozenset[tuple[str, str]]:
    """Those that a planned run has."""
    names = labels.keys() - {"study", "profile", "repeat"}
    return frozenset((name, label_rules.text(labels[name])) for name in names)
