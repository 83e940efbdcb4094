"""Macros for a run's telemetry: its timeline, a summary of a soak, and what a slower poll would have seen."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from markupsafe import Markup

from benchtrail.analysis import metrics
from benchtrail.analysis.readers.readings import Missing
from benchtrail.analysis.values.value import Limit, Value, as_limit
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

PollInterval = Limit

_SHORTEST_POLL_S = 0.001
_LONGEST_POLL_S = 1e8
_SOAK_HEADINGS = {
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
_POLL_HEADINGS = {"gpu_temp.n": "Looks", "gpu_temp.max": "Peak seen", "thermal_flags": "Flags seen"}


@macro
def timeline(
    context: Context,
    run: object,
    panels: str | Sequence[str] | None = None,
    *,
    title: str | None = None,
    limit: Value | str | None = None,
    poll: PollInterval | None = None,
    y_min: Limit | None = None,
) -> Markup:
    """Temperature, power, clock and throughput on one time axis, with flags, limits and airflow marked."""
    if limit is not None and not isinstance(limit, Value | str):
        raise CheckFailed(
            "limit= takes a value, or a number with its unit.",
            'Write limit="83 °C", or limit=given(83, "°C", "where this card slows down").',
        )
    whole = _one_run(run)
    panel_names = [panels] if isinstance(panels, str) else panels
    slower = None if poll is None else polled(context, whole, poll)
    rule = None if limit is None else as_limit(limit)
    return publish(context, timeline_figure.make_figure(whole, panel_names, rule, slower, y_min), title)


@macro
def soak_summary(context: Context, runs: object, *, title: str | None = None) -> Markup:
    """Plateau, peak, flags by kind and time throttled: a column for each run, or each GPU of a single run."""
    selection = Selection.coerce(runs)
    shown = list(selection)
    headings = [series.name_of(run, selection.varying) or Text("Value") for run in selection]
    gpus = gpus_of(selection[0]) if len(selection) == 1 else []
    if len(gpus) > 1:
        shown = [ViewedRun(selection[0], gpu=gpu) for gpu in gpus]
        headings = [Text(f"GPU {gpu}") for gpu in gpus]
    if not any("gpu_temp" in run.metrics or "thermal_flags" in run.metrics for run in selection):
        raise CheckFailed("These runs have no GPU telemetry.", "benchtrail doctor says what can be sampled.")
    badge = Markup('<span class="bt-status bt-soak-status" data-status="{0}">{0}</span>')
    statuses = [badge.format(run.status) for run in shown]
    rows: list[list[Cell]] = [[Text("Status"), *statuses]]
    for name, words in _SOAK_HEADINGS.items():
        values = [run.value(name) for run in shown]
        if not all(value.gap and value.gap.kind is Missing.NOT_RECORDED for value in values):
            rows.append([Text(words), *values])
    columns = [Column(heading, mixed=True) for heading in headings]
    return captioned(context, [Column(Text("")), *columns], rows, title)


@macro
def polled(context: Context, run: object, every: PollInterval) -> Run:
    """The run as a slower poll would have seen it. A plain number is in seconds."""
    interval = as_limit(every)
    seconds = interval.to("s").require() if isinstance(every, Value | str) else interval.require()
    if not _SHORTEST_POLL_S <= seconds <= _LONGEST_POLL_S:
        raise CheckFailed(f"Nothing can poll every {seconds:g} s.", "Give a time in seconds, as in every=20.")
    return ViewedRun(_one_run(run), poll_ms=round(seconds * 1000))


@macro
def slower_polls(
    context: Context,
    run: object,
    every: PollInterval | Sequence[PollInterval] | Mapping[str, PollInterval] = 20,
    *,
    title: str | None = None,
) -> Markup:
    """What the recording saw, above what slower polls would have. A mapping names each poll in your words."""
    whole = _one_run(run)
    polls = _named_polls(every)
    rows: list[list[Cell]] = [[Text("Every sample"), *_poll_values(whole), None]]
    for words, interval in polls.items():
        slower = polled(context, whole, interval)
        rows.append([words, *_poll_values(slower), slower.value("flag_chance")])
    headings = ["Poll", *_POLL_HEADINGS.values(), metrics.lookup("flag_chance").title]
    columns = [Column(Text(heading)) for heading in headings]
    note = "Each poll starts with the run. The chance is over every moment at which it could have started."
    return captioned(context, columns, rows, title, notes=[note])


@macro
def on_gpu(context: Context, run: object, index: int) -> Run:
    """The run with the telemetry of one GPU alone."""
    whole = _one_run(run)
    gpus = gpus_of(whole)
    if index not in gpus:
        listed = ", ".join(map(str, gpus)) or "none"
        raise CheckFailed(f"This run has no GPU {index}.", f"It has {listed}.")
    return ViewedRun(whole, gpu=int(index))


def _one_run(run: object) -> Run:
    return Selection.coerce(run).one()


def _named_polls(
    every: PollInterval | Sequence[PollInterval] | Mapping[str, PollInterval],
) -> Mapping[str, PollInterval]:
    if isinstance(every, Mapping):
        return every
    intervals = every if isinstance(every, Sequence) and not isinstance(every, str) else [every]
    polls: dict[str, PollInterval] = {}
    for interval in intervals:
        value = as_limit(interval)
        spelled = value.text if value.unit else f"{value.text} s"
        polls[Text(f"Every {spelled}")] = interval
    return polls


def _poll_values(run: Run) -> list[Value]:
    return [run.value(name) for name in _POLL_HEADINGS]
