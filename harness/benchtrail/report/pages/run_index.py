"""The index of every run and table."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from benchtrail.analysis import metrics
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.templating import render
from benchtrail.report.trail import links
from benchtrail.runs import labels as label_rules
from benchtrail.runs.disk.stored import StoredRun

_ONE_TABLE, _MOST_FOLDS, _FOLD = 40, 60, 100


@dataclass
class _Fold:
    """Runs under one heading, which the reader opens. Without a heading they are simply shown."""

    heading: str
    runs: Sequence[StoredRun]


def page_html(context: Context) -> Markup:
    studies = []
    for study in context.store.studies():
        names = [n for n in label_rules.ordered_names(run.labels for run in study.stored) if n != "study"]
        runs = sorted(study.stored, key=lambda run: [label_rules.natural(run.labels.get(n)) for n in names])
        folds = _folds([run for run in runs if not run.superseded], names)
        if superseded := [run for run in runs if run.superseded]:
            folds.append(_Fold("Superseded", superseded))
        if any(run.labels.get("repeat", "1") != "1" for run in runs):
            shown = names
        else:
            shown = [name for name in names if name != "repeat"]
        if runs or study.tables:
            studies.append({"study": study, "labels": shown, "folds": folds})
    return render(
        "run_index.html",
        studies=studies,
        many=sum(len(study.stored) for study in context.store.studies()) > _ONE_TABLE,
        statuses=lambda runs: Counter(sorted(run.status for run in runs if run.status != "ok")),
        href=context.href,
        page_of=links.source_page,
        words=metrics.words,
    )


def _folds(runs: list[StoredRun], names: Sequence[str]) -> list[_Fold]:
    if len(runs) <= _ONE_TABLE:
        return [_Fold("", runs)] if runs else []
    for name in names:
        groups: dict[str, list[StoredRun]] = {}
        for run in runs:
            groups.setdefault(run.labels.get(name, "none"), []).append(run)
        if 1 < len(groups) <= min(_MOST_FOLDS, len(runs) / 2):
            return [_Fold(f"{metrics.words(name)} {label}", group) for label, group in groups.items()]
    return [
        _Fold(f"Runs {start + 1} to {min(start + _FOLD, len(runs))}", runs[start : start + _FOLD])
        for start in range(0, len(runs), _FOLD)
    ]
