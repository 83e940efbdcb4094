"""Two metrics against each other, with the runs that no other beats in both."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import units
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring.context import Context
from benchtrail.report.figures import coordinates, load_order, pareto, series, style, thinning
from benchtrail.report.figures.charts import plot_points
from benchtrail.report.figures.charts.plot_figure import Look, PlotFigure
from benchtrail.report.figures.charts.plot_labels import PointLabels
from benchtrail.report.figures.charts.plot_marks import Line
from benchtrail.report.figures.charts.plot_points import Options, Point, Points
from benchtrail.report.figures.coordinates import Coordinate
from benchtrail.report.figures.fields import Field
from benchtrail.report.figures.figure import Figure
from benchtrail.runs import Run, Selection, frames, lone_figures
from benchtrail.runs import labels as label_rules
from benchtrail.runs.labels import Text
from benchtrail.runs.queries.directions import Directions, GoodDirections

_ON = Text("yes")
_BEATEN = Text("no")
_CLOSE = Text("no, but within the intervals")
_BOUND = Text("not known, since it has only a bound")
_UNSOUND = Text("left out for its failures")
_MOST_DESCRIBED = 12
_MOST_CORNERS = 1200
_HEIGHT_PX = 310


@dataclass(frozen=True)
class _Goal:
    """The good direction of each axis."""

    x: str
    y: str

    def costs(self, point: Point) -> pareto.Costs:
        x, y = point.coordinates
        return _sign(self.x) * float(x), _sign(self.y) * float(y)

    def best_and_worst(self, point: Point) -> tuple[pareto.Costs, pareto.Costs]:
        """The corners of its intervals. Those of a bound lie at infinity."""
        x, y = point.coordinates
        xs = [_sign(self.x) * end for end in _reach(x)]
        ys = [_sign(self.y) * end for end in _reach(y)]
        return (min(xs), min(ys)), (max(xs), max(ys))

    @property
    def corner(self) -> str:
        return f"{'upper' if self.y == 'higher' else 'lower'} {'right' if self.x == 'higher' else 'left'}"


def make_figure(context: Context, runs: Selection, options: Options, better: Directions | None) -> Figure:
    _check(runs, options)
    series_labels = [options.color] if options.color else _usual_series_labels(runs, options)
    own_labels = [name for name in runs.varying if name not in (*series_labels, options.facet.label)]
    points = Points(runs, options, series_labels, own_labels)
    goal = _goal(points, better)
    figure = PlotFigure(context, points)

    frontiers = _frontiers(points, goal)
    standings = _standings(points, frontiers, goal)
    drawn = set(points.drawn)
    drawn_frontiers = {panel: [each for each in on if each in drawn] for panel, on in frontiers.items()}
    on_a_frontier = {point for frontier in drawn_frontiers.values() for point in frontier}
    is_usual = options.label is None or options.label is True
    look = Look(
        shown=_with_a_dot(points, drawn_frontiers),
        lines={
            panel: _lines(points, frontier, len(frontiers)) for panel, frontier in drawn_frontiers.items()
        },
        labels=PointLabels(points, own_labels or series_labels if is_usual else options.label),
        labelled_first=on_a_frontier,
        kept="the frontier's course and the spread of the rest, but not their density",
        hollow=drawn - on_a_frontier,
        ringed={point for point in drawn if not _is_sound(point)},
        more_fields=[Field("On the frontier", standings.get)],
        has_x_whiskers=True,
        x_from_zero=options.zero,
        height_px=_HEIGHT_PX,
    )
    axes = (
        f"{figure.y_title.text}, where {goal.y} is better, against {figure.x_title.text}, where {goal.x} is"
    )
    return figure.make(
        look,
        title=f"{figure.y_title.words} against {figure.x_title.words}",
        description=f"Trade-off of {axes}. {_frontier_in_words(points, frontiers)}",
        notes=_notes(points, look, goal, standings),
    )


def _check(runs: Selection, options: Options) -> None:
    plot_points.check(runs, options)
    for option, written in (("x", options.x), ("y", options.y)):
        name, _ = frames.name_and_unit(coordinates.name_in(option, written))
        runs.check_name(name)
        if not label_rules.are_numbers(name, [run.labels.get(name) for run in runs]):
            raise CheckFailed(
                f'A trade-off has a number on each axis, and the label "{name}" is none.',
                f'Name a metric as {option}=. To write the label beside each point, pass label="{name}".',
            )
    if options.x == options.y:
        raise CheckFailed(f"x= and y= are both {options.x}.", "Name two metrics.")


def _usual_series_labels(runs: Selection, options: Options) -> list[str]:
    """Each sweep gets a colour, if there are enough. Lone runs are told apart by their labels."""
    along = load_order.label_along(runs, options.facet.labels)
    if along is None or not load_order.has_order(runs, along):
        return []
    others = [name for name in runs.varying if name not in (along, options.facet.label)]
    sweeps = {series.name_of(run, others) for run in runs}
    return others if len(sweeps) <= style.SLOTS and len(sweeps) < len(runs) else []


def _goal(points: Points, better: Directions | None) -> _Goal:
    first = points.drawn[0]
    names = [each.name for each in first.coordinates]
    runs = Selection(run for name in names for run in lone_figures.one_of_each_kind(points.runs, name))
    if isinstance(better, Mapping):
        better = {frames.name_and_unit(key)[0]: direction for key, direction in better.items()}
    directions = GoodDirections(better or "", names, runs)
    x, y = [_on_its_axis(directions.of(each.name, *runs), each, first.run) for each in first.coordinates]
    return _Goal(x, y)


def _on_its_axis(direction: str, coordinate: Coordinate, run: Run) -> str:
    """A rate that is drawn as a time has the other good direction."""
    name = coordinate.name
    if not direction:
        metric, _ = metrics.split(name)
        raise CheckFailed(
            f'It is not known whether lower or higher is better for "{name}", so there is no frontier.',
            f'Say which: better={{"{metric}": "lower"}} or better={{"{metric}": "higher"}}.',
        )
    if not coordinate.is_label and units.are_inverse_rates(run.value(name).unit, coordinate.unit):
        return "lower" if direction == "higher" else "higher"
    return direction


def _sign(direction: str) -> int:
    return 1 if direction == "lower" else -1


def _reach(coordinate: Coordinate) -> list[float]:
    beyond = [coordinate.open_side * math.inf] if coordinate.open_side else []
    return [float(coordinate), *coordinate.ends, *beyond]


def _may_be_any_worse(point: Point, goal: _Goal) -> bool:
    """A speed of "at most 900" beats nothing. One of "at least 900" beats all that 900 does."""
    x, y = point.coordinates
    return x.open_side == _sign(goal.x) or y.open_side == _sign(goal.y)


def _is_sound(point: Point) -> bool:
    """A run that failed, or lost many of its requests, may look fast for that very reason."""
    has_failed = any(each.traced is not None and each.traced.status != "ok" for each in point.coordinates)
    return not has_failed and not point.many_failed


def _frontiers(points: Points, goal: _Goal) -> dict[Text, list[Point]]:
    """Of each panel, from left to right. A point that a log axis cannot show still counts."""
    panels: dict[Text, list[Point]] = {}
    for point in points.all:
        if point.is_known and _is_sound(point) and not _may_be_any_worse(point, goal):
            panels.setdefault(point.panel, []).append(point)
    frontiers = {}
    for panel, rivals in panels.items():
        unbeaten = [rivals[index] for index in pareto.frontier(list(map(goal.costs, rivals)))]
        frontiers[panel] = sorted(unbeaten, key=points.x_of)
    return frontiers


def _standings(points: Points, frontiers: dict[Text, list[Point]], goal: _Goal) -> dict[Point, Text]:
    standings = {point: _ON for frontier in frontiers.values() for point in frontier}
    at_worst = {panel: _at_their_worst(frontier, goal) for panel, frontier in frontiers.items()}
    for point in points.all:
        if not point.is_known or point in standings:
            continue
        if not _is_sound(point):
            standings[point] = _UNSOUND
            continue
        best, _ = goal.best_and_worst(point)
        rivals = at_worst.get(point.panel, [])
        # Of those that are no worse in x, the last is the best in y.
        nearest = bisect_right(rivals, (best[0], math.inf)) - 1
        if nearest >= 0 and pareto.beats(rivals[nearest], best):
            standings[point] = _BEATEN
        elif any(each.open_side for each in point.coordinates):
            standings[point] = _BOUND
        else:
            standings[point] = _CLOSE
    return standings


def _at_their_worst(frontier: list[Point], goal: _Goal) -> list[pareto.Costs]:
    """The frontier as it would be if each of its points lay at the bad ends of its intervals."""
    worst = [goal.best_and_worst(point)[1] for point in frontier]
    return [worst[index] for index in pareto.frontier(worst)]


def _with_a_dot(points: Points, frontiers: dict[Text, list[Point]]) -> set[Point]:
    if len(points.drawn) <= thinning.MOST_POINTS:
        return set(points.drawn)
    panels: dict[Text, list[Point]] = {}
    for point in points.drawn:
        panels.setdefault(point.panel, []).append(point)
    most = thinning.KEPT_POINTS // len(panels)
    kept: set[Point] = set()
    for panel, cloud in panels.items():
        frontier = thinning.evenly(frontiers.get(panel, []), most // 2)
        xs = [math.log(points.x_of(each)) if points.log_x else points.x_of(each) for each in cloud]
        ys = [math.log(each.y) if points.log_y else float(each.y) for each in cloud]
        kept.update(frontier, (cloud[index] for index in thinning.in_a_cloud(xs, ys, most - len(frontier))))
    return kept


def _lines(points: Points, frontier: list[Point], panel_count: int) -> list[Line]:
    corners = [(points.x_of(point), float(point.y)) for point in frontier]
    return [Line(thinning.evenly(corners, _MOST_CORNERS // panel_count), style.MUTED, width_px=1.5)]


def _frontier_in_words(points: Points, frontiers: dict[Text, list[Point]]) -> str:
    on_a_frontier = [point for frontier in frontiers.values() for point in frontier]
    if not on_a_frontier:
        return "No run is on the Pareto frontier."
    named = map(points.named, thinning.evenly(on_a_frontier, _MOST_DESCRIBED))
    names = "; ".join(f"{each.name}: {each.value.text}" for each in named)
    if len(on_a_frontier) > _MOST_DESCRIBED:
        return f"On the Pareto frontier are {len(on_a_frontier):,} points, among them {names}."
    return f"On the Pareto frontier: {names}."


def _notes(points: Points, look: Look, goal: _Goal, standings: dict[Point, Text]) -> list[str]:
    rivals = "in their panel " if points.options.facet.label else ""
    notes = [f"Better is to the {goal.corner}."]
    notes.append(f"Filled points are the Pareto frontier: no other run {rivals}beats them on both axes.")
    if close := sum(standing is _CLOSE for standing in standings.values()):
        subject = "One hollow point is" if close == 1 else f"{close:,} hollow points are"
        notes.append(f"{subject} behind it by no more than the intervals.")
    if unknown := sum(standing is _BOUND for standing in standings.values()):
        subject = "One hollow point has" if unknown == 1 else f"{unknown:,} hollow points have"
        notes.append(f"{subject} only a bound, and may belong on it.")
    if look.ringed:
        notes.append("A ring marks a run with failures, which cannot be on the frontier.")
    return notes + look.labels.notes
