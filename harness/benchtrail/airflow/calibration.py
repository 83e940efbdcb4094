"""Fits the thermal model to steady readings of a real machine. Standard library only.

sim/calibration.js repeats it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, pvariance

from benchtrail.airflow.thermal import FAN_EXPONENT, LEAST_DUTY, Model, Settings
from benchtrail.errors import UserError

MOST_POINTS = 100
STEEPEST_FAN_SLOPE = 0.08
LEAST_RESISTANCE_K_PER_W = 0.02
LEAST_EXHAUST_RISE_K = 0.5
LIMITS: dict[str, tuple[float, float, str]] = {
    "duty": (LEAST_DUTY, 100, "%"),
    "power": (10, 1000, "W"),
    "inlet": (0, 55, "°C"),
    "core": (0, 125, "°C"),
    "exhaust": (0, 125, "°C"),
}
ASSUMPTIONS: dict[str, tuple[float, float, str, str]] = {
    "host_power": (0, 3000, "W", "drawn by the drives, CPUs and DIMMs."),
    "card_flow": (2, 200, "W/K", "heat that the air through the card carries per kelvin."),
    "onset_duty": (5, 100, "%", "the duty below which exhaust returns to the card."),
    "full_airflow": (100, 5000, "LFM", "in the slot at full duty, and in proportion below."),
    "thermal_mass": (100, 10_000, "J/K", "the thermal mass of the card."),
    "slowdown": (40, 125, "°C", "where the card starts to throttle."),
    "spike": (0, 30, "°C", "how far brief peaks rise above the settled core."),
}
"""The least and greatest value of each, its unit, and what it means."""


@dataclass(frozen=True)
class Point:
    """Readings taken together, after the temperatures had settled."""

    duty: float
    power: float
    inlet: float
    core: float
    exhaust: float | None = None
    """The air behind the chassis. With it, the chassis flow is fitted too."""

    @property
    def settings(self) -> Settings:
        return Settings(self.duty, self.power, self.inlet)


def calibrate(points: Sequence[Point], assumed: Model | None = None) -> Model:
    """`assumed` with its resistance fitted; given two core temperatures, its fan curve as well."""
    if not 1 <= len(points) <= MOST_POINTS:
        raise UserError(f"There are {len(points)} measured points.", f"Give from 1 to {MOST_POINTS}.")
    for number, point in enumerate(points, 1):
        _check(point, f"Point {number}")
    model = fit(points, assumed or Model())
    resistances = _resistances(model, points)
    for number, (point, resistance) in enumerate(zip(points, resistances, strict=True), 1):
        if resistance < LEAST_RESISTANCE_K_PER_W:
            raise UserError(
                f"A core at {point.core:g} °C is hardly warmer than the air that the model brings to the card.",
                "Check the duty and the inlet temperature, and give the exhaust temperature if you have it.",
                f"Point {number}",
            )
    return model


def fit(points: Sequence[Point], assumed: Model) -> Model:
    """`calibrate` without its checks. Readings just past what those allow give the nearest possible model."""
    model = replace(assumed, fan_reference=max(point.core for point in points))
    if flows := _chassis_flows(model, points):
        model = replace(model, chassis_flow=fmean(flows))
    if len({point.core for point in points}) > 1:
        model = replace(model, fan_slope=_best_slope(model, points))
    resistance = fmean(_resistances(model, points))
    return replace(model, resistance=max(resistance, LEAST_RESISTANCE_K_PER_W))


def worst_miss(model: Model, points: Sequence[Point]) -> float:
    """How many kelvin the model's core lies from the readings, at most."""
    return max(abs(model.settle(point.settings).core - point.core) for point in points)


def _check(point: Point, where: str) -> None:
    for name, (low, high, unit) in LIMITS.items():
        number = getattr(point, name)
        if number is None and name == "exhaust":
            continue
        if not isinstance(number, int | float) or not low <= number <= high:
            remedy = f"Give a number from {low:g} to {high:g} {unit}."
            raise UserError(f"The {name} is {_describe(number)}.", remedy, where)
    if point.exhaust is not None and not point.inlet + LEAST_EXHAUST_RISE_K <= point.exhaust < point.core:
        raise UserError(
            f"An exhaust at {point.exhaust:g} °C does not lie between the inlet and the core.",
            "Check the three temperatures, or leave the exhaust out.",
            where,
        )


def _describe(reading: object) -> str:
    if isinstance(reading, int | float):
        return f"{reading:g}"
    return "missing" if reading is None else "text"


def _chassis_flows(model: Model, points: Sequence[Point]) -> list[float]:
    """The flow at full duty that each point with an exhaust temperature asks for."""
    flows = []
    for point in points:
        if point.exhaust is not None:
            rise = max(point.exhaust - point.inlet, LEAST_EXHAUST_RISE_K)
            flow = (model.host_power + point.power) / rise
            flows.append(flow * 100 / point.duty)
    return flows


def _resistances(model: Model, points: Sequence[Point]) -> list[float]:
    """The resistance that each point asks for, at the reference fan speed."""
    resistances = []
    for point in points:
        state = model.state(point.core, point.settings)
        speed = model.fan_speed(point.core)
        rise = point.power / (model.card_flow * speed)
        intake = state.upstream + rise * state.share / (1 - state.share)
        resistances.append((point.core - intake) / point.power * math.pow(speed, FAN_EXPONENT))
    return resistances


def _best_slope(model: Model, points: Sequence[Point]) -> float:
    """The fan curve on which the points best agree about the resistance, by ever finer grids."""

    def disagreement(slope: float) -> float:
        return pvariance(_resistances(replace(model, fan_slope=slope), points))

    best = reach = STEEPEST_FAN_SLOPE / 2
    for _ in range(7):
        grid = [best + reach * step / 8 for step in range(-8, 9)]
        slopes = [min(max(slope, 0), STEEPEST_FAN_SLOPE) for slope in grid]
        best = min(slopes, key=disagreement)
        reach /= 8
    return best
