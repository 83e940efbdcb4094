"""The index of every run and table."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from benchtrail.analysis import metrics
from benchtrail.analysis.records import paths
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.templating import render
from benchtrail.report.pages import run_comparison
from benchtrail.report.trail import links
from benchtrail.runs import labels as label_rules
from benchtrail.runs.disk.stored import StoredRun
from benchtrail.runs.disk.study import Study
from benchtrail.runs.queries.comparison import trouble_of_repeat

_MOST_RUNS_UNFOLDED = 40
_MOST_FOLDS = 60
_RUNS_PER_FOLD = 100


@dataclass
class _Fold:
    """Runs under one heading, which the reader opens. Without a heading they are simply shown."""

    heading: str
    runs: Sequence[StoredRun]

    def labels_among(self, names: Sequence[str]) -> list[str]:
        """An empty column would only push the status out of sight."""
        return [name for name in names if any(name in run.labels for run in self.runs)]


@dataclass
class _Section:
    study: Study
    labels: list[str]
    """Those that get a column."""
    folds: list[_Fold]


def page_html(context: Context) -> Markup:
    studies = context.store.studies()
    return render(
        "run_index.html",
        sections=[_section(study) for study in studies if study.stored or study.tables],
        several=sum(len(study.stored) for study in studies) > 1,
        comparison=run_comparison.FILE,
        trouble=trouble_of_repeat,
        statuses=_bad_statuses,
        href=context.href,
        page_of=links.source_page,
        source=paths.source,
        words=metrics.words,
    )


def _section(study: Study) -> _Section:
    all_names = label_rules.ordered_names(run.said_labels for run in study.stored)
    names = [name for name in all_names if name != "study"]
    order = label_rules.order_of([run.labels for run in study.stored], names)
    runs = sorted(study.stored, key=lambda run: order(run.labels))
    folds = _folds([run for run in runs if not run.superseded], names)
    if superseded := [run for run in runs if run.superseded]:
        folds.append(_Fold("Superseded", superseded))
    has_repeats = any(run.labels.get("repeat", "1") != "1" for run in runs)
    if not has_repeats and "repeat" in names:
        names.remove("repeat")
    return _Section(study, names, folds)


def _bad_statuses(runs: Sequence[StoredRun]) -> Counter[str]:
    return Counter(sorted(filter(None, map(trouble_of_repeat, runs))))


def _folds(runs: list[StoredRun], names: Sequence[str]) -> list[_Fold]:
    """By the first label that gives a handy number of them, or else by count."""
    if not runs:
        return []
    if len(runs) <= _MOST_RUNS_UNFOLDED:
        return [_Fold("", runs)]
    for name in names:
        groups: dict[str, list[StoredRun]] = {}
        for run in runs:
            groups.setdefault(run.labels.get(name, "none"), []).append(run)
        if 1 < len(groups) <= min(_MOST_FOLDS, len(runs) / 2):
            return [_Fold(f"{metrics.words(name)} {label}", group) for label, group in groups.items()]
    folds = []
    for start in range(0, len(runs), _RUNS_PER_FOLD):
        group = runs[start : start + _RUNS_PER_FOLD]
        folds.append(_Fold(f"Runs {start + 1} to {start + len(group)}", group))
    return folds
