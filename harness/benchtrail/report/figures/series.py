"""Splits runs into series, and gives each series its colour."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from benchtrail.analysis import metrics
from benchtrail.analysis.readers.readings import Missing
from benchtrail.analysis.values.value import Value
from benchtrail.errors import CheckFailed, suggest
from benchtrail.report.authoring import stated_units
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import present_values
from benchtrail.report.figures.cautions import listed
from benchtrail.report.figures.figure import NamedValue
from benchtrail.report.figures.style import SLOTS
from benchtrail.runs import Run, Selection, frames
from benchtrail.runs import labels as label_rules
from benchtrail.runs.labels import Text


@dataclass(frozen=True)
class AxisTitle:
    words: str
    unit: str

    @property
    def text(self) -> str:
        if not self.unit or self.words.endswith((f"({self.unit})", f"[{self.unit}]")):
            return self.words
        return f"{self.words} ({self.unit})"


def check_label(runs: Selection, label: str) -> str:
    if not isinstance(label, str) or label not in runs.label_names:
        raise CheckFailed(f'"{label}" is not a label here.', suggest(str(label), runs.label_names))
    return label


def check_distinct(
    marks: Sequence[Hashable], runs: Selection, labels_shown: Sequence[str], clash: str, advice: str = ""
) -> None:
    """`marks` say where each run is drawn. `clash` ends the sentence "several runs …"."""
    if len(set(marks)) == len(marks):
        return
    choices = " or ".join(f"{name}=" for name in runs.varying if name not in labels_shown)
    raise CheckFailed(
        f"This selection matches too much: several runs {clash}.", f"Narrow it with {choices}{advice}."
    )


def name_of(run: Run, label_names: Sequence[str]) -> Text:
    """A run's labels as one name. A bare number says what it counts."""
    parts = []
    for name in label_names:
        if name in run.labels:
            label = run.labels[name]
            parts.append(f"{name.replace('_', ' ')} {label}" if label_rules.is_number(label) else label)
    return Text(", ".join(parts))


def names_of(runs: Selection, label_names: Sequence[str], ending: str = "") -> list[Text]:
    """Of each run. Those with the same labels share the work."""
    known: dict[tuple[str | None, ...], Text] = {}
    names = []
    for run in runs:
        key = tuple(map(run.labels.get, label_names))
        if key not in known:
            known[key] = joined(name_of(run, label_names), ending)
        names.append(known[key])
    return names


def category_cell(run: Run, name: str) -> Value | Text:
    """A version keeps its trail, as any label that reads as a number does, unless that would respell it."""
    cell = run[name]
    return cell if str(cell) == run.labels[name] else run.labels[name]


def joined(*parts: str) -> Text:
    """One name from the parts that are not empty."""
    return Text(", ".join(part for part in parts if part))


def title_of(written: str) -> str:
    name, _ = frames.name_and_unit(written)
    return metrics.title(name)


def first_present(values: Sequence[Value]) -> Value:
    """Raises the reason if there is nothing to draw, or if a distribution was named without a statistic."""
    for value in values:
        if value.gap and value.gap.kind is Missing.PICK_A_STATISTIC:
            value.require()
    present = present_values(values)
    first = present[0] if present else values[0]
    first.require()
    return first


def slots(
    context: Context, runs: Selection, series: Sequence[str], series_labels: Sequence[str]
) -> dict[str, int]:
    """A series keeps its colour in every figure of its study, and across the site if `colors:` names it."""
    names = list(dict.fromkeys(series))
    if len(names) > SLOTS:
        raise CheckFailed(
            f"This figure has {len(names)} series, and at most {SLOTS} can be told apart.",
            "Narrow the selection, or make several figures.",
        )
    site_wide = {name: number - 1 for name, number in context.colors.items()}
    order = list(range(SLOTS))
    if any(names):
        # A colour that stands for something across the site is the last to be lent to another named series.
        order.sort(key=lambda slot: slot in site_wide.values())

    others = [name for name in _series_in_study(context, runs, series_labels) if name not in site_wide]
    study_wide = dict(zip(others, order, strict=False))

    chosen: dict[str, int] = {}
    for preferred in (site_wide, study_wide):
        for name in names:
            if name in preferred and name not in chosen and preferred[name] not in chosen.values():
                chosen[name] = preferred[name]
    free = [slot for slot in order if slot not in chosen.values()]
    for name in names:
        if name not in chosen:
            chosen[name] = free.pop(0)
    return {name: chosen[name] for name in names}


def _series_in_study(context: Context, runs: Selection, series_labels: Sequence[str]) -> list[str]:
    """Every series that a figure of this study could have. Known only where one label names them, and all fit."""
    if len(series_labels) != 1:
        return []
    label = series_labels[0]
    study = context.store.study(runs[0].labels["study"])
    one_of_each = {source.labels[label]: source for source in study.current if label in source.labels}
    if len(one_of_each) > SLOTS:
        return []
    in_order = sorted(one_of_each, key=label_rules.sort_key(label, one_of_each))
    return [name_of(Run([one_of_each[text]]), [label]) for text in in_order]


def axis_title(
    context: Context, written: str | None, names: str | Sequence[str], values: Sequence[Value]
) -> AxisTitle:
    """In the author's words if they wrote any, or else from the names of the metrics."""
    unit = frames.unit_of(values)
    if written:
        words = context.words(written).striptags()
        stated_units.check_heading(words, values)
        return AxisTitle(words, unit)
    names = [names] if isinstance(names, str) else list(dict.fromkeys(names))
    if len(names) == 1:
        return AxisTitle(title_of(names[0]), unit)
    without_statistics = [title_of(metrics.split(name)[0]) for name in names]
    return AxisTitle(", ".join(dict.fromkeys(without_statistics)), unit)


def heading(labels: Sequence[str]) -> str:
    """Of the column that names each row's series."""
    return metrics.words(labels[0]) if len(labels) == 1 else "Series"


def left_out(points: Sequence[NamedValue]) -> list[str]:
    """Says which points are not drawn, and why."""
    by_word: dict[str, list[str]] = {}
    for point in points:
        if point.value.gap:
            by_word.setdefault(point.value.gap.word, []).append(point.name)
    return [f"Not drawn ({word}): {listed(names)}." for word, names in by_word.items()]


def unnamed_loads(runs: Selection, labels_shown: Sequence[str | None]) -> list[str]:
    """Marks that seem to differ only in their names may stand for unlike loads."""
    sentences = []
    for name in runs.varying:
        if name in label_rules.LOADS and name not in labels_shown and len(runs.distinct(name)) > 1:
            sentences.append(f"These runs also differ in {name}: {listed(runs.distinct(name))}.")
    return sentences


def extremes(points: Sequence[NamedValue]) -> str:
    """A sentence on the lowest and the highest point, for the text alternative."""
    low = min(points, key=lambda point: point.value)
    high = max(points, key=lambda point: point.value)
    return f"From {low.value.text} ({low.name}) to {high.value.text} ({high.name})."
