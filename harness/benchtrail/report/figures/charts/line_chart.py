"""Lines through traced points, with their intervals."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import cycle, pairwise
from typing import Any

from benchtrail.analysis import metrics
from benchtrail.analysis.records.codec import Json
from benchtrail.analysis.values.value import Value
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import Cell, Column
from benchtrail.report.figures import series, style, svg
from benchtrail.report.figures.figure import Figure, NamedValue, whisker
from benchtrail.runs import Selection
from benchtrail.runs.labels import Text, is_number

_AXIS_PX = 56
_CHARACTER_PX = 8
_PX_PER_FULL_DOT = 22
_SMALL_DOT_SIZE = 22
_MOST_LEVELS_AS_TICKS = 12


@dataclass(frozen=True)
class Axes:
    x_title: str | None
    y_title: str | None
    log_x: bool | None
    log_y: bool
    zero: bool
    rules: Mapping[str, Value]
    """Horizontal reference lines, by the words beside them."""


@dataclass(frozen=True)
class _Point:
    series: Text
    x: Value | Text
    y: Value

    @property
    def is_drawn(self) -> bool:
        lacks_x = isinstance(self.x, Value) and self.x.missing
        return not lacks_x and not self.y.missing

    def named(self, x_title: str) -> NamedValue:
        """With its y; or with its x if that is missing, so that a note can give the reason."""
        if isinstance(self.x, Value) and self.x.gap:
            return NamedValue(series.joined(self.series, f"{x_title} {self.x.gap.word}"), self.x)
        return NamedValue(series.joined(self.series, f"{x_title} {self.x}"), self.y)


@dataclass(frozen=True)
class _Look:
    """All that decides a chart but its data."""

    levels: tuple[Any, ...]
    x_title: str
    y_title: str
    log_x: bool | None
    log_y: bool
    zero: bool
    has_whiskers: bool
    has_rules: bool


def make_figure(
    context: Context, runs: Selection, x: str, y: str | Sequence[str], color: str | None, axes: Axes
) -> Figure:
    runs.check_name(x)
    series_labels = _series_labels(runs, x, color)
    points = _points(runs, x, y, series_labels)
    drawn = [point for point in points if point.is_drawn]
    if not drawn:
        raise CheckFailed(f"No run has both {x} and {y}.", "Choose other runs or metrics.")
    slots = series.slots(context, runs, [point.series for point in drawn], series_labels)
    first = drawn[0]
    datasets = {"points": _point_rows(drawn, slots), "rules": _rule_rows(context, axes.rules, first.y)}
    x_unit = first.x.unit if isinstance(first.x, Value) else ""
    x_title = series.axis_title(context, axes.x_title, x, x_unit)
    y_title = series.axis_title(context, axes.y_title, y, first.y.unit)
    look = _look(datasets["points"], x_title.text, y_title.text, axes)

    x_words = metrics.title(x)
    series_heading = metrics.words(series_labels[0]) if len(series_labels) == 1 else "Series"
    headings = [series_heading, x_words, y_title.words]
    rows: list[list[Cell]] = [[point.series, point.x, point.y] for point in points]
    rows += [[words, None, value] for words, value in axes.rules.items()]
    if len(slots) == 1 and not axes.rules:
        headings = headings[1:]
        rows = [row[1:] for row in rows]
    named = [point.named(x_words) for point in drawn]
    return Figure(
        title=f"{y_title.words} by {x_words.lower() if x in runs.label_names else x_words}",
        description=f"Line chart of {y_title.text} against {x_title.text}. {series.extremes(named)}",
        # Altair copies a chart's data at every step, so the data joins it last.
        draw=lambda width: {**_chart(look, width), "datasets": datasets},
        columns=[Column(Text(heading)) for heading in headings],
        rows=rows,
        points=named,
        legend=slots,
        notes=series.left_out([point.named(x_words) for point in points]),
    )


def _series_labels(runs: Selection, x: str, color: str | None) -> list[str]:
    if color:
        return [series.check_label(runs, color)]
    others = [name for name in runs.varying if name != x]
    # Against a metric, a line runs along the last label, which is the load level where there is one.
    return others if x in runs.label_names else others[:-1]


def _points(runs: Selection, x: str, y: str | Sequence[str], series_labels: list[str]) -> list[_Point]:
    y_points = series.points(runs, y, series_labels)
    x_of_each_run = _x_values(runs, x)
    points = [_Point(point.series, at, point.value) for point, at in zip(y_points, cycle(x_of_each_run))]
    if x in runs.label_names:
        series.check_distinct(
            [(point.series, point.x) for point in points if not point.y.missing],
            runs,
            [x, *series_labels],
            "fall on one point of a line",
            advice=", or leave color= out to get a line for each",
        )
    return points


def _x_values(runs: Selection, x: str) -> Sequence[Value | Text]:
    labels = [run.labels[x] for run in runs if x in run.labels]
    if not all(is_number(label) for label in labels):
        return [run.labels.get(x, Text("none")) for run in runs]
    values = runs.values(x)
    series.first_present(values)
    return values


def _point_rows(drawn: list[_Point], slots: dict[str, int]) -> list[Json]:
    first_x = drawn[0].x
    rows = []
    for index, point in enumerate(drawn):
        row: Json = {"y": point.y.number, "slot": slots[point.series], "point": svg.point(index)}
        if isinstance(first_x, Value) and isinstance(point.x, Value):
            row["x"] = first_x.in_my_unit(point.x)
        else:
            row["x"] = str(point.x)
        rows.append(row | whisker(point.y))
    return rows


def _rule_rows(context: Context, rules: Mapping[str, Value], first_y: Value) -> list[Json]:
    rows = []
    for words, value in rules.items():
        y = first_y.in_my_unit(value)
        rows.append({"y": y, "words": context.words(words).striptags()})
    return rows


def _look(point_rows: list[Json], x_title: str, y_title: str, axes: Axes) -> _Look:
    levels = tuple(dict.fromkeys(row["x"] for row in point_rows))
    has_whiskers = any("low" in row for row in point_rows)
    return _Look(levels, x_title, y_title, axes.log_x, axes.log_y, axes.zero, has_whiskers, bool(axes.rules))


@lru_cache(maxsize=512)
def _chart(look: _Look, width: int) -> Json:
    import altair as alt

    x = _x_encoding(list(look.levels), look.x_title, look.log_x, width)
    y_scale = alt.Scale(type="log") if look.log_y else alt.Scale(zero=look.zero, nice=True)
    y_axis = alt.Axis(domain=False, ticks=False, tickCount=5, format=",.12~r", labelLimit=0)
    y = alt.Y("y:Q", title=look.y_title, scale=y_scale, axis=y_axis)
    base = alt.Chart(alt.NamedData("points")).encode(x=x, color=alt.Color(**style.by_slot(style.PALETTE)))

    layers = []
    if look.has_rules:
        rules = alt.Chart(alt.NamedData("rules")).encode(y="y:Q")
        words = rules.mark_text(align="left", x=4, dy=-8, fontSize=12, color=style.MUTED)
        layers += [rules.mark_rule(strokeDash=[4, 4]), words.encode(text="words:N")]
    if look.has_whiskers:
        whiskers = base.transform_filter("isValid(datum.low)").encode(y="low:Q", y2="high:Q")
        layers.append(whiskers.mark_rule(strokeWidth=2, opacity=0.55, strokeCap="round", aria=False))
    layers.append(base.mark_line(strokeWidth=2.25, strokeJoin="round", aria=False).encode(y=y))
    dot = dict(style.DOT)
    if len(look.levels) * _PX_PER_FULL_DOT >= width:
        dot["size"] = _SMALL_DOT_SIZE
    shape = alt.Shape(**style.by_slot(style.SHAPES))
    layers.append(base.mark_point(**dot).encode(y=y, shape=shape, description="point:N"))

    # Fitting the axes into the width would lay the chart out twice. The page scales it by the small difference.
    chart = alt.layer(*layers, width=width - _AXIS_PX, height=195 if width == style.NARROW_PX else 255)
    specification: Json = chart.to_dict(validate=False)
    return specification


def _x_encoding(levels: list[Any], title: str, log: bool | None, width: int) -> Any:
    import altair as alt

    if isinstance(levels[0], str):
        fit_side_by_side = len("".join(levels)) * _CHARACTER_PX < width - 80
        axis = alt.Axis(labelAngle=0 if fit_side_by_side else -35, labelLimit=140)
        return alt.X("x:N", title=title, sort=levels, axis=axis)
    levels.sort()
    levels_as_ticks = len(levels) <= _MOST_LEVELS_AS_TICKS and all(level % 1 == 0 for level in levels)
    if log is None:
        # Levels that keep multiplying, as in a concurrency sweep, are evenly spaced on a log scale.
        keep_doubling = all(0 < level * 2 <= following for level, following in pairwise(levels))
        log = levels_as_ticks and len(levels) > 2 and keep_doubling
    if log and levels[0] <= 0:
        raise CheckFailed("A log axis cannot show zero or less.", "Leave log_x= out.")
    ticks: Json = {"values": levels} if levels_as_ticks else {"tickCount": width // style.PX_PER_TICK}
    scale = alt.Scale(type="log" if log else "linear", zero=False, nice=False, padding=16)
    # Without a precision, Vega rounds a label to the step of its own ticks: 64 would read 60.
    axis = alt.Axis(
        grid=False, format=",.12~r", labelOverlap="greedy", labelFlush=False, labelLimit=0, **ticks
    )
    return alt.X("x:Q", title=title, scale=scale, axis=axis)
