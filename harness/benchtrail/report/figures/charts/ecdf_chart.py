"""Empirical distributions, with the percentiles that are not withheld marked on them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from benchtrail.analysis import metrics
from benchtrail.analysis.records.codec import Json
from benchtrail.analysis.values.value import Value
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import Cell, Column
from benchtrail.report.figures import series, style, svg
from benchtrail.report.figures.figure import Figure, NamedValue
from benchtrail.runs import Run, Selection
from benchtrail.runs.labels import Text

_MARKED_SHARES = {"p50": 0.5, "p90": 0.9, "p99": 0.99}
_TABLE_STATISTICS = ("n", "min", *_MARKED_SHARES, "max")
_MOST_STEPS = 150
_TAIL_SAMPLES = 20


@dataclass(frozen=True)
class _Curve:
    name: Text
    run: Run
    metric: str
    samples: list[float]

    def value(self, statistic: str) -> Value:
        return self.run.value(metrics.join(self.metric, statistic))

    def table_row(self) -> list[Cell]:
        values = [self.value(statistic) for statistic in _TABLE_STATISTICS]
        return [self.name or Text("all"), *values]


@dataclass(frozen=True)
class _Percentile:
    series: Text
    statistic: str
    value: Value


def make_figure(context: Context, runs: Selection, metric: str, color: str | None, log_x: bool) -> Figure:
    _check_is_distribution(runs, metric)
    series_labels = [series.check_label(runs, color)] if color else runs.varying
    names = [series.name_of(run, series_labels) for run in runs]
    series.check_distinct(names, runs, series_labels, "share a curve")
    maxima = runs.values(metrics.join(metric, "max"))
    unit = series.first_present(maxima).unit
    curves = _curves(runs, names, metric)
    slots = series.slots(context, runs, [curve.name for curve in curves], series_labels)
    percentiles = _percentiles(curves)
    dot_rows = _dot_rows(percentiles, slots)
    title = series.axis_title(context, None, metric, unit).text

    step_rows = []
    ends = []
    csv_rows: list[tuple[str, object]] = [("series", f"{metric} [{unit}]")]
    for curve in curves:
        step_rows += _step_rows(curve.samples, slots[curve.name])
        ends += [NamedValue(curve.name or "all", curve.value(end)) for end in ("min", "max")]
        csv_rows += [(curve.name, sample) for sample in curve.samples]
    notes = []
    if percentiles:
        marked = dict.fromkeys(percentile.statistic for percentile in percentiles)
        notes.append(f"Points: {', '.join(marked)}.")
    notes += series.left_out([NamedValue(name, value) for name, value in zip(names, maxima, strict=True)])
    return Figure(
        title=f"Distribution of {metrics.title(metric)}",
        description=f"Cumulative distribution of {title}. {series.extremes(ends)}",
        draw=lambda width: _draw(step_rows, dot_rows, title, log_x, width),
        columns=[Column(Text(heading)) for heading in ("Series", *_TABLE_STATISTICS)],
        rows=[curve.table_row() for curve in curves],
        points=[NamedValue(f"{dot.series} {dot.statistic}".strip(), dot.value) for dot in percentiles],
        legend=slots,
        notes=notes,
        csv_rows=csv_rows,
    )


def _check_is_distribution(runs: Selection, metric: str) -> None:
    runs.check_name(metric)
    _, statistic = metrics.split(metric)
    if statistic or metrics.lookup(metric).kind == "single":
        raise CheckFailed(
            f"ecdf() draws a distribution, and {metric} is one number.", 'Name one such as "ttft".'
        )


def _curves(runs: Selection, names: list[Text], metric: str) -> list[_Curve]:
    curves = []
    for name, run in zip(names, runs, strict=True):
        if samples := getattr(run.value(metric), "samples", None):
            curves.append(_Curve(name, run, metric, samples))
    if not curves:
        raise CheckFailed(
            f"These runs have no samples of {metric}.", "Show their statistics with bars() or table()."
        )
    return curves


def _percentiles(curves: list[_Curve]) -> list[_Percentile]:
    percentiles = []
    for curve in curves:
        for statistic in _MARKED_SHARES:
            value = curve.value(statistic)
            if not value.missing:
                percentiles.append(_Percentile(curve.name, statistic, value))
    return percentiles


def _step_rows(ordered: list[float], slot: int) -> list[Json]:
    """Thinned to what a screen can show, with the last samples kept, since the tail is the point."""
    count = len(ordered)
    evenly_spaced = range(0, count, math.ceil(count / _MOST_STEPS))
    tail = range(max(count - _TAIL_SAMPLES, 0), count)
    rows = [{"x": ordered[0], "share": 0.0, "slot": slot}]
    for index in sorted({*evenly_spaced, *tail}):
        rows.append({"x": ordered[index], "share": (index + 1) / count, "slot": slot})
    return rows


def _dot_rows(percentiles: list[_Percentile], slots: dict[str, int]) -> list[Json]:
    rows = []
    for index, percentile in enumerate(percentiles):
        row: Json = {
            "x": percentile.value.number,
            "share": _MARKED_SHARES[percentile.statistic],
            "slot": slots[percentile.series],
            "point": svg.point(index),
        }
        if interval := percentile.value.interval:
            row |= {"low": interval.low, "high": interval.high}
        rows.append(row)
    return rows


def _draw(step_rows: list[Json], dot_rows: list[Json], title: str, log_x: bool, width: int) -> Any:
    import altair as alt

    x_scale = alt.Scale(type="log" if log_x else "linear", zero=False, nice=not log_x, padding=8)
    x_axis = alt.Axis(grid=False, tickCount=width // style.PX_PER_TICK, format=",~r")
    x = alt.X("x:Q", title=title, scale=x_scale, axis=x_axis)
    y_axis = alt.Axis(format=".0%", values=[0, 0.25, 0.5, 0.75, 1], domain=False, ticks=False)
    y = alt.Y("share:Q", title="Share of samples", axis=y_axis)
    color = alt.Color(**style.by_slot(style.PALETTE))
    curves = alt.Chart(alt.InlineData(values=step_rows)).mark_line(interpolate="step-after", strokeWidth=2)
    layers = [curves.encode(x=x, y=y, color=color, order="share:Q")]
    percentiles = alt.Chart(alt.InlineData(values=dot_rows)).encode(y=y, color=color)
    if any("low" in row for row in dot_rows):
        whiskers = percentiles.transform_filter("isValid(datum.low)").mark_rule(strokeWidth=2, opacity=0.55)
        layers.append(whiskers.encode(x="low:Q", x2="high:Q"))
    if dot_rows:
        shape = alt.Shape(**style.by_slot(style.SHAPES))
        layers.append(percentiles.mark_point(**style.DOT).encode(x=x, shape=shape, description="point:N"))
    height = 240 if width == style.NARROW_PX else 300
    return alt.layer(*layers).properties(width=width, height=height, autosize="fit")
