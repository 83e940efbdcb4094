"""Holds the repeats of a run against one another, and against the newest level of their sweep."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from benchtrail import doubts
from benchtrail.analysis.records.manifest import Manifest
from benchtrail.doubts import Doubt
from benchtrail.errors import CheckFailed
from benchtrail.runs import identity
from benchtrail.runs import labels as label_rules
from benchtrail.runs.disk import lengths
from benchtrail.runs.disk.lengths import MeanLength
from benchtrail.runs.disk.stored import StoredRun
from benchtrail.runs.identity import Mismatch, Use


@dataclass(frozen=True)
class Work:
    """All that the table of facts asks about, of a stored run or of a result that is being imported."""

    manifest: Manifest
    lengths: Mapping[str, MeanLength | None]

    @classmethod
    def of(cls, run: StoredRun) -> Work:
        return cls(run.manifest, {metric: lengths.of_run(run, metric) for metric in identity.LENGTHS})

    def mismatches(self, other: Work, use: Use) -> Iterator[Mismatch]:
        yield from identity.mismatches(self.manifest, other.manifest, use)
        labels = {*self.manifest.labels, *other.manifest.labels}
        for fact in identity.facts_for(use):
            if fact.read or (use is identity.SWEEPING and identity.LEVEL_LABELS[fact.topic] in labels):
                continue
            ours = self.lengths[fact.topic]
            theirs = other.lengths[fact.topic]
            if ours and theirs and ours.differs_from(theirs):
                yield Mismatch(fact.name, round(ours.tokens), round(theirs.tokens), fact.topic)


class Likeness:
    """Of the repeats of one run. What it finds is worked out once, and said at every check."""

    def __init__(self, repeats: Sequence[StoredRun]) -> None:
        self._repeats = repeats
        self._doubts_by_newest_level: dict[StoredRun, Doubt | None] = {}

    def check(self, *, pinned: bool) -> None:
        """An author who pins runs has chosen them, so that only what cannot be pooled is left to say."""
        if self._refusal:
            raise CheckFailed(
                self._refusal, "Select one with repeat=, or measure them again without --resume."
            )
        found = [self._shared_number]
        if not pinned:
            found = [self._unlike_repeats, self._unasked_pool, self._left_over]
        for doubt in filter(None, found):
            doubts.state(doubt)

    @property
    def _left_over(self) -> Doubt | None:
        """Where this level of a sweep was measured otherwise than the newest."""
        newest = self._repeats[-1].newest_level if self._repeats else None
        if newest is None or newest in self._repeats:
            return None
        if newest not in self._doubts_by_newest_level:
            self._doubts_by_newest_level[newest] = _unlike_level(self._repeats[-1], newest)
        return self._doubts_by_newest_level[newest]

    @cached_property
    def _refusal(self) -> str | None:
        for first, second in self._pairs:
            if mismatch := identity.first_mismatch(first.manifest, second.manifest, identity.POOLING):
                return f"The repeats {first.id} and {second.id} cannot be pooled: {mismatch}."
        return None

    @cached_property
    def _unlike_repeats(self) -> Doubt | None:
        works = {run: Work.of(run) for run in self._measured}
        for first, second in self._pairs:
            for mismatch in works[first].mismatches(works[second], identity.DOUBTING):
                return Doubt(
                    f"The repeats {first.id} and {second.id} are pooled, but {mismatch}.",
                    "Select one with repeat=, or measure or import them again under labels of their own.\n"
                    f"If they are the same work, say so with {_pin(self._repeats)}.",
                )
        return None

    @cached_property
    def _unasked_pool(self) -> Doubt | None:
        unnumbered = [run for run in self._repeats if run.manifest.imported and "repeat" not in run.labels]
        if len(unnumbered) < 2:
            return None
        return Doubt(
            f"The imports {unnumbered[0].id} and {unnumbered[1].id} have the same labels, as after a merge of "
            "two branches, and are pooled.",
            "Remove the folder of one, and import its file again with --label, --replace or --repeats.\n"
            f"If they are repeats, say so with {_pin(self._repeats)}.",
        )

    @cached_property
    def _shared_number(self) -> Doubt | None:
        """`repeat=2` asks for one run."""
        numbers = {run.labels.get("repeat") for run in self._repeats}
        if len(self._repeats) < 2 or len(numbers) > 1 or None in numbers:
            return None
        if len({run.manifest.attempt for run in self._repeats}) > 1:
            return None
        if any(run.superseded for run in self._repeats):
            return None
        ids = " and ".join(run.id for run in self._repeats)
        return Doubt(
            f"{ids} are both repeat {numbers.pop()}, as after a merge of two branches, and are pooled here.",
            f"Select one with {_pin(self._repeats[:1])}, or leave out repeat= to pool all the repeats.",
        )

    @cached_property
    def _measured(self) -> list[StoredRun]:
        """A repeat whose engine never started has no version to compare, and nothing to pool."""
        if len(self._repeats) < 2:
            return []
        return [run for run in self._repeats if run.names()]

    @property
    def _pairs(self) -> list[tuple[StoredRun, StoredRun]]:
        """Neighbours too, since the first may lack the fact in which the others differ."""
        with_first = [(self._measured[0], other) for other in self._measured[1:]]
        return [*with_first, *pairwise(self._measured[1:])]


def _unlike_level(run: StoredRun, newest: StoredRun) -> Doubt | None:
    if run.manifest.observed.blocked or _level(run) == _level(newest):
        return None
    for mismatch in Work.of(run).mismatches(Work.of(newest), identity.SWEEPING):
        labels = {name: label for name, label in run.labels.items() if name != "repeat"}
        return Doubt(
            f"The run with {label_rules.describe(labels)} was measured otherwise than the newest level of its "
            f"sweep ({_level(newest)}): {mismatch.name} is {mismatch.first!r} here and {mismatch.second!r} there.",
            f"Measure this level again, leave it out of the selection, or remove {run.path}.\n"
            f"If it is meant, select it with {_pin([run])}.",
        )
    return None


def _level(run: StoredRun) -> str:
    levels = {name: label for name, label in run.labels.items() if name in identity.LEVEL_LABELS.values()}
    return label_rules.describe(levels) or run.id


def _pin(runs: Sequence[StoredRun]) -> str:
    ids = ", ".join(f'"{run.id}"' for run in runs)
    return f"id=[{ids}]"
