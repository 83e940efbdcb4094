"""Turns one run's recording into a timeline, with the values that it marks traced."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from benchtrail import doubts
from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import units
from benchtrail.analysis.metrics.telemetry import BY_NAME
from benchtrail.analysis.readers.telemetry.telemetry import ViewedTelemetry
from benchtrail.analysis.readers.telemetry.telemetry_file import Series
from benchtrail.analysis.records.paths import fact_at
from benchtrail.analysis.values import failed_requests
from benchtrail.analysis.values.value import Limit, Value, as_limit
from benchtrail.doubts import Doubt
from benchtrail.errors import CheckFailed, suggest
from benchtrail.report.authoring.grid import Column, present_values
from benchtrail.report.figures import series
from benchtrail.report.figures.figure import Figure, NamedValue
from benchtrail.report.figures.style import WIDE_PX
from benchtrail.report.figures.timeline import timeline_chart, timeline_data
from benchtrail.report.figures.timeline.timeline_chart import AirflowChange, LimitLine, Panel, Timeline
from benchtrail.report.figures.timeline.timeline_data import HARDWARE, SOFTWARE, UNSAMPLED, Mark
from benchtrail.runs import Run
from benchtrail.runs.labels import Text
from benchtrail.runs.queries.views import ViewedRun, gpus_of, view_of

_THROUGHPUT = "output_throughput"
_GPU_PANELS = ("gpu_temp", "gpu_power", "gpu_clock", _THROUGHPUT)
# Without a GPU, the engine's own load is what there is to see.
_ENGINE_PANELS = ("engine_cpu", "engine_running", "kv_cache_usage", _THROUGHPUT)
_DRAWABLE = [_THROUGHPUT, *(name for name, metric in BY_NAME.items() if metric.kind == "distribution")]
_FLAG_COUNTS = ("hardware_thermal_flags", "software_thermal_flags", "unsampled_slowdowns")

_GPU_SLOTS = (0, 2, 5, 7)
_FLAG_SLOTS = {HARDWARE: 1, SOFTWARE: 3, UNSAMPLED: 4}
_POLL_SLOT = 6
_MOST_CHANGES_LISTED = 12
_MOST_VALUES_DESCRIBED = 6


def make_figure(
    run: Run,
    panel_names: Sequence[str] | None = None,
    limit: Value | None = None,
    poll: Run | None = None,
    y_min: Limit | None = None,
) -> Figure:
    recording = _recording(run)
    panels = _panels(run, recording, panel_names)
    gpus = list(recording.gpus)
    timeline = Timeline(recording.window, panels, _slots(gpus), y_min=_foot(panels[0], y_min))
    gate_trip = run.stored[0].manifest.observed.gate
    if gate_trip and gate_trip.stopped:
        timeline.stopped = gate_trip.time
    timeline.flags = timeline_data.flags(recording, panels[0].lines)
    legend = _legend(timeline, gpus)

    # Each of these steps marks something on the timeline, and gives the values for its table.
    peak = _mark_peak(timeline, run)
    points = [peak] if peak else []
    points += _mark_limits(timeline, run, limit, first_point=len(points))
    values = list(points)
    if poll and peak:
        poll_name = f"A poll every {(view_of(poll).poll_ms or 0) / 1000:g} s"
        values.append(_mark_poll(timeline, recording, poll, poll_name))
        legend[poll_name] = _POLL_SLOT
    values += [_titled(run, name) for name in _FLAG_COUNTS]
    airflow_settings = _mark_airflow(timeline, run, recording, first_point=len(points))
    without_peak = panels[1:] if peak else panels
    values += [_mean(run, panel) for panel in without_peak]
    values = [named for named in values + airflow_settings if not named.value.missing]

    titles = ", ".join(panel.title for panel in panels)
    sentences = " ".join(f"{named.name}: {named.value}." for named in values[:_MOST_VALUES_DESCRIBED])
    return Figure(
        title=f"{metrics.title(panels[0].name)} over the run",
        description=f"Timeline of {titles}. {sentences}",
        draw=partial(timeline_chart.draw, timeline),
        columns=[Column(Text("What")), Column(Text("Value"), mixed=True)],
        rows=[[Text(named.name), named.value] for named in values],
        points=points + airflow_settings,
        legend=legend,
        notes=list(_notes(recording, timeline)),
        error_rates=present_values([failed_requests.high_error_rate(run.value)]),
        csv_rows=_csv_rows(timeline),
    )


def _recording(run: Run) -> ViewedTelemetry:
    if run.refusal:
        raise CheckFailed(run.refusal.reason, run.refusal.remedy)
    if len(run.stored) > 1:
        raise CheckFailed(
            "A timeline shows one recording, and this run has repeats.", "Select one with repeat=."
        )
    # This turns a file that cannot be read into a message.
    gpus_of(run)
    if not run.stored or not run.stored[0].telemetry:
        raise CheckFailed("This run has no telemetry.", "benchtrail doctor says what can be sampled.")
    return run.stored[0].telemetry.part(view_of(run))


def _panels(run: Run, recording: ViewedTelemetry, asked_for: Sequence[str] | None) -> list[Panel]:
    usual = _GPU_PANELS if recording.gpus else _ENGINE_PANELS
    panels = [_panel(run, recording, name) for name in asked_for or usual]
    empty = [panel.name for panel in panels if not panel.lines]
    if (asked_for and empty) or len(empty) == len(panels):
        raise CheckFailed(f"This run has no samples of {empty[0]}.", "Name others with panels=.")
    return [panel for panel in panels if panel.lines]


def _panel(run: Run, recording: ViewedTelemetry, name: str) -> Panel:
    if name not in _DRAWABLE:
        raise CheckFailed(f'"{name}" is not sampled over time.', suggest(str(name), _DRAWABLE))
    lines: dict[str, Series] = recording.series(name)
    if name == _THROUGHPUT and (tokens := timeline_data.throughput(run.stored[0], recording.window)):
        lines = {"": tokens}
    title = series.AxisTitle(metrics.title(name), metrics.lookup(name).unit)
    return Panel(name, title.text, lines, from_zero=title.unit != "°C")


def _in_unit_of(panel: Panel, value: Value) -> float:
    return value.require() * float(units.factor(value.unit, metrics.lookup(panel.name).unit))


def _foot(top: Panel, y_min: Limit | None) -> float | None:
    """A plain number is one on the axis. It only crops the view, and the axis says where."""
    if y_min is None:
        return None
    written = as_limit(y_min)
    foot = _in_unit_of(top, written) if written.unit else written.require()
    if all(max(line.values) <= foot for line in top.lines.values()):
        what = f"y_min={written.text} is above every reading of {top.title}."
        doubts.state(Doubt(what, 'Give a lower one with its unit, as in y_min="70 °C", or leave it out.'))
    return foot


def _slots(gpus: list[str]) -> dict[str, int]:
    """More GPUs than there are colours for all share one. A line that belongs to no GPU is under ""."""
    slots = dict.fromkeys(gpus, 0)
    if len(gpus) <= len(_GPU_SLOTS):
        slots = dict(zip(gpus, _GPU_SLOTS, strict=False))
    return {"": _POLL_SLOT if len(gpus) > 1 else 0, **slots, **_FLAG_SLOTS}


def _legend(timeline: Timeline, gpus: list[str]) -> dict[str, int]:
    legend = {"Samples": 0}
    if 1 < len(gpus) <= len(_GPU_SLOTS):
        legend = {f"GPU {gpu}": timeline.slots[gpu] for gpu in gpus}
    flagged = {mark.kind for mark in timeline.flags}
    return legend | {kind: slot for kind, slot in _FLAG_SLOTS.items() if kind in flagged}


def _titled(run: Run, name: str) -> NamedValue:
    return NamedValue(metrics.title(name), run.value(name))


def _mean(run: Run, panel: Panel) -> NamedValue:
    if panel.name == _THROUGHPUT:
        return _titled(run, panel.name)
    return _titled(run, metrics.join(panel.name, "mean"))


def _as_marks(kind: str, lines: dict[str, Series]) -> Iterator[Mark]:
    for gpu, line in lines.items():
        for time, value in line:
            yield Mark(kind, gpu, time, value)


def _mark_peak(timeline: Timeline, run: Run) -> NamedValue | None:
    """Of the top panel. Throughput is drawn from chunks and not from samples, so it has none."""
    top = timeline.panels[0]
    if top.name == _THROUGHPUT:
        return None
    timeline.peak = max(_as_marks("", top.lines), key=lambda mark: mark.value or 0)
    return NamedValue(f"{metrics.title(top.name)}, peak", run.value(metrics.join(top.name, "max")))


def _mark_poll(timeline: Timeline, recording: ViewedTelemetry, poll: Run, name: str) -> NamedValue:
    metric = timeline.panels[0].name
    seen = recording.telemetry.part(view_of(poll)).series(metric)
    timeline.polled = list(_as_marks(name, seen))
    timeline.slots[name] = _POLL_SLOT
    return NamedValue(f"{name}, peak", poll.value(metrics.join(metric, "max")))


def _mark_limits(timeline: Timeline, run: Run, written: Value | None, first_point: int) -> list[NamedValue]:
    """The author's limit takes the place of the gate's."""
    candidates = {"Limit": written}
    if timeline.panels[0].name == "gpu_temp":
        if written is None:
            candidates["Gate"] = _stated_temp(run, "settings.monitoring.gate.max_temp")
        candidates["Slowdown"] = _slowdown_temp(run)
    limits = [NamedValue(name, value) for name, value in candidates.items() if value is not None]
    for point, limit in enumerate(limits, first_point):
        in_panel_unit = _in_unit_of(timeline.panels[0], limit.value)
        timeline.limits.append(LimitLine(f"{limit.name} {limit.value.text}", in_panel_unit, point))
    return limits


def _slowdown_temp(run: Run) -> Value | None:
    """The lowest among the GPUs that are shown."""
    shown = gpus_of(run)
    temps = {}
    for position, gpu in enumerate(run.stored[0].manifest.host.gpus):
        if gpu.index in shown and gpu.slowdown_temp is not None:
            temps[position] = gpu.slowdown_temp
    lowest = min(temps, key=temps.__getitem__, default=0)
    return _stated_temp(run, f"host.gpus.{lowest}.slowdown_temp")


def _stated_temp(run: Run, path: str) -> Value | None:
    number = fact_at(run.stored[0].facts, path)
    if number is None:
        return None
    value = run.fact(path, "°C")
    if not isinstance(value, Value):
        return None
    return value.round(0) if number == int(value) else value


def _mark_airflow(
    timeline: Timeline, run: Run, recording: ViewedTelemetry, first_point: int
) -> list[NamedValue]:
    """Marks when it changed and to what, and gives those settings as values."""
    changes = recording.series("airflow_change").get("", Series([], []))
    held = recording.series("airflow").get("")
    settings: list[NamedValue] = []

    def mark(time: int, lfm: float, setting: NamedValue | None) -> None:
        point = None
        if setting and not setting.value.missing:
            point = first_point + len(settings)
            settings.append(setting)
        timeline.changes.append(AirflowChange(time, f"{lfm:g} LFM" if lfm else "automatic", point))

    if held and (not changes or held.times[0] < changes.times[0]):
        at_start = NamedValue("Airflow at the start", ViewedRun(run, number=1).value("airflow"))
        mark(recording.window[0], held.values[0], at_start)
    number = 0
    for time, lfm in changes:
        setting = None
        if lfm and number < _MOST_CHANGES_LISTED:
            number += 1
            setting = NamedValue("Airflow set", ViewedRun(run, number=number).value("airflow_change"))
        mark(time, lfm, setting)
    return settings


def _notes(recording: ViewedTelemetry, timeline: Timeline) -> Iterator[str]:
    if timeline.peak:
        yield "The ring is the peak."
    if timeline.y_min is not None:
        yield "The top panel leaves out lower readings."
    if timeline.changes:
        yield "Upright lines: the airflow asked of the slot."
    most_samples = max(len(line) for panel in timeline.panels for line in panel.lines.values())
    if most_samples > 2 * timeline.buckets(WIDE_PX):
        yield "Lines keep the lowest and highest sample of each stretch of time."
    speed = recording.telemetry.clock_speed
    if speed != 1:
        yield f"The simulated card heated {speed:g} times as fast as life; the axis is real time."


def _csv_rows(timeline: Timeline) -> Iterator[Sequence[object]]:
    def seconds(time: int) -> float:
        return (time - timeline.window[0]) / 1e6

    yield "series", "gpu", "time [s]", "value"
    for panel in timeline.panels:
        for gpu, line in panel.lines.items():
            for time, value in timeline_data.thinned(line, timeline.window, timeline.buckets(WIDE_PX)):
                yield panel.title, gpu, seconds(time), value
    for mark in (*timeline.flags, *timeline.polled):
        yield mark.kind, mark.gpu, seconds(mark.time), mark.value
    for change in timeline.changes:
        yield "Airflow", "", seconds(change.time), change.words
