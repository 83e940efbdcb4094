"""The solver and both tracers, against a closed form and against what must be conserved."""

import json
import math
import subprocess

import numpy as np
import pytest

from benchtrail.airflow import fields, flow, scene, tracer
from benchtrail.airflow.reingestion import ONSET_RATIO, SHARES
from benchtrail.airflow.scene import Part, Role, View
from benchtrail.report.simulator import files
from support import needs

ROWS, HALF_GAP = 95, 5
STREAM = View(
    "stream",
    0,
    111,
    ROWS,
    1,
    (
        Part("front", 0, 0, 1, ROWS, Role.INLET, chassis=1),
        Part("rear", 110, 0, 1, ROWS, Role.VENT, chassis=-1),
        Part("sink", 55 - HALF_GAP, ROWS // 2, 1, 1, Role.INTAKE, card=-1),
        Part("source", 55 + HALF_GAP, ROWS // 2, 1, 1, Role.EXHAUST, card=1),
    ),
)
STRENGTHS = np.array([0.5, 0.95, 1.2, 1.33, 2, 4])
RATIOS = STRENGTHS * math.pi * HALF_GAP / ROWS


def closed_form(strength):
    """The share that a sink takes from an equal source behind it, in a uniform stream."""
    root = math.sqrt(max(strength - 1, 0))
    return 2 / math.pi * (math.atan(root) - root / strength)


@pytest.fixture(scope="module")
def stream():
    return flow.solve(STREAM)


def test_a_sink_upstream_of_a_source_takes_the_share_of_the_closed_form(stream):
    expected = list(map(closed_form, STRENGTHS))
    assert tracer.reingested(stream, RATIOS, 1000) == pytest.approx(expected, abs=0.02)


def test_the_particles_of_the_page_match_the_closed_form_too(stream):
    packed = fields.packed(STREAM, stream, np.ones(len(SHARES)))
    trace = """([packed, ratios]) => ratios.map((ratio) => {
            const flow = Object.assign(new Flow(packed), { warming: 0 });
            flow.mix(1, ratio);
            let returned = 0;
            for (let index = 0; index < 2000; index++) {
                const parcel = { reach: 1, temperature: 0 };
                flow.release(parcel, Role.EXHAUST, (index + 0.5) / 2000, (0.5 + index * 0.618034) % 1);
                let sink = Role.OPEN;
                for (let step = 0; step < 200 && sink === Role.OPEN; step++) sink = flow.carry(parcel, 20);
                returned += sink === Role.INTAKE;
            }
            return returned / 2000;
        })"""
    arguments = json.dumps([packed, list(RATIOS)])
    script = f"{files.source(*files.PHYSICS)}\nconsole.log('%j', ({trace})({arguments}));"
    shares = json.loads(
        subprocess.check_output([needs.program("node", install="Node.js")], input=script.encode())
    )
    assert shares == pytest.approx(list(map(closed_form, STRENGTHS)), abs=0.02)


@pytest.mark.parametrize("view", [scene.PLAN, scene.SECTION], ids=lambda view: view.name)
def test_no_air_is_made_or_lost_and_none_crosses_a_solid(view):
    solved = flow.solve(view)
    solid = solved.roles == Role.SOLID
    for field, source in ((solved.chassis, Role.INLET), (solved.card, Role.EXHAUST)):
        assert abs(field.source[solved.roles == Role.OPEN]).max() < 1e-9
        assert field.source[solved.roles == source].sum() == pytest.approx(1)
        for faces in (field.u[:, :-1], field.u[:, 1:], field.v[:-1], field.v[1:]):
            assert not faces[solid].any()
    assert solved.card.source[solved.roles == Role.INTAKE].sum() == pytest.approx(-1)
    assert solved.heat.sum() == pytest.approx(1)


def test_the_rounded_flow_carries_the_same_air_through_every_cross_section():
    packed = files.solved()["fields"]["plan"]
    u = np.cumsum(packed["chassis"][0]).reshape(packed["rows"], -1)
    assert u.sum(axis=0)[1:-1] == pytest.approx(packed["meanFlow"] * packed["rows"], rel=0.001)


def test_the_thermal_models_shares_are_those_of_the_scene():
    strains, shares = np.array(SHARES).T
    traced = tracer.reingested(flow.solve(scene.SECTION), strains * ONSET_RATIO, 700)
    assert traced == pytest.approx(shares, abs=0.003), "Run scripts/trace_reingestion.py."
