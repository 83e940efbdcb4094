"""Results of the airflow model as traced values, so that they can be recomputed from the readings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, replace
from functools import lru_cache

from benchtrail.airflow.calibration import Point, calibrate
from benchtrail.airflow.thermal import Model, Settings
from benchtrail.analysis.values.registry import operation
from benchtrail.analysis.values.value import Value

# The unit of each, what the model's number is multiplied by, and the decimal places shown.
CONSTANTS = {"resistance": ("K/W", 1, 3), "fan_slope": ("%/K", 100, 1), "chassis_flow": ("W/K", 1, 0)}
RESULTS = {
    **dict.fromkeys(("upstream", "intake", "core", "card_exhaust", "exhaust"), ("°C", 1, 1)),
    "duty": ("%", 1, 0),
    "share": ("%", 100, 0),
    "sustainable_power": ("W", 1, 0),
}

_calibrated = lru_cache(maxsize=8)(calibrate)


@operation("airflow", "{quantity} in the airflow model, from these in turn: {inputs}")
def _airflow(blank: Value, *values: Value, quantity: str, inputs: str) -> Value:
    numbers = {name: value.require() for name, value in zip(inputs.split(", "), values, strict=True)}
    model = fitted(numbers)[0]
    settings = Settings(**_among(numbers, Settings), automatic=bool(numbers.get("automatic")))
    if quantity in CONSTANTS:
        number = getattr(model, quantity)
    elif quantity == "sustainable_power":
        number = model.sustainable_power(settings)
    else:
        number = getattr(model.settle(settings), quantity)
    unit, scale, decimals = (CONSTANTS | RESULTS)[quantity]
    # Rounded, since pow() may differ in its last bit between this machine and the one that verifies.
    result = replace(blank, number=round(number * scale, 6), unit=unit, decimals=decimals)
    return replace(result, origin="simulated", count=None, approximate=False, exact=False)


def fitted(numbers: Mapping[str, float]) -> tuple[Model, tuple[Point, ...]]:
    """The model for assumptions such as `host_power`, and readings such as `core 1` and `airflow 2`."""
    assumed = Model(**_among(numbers, Model))
    points: list[Point] = []
    while f"core {(index := len(points) + 1)}" in numbers:
        readings = {name.split()[0]: x for name, x in numbers.items() if name.endswith(f" {index}")}
        if "airflow" in readings:
            readings["duty"] = assumed.duty_for(readings.pop("airflow"))
        points.append(Point(**readings))
    return _calibrated(tuple(points), assumed), tuple(points)


def _among(numbers: Mapping[str, float], kind: type[Model | Settings]) -> dict[str, float]:
    return {f.name: numbers[f.name] for f in fields(kind) if f.name in numbers and f.name != "automatic"}
