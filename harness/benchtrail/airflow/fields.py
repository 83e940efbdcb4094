"""The solved views, rounded and packed for the simulator, with a few paths for the still picture."""

from __future__ import annotations

from typing import Any

import numpy as np

from benchtrail.airflow import tracer
from benchtrail.airflow.flow import Array, Flow, solve
from benchtrail.airflow.reingestion import ONSET_RATIO, SHARES
from benchtrail.airflow.scene import PLAN, SECTION, Role, View

MEAN_FLOW = 1000
"""What an even flow through the whole height of a view comes to at each face, once packed."""
STILL_STRAIN = 3
_STRAINS, _SHARES = np.array(SHARES).T


def solved() -> dict[str, Any]:
    section, plan = solve(SECTION), solve(PLAN)
    views = ((SECTION, section, _STRAINS * ONSET_RATIO), (PLAN, plan, _matching_ratios(plan)))
    return {
        "fields": {view.name: packed(view, flow, ratios) for view, flow, ratios in views},
        "still": {
            view.name: _still(view, flow, float(np.interp(STILL_STRAIN, _STRAINS, ratios)))
            for view, flow, ratios in views
        },
    }


def packed(view: View, flow: Flow, ratios: Array) -> dict[str, Any]:
    """What sim/flow.js reads. Each list of faces holds differences, which compress well."""

    def differences(faces: Array) -> list[int]:
        whole = np.rint(faces.ravel() * MEAN_FLOW * view.shape[0]).astype(np.int64)
        return [int(step) for step in np.diff(whole, prepend=0)]

    return {
        "rows": view.shape[0],
        "columns": view.shape[1],
        "cell": view.cell,
        "meanFlow": MEAN_FLOW,
        "roles": "".join(map(str, flow.roles.ravel())),
        "heatMillionths": [round(share * 1e6) for share in flow.heat.ravel()],
        "chassis": [differences(flow.chassis.u), differences(flow.chassis.v)],
        "card": [differences(flow.card.u), differences(flow.card.v)],
        "ratios": [[0, 0], *([s, round(float(r), 3)] for (s, _), r in zip(SHARES, ratios, strict=True))],
    }


def _matching_ratios(plan: Flow) -> Array:
    """The card's flow at which the view from above re-ingests as much as the section, at each strain."""
    ratios = np.geomspace(0.15, 2, 30)
    shares = tracer.reingested(plan, ratios, 600)
    return np.array([np.interp(max(share, 0.0001), shares, ratios) for share in _SHARES])


def _still(view: View, flow: Flow, ratio: float) -> dict[str, str]:
    """SVG paths in millimetres: of the air from the front, the exhaust that leaves, and that which returns."""
    lines: dict[str, list[str]] = {"fresh": [], "leaving": [], "returning": []}
    for role, field, count in ((Role.INLET, flow.chassis, view.shape[0]), (Role.EXHAUST, flow.card, 24)):
        x, y = tracer.starts(field.source * (flow.roles == role), count)
        points = [[start] for start in zip(x, y, strict=True)]
        taken, last = np.zeros(count), np.zeros(count, np.int64)
        for hop in tracer.hops(flow, x, y, np.full(count, ratio)):
            for path, *point, where, share in zip(*hop, strict=True):
                if taken[path] < 0.5:
                    points[path].append((point[0], point[1]))
                    taken[path] += share
                    last[path] = where
        for path, end in zip(points, last, strict=True):
            kind = "fresh" if role == Role.INLET else "returning" if end == Role.INTAKE else "leaving"
            tenths = np.rint(
                (np.array([*path[: -1 : 2 if kind == "fresh" else 1], path[-1]]) * view.cell + [view.left, 0])
                * 10
            )
            first, *rest = (f"{dx / 10:g} {dy / 10:g}" for dx, dy in np.diff(tenths, axis=0, prepend=0) + 0)
            lines[kind].append(f"M{first}l{' '.join(rest)}")
    return {kind: "".join(paths) for kind, paths in lines.items()}
