"""Makes a figure of an Altair chart, and says which of its numbers are not traced."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

from benchtrail import doubts
from benchtrail.analysis import metrics
from benchtrail.analysis.records.codec import Json
from benchtrail.analysis.values.value import Value
from benchtrail.doubts import Doubt
from benchtrail.errors import CheckFailed, suggest
from benchtrail.report.authoring import stated_units
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import Cell, Column, cell_of, present_values
from benchtrail.report.figures import series, style
from benchtrail.report.figures.cautions import listed
from benchtrail.report.figures.custom import axes, views
from benchtrail.report.figures.custom.axes import TracedView
from benchtrail.report.figures.custom.tracing import Tracer, Untraced
from benchtrail.report.figures.figure import Figure, NamedValue
from benchtrail.runs import Run, Selection, frames
from benchtrail.runs import labels as label_rules
from benchtrail.runs.labels import Text
from benchtrail.runs.queries import summary

if TYPE_CHECKING:
    import pandas as pd

_MOST_IN_TITLE = 3
_OUTSIDE_DATA = "data"


def make_figure(
    context: Context,
    chart: Any,
    runs: object,
    columns: Sequence[str] | None,
    alt: str | None,
    own_columns: Sequence[str],
) -> Figure:
    """`own_columns` are those that the author has declared untraced."""
    if not hasattr(chart, "to_dict") or not hasattr(chart, "properties"):
        raise CheckFailed("figure() takes an Altair chart.", "Make one with alt.Chart(runs(…).frame()).")
    data_frames = list(_frames_of(chart))
    provenances = [each for each in map(frames.provenance_of, data_frames) if each]
    selection = _selection(runs, provenances)
    specification = chart.to_dict()
    tracer = Tracer(selection, provenances, own_columns)
    traced = [TracedView(view, tracer.trace(view)) for view in views.views_of(specification)]
    for each in traced:
        _check_has_data(each.view, selection)

    labels = selection.varying or selection.label_names[-1:]
    drawn = _drawn_metrics(traced, selection)
    wanted = columns or _likely_metrics(specification, provenances, selection)
    names = [name for name in dict.fromkeys([*wanted, *drawn]) if name not in labels]
    for name in names:
        selection.check_name(frames.name_and_unit(name)[0])
    untraced = _untraced(traced, own_columns)
    computes = any(each.view.computes for each in traced)
    draws_other_numbers = computes or bool(untraced)
    _check_titles(context, specification, [] if draws_other_numbers else traced)
    cautions = axes.check(traced, selection)
    if untraced:
        cautions.insert(0, f"Not traced: {listed(untraced)}. The chart draws the author's own numbers there.")
    notes = _constants(traced) + _left_out(selection, drawn, traced)
    if computes:
        notes.insert(
            0, "The chart computes what it draws from the values below, and its results are not traced."
        )
    _make_names_drawable(traced)
    table_columns, rows = _table(selection, [*labels, *names])
    frame_says_all = len(data_frames) == 1 and not untraced and _are_plain(rows)
    return Figure(
        title=" and ".join(series.title_of(name) for name in names[:_MOST_IN_TITLE]),
        description=context.words(alt).striptags() if alt else "A chart of the values in the table below it.",
        draw=lambda width: specification,
        columns=table_columns,
        rows=rows,
        notes=notes,
        cautions=cautions,
        draws_other_numbers=draws_other_numbers,
        csv_rows=_csv_rows(data_frames[0]) if frame_says_all else None,
        widths=(style.WIDE_PX,),
    )


def _frames_of(chart: Any) -> Iterator[pd.DataFrame]:
    """Those of the charts that it is made of too."""
    import pandas as pd

    data = getattr(chart, "data", None)
    if isinstance(data, pd.DataFrame):
        yield data
    for key in ("layer", *views.CONCATENATIONS, "spec"):
        inner = vars(chart).get("_kwds", {}).get(key)
        if isinstance(inner, list):
            for part in inner:
                yield from _frames_of(part)
        elif hasattr(inner, "to_dict"):
            yield from _frames_of(inner)


def _selection(named: object, provenances: Sequence[frames.Provenance]) -> Selection:
    if named is not None:
        return Selection.coerce(named)
    if not provenances:
        raise CheckFailed(
            "The data of this chart does not come from any run, so it cannot be traced.",
            "Make it from runs(…).frame(), or name the runs behind it with runs=.",
        )
    runs: dict[object, None] = {}
    for provenance in provenances:
        runs |= dict.fromkeys(provenance.runs)
    return Selection.coerce(list(runs))


def _check_has_data(view: views.View, runs: Selection) -> None:
    """Altair draws an empty chart, or a bar named "undefined", without a word."""
    fields = [encoding.field for encoding in view.encodings if encoding.field]
    if view.rows is None or view.computing_transforms or not fields:
        return
    if not view.rows:
        doubts.state(Doubt("The data of this chart has no rows.", "Correct its filter, or leave it out."))
        return
    folded: list[str] = []
    for step in view.transforms:
        folded += step.get("as", ["key", "value"]) if "fold" in step else []
    columns = view.columns
    for name in fields:
        if name in columns or name in folded or name.partition(".")[0] in columns:
            continue
        if any(run.knows(name) for run in runs):
            # A frame leaves out a column whose units cannot be made one. Asked for it, it says why.
            runs.frame([name])
        doubts.state(Doubt(f'The data of this chart has no column "{name}".', suggest(name, columns)))


def _drawn_metrics(traced: Sequence[TracedView], runs: Selection) -> list[str]:
    names: dict[str, None] = {}
    for each in traced:
        names |= dict.fromkeys(cell.name for cell in each.tracing.cells)
    label_names = runs.label_names
    return [name for name in names if name not in label_names]


def _untraced(traced: Sequence[TracedView], own_columns: Sequence[str]) -> list[str]:
    """The columns whose numbers are not those of the runs. Each is a doubt, unless the author has declared it."""
    declared = []
    found: dict[str, Untraced] = {}
    for each in traced:
        view = each.view
        declared += [name for name in view.drawn_columns if name in own_columns]
        found = each.tracing.untraced | found
        is_from_outside = view.rows is None or any("lookup" in step for step in view.transforms)
        if is_from_outside and _OUTSIDE_DATA in own_columns:
            declared.append(_OUTSIDE_DATA)
        elif is_from_outside:
            found[_OUTSIDE_DATA] = Untraced(_OUTSIDE_DATA, "is fetched, generated or looked up")
    for name, untraced in found.items():
        remedy = (
            'Draw the numbers as .frame() gives them: .frame(["ttft.p50 [s]"]) converts, and title= renames.\n'
            f'If they are your own, pass untraced=["{name}"], and the figure says so.'
        )
        doubts.state(Doubt(f'"{name}" in this chart {untraced.reason}, so it is not traced.', remedy))
    return list(dict.fromkeys([*declared, *found]))


def _constants(traced: Sequence[TracedView]) -> list[str]:
    """Says which places on an axis the author has typed, in the unit that the axis gives them."""
    places = []
    for each in traced:
        for encoding in each.view.encodings:
            constant = encoding.definition.get("datum")
            if constant and isinstance(constant, int | float):
                places.append(f"{encoding.axis} = {constant:,g}")
    return [f"Placed by the author: {listed(list(dict.fromkeys(places)))}."] if places else []


def _left_out(runs: Selection, drawn: Sequence[str], traced: Sequence[TracedView]) -> list[str]:
    if any(each.tracing.untraced for each in traced):
        return []
    label_names = runs.varying
    points = []
    for written in drawn:
        name, _ = frames.name_and_unit(written)
        for run in runs:
            words = series.joined(series.name_of(run, label_names), metrics.title(name))
            points.append(NamedValue(words, run.value(name)))
    return series.left_out(points)


def _make_names_drawable(traced: Sequence[TracedView]) -> None:
    """To Vega-Lite a dot is a path, so "ttft.p50" is offered as a nested field too. Brackets are escaped."""
    for each in traced:
        for encoding in each.view.encodings:
            if "[" in encoding.field and encoding.definition["field"] == encoding.field:
                encoding.definition["field"] = views.escaped(encoding.field)
                encoding.definition.setdefault("title", encoding.field)
        for step in each.view.transforms:
            if "fold" in step:
                step["fold"] = [views.escaped(name) if " [" in name else name for name in step["fold"]]
        for row in each.view.rows or ():
            for name, number in list(row.items()):
                metric, statistic = metrics.split(name)
                if statistic and isinstance(row.setdefault(metric, {}), dict):
                    row[metric][statistic] = number


def _likely_metrics(
    specification: Json, provenances: Sequence[frames.Provenance], runs: Selection
) -> list[str]:
    """The columns of its frames that the chart mentions, or else all of them, or else the usual ones."""
    text = views.text_of({key: part for key, part in specification.items() if key != "datasets"})
    label_names = runs.label_names
    offered = []
    for provenance in provenances:
        offered += [name for name in provenance.columns if name not in label_names]
    mentioned = [name for name in offered if name in text]
    return mentioned or offered or summary.headline(runs)


def _check_titles(context: Context, specification: Json, traced: Sequence[TracedView]) -> None:
    """The chart's own title for typed numbers, and those of its parts too for the units that they name."""
    title = specification.get("title")
    if isinstance(title, str | dict):
        context.words(axes.words_of(title))
    for node in views.nodes_of(specification):
        parts = [id(part) for part in views.nodes_of(node)]
        values: list[Value] = []
        for each in traced:
            if id(each.view.node) in parts:
                values += [cell.value for cell in each.tracing.cells]
        stated_units.check_title(axes.words_of(node.get("title")), values)


def _table(runs: Selection, names: Sequence[str]) -> tuple[list[Column], list[list[Cell]]]:
    columns = []
    rows: list[list[Cell]] = [[] for _ in runs]
    for name in names:
        are_versions = label_rules.are_versions(name, [run.labels.get(name) for run in runs])
        columns.append(Column(Text(series.title_of(name)), mixed=are_versions))
        for run, row in zip(runs, rows, strict=True):
            is_version = are_versions and name in run.labels
            row.append(series.category_cell(run, name) if is_version else _cell(run, name))
    return columns, rows


def _cell(run: Run, written: str) -> Cell:
    name, unit = frames.name_and_unit(written)
    cell = cell_of(run, name)
    return cell.to(unit) if unit and isinstance(cell, Value) else cell


def _are_plain(rows: Sequence[Sequence[Cell]]) -> bool:
    """Whether bare numbers and one origin tell all about them. A DataFrame holds no more."""
    values = present_values(chain(*rows))
    if len({value.origin for value in values}) > 1:
        return False
    return not any(value.approximate or value.span or value.notes or value.status != "ok" for value in values)


def _csv_rows(frame: pd.DataFrame) -> list[list[object]]:
    with_none_for_nan = frame.astype(object).where(frame.notna(), None)
    provenance = frames.provenance_of(frame)
    units = provenance.units if provenance else {}
    header = [
        f"{name} [{units[name]}]" if units.get(name) and "[" not in name else name for name in frame.columns
    ]
    return [list(header), *with_none_for_nan.to_numpy().tolist()]
