"""Ways in which two runs did not do the same work, so that a change between them may have another cause."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from benchtrail.analysis.records.manifest import Manifest
from benchtrail.analysis.statistics import verdicts
from benchtrail.analysis.values.value import Value, apply
from benchtrail.runs import identity
from benchtrail.runs.identity import Fact
from benchtrail.runs.labels import Text
from benchtrail.runs.run import Run


@dataclass(frozen=True)
class Difference:
    code: str
    baseline: Value | Text
    other: Value | Text

    @property
    def words(self) -> str:
        return identity.TOPICS[self.code]


def differences(baseline: Run, other: Run) -> Iterator[Difference]:
    decided: set[str] = set()
    for fact in identity.facts_for(identity.COMPARING):
        if fact.topic in decided:
            continue
        differs = _differs(fact, baseline, other)
        if differs is not None:
            decided.add(fact.topic)
        if differs:
            yield Difference(fact.topic, _shown(fact, baseline), _shown(fact, other))


def _differs(fact: Fact, baseline: Run, other: Run) -> bool | None:
    """None unless both runs have the fact."""
    if fact.read:
        first = fact.read(_manifest(baseline))
        second = fact.read(_manifest(other))
        if not first or not second:
            return None
        return first != second
    change = apply("change", baseline.value(fact.name), other.value(fact.name))
    if change.missing:
        return None
    return verdicts.judge(change, "", identity.LENGTH_TOLERANCE_PERCENT) != verdicts.UNCHANGED


def _shown(fact: Fact, run: Run) -> Value | Text:
    if not fact.read:
        return run.value(fact.name)
    if fact.name in ("concurrency", "rate") and fact.name in run.labels:
        return run[fact.name]
    show = fact.show or fact.read
    return Text(show(_manifest(run)))


def _manifest(run: Run) -> Manifest:
    if run.stored:
        return run.stored[0].manifest
    return identity.unstored(labels=run.labels, origin=run.origin)
