from __future__ import annotations

import json
import re
from collections.abc import Collection
from dataclasses import asdict, replace

import click

from benchtrail.airflow.calibration import ASSUMPTIONS, LIMITS, Point, calibrate, worst_miss
from benchtrail.airflow.thermal import Model, Settings
from benchtrail.errors import UserError, suggest

_DUTIES = (10, 15, 20, 25, 30, 40, 50, 75, 100)
_EXAMPLE = "duty=35,power=160,inlet=21,core=76"


@click.command("airflow")
@click.option(
    "--point",
    "readings",
    multiple=True,
    required=True,
    metavar="READINGS",
    help=f"Settled readings in %, W and °C, such as {_EXAMPLE}; exhaust= is optional. Repeatable.",
)
@click.option("--power", type=float, help="The card's power in W.  [default: the first point's]")
@click.option("--inlet", type=float, help="The inlet temperature in °C.  [default: the first point's]")
@click.option("--assume", multiple=True, metavar="NAME=NUMBER", help=f"One of {', '.join(ASSUMPTIONS)}.")
@click.option("--json", "as_json", is_flag=True, help="The constants and the states, unrounded.")
def command(
    readings: tuple[str, ...],
    power: float | None,
    inlet: float | None,
    assume: tuple[str, ...],
    as_json: bool,
) -> None:
    """Fit the airflow model to your readings, and predict other fan duties."""
    assumed = _pairs(",".join(assume), ASSUMPTIONS, "--assume")
    asked = {}
    if power is not None:
        asked["power"] = power
    if inlet is not None:
        asked["inlet"] = inlet
    for name, number in (assumed | asked).items():
        _check_range(name, number)
    points = [_point(text, f"Point {number}") for number, text in enumerate(readings, 1)]

    model = calibrate(points, Model(**assumed))
    settings = replace(points[0], **asked).settings
    cases = [replace(settings, duty=duty) for duty in _DUTIES]
    if as_json:
        _print_json(model, cases)
    else:
        _print_table(model, points, cases)


def _print_json(model: Model, cases: list[Settings]) -> None:
    states = []
    for case in cases:
        states.append({**asdict(model.settle(case)), "sustainable_power": model.sustainable_power(case)})
    click.echo(json.dumps({"origin": "simulated", "model": asdict(model), "states": states}, indent=2))


def _print_table(model: Model, points: list[Point], cases: list[Settings]) -> None:
    click.echo(
        f"Resistance {model.resistance:.3f} K/W, card fans {100 * model.fan_slope:+.1f} % per kelvin, "
        f"chassis flow {model.chassis_flow:.0f} W/K.\n"
        f"The fit misses the points by at most {worst_miss(model, points):.1f} K.\n\n"
        f"Simulated at {cases[0].power:g} W with the inlet at {cases[0].inlet:g} °C:\n"
        "duty %  intake °C  core °C  exhaust °C  re-ingested %  can hold W"
    )
    for case in cases:
        state = model.settle(case)
        row = (
            f"{state.duty:6.0f} {state.intake:10.1f} {state.core:8.1f} {state.exhaust:11.1f} "
            f"{100 * state.share:14.0f} {model.sustainable_power(case):11.0f}"
        )
        if state.throttled:
            row += "  throttles"
        click.echo(row)


def _check_range(name: str, number: float) -> None:
    if name in LIMITS:
        low, high, unit = LIMITS[name]
    else:
        low, high, unit, _ = ASSUMPTIONS[name]
    if not low <= number <= high:
        raise UserError(f"{name} {number:g} is out of range.", f"Give from {low:g} to {high:g} {unit}.")


def _point(text: str, where: str) -> Point:
    numbers = _pairs(text, LIMITS, where)
    for name in LIMITS:
        if name not in numbers and name != "exhaust":
            raise UserError(f"The {name} is missing.", f"Write it as {_EXAMPLE}.", where)
    return Point(**numbers)


def _pairs(text: str, known: Collection[str], where: str) -> dict[str, float]:
    numbers = {}
    for part in re.split("[,;]", text):
        pair = part.strip()
        if not pair:
            continue
        match = re.fullmatch(r"([\w-]+)\s*=\s*(-?\d+\.?\d*)\s*(?:%|W|°?C)?", pair)
        if not match:
            raise UserError(f'"{pair}" is not name=number.', "Write decimals with a point.", where)
        name = match[1].lower().replace("-", "_")
        if name not in known:
            raise UserError(f'"{match[1]}" is not known.', suggest(name, known), where)
        if name in numbers:
            raise UserError(f'"{name}" is given twice.', "Give it once.", where)
        numbers[name] = float(match[2])
    return numbers
