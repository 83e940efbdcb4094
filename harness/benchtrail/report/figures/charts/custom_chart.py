"""An author's own Altair chart, traced through the DataFrames that it was made from."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any

from benchtrail.analysis import metrics
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import Cell, Column
from benchtrail.report.figures.figure import WIDE, Figure
from benchtrail.runs import Run, Selection
from benchtrail.runs.labels import Text
from benchtrail.runs.queries import summary


def plan(
    context: Context, chart: Any, runs: object, columns: Sequence[str] | None, alt: str | None
) -> Figure:
    import pandas as pd

    from benchtrail.runs.frames import TRAIL

    if not hasattr(chart, "to_dict") or not hasattr(chart, "properties"):
        raise CheckFailed("figure() takes an Altair chart.", "Make one with alt.Chart(runs(…).frame()).")
    frames = [data for data in _data_of(chart) if isinstance(data, pd.DataFrame)]
    known = [frame.attrs[TRAIL] for frame in frames if TRAIL in frame.attrs]
    if runs is None and not known:
        raise CheckFailed(
            "The data of this chart does not come from any run, so it cannot be traced.",
            "Make it from runs(…).frame(), or name the runs behind it with runs=.",
        )
    selection = Selection.coerce(
        runs if runs is not None else list(dict.fromkeys(r for k in known for r in k.runs))
    )
    specification = chart.to_dict()
    for dataset in specification.get("datasets", {}).values():
        for row in dataset:
            # To Vega-Lite a dot is a path, so "ttft.p50" is offered as a nested field too.
            for name, number in list(row.items()):
                metric, statistic = metrics.split(name)
                if statistic and isinstance(row.setdefault(metric, {}), dict):
                    row[metric][statistic] = number
    drawing = json.dumps({key: part for key, part in specification.items() if key != "datasets"}).replace(
        "\\\\.", "."
    )
    offered = [name for k in known for name in k.columns if name not in selection.label_names]
    names = list(
        columns or [name for name in offered if name in drawing] or offered or summary.headline(selection)
    )
    labels = selection.varying or selection.label_names[-1:]
    names = [name for name in dict.fromkeys(names) if name not in labels]
    for name in names:
        selection.check_name(name)
    if isinstance(title := specification.get("title"), str | dict):
        context.words(
            title if isinstance(title, str) else f"{title.get('text', '')} {title.get('subtitle', '')}"
        )

    def cell(run: Run, name: str) -> Cell:
        return run[name] if run.knows(name) else None

    return Figure(
        title=" and ".join(map(metrics.title, names[:3])),
        description=context.words(alt).striptags() if alt else "A chart of the values in the table below it.",
        draw=lambda width: specification,
        columns=[Column(Text(metrics.title(name))) for name in (*labels, *names)],
        rows=[[cell(run, name) for name in (*labels, *names)] for run in selection],
        csv_rows=[
            list(frames[0].columns),
            *frames[0].astype(object).where(frames[0].notna(), None).to_numpy().tolist(),
        ]
        if len(frames) == 1
        else None,
        widths=(WIDE,),
    )


def _data_of(chart: Any) -> Iterator[object]:
    yield getattr(chart, "data", None)
    for key in ("layer", "hconcat", "vconcat", "concat", "spec"):
        parts = vars(chart).get("_kwds", {}).get(key)
        for part in parts if isinstance(parts, list) else [parts] if hasattr(parts, "to_dict") else []:
            yield from _data_of(part)
