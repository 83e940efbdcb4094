"""What watches the hardware while a study runs: the sampler, the gate and the airflow control, put together."""

from __future__ import annotations

import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from benchtrail.analysis.records.settings import GateSettings
from benchtrail.collect.cooling.control import Controller, Event, controlled
from benchtrail.collect.cooling.redfish import Bmc, Chassis
from benchtrail.collect.cooling.spec import AirflowSpec, BmcSpec
from benchtrail.collect.progress import Progress
from benchtrail.collect.spec import Spec
from benchtrail.collect.target import Target
from benchtrail.collect.telemetry import waits
from benchtrail.collect.telemetry.gate import HEAT
from benchtrail.collect.telemetry.recorder import MissedErrors, Recorder
from benchtrail.collect.telemetry.sampler import Sample, Sampler
from benchtrail.collect.telemetry.sensor_plan import CHASSIS, GPU, for_server
from benchtrail.collect.telemetry.spec import CooldownSpec, GateSpec, TelemetrySpec
from benchtrail.errors import UserError
from benchtrail.runs import findings
from benchtrail.runs.writer import RunWriter

_CHASSIS_INTERVAL_S = 5
"""A BMC takes a second or so to answer, and updates its sensors no faster than this."""
_TOLD: weakref.WeakKeyDictionary[Progress, set[str]] = weakref.WeakKeyDictionary()


class Monitoring(Spec):
    """The keys of a study file that concern hardware."""

    telemetry: TelemetrySpec = TelemetrySpec()
    """What is sampled, and how often."""
    gate: GateSpec = GateSpec()
    """What stops a run that has become too hot."""
    cooldown: CooldownSpec | None = None
    """A wait before each run."""
    bmc: BmcSpec | None = None
    """The server's management controller, for the chassis sensors and for `airflow`."""
    airflow: AirflowSpec | None = None
    """Sets the airflow of the GPU's slot while the study runs. It needs `bmc`."""


class Monitor:
    def __init__(
        self,
        spec: Monitoring,
        sampler: Sampler,
        progress: Progress,
        controller: Controller | None,
        simulated_bmc: bool,
    ) -> None:
        self.halted: str | None = None
        """Why no further load should be sent to this server."""
        self.sampler = sampler
        self._spec, self._progress, self._controller = spec, progress, controller
        self._simulated_bmc = simulated_bmc
        self._missed = MissedErrors()
        sampler.listen(self._missed)
        self._idle = waits.idle_baseline(sampler, spec.telemetry.idle, progress)

    @contextmanager
    def watch(self, run: RunWriter, stop: threading.Event) -> Iterator[None]:
        """Surrounds the load of one run, and sets `stop` to end it early."""
        self._describe(run)
        if not self.sampler.sources:
            yield
            return
        if self._spec.cooldown and self.sampler.gpus:
            began = time.monotonic()
            if problem := waits.cool_down(self.sampler, self._spec.cooldown, stop, self._progress):
                run.add_finding(findings.COOLDOWN_TIMEOUT, problem)
            run.manifest.observed.cooldown_s = round(time.monotonic() - began, 1)
        run.save()
        with ExitStack() as stack:
            recorder = stack.enter_context(
                closing(Recorder(run, stop, self._spec.gate, self.sampler.sources))
            )
            recorder.write(self._idle, "idle")
            stack.callback(self._conclude, recorder)
            stack.enter_context(self.sampler.listening(recorder, instead_of=self._missed))
            for sample in self._missed.take():
                recorder.sample(sample)
            stack.enter_context(self._marking_airflow(run, recorder))
            self._take_sample(recorder)
            yield
            self._take_sample(recorder)

    def _take_sample(self, recorder: Recorder) -> None:
        self.sampler.sample_now()
        if trouble := self.sampler.trouble:
            recorder.lost(trouble)

    def _describe(self, run: RunWriter) -> None:
        spec, manifest = self._spec, run.manifest
        settings = manifest.settings.monitoring
        if self.sampler.gpus:
            manifest.host.gpus = self.sampler.gpus
            settings.interval = spec.telemetry.interval
            settings.gate = GateSettings(**spec.gate.model_dump())
            settings.cooldown = spec.cooldown.model_dump() if spec.cooldown else None
        if spec.airflow:
            settings.airflow = spec.airflow.model_dump(exclude_none=True)
        if self._simulated_bmc:
            manifest.origin = "simulated"
        if (spec.gate.max_temp or spec.cooldown) and self.sampler.highest("gpu_temp") is None:
            why = self.sampler.absent.get(GPU, "the GPU does not report one")
            run.add_finding(
                findings.UNGATED,
                f"A temperature limit was set, but there was no temperature to hold to it: {why}.",
            )

    @contextmanager
    def _marking_airflow(self, run: RunWriter, recorder: Recorder) -> Iterator[None]:
        def mark(event: Event) -> None:
            if event.setting:
                recorder.write([Sample(time.monotonic_ns(), {"airflow_change": event.setting.lfm or 0})])
            else:
                run.add_finding(findings.AIRFLOW_FAILED, event.message)

        observers = self._controller.observers if self._controller else []
        observers.append(mark)
        try:
            yield
        finally:
            observers.remove(mark)

    def _conclude(self, recorder: Recorder) -> None:
        if (trip := recorder.stopped_by) and not (trip.kind in HEAT and self._spec.cooldown):
            self.halted = f"The gate stopped the run. {trip.what}."


@contextmanager
def monitor(spec: Monitoring, target: Target, progress: Progress) -> Iterator[Monitor]:
    """Surrounds everything that is done with one ready, idle server."""
    if spec.airflow and not spec.bmc:
        raise UserError("Airflow control needs a BMC.", "Give its address with --bmc, or as bmc.url.")
    plan, controller, bmc = for_server(spec.telemetry, target), None, None
    with ExitStack() as stack:
        if spec.bmc:
            bmc = stack.enter_context(closing(_reach(spec.bmc, target)))
            arguments = {**spec.bmc.model_dump(), "url": bmc.url, "slot": spec.airflow and spec.airflow.slot}
            plan.add(CHASSIS, Chassis, 0.5 if bmc.simulated else _CHASSIS_INTERVAL_S, **arguments)
        sampler = stack.enter_context(Sampler(plan, spec.gate.stall, spec.telemetry.gpus))
        if why := sampler.absent.get(GPU):
            _say_once(progress, f"No GPU is sampled: {why}. So there is no thermal gate and no energy.")
        if bmc and spec.airflow:
            controller = stack.enter_context(controlled(bmc, spec.airflow, progress.say))
            stack.enter_context(controller.following(sampler))
        yield Monitor(spec, sampler, progress, controller, bool(bmc and bmc.simulated))


def _reach(spec: BmcSpec, target: Target) -> Bmc:
    if spec.url == "mock" and not target.simulated:
        raise UserError("The BMC is given as mock, but the server is a real one.", "Give the BMC's address.")
    bmc = Bmc(target.url if spec.url == "mock" else spec.url, spec.ca, spec.insecure)
    try:
        answered = bmc.sensors()
        if target.simulated and not bmc.simulated:
            raise UserError(
                "The server is simulated and the BMC is real, so one says nothing about the other.",
                "Start the mock with --bmc, and give the BMC as mock.",
            )
        if bmc.simulated and not answered:
            raise UserError("This mock has no BMC.", "Start it with --bmc.")
    except BaseException:
        bmc.close()
        raise
    return bmc


def _say_once(progress: Progress, message: str) -> None:
    if message not in (told := _TOLD.setdefault(progress, set())):
        told.add(message)
        progress.say(message)
