"""Output throughput through a run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from benchtrail.analysis.readers.readings import Samples
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import Column
from benchtrail.report.figures import series, svg
from benchtrail.report.figures.figure import NARROW, Figure
from benchtrail.runs import Run, Selection
from benchtrail.runs.labels import Text

_BUCKETS = 200


def plan(context: Context, selection: Selection) -> Figure:
    # Repeats follow one another in time, so each is a line of its own.
    runs = Selection(each for run in selection for each in (run.repeats if len(run.sources) > 1 else [run]))
    series.first_present(runs.values("peak_throughput"))
    names = {run: series.name_of(run, runs.varying) or Text("Output throughput") for run in runs}
    curves = {run: _curve(run) for run in runs if not run.value("peak_throughput").missing}
    slots = series.slots(
        context, runs, [names[run] for run in curves], runs.varying[0] if len(runs.varying) == 1 else None
    )
    peaks = [(f"{names[run]}, peak", run.value("peak_throughput")) for run in curves]
    lines = [
        {"x": x, "y": y, "slot": slots[names[run]]} for run, curve in curves.items() for x, y in _thin(curve)
    ]
    marks = [
        {
            "x": x,
            "y": y,
            "slot": slots[names[run]],
            "point": svg.point(index),
            "mean": run.output_throughput.number,
        }
        for index, (run, curve) in enumerate(curves.items())
        for x, y in [max(curve, key=lambda point: point[1])]
    ]
    samples = ([names[run], round(x, 3), y] for run, curve in curves.items() for x, y in curve)
    return Figure(
        title="Output throughput over time",
        description=f"Line chart of output throughput in each second. Peaks: {series.extremes(peaks)}",
        draw=lambda width: _draw(lines, marks, width),
        columns=[Column(Text(heading)) for heading in ("Run", "Mean", "Peak")],
        rows=[[names[run], run.value("output_throughput"), run.value("peak_throughput")] for run in runs],
        points=peaks,
        legend=list(slots.items()),
        notes=[
            "The dashed line is the mean, and the dot the peak.",
            *series.left_out([(names[run], run.value("peak_throughput")) for run in runs]),
        ],
        csv_rows=[["Run", "Time [s]", "Output throughput [tok/s]"], *samples],
    )


def _curve(run: Run) -> list[tuple[float, float]]:
    """The middle of each slice in seconds, and its throughput."""
    rates = run.sources[0].reading("throughput_over_time")
    if not isinstance(rates, Samples):
        raise CheckFailed("This run has no record of its chunks.", "Choose a run that this harness measured.")
    width = run.value("duration").require() / len(rates.values)
    return [((index + 0.5) * width, rate) for index, rate in enumerate(rates.values)]


def _thin(curve: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """Keeps each bucket's lowest and highest point, so that spikes and stalls survive."""
    size = -(-len(curve) // _BUCKETS)
    buckets = (curve[start : start + size] for start in range(0, len(curve), size))
    return sorted({pick(bucket, key=lambda point: point[1]) for bucket in buckets for pick in (min, max)})


def _draw(lines: list[dict[str, Any]], marks: list[dict[str, Any]], width: int) -> Any:
    import altair as alt

    x = alt.X(
        "x:Q", title="Time (s)", scale=alt.Scale(zero=True), axis=alt.Axis(grid=False, tickCount=width // 90)
    )
    axis = alt.Axis(domain=False, ticks=False, tickCount=5, format=",~r")
    y, mean = (alt.Y(f"{field}:Q", title="Output throughput (tok/s)", axis=axis) for field in ("y", "mean"))
    color = alt.Color(
        "slot:N", scale=alt.Scale(domain=list(range(svg.SLOTS)), range=svg.PALETTE), legend=None
    )
    marked = alt.Chart(alt.InlineData(values=marks))
    return alt.layer(
        marked.mark_rule(strokeDash=[4, 4], opacity=0.7).encode(y=mean, color=color),
        alt.Chart(alt.InlineData(values=lines))
        .mark_line(strokeWidth=2, strokeJoin="round")
        .encode(x, y, color),
        marked.mark_point(filled=True, size=70, opacity=1, stroke=svg.PAPER, strokeWidth=1).encode(
            x, y, color, description="point:N"
        ),
    ).properties(width=width, height=220 if width == NARROW else 260, autosize="fit")
