import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchtrail.analysis.readers.telemetry import energy
from benchtrail.analysis.readers.telemetry.telemetry_file import Series
from benchtrail.errors import CheckFailed
from benchtrail.mock.serving import Timing
from support.hardware import GEFORCE, LOCAL_SERVER, record, simulated, watched

START, END = 2.3, 58.9


def ramp(counter=True, power=True, gpu=0):
    """100 W rising by 2 W a second, whose integral is 100 t + t², after an idle baseline of 20 W."""
    idle = [(t, "idle", 20, 1000 + 20 * t) for t in np.arange(-5, -1, 0.5)]
    load = [(t, "", 100 + 2 * t, 5000 + 100 * t + t * t) for t in np.arange(0, 61, 0.5)]
    return [
        {"time": t, "gpu": gpu, "phase": phase}
        | ({"gpu_power": watts} if power else {})
        | ({"energy_counter": joules} if counter else {})
        for t, phase, watts, joules in idle + load
    ]


JOULES = 100 * (END - START) + END**2 - START**2


@pytest.mark.parametrize("streams", [1, 32])
@pytest.mark.parametrize(("counter", "method"), [(True, "energy counter"), (False, "integrated power")])
def test_energy_is_the_known_integral_however_requests_overlap(project, streams, counter, method):
    edges = np.linspace(START, END, 64 // streams + 1)
    requests = [(edges[n], edges[n + 1], 125) for n in range(len(edges) - 1) for _ in range(streams)]
    run = record(project.data, ramp(counter), requests)
    assert run.energy_per_1k_tokens.number == pytest.approx(JOULES / 8, rel=1e-5)
    assert run.net_energy_per_1k_tokens.number == pytest.approx((JOULES - 20 * (END - START)) / 8, rel=1e-5)
    assert (run.energy_per_1k_tokens.method, run.idle_power.number) == (method, pytest.approx(20))
    assert run.gpu_power.min > "100 W"


def test_measured_energy_at_1_and_32_streams_is_the_simulated_card_s_own(project):
    # One request for each stream keeps the load level: 180 W at 32 streams and four fifths of it at one.
    with simulated(timing=Timing(10, 20)) as rig:
        for streams in (1, 32):
            flags = f"--concurrency {streams} --requests {streams} --output-tokens 75 --warmup 0 --idle 400ms"
            project.cli("run", "--url", rig.url, *flags.split(), "--interval", "100ms", "--no-guards")
    for run, streams, watts in zip(project.show(), (1, 32), (144, 180), strict=True):
        found = {name: metric["value"] for name, metric in run["metrics"].items()}
        per_watt = found["duration"] / (streams * 75 / 1000)
        # On a busy machine the card idles for part of the window, while requests are on their way.
        assert 0.6 * watts * per_watt < found["energy_per_1k_tokens"] < 1.1 * watts * per_watt
        assert found["idle_power"] == pytest.approx(12, rel=0.5)


@pytest.mark.parametrize("streams", [1, 32])
def test_through_nvml_two_cards_at_constant_power_give_power_times_time(project, nvml, streams):
    nvml.set(count=2)
    nvml.set(1, **GEFORCE | {"counter_watts": 50})
    with watched(project.data, LOCAL_SERVER, telemetry={"interval": "100ms", "idle": "300ms"}) as seen:
        sent = seen.writer.now()
        seen.stop.wait(0.5)
        request = {"sent": sent, "last": seen.writer.now(), "output_tokens": 100}
        seen.writer.append("requests.jsonl", [request] * streams)
    joules = 200 * (request["last"] - sent) / 1e6
    assert seen.run.energy_per_1k_tokens.number == pytest.approx(joules / (streams / 10), rel=0.2)


def test_values_of_different_methods_refuse_to_be_compared(project):
    counted = record(project.data, ramp(), [(START, END, 100)]).energy_per_1k_tokens
    integrated = record(project.data, ramp(counter=False), [(START, END, 100)]).energy_per_1k_tokens
    for compare in (lambda: counted / integrated, lambda: counted - integrated, lambda: counted < integrated):
        with pytest.raises(CheckFailed, match="different methods"):
            compare()


def test_one_gpu_without_a_counter_puts_all_on_integrated_power(project):
    run = record(project.data, ramp() + ramp(counter=False, gpu=1), [(START, END, 100)])
    assert (run.gpu_energy.number, run.gpu_energy.method) == (pytest.approx(2 * JOULES), "integrated power")


def test_a_counter_that_was_reset_gives_way_to_power(project):
    rows = [row | {"energy_counter": row["time"] % 30} for row in ramp()]
    assert record(project.data, rows, [(START, END, 100)]).gpu_energy.number == pytest.approx(JOULES)


@pytest.mark.parametrize("lost", [(40, 99), (20, 40), (0, 10)])
def test_energy_is_withheld_where_samples_do_not_cover_the_run(project, lost):
    rows = [row for row in ramp(counter=False) if not lost[0] <= row["time"] <= lost[1]]
    assert record(project.data, rows, [(START, END, 100)]).energy_per_1k_tokens.gap.word == "not covered"


@pytest.mark.parametrize("spoil", [lambda row: row | {"gpu_util": 80}, lambda row: row | {"phase": ""}])
def test_net_energy_needs_a_baseline_that_was_really_idle(project, spoil):
    run = record(project.data, [spoil(row) for row in ramp()], [(START, END, 100)])
    assert run.net_energy_per_1k_tokens.gap.word == "no baseline"
    assert not run.energy_per_1k_tokens.missing


@given(st.lists(st.tuples(st.integers(400_000, 600_000), st.integers(0, 700)), min_size=3, max_size=40))
def test_integrated_power_is_numpy_s_trapezoid(steps):
    times, watts = np.cumsum([step for step, _ in steps]).tolist(), [power for _, power in steps]
    found = energy.over({"0": {"gpu_power": Series(times, watts)}}, (times[0], times[-1]))
    assert found.joules == pytest.approx(np.trapezoid(watts, times) / 1e6)


def test_a_cell_that_is_no_number_gets_a_message(project):
    record(project.data, [{"time": 0, "gpu_power": "hot"}])
    assert "cannot be read" in project.cli("show", "--json", exit_code=2).stderr


def test_show_lists_only_the_metrics_that_were_sampled(project):
    record(project.data, [{"time": t, "gpu_temp": 50, "gpu_fan": ""} for t in range(3)])
    (run,) = json.loads(project.cli("show", "--json").stdout)
    assert {name.partition(".")[0] for name in run["metrics"]} == {"gpu_temp", "plateau_temp"}
