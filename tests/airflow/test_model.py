"""The energy balance and its calibration, in Python and from the command line."""

import itertools
import json
import math
import subprocess
import sys
from dataclasses import astuple, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchtrail.airflow.calibration import Point, calibrate
from benchtrail.airflow.thermal import Model, Settings

SETTINGS = st.builds(
    Settings, st.floats(10, 100), st.floats(30, 250), st.floats(15, 40), st.floats(0, 300), st.booleans()
)
POINT = "duty=30,power=180,inlet=23,core=80,exhaust=31"


def test_a_cold_card_reaches_the_published_plateau_and_stays_there(model):
    settings = Settings(30, 180, 23)
    warm = model.step(23, settings, 900)
    for core in (warm, model.step(warm, settings, 3600)):
        state = model.state(core, settings)
        assert (state.inlet, state.exhaust, state.core) == pytest.approx((23, 31, 80), abs=0.05)


def test_it_meets_the_second_point_at_its_slot_airflow(model):
    assert model.settle(Settings(10, 145, 23, floor=500)).core == pytest.approx(73, abs=0.05)


def test_reingestion_is_slight_from_half_duty_up_and_rises_steadily_below_forty(model):
    for duty, power, inlet in itertools.product(range(50, 101, 10), (30, 180, 250), (15, 40)):
        assert model.settle(Settings(duty, power, inlet)).share < 0.02
    shares = [model.settle(Settings(duty)).share for duty in range(40, 9, -1)]
    assert all(0 < after - before < 0.03 for before, after in itertools.pairwise(shares))


@given(SETTINGS, st.floats(0, 20))
def test_the_core_never_falls_as_duty_falls_or_power_rises(model, settings, step):
    core = model.settle(settings).core
    assert model.settle(replace(settings, duty=settings.duty - step)).core >= core - 1e-9
    assert model.settle(replace(settings, power=settings.power + step)).core >= core - 1e-9


@given(SETTINGS)
def test_the_air_carries_off_all_the_power(model, settings):
    state = model.settle(settings)
    assert all(map(math.isfinite, astuple(state)))
    through_chassis = (state.exhaust - state.inlet) * model.chassis_flow * state.duty / 100
    through_card = (state.card_exhaust - state.intake) * model.card_flow * model.fan_speed(state.core)
    assert (through_chassis, through_card) == pytest.approx(
        (settings.power + model.host_power, settings.power)
    )
    assert state.intake == pytest.approx(
        state.share * state.card_exhaust + (1 - state.share) * state.upstream
    )


def test_with_a_fixed_fan_the_core_warms_as_an_exponential():
    model, settings = (
        Model(fan_slope=0, resistance=0.25, thermal_mass=400, host_power=0),
        Settings(100, 200, 20),
    )
    assert model.step(20, settings, 100) == pytest.approx(20 + 50 * (1 - math.exp(-1)), abs=0.1)


def test_at_its_sustainable_power_the_core_sits_at_the_slowdown(model):
    power = model.sustainable_power(Settings(12))
    assert model.settle(Settings(12, power)).core == pytest.approx(83)


def test_automatic_control_keeps_a_starved_card_from_throttling(model):
    assert model.settle(Settings(10)).throttled
    controlled = model.settle(Settings(10, automatic=True))
    assert not controlled.throttled and 30 < controlled.duty < 70


@given(st.floats(0.15, 0.35), st.floats(0.005, 0.04), st.floats(120, 300))
def test_calibration_recovers_the_constants_that_made_the_readings(resistance, slope, chassis_flow):
    cases = [Settings(25, 200, 25), Settings(60, 160, 22), Settings(90, 140, 20)]
    hottest = Model(resistance, 0, chassis_flow=chassis_flow).settle(cases[0]).core
    truth = Model(resistance, slope, hottest, chassis_flow)
    states = [truth.settle(case) for case in cases]
    fit = calibrate([Point(*astuple(c)[:3], s.core, s.exhaust) for c, s in zip(cases, states, strict=True)])
    assert astuple(fit) == pytest.approx(astuple(truth), rel=1e-3)


def test_the_model_imports_no_numpy():
    code = "import sys, benchtrail.airflow.workbench, benchtrail.analysis.values; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_command_predicts_the_point_that_it_was_given(project):
    result = json.loads(project.cli("airflow", "--point", POINT, "--json").stdout)
    at_thirty = next(state for state in result["states"] if state["duty"] == 30)
    assert (result["origin"], at_thirty["core"]) == ("simulated", pytest.approx(80))
    typed = project.cli(
        "airflow", "--point", "Duty = 30 %; Power=180W, inlet=23 °C, core=80, exhaust=31,"
    ).stdout
    assert typed == project.cli("airflow", "--point", POINT).stdout
    assert "throttles" in typed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--point", "duty=30,power=180,inlet=23"], "Point 2: The core is missing"),
        (["--point", "duty=30,power=180,inlet=23,core=80,5"], "Write decimals with a point"),
        (["--point", "duty=0.3,power=180,inlet=23,core=80"], "from 5 to 100 %"),
        (["--point", "duty=30,power=180,inlet=23,core=25"], "hardly warmer"),
        (["--point", "duty=30,power=180,inlet=23,core=80,exhaust=23"], "does not lie between"),
        (["--assume", "host_powr=100"], 'Did you mean "host_power"'),
        (["--assume", "card_flow=0"], "out of range"),
        (["--power", "nan"], "out of range"),
    ],
)
def test_the_command_names_what_is_wrong(project, arguments, message):
    assert message in project.cli("airflow", "--point", POINT, *arguments, exit_code=2).stderr
