"""The real driver, with nvidia-smi as the second opinion. GPU 0 should have nothing else to do."""

import csv
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

import support
from support.hardware import FAST, LOCAL_SERVER, wait_until, watched

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(
        not shutil.which("nvidia-smi"), reason="This test needs an NVIDIA GPU and its driver."
    ),
]

FIRST = {**FAST, "gpus": [0]}
FIELDS = {
    "gpu_temp": "temperature.gpu",
    "gpu_power": "power.draw",
    "gpu_util": "utilization.gpu",
    "gpu_memory": "memory.used",
    "gpu_clock": "clocks.sm",
    "gpu_memory_clock": "clocks.mem",
    "gpu_fan": "fan.speed",
}


def smi(*fields):
    return ["nvidia-smi", "--id=0", f"--query-gpu={','.join(fields)}", "--format=csv,noheader,nounits"]


def asked(*fields):
    return subprocess.check_output(smi(*fields), text=True).strip().split(", ")


@contextmanager
def busy():
    program = Path(support.__file__).with_name("gpu_load.py")
    as_smi_numbers_them = {**os.environ, "CUDA_DEVICE_ORDER": "PCI_BUS_ID", "CUDA_VISIBLE_DEVICES": "0"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, program], env=as_smi_numbers_them, **pipes) as process:
        assert process.stdout.readline() == b"busy\n"
        yield


@contextmanager
def logging(path):
    with subprocess.Popen([*smi("timestamp", *FIELDS.values()), "--loop-ms=100", "-f", path]) as process:
        try:
            time.sleep(1)
            yield
            time.sleep(1)
        finally:
            process.send_signal(signal.SIGINT)


def test_the_card_is_described_as_nvidia_smi_describes_it(project):
    with watched(project.data, LOCAL_SERVER, telemetry=FIRST) as seen:
        pass
    name, driver, memory, limit = asked("name", "driver_version", "memory.total", "enforced.power.limit")
    wanted = {"name": name, "driver": driver, "memory_mib": int(memory), "power_limit": float(limit)}
    assert wanted.items() <= vars(seen.manifest.host.gpus[0]).items()


def test_samples_and_energy_agree_with_nvidia_smi_from_idle_to_busy_and_back(project, tmp_path):
    with logging(tmp_path / "log.csv"), watched(project.data, LOCAL_SERVER, telemetry=FIRST) as seen:
        time.sleep(2)
        with busy():
            time.sleep(10)
        time.sleep(3)
    stamps, *columns = zip(*csv.reader((tmp_path / "log.csv").read_text().splitlines()), strict=True)
    start = datetime.fromisoformat(seen.manifest.started).timestamp()
    theirs = np.array(
        [datetime.strptime(stamp, "%Y/%m/%d %H:%M:%S.%f").timestamp() - start for stamp in stamps]
    )
    rows = [row for row in seen.rows if row["gpu"] == "0"]
    ours = np.array([int(row["time"]) / 1e6 for row in rows])
    nearest = np.abs(theirs - ours[:, None]).argmin(axis=1)

    logged = dict(zip(FIELDS, columns, strict=True))
    for name, cells in logged.items():
        if "N/A" in cells[0]:
            assert {row[name] for row in rows} == {""}, name
            continue
        apart = np.abs(np.array([row[name] for row in rows], float) - np.array(cells, float)[nearest])
        print(f"{name}: {len(rows)} samples, apart by {np.median(apart):g} at the median")
        assert np.median(apart) <= (1 if name == "gpu_power" else 0), name

    joules = np.trapezoid(np.interp(ours, theirs, np.array(logged["gpu_power"], float)), ours)
    print(f"energy: {seen.run.gpu_energy.text} against {joules:.0f} J")
    assert seen.run.gpu_energy.number == pytest.approx(joules, rel=0.03)
    assert seen.run.gpu_util.min < 10 and seen.run.gpu_util.max > 90
    assert (seen.run.status, seen.run.origin) == ("ok", "measured")


def test_the_gate_stops_a_run_at_a_limit_that_the_card_reaches(project):
    limit = int(asked("temperature.gpu")[0]) + 2
    with watched(project.data, LOCAL_SERVER, telemetry=FIRST, gate={"max_temp": limit}) as seen, busy():
        wait_until(seen.stop.is_set)
    assert (seen.run.status, seen.run.findings[0].code) == ("stopped", "temperature_limit")
    assert seen.manifest.observed.gate.sample["gpu_temp"] >= limit
