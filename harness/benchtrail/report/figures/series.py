"""Splits runs into series, and gives each series its colour."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from benchtrail.analysis import metrics
from benchtrail.analysis.readers.readings import Missing
from benchtrail.analysis.values.value import Value
from benchtrail.errors import CheckFailed, suggest
from benchtrail.report.authoring.context import Context
from benchtrail.report.figures.svg import SLOTS
from benchtrail.runs import Run, Selection
from benchtrail.runs import labels as label_rules
from benchtrail.runs.labels import Text


@dataclass(frozen=True)
class SeriesPoint:
    run: Run
    series: Text
    value: Value


def check_label(runs: Selection, label: str) -> str:
    if label not in runs.label_names:
        raise CheckFailed(f'"{label}" is not a label here.', suggest(str(label), runs.label_names))
    return label


def name_of(run: Run, names: Sequence[str]) -> Text:
    """A run's labels as one name. A bare number says what it counts."""
    parts = ((name, run.labels[name]) for name in names if name in run.labels)
    spelled = (f"{name.replace('_', ' ')} {x}" if label_rules.is_number(x) else x for name, x in parts)
    return Text(", ".join(spelled))


def points(runs: Selection, y: str | Sequence[str], series_labels: Sequence[str]) -> list[SeriesPoint]:
    """One for each run and metric, in one unit. Missing ones are kept, so that the figure can say why."""
    names = [y] if isinstance(y, str) else list(y)
    found = []
    for name in names:
        for run, value in zip(runs, runs.values(name), strict=True):
            parts = [name_of(run, series_labels), metrics.title(name) if len(names) > 1 else ""]
            found.append(SeriesPoint(run, Text(", ".join(filter(None, parts))), value))
    unit = first_present([point.value for point in found]).unit
    return [
        p if p.value.missing or p.value.unit == unit else SeriesPoint(p.run, p.series, p.value.to(unit))
        for p in found
    ]


def first_present(values: Sequence[Value]) -> Value:
    """Raises the reason if there is nothing to draw, or if a distribution was named without a statistic."""
    for value in values:
        if value.gap and value.gap.kind is Missing.PICK_A_STATISTIC:
            value.require()
    first = next((value for value in values if not value.missing), values[0])
    first.require()
    return first


def slots(context: Context, runs: Selection, series: Sequence[str], label: str | None) -> dict[str, int]:
    """A series keeps its colour in every figure of its study, and across the site if `colors:` names it."""
    names = list(dict.fromkeys(series))
    if len(names) > SLOTS:
        raise CheckFailed(
            f"This figure has {len(names)} series, and at most {SLOTS} can be told apart.",
            "Narrow the selection, or make several figures.",
        )
    in_study: list[str] = []
    if label:
        everything = Selection.of(
            Run([source]) for source in context.store.study(runs[0].labels["study"]).current
        )
        in_study = list(
            dict.fromkeys(name_of(run, [label]) for run in everything.sort_by(label) if label in run.labels)
        )
    chosen: dict[str, int] = {}
    site_wide = {name: slot - 1 for name, slot in context.colors.items()}
    # A colour that stands for something across the site is the last to be lent to another named series.
    order = sorted(range(SLOTS), key=lambda slot: any(names) and slot in site_wide.values())
    others = [name for name in in_study if name not in site_wide]
    for wish in (site_wide, dict(zip(others, order, strict=False)) if len(in_study) <= SLOTS else {}):
        for name in names:
            if name in wish and name not in chosen and wish[name] not in chosen.values():
                chosen[name] = wish[name]
    free = (slot for slot in order if slot not in chosen.values())
    return {name: chosen[name] if name in chosen else chosen.setdefault(name, next(free)) for name in names}


def axis_title(context: Context, own: str | None, names: str | Sequence[str], unit: str) -> str:
    names = [names] if isinstance(names, str) else list(names)
    bases = dict.fromkeys(metrics.title(metrics.split(name)[0]) for name in names)
    words = (
        context.words(own).striptags()
        if own
        else metrics.title(names[0])
        if len(names) == 1
        else ", ".join(bases)
    )
    return f"{words} ({unit})" if unit else words


def left_out(named: Sequence[tuple[str, Value]]) -> list[str]:
    """Says which points are not drawn, and why."""
    by_word: dict[str, list[str]] = {}
    for name, value in named:
        if value.gap:
            by_word.setdefault(value.gap.word, []).append(name)
    return [
        f"Not drawn ({word}): {'; '.join(names[:6])}{'; …' if len(names) > 6 else '.'}"
        for word, names in by_word.items()
    ]


def extremes(named: Sequence[tuple[str, Value]]) -> str:
    """A sentence on the lowest and the highest point, for the text alternative."""
    (low_name, low), (high_name, high) = (pick(named, key=lambda item: item[1]) for pick in (min, max))
    return f"From {low.text} ({low_name}) to {high.text} ({high_name})."
