"""Turns one run's recording into a timeline, with the values that it marks traced."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics.telemetry import BY_NAME
from benchtrail.analysis.readers.telemetry.telemetry import ViewedTelemetry
from benchtrail.analysis.readers.telemetry.telemetry_file import Series
from benchtrail.analysis.records.paths import fact_at
from benchtrail.analysis.values.value import Value
from benchtrail.errors import CheckFailed, suggest
from benchtrail.report.authoring.grid import Cell, Column
from benchtrail.report.figures.figure import WIDE, Figure
from benchtrail.report.figures.timeline import timeline_chart, timeline_data
from benchtrail.report.figures.timeline.timeline_chart import Panel, Timeline
from benchtrail.report.figures.timeline.timeline_data import HARDWARE, SOFTWARE, UNSAMPLED, Mark
from benchtrail.runs import Run
from benchtrail.runs.labels import Text
from benchtrail.runs.queries.views import ViewedRun, gpus_of, view_of

THROUGHPUT = "output_throughput"
PANELS = ("gpu_temp", "gpu_power", "gpu_clock", THROUGHPUT)

_DRAWABLE = [THROUGHPUT, *(name for name, metric in BY_NAME.items() if metric.kind == "distribution")]
_GPU_SLOTS = (0, 2, 5, 7)
_FLAG_SLOTS = {HARDWARE: 1, SOFTWARE: 3, UNSAMPLED: 4}
_POLL_SLOT = 6
_MOST_CHANGES_LISTED = 12

_Named = list[tuple[str, Value]]


def plan(
    run: Run, names: Sequence[str] | None, limit: Value | None, poll: Run | None, y_min: float | None
) -> Figure:
    part = _recording(run)
    panels = _panels(run, part, names)
    top, gpus = panels[0], list(part.gpus)
    slots = {gpu: _GPU_SLOTS[n] if len(gpus) <= len(_GPU_SLOTS) else 0 for n, gpu in enumerate(gpus)}
    timeline = Timeline(part.window, panels, {"": _POLL_SLOT if len(gpus) > 1 else 0, **slots, **_FLAG_SLOTS})
    timeline.y_min = y_min
    trip = run.stored[0].manifest.observed.gate
    if trip and trip.stopped:
        timeline.stopped = trip.time
    timeline.flags = timeline_data.flags(part, top.lines)
    legend = [(f"GPU {gpu}", slot) for gpu, slot in slots.items()]
    legend = legend if 1 < len(gpus) <= len(_GPU_SLOTS) else [("Samples", 0)]
    legend += [item for item in _FLAG_SLOTS.items() if any(mark.kind == item[0] for mark in timeline.flags)]

    named: _Named = []
    if top.name != THROUGHPUT:
        named.append((f"{metrics.title(top.name)}, peak", run.value(f"{top.name}.max")))
        samples = (Mark("", gpu, *sample) for gpu, line in top.lines.items() for sample in line)
        timeline.peak = max(samples, key=lambda mark: mark.value or 0)
    points = named[:]
    limits = _limits(run, limit) if top.name == "gpu_temp" else [("Limit", limit)] * (limit is not None)
    for words, value in limits:
        if value is not None:
            timeline.limits[f"{words} {value.text}"] = (points[0][1] if points else value).in_my_unit(value)
            named.append((words, value))
    if poll and top.name != THROUGHPUT:
        words = f"A poll every {(view_of(poll).poll_ms or 0) / 1000:g} s"
        seen = part.telemetry.part(view_of(poll)).series(top.name)
        timeline.looks = [Mark(words, gpu, *sample) for gpu, line in seen.items() for sample in line]
        timeline.slots[words] = _POLL_SLOT
        legend.append((words, _POLL_SLOT))
        named.append((f"{words}, peak", poll.value(f"{top.name}.max")))
    counted = ("hardware_thermal_flags", "software_thermal_flags", "unsampled_slowdowns")
    named += [(metrics.title(name), run.value(name)) for name in counted]
    timeline.changes, changes = _airflow(run, part)
    for panel in panels[1:] if points else panels:
        name = panel.name if panel.name == THROUGHPUT else f"{panel.name}.mean"
        named.append((metrics.title(name), run.value(name)))

    rows: list[list[Cell]] = [[Text(words), value] for words, value in named + changes if not value.missing]
    return Figure(
        title=f"{metrics.title(top.name)} over the run",
        description=f"Timeline of {', '.join(panel.title for panel in panels)}. "
        + " ".join(f"{words}: {value}." for words, value in rows[:6]),
        draw=partial(timeline_chart.draw, timeline),
        columns=[Column(Text("What")), Column(Text("Value"), mixed=True)],
        rows=rows,
        points=points,
        legend=legend,
        notes=list(_notes(part, timeline)),
        csv_rows=_drawn_rows(timeline),
    )


def _recording(run: Run) -> ViewedTelemetry:
    if run.refusal:
        raise CheckFailed(run.refusal.reason, run.refusal.remedy)
    if len(run.stored) > 1:
        raise CheckFailed(
            "A timeline shows one recording, and this run has repeats.", "Select one with repeat=."
        )
    gpus_of(run)
    if not run.stored or not run.stored[0].telemetry:
        raise CheckFailed("This run has no telemetry.", "benchtrail doctor says what can be sampled.")
    return run.stored[0].telemetry.part(view_of(run))


def _panels(run: Run, part: ViewedTelemetry, names: Sequence[str] | None) -> list[Panel]:
    def panel(name: str) -> Panel:
        if name not in _DRAWABLE:
            raise CheckFailed(f'"{name}" is not sampled over time.', suggest(str(name), _DRAWABLE))
        lines: dict[str, Series] = part.series(name)
        if name == THROUGHPUT and (tokens := timeline_data.throughput(run.stored[0], part.window)):
            lines = {"": tokens}
        unit = metrics.lookup(name).unit
        return Panel(name, metrics.title(name) + (f" ({unit})" if unit else ""), lines, unit != "°C")

    # Without a GPU, the engine's own load is what there is to see.
    usual = PANELS if part.gpus else ("engine_cpu", "engine_running", "kv_cache_usage", THROUGHPUT)
    panels = [panel(name) for name in names or usual]
    empty = [panel.name for panel in panels if not panel.lines]
    if (names and empty) or len(empty) == len(panels):
        raise CheckFailed(f"This run has no samples of {empty[0]}.", "Name others with panels=.")
    return [panel for panel in panels if panel.lines]


def _limits(run: Run, own: Value | None) -> list[tuple[str, Value | None]]:
    shown = gpus_of(run)
    slowdown_temps = {
        position: gpu.slowdown_temp
        for position, gpu in enumerate(run.stored[0].manifest.host.gpus)
        if gpu.index in shown and gpu.slowdown_temp is not None
    }
    first = min(slowdown_temps, key=slowdown_temps.__getitem__, default=0)
    gate = _stated(run, "settings.monitoring.gate.max_temp", "°C")
    return [
        ("Limit", own) if own is not None else ("Gate", gate),
        ("Slowdown", _stated(run, f"host.gpus.{first}.slowdown_temp", "°C")),
    ]


def _stated(run: Run, path: str, unit: str) -> Value | None:
    if (number := fact_at(run.stored[0].facts, path)) is None or not isinstance(
        value := run.fact(path, unit), Value
    ):
        return None
    return value.round(0) if number == int(value) else value


def _airflow(run: Run, part: ViewedTelemetry) -> tuple[list[tuple[int, str]], _Named]:
    """When it changed and to what, and those settings as values."""
    written = list(part.series("airflow_change").get("", ()))
    marks = [(time, f"{lfm:g} LFM" if lfm else "automatic") for time, lfm in written]
    count = min(sum(bool(lfm) for _, lfm in written), _MOST_CHANGES_LISTED)
    named = [("Airflow set", ViewedRun(run, number=n + 1).value("airflow_change")) for n in range(count)]
    held = part.series("airflow").get("")
    if held and (not written or held.times[0] < written[0][0]):
        marks.insert(0, (part.window[0], f"{held.values[0]:g} LFM"))
        named.insert(0, ("Airflow at the start", ViewedRun(run, number=1).value("airflow")))
    return marks, named


def _notes(part: ViewedTelemetry, timeline: Timeline) -> Iterator[str]:
    if timeline.peak:
        yield "The ring is the peak."
    if timeline.y_min is not None:
        yield "The top panel leaves out lower readings."
    if timeline.changes:
        yield "Upright lines: the airflow asked of the slot."
    if any(len(line) > 2 * timeline.buckets(WIDE) for p in timeline.panels for line in p.lines.values()):
        yield "Lines keep the lowest and highest sample of each stretch of time."
    if (speed := part.telemetry.clock_speed) != 1:
        yield f"The simulated card heated {speed:g} times as fast as life; the axis is real time."


def _drawn_rows(timeline: Timeline) -> Iterator[Sequence[object]]:
    def seconds(time: int) -> float:
        return (time - timeline.window[0]) / 1e6

    yield "series", "gpu", "time [s]", "value"
    for panel in timeline.panels:
        for gpu, line in panel.lines.items():
            for time, value in timeline_data.thinned(line, timeline.window, timeline.buckets(WIDE)):
                yield panel.title, gpu, seconds(time), value
    for mark in (*timeline.flags, *timeline.looks):
        yield mark.kind, mark.gpu, seconds(mark.time), mark.value
    for time, words in timeline.changes:
        yield "Airflow", "", seconds(time), words
