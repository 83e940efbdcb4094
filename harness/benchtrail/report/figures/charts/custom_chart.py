"""An author's own Altair chart, traced through the DataFrames that it was made from."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from benchtrail.analysis import metrics
from benchtrail.analysis.records.codec import Json
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import Cell, Column, cell_of
from benchtrail.report.figures import style
from benchtrail.report.figures.figure import Figure
from benchtrail.runs import Run, Selection
from benchtrail.runs.labels import Text
from benchtrail.runs.queries import summary

if TYPE_CHECKING:
    import pandas as pd

_MOST_IN_TITLE = 3


def make_figure(
    context: Context, chart: Any, runs: object, columns: Sequence[str] | None, alt: str | None
) -> Figure:
    from benchtrail.runs.frames import TRAIL

    if not hasattr(chart, "to_dict") or not hasattr(chart, "properties"):
        raise CheckFailed("figure() takes an Altair chart.", "Make one with alt.Chart(runs(…).frame()).")
    frames = list(_frames_of(chart))
    trails = [frame.attrs[TRAIL] for frame in frames if TRAIL in frame.attrs]
    if runs is None and not trails:
        raise CheckFailed(
            "The data of this chart does not come from any run, so it cannot be traced.",
            "Make it from runs(…).frame(), or name the runs behind it with runs=.",
        )
    if runs is None:
        runs = list(dict.fromkeys(run for trail in trails for run in trail.runs))
    selection = Selection.coerce(runs)
    specification = chart.to_dict()
    _nest_statistics(specification)

    in_frames = [name for trail in trails for name in trail.columns]
    labels = selection.varying or selection.label_names[-1:]
    wanted = columns or _likely_metrics(specification, in_frames, selection)
    names = [name for name in dict.fromkeys(wanted) if name not in labels]
    for name in names:
        selection.check_name(name)
    _check_title_for_numbers(context, specification.get("title"))
    return Figure(
        title=" and ".join(metrics.title(name) for name in names[:_MOST_IN_TITLE]),
        description=context.words(alt).striptags() if alt else "A chart of the values in the table below it.",
        draw=lambda width: specification,
        columns=[Column(Text(metrics.title(name))) for name in (*labels, *names)],
        rows=[_row(run, [*labels, *names]) for run in selection],
        csv_rows=_csv_rows(frames[0]) if len(frames) == 1 else None,
        widths=(style.WIDE_PX,),
    )


def _frames_of(chart: Any) -> Iterator[pd.DataFrame]:
    """Those of the charts that it is made of too."""
    import pandas as pd

    data = getattr(chart, "data", None)
    if isinstance(data, pd.DataFrame):
        yield data
    for key in ("layer", "hconcat", "vconcat", "concat", "spec"):
        inner = vars(chart).get("_kwds", {}).get(key)
        if isinstance(inner, list):
            for part in inner:
                yield from _frames_of(part)
        elif hasattr(inner, "to_dict"):
            yield from _frames_of(inner)


def _nest_statistics(specification: Json) -> None:
    """To Vega-Lite a dot is a path, so "ttft.p50" is offered as a nested field too."""
    for dataset in specification.get("datasets", {}).values():
        for row in dataset:
            for name, number in list(row.items()):
                metric, statistic = metrics.split(name)
                if statistic and isinstance(row.setdefault(metric, {}), dict):
                    row[metric][statistic] = number


def _likely_metrics(specification: Json, in_frames: list[str], runs: Selection) -> list[str]:
    """The columns of its frames that the chart mentions, or else all of them, or else the usual ones."""
    without_data = {key: part for key, part in specification.items() if key != "datasets"}
    text = json.dumps(without_data).replace("\\\\.", ".")
    offered = [name for name in in_frames if name not in runs.label_names]
    mentioned = [name for name in offered if name in text]
    return mentioned or offered or summary.headline(runs)


def _check_title_for_numbers(context: Context, title: object) -> None:
    if isinstance(title, str):
        context.words(title)
    elif isinstance(title, dict):
        context.words(f"{title.get('text', '')} {title.get('subtitle', '')}")


def _row(run: Run, names: Sequence[str]) -> list[Cell]:
    return [cell_of(run, name) for name in names]


def _csv_rows(frame: pd.DataFrame) -> list[list[object]]:
    with_none_for_nan = frame.astype(object).where(frame.notna(), None)
    return [list(frame.columns), *with_none_for_nan.to_numpy().tolist()]
