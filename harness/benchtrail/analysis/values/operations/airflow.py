"""Results of the airflow model as traced values, so that they can be recomputed from the readings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import lru_cache

from benchtrail.airflow.calibration import Point, calibrate
from benchtrail.airflow.thermal import Model, Settings
from benchtrail.analysis.values.registry import operation
from benchtrail.analysis.values.value import Value


@dataclass(frozen=True)
class _Shown:
    unit: str
    decimals: int
    scale: int = 1
    """What the model's number is multiplied by."""


CONSTANTS = {
    "resistance": _Shown("K/W", decimals=3),
    "fan_slope": _Shown("%/K", decimals=1, scale=100),
    "chassis_flow": _Shown("W/K", decimals=0),
}
RESULTS = {
    **dict.fromkeys(("upstream", "intake", "core", "card_exhaust", "exhaust"), _Shown("°C", decimals=1)),
    "duty": _Shown("%", decimals=0),
    "share": _Shown("%", decimals=0, scale=100),
    "sustainable_power": _Shown("W", decimals=0),
}

_calibrated = lru_cache(maxsize=8)(calibrate)


@operation("airflow", "the {quantity} in the airflow model")
def _airflow(blank: Value, *values: Value, quantity: str, inputs: str) -> Value:
    numbers = {name: value.require() for name, value in zip(inputs.split(", "), values, strict=True)}
    model, _ = fitted(numbers)
    settings = Settings(**_fields_of(Settings, numbers), automatic=bool(numbers.get("automatic")))
    if quantity in CONSTANTS:
        number = getattr(model, quantity)
    elif quantity == "sustainable_power":
        number = model.sustainable_power(settings)
    else:
        number = getattr(model.settle(settings), quantity)
    shown = (CONSTANTS | RESULTS)[quantity]
    # Rounded, since pow() may differ in its last bit between this machine and the one that verifies.
    result = replace(blank, number=round(number * shown.scale, 6), unit=shown.unit, decimals=shown.decimals)
    return replace(result, origin="simulated", count=None, approximate=False, exact=False)


def fitted(numbers: Mapping[str, float]) -> tuple[Model, tuple[Point, ...]]:
    """The model for assumptions such as `host_power`, and readings such as `core 1` and `airflow 2`."""
    assumed = Model(**_fields_of(Model, numbers))
    points: list[Point] = []
    index = 1
    while f"core {index}" in numbers:
        readings = {name.split()[0]: number for name, number in numbers.items() if name.endswith(f" {index}")}
        if "airflow" in readings:
            readings["duty"] = assumed.duty_for(readings.pop("airflow"))
        points.append(Point(**readings))
        index += 1
    return _calibrated(tuple(points), assumed), tuple(points)


def _fields_of(kind: type[Model | Settings], numbers: Mapping[str, float]) -> dict[str, float]:
    names = [field.name for field in fields(kind) if field.name != "automatic"]
    return {name: numbers[name] for name in names if name in numbers}
