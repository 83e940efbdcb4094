"""The airflow simulator, and its model for use in prose."""

from __future__ import annotations

import json
import math
from dataclasses import asdict, dataclass, replace

from markupsafe import Markup

from benchtrail.airflow import scene
from benchtrail.airflow.bands import Throttling
from benchtrail.airflow.calibration import ASSUMPTIONS
from benchtrail.airflow.thermal import Model, Settings
from benchtrail.analysis.values.operations.airflow import CONSTANTS
from benchtrail.analysis.values.value import Value, given
from benchtrail.errors import CheckFailed, suggest
from benchtrail.report.authoring import origins
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import Cell, Column
from benchtrail.report.authoring.templating import render
from benchtrail.report.files import pyodide
from benchtrail.report.macros.registry import macro
from benchtrail.report.macros.tables import captioned
from benchtrail.report.simulator import files
from benchtrail.report.simulator.traced_model import Prediction, TracedModel

_PRESETS = {"baseline": "Baseline", "starved": "Starved", "floor": "Airflow floor"}
_THROTTLES: dict[Throttling, str] = {
    "steady": "yes",
    "spikes": "in spikes",
    "possible": "too close to call",
    "none": "no",
}
_TABLE_NOTES = (
    "A band is the range of the result if one reading or sensor is 1 °C off.",
    "That the card re-ingests its exhaust is the model's hypothesis: no reading shows it.",
)
_PYTHON_MODULES = (
    "errors.py",
    "airflow/thermal.py",
    "airflow/reingestion.py",
    "airflow/calibration.py",
    "airflow/bands.py",
    "airflow/workbench.py",
)
_LEAST_DUTY_PERCENT = 10
_DUTY_STEP_PERCENT = 5


@dataclass(frozen=True)
class _SliderRange:
    low: int
    high: int


@macro
def airflow_model(context: Context, runs: object, **assumptions: Value | float) -> TracedModel:
    """The thermal model calibrated from these runs, whose constants and predictions are traced values."""
    return TracedModel(runs, assumptions)


@macro
def airflow(
    context: Context,
    runs: object,
    *,
    preset: str = "baseline",
    python: bool = True,
    **assumptions: Value | float,
) -> Markup:
    """The simulator, calibrated from these runs or taken from an `airflow_model`."""
    if isinstance(runs, TracedModel) and assumptions:
        raise CheckFailed("This model is calibrated already.", "Pass the assumptions to airflow_model(…).")
    if preset not in _PRESETS:
        raise CheckFailed(f'"{preset}" is not a preset.', suggest(str(preset), _PRESETS))
    model = runs if isinstance(runs, TracedModel) else TracedModel(runs, assumptions)
    presets = _presets(model)
    number = context.next_number("simulator")
    config = {
        "model": {name: round(constant, 9) for name, constant in asdict(model.plain).items()},
        "points": [asdict(point) for point in model.plain_points],
        "presets": {name: asdict(_slider_settings(case)) for name, case in presets.items()},
        "preset": preset,
        "unfitted": {name: getattr(Model, name) for name in CONSTANTS},
        "suffix": str(number) if number > 1 else "",
        "python": _python(context) if python else None,
    }
    script = files.publish(context, "airflow.js")
    context.scripts[f'<script defer src="{script}"></script>'] = None
    html = render(
        "airflow.html",
        id=f"bt-air{config['suffix']}",
        config=config,
        config_json=json.dumps(config, separators=(",", ":")),
        stylesheet=files.publish(context, "airflow.css"),
        python=python,
        presets=_PRESETS,
        ranges=_ranges(model),
        points=[_linked(context, point) for point in model.points],
        origin=origins.of_values(point["core"] for point in model.points)[-1],
        spike=context.link(model.spike) if model.plain.spike else None,
        slowdown=context.link(model.slowdown),
        least_safe_duty=_least_safe_duty(context, presets["baseline"]),
        command=_command(model),
        table=context.words(_table(context, presets)),
        scene=scene,
        still=files.solved()["still"],
    )
    return context.block(html, tabular=True)


def _presets(model: TracedModel) -> dict[str, Prediction]:
    baseline = _slider_settings(model.at())

    # The starved preset has the highest duty at which the card clearly throttles. sim/presets.js repeats this.
    starved = min(_LEAST_DUTY_PERCENT, int(baseline.duty))
    for duty in range(_LEAST_DUTY_PERCENT, int(baseline.duty), _DUTY_STEP_PERCENT):
        if model.plain.settle(replace(baseline, duty=duty)).core >= model.plain.slowdown + 1:
            starved = duty
    floor = model.floor
    if floor is None:
        floor = given(round(model.plain.full_airflow * 0.075) * 10, "LFM", "the floor of that preset.")
    cases = {
        "baseline": model.at(),
        "starved": model.at(duty=given(starved, "%", "the duty of the starved preset.")),
        "floor": model.at(floor=floor),
    }
    return {name: _on_slider_steps(case) for name, case in cases.items()}


def _on_slider_steps(case: Prediction) -> Prediction:
    """So that the table of presets has the figures that their buttons give."""
    settings = dict(case.settings)
    for name, value in case.settings.items():
        step = round(value.require())
        if step != value.require():
            settings[name] = given(
                step, value.unit, f"the slider's step nearest to the {name} that was read."
            )
    return Prediction(case.model, settings)


def _slider_settings(case: Prediction) -> Settings:
    """Rounded to the steps of the sliders."""
    rounded = {name: round(value.require()) for name, value in case.settings.items()}
    return Settings(**rounded, automatic=False)


def _ranges(model: TracedModel) -> dict[str, _SliderRange]:
    """Wide enough for every measured point."""
    duties = [point.duty for point in model.plain_points]
    powers = [point.power for point in model.plain_points]
    inlets = [point.inlet for point in model.plain_points]
    return {
        "duty": _SliderRange(min(_LEAST_DUTY_PERCENT, int(min(duties))), 100),
        "power": _SliderRange(min(30, int(min(powers))), math.ceil(max(powers) * 1.25 / 50) * 50),
        "inlet": _SliderRange(min(15, int(min(inlets))), max(40, math.ceil(max(inlets)))),
        "floor": _SliderRange(0, math.ceil(model.plain.full_airflow)),
    }


def _linked(context: Context, point: dict[str, Value]) -> dict[str, Markup]:
    return {name: context.link(value) for name, value in point.items()}


def _table(context: Context, presets: dict[str, Prediction]) -> Markup:
    rows: list[list[Cell]] = []
    for name, case in presets.items():
        throttling = case.model.fits.throttling(_slider_settings(case))
        cells: dict[str, Cell] = {
            "Preset": _PRESETS[name],
            "Fan duty": case.duty,
            "Slot airflow": case.airflow,
            "Card intake": case.intake,
            "Core": case.core,
            "Core's band": case.band.core,
            "Headroom": case.headroom,
            "Exhaust": case.exhaust,
            "Re-ingested (hypothesis)": case.share,
            "Throttles": _THROTTLES[throttling],
        }
        rows.append(list(cells.values()))
    columns = [Column(heading) for heading in cells]
    return captioned(context, columns, rows, None, notes=_TABLE_NOTES)


def _least_safe_duty(context: Context, case: Prediction) -> Markup | None:
    band = case.least_safe_duty
    return None if band.missing else context.link(band)


def _command(model: TracedModel) -> str:
    """What gives the same model in a terminal."""
    words = ["benchtrail airflow"]
    for point in model.plain_points:
        readings = [f"{name}={number:g}" for name, number in asdict(point).items() if number is not None]
        words.append(f"--point {','.join(readings)}")
    for name in ASSUMPTIONS:
        number = getattr(model.plain, name)
        if number != getattr(Model, name):
            words.append(f"--assume {name}={number:g}")
    return " ".join(words)


def _python(context: Context) -> dict[str, str] | None:
    runtime = pyodide.publish(context.output)
    if runtime is None:
        return None
    package = pyodide.bundle(context.output, *_PYTHON_MODULES)
    return {
        "runtime": f"{context.href(runtime)}/",
        "package": context.href(package),
        "worker": files.publish(context, "worker.mjs"),
    }
