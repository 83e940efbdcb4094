"""How far the results move with readings that are a degree off."""

import json

import pytest

from benchtrail.airflow.bands import Fits
from benchtrail.airflow.calibration import Point
from benchtrail.airflow.thermal import Settings
from support import airflow_reference as reference

PUBLISHED = (
    *("--point", "duty=30,power=180,inlet=23,core=80,exhaust=31"),
    *("--point", "duty=62.5,power=145,inlet=23,core=73"),
)


@pytest.mark.parametrize(
    ("power", "inlet", "spike", "words"),
    [
        (180, 23, 3, "{} to {} % (best fit"),
        (180, 30, 0, "{} to {} % (best fit"),
        (180, 27, 3, "{} % or more, and full duty may not be enough"),
        (250, 35, 0, "none, since the card throttles even at full duty"),
    ],
)
def test_the_commands_bands_match_an_independent_calculation(project, power, inlet, spike, words):
    arguments = ["airflow", *PUBLISHED, "--power", power, "--inlet", inlet, "--assume", f"spike={spike}"]
    expected = reference.least_safe_duty_band(power, inlet, spike)
    result = json.loads(project.cli(*arguments, "--json").stdout)
    assert (result["least_safe_duty"]["low"], result["least_safe_duty"]["high"]) == expected
    for state in result["states"]:
        band = (state["core_band"]["low"], state["core_band"]["high"])
        assert band == pytest.approx(reference.core_band(state["duty"], power, inlet), abs=0.01)
        assert (state["headroom"], state["airflow"]) == pytest.approx((83 - state["core"], 8 * state["duty"]))

    printed = project.cli(*arguments).stdout
    assert f"Least safe duty: {words.format(*expected)}" in printed
    assert "hypothesis" in printed


def test_readings_at_the_edge_of_what_is_accepted_still_give_a_band_around_them():
    band = Fits.of([Point(100, 180, 23, 29, 23.5)]).band(Settings(100, 180, 23), "core")
    assert band.low < band.best == pytest.approx(29) and band.best < band.high < 40
