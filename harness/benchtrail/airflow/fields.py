"""The solved views, rounded and packed for the simulator, with a few paths for the still picture."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from benchtrail.airflow import tracer
from benchtrail.airflow.flow import Array, Flow, solve
from benchtrail.airflow.reingestion import ONSET_RATIO, SHARES
from benchtrail.airflow.scene import PLAN, SECTION, Role, View

MEAN_FLOW = 1000
"""What an even flow through the whole height of a view comes to at each face, once packed."""
STILL_STRAIN = 3
_STILL_EXHAUST_PATHS = 24
_STRAINS, _SHARES = np.array(SHARES).T


def solved() -> dict[str, Any]:
    section = solve(SECTION)
    plan = solve(PLAN)
    section_ratios = _STRAINS * ONSET_RATIO
    plan_ratios = _matching_ratios(plan)
    return {
        "fields": {
            SECTION.name: packed(SECTION, section, section_ratios),
            PLAN.name: packed(PLAN, plan, plan_ratios),
        },
        "still": {
            SECTION.name: _still(SECTION, section, section_ratios),
            PLAN.name: _still(PLAN, plan, plan_ratios),
        },
    }


def packed(view: View, flow: Flow, ratios: Array) -> dict[str, Any]:
    """What sim/flow.js reads. Each list of faces holds differences, which compress well."""

    def differences(faces: Array) -> list[int]:
        whole = np.rint(faces.ravel() * MEAN_FLOW * view.shape[0]).astype(np.int64)
        return [int(step) for step in np.diff(whole, prepend=0)]

    ratio_by_strain: list[list[float]] = [[0, 0]]
    for (strain, _), ratio in zip(SHARES, ratios, strict=True):
        ratio_by_strain.append([strain, round(float(ratio), 3)])
    return {
        "rows": view.shape[0],
        "columns": view.shape[1],
        "cell": view.cell,
        "meanFlow": MEAN_FLOW,
        "roles": "".join(map(str, flow.roles.ravel())),
        "heatMillionths": [round(share * 1e6) for share in flow.heat.ravel()],
        "chassis": [differences(flow.chassis.u), differences(flow.chassis.v)],
        "card": [differences(flow.card.u), differences(flow.card.v)],
        "ratios": ratio_by_strain,
    }


def _matching_ratios(plan: Flow) -> Array:
    """The card's flow at which the view from above re-ingests as much as the section, at each strain."""
    ratios = np.geomspace(0.15, 2, 30)
    shares = tracer.reingested(plan, ratios, 600)
    return np.array([np.interp(max(share, 0.0001), shares, ratios) for share in _SHARES])


def _still(view: View, flow: Flow, ratios: Array) -> dict[str, str]:
    """SVG paths in millimetres: of the air from the front, the exhaust that leaves, and that which returns."""
    ratio = float(np.interp(STILL_STRAIN, _STRAINS, ratios))
    inlet = flow.chassis.source * (flow.roles == Role.INLET)
    exhaust = flow.card.source * (flow.roles == Role.EXHAUST)
    paths = {"fresh": "", "leaving": "", "returning": ""}
    for streamline in _streamlines(flow, inlet, view.shape[0], ratio):
        every_other = [*streamline.points[:-1:2], streamline.points[-1]]
        paths["fresh"] += _svg_path(view, every_other)
    for streamline in _streamlines(flow, exhaust, _STILL_EXHAUST_PATHS, ratio):
        kind = "returning" if streamline.last_role == Role.INTAKE else "leaving"
        paths[kind] += _svg_path(view, streamline.points)
    return paths


@dataclass
class _Streamline:
    points: list[tuple[float, float]]
    taken: float = 0
    last_role: int = Role.OPEN


def _streamlines(flow: Flow, source: Array, count: int, ratio: float) -> list[_Streamline]:
    """Each ends where sinks have taken half of its air."""
    start_x, start_y = tracer.starts(source, count)
    streamlines = [_Streamline([start]) for start in zip(start_x, start_y, strict=True)]
    for hop in tracer.hops(flow, start_x, start_y, np.full(count, ratio)):
        for path, x, y, role, taken in zip(*hop, strict=True):
            streamline = streamlines[path]
            if streamline.taken < 0.5:
                streamline.points.append((x, y))
                streamline.taken += taken
                streamline.last_role = role
    return streamlines


def _svg_path(view: View, points: list[tuple[float, float]]) -> str:
    millimetres = np.array(points) * view.cell + [view.left, 0]
    tenths = np.rint(millimetres * 10)
    # Adding zero turns -0.0 into 0.0, which is spelled without a sign.
    steps = np.diff(tenths, axis=0, prepend=0) + 0
    first, *rest = (f"{dx / 10:g} {dy / 10:g}" for dx, dy in steps)
    return f"M{first}l{' '.join(rest)}"
