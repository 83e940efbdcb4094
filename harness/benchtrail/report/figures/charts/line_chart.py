"""Lines through traced points, with their intervals."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

from benchtrail.analysis import metrics
from benchtrail.analysis.values.value import Value
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import Cell, Column
from benchtrail.report.figures import series, svg
from benchtrail.report.figures.figure import NARROW, Figure, whisker
from benchtrail.runs import Selection
from benchtrail.runs.labels import Text, is_number

_AXIS_ROOM = 56


@dataclass(frozen=True)
class Axes:
    x_title: str | None
    y_title: str | None
    log_x: bool | None
    log_y: bool
    zero: bool
    rules: Mapping[str, Value]
    """Horizontal reference lines, by the words beside them."""


def plan(
    context: Context, runs: Selection, x: str, y: str | Sequence[str], color: str | None, axes: Axes
) -> Figure:
    runs.check_name(x)
    by = [series.check_label(runs, color)] if color else [name for name in runs.varying if name != x]
    if x not in runs.label_names and not color:
        by = by[:-1]
    points = series.points(runs, y, by)
    places = _places(runs, x) * (len(points) // len(runs))
    _check_distinct(points, places, runs, [x, *by])

    def name(point: series.SeriesPoint, place: Value | Text) -> str:
        spelled = place.gap.word if isinstance(place, Value) and place.gap else place
        return ", ".join(filter(None, [point.series, f"{metrics.title(x)} {spelled}"]))

    pairs = list(zip(points, places, strict=True))
    drawn = [(p, at) for p, at in pairs if not p.value.missing and not (isinstance(at, Value) and at.missing)]
    if not drawn:
        raise CheckFailed(f"No run has both {x} and {y}.", "Choose other runs or metrics.")
    named = [(name(p, at), p.value) for p, at in drawn]
    slots = series.slots(context, runs, [p.series for p, _ in drawn], by[0] if len(by) == 1 else None)
    first, first_place = drawn[0][0].value, drawn[0][1]
    data = [
        {
            "x": first_place.in_my_unit(at)
            if isinstance(first_place, Value) and isinstance(at, Value)
            else str(at),
            "y": point.value.number,
            "slot": slots[point.series],
            "point": svg.point(index),
            **dict(zip(("low", "high"), whisker(point.value) or (), strict=False)),
        }
        for index, (point, at) in enumerate(drawn)
    ]
    rules = [
        {"y": first.in_my_unit(v), "words": context.words(words).striptags()}
        for words, v in axes.rules.items()
    ]
    x_title = series.axis_title(
        context, axes.x_title, x, first_place.unit if isinstance(first_place, Value) else ""
    )
    y_title = series.axis_title(context, axes.y_title, y, first.unit)
    y_words = y_title.removesuffix(f" ({first.unit})")
    with_series = len(slots) > 1 or bool(rules)
    rows: list[list[Cell]] = [[p.series, at, p.value] for p, at in pairs]
    rows += [[words, None, value] for words, value in axes.rules.items()]
    columns = [
        Column(Text(text))
        for text in (metrics.words(by[0]) if len(by) == 1 else "Series", metrics.title(x), y_words)
    ]
    return Figure(
        title=f"{y_words} by {metrics.title(x).lower() if x in runs.label_names else metrics.title(x)}",
        description=f"Line chart of {y_title} against {x_title}. {series.extremes(named)}",
        draw=lambda width: _draw(data, rules, x_title, y_title, axes, width),
        columns=columns if with_series else columns[1:],
        rows=rows if with_series else [row[1:] for row in rows],
        points=named,
        legend=list(slots.items()),
        notes=series.left_out(
            [(name(p, at), at if isinstance(at, Value) and at.gap else p.value) for p, at in pairs]
        ),
    )


def _places(runs: Selection, x: str) -> list[Value | Text]:
    if x in runs.label_names and not all(is_number(run.labels[x]) for run in runs if x in run.labels):
        return [run.labels.get(x, Text("none")) for run in runs]
    values = runs.values(x)
    series.first_present(values)
    return [*values]


def _check_distinct(
    points: Sequence[series.SeriesPoint],
    places: Sequence[Value | Text],
    runs: Selection,
    shown: Sequence[str],
) -> None:
    keys = [(p.series, at) for p, at in zip(points, places, strict=True) if not p.value.missing]
    if shown[0] in runs.label_names and len(set(keys)) < len(keys):
        hidden = " or ".join(f"{name}=" for name in runs.varying if name not in shown)
        raise CheckFailed(
            "This selection matches too much: several runs fall on one point of a line.",
            f"Narrow it with {hidden}, or leave color= out to get a line for each.",
        )


@dataclass(frozen=True)
class _Look:
    """All that decides a chart but its data."""

    levels: tuple[Any, ...]
    x_title: str
    y_title: str
    log_x: bool | None
    log_y: bool
    zero: bool
    whiskers: bool
    rules: bool


def _draw(
    data: list[dict[str, Any]],
    rules: list[dict[str, Any]],
    x_title: str,
    y_title: str,
    axes: Axes,
    width: int,
) -> dict[str, Any]:
    levels = tuple(dict.fromkeys(row["x"] for row in data))
    whiskers = any("low" in row for row in data)
    look = _Look(levels, x_title, y_title, axes.log_x, axes.log_y, axes.zero, whiskers, bool(rules))
    # Altair copies a chart's data at every step, so the data joins it last.
    return {**_chart(look, width), "datasets": {"points": data, "rules": rules}}


@lru_cache(maxsize=512)
def _chart(look: _Look, width: int) -> dict[str, Any]:
    import altair as alt

    slots = list(range(svg.SLOTS))
    y_scale = alt.Scale(type="log") if look.log_y else alt.Scale(zero=look.zero, nice=True)
    y_axis = alt.Axis(domain=False, ticks=False, tickCount=5, format=",.12~r", labelLimit=0)
    base = alt.Chart(alt.NamedData("points")).encode(
        x=_x_encoding(list(look.levels), look.x_title, look.log_x, width),
        color=alt.Color("slot:N", scale=alt.Scale(domain=slots, range=svg.PALETTE), legend=None),
    )
    y = alt.Y("y:Q", title=look.y_title, scale=y_scale, axis=y_axis)
    shape = alt.Shape("slot:N", scale=alt.Scale(domain=slots, range=svg.SHAPES), legend=None)
    size = 70 if len(look.levels) * 22 < width else 22
    layers = [
        base.mark_line(strokeWidth=2.25, strokeJoin="round", aria=False).encode(y=y),
        base.mark_point(filled=True, size=size, opacity=1, stroke=svg.PAPER, strokeWidth=1).encode(
            y=y, shape=shape, description="point:N"
        ),
    ]
    if look.whiskers:
        ends = base.transform_filter("isValid(datum.low)").encode(y="low:Q", y2="high:Q")
        layers.insert(0, ends.mark_rule(strokeWidth=2, opacity=0.55, strokeCap="round", aria=False))
    if look.rules:
        reference = alt.Chart(alt.NamedData("rules")).encode(y="y:Q")
        words = reference.mark_text(align="left", x=4, dy=-8, fontSize=12, color=svg.MUTED).encode(
            text="words:N"
        )
        layers = [reference.mark_rule(strokeDash=[4, 4]), words, *layers]
    # Fitting the axes into the width would lay the chart out twice. The page scales it by the small difference.
    chart = alt.layer(*layers, width=width - _AXIS_ROOM, height=195 if width == NARROW else 255)
    specification: dict[str, Any] = chart.to_dict(validate=False)
    return specification


def _x_encoding(levels: list[Any], title: str, log: bool | None, width: int) -> Any:
    import altair as alt

    if isinstance(levels[0], str):
        axis = alt.Axis(labelAngle=0 if sum(map(len, levels)) * 8 < width - 80 else -35, labelLimit=140)
        return alt.X("x:N", title=title, sort=levels, axis=axis)
    levels.sort()
    whole = len(levels) <= 12 and all(level % 1 == 0 for level in levels)
    if log is None:
        # Levels that keep multiplying, as in a concurrency sweep, are evenly spaced on a log scale.
        log = whole and len(levels) > 2 and all(0 < a * 2 <= b for a, b in pairwise(levels))
    if log and levels[0] <= 0:
        raise CheckFailed("A log axis cannot show zero or less.", "Leave log_x= out.")
    ticks: dict[str, Any] = {"values": levels} if whole else {"tickCount": width // 90}
    scale = alt.Scale(type="log" if log else "linear", zero=False, nice=False, padding=16)
    # Without a precision, Vega rounds a label to the step of its own ticks: 64 would read 60.
    axis = alt.Axis(
        grid=False, format=",.12~r", labelOverlap="greedy", labelFlush=False, labelLimit=0, **ticks
    )
    return alt.X("x:Q", title=title, scale=scale, axis=axis)
