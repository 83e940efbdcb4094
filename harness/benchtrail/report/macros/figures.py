"""Figures: Altair charts as inline SVG, each with its points traced and its data to download."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup

from benchtrail.analysis.values.value import Limit
from benchtrail.report.authoring.context import Context
from benchtrail.report.figures import log_axis
from benchtrail.report.figures.charts import bar_chart, ecdf_chart, line_chart, tradeoff_chart
from benchtrail.report.figures.charts.plot_points import LabelOption, Options
from benchtrail.report.figures.custom import custom_figure
from benchtrail.report.figures.facets import Facet
from benchtrail.report.figures.figure import publish
from benchtrail.report.macros.registry import macro
from benchtrail.runs import Selection
from benchtrail.runs.labels import MACHINE
from benchtrail.runs.queries.directions import Directions


@macro
def line(
    context: Context,
    runs: object,
    x: str,
    y: str | Sequence[str],
    color: str | None = None,
    *,
    label: LabelOption = None,
    facet: str | None = None,
    sharex: bool = True,
    sharey: bool = True,
    title: str | None = None,
    x_title: str | None = None,
    y_title: str | None = None,
    log_x: log_axis.Setting | None = None,
    log_y: log_axis.Setting = False,
    zero: bool = True,
    rules: Mapping[str, Limit] | None = None,
) -> Markup:
    """One or more metrics against a label or another metric, a line for each series."""
    panels = Facet(facet, sharex, sharey)
    options = Options(x, y, color, label, panels, x_title, y_title, log_x, log_y, zero, rules or {})
    selection = Selection.coerce(runs, [x, color or MACHINE, facet])
    return publish(context, line_chart.make_figure(context, selection, options), title)


@macro
def tradeoff(
    context: Context,
    runs: object,
    x: str,
    y: str,
    color: str | None = None,
    *,
    better: Directions | None = None,
    label: LabelOption = None,
    facet: str | None = None,
    sharex: bool = True,
    sharey: bool = True,
    title: str | None = None,
    x_title: str | None = None,
    y_title: str | None = None,
    log_x: log_axis.Setting = False,
    log_y: log_axis.Setting = False,
    zero: bool = False,
    rules: Mapping[str, Limit] | None = None,
) -> Markup:
    """Two metrics against each other: a labelled point for each run, and the Pareto frontier."""
    panels = Facet(facet, sharex, sharey)
    options = Options(x, y, color, label, panels, x_title, y_title, log_x, log_y, zero, rules or {})
    return publish(
        context, tradeoff_chart.make_figure(context, Selection.coerce(runs), options, better), title
    )


@macro
def bars(
    context: Context,
    runs: object,
    x: str | None = None,
    y: str | Sequence[str] | None = None,
    color: str | None = None,
    *,
    facet: str | None = None,
    sharex: bool = True,
    sharey: bool = True,
    title: str | None = None,
    y_title: str | None = None,
    log_x: log_axis.Setting = False,
    log_y: log_axis.Setting = False,
) -> Markup:
    """A bar of the metric `y` for each run, named by the label `x`; or a bar for each of a mapping's values."""
    # The bars lie down, so their one scale goes by either name.
    panels = Facet(facet, share_y=sharex and sharey)
    options = bar_chart.Options(color, panels, y_title, log_x or log_y, "log_x" if log_x else "log_y")
    if isinstance(runs, Mapping):
        return publish(context, bar_chart.make_figure_of_values(context, runs, options), title)
    selection = Selection.coerce(runs, [x or MACHINE, y, color or MACHINE, facet])
    return publish(context, bar_chart.make_figure(context, selection, x, y, options), title)


@macro
def ecdf(
    context: Context,
    runs: object,
    x: str,
    color: str | None = None,
    *,
    facet: str | None = None,
    sharex: bool = True,
    title: str | None = None,
    log_x: log_axis.Setting = False,
) -> Markup:
    """The whole distribution of a metric: the share of samples at or below each value."""
    selection = Selection.coerce(runs, [color or MACHINE, facet])
    chart = ecdf_chart.make_figure(context, selection, x, color, Facet(facet, sharex), log_x)
    return publish(context, chart, title)


@macro
def figure(
    context: Context,
    chart: Any,
    runs: object = None,
    columns: Sequence[str] | None = None,
    *,
    title: str | None = None,
    alt: str | None = None,
    untraced: str | Sequence[str] = (),
) -> Markup:
    """Any Altair chart made from `.frame()`. Name `runs` if its data has lost track of them."""
    own_columns = [untraced] if isinstance(untraced, str) else untraced
    return publish(context, custom_figure.make_figure(context, chart, runs, columns, alt, own_columns), title)
