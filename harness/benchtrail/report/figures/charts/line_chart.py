"""Lines through traced points, with their intervals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

from benchtrail import doubts
from benchtrail.analysis import metrics
from benchtrail.analysis.records.codec import Json
from benchtrail.analysis.values.value import Limit, Value, as_limit, given
from benchtrail.doubts import Doubt
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import Cell, Column, present_values
from benchtrail.report.figures import load_order, log_axis, series, svg
from benchtrail.report.figures.charts import line_drawing
from benchtrail.report.figures.figure import Figure, NamedValue, whisker
from benchtrail.runs import Run, Selection, frames
from benchtrail.runs import labels as label_rules
from benchtrail.runs.labels import Text


@dataclass(frozen=True)
class Axes:
    x_title: str | None
    y_title: str | None
    log_x: log_axis.Setting | None
    log_y: log_axis.Setting
    zero: bool
    rules: Mapping[str, Limit]
    """Horizontal reference lines, by the words beside them."""


@dataclass(frozen=True, eq=False)
class _Point:
    run: Run
    series: Text
    x: Value | Text
    y: Value

    @property
    def is_known(self) -> bool:
        lacks_x = isinstance(self.x, Value) and self.x.missing
        return not lacks_x and not self.y.missing

    @property
    def many_failed(self) -> bool:
        return any(value.high_error_rate is not None for value in present_values([self.x, self.y]))


@dataclass(frozen=True)
class _Course:
    """Which points a line joins, and in which order."""

    x: str
    along: str | None
    """The label that changes from each point to the next: x itself, unless that is a metric."""
    series_labels: list[str]

    @property
    def step_label(self) -> str | None:
        """The label that a line follows, where no axis shows it."""
        return None if self.along == self.x else self.along

    def named(self, point: _Point) -> NamedValue:
        """With its y; or with its x if that is missing, so that a note can give the reason."""
        step = series.name_of(point.run, [self.step_label]) if self.step_label else ""
        x_title = series.title_of(self.x)
        if isinstance(point.x, Value) and point.x.gap:
            return NamedValue(series.joined(point.series, step, f"{x_title} {point.x.gap.word}"), point.x)
        return NamedValue(series.joined(point.series, step, f"{x_title} {point.x}"), point.y)


@dataclass(frozen=True)
class _Rule:
    words: str
    value: Value
    y: float


def make_figure(
    context: Context, runs: Selection, x: str, y: str | Sequence[str], color: str | None, axes: Axes
) -> Figure:
    course = _course(runs, x, color)
    points = _points(runs, course, y)
    known = [point for point in points if point.is_known]
    if not known:
        raise CheckFailed(f"No run has both {x} and {y}.", "Choose other runs or metrics.")
    if axes.log_y and all(point.y.require() <= 0 for point in known):
        doubts.state(Doubt("No value is above zero, so the axis cannot be a log one.", "Leave log_y= out."))
        axes = replace(axes, log_y=False)
    rules = [_rule(words, limit, known[0].y) for words, limit in axes.rules.items()]
    drawn, cautions = _on_the_axes(known, rules, course, axes)
    slots = series.slots(context, runs, [point.series for point in drawn], course.series_labels)
    point_rows = _point_rows(drawn, slots, _stretches(runs, course, points, drawn), course)
    rule_rows = _rule_rows(context, [rule for rule in rules if rule.y > 0 or not axes.log_y])
    if axes.log_y:
        cautions += log_axis.cut_whiskers(point_rows, [row["y"] for row in (*point_rows, *rule_rows)])

    x_title = series.axis_title(context, axes.x_title, x, present_values(point.x for point in known))
    y_title = series.axis_title(context, axes.y_title, y, [point.y for point in known])
    scales = line_drawing.Scales(
        levels=_levels(x, points, point_rows),
        x_title=x_title.text,
        y_title=y_title.text,
        log_x=None if axes.log_x is None else bool(axes.log_x),
        log_y=bool(axes.log_y),
        zero=axes.zero,
    )
    columns, rows = _table(points, rules, course, y_title.words)
    x_words = series.title_of(x)
    named = [course.named(point) for point in drawn]
    return Figure(
        title=f"{y_title.words} by {x_words.lower() if x in runs.label_names else x_words}",
        description=f"Line chart of {y_title.text} against {x_title.text}. {series.extremes(named)}",
        draw=line_drawing.Drawing(point_rows, rule_rows, scales).at_width,
        columns=columns,
        rows=rows,
        points=named,
        legend=slots,
        notes=_notes(points, drawn, course),
        cautions=cautions + series.unnamed_loads(runs, [course.along, *course.series_labels]),
    )


def _course(runs: Selection, x: str, color: str | None) -> _Course:
    name, _ = frames.name_and_unit(x)
    runs.check_name(name)
    colored = [series.check_label(runs, color)] if color else []
    along = x if x in runs.label_names else load_order.label_along(runs, besides=colored)
    return _Course(x, along, colored or [name for name in runs.varying if name != along])


def _points(runs: Selection, course: _Course, y: str | Sequence[str]) -> list[_Point]:
    y_points = series.points(runs, y, course.series_labels)
    x_of_each_run = cycle(_x_values(runs, course.x))
    points = [
        _Point(each.run, each.series, at, each.value)
        for each, at in zip(y_points, x_of_each_run, strict=False)
    ]
    if course.x in runs.label_names:
        series.check_distinct(
            [(point.series, point.x) for point in points if not point.y.missing],
            runs,
            [course.x, *course.series_labels],
            "fall on one point of a line",
            advice=", or leave color= out to get a line for each",
        )
    return points


def _x_values(runs: Selection, x: str) -> Sequence[Value | Text]:
    if not label_rules.are_numbers(x, [run.labels.get(x) for run in runs]):
        return [run.labels.get(x, Text("none")) for run in runs]
    values = series.column(runs, x)
    series.first_present(values)
    return frames.in_one_unit(x, values)


def _rule(words: str, limit: Limit, first_y: Value) -> _Rule:
    y = first_y.in_my_unit(limit)
    value = as_limit(limit)
    if not isinstance(limit, Value):
        value = given(value.require(), value.unit or first_y.unit, "a reference line")
    return _Rule(words, value, y)


def _on_the_axes(
    known: list[_Point], rules: list[_Rule], course: _Course, axes: Axes
) -> tuple[list[_Point], list[str]]:
    """The points that the axes have a place for, and the cautions about all else."""
    drawn = known
    cautions = []
    if axes.log_x and isinstance(known[0].x, str):
        doubts.state(Doubt(f"log_x= has no effect, since {course.x} is no quantity.", "Leave it out."))
    elif axes.log_x:
        names = [course.named(point).name for point in drawn if float(point.x) <= 0]
        drawn = [point for point in drawn if float(point.x) > 0]
        # Unless the author expects it, a zero here is refused.
        goes_on = bool(drawn) and axes.log_x == "positive"
        cautions += log_axis.left_out(names, "log_x", axes.log_x, any_drawn=goes_on)
    if axes.log_y:
        names = [course.named(point).name for point in drawn if point.y.require() <= 0]
        names += [f"the rule at {rule.value.text}" for rule in rules if rule.y <= 0]
        drawn = [point for point in drawn if point.y.require() > 0]
        cautions += log_axis.left_out(names, "log_y", axes.log_y, any_drawn=bool(drawn))
    return drawn, cautions


def _stretches(
    runs: Selection, course: _Course, points: list[_Point], drawn: list[_Point]
) -> list[list[_Point]]:
    """The unbroken parts of the lines, each in its order. A point that is not drawn breaks its line."""
    is_drawn = set(drawn)
    ranks = load_order.ranks(runs, course.along)
    apart_by = _labels_within_a_series(runs, course, drawn)
    stretches = []
    open_stretches: dict[tuple[str, str], list[_Point]] = {}
    for point in sorted(points, key=lambda point: ranks[point.run]):
        line = (point.series, series.name_of(point.run, apart_by))
        if point not in is_drawn:
            open_stretches.pop(line, None)
            continue
        if line not in open_stretches:
            open_stretches[line] = []
            stretches.append(open_stretches[line])
        open_stretches[line].append(point)
    return stretches


def _labels_within_a_series(runs: Selection, course: _Course, drawn: list[_Point]) -> list[str]:
    """Those that tell apart several sweeps of one colour, which must not be joined."""
    step_label = course.step_label
    if not step_label:
        return []
    steps = Counter((point.series, point.run.labels.get(step_label)) for point in drawn)
    others = [name for name in runs.varying if name not in (step_label, *course.series_labels)]
    if not others or max(steps.values()) == 1:
        return []
    choices = " or ".join(f"{name}=" for name in others)
    what = f"Several runs of one colour have the same {step_label}, so their lines cannot be told apart."
    doubts.state(
        Doubt(what, f"Narrow the selection with {choices}, or leave color= out to get a line for each.")
    )
    return others


def _point_rows(
    drawn: list[_Point], slots: dict[str, int], stretches: list[list[_Point]], course: _Course
) -> list[Json]:
    rows: dict[_Point, Json] = {}
    for index, point in enumerate(drawn):
        row: Json = {"y": point.y.number, "slot": slots[point.series], "point": svg.point(index)}
        row["x"] = point.x.number if isinstance(point.x, Value) else str(point.x)
        if point.many_failed:
            row["failed"] = True
        if course.step_label:
            row["step"] = str(point.run.labels.get(course.step_label, ""))
        rows[point] = row | whisker(point.y)
    for number, stretch in enumerate(stretches):
        for order, point in enumerate(stretch):
            rows[point] |= {"stretch": number, "order": order, "is_end": order in (0, len(stretch) - 1)}
    return list(rows.values())


def _rule_rows(context: Context, rules: list[_Rule]) -> list[Json]:
    return [{"y": rule.y, "words": context.words(rule.words).striptags()} for rule in rules]


def _levels(x: str, points: list[_Point], point_rows: list[Json]) -> tuple[float, ...] | tuple[str, ...]:
    """The places on the x axis, from left to right. A category keeps its place where nothing is drawn."""
    categories = list(dict.fromkeys(str(point.x) for point in points if isinstance(point.x, str)))
    if not categories:
        return tuple(sorted({row["x"] for row in point_rows}))
    if label_rules.are_versions(x, categories):
        categories.sort(key=label_rules.sort_key(x, categories))
    return tuple(categories)


def _table(
    points: list[_Point], rules: list[_Rule], course: _Course, y_words: str
) -> tuple[list[Column], list[list[Cell]]]:
    series_labels = course.series_labels
    series_heading = metrics.words(series_labels[0]) if len(series_labels) == 1 else "Series"
    has_categories = isinstance(points[0].x, str)
    columns = [
        Column(Text(series_heading)),
        Column(Text(series.title_of(course.x)), mixed=has_categories),
        Column(Text(y_words)),
    ]
    rows: list[list[Cell]] = [[point.series, _x_cell(point, course.x), point.y] for point in points]
    rows += [[rule.words, None, rule.value] for rule in rules]
    if course.step_label:
        columns.insert(1, Column(Text(metrics.words(course.step_label))))
        steps = [point.run.labels.get(course.step_label) for point in points] + [None] * len(rules)
        for row, step in zip(rows, steps, strict=True):
            row.insert(1, step)
    if len({point.series for point in points}) == 1 and not rules:
        return columns[1:], [row[1:] for row in rows]
    return columns, rows


def _x_cell(point: _Point, x: str) -> Cell:
    is_category = isinstance(point.x, str) and x in point.run.labels
    return series.category_cell(point.run, x) if is_category else point.x


def _notes(points: list[_Point], drawn: list[_Point], course: _Course) -> list[str]:
    notes = []
    if course.step_label:
        words = course.step_label.replace("_", " ")
        notes.append(f"Points are joined in order of {words}, which is written beside them.")
    if any(point.many_failed for point in drawn):
        notes.append("A ring marks a run with failed requests.")
    return notes + series.left_out([course.named(point) for point in points])
