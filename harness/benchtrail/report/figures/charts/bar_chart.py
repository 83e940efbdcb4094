"""Horizontal bars, each named on the line above it, so that long names fit a phone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from benchtrail.analysis import metrics
from benchtrail.analysis.values.value import Value
from benchtrail.errors import CheckFailed, suggest
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import Column
from benchtrail.report.figures import series, svg
from benchtrail.report.figures.figure import Figure, whisker
from benchtrail.runs import Selection
from benchtrail.runs.labels import Text

_BAR, _NAME, _SPACE = 16, 19, 9


def plan(
    context: Context,
    runs: Selection,
    x: str | None,
    y: str | Sequence[str] | None,
    color: str | None,
    y_title: str | None,
) -> Figure:
    # The bars lie down, so an author may well name the metric as x.
    if x is not None and x not in runs.label_names and (y is None or y in runs.label_names):
        x, y = y if isinstance(y, str) else None, x
    if y is None:
        raise CheckFailed("bars() needs a metric.", 'Name one, as in y="ttft.p50".')
    by = [series.check_label(runs, color)] if color else []
    if x:
        naming = [series.check_label(runs, x)]
        by = by or [name for name in runs.varying if name != x and len(runs.distinct(x)) < len(runs)]
    else:
        naming = runs.varying or runs.label_names[-1:]
    points = series.points(runs, y, by)
    bars = [(series.name_of(point.run, naming), point.series, point.value) for point in points]
    if len({bar[:2] for bar in bars}) < len(bars):
        hidden = " or ".join(f"{name}=" for name in runs.varying if name not in (*naming, *by))
        raise CheckFailed(
            "This selection matches too much: several runs share a bar.", f"Narrow it with {hidden}."
        )
    drawn = [point.series for point in points if not point.value.missing]
    slots = series.slots(context, runs, drawn, by[0] if len(by) == 1 else None)
    unit = series.first_present([point.value for point in points]).unit
    return _figure(
        bars,
        slots,
        metrics.words(naming[0]) if len(naming) == 1 else "Name",
        series.axis_title(context, y_title, y, unit),
    )


def plan_values(
    context: Context, values: Mapping[str, Value], color: str | None, y_title: str | None
) -> Figure:
    """`color` names one of the site's `colors:`."""
    if color and color not in context.colors:
        raise CheckFailed(f'"{color}" is not under colors: in mkdocs.yml.', suggest(color, context.colors))
    if not values or not all(isinstance(value, Value) for value in values.values()):
        raise CheckFailed("Each bar needs a name and a value.", 'Write bars({"name": run(…).ttft.p50}).')
    first = series.first_present(list(values.values()))
    bars = [
        (
            Text(context.words(name).striptags()),
            Text(),
            value if value.unit == first.unit else value.to(first.unit),
        )
        for name, value in values.items()
    ]
    return _figure(
        bars,
        {"": context.colors[color] - 1 if color else 0},
        "Name",
        series.axis_title(context, y_title, first.formula.get("name", "value"), first.unit),
    )


def _figure(bars: list[tuple[Text, Text, Value]], slots: dict[str, int], category: str, title: str) -> Figure:
    groups: dict[str, list[tuple[Text, Value]]] = {}
    for name, kind, value in bars:
        groups.setdefault(name, []).append((kind, value))
    names: list[dict[str, Any]] = []
    data: list[dict[str, Any]] = []
    named: list[tuple[str, Value]] = []
    top = 0
    for group, members in groups.items():
        names.append({"top": top, "words": group})
        top += _NAME
        for kind, value in members:
            row: dict[str, Any] = {"top": top, "bottom": top + _BAR, "middle": top + _BAR / 2, "end": 0}
            if value.gap:
                row["words"] = ": ".join(filter(None, [kind if len(members) > 1 else "", value.gap.word]))
            else:
                ends = whisker(value)
                row |= {"value": value.number, "slot": slots[kind], "point": svg.point(len(named))}
                row |= {"words": value.bare.text, "end": max(0, value.require(), *(ends or ()))}
                row |= dict(zip(("low", "high"), ends or (), strict=False))
                named.append((", ".join(dict.fromkeys(filter(None, [group, kind]))), value))
            data.append(row)
            top += _BAR + 2
        top += _SPACE
    words = title.removesuffix(f" ({named[0][1].unit})")
    grouped = len(groups) < len(bars)
    return Figure(
        title=words if category == "Name" else f"{words} by {category.lower()}",
        description=f"Bar chart of {title}. {series.extremes(named)}",
        draw=lambda width: _draw(data, names, title, top, width),
        columns=[Column(Text(text)) for text in (category, *(["Series"] if grouped else []), words)],
        rows=[(name, kind, value) if grouped else (name, value) for name, kind, value in bars],
        points=named,
        legend=[] if all(kind in name for name, kind, _ in bars) else list(slots.items()),
    )


def _draw(
    data: list[dict[str, Any]], names: list[dict[str, Any]], title: str, height: int, width: int
) -> Any:
    import altair as alt

    def down(field: str) -> Any:
        return alt.Y(f"{field}:Q", scale=alt.Scale(domain=[height, 0], nice=False), axis=None)

    low, high = (
        min(0, *(row.get("low", row.get("value", 0)) for row in data)),
        max(row["end"] for row in data),
    )
    # Room on the right for the figure that follows the longest bar.
    room = 12 + 7.5 * max(len(row["words"]) for row in data if "value" in row)
    scale = alt.Scale(domain=[low, high + ((high - low) or 1) * room / (width - 20 - room)], nice=False)
    axis = alt.Axis(tickCount=width // 90, format=",~r", grid=False, labelFlush=True)
    base = alt.Chart(alt.InlineData(values=data))
    layers = [
        base.transform_filter("isValid(datum.value)")
        .mark_rect(cornerRadius=2)
        .encode(
            x=alt.X("value:Q", title=title, scale=scale, axis=axis),
            x2=alt.datum(0),
            y=down("top"),
            y2="bottom:Q",
            color=alt.Color(
                "slot:N", scale=alt.Scale(domain=list(range(svg.SLOTS)), range=svg.PALETTE), legend=None
            ),
            description="point:N",
        ),
        base.mark_text(align="left", dx=5, fontSize=12, fontWeight=600).encode(
            x="end:Q", y=down("middle"), text="words:N"
        ),
        alt.Chart(alt.InlineData(values=names))
        .mark_text(align="left", baseline="top", x=0, dy=2, fontSize=13, limit=width - 12)
        .encode(y=down("top"), text="words:N"),
    ]
    if any("low" in row for row in data):
        ends = base.transform_filter("isValid(datum.low)").mark_rule(color=svg.INK, strokeWidth=1.5)
        layers.append(ends.encode(x="low:Q", x2="high:Q", y=down("middle")))
    return alt.layer(*layers).properties(width=width, height=height, autosize="fit-x")
