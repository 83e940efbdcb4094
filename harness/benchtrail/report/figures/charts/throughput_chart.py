"""Output throughput through a run."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from benchtrail.analysis.readers.readings import Samples
from benchtrail.analysis.records.codec import Json
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import Column
from benchtrail.report.figures import series, style, svg
from benchtrail.report.figures.figure import Figure, NamedValue
from benchtrail.runs import Run, Selection
from benchtrail.runs.labels import Text

_BUCKETS = 200


class _Sample(NamedTuple):
    seconds: float
    """The middle of its slice of the run."""
    rate: float


def make_figure(context: Context, selection: Selection) -> Figure:
    runs = _repeats_apart(selection)
    series.first_present(runs.values("peak_throughput"))
    names = {run: series.name_of(run, runs.varying) or Text("Output throughput") for run in runs}
    curves = {run: _curve(run) for run in runs if not run.value("peak_throughput").missing}
    slots = series.slots(context, runs, [names[run] for run in curves], runs.varying)

    line_rows: list[Json] = []
    peak_rows: list[Json] = []
    peaks: list[NamedValue] = []
    csv_rows: list[list[object]] = [["Run", "Time [s]", "Output throughput [tok/s]", "origin"]]
    for run, curve in curves.items():
        name = names[run]
        line_rows += [_row(sample, slots[name]) for sample in _thinned(curve)]
        highest = _row(max(curve, key=lambda sample: sample.rate), slots[name])
        peak_rows.append(highest | {"point": svg.point(len(peaks)), "mean": run.output_throughput.number})
        peaks.append(NamedValue(f"{name}, peak", run.value("peak_throughput")))
        csv_rows += [[name, round(sample.seconds, 3), sample.rate, run.origin] for sample in curve]
    left_out = series.left_out([NamedValue(names[run], run.value("peak_throughput")) for run in runs])
    return Figure(
        title="Output throughput over time",
        description=f"Line chart of output throughput in each second. Peaks: {series.extremes(peaks)}",
        draw=lambda width: _draw(line_rows, peak_rows, width),
        columns=[Column(Text(heading)) for heading in ("Run", "Mean", "Peak")],
        rows=[[names[run], run.value("output_throughput"), run.value("peak_throughput")] for run in runs],
        points=peaks,
        legend=slots,
        notes=["The dashed line is the mean, and the dot the peak.", *left_out],
        csv_rows=csv_rows,
    )


def _repeats_apart(selection: Selection) -> Selection:
    """Repeats follow one another in time, so each is a line of its own."""
    runs = []
    for run in selection:
        runs += run.repeats if len(run.sources) > 1 else [run]
    return Selection(runs)


def _curve(run: Run) -> list[_Sample]:
    rates = run.sources[0].reading("throughput_over_time")
    if not isinstance(rates, Samples):
        raise CheckFailed("This run has no record of its chunks.", "Choose a run that this harness measured.")
    slice_seconds = run.value("duration").require() / len(rates.values)
    return [_Sample((index + 0.5) * slice_seconds, rate) for index, rate in enumerate(rates.values)]


def _thinned(curve: list[_Sample]) -> list[_Sample]:
    """Keeps each bucket's lowest and highest point, so that spikes and stalls survive."""
    size = math.ceil(len(curve) / _BUCKETS)
    kept = set()
    for start in range(0, len(curve), size):
        bucket = curve[start : start + size]
        kept.add(min(bucket, key=lambda sample: sample.rate))
        kept.add(max(bucket, key=lambda sample: sample.rate))
    return sorted(kept)


def _row(sample: _Sample, slot: int) -> Json:
    return {"x": sample.seconds, "y": sample.rate, "slot": slot}


@svg.altair_unchecked()
def _draw(line_rows: list[Json], peak_rows: list[Json], width: int) -> Any:
    import altair as alt

    x_axis = alt.Axis(grid=False, tickCount=width // style.PX_PER_TICK)
    x = alt.X("x:Q", title="Time (s)", scale=alt.Scale(zero=True), axis=x_axis)
    y_title = "Output throughput (tok/s)"
    y_axis = alt.Axis(domain=False, ticks=False, tickCount=5, format=",~r")
    y = alt.Y("y:Q", title=y_title, axis=y_axis)
    mean = alt.Y("mean:Q", title=y_title, axis=y_axis)
    color = alt.Color(**style.by_slot(style.PALETTE))
    lines = alt.Chart(alt.InlineData(values=line_rows))
    peaks = alt.Chart(alt.InlineData(values=peak_rows))
    return alt.layer(
        peaks.mark_rule(strokeDash=[4, 4], opacity=0.7).encode(y=mean, color=color),
        lines.mark_line(strokeWidth=2, strokeJoin="round").encode(x, y, color),
        peaks.mark_point(**style.DOT).encode(x, y, color, description=alt.Description("point:N")),
    ).properties(width=width, height=220 if width == style.NARROW_PX else 260, autosize="fit")
