"""A run of whose telemetry only a part is seen: one GPU, or what a slower poll would have met."""

from __future__ import annotations

from dataclasses import replace

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics.telemetry import BY_NAME, TelemetryView
from benchtrail.analysis.values.value import Value
from benchtrail.runs.run import Run


class ViewedRun(Run):
    """The view becomes part of each metric's name, so its values are traced and recomputed like any other."""

    view: TelemetryView

    def __init__(self, run: Run, **parts: int | None) -> None:
        self.__dict__.update(run.__dict__)
        self.view = replace(view_of(run), **parts)

    def value(self, name: str) -> Value:
        metric, statistic = metrics.split(name)
        if metric in BY_NAME:
            name = metrics.join(self.view.name(metric), statistic)
        return super().value(name)

    @property
    def repeats(self) -> list[Run]:
        return [ViewedRun(repeat, **vars(self.view)) for repeat in super().repeats]

    def only_repeat(self, wanted: object) -> Run | None:
        repeat = super().only_repeat(wanted)
        if repeat is None:
            return None
        return ViewedRun(repeat, **vars(self.view))


def view_of(run: Run) -> TelemetryView:
    return run.view if isinstance(run, ViewedRun) else TelemetryView()


def gpus_of(run: Run) -> list[int]:
    """The indices of the GPUs that it has samples of."""
    # Asking for a value first turns a file that cannot be read into a message.
    run.value("gpu_temp.n")
    indices: set[str] = set()
    for stored in run.stored:
        if stored.telemetry:
            indices.update(stored.telemetry.part(view_of(run)).gpus)
    return sorted(map(int, indices))
