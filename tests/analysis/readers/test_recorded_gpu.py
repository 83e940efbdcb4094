"""A run on a real H200, and the log that nvidia-smi wrote meanwhile, in UTC.

The server was scripts/refserver.c, and the load on the card was matrix products, so its tokens mean nothing.
"""

import shutil

import numpy as np
import pandas as pd
import pytest

from benchtrail.runs import Store
from support.needs import ROOT

RECORDED = ROOT / "tests/recordings/h200"


@pytest.fixture
def log():
    frame = pd.read_csv(RECORDED / "nvidia-smi.csv", skipinitialspace=True)
    frame["watts"] = frame["power.draw [W]"].str.removesuffix(" W").astype(float)
    return frame


def test_energy_by_the_counter_is_the_integral_of_the_logged_power(project, log):
    shutil.copytree(RECORDED / "runs", project.data / "s/runs")
    run = Store(project.data).run("s")
    since = pd.to_datetime(log["timestamp"], utc=True) - pd.Timestamp(run.stored[0].manifest.started)
    seconds = np.linspace(*run.stored[0].requests.window, 20_000) / 1e6
    joules = np.trapezoid(np.interp(seconds, since.dt.total_seconds(), log["watts"]), seconds)
    assert run.gpu_energy.number == pytest.approx(joules, rel=0.002)
    # The card sat at its power cap, which is no thermal slowdown.
    assert run.power_cap_flags > 100 and (run.thermal_flags, run.time_throttled.number) == (0, 0)


def test_the_log_is_imported_with_its_flags(project, log):
    project.cli("import", RECORDED / "nvidia-smi.csv", "--timezone", "UTC")
    run = Store(project.data).run("imported")
    capped = log["clocks_event_reasons.active"].map(lambda mask: int(mask, 16) & 4 > 0)
    assert (run.power_cap_flags, run.gpu_temp.max) == (capped.sum(), log["temperature.gpu"].max())
    assert run.gpu_power.mean.number == pytest.approx(log["watts"].mean())
