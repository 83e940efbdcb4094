"""The airflow simulator, and its model for use in prose."""

from __future__ import annotations

import json
import math
from dataclasses import asdict, replace

from markupsafe import Markup

from benchtrail.airflow import scene
from benchtrail.airflow.thermal import Settings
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
_COLUMNS = {
    "duty": "Fan duty",
    "intake": "Card intake",
    "core": "Core",
    "exhaust": "Exhaust",
    "share": "Re-ingested",
}
_PYTHON = ("thermal", "reingestion", "calibration", "workbench")
_LEAST_DUTY = 10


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
        "presets": {name: asdict(_plain(case)) for name, case in presets.items()},
        "preset": preset,
        "suffix": str(number) if number > 1 else "",
        "python": _python(context) if python else None,
    }
    context.scripts[f'<script defer src="{files.publish(context, "airflow.js")}"></script>'] = None
    html = render(
        "airflow.html",
        id=f"bt-air{config['suffix']}",
        config=config,
        config_json=json.dumps(config, separators=(",", ":")),
        stylesheet=files.publish(context, "airflow.css"),
        python=python,
        presets=_PRESETS,
        ranges=_ranges(model),
        points=[{name: context.link(value) for name, value in point.items()} for point in model.points],
        origin=origins.of_values(point["core"] for point in model.points)[-1],
        table=context.words(_table(context, presets)),
        scene=scene,
        still=files.solved()["still"],
    )
    return context.block(html, tabular=True)


def _presets(model: TracedModel) -> dict[str, Prediction]:
    baseline = _plain(model.at())

    def throttles(duty: int) -> bool:
        return model.plain.settle(replace(baseline, duty=duty)).core >= model.plain.slowdown + 1

    starved = max(filter(throttles, range(_LEAST_DUTY, int(baseline.duty), 5)), default=_LEAST_DUTY)
    floor = model.floor
    if floor is None:
        floor = given(round(model.plain.full_airflow * 0.075) * 10, "LFM", "the floor of that preset.")
    return {
        "baseline": model.at(),
        "starved": model.at(duty=given(starved, "%", "the duty of the starved preset.")),
        "floor": model.at(floor=floor),
    }


def _plain(case: Prediction) -> Settings:
    """Rounded to the steps of the sliders."""
    return Settings(**{name: round(x.require()) for name, x in case.settings.items()}, automatic=False)


def _ranges(model: TracedModel) -> dict[str, tuple[int, int]]:
    """The ends of each slider, wide enough for every measured point."""
    points = model.plain_points
    powers, inlets = [point.power for point in points], [point.inlet for point in points]
    return {
        "duty": (min(_LEAST_DUTY, *(int(point.duty) for point in points)), 100),
        "power": (min(30, int(min(powers))), math.ceil(max(powers) * 1.25 / 50) * 50),
        "inlet": (min(15, int(min(inlets))), max(40, math.ceil(max(inlets)))),
        "floor": (0, math.ceil(model.plain.full_airflow)),
    }


def _table(context: Context, presets: dict[str, Prediction]) -> Markup:
    rows: list[list[Cell]] = [
        [
            _PRESETS[name],
            *(getattr(case, quantity) for quantity in _COLUMNS),
            "yes" if case.core >= case.model.slowdown else "no",
        ]
        for name, case in presets.items()
    ]
    columns = [Column(heading) for heading in ("Preset", *_COLUMNS.values(), "Throttles")]
    return captioned(context, columns, rows, None)


def _python(context: Context) -> dict[str, str] | None:
    if (runtime := pyodide.publish(context.output)) is None:
        return None
    package = pyodide.bundle(context.output, "errors.py", *(f"airflow/{name}.py" for name in _PYTHON))
    return {
        "runtime": f"{context.href(runtime)}/",
        "package": context.href(package),
        "worker": files.publish(context, "worker.mjs"),
    }
