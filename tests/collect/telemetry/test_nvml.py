"""The real pynvml, over a stand-in for the driver's library."""

import json
import socket
import subprocess
import sys
from dataclasses import replace

import psutil
import pytest

from benchtrail.analysis.records import codec
from benchtrail.errors import UserError
from support.hardware import FAST, GEFORCE, LOCAL_SERVER, Nvml, compile_nvml, wait_until, watched


def test_every_field_is_stored_in_its_unit(project, nvml):
    with watched(project.data, LOCAL_SERVER) as seen:
        pass
    row = seen.rows[0]
    assert float(row.pop("energy_counter")) > 0
    del row["time"]
    assert row == {
        "phase": "",
        "gpu": "0",
        "gpu_temp": "61",
        "gpu_power": "150.25",
        "gpu_util": "0",
        "gpu_memory": "5120",
        "gpu_clock": "2700",
        "gpu_memory_clock": "14000",
        "gpu_fan": "104",
        "clock_reasons": "4",
        "sw_thermal_counter": "7000",
        "hw_thermal_counter": "7000",
        "power_cap_counter": "7000",
        "power_brake_counter": "",
        "xid": "0",
    }
    assert codec.encode(seen.manifest.host)["gpus"] == [
        {"index": 0, "name": "Stand-in", "driver": "580.0"}
        | {"memory_mib": 16384, "power_limit": 180, "slowdown_temp": 96}
    ]
    assert (seen.run.status, seen.run.origin, seen.run.findings) == ("ok", "measured", [])


def test_what_a_card_lacks_is_empty_and_never_zero(project, nvml):
    nvml.set(milliwatts=None, counter_watts=None, fan="error 4", events=None, field269=None, field270=None)
    with watched(project.data, LOCAL_SERVER) as seen:
        pass
    lacking = ("gpu_power", "energy_counter", "gpu_fan", "xid", "hw_thermal_counter")
    assert {row[column] for row in seen.rows for column in lacking} == {""}
    assert seen.run.gpu_temp.max == 61
    assert all(seen.run[name].missing for name in ("gpu_power.mean", "gpu_energy", "xid_errors"))


def test_a_field_that_fails_for_a_while_comes_back(project, nvml):
    nvml.set(fan="error 999")
    with watched(project.data, LOCAL_SERVER) as seen:
        nvml.set(fan=40)
    assert (seen.rows[0]["gpu_fan"], seen.rows[-1]["gpu_fan"]) == ("", "40")


def test_an_old_driver_is_read_through_the_old_calls(project, tmp_path, monkeypatch):
    Nvml(compile_nvml(tmp_path, "-DOLD_DRIVER"), tmp_path / "nvml", monkeypatch)
    with watched(project.data, LOCAL_SERVER) as seen:
        pass
    assert [seen.rows[0][name] for name in ("gpu_temp", "clock_reasons", "gpu_memory")] == ["61", "4", "5376"]


def test_an_xid_is_laid_to_the_gpu_that_had_it(project, nvml):
    nvml.set(count=2)
    nvml.set(1, **GEFORCE)
    with watched(project.data, LOCAL_SERVER, cooldown={"temp": 90}) as seen:
        nvml.set(1, xid=79)
        wait_until(seen.stop.is_set)
    assert [(row["gpu"], row["xid"]) for row in seen.rows if row["xid"] != "0"] == [("1", "79")]
    assert (seen.run.status, seen.run.findings[0].code, seen.run.xid_errors) == ("stopped", "xid_error", 1)
    assert "GPU 1 reported Xid 79" in seen.monitor.halted


def test_an_xid_between_runs_stops_the_next_one(project, nvml):
    def fault(monitor):
        nvml.set(xid=48)
        monitor.sampler.sample_now()

    with watched(project.data, LOCAL_SERVER, before=fault) as seen:
        assert seen.stop.is_set()
    assert "Xid 48" in seen.run.findings[0].message


def test_only_the_chosen_gpus_are_sampled_and_gated(project, nvml):
    nvml.set(count=2, reasons=0x40)
    nvml.set(1, **GEFORCE)
    with watched(project.data, LOCAL_SERVER, telemetry={**FAST, "gpus": [1]}) as seen:
        pass
    assert ({row["gpu"] for row in seen.rows}, seen.run.status) == ({"1"}, "ok")
    with (
        pytest.raises(UserError, match="There is no GPU 2"),
        watched(project.data, LOCAL_SERVER, telemetry={**FAST, "gpus": [2]}),
    ):
        pass


@pytest.mark.parametrize("fault", ["hang", "error 15"])
def test_a_driver_that_hangs_or_loses_the_gpu_stops_a_gated_run(project, nvml, fault):
    with watched(project.data, LOCAL_SERVER, gate={"stall": "500ms"}) as seen:
        nvml.set(temp=fault)
        wait_until(seen.stop.is_set)
    assert (seen.run.status, seen.run.findings[0].code) == ("stopped", "telemetry_lost")
    assert not psutil.pid_exists(seen.sampler.process.pid)


def test_without_a_driver_the_run_goes_on_and_a_limit_is_said_to_be_unheld(project, nvml):
    nvml.set(init="error 9")
    with watched(project.data, LOCAL_SERVER, gate={"max_temp": 80}) as seen:
        pass
    assert (seen.run.status, [finding.code for finding in seen.run.findings]) == ("ok", ["ungated"])
    assert ["no NVIDIA driver" in line for line in seen.progress.lines] == [True]


def test_a_server_on_another_host_is_not_credited_with_this_gpu(project, nvml, monkeypatch):
    # A documentation address: it is only looked at, never connected to.
    remote = replace(LOCAL_SERVER, url="http://192.0.2.1:8000")
    with watched(project.data, remote) as seen:
        assert seen.sampler.process is None
    assert (seen.rows, seen.manifest.host.gpus) == (None, [])
    assert "another host" in seen.progress.lines[0]
    with watched(project.data, remote, telemetry={**FAST, "same_host": True}) as seen:
        pass
    assert seen.run.gpu_temp.max == 61


def test_a_tunnel_on_loopback_counts_as_another_host(project, nvml, monkeypatch):
    monkeypatch.setattr(psutil.Process, "name", lambda process: "ssh")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        target = replace(LOCAL_SERVER, url=f"http://127.0.0.1:{listener.getsockname()[1]}")
        with watched(project.data, target) as seen:
            pass
    assert seen.rows is None
    assert "tunnel (ssh)" in seen.progress.lines[0]


def test_a_simulated_server_is_not_credited_with_a_real_gpu_and_that_is_said_once(project, nvml):
    with project.mock("--ttft", 1, "--token-gap", 0) as url:
        result = project.cli("run", "--url", url, "--concurrency", "1,2", "--requests", 2, "--no-guards")
    assert result.stderr.count("No GPU is sampled") == 1
    assert not list(project.data.rglob("telemetry.csv"))


def test_free_memory_is_summed_over_the_gpus_and_none_without_one(nvml):
    def free():
        code = "from benchtrail.collect.telemetry.sensors.nvml import free_gpu_memory as f; print(f())"
        return subprocess.check_output([sys.executable, "-c", code], text=True).strip()

    nvml.set(count=2)
    nvml.set(1, used=1 << 30)
    assert free() == str(2 * (16384 - 256) - 5120 - 1024)
    nvml.set(init="error 9")
    assert free() == "None"


def test_doctor_lists_what_this_card_has_and_lacks(project, nvml):
    nvml.set(counter_watts=None, fan=None, field269=None, field270=None)
    checks = {check["what"]: check for check in json.loads(project.cli("doctor", "--json").stdout)}
    assert {what for what, check in checks.items() if not check["available"]} == {
        "GPU fan",
        "Throttle counters",
    }
    assert checks["Energy"]["detail"] == "by integrated power"
    nvml.set(init="error 9")
    assert "no NVIDIA driver is loaded" in project.cli("doctor").stdout
