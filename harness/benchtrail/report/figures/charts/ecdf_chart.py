"""Empirical distributions, with the percentiles that are not withheld marked on them."""

from __future__ import annotations

from typing import Any

from benchtrail.analysis import metrics
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import Column
from benchtrail.report.figures import series, svg
from benchtrail.report.figures.figure import NARROW, Figure
from benchtrail.runs import Selection
from benchtrail.runs.labels import Text

_MARKED = {"p50": 0.5, "p90": 0.9, "p99": 0.99}
_STEPS = 150


def plan(context: Context, runs: Selection, metric: str, color: str | None, log_x: bool) -> Figure:
    runs.check_name(metric)
    if metrics.split(metric)[1] or metrics.lookup(metric).kind == "single":
        raise CheckFailed(
            f"ecdf() draws a distribution, and {metric} is one number.", 'Name one such as "ttft".'
        )
    by = [series.check_label(runs, color)] if color else runs.varying
    names = [series.name_of(run, by) for run in runs]
    if len(set(names)) < len(names):
        hidden = " or ".join(f"{name}=" for name in runs.varying if name not in by)
        raise CheckFailed(
            "This selection matches too much: several runs share a curve.", f"Narrow it with {hidden}."
        )
    highest = runs.values(f"{metric}.max")
    unit = series.first_present(highest).unit
    curves = {
        name: run for name, run in zip(names, runs, strict=True) if getattr(run.value(metric), "samples", ())
    }
    if not curves:
        raise CheckFailed(
            f"These runs have no samples of {metric}.", "Show their statistics with bars() or table()."
        )
    samples: dict[Text, list[float]] = {name: run[metric].samples for name, run in curves.items()}  # type: ignore[union-attr]
    slots = series.slots(context, runs, list(curves), by[0] if len(by) == 1 else None)
    steps = [
        {"x": x, "share": share, "slot": slots[name]} for name in curves for x, share in _steps(samples[name])
    ]
    marked = [
        (name, statistic, value)
        for name, run in curves.items()
        for statistic in _MARKED
        if not (value := run.value(f"{metric}.{statistic}")).missing
    ]
    marks = [
        {"x": value.number, "share": _MARKED[statistic], "slot": slots[name], "point": svg.point(index)}
        | ({"low": value.interval.low, "high": value.interval.high} if value.interval else {})
        for index, (name, statistic, value) in enumerate(marked)
    ]
    title = series.axis_title(context, None, metric, unit)
    statistics = ("n", "min", *_MARKED, "max")
    ends = [
        (name or "all", run.value(f"{metric}.{end}"))
        for name, run in curves.items()
        for end in ("min", "max")
    ]
    return Figure(
        title=f"Distribution of {metrics.title(metric)}",
        description=f"Cumulative distribution of {title}. {series.extremes(ends)}",
        draw=lambda width: _draw(steps, marks, title, log_x, width),
        columns=[Column(Text(text)) for text in ("Series", *statistics)],
        rows=[
            [name or Text("all"), *(run.value(f"{metric}.{s}") for s in statistics)]
            for name, run in curves.items()
        ],
        points=[(f"{name} {statistic}".strip(), value) for name, statistic, value in marked],
        legend=list(slots.items()),
        notes=[
            *(
                [f"Points: {', '.join(dict.fromkeys(statistic for _, statistic, _ in marked))}."]
                if marked
                else []
            ),
            *series.left_out(list(zip(names, highest, strict=True))),
        ],
        csv_rows=[("series", f"{metric} [{unit}]"), *((name, x) for name in curves for x in samples[name])],
    )


def _steps(ordered: list[float]) -> list[tuple[float, float]]:
    """Thinned to what a screen can show, with the last samples kept, since the tail is the point."""
    count = len(ordered)
    kept = sorted({*range(0, count, -(-count // _STEPS)), *range(max(count - 20, 0), count)})
    return [(ordered[0], 0.0), *((ordered[index], (index + 1) / count) for index in kept)]


def _draw(
    steps: list[dict[str, Any]], marks: list[dict[str, Any]], title: str, log_x: bool, width: int
) -> Any:
    import altair as alt

    slots = list(range(svg.SLOTS))
    scale = alt.Scale(type="log" if log_x else "linear", zero=False, nice=not log_x, padding=8)
    x = alt.X("x:Q", title=title, scale=scale, axis=alt.Axis(grid=False, tickCount=width // 90, format=",~r"))
    y_axis = alt.Axis(format=".0%", values=[0, 0.25, 0.5, 0.75, 1], domain=False, ticks=False)
    shared: dict[str, Any] = {
        "y": alt.Y("share:Q", title="Share of samples", axis=y_axis),
        "color": alt.Color("slot:N", scale=alt.Scale(domain=slots, range=svg.PALETTE), legend=None),
    }
    curves = alt.Chart(alt.InlineData(values=steps)).mark_line(interpolate="step-after", strokeWidth=2)
    layers = [curves.encode(x=x, order="share:Q", **shared)]
    points = alt.Chart(alt.InlineData(values=marks)).encode(**shared)
    if any("low" in mark for mark in marks):
        ends = points.transform_filter("isValid(datum.low)").mark_rule(strokeWidth=2, opacity=0.55)
        layers.append(ends.encode(x="low:Q", x2="high:Q"))
    if marks:
        shape = alt.Shape("slot:N", scale=alt.Scale(domain=slots, range=svg.SHAPES), legend=None)
        dots = points.mark_point(filled=True, size=70, opacity=1, stroke=svg.PAPER, strokeWidth=1)
        layers.append(dots.encode(x=x, shape=shape, description="point:N"))
    return alt.layer(*layers).properties(width=width, height=240 if width == NARROW else 300, autosize="fit")
