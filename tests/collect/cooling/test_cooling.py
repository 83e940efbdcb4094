import pkgutil
import signal
import threading
from itertools import groupby

import httpx
import pytest

from benchtrail.collect.cooling.control_law import ControlLaw
from benchtrail.collect.cooling.redfish import Setting
from benchtrail.collect.cooling.spec import ControlSpec
from benchtrail.errors import CheckFailed, UserError
from benchtrail.mock.bmc import ATTRIBUTES
from benchtrail.mock.serving import Timing
from support.hardware import LFM, LOCAL_SERVER, MODE, simulated, wait_until, watched

AUTOMATIC = {MODE: "Automatic"}
FLOOR = {"bmc": {"url": "mock"}, "airflow": {"slot": 1, "floor": 620}}
LOOP = {"bmc": {"url": "mock"}, "airflow": {"slot": 1, "control": {}}}


def custom(lfm):
    return {MODE: "Custom", LFM: lfm}


def settings(temperatures):
    """What the control law asks for, at one temperature a second."""
    law = ControlLaw(Setting("Automatic"), 1000, ControlSpec())
    return [lfm for lfm, _ in groupby(law.decide(t, temp).lfm for t, temp in enumerate(temperatures))]


def test_the_loop_climbs_a_step_at_a_time_and_comes_down_only_after_a_long_calm():
    assert settings([50] + [73] * 30) == [None, 600, 800]
    assert settings([73] + [55] * 70 + [65] + [55] * 70) == [600]
    assert settings([73] * 50 + [55] * 300) == [600, 800, 1000, 800, 600, None]
    assert settings([50, 80]) == [None, 1000]


def test_a_temperature_that_hovers_at_a_threshold_does_not_make_it_chatter():
    assert settings([71, 72] * 2000) == [None, 600, 800, 1000]
    assert settings([73] + [60, 61] * 2000) == [600]


def test_the_mock_bmc_refuses_a_value_in_automatic_mode():
    with simulated() as rig, httpx.Client(base_url=rig.url, trust_env=False) as client:
        assert client.patch(ATTRIBUTES, json={"Attributes": {LFM: 500}}).status_code == 400
        assert client.patch(ATTRIBUTES, json={"Attributes": custom(500)}).status_code == 200


def test_a_floor_is_one_write_with_mode_and_value_and_is_taken_back(project, state):
    with simulated() as rig:
        with watched(project.data, rig.target, **FLOOR) as seen:
            assert len(list(state.glob("*.json"))) == 1
            wait_until(lambda: seen.writer.folder.joinpath("telemetry.csv").read_text().count(",620,"))
        assert rig.bmc.writes == [custom(620), AUTOMATIC]
    assert not list(state.glob("*.json"))
    assert (seen.run.airflow.max, seen.run.inlet_temp.max, seen.run.chassis_fan.max) == (620, 23, 13_950)


def test_a_bmc_alone_is_only_read(project):
    with simulated(cards=0) as rig:
        with watched(project.data, rig.target, bmc={"url": "mock"}):
            pass
        assert rig.bmc.writes == []


@pytest.mark.parametrize(("earlier", "writes"), [(300, [custom(620), custom(300)]), (700, [])])
def test_an_earlier_custom_value_comes_back_after_an_error_and_is_never_undercut(project, earlier, writes):
    with simulated(cards=0) as rig:
        rig.bmc.attributes |= custom(earlier)
        with pytest.raises(ZeroDivisionError), watched(project.data, rig.target, **FLOOR):
            raise ZeroDivisionError
        assert rig.bmc.writes == writes


def test_the_loop_follows_heat_and_marks_its_changes_in_the_run(project):
    with simulated() as rig:
        with watched(project.data, rig.target, **LOOP) as seen:
            assert rig.bmc.writes == []
            rig.machine.cards[0].spike(40, 600)
            wait_until(lambda: ",480\n" in seen.writer.folder.joinpath("telemetry.csv").read_text())
        assert rig.bmc.writes == [custom(480), AUTOMATIC]
    assert (seen.run.airflow_changes, seen.run.airflow_change) == (1, 480)


def test_the_loop_goes_to_maximum_when_telemetry_is_lost(project):
    with simulated() as rig:
        with watched(project.data, rig.target, **LOOP) as seen:
            seen.sampler.process.kill()
            wait_until(lambda: rig.bmc.writes)
        assert rig.bmc.writes == [custom(800), AUTOMATIC]


def test_a_real_gpu_with_a_mock_bmc_makes_a_simulated_run(project, nvml):
    with simulated(cards=0) as rig, watched(project.data, LOCAL_SERVER, bmc={"url": rig.url}) as seen:
        pass
    assert (seen.run.origin, seen.run.gpu_temp.max) == ("simulated", 61)
    with pytest.raises(UserError, match="a real one"), watched(project.data, LOCAL_SERVER, **FLOOR):
        pass


@pytest.mark.parametrize(
    ("command", "ending"),
    [("run", signal.SIGINT), ("run", signal.SIGTERM), ("cool", signal.SIGINT), ("cool", signal.SIGHUP)],
)
def test_the_earlier_setting_comes_back_on_a_signal(project, state, command, ending):
    with simulated(timing=Timing(5, 20)) as rig:
        load = f"--url {rig.url} --output-tokens 100000 --idle 0 --no-guards" if command == "run" else ""
        flags = f"--bmc {rig.url} --slot 1 --airflow-floor 620 {load}"
        # A test runner in the background hands its children a SIGINT that is ignored.
        with project.start(
            command, *flags.split(), preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL)
        ) as job:
            wait_until(lambda: rig.bmc.writes and (command == "cool" or rig.mock.active))
            job.send_signal(ending)
            assert "Traceback" not in job.communicate(timeout=60)[1]
        assert rig.bmc.writes == [custom(620), AUTOMATIC]
    assert not list(state.glob("*.json"))
    assert (job.returncode == 0) == (command == "cool")


@pytest.mark.parametrize("command", ["run", "cool"])
@pytest.mark.parametrize("moment", ["h11.Connection.start_next_cycle", "threading.Thread.start"])
def test_a_signal_in_the_midst_of_the_first_write_or_of_starting_a_thread_is_held_back(
    project, state, monkeypatch, command, moment
):
    """An exception at these moments would leave the BMC's connection, or the thread, unfit for the way out."""
    real, signalled = pkgutil.resolve_name(moment), []

    def interrupted(*arguments):
        if rig.bmc.writes and not signalled and threading.current_thread() is threading.main_thread():
            signalled.append(True)
            signal.raise_signal(signal.SIGINT)
            signalled.append("held back")
        return real(*arguments)

    with simulated() as rig:
        monkeypatch.setattr(moment, interrupted)
        load = f"--url {rig.url} --idle 0 --no-guards" if command == "run" else ""
        flags = f"--bmc {rig.url} --slot 1 --airflow-floor 620 {load}"
        project.cli(command, *flags.split(), exit_code=int(command == "run"))
    assert signalled == [True, "held back"]
    assert rig.bmc.writes == [custom(620), AUTOMATIC]
    assert not list(state.glob("*.json"))


@pytest.mark.parametrize("then", ["restore", "next run"])
def test_after_kill_9_the_saved_setting_is_restored(project, then):
    with simulated(cards=0) as rig:
        rig.bmc.attributes |= custom(300)
        flags = ["--bmc", rig.url, "--slot", 1]
        with project.start("cool", *flags, "--static", "--airflow-floor", 700) as job:
            wait_until(lambda: rig.bmc.writes)
            assert "Another benchtrail" in project.cli("cool", *flags, "--restore", exit_code=1).stderr
            job.kill()
        assert rig.bmc.attributes[LFM] == 700
        if then == "restore":
            assert "back at 300 LFM" in project.cli("cool", *flags, "--restore").stderr
        else:
            with watched(project.data, rig.target, **FLOOR):
                pass
        assert rig.bmc.writes[-1] == custom(300)
        assert "Nothing is saved" in project.cli("cool", *flags, "--restore").stderr


def test_cool_follows_the_gpu_on_its_own(project):
    with simulated(start_temp=82) as rig, project.start("cool", "--bmc", rig.url, "--slot", 1) as job:
        rig.machine.cards[0].spike(20, 600)
        wait_until(lambda: rig.bmc.writes)
        job.terminate()
        assert "went to 800 LFM" in job.communicate(timeout=60)[1]
        assert rig.bmc.writes == [custom(800), AUTOMATIC]


def test_a_restore_that_fails_keeps_the_saved_setting_and_says_what_to_do(project, state, monkeypatch):
    monkeypatch.setattr("benchtrail.collect.cooling.lease._RETRY_AFTER_S", (0, 0))
    with (
        simulated(cards=0) as rig,
        pytest.raises(CheckFailed, match="--restore"),
        watched(project.data, rig.target, **FLOOR),
    ):
        del rig.mock.routes["PATCH", ATTRIBUTES]
    assert len(list(state.glob("*.json"))) == 1


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        ("--slot 7", 2, "It has slots 1, 2"),
        ("--slot 1 --airflow-floor 900", 2, "maximum is 800 LFM"),
        ("--slot 2 --airflow-floor 500", 1, "third-party card can be set"),
        ("--slot 1 --static", 2, "no floor to hold"),
        ("", 2, "--slot is needed"),
    ],
)
def test_what_the_slot_cannot_have_is_refused_and_nothing_changes(project, state, flags, code, message):
    with simulated(cards=0) as rig:
        assert message in project.cli("cool", "--bmc", rig.url, *flags.split(), exit_code=code).stderr
        assert rig.bmc.writes == list(state.glob("*.json")) == []
