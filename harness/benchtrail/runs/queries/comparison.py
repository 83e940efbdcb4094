"""Profiles set against a baseline, each run beside the baseline's run under the same load."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from benchtrail.analysis import metrics
from benchtrail.analysis.readers.readings import Missing
from benchtrail.analysis.statistics import verdicts
from benchtrail.analysis.values.value import Value, apply
from benchtrail.errors import CheckFailed
from benchtrail.runs import findings
from benchtrail.runs import labels as label_rules
from benchtrail.runs.disk.stored import StoredRun
from benchtrail.runs.queries import summary
from benchtrail.runs.queries.differences import Difference, differences
from benchtrail.runs.run import Run
from benchtrail.runs.selection import Selection

QUARANTINED = "quarantined"
BLOCKED = "blocked"
BASELINE = "baseline"
NO_BASELINE = "no baseline"

_LOAD = (
    "workload",
    "prompt_length",
    "output_length",
    "depth",
    "hit_rate",
    "constrained",
    "concurrency",
    "rate",
)
_DEFAULT_METRICS = (
    ("decode_rate.p50", "decode_rate.mean", "decode_rate"),
    ("ttft.p50", "ttft.mean", "ttft", "e2e.p50", "e2e.mean"),
    ("output_throughput",),
)


@dataclass(frozen=True)
class Change:
    metric: str
    before: Value
    after: Value
    percent: Value
    better: str
    verdict: str


@dataclass(frozen=True)
class Row:
    name: str
    load: dict[str, str]
    """The labels that it shares with the baseline's run."""
    run: Run
    verdict: str
    baseline: Run | None = None
    changes: list[Change] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)


@dataclass(frozen=True)
class Comparison:
    baseline: str
    metrics: list[str]
    rows: list[Row]
    """By load, each beginning with the baseline's own run."""

    @property
    def varying(self) -> list[str]:
        return label_rules.varying_names([row.load for row in self.rows])


def compare(
    sides: Sequence[tuple[str, Sequence[Run]]],
    names: Sequence[str] = (),
    *,
    margin: float = verdicts.MARGIN,
    better: str = "",
    apart: Sequence[str] = (),
) -> Comparison:
    """The first side is the baseline. `apart` are the labels that tell the sides apart, and `better` is
    the good direction of metrics that have none of their own."""
    everything = Selection(run for _, runs in sides for run in runs)
    for name in names:
        everything.check_name(name)
    chosen = list(names) or _default_metrics(everything)
    within = {name for _, runs in sides for name in Selection(runs).varying}
    keys = [name for name in everything.label_names if name in {*_LOAD, *within} and name not in apart]
    if all(len(runs) == 1 for _, runs in sides):
        # Two single runs were picked to be compared, whatever their labels; their differences are warned of.
        keys = [name for name in keys if name not in everything.varying]

    def load_of(run: Run) -> dict[str, str]:
        return {name: run.labels[name] for name in keys if name in run.labels}

    references = {tuple(load_of(run).items()): run for run in sides[0][1]}
    rows = []
    for index, (name, runs) in enumerate(sides):
        # Guards judge a launch, and a profile that failed them in any launch is not to be trusted in another.
        quarantined = any(trouble(run) == QUARANTINED for run in runs)
        for run in runs:
            load = load_of(run)
            reference = references.get(tuple(load.items()))
            if state := QUARANTINED if quarantined else trouble(run):
                rows.append(Row(name, load, run, state))
                references = references if index else {k: r for k, r in references.items() if r is not run}
            elif index == 0 or reference is None:
                rows.append(Row(name, load, run, NO_BASELINE if index else BASELINE))
            else:
                changes = [_change(metric, reference, run, margin, better) for metric in chosen]
                verdict = verdicts.overall(change.verdict for change in changes)
                rows.append(
                    Row(name, load, run, verdict, reference, changes, list(differences(reference, run)))
                )
    rows.sort(key=lambda row: [label_rules.natural(row.load.get(name)) for name in keys])
    return Comparison(sides[0][0], chosen, rows)


def sides_of(
    runs: Selection, by: Sequence[str], baseline: Mapping[str, object] | None
) -> list[tuple[str, list[Run]]]:
    """The runs by their `by` labels, in the order of the study file or the table, with the baseline first."""
    for label in by:
        if label not in runs.label_names:
            raise CheckFailed(
                f'These runs have no label "{label}".',
                f"Name what is compared, as by= one of: {', '.join(runs.varying)}.",
            )

    def name_of(run: Run) -> str:
        return " ".join(run.labels[label] for label in by if label in run.labels)

    sides: dict[str, list[Run]] = {}
    for run in runs.as_written():
        if name_of(run):
            sides.setdefault(name_of(run), []).append(run)
    first = name_of(runs.where(**baseline)[0]) if baseline else _planned_baseline(runs)
    # The sort is stable, so without a baseline among them the first side stays first.
    return sorted(sides.items(), key=lambda side: side[0] != first)


def _planned_baseline(runs: Selection) -> str | None:
    """The one that the study file named when it was last run."""
    manifests = [stored.manifest for run in runs for stored in run.stored]
    manifests.sort(key=lambda manifest: manifest.started)
    return manifests[-1].plan.baseline if manifests else None


def trouble(run: Run) -> str | None:
    """Why a run gets no verdict on its speed."""
    if any(stored_trouble(stored) == QUARANTINED for stored in run.stored):
        return QUARANTINED
    if run.stored and all(stored_trouble(stored) == BLOCKED for stored in run.stored):
        return BLOCKED
    return None if run.status == "ok" else run.status


def stored_trouble(run: StoredRun) -> str | None:
    if run.manifest.observed.blocked:
        return BLOCKED
    if run.manifest.observed.guards.failed:
        return QUARANTINED
    return None if run.status == "ok" else run.status


def cause(run: Run) -> str:
    ended_badly = [stored for stored in run.stored if stored.status != "ok"]
    return findings.cause_among(finding for stored in ended_badly for finding in stored.manifest.findings)


def _change(name: str, baseline: Run, run: Run, margin: float, better: str) -> Change:
    before, after = baseline.value(name), run.value(name)
    if after.gap and after.gap.kind is Missing.PICK_A_STATISTIC:
        after.require()
    percent, better = apply("change", before, after), after.better or better
    return Change(name, before, after, percent, better, verdicts.judge(percent, better, margin))


def _default_metrics(runs: Selection) -> list[str]:
    usable = [run for run in runs if run.status == "ok"]

    def share(name: str) -> int:
        return sum(run.knows(name) and not run.value(name).missing for run in usable)

    chosen = [name for options in _DEFAULT_METRICS if share(name := max(options, key=share))]
    own = [
        name for name in summary.headline(usable, 3) if metrics.split(name)[0] not in ("requests", "errors")
    ]
    return chosen or own or [_DEFAULT_METRICS[0][0]]
