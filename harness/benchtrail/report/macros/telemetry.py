"""Macros for a run's telemetry: its timeline, a summary of a soak, and what a slower poll would have seen."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from markupsafe import Markup

from benchtrail.analysis import metrics
from benchtrail.analysis.readers.readings import Missing
from benchtrail.analysis.values.value import Value, as_value
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import Cell, Column
from benchtrail.report.figures import series
from benchtrail.report.figures.figure import publish
from benchtrail.report.figures.timeline import timeline_figure
from benchtrail.report.macros.registry import macro
from benchtrail.report.macros.tables import captioned
from benchtrail.runs import Run, Selection
from benchtrail.runs.labels import Text
from benchtrail.runs.queries.views import ViewedRun, gpus_of

Interval = Value | float

_SOAK = {
    "duration": "Duration",
    "gpu_temp.n": "Samples",
    "gpu_power.mean": "Mean power",
    "plateau_temp": "Plateau",
    "gpu_temp.max": "Peak",
    "hardware_thermal_flags": "Hardware thermal flags",
    "software_thermal_flags": "Software thermal flags",
    "unsampled_slowdowns": "Slowdowns between samples",
    "time_throttled": "Time throttled",
    "power_cap_flags": "Power cap flags (not heat)",
    "xid_errors": "Xid errors",
    "airflow_changes": "Airflow changes",
}
_POLL = {"gpu_temp.n": "Looks", "gpu_temp.max": "Peak seen", "thermal_flags": "Flags seen"}


@macro
def timeline(
    context: Context,
    run: object,
    panels: str | Sequence[str] | None = None,
    *,
    title: str | None = None,
    limit: Value | None = None,
    poll: Interval | None = None,
    y_min: float | None = None,
) -> Markup:
    """Temperature, power, clock and throughput on one time axis, with flags, limits and airflow marked."""
    if limit is not None and not isinstance(limit, Value):
        raise CheckFailed(
            "limit= takes a value.", 'Write limit=given(83, "°C", "where this card slows down").'
        )
    one, names = _one(run), [panels] if isinstance(panels, str) else panels
    slower = None if poll is None else polled(context, one, poll)
    foot = None if y_min is None else as_value(y_min).require()
    return publish(context, timeline_figure.make_figure(one, names, limit, slower, foot), title)


@macro
def soak_summary(context: Context, runs: object, *, title: str | None = None) -> Markup:
    """Plateau, peak, flags by kind and time throttled: a column for each run, or each GPU of a single run."""
    selection = Selection.coerce(runs)
    shown = [(series.name_of(run, selection.varying) or Text("Value"), run) for run in selection]
    if len(selection) == 1 and len(gpus := gpus_of(selection[0])) > 1:
        shown = [(Text(f"GPU {gpu}"), ViewedRun(selection[0], gpu=gpu)) for gpu in gpus]
    if not any("gpu_temp" in run.metrics or "thermal_flags" in run.metrics for run in selection):
        raise CheckFailed("These runs have no GPU telemetry.", "benchtrail doctor says what can be sampled.")
    badge = Markup('<span class="bt-status bt-soak-status" data-status="{0}">{0}</span>')
    rows: list[list[Cell]] = [[Text("Status"), *(badge.format(run.status) for _, run in shown)]]
    for name, words in _SOAK.items():
        values = [run.value(name) for _, run in shown]
        if not all(value.gap and value.gap.kind is Missing.NOT_RECORDED for value in values):
            rows.append([Text(words), *values])
    return captioned(
        context, [Column(Text("")), *(Column(name, mixed=True) for name, _ in shown)], rows, title
    )


@macro
def polled(context: Context, run: object, every: Interval) -> Run:
    """The run as a slower poll would have seen it. A plain number is in seconds."""
    seconds = every.to("s").require() if isinstance(every, Value) else as_value(every).require()
    if not 0.001 <= seconds <= 1e8:
        raise CheckFailed(f"Nothing can poll every {seconds:g} s.", "Give a time in seconds, as in every=20.")
    return ViewedRun(_one(run), poll_ms=round(seconds * 1000))


@macro
def slower_polls(
    context: Context,
    run: object,
    every: Interval | Sequence[Interval] | Mapping[str, Interval] = 20,
    *,
    title: str | None = None,
) -> Markup:
    """What the recording saw, above what slower polls would have. A mapping names each poll in your words."""
    whole = _one(run)
    if not isinstance(every, Mapping):
        intervals = every if isinstance(every, Sequence) and not isinstance(every, str) else [every]
        every = {Text(f"Every {_spelled(interval)}"): interval for interval in intervals}
    rows: list[list[Cell]] = [[Text("Every sample"), *map(whole.value, _POLL), None]]
    for words, interval in every.items():
        rows.append([words, *map(polled(context, whole, interval).value, [*_POLL, "flag_chance"])])
    chance = metrics.lookup("flag_chance")
    columns = [*(Column(Text(words)) for words in ("Poll", *_POLL.values())), Column(Text(chance.title))]
    note = "Each poll starts with the run. The chance is over every moment at which it could have started."
    return captioned(context, columns, rows, title, notes=[note])


@macro
def on_gpu(context: Context, run: object, index: int) -> Run:
    """The run with the telemetry of one GPU alone."""
    if index not in (gpus := gpus_of(one := _one(run))):
        raise CheckFailed(f"This run has no GPU {index}.", f"It has {', '.join(map(str, gpus)) or 'none'}.")
    return ViewedRun(one, gpu=int(index))


def _one(run: object) -> Run:
    return Selection.coerce(run).one()


def _spelled(interval: object) -> str:
    return interval.text if isinstance(interval, Value) else f"{as_value(interval).text} s"
