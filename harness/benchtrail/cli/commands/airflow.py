from __future__ import annotations

import json
import math
import re
from collections.abc import Collection
from dataclasses import asdict, replace

import click

from benchtrail.airflow.bands import READING_ERROR_K, Band, Fits, Throttling, predict
from benchtrail.airflow.calibration import ASSUMPTIONS, LIMITS, Point, worst_miss
from benchtrail.airflow.thermal import Model, Settings
from benchtrail.errors import UserError, suggest

_DUTIES = (10, 15, 20, 25, 30, 40, 50, 75, 100)
_EXAMPLE = "duty=35,power=160,inlet=21,core=76"
_REMARKS: dict[Throttling, str] = {
    "steady": "  throttles",
    "spikes": "  throttles in spikes",
    "possible": "  too close to call",
    "none": "",
}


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

    fits = Fits.of(points, Model(**assumed))
    settings = replace(points[0], **asked).settings
    cases = [replace(settings, duty=duty) for duty in _DUTIES]
    if as_json:
        _print_json(fits, cases)
    else:
        _print_table(fits, points, cases)


def _print_json(fits: Fits, cases: list[Settings]) -> None:
    states = []
    for case in cases:
        state = asdict(fits.best.settle(case))
        for quantity in ("sustainable_power", "headroom", "airflow"):
            state[quantity] = predict(fits.best, case, quantity)
        state["core_band"] = _band_as_json(fits.band(case, "core"))
        state["throttling"] = fits.throttling(case)
        states.append(state)
    document = {
        "origin": "simulated",
        "model": asdict(fits.best),
        "least_safe_duty": _band_as_json(fits.band(cases[0], "least_safe_duty")),
        "states": states,
    }
    click.echo(json.dumps(document, indent=2))


def _band_as_json(band: Band) -> dict[str, float | None]:
    return {name: number if math.isfinite(number) else None for name, number in asdict(band).items()}


def _print_table(fits: Fits, points: list[Point], cases: list[Settings]) -> None:
    model = fits.best
    click.echo(
        f"Resistance {model.resistance:.3f} K/W, card fans {100 * model.fan_slope:+.1f} % per kelvin, "
        f"chassis flow {model.chassis_flow:.0f} W/K.\n"
        f"The fit misses the points by at most {worst_miss(model, points):.1f} K.\n\n"
        f"Simulated at {cases[0].power:g} W with the inlet at {cases[0].inlet:g} °C:\n"
        "duty %  intake °C  core °C  exhaust °C  re-ingested %  can hold W    core's band  headroom °C   LFM"
    )
    for case in cases:
        click.echo(_row(fits, case))
    spikes = (
        f"spikes of {model.spike:g} °C" if model.spike else "no spikes (--assume spike=3 allows for some)"
    )
    click.echo(
        f"\nLeast safe duty: {_least_safe_duty(fits.band(cases[0], 'least_safe_duty'))}.\n"
        f"That is for a slowdown at {model.slowdown:g} °C and {spikes}.\n"
        f"A band is the range of the result if one reading or sensor is {READING_ERROR_K:g} °C off.\n"
        "That the card re-ingests its exhaust is the model's hypothesis: no reading shows it."
    )


def _row(fits: Fits, case: Settings) -> str:
    model = fits.best
    state = model.settle(case)
    band = fits.band(case, "core")
    ends = f"{band.low:.1f} to {band.high:.1f}"
    return (
        f"{state.duty:6.0f} {state.intake:10.1f} {state.core:8.1f} {state.exhaust:11.1f} "
        f"{100 * state.share:14.0f} {model.sustainable_power(case):11.0f} {ends:>14} "
        f"{predict(model, case, 'headroom'):z12.1f} {model.airflow_at(state.duty):5.0f}"
        f"{_REMARKS[fits.throttling(case)]}"
    )


def _least_safe_duty(band: Band) -> str:
    if math.isinf(band.low):
        return "none, since the card throttles even at full duty"
    best = "none" if math.isinf(band.best) else f"{band.best:g} %"
    if math.isinf(band.high):
        return f"{band.low:g} % or more, and full duty may not be enough (best fit: {best})"
    if band.low == band.high:
        return best
    return f"{band.low:g} to {band.high:g} % (best fit: {best})"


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
