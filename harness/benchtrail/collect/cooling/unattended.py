"""Airflow control on its own, with no study around it."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import ExitStack

from benchtrail.collect.cooling.control import controlled
from benchtrail.collect.cooling.redfish import Bmc
from benchtrail.collect.cooling.spec import AirflowSpec
from benchtrail.collect.telemetry.engine import SimulatedGpus
from benchtrail.collect.telemetry.plan import GPU, Plan
from benchtrail.collect.telemetry.sampler import Sampler
from benchtrail.collect.telemetry.spec import GateSpec, TelemetrySpec
from benchtrail.errors import CheckFailed

_LOOK_S = 0.2
_RESTART_S = 30


def cool(bmc: Bmc, airflow: AirflowSpec, telemetry: TelemetrySpec, say: Callable[[str], None]) -> None:
    """Ends only by an exception. While there is no temperature to follow, the airflow is at its maximum."""
    with controlled(bmc, airflow, say) as controller:
        while not airflow.control:
            time.sleep(_LOOK_S)
        while True:
            with ExitStack() as stack:
                try:
                    sampler = Sampler(_plan(bmc, telemetry.interval), GateSpec().stall, telemetry.gpus)
                    stack.enter_context(controller.following(stack.enter_context(sampler)))
                except CheckFailed:
                    controller.lost("the sampler did not start")
                while sampler.gpus and not sampler.trouble:
                    time.sleep(_LOOK_S)
                controller.lost(sampler.trouble or "there is no GPU temperature to follow")
                # A stall may pass by itself. Otherwise a new process also opens the driver anew.
                deadline = time.monotonic() + _RESTART_S
                while time.monotonic() < deadline:
                    time.sleep(_LOOK_S)


def _plan(bmc: Bmc, interval: float) -> Plan:
    plan = Plan()
    if bmc.simulated:
        plan.add_if_there(GPU, SimulatedGpus, interval, url=bmc.url, headers={}, ca=None)
    if not plan.sources:
        plan = Plan()
        plan.add_local_gpus(interval)
    return plan
