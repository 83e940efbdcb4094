"""One launch: the engine, the opening guards, each run's load, the closing guards, and the seals."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress

from benchtrail.collect.engines.connection import NotReady
from benchtrail.collect.engines.engine import Engine
from benchtrail.collect.guards.session import GUARDS, GuardSession
from benchtrail.collect.load.cold import record_cold
from benchtrail.collect.load.measure import measure
from benchtrail.collect.monitoring import Monitor, monitor
from benchtrail.collect.progress import Progress
from benchtrail.collect.study.plan import Launch, Step
from benchtrail.collect.telemetry.nvml import free_gpu_memory
from benchtrail.runs import labels as label_rules
from benchtrail.runs.stored import StoredRun
from benchtrail.runs.writer import RunWriter

LOG = "engine.log"


class Launcher:
    """`open_run` makes the writer of a step, once the engine is known."""

    def __init__(
        self,
        launch: Launch,
        open_run: Callable[[Step, Engine], RunWriter],
        reference: Mapping[str, str] | None,
        progress: Progress,
    ) -> None:
        self.sealed: list[StoredRun] = []
        self.ends_profile = False
        """The profile would not start, or ran too hot, so its later repeats are not tried."""
        self._launch = launch
        self._profile = launch.entry.profile
        self._open_run = open_run
        self._reference = reference
        self._progress = progress
        self._engine = Engine(self._profile, progress)
        self._guards: GuardSession | None = None
        self._guarded = False
        self._unsealed: list[RunWriter] = []
        self._opened = 0
        self._log_holder: str | None = None

    def carry_out(self, record_absence: bool) -> None:
        """Without `record_absence`, a server that is not there raises NotReady and leaves no run."""
        with ExitStack() as stack:
            stack.callback(self._seal)
            stack.callback(self._engine.stop)
            try:
                self._engine.start()
            except NotReady as error:
                if not record_absence:
                    raise
                self._block(
                    "would_not_start", f"{error.what} {error.remedy}".strip() + self._engine.log_end()
                )
                return
            if shortfall := self._reserve_shortfall():
                self._block("gpu_reserve", shortfall)
                return
            self._measure(
                stack.enter_context(monitor(self._profile.monitoring, self._engine.target, self._progress))
            )

    def _measure(self, hardware: Monitor) -> None:
        if self._profile.guards.enabled:
            self._guards = GuardSession(
                self._profile.guards, self._engine.target, self._reference, self._progress
            )
            self._guards.before()
        for step in self._launch.steps:
            run = self._open(step)
            if not self._died(run):
                self._load(run, step, hardware)
            if hardware.halted:
                self._progress.say(f"{hardware.halted} The profile's other runs are left out.")
                self.ends_profile = True
                return
            if not self._guards and step is not self._launch.steps[-1]:
                self._seal()
        if self._guards and not self._ended():
            self._guards.after()
            self._guarded = True
            for run in self._unsealed:
                self._died(run)

    def _load(self, run: RunWriter, step: Step, hardware: Monitor) -> None:
        if len(self._launch.entry.workloads) > 1:
            self._progress.say(f"workload {label_rules.text(step.labels['workload'])}")
        stop = threading.Event()
        try:
            with hardware.watch(run, stop):
                measure(run, self._engine.target, step.workload, step.level, stop, self._progress)
        except Exception as error:
            run.stop("crashed", f"The harness stopped on an error: {error}")
            raise
        except BaseException:
            run.stop("interrupted", "The run was interrupted.")
            raise
        if not self._died(run) and (shortfall := self._reserve_shortfall()):
            run.fail("gpu_reserve", shortfall)
        run.close_files()
        run.save()

    def _open(self, step: Step) -> RunWriter:
        run = self._open_run(step, self._engine)
        self._unsealed.append(run)
        for code, message in self._engine.notes.items():
            run.note(code, message)
        if self._engine.cold and not self._opened:
            record_cold(run, self._engine.cold)
        self._opened += 1
        # Written now as well as at the end, so that a crash keeps them.
        self._store_evidence(run)
        run.save()
        return run

    def _block(self, code: str, message: str) -> None:
        # A run for every step, so that none of an earlier attempt goes on passing for current.
        self.ends_profile = True
        self._progress.say(f"Blocked: {message}")
        self._engine.observed["blocked"] = True
        for step in self._launch.steps:
            self._open(step).fail(code, message)
            self._seal()

    def _ended(self) -> str | None:
        return self._engine.process.ended if self._engine.process else None

    def _died(self, run: RunWriter) -> bool:
        if ended := self._ended():
            run.fail("engine_died", f"The engine {ended} while it was in use.{self._engine.log_end()}")
        return bool(ended)

    def _reserve_shortfall(self) -> str | None:
        if (reserve := self._profile.gpu_reserve_mib) is None:
            return None
        if not self._engine.target.local or (free := free_gpu_memory()) is None:
            self._engine.notes["gpu_reserve_unchecked"] = (
                "A reserve of GPU memory is set, but the engine's GPU cannot be read from here."
            )
            return None
        self._engine.observed.setdefault("gpu_free_mib", round(free))
        if free >= reserve:
            return None
        return (
            f"Only {free:.0f} MiB of GPU memory are free, and gpu_reserve_mib asks for {reserve}. "
            "Lower the context or the slots, or take smaller weights."
        )

    def _store_evidence(self, run: RunWriter) -> None:
        if self._engine.process:
            # One log covers the whole launch, and can be a hundred times the size of a run's records.
            self._log_holder = self._log_holder or run.manifest.id
            if run.manifest.id == self._log_holder or run.status != "ok":
                run.write(LOG, self._engine.process.log())
            if run.manifest.id != self._log_holder:
                run.manifest.observed["log_in"] = self._log_holder
        if self._guards:
            run.close_files()
            (run.folder / GUARDS).unlink(missing_ok=True)
            run.append(GUARDS, (exchange.record for exchange in self._guards.asker.exchanges))

    def _seal(self) -> None:
        report = self._guards.report() if self._guards else None
        if report and not self._guarded and not report.failures:
            del report.counts["passed"]
        runs, self._unsealed = self._unsealed, []
        for run in runs:
            if report:
                run.manifest.observed["guards"] = report.counts
                for code, message in report.failures.items():
                    run.fail(code, message)
                for code, message in report.notes.items():
                    run.note(code, message)
            if report and not self._guarded and run.status == "ok":
                run.stop(
                    "unguarded",
                    "The launch ended before its closing guards, so nothing vouches for this run.",
                )
            # On a full disk nothing more can be written, and an unsealed run reads as stopped all the same.
            with suppress(OSError):
                self._store_evidence(run)
            self.sealed.append(run.seal())
