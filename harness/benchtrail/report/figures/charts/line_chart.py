"""Lines through traced points, with their intervals."""

from __future__ import annotations

import math
from collections import Counter
from itertools import groupby

from benchtrail import doubts
from benchtrail.analysis import metrics
from benchtrail.doubts import Doubt
from benchtrail.report.authoring.context import Context
from benchtrail.report.figures import load_order, series, style, thinning
from benchtrail.report.figures.charts import plot_points
from benchtrail.report.figures.charts.plot_figure import Look, PlotFigure
from benchtrail.report.figures.charts.plot_labels import PointLabels
from benchtrail.report.figures.charts.plot_marks import Line
from benchtrail.report.figures.charts.plot_points import Options, Point, Points
from benchtrail.report.figures.figure import Figure
from benchtrail.runs import Selection, frames
from benchtrail.runs.labels import Text

_MOST_CORNERS = 1200
"""A corner costs few bytes, so a line is drawn through more points than get a dot."""

_Course = dict[Point, int]
"""The drawn points of one line in their order, each with the number of its unbroken part."""


def make_figure(context: Context, runs: Selection, options: Options) -> Figure:
    plot_points.check(runs, options)
    x = options.x
    runs.check_name(frames.name_and_unit(x)[0])
    colored = [options.color] if options.color else []
    # The label that changes from each point to the next: x itself, unless that is a metric.
    along = x if x in runs.label_names else load_order.label_along(runs, [*colored, *options.facet.labels])
    series_labels = colored or [name for name in runs.varying if name not in (along, options.facet.label)]
    points = Points(runs, options, series_labels, own_labels=[along] if along and along != x else [])
    if along == x:
        _check_distinct(points)
    figure = PlotFigure(context, points)

    courses = _courses(points, along)
    look = Look(
        shown=_with_a_dot(points, courses),
        lines=_lines(points, courses, figure.slots),
        labels=PointLabels(points, points.own_labels if options.label is None else options.label),
        labelled_first={point for course in courses for point in _ends_and_extremes(list(course))},
        kept="the lowest and the highest of each stretch",
        ringed={point for point in points.drawn if point.many_failed},
    )
    x_words = series.title_of(x)
    return figure.make(
        look,
        title=f"{figure.y_title.words} by {metrics.mid_sentence(x_words) if along == x else x_words}",
        description=f"Line chart of {figure.y_title.text} against {figure.x_title.text}.",
        notes=_notes(points, look),
    )


def _check_distinct(points: Points) -> None:
    options = points.options
    places = []
    for point in points.all:
        if point.y.number is not None:
            places.append(
                (point.panel, point.series, point.x if isinstance(point.x, str) else point.x.number)
            )
    series.check_distinct(
        places,
        points.runs,
        [options.x, *options.facet.labels, *points.series_labels],
        "fall on one point of a line",
        advice=", or leave color= out to get a line for each",
    )


def _courses(points: Points, along: str | None) -> list[_Course]:
    """A point that is not drawn breaks its line."""
    is_drawn = set(points.drawn)
    ranks = load_order.ranks(points.runs, along)
    apart_by = _labels_within_a_series(points)
    courses: dict[tuple[str, str, str], _Course] = {}
    breaks: Counter[tuple[str, str, str]] = Counter()
    for point in sorted(points.all, key=lambda point: ranks[point.run]):
        line = (point.panel, point.series, series.name_of(point.run, apart_by) if apart_by else "")
        if point in is_drawn:
            courses.setdefault(line, {})[point] = breaks[line]
        else:
            breaks[line] += 1
    return list(courses.values())


def _labels_within_a_series(points: Points) -> list[str]:
    """Those that tell apart several sweeps of one colour, which must not be joined."""
    if not points.own_labels:
        return []
    [step_label] = points.own_labels
    steps = Counter((point.panel, point.series, point.run.labels.get(step_label)) for point in points.drawn)
    shown = [step_label, *points.series_labels, *points.options.facet.labels]
    others = [name for name in points.runs.varying if name not in shown]
    if not others or max(steps.values()) == 1:
        return []
    choices = " or ".join(f"{name}=" for name in others)
    what = f"Several runs of one colour have the same {step_label}, so their lines cannot be told apart."
    doubts.state(
        Doubt(what, f"Narrow the selection with {choices}, or leave color= out to get a line for each.")
    )
    return others


def _with_a_dot(points: Points, courses: list[_Course]) -> set[Point]:
    if len(points.drawn) <= thinning.MOST_POINTS:
        return set(points.drawn)
    kept = []
    for course in courses:
        kept += _thinned(points, list(course), thinning.KEPT_POINTS // len(courses))
    # So many lines that even their ends are too many.
    return {*thinning.evenly(kept, thinning.MOST_POINTS), *_ends_and_extremes(kept)}


def _thinned(points: Points, line: list[Point], most: int) -> list[Point]:
    xs = list(map(points.x_of, line))
    follows_x = not points.own_labels and not points.categories
    places: list[float] = list(range(len(line)))
    if follows_x:
        places = list(map(math.log, xs)) if points.log_x else xs
    kept = thinning.along_a_line(places, [float(point.y) for point in line], most)
    outermost = thinning.extremes(xs, range(len(line)))
    return [line[index] for index in sorted({*kept, *outermost})]


def _ends_and_extremes(line: list[Point]) -> list[Point]:
    lowest, highest = thinning.extremes([float(point.y) for point in line], range(len(line)))
    return [line[0], line[-1], line[lowest], line[highest]]


def _lines(points: Points, courses: list[_Course], slots: dict[str, int]) -> dict[Text, list[Line]]:
    by_panel: dict[Text, list[Line]] = {}
    for course in courses:
        line = list(course)
        if len(points.drawn) > _MOST_CORNERS:
            line = _thinned(points, line, _MOST_CORNERS // len(courses))
        color = style.PALETTE[slots[line[0].series]]
        for _, unbroken in groupby(line, key=course.__getitem__):
            corners = [(points.x_of(point), float(point.y)) for point in unbroken]
            by_panel.setdefault(line[0].panel, []).append(Line(corners, color))
    return by_panel


def _notes(points: Points, look: Look) -> list[str]:
    notes = look.labels.notes
    if points.own_labels:
        order = f"Points are joined in order of {points.own_labels[0].replace('_', ' ')}"
        is_written = look.labels.names == points.own_labels
        notes = [f"{order}, which is written beside them."] if is_written else [f"{order}.", *notes]
    if look.ringed:
        notes.append("A ring marks a run with failed requests.")
    return notes
