import json
import threading
import time

import pytest

from benchtrail.collect.telemetry.gate import Gate
from benchtrail.mock.serving import Timing
from support.hardware import FAST, LOCAL_SERVER, rows_of, simulated, wait_until, watched


@pytest.mark.parametrize(
    ("row", "codes"),
    [
        ({"gpu_temp": 79, "clock_reasons": 0x4 | 0x8 | 0x80 | 0x400, "xid": "0"}, []),
        ({"gpu_temp": 80}, ["temperature_limit"]),
        ({"clock_reasons": 0x24}, ["thermal_slowdown"]),
        ({"clock_reasons": 0x48}, ["thermal_slowdown"]),
        ({"gpu_temp": 90, "xid": "48 79"}, ["xid_error", "temperature_limit"]),
        ({"hw_thermal_counter": 9_000_000, "power_cap_counter": 5}, []),
    ],
)
def test_heat_and_xids_trip_the_gate_and_a_power_cap_or_an_old_count_does_not(row, codes):
    assert [trip.kind.code for trip in Gate(80).inspect({"gpu": 0, **row})] == codes


def test_a_spike_that_began_and_ended_between_two_samples_is_caught(project):
    with simulated() as rig, watched(project.data, rig.target, telemetry={"interval": 60, "idle": 0}) as seen:
        card = rig.machine.cards[0]
        card.spike(60, 0.2)
        wait_until(lambda: card.sample()["hw_thermal_counter"])
        wait_until(lambda: not card.slowed)
        seen.sampler.sample_now()
        assert seen.stop.is_set()
    assert (seen.run.thermal_flags, seen.run.unsampled_slowdowns, seen.run.status) == (0, 1, "stopped")
    assert seen.run.gpu_temp.max < "40 °C"
    assert seen.run.time_throttled.number >= 0.2 - 0.05
    assert "between two samples" in seen.run.findings[0].message


def test_the_gate_cancels_the_load_and_keeps_the_sample_that_tripped_it(project):
    def heat_once_loaded():
        wait_until(lambda: rig.mock.active == 4)
        rig.machine.cards[0].spike(40, 600)

    # Left alone, each of these requests would last for most of an hour.
    with simulated(timing=Timing(5, 20)) as rig:
        heater = threading.Thread(target=heat_once_loaded)
        heater.start()
        flags = "--concurrency 4,8 --output-tokens 100000 --warmup 0 --max-temp 70 --interval 100ms --idle 0"
        project.cli("run", "--url", rig.url, *flags.split(), "--no-guards", exit_code=1)
        heater.join()
    (folder,) = project.data.glob("quick/runs/*")
    manifest = json.loads((folder / "run.json").read_text())
    assert (manifest["status"], manifest["origin"]) == ("stopped", "simulated")
    first_hot = next(row for row in rows_of(folder) if int(row["gpu_temp"]) >= 70)
    trip = manifest["observed"]["gate"]
    assert (trip["time"], trip["sample"]["gpu_temp"]) == (int(first_hot["time"]), int(first_hot["gpu_temp"]))


def test_set_to_record_it_notes_the_trip_and_lets_the_run_go_on(project, nvml):
    with watched(project.data, LOCAL_SERVER, gate={"action": "record"}) as seen:
        nvml.set(reasons=0x20, temp=83)
        seen.sampler.sample_now()
        seen.sampler.sample_now()
    assert (seen.run.status, seen.stop.is_set(), seen.monitor.halted) == ("ok", False, None)
    assert ["software thermal slowdown" in finding.message for finding in seen.run.findings] == [True]


@pytest.mark.parametrize(("action", "status"), [("stop", "stopped"), ("record", "ok")])
def test_a_dead_sampler_stops_a_gated_run(project, nvml, action, status):
    with watched(project.data, LOCAL_SERVER, gate={"action": action}) as seen:
        seen.sampler.process.kill()
        wait_until(lambda: seen.sampler.trouble)
    assert (seen.run.status, seen.run.findings[0].code) == (status, "telemetry_lost")
    assert seen.stop.is_set() == bool(seen.monitor.halted) == (action == "stop")


def test_a_run_waits_for_the_cool_down_and_may_follow_one_that_was_stopped(project):
    with (
        simulated(start_temp=82, clock_speed=10) as rig,
        watched(project.data, rig.target, cooldown={"temp": 70}) as seen,
    ):
        rig.machine.cards[0].spike(60, 600)
        wait_until(seen.stop.is_set)
    assert int(seen.rows[0]["gpu_temp"]) <= 70
    assert (seen.run.status, seen.monitor.halted) == ("stopped", None)


def test_a_cool_down_that_cannot_be_reached_gives_up_with_a_finding(project, nvml):
    with watched(project.data, LOCAL_SERVER, cooldown={"temp": 30, "timeout": "100ms"}) as seen:
        pass
    assert (seen.run.status, seen.run.findings[0].code) == ("ok", "cooldown_timeout")


def test_samples_are_on_the_clock_of_the_run(project, nvml):
    with watched(project.data, LOCAL_SERVER, telemetry={**FAST, "interval": 60}) as seen:
        time.sleep(0.1)
        before = seen.writer.now()
        nvml.set(temp=70)
        seen.sampler.sample_now()
        after = seen.writer.now()
    assert before < next(int(row["time"]) for row in seen.rows if row["gpu_temp"] == "70") < after


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--interval 50ms", "--interval: 0.05 s is not between 100ms and 60s"),
        ("--interval 500", "as in 500ms"),
        ("--gpus first", "--gpus: "),
        ("--max-temp nan", "--max-temp: "),
        ("--gate off", "'stop' or 'record'"),
        ("--airflow-floor 500", "--slot is needed too"),
        ("--bmc-insecure", "--bmc is needed too"),
        ("--slot 1", "--airflow-floor or --airflow-control"),
        ("--slot 1 --raise-at 55", "--lower-at (60) must be below --raise-at (55)"),
        ("--slot 1 --airflow-floor 500", "needs a BMC"),
    ],
)
def test_a_bad_flag_is_named(project, flags, message):
    with simulated() as rig:
        assert message in project.cli("run", "--url", rig.url, *flags.split(), exit_code=2).stderr
