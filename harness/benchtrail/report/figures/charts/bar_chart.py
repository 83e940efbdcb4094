"""A bar for each run or value, alone or in groups."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from benchtrail.analysis import metrics
from benchtrail.analysis.values.value import Value
from benchtrail.errors import CheckFailed, suggest
from benchtrail.report.authoring import stated_units
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import present_values
from benchtrail.report.figures import coordinates, fields, log_axis, series, thinning
from benchtrail.report.figures.charts import bar_drawing
from benchtrail.report.figures.coordinates import Coordinate
from benchtrail.report.figures.facets import Facet
from benchtrail.report.figures.fields import Field
from benchtrail.report.figures.figure import Figure, NamedValue
from benchtrail.runs import Selection, frames
from benchtrail.runs.labels import MACHINE, Text, is_number

_MOST_BARS = 200
_KEPT_BARS = 100


@dataclass(frozen=True)
class Options:
    color: str | None
    facet: Facet
    y_title: str | None
    log: log_axis.Setting
    log_option: str
    """The name by which the author asked for a log axis."""


@dataclass(frozen=True, eq=False)
class _Bar:
    name: Text
    """Bars with one name stand in a group."""
    series: Text
    panel: Text
    length: Coordinate

    @property
    def named(self) -> NamedValue:
        name = series.joined(*dict.fromkeys([self.panel, self.name, self.series]))
        return NamedValue(name, self.length.value)


def make_figure(
    context: Context, runs: Selection, x: str | None, y: str | Sequence[str] | None, options: Options
) -> Figure:
    # The bars lie down, so an author may well name the metric as x.
    if x is not None and x not in runs.label_names and (y is None or y in runs.label_names):
        label = y if isinstance(y, str) else None
        x, y = label, x
    if y is None:
        raise CheckFailed("bars() needs a metric.", 'Name one, as in y="ttft.p50".')
    facet = options.facet
    facet.check(runs)
    name_labels, series_labels = _labels(runs, x, options)
    labels_shown = [*name_labels, *series_labels, *facet.labels]

    names = coordinates.names_in("y", y)
    group_names = series.names_of(runs, name_labels)
    bars: list[_Bar] = []
    for name, lengths in zip(names, coordinates.on_one_axis(runs, names), strict=True):
        metric_title = series.title_of(name) if len(names) > 1 else ""
        series_names = series.names_of(runs, series_labels, metric_title)
        bars += map(_Bar, group_names, series_names, facet.of_each(runs), lengths)
    series.check_distinct(
        [(bar.panel, bar.name, bar.series) for bar in bars], runs, labels_shown, "share a bar"
    )
    slots = series.slots(context, runs, [bar.series for bar in _with_a_number(bars)], series_labels)
    title = series.axis_title(context, options.y_title, y, [bar.length.value for bar in _kept(bars)])
    named_by = name_labels[0] if len(name_labels) == 1 else "name"
    series_heading = series.heading(series_labels if len(names) == 1 else [])
    figure = _figure(context, bars, slots, title, options, named_by, series_heading)
    figure.cautions += series.unnamed_loads(runs, labels_shown)
    return figure


def _labels(runs: Selection, x: str | None, options: Options) -> tuple[list[str], list[str]]:
    """Those that name a group, and those that name a series."""
    series_labels = [series.check_label(runs, options.color)] if options.color else []
    varying = [name for name in runs.varying if name != options.facet.label]
    if not x:
        return varying or runs.label_names[-1:], series_labels
    series.check_label(runs, x)
    groups = {(options.facet.panel_of(run), run.labels[x]) for run in runs if x in run.labels}
    if not series_labels and (len(groups) < len(runs) or _mixes_machines(runs, x)):
        series_labels = [name for name in varying if name != x]
    return [x], series_labels


def _mixes_machines(runs: Selection, x: str) -> bool:
    is_measured = any(stored.manifest.host.hardware for run in runs for stored in run.stored)
    return is_measured and x != MACHINE and MACHINE in runs.varying


def make_figure_of_values(context: Context, values: Mapping[str, Value], options: Options) -> Figure:
    """Its `color` names one of the site's `colors:`."""
    color = options.color
    if color and color not in context.colors:
        raise CheckFailed(f'"{color}" is not under colors: in mkdocs.yml.', suggest(color, context.colors))
    if not values or not all(isinstance(value, Value) for value in values.values()):
        raise CheckFailed("Each bar needs a name and a value.", 'Write bars({"name": run(…).ttft.p50}).')
    if options.facet.label:
        raise CheckFailed("facet= needs bars that are runs.", "Pass a selection, or make several figures.")
    series.first_present(list(values.values()))
    converted = frames.in_one_unit("The axis of these bars", list(values.values()))
    bars = []
    for written, value in zip(values, converted, strict=True):
        name = Text(context.words(written).striptags())
        if not isinstance(written, Text):
            stated_units.check_title(name, [value])
        bars.append(_Bar(name, Text(), Text(), Coordinate.of(value, frames.unit_of(converted))))
    slot = context.colors[color] - 1 if color else 0
    names = [value.formula.get("name", "value") for value in values.values() if not value.missing]
    title = series.axis_title(context, options.y_title, ["value"] if "value" in names else names, converted)
    return _figure(context, bars, {"": slot}, title, options)


def _with_a_number(bars: list[_Bar]) -> list[_Bar]:
    return [bar for bar in bars if bar.length.number is not None]


def _kept(bars: list[_Bar]) -> list[_Bar]:
    """Of too many, the shortest and the longest of each panel, in their order."""
    if len(bars) <= _MOST_BARS:
        return bars
    panels: dict[Text, list[_Bar]] = {}
    for bar in sorted(_with_a_number(bars), key=lambda bar: float(bar.length)):
        panels.setdefault(bar.panel, []).append(bar)
    at_each_end = _KEPT_BARS // len(panels) // 2
    kept = {bar for ranked in panels.values() for bar in (*ranked[:at_each_end], *ranked[-at_each_end:])}
    return [bar for bar in bars if bar in kept]


def _figure(
    context: Context,
    bars: list[_Bar],
    slots: dict[str, int],
    title: series.AxisTitle,
    options: Options,
    named_by: str = "name",
    series_heading: str = "",
) -> Figure:
    kept = _kept(bars)
    drawn = _with_a_number(kept)
    ends = [bar.length.ends for bar in drawn]
    notes = []
    cautions = []
    if options.log:
        names = [bar.named.name for bar in _with_a_number(bars) if float(bar.length) <= 0]
        drawn = [bar for bar in drawn if float(bar.length) > 0]
        cautions += log_axis.left_out(names, options.log_option, options.log, any_drawn=bool(drawn))
        uncut = [bar.length.ends for bar in drawn]
        ends = log_axis.cut(uncut, [float(bar.length) for bar in drawn])
        cautions += [] if ends == uncut else [log_axis.WHISKERS_CUT]
        notes.append("The axis is logarithmic, so the lengths of the bars are not in proportion.")
    marks = {}
    for index, (bar, whisker) in enumerate(zip(drawn, ends, strict=True)):
        marks[bar] = replace(
            _mark(context, bar.length.value), slot=slots[bar.series], index=index, ends=whisker
        )
    panels = _panels(kept, marks)

    all_fields = _fields(bars, title, options.facet, named_by, series_heading)
    is_thinned = len(kept) < len(bars)
    if is_thinned:
        notes.append(thinning.note(len(kept), len(bars), "bars", "the shortest and the longest"))
        notes += series.left_out([bar.named for bar in bars if bar.length.number is None])
    points = [bar.named for bar in drawn]
    # "By name" would say nothing.
    by_label = "" if named_by in ("name", "Name") else f" by {metrics.mid_sentence(metrics.words(named_by))}"
    names_tell_series = all(bar.series in bar.name for bar in bars)
    return Figure(
        title=title.words + by_label,
        description=f"Bar chart of {title.text}. {series.extremes(points)}",
        draw=bar_drawing.Drawing(panels, title.text, bool(options.log), options.facet).at_width,
        columns=[each.column for each in all_fields],
        rows=fields.table_rows(all_fields, kept),
        points=points,
        legend={} if names_tell_series else slots,
        notes=notes + options.facet.notes(len(panels)),
        cautions=cautions,
        error_rates=present_values(bar.length.error_rate for bar in bars),
        unthinned_rows=fields.csv_cells(all_fields, bars) if is_thinned else None,
    )


def _mark(context: Context, value: Value) -> bar_drawing.Bar:
    context.trail.register(value.bare)
    rate = value.high_error_rate
    return bar_drawing.Bar(
        value.bare.text, value.number, remark="" if rate is None else f"({rate.text} failed)"
    )


def _panels(bars: list[_Bar], marks: dict[_Bar, bar_drawing.Bar]) -> dict[str, bar_drawing.Groups]:
    """A bar that has no mark keeps its place, with words in its stead."""
    panels: dict[str, bar_drawing.Groups] = {}
    for bar in bars:
        mark = marks.get(bar)
        if mark is None:
            gap = bar.length.value.gap
            word = gap.word if gap else "zero or less"
            mark = bar_drawing.Bar(word if bar.series in bar.name else f"{bar.series}: {word}")
        panels.setdefault(bar.panel, {}).setdefault(bar.name, []).append(mark)
    return panels


def _without_label(name: str, label: str) -> str:
    """Under the heading "GPUs", the bar that is named "gpus 2" is 2."""
    rest = name.removeprefix(f"{label.replace('_', ' ')} ")
    return Text(rest) if rest != name and is_number(rest) else name


def _fields(
    bars: list[_Bar], title: series.AxisTitle, facet: Facet, named_by: str, series_heading: str
) -> list[Field[_Bar]]:
    columns: list[Field[_Bar]] = [Field(metrics.words(name), lambda bar: bar.panel) for name in facet.labels]
    columns.append(Field(metrics.words(named_by), lambda bar: _without_label(bar.name, named_by)))
    if len({(bar.panel, bar.name) for bar in bars}) < len(bars):
        columns.append(Field(series_heading, lambda bar: bar.series))
    return [*columns, Field(title.words, lambda bar: bar.length)]
