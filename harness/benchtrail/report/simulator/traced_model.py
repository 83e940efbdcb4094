"""The thermal model, calibrated from a report's own runs. Whatever it gives out is a traced value."""

from __future__ import annotations

from collections.abc import Mapping

from benchtrail.airflow.calibration import ASSUMPTIONS, LIMITS
from benchtrail.airflow.thermal import Model
from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import units
from benchtrail.analysis.values.operations.airflow import BANDS, CONSTANTS, RESULTS, all_fits, fitted
from benchtrail.analysis.values.value import Value, apply, as_value, given
from benchtrail.errors import CheckFailed, UserError, suggest
from benchtrail.runs import Run, Selection
from benchtrail.runs import labels as label_rules

_READINGS = {
    "duty": ("fan_duty", "%"),
    "airflow": ("slot_airflow", "LFM"),
    "power": ("gpu_power", "W"),
    "inlet": ("inlet_temp", "°C"),
    "core": ("gpu_temp", "°C"),
    "exhaust": ("exhaust_temp", "°C"),
}
_SETTINGS: dict[str, tuple[float, float, str]] = {
    "duty": LIMITS["duty"],
    "power": LIMITS["power"],
    "inlet": LIMITS["inlet"],
    "floor": (0, 5000, "LFM"),
}


class TracedModel:
    """`model.resistance` is a fitted constant, `model.host_power` an assumption, `model.at(…)` a prediction."""

    def __init__(self, runs: object, assumptions: Mapping[str, Value | float]) -> None:
        selected = list(Selection.coerce(runs).as_written())
        rows = [_readings(run) for run in selected]
        self.points = _points(rows)
        self.floor = max((row["airflow"] for row in rows if "airflow" in row), default=None)
        for name in assumptions:
            if name not in ASSUMPTIONS:
                raise CheckFailed(f'"{name}" is not an assumption of the model.', suggest(name, ASSUMPTIONS))
        self.assumed: dict[str, Value] = {}
        for name, rule in ASSUMPTIONS.items():
            default = getattr(Model, name)
            self.assumed[name] = _within(name, assumptions.get(name, default), *rule)
        if "spike" not in assumptions and (spikes := _spikes(selected, rows)):
            self.assumed["spike"] = max(spikes, key=Value.require)
        self.inputs: dict[str, Value] = {}
        for number, point in enumerate(self.points, 1):
            for name, value in point.items():
                self.inputs[f"{name} {number}"] = value
        self.inputs |= self.assumed
        try:
            numbers = {name: value.require() for name, value in self.inputs.items()}
            self.plain, self.plain_points = fitted(numbers)
        except UserError as error:
            what = f"{error.where}: {error.what}" if error.where else error.what
            raise CheckFailed(what, error.remedy) from error
        self.fits = all_fits(numbers)

    def at(self, *, automatic: bool = False, **settings: Value | float) -> Prediction:
        """The settled state. What is not given is as at the first measured point."""
        first = self.points[0]
        chosen = {"power": first["power"], "inlet": first["inlet"]}
        chosen["duty"] = first["duty"] if "duty" in first else self._duty_of(first["airflow"])
        for name, value in settings.items():
            if name not in _SETTINGS:
                raise CheckFailed(f'"{name}" is not a setting.', suggest(name, [*_SETTINGS, "automatic"]))
            chosen[name] = _within(name, value, *_SETTINGS[name], f"the {name} of this case.")
        if automatic:
            chosen["automatic"] = as_value(1)
        return Prediction(self, chosen)

    def trace(self, quantity: str, settings: Mapping[str, Value], operation: str = "airflow") -> Value:
        inputs = dict(sorted(settings.items())) | self.inputs
        if quantity != "least_safe_duty":
            del inputs["spike"]
        return apply(operation, *inputs.values(), quantity=quantity, inputs=", ".join(inputs))

    def __getattr__(self, name: str) -> Value:
        if name in CONSTANTS:
            return self.trace(name, {})
        if name in ASSUMPTIONS:
            return self.assumed[name]
        raise _unknown(name, ["at", *CONSTANTS, *ASSUMPTIONS])

    def __str__(self) -> str:
        raise CheckFailed("A model cannot be printed.", "Print model.at(…).core, or pass it to airflow(…).")

    def _duty_of(self, airflow: Value) -> Value:
        return (airflow / self.assumed["full_airflow"]).to("%")


class Prediction:
    def __init__(self, model: TracedModel, settings: dict[str, Value]) -> None:
        self.model = model
        self.settings = settings
        self.band = PredictedBands(model, settings)

    def __getattr__(self, name: str) -> Value:
        if name == "least_safe_duty":
            return self.band.least_safe_duty
        if name not in RESULTS:
            raise _unknown(name, [*BANDS, "band"])
        return self.model.trace(name, self.settings)

    def __str__(self) -> str:
        raise CheckFailed("A whole prediction cannot be printed.", f"Take one of: {', '.join(BANDS)}.")


class PredictedBands:
    """Each result as the range that it covers when the readings are a little off."""

    def __init__(self, model: TracedModel, settings: dict[str, Value]) -> None:
        self.model = model
        self.settings = settings

    def __getattr__(self, name: str) -> Value:
        if name not in BANDS:
            raise _unknown(name, list(BANDS))
        return self.model.trace(name, self.settings, "airflow_band")

    def __str__(self) -> str:
        raise CheckFailed("A band needs a quantity.", f"Take one of: {', '.join(BANDS)}.")


def _unknown(name: str, known: list[str]) -> Exception:
    # Jinja would swallow an AttributeError, and the remedy with it.
    if name.startswith("_"):
        return AttributeError(name)
    return CheckFailed(f'The airflow model has no "{name}" here.', suggest(name, known))


def _readings(run: Run) -> dict[str, Value]:
    readings = {}
    for name, (metric, unit) in _READINGS.items():
        value = run[metric] if run.knows(metric) else None
        if not isinstance(value, Value):
            continue
        if value.missing:
            value = run.value(metrics.join(metric, "mean"))
        if not value.missing:
            readings[name] = _in_unit(f"{metric} of {label_rules.describe(run.labels)}", value, unit)
    return readings


def _spikes(runs: list[Run], rows: list[dict[str, Value]]) -> list[Value]:
    """How far the peak lay above the core, for each point that has one."""
    spikes = []
    for run, row in zip(runs, rows, strict=True):
        if not _can_calibrate(row):
            continue
        peak = run.value(metrics.join("gpu_temp", "max"))
        if peak.missing:
            continue
        spike = _in_unit("peak gpu_temp", peak, "°C") - row["core"]
        if spike.require() > 0:
            spikes.append(spike)
    return spikes


def _can_calibrate(row: dict[str, Value]) -> bool:
    has_cooling = "duty" in row or "airflow" in row
    return has_cooling and "core" in row and "power" in row


def _points(rows: list[dict[str, Value]]) -> list[dict[str, Value]]:
    usable = [row for row in rows if _can_calibrate(row)]
    inlets = [row["inlet"] for row in rows if "inlet" in row]
    if not usable or not inlets:
        raise CheckFailed(
            "None of these runs can calibrate the airflow model.",
            "One needs gpu_temp [°C], gpu_power [W], inlet_temp [°C], and fan_duty [%] or slot_airflow [LFM].",
        )
    points = []
    for row in usable:
        point = dict(row)
        if "duty" in point:
            point.pop("airflow", None)
        point.setdefault("inlet", inlets[0])
        points.append(point)
    return points


def _in_unit(name: str, value: Value, unit: str) -> Value:
    if value.unit in (unit, ""):
        return value
    if not units.convertible(value.unit, unit):
        raise CheckFailed(f"The {name} is in {value.unit}.", f"The airflow model needs it in {unit}.")
    return value.to(unit)


def _within(name: str, chosen: Value | float, low: float, high: float, unit: str, why: str) -> Value:
    value = _in_unit(name, chosen, unit) if isinstance(chosen, Value) else given(chosen, unit, why)
    if not low <= value.require() <= high:
        raise CheckFailed(f"{name}={value.text} is out of range.", f"Give from {low:g} to {high:g} {unit}.")
    return value
