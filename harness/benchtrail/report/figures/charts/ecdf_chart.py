"""Empirical distributions, with the percentiles that are not withheld marked on them."""

from __future__ import annotations

import math
from bisect import bisect_right
from dataclasses import dataclass

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import units
from benchtrail.analysis.values.value import Value, in_unit
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import Cell, Column
from benchtrail.report.figures import coordinates, log_axis, series, style, thinning
from benchtrail.report.figures.cautions import listed
from benchtrail.report.figures.charts.plot_axes import XAxis, YAxis
from benchtrail.report.figures.charts.plot_drawing import Plot
from benchtrail.report.figures.charts.plot_marks import Dot, Line, Panel
from benchtrail.report.figures.facets import Facet
from benchtrail.report.figures.figure import Figure, NamedValue
from benchtrail.runs import Run, Selection, frames
from benchtrail.runs.labels import Text
from benchtrail.runs.run import computed_names

_MARKED_SHARES = {"p50": 0.5, "p90": 0.9, "p99": 0.99}
_TABLE_STATISTICS = ("n", "min", *_MARKED_SHARES, "max")
_MOST_STEPS = 150
_MOST_STEPS_IN_ALL = 2400
_TAIL_SAMPLES = 20


@dataclass(frozen=True)
class _Curve:
    panel: Text
    series: Text
    run: Run
    metric: str
    unit: str
    samples: list[float]
    """Sorted, and in `unit`."""

    @property
    def name(self) -> Text:
        return series.joined(self.panel, self.series)

    def value(self, statistic: str) -> Value:
        value = self.run.value(metrics.join(self.metric, statistic))
        return value if statistic == "n" or value.missing else in_unit(value, self.unit)

    @property
    def answered(self) -> float:
        """The share of its requests that succeeded, which is as high as the curve gets."""
        failures = self.value("max").failures
        return 1 - failures.rate.require() / 100 if failures else 1.0

    def table_row(self) -> list[Cell]:
        values = [self.value(statistic) for statistic in _TABLE_STATISTICS]
        return [self.name or Text("all"), *values]


@dataclass(frozen=True)
class _Percentile:
    curve: _Curve
    statistic: str
    value: Value


def make_figure(
    context: Context, runs: Selection, written: str, color: str | None, facet: Facet, log_x: log_axis.Setting
) -> Figure:
    metric, asked_for = frames.name_and_unit(coordinates.name_in("x", written))
    _check_is_distribution(runs, metric)
    facet.check(runs)
    series_labels = [name for name in runs.varying if name != facet.label]
    if color:
        series_labels = [series.check_label(runs, color)]
    labels_shown = [*facet.labels, *series_labels]
    names = [series.joined(facet.panel_of(run), series.name_of(run, series_labels)) for run in runs]
    series.check_distinct(names, runs, labels_shown, "share a curve")
    maxima = frames.in_one_unit(metric, runs.values(metrics.join(metric, "max")), asked_for)
    unit = series.first_present(maxima).unit
    curves = _curves(runs, facet, series_labels, metric, unit)
    slots = series.slots(context, runs, [curve.series for curve in curves], series_labels)
    title = series.axis_title(context, None, metric, maxima).text
    y_title = "Share of samples"
    if any(curve.answered < 1 for curve in curves):
        y_title = "Share, counting failed requests"

    ends = []
    csv_rows: list[tuple[str, object, str]] = [("series", f"{metric} [{unit}]", "origin")]
    for curve in curves:
        name = curve.name
        ends += [NamedValue(name or "all", curve.value(end)) for end in ("min", "max")]
        csv_rows += [(name, sample, curve.run.origin) for sample in curve.samples]
    percentiles = [dot for dot in _percentiles(curves) if not log_x or dot.value.require() > 0]
    panels, cut_whiskers = _panels(curves, percentiles, slots, bool(log_x))
    cautions = series.unnamed_loads(runs, labels_shown)
    if log_x:
        cautions += log_axis.left_out(_not_positive(curves), "log_x", log_x, any_drawn=bool(panels))
    plot = Plot(panels, XAxis(title, log=bool(log_x)), YAxis(y_title, is_a_share=True), facet)
    named_maxima = [NamedValue(name, value) for name, value in zip(names, maxima, strict=True)]
    return Figure(
        title=f"Distribution of {metrics.title(metric)}",
        description=f"Cumulative distribution of {title}. {series.extremes(ends)}",
        draw=plot.at_width,
        columns=[Column(Text(heading)) for heading in ("Series", *_TABLE_STATISTICS)],
        rows=[curve.table_row() for curve in curves],
        points=[NamedValue(f"{dot.curve.name} {dot.statistic}".strip(), dot.value) for dot in percentiles],
        legend=slots,
        notes=_notes(curves, percentiles, named_maxima) + plot.notes,
        cautions=cautions + cut_whiskers,
        csv_rows=csv_rows,
    )


def _notes(curves: list[_Curve], percentiles: list[_Percentile], maxima: list[NamedValue]) -> list[str]:
    notes = []
    some_failed = any(curve.answered < 1 for curve in curves)
    if percentiles:
        marked = ", ".join(dict.fromkeys(percentile.statistic for percentile in percentiles))
        notes.append(
            f"Points: {marked} of the requests that succeeded." if some_failed else f"Points: {marked}."
        )
    if some_failed:
        notes.append("A curve ends below the top by the share of its requests that failed.")
    if any(len(curve.samples) > thinning.MOST_POINTS for curve in curves):
        notes.append("Curves are thinned, which keeps both ends and the tail. The CSV has every sample.")
    drawn = {curve.name for curve in curves}
    if summaries := [each.name for each in maxima if each.name not in drawn and not each.value.missing]:
        notes.append(f"Not drawn (no samples): {listed(summaries)}.")
    return notes + series.left_out(maxima)


def _not_positive(curves: list[_Curve]) -> list[str]:
    """Says how many samples of each curve are zero or less."""
    parts: list[str] = []
    for curve in curves:
        if count := bisect_right(curve.samples, 0):
            parts.append(series.joined(curve.name, f"{count:,} of {len(curve.samples):,} samples"))
    return parts


def _check_is_distribution(runs: Selection, metric: str) -> None:
    runs.check_name(metric)
    _, statistic = metrics.split(metric)
    is_computed = any(metric in computed_names(run) for run in runs)
    if statistic or is_computed or metrics.lookup(metric).kind == "single":
        raise CheckFailed(
            f"ecdf() draws a distribution, and {metric} is one number.", 'Name one such as "ttft".'
        )


def _curves(runs: Selection, facet: Facet, series_labels: list[str], metric: str, unit: str) -> list[_Curve]:
    curves = []
    for run in runs:
        if samples := getattr(run.value(metric), "samples", None):
            own_unit = run.value(metrics.join(metric, "max")).unit
            if own_unit != unit:
                factor = float(units.factor(own_unit, unit))
                samples = [sample * factor for sample in samples]
            curves.append(
                _Curve(facet.panel_of(run), series.name_of(run, series_labels), run, metric, unit, samples)
            )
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
                percentiles.append(_Percentile(curve, statistic, value))
    return percentiles


def _steps(curve: _Curve, log_x: bool, most: int) -> list[tuple[float, float]]:
    """Thinned to what a screen can show, with the last samples kept, since the tail is the point."""
    ordered = curve.samples
    count = len(ordered)
    # What a log axis cannot show still counts, so the curve begins that much higher.
    first = bisect_right(ordered, 0) if log_x else 0
    if first == count:
        return []
    evenly_spaced = range(first, count, math.ceil(count / most))
    tail = range(max(count - _TAIL_SAMPLES, first), count)
    answered = curve.answered
    steps = [(ordered[first], first / count * answered)]
    for index in sorted({*evenly_spaced, *tail}):
        steps.append((ordered[index], (index + 1) / count * answered))
    return steps


def _panels(
    curves: list[_Curve], percentiles: list[_Percentile], slots: dict[str, int], log_x: bool
) -> tuple[list[Panel], list[str]]:
    """Those that have something to draw, and the caution if a whisker is cut."""
    panels = {curve.panel: Panel(curve.panel) for curve in curves}
    for curve in curves:
        if steps := _steps(curve, log_x, min(_MOST_STEPS, _MOST_STEPS_IN_ALL // len(curves))):
            color = style.PALETTE[slots[curve.series]]
            panels[curve.panel].lines.append(Line(steps, color, width_px=2, is_stepped=True))
    drawn = [panel for panel in panels.values() if panel.lines]
    uncut = [_interval(percentile.value) for percentile in percentiles]
    whiskers = log_axis.cut(uncut, [x for panel in drawn for x in panel.xs]) if log_x and drawn else uncut
    for index, (percentile, ends) in enumerate(zip(percentiles, whiskers, strict=True)):
        curve = percentile.curve
        share = _MARKED_SHARES[percentile.statistic] * curve.answered
        dot = Dot(percentile.value.require(), share, slots[curve.series], index, x_ends=ends)
        panels[curve.panel].dots.append(dot)
    return drawn, [] if whiskers == uncut else [log_axis.WHISKERS_CUT]


def _interval(value: Value) -> tuple[float, ...]:
    return (value.interval.low, value.interval.high) if value.interval else ()
