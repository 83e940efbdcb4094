"""What watches the hardware while a study runs: the sampler, the gate and the airflow control, put together."""

from __future__ import annotations

import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from benchtrail import doubts
from benchtrail.analysis.records.settings import GateSettings
from benchtrail.collect.cooling.control import AirflowEvent, Controller, controlled
from benchtrail.collect.cooling.redfish import Bmc, ChassisSensors
from benchtrail.collect.cooling.spec import AirflowSpec, BmcSpec
from benchtrail.collect.progress import Progress
from benchtrail.collect.spec import Spec
from benchtrail.collect.target import Target
from benchtrail.collect.telemetry import waits
from benchtrail.collect.telemetry.gate import HEAT_FINDINGS, Gate, Trip
from benchtrail.collect.telemetry.gate_watch import GateWatch
from benchtrail.collect.telemetry.recorder import MissedErrors, TelemetryRecorder
from benchtrail.collect.telemetry.sampler import Listener, Sample, Sampler
from benchtrail.collect.telemetry.sensor_plan import CHASSIS, GPU, GpuHost, for_server, for_this_machine
from benchtrail.collect.telemetry.spec import CooldownSpec, GateSpec, TelemetrySpec
from benchtrail.collect.telemetry.visible_devices import ORDER_VARIABLE, VARIABLE, VisibleDevices
from benchtrail.errors import UserError
from benchtrail.runs import findings
from benchtrail.runs.writer import RunWriter

_CHASSIS_INTERVAL_S = 5
"""A BMC takes a second or so to answer, and updates its sensors no faster than this."""
_SIMULATED_CHASSIS_INTERVAL_S = 0.5
_ALREADY_SAID: weakref.WeakKeyDictionary[Progress, set[str]] = weakref.WeakKeyDictionary()


class Monitoring(Spec):
    """The keys of a study file that concern hardware."""

    telemetry: TelemetrySpec = TelemetrySpec()
    """What is sampled, and how often."""
    gate: GateSpec = GateSpec()
    """The thermal gate, which stops a run when a GPU gets too hot."""
    cooldown: CooldownSpec | None = None
    """Makes each run wait until the GPUs have cooled down."""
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
        self._spec = spec
        self._progress = progress
        self._controller = controller
        self._simulated_bmc = simulated_bmc
        self._missed_errors = MissedErrors()
        sampler.add_listener(self._missed_errors)
        self._idle = waits.idle_baseline(sampler, spec.telemetry.idle, progress)

    @contextmanager
    def watch(self, run: RunWriter, stop: threading.Event) -> Iterator[None]:
        """Surrounds the load of one run, and sets `stop` to end it early."""
        self.describe(run)
        if not self.sampler.sources:
            yield
            return
        if self._spec.cooldown and self.sampler.gpus:
            began = time.perf_counter()
            if problem := waits.cool_down(self.sampler, self._spec.cooldown, stop, self._progress):
                run.add_finding(findings.COOLDOWN_TIMEOUT, problem)
            run.manifest.observed.cooldown_s = round(time.perf_counter() - began, 1)
        run.save()
        with ExitStack() as stack:
            recorder = TelemetryRecorder(run, stop, self._spec.gate, self.sampler.sources)
            stack.callback(recorder.close)
            recorder.write(self._idle, "idle")
            stack.callback(lambda: self._conclude(recorder.stopped_by, "the run"))
            stack.enter_context(self.sampler.listening(recorder, instead_of=self._missed_errors))
            for sample in self._missed_errors.take():
                recorder.sample(sample)
            stack.enter_context(self._marking_airflow(run, recorder))
            self._take_sample(recorder)
            yield
            self._take_sample(recorder)

    @contextmanager
    def gated(self, activity: str, stop: threading.Event) -> Iterator[GateWatch]:
        """Surrounds work on the GPU that is no run's load, and sets `stop` to end it early."""
        watch = GateWatch(self._spec.gate, stop, activity)
        if not self.sampler.gpus:
            yield watch
            return
        if self._spec.cooldown and self._is_too_hot():
            waits.cool_down(self.sampler, self._spec.cooldown, stop, self._progress)
        with self.sampler.listening(watch, instead_of=self._missed_errors):
            for sample in self._missed_errors.take():
                watch.sample(sample)
            self._take_sample(watch)
            yield watch
            self._take_sample(watch)
        self._conclude(watch.stopped_by, activity)

    def _is_too_hot(self) -> bool:
        gate = Gate(self._spec.gate.max_temp)
        trips = [trip for row in self.sampler.latest_gpu_rows() for trip in gate.inspect(row)]
        return any(trip.kind in HEAT_FINDINGS for trip in trips)

    def _take_sample(self, listener: Listener) -> None:
        self.sampler.sample_now()
        if trouble := self.sampler.trouble:
            listener.lost(trouble)

    def describe(self, run: RunWriter) -> None:
        """Puts the hardware and what watches it into the manifest."""
        spec = self._spec
        manifest = run.manifest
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
    def _marking_airflow(self, run: RunWriter, recorder: TelemetryRecorder) -> Iterator[None]:
        def mark(event: AirflowEvent) -> None:
            if event.setting:
                recorder.write([Sample(time.perf_counter_ns(), {"airflow_change": event.setting.lfm or 0})])
            else:
                run.add_finding(findings.AIRFLOW_FAILED, event.message)

        observers = self._controller.observers if self._controller else []
        observers.append(mark)
        try:
            yield
        finally:
            observers.remove(mark)

    def _conclude(self, trip: Trip | None, activity: str) -> None:
        if not trip:
            return
        cooling_down_mends_it = trip.kind in HEAT_FINDINGS and self._spec.cooldown
        if not cooling_down_mends_it:
            self.halted = f"The gate stopped {activity}. {trip.what}."


@contextmanager
def monitor(
    spec: Monitoring,
    target: Target | None,
    progress: Progress,
    visible: VisibleDevices | None = None,
    gpu_hosts: Sequence[GpuHost] = (),
) -> Iterator[Monitor]:
    """Surrounds everything that is done with one ready, idle server, or without one on this machine.

    `visible` is by default what this process sees.
    """
    visible = visible or VisibleDevices.of({})
    if spec.airflow and not spec.bmc:
        raise UserError("Airflow control needs a BMC.", "Give its address with --bmc, or as bmc.url.")
    plan = (
        for_server(spec.telemetry, target, visible, gpu_hosts)
        if target
        else for_this_machine(spec.telemetry, visible)
    )
    bmc = None
    controller = None
    with ExitStack() as stack:
        if spec.bmc:
            bmc = stack.enter_context(closing(_connect_to_bmc(spec.bmc, target)))
            interval = _SIMULATED_CHASSIS_INTERVAL_S if bmc.simulated else _CHASSIS_INTERVAL_S
            slot = spec.airflow.slot if spec.airflow else None
            plan.add(
                CHASSIS,
                ChassisSensors,
                interval,
                url=bmc.url,
                ca=spec.bmc.ca,
                insecure=spec.bmc.insecure,
                slot=slot,
            )
        sampler = stack.enter_context(Sampler(plan, spec.gate.stall, spec.telemetry.gpus))
        # Most commands have nothing to do with a GPU.
        if (why := sampler.absent.get(GPU)) and (target or spec.telemetry.gpus):
            _say_once(progress, f"No GPU is sampled: {why}. So there is no thermal gate and no energy.")
        if sampler.choice_doubt:
            what = f"All GPUs are sampled, whatever {VARIABLE} says: {sampler.choice_doubt}."
            remedy = (
                f"Name them with --gpus or telemetry.gpus. For numbers, {ORDER_VARIABLE}=PCI_BUS_ID does too."
            )
            doubts.state(doubts.Doubt(what, remedy))
        if bmc and spec.airflow:
            controller = stack.enter_context(controlled(bmc, spec.airflow, progress.say))
            stack.enter_context(controller.following(sampler))
        yield Monitor(spec, sampler, progress, controller, simulated_bmc=bool(bmc and bmc.simulated))


def _connect_to_bmc(spec: BmcSpec, target: Target | None) -> Bmc:
    mock_url = target.url if target and target.simulated else None
    if spec.url == "mock" and not mock_url:
        raise UserError("The BMC is given as mock, but the server is a real one.", "Give the BMC's address.")
    bmc = Bmc(mock_url if mock_url and spec.url == "mock" else spec.url, spec.ca, spec.insecure)
    try:
        answered = bmc.sensors()
        if mock_url and not bmc.simulated:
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
    said = _ALREADY_SAID.setdefault(progress, set())
    if message not in said:
        said.add(message)
        progress.say(message)
