"""Series over time: a traced dot for each point, and a line for each level."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from markupsafe import Markup

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import units
from benchtrail.analysis.records.codec import Json
from benchtrail.analysis.values.value import Value, apply, in_unit
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import Cell, Column
from benchtrail.report.figures import series as series_rules
from benchtrail.report.figures import style, svg, thinning
from benchtrail.report.figures.charts.history_drawing import Drawing
from benchtrail.report.figures.figure import Figure, NamedValue, whisker
from benchtrail.runs import Selection, frames
from benchtrail.runs import labels as label_rules
from benchtrail.runs.history import points, wording
from benchtrail.runs.history.series import History, Series, shortened
from benchtrail.runs.labels import Text

_ATTEMPT = re.compile(r"(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)(\d\d)-\w+")


@dataclass(frozen=True)
class Annotation:
    at: str
    words: Markup


@dataclass(frozen=True)
class TracedSeries:
    series: Series
    name: Text
    values: dict[str, Value]
    """By point, for those that have a number."""
    levels: list[Value]
    changes: list[Value]


def short_name(history: History, at: str) -> str:
    """An attempt goes by its time, in UTC."""
    if not history.by and (match := _ATTEMPT.fullmatch(at)):
        return "{}-{}-{} {}:{}".format(*match.groups())
    return shortened(at)


def trace(history: History, every_series: Sequence[Series], unit: str) -> list[TracedSeries]:
    """The series of one metric, in the unit that is asked for, or else in that of the first."""
    if len(every_series) > style.SLOTS:
        choices = " or ".join(f"{name}=" for name in history.telling_labels)
        raise CheckFailed(
            f"This history has {len(every_series)} series, and at most {style.SLOTS} can be told apart.",
            f"Narrow it with {choices}, or make several figures.",
        )
    own = [{point.at: points.traced(point, each) for point in each.measured} for each in every_series]
    firsts = [next(iter(values.values())) for values in own if values]
    name = every_series[0].metric
    if not firsts:
        reason = every_series[0].points[-1].missing
        raise CheckFailed(f"No point has a value of {name} ({reason}).", "Choose other series or metrics.")
    unit = frames.unit_of(frames.in_one_unit(f"The axis of {name}", firsts, unit))
    label_names = _telling_labels(every_series)
    return [_traced(each, label_names, values, unit) for each, values in zip(every_series, own, strict=True)]


def _telling_labels(every_series: Sequence[Series]) -> list[str]:
    return label_rules.varying_names([each.labels for each in every_series])


def _traced(series: Series, label_names: list[str], own: dict[str, Value], unit: str) -> TracedSeries:
    name = series_rules.name_of(points.runs_of(series.points[0].sources)[0], label_names)
    values = {at: in_unit(value, unit) for at, value in own.items()}
    levels = []
    for level in series.levels:
        levels.append(apply("median", *(values[point.at] for point in series.points_of(level))))
    changes = []
    for before, after in pairwise(levels):
        # As a rate that is turned into a time, a value has the other good direction.
        better = "" if units.are_inverse_rates(series.unit, unit) else series.better
        changes.append(replace(apply("change", before, after), better=better))
    return TracedSeries(series, name, values, levels, changes)


def make_figure(
    context: Context, history: History, traced: list[TracedSeries], annotations: Sequence[Annotation]
) -> Figure:
    ats = _shown_points(history, traced, annotations)
    places = {at: place for place, at in enumerate(ats)}
    runs = Selection(points.runs_of(each.series.points[0].sources)[0] for each in traced)
    label_names = _telling_labels([each.series for each in traced])
    slots = series_rules.slots(context, runs, [each.name for each in traced], label_names)

    named: list[NamedValue] = []
    dots: list[Json] = []
    kept = [_kept(each, places, traced) for each in traced]
    for each, kept_ats in zip(traced, kept, strict=True):
        for at, value in each.values.items():
            if at not in kept_ats:
                continue
            dot = {
                "x": places[at],
                "y": value.number,
                "slot": slots[each.name],
                "point": svg.point(len(named)),
            }
            dots.append(dot | whisker(value))
            named.append(NamedValue(series_rules.joined(each.name, history.spelled(at)), value))
    failed_ats = {point.at for each in traced for point in each.series.points if point.failed}

    x_words = metrics.words(history.by or "attempt")
    y_title = series_rules.axis_title(context, None, traced[0].series.metric, [named[0].value])
    drawing = Drawing(
        dots=dots,
        corners=[corner for each in traced for corner in _corners(each, places, slots[each.name])],
        failures=sorted(places[at] for at in failed_ats),
        annotations=[(places[note.at], note.words.striptags()) for note in annotations],
        names=[short_name(history, at) for at in ats],
        x_title=x_words,
        y_title=y_title.text,
    )
    changes = [f"at {short_name(history, step.point.at)}" for each in traced for step in each.series.steps]
    finding = (
        f"The level changes {wording.newest_of(changes)}." if changes else "No change of level was found."
    )
    headings = ["Series", x_words, y_title.words, "Level"]
    first = 0 if len(traced) > 1 else 1
    rows = [row[first:] for each, ats in zip(traced, kept, strict=True) for row in _rows(history, each, ats)]
    notes = [*_notes(history, traced, bool(failed_ats)), *_annotation_notes(history, annotations)]
    total = _point_count(traced)
    is_thinned = len(rows) < total
    if is_thinned:
        notes.append(thinning.note(len(rows), total, "points", "the extremes and the first of each level"))
    return Figure(
        title=f"{y_title.words} by {metrics.mid_sentence(x_words)}",
        description=f"{y_title.text} by {metrics.mid_sentence(x_words)}. {finding} {series_rules.extremes(named)}",
        draw=drawing.at_width,
        columns=[Column(Text(heading)) for heading in headings[first:]],
        rows=rows,
        points=named,
        legend=slots,
        notes=notes,
        cautions=list(_cautions(history, traced)),
        unthinned_rows=[row[first:] for row in _every_row(history, traced)] if is_thinned else None,
    )


def _point_count(traced: list[TracedSeries]) -> int:
    return sum(len(each.series.points) for each in traced)


def _kept(traced: TracedSeries, places: dict[str, int], every_series: list[TracedSeries]) -> set[str]:
    """The points that get a dot and a row."""
    series = traced.series
    if _point_count(every_series) <= thinning.MOST_POINTS:
        return {point.at for point in series.points}
    ats = list(traced.values)
    heights = [value.require() for value in traced.values.values()]
    most = thinning.KEPT_POINTS // len(every_series)
    outstanding = [ats[index] for index in thinning.along_a_line([places[at] for at in ats], heights, most)]
    level_starts = [series.measured[level.start].at for level in series.levels]
    return {*outstanding, *level_starts, series.points[-1].at}


def _every_row(history: History, traced: list[TracedSeries]) -> list[list[Cell]]:
    rows: list[list[Cell]] = []
    for each in traced:
        rows += _rows(history, each, {point.at for point in each.series.points})
    return rows


def _shown_points(
    history: History, traced: list[TracedSeries], annotations: Sequence[Annotation]
) -> list[str]:
    shown = {note.at for note in annotations}
    for each in traced:
        shown.update(point.at for point in each.series.points)
        if each.series.ending:
            shown.add(each.series.ending.at)
    return [at for at in history.places if at in shown]


def _corners(traced: TracedSeries, places: dict[str, int], slot: int) -> Iterator[Json]:
    """Of a line that runs along each level, and rises or falls just before the first point of the next."""
    series = traced.series
    if series.is_too_short:
        return
    starts = [places[series.measured[level.start].at] - 0.5 for level in series.levels]
    edges = [*starts, places[series.measured[-1].at] + 0.5]
    for index, level in enumerate(traced.levels):
        for side in (0, 1):
            yield {"x": edges[index + side], "y": level.number, "slot": slot, "order": 2 * index + side}


def _rows(history: History, traced: TracedSeries, ats: set[str]) -> Iterator[list[Cell]]:
    """A level stands beside its first point."""
    series = traced.series
    first_ats = [series.measured[level.start].at for level in series.levels]
    levels = dict(zip(first_ats, traced.levels, strict=True))
    for point in series.points:
        if point.at not in ats:
            continue
        value = traced.values[point.at] if point.at in traced.values else points.gap_at(point, series)
        yield [
            traced.name,
            Text(history.spelled(point.at) if history.commits else point.at),
            value,
            levels.get(point.at),
        ]


def _notes(history: History, traced: list[TracedSeries], has_failures: bool) -> Iterator[str]:
    if all(each.series.is_too_short for each in traced):
        yield "There are too few points to tell a change from noise."
    else:
        yield "A line is a level: the median of its points."
        if not any(each.changes for each in traced):
            yield "No change of level was found."
    if has_failures:
        yield "A cross marks a failed attempt."
    yield from history.left_out


def _annotation_notes(history: History, annotations: Sequence[Annotation]) -> Iterator[Markup]:
    for note in sorted(annotations, key=lambda note: history.places[note.at]):
        stop = "" if note.words.endswith((".", "!", "?")) else "."
        yield Markup("At {}: {}{}").format(short_name(history, note.at), note.words, stop)


def _cautions(history: History, traced: list[TracedSeries]) -> Iterator[str]:
    for each in traced:
        for sentence in wording.gaps(history, each.series):
            yield f"{each.name}: {sentence}" if each.name else sentence
        if words := wording.ending(history, each.series):
            yield f"{history.name_of(each.series)} {words}."
