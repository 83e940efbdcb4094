from __future__ import annotations

from contextlib import closing, suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from benchtrail.cli.options import monitor_options as options
from benchtrail.cli.output.terminal import say
from benchtrail.errors import UserError

if TYPE_CHECKING:
    from benchtrail.collect.cooling.redfish import Bmc


@click.command("cool", params=[*options.BMC, *options.AIRFLOW, *options.CONTROL, *options.SAMPLING])
@click.option("--static", is_flag=True, help="Only hold the floor; do not follow the temperature.")
@click.option("--restore", is_flag=True, help="Put back the setting that a killed process left, and exit.")
def command(static: bool, restore: bool, **flags: Any) -> None:
    """Control a GPU's airflow until stopped, for unattended serving.

    The airflow of the slot follows the GPU's temperature, and goes to its maximum if that is lost. The earlier
    setting comes back on Ctrl-C and on SIGTERM.
    """
    from benchtrail.collect import signals
    from benchtrail.collect.cooling import unattended
    from benchtrail.collect.cooling.redfish import Bmc
    from benchtrail.collect.monitoring import Monitoring

    if static:
        _check_static(flags)
    spec = Monitoring(**options.fields({**flags, "airflow_control": not static}))
    if not spec.bmc or not spec.airflow:
        raise UserError("--bmc is needed too.", "Give the address of this server's iDRAC.")
    with closing(Bmc(spec.bmc.url, spec.bmc.ca, spec.bmc.insecure)) as bmc:
        if restore:
            _restore(bmc, spec.airflow.slot)
            return
        # Being told to stop is how this command is meant to end.
        with suppress(KeyboardInterrupt), signals.interruptible():
            unattended.cool(bmc, spec.airflow, spec.telemetry, _say_with_time)


def _check_static(flags: dict[str, Any]) -> None:
    if not flags["airflow_floor"]:
        raise UserError("there is no floor to hold.", "Add --airflow-floor.", "--static")
    for option in options.CONTROL:
        if option.name and flags[option.name]:
            raise UserError(f"--static has no use for {option.opts[0]}.", "Leave one of them out.")


def _restore(bmc: Bmc, slot: int) -> None:
    from benchtrail.collect.cooling import lease

    if earlier := lease.restore(bmc, slot):
        say(f"The airflow of slot {slot} is back at {earlier}.")
    else:
        say(f"Nothing is saved for this address and slot {slot}, which is at {bmc.slot(slot).setting}.")


def _say_with_time(line: str) -> None:
    say(f"{datetime.now():%F %T} {line}")
