"""Results of the airflow model as traced values, so that they can be recomputed from the readings."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import lru_cache

from benchtrail.airflow.bands import Band, Fits, predict
from benchtrail.airflow.calibration import Point, calibrate
from benchtrail.airflow.thermal import Model, Settings
from benchtrail.analysis.readers.readings import Gap, Missing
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
    "headroom": _Shown("°C", decimals=1),
    "airflow": _Shown("LFM", decimals=0),
}
BANDS = {**RESULTS, "least_safe_duty": _Shown("%", decimals=0)}

_calibrated = lru_cache(maxsize=8)(calibrate)
_fits = lru_cache(maxsize=8)(Fits.of)


@operation("airflow", "the {quantity} in the airflow model")
def _airflow(blank: Value, *values: Value, quantity: str, inputs: str) -> Value:
    numbers = _named(inputs, values)
    model, _ = fitted(numbers)
    if quantity in CONSTANTS:
        return _simulated(blank, getattr(model, quantity), CONSTANTS[quantity])
    return _simulated(blank, predict(model, _settings(numbers), quantity), RESULTS[quantity])


@operation(
    "airflow_band",
    "the {quantity} in the airflow model, allowing for one reading or sensor to be 1 °C off,",
)
def _airflow_band(blank: Value, *values: Value, quantity: str, inputs: str) -> Value:
    numbers = _named(inputs, values)
    band = all_fits(numbers).band(_settings(numbers), quantity)
    shown = BANDS[quantity]
    if math.isinf(band.low):
        reason = "No fan duty keeps the card below its slowdown at this power and inlet."
        gap = Gap(Missing.UNDEFINED, reason, "Ask about a lower power or a cooler inlet.")
        return replace(blank, unit=shown.unit, origin="simulated", gap=gap)
    middle = band.low if math.isinf(band.high) else (band.low + band.high) / 2
    span = _span(band, shown)
    if span and round(span[0], shown.decimals) == round(span[1], shown.decimals):
        shown = replace(shown, decimals=shown.decimals + 1)
    return replace(_simulated(blank, middle, shown), span=span)


def _named(inputs: str, values: Sequence[Value]) -> dict[str, float]:
    return {name: value.require() for name, value in zip(inputs.split(", "), values, strict=True)}


def _settings(numbers: Mapping[str, float]) -> Settings:
    return Settings(**_fields_of(Settings, numbers), automatic=bool(numbers.get("automatic")))


def _scaled(number: float, shown: _Shown) -> float:
    # Rounded, since pow() may differ in its last bit between this machine and the one that verifies.
    return round(number * shown.scale, 6)


def _span(band: Band, shown: _Shown) -> tuple[float, float] | None:
    low = _scaled(band.low, shown)
    high = _scaled(band.high, shown)
    return (low, high) if low < high else None


def _simulated(blank: Value, number: float, shown: _Shown) -> Value:
    result = replace(blank, number=_scaled(number, shown), unit=shown.unit, decimals=shown.decimals)
    return replace(result, origin="simulated", count=None, approximate=False, exact=False)


def fitted(numbers: Mapping[str, float]) -> tuple[Model, tuple[Point, ...]]:
    """The model for assumptions such as `host_power`, and readings such as `core 1` and `airflow 2`."""
    points, assumed = _points_and_assumptions(numbers)
    return _calibrated(points, assumed), points


def all_fits(numbers: Mapping[str, float]) -> Fits:
    """That model, and those for readings that are a little off."""
    return _fits(*_points_and_assumptions(numbers))


def _points_and_assumptions(numbers: Mapping[str, float]) -> tuple[tuple[Point, ...], Model]:
    assumed = Model(**_fields_of(Model, numbers))
    points: list[Point] = []
    index = 1
    while f"core {index}" in numbers:
        readings = {name.split()[0]: number for name, number in numbers.items() if name.endswith(f" {index}")}
        if "airflow" in readings:
            readings["duty"] = assumed.duty_for(readings.pop("airflow"))
        points.append(Point(**readings))
        index += 1
    return tuple(points), assumed


def _fields_of(kind: type[Model | Settings], numbers: Mapping[str, float]) -> dict[str, float]:
    names = [field.name for field in fields(kind) if field.name != "automatic"]
    return {name: numbers[name] for name in names if name in numbers}
