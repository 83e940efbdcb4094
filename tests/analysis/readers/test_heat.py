import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchtrail.analysis.readers.telemetry import heat
from benchtrail.analysis.readers.telemetry.telemetry_file import Series
from benchtrail.mock.gpu import Card, Design, Model
from benchtrail.runs.queries.views import ViewedRun
from support.hardware import record


def warming(seconds):
    return [
        {"time": t, "gpu_temp": round(80 - 45 * math.exp(-t / 60)), "gpu_util": 99} for t in range(seconds)
    ]


def test_flags_are_counted_by_kind_and_a_power_cap_is_not_thermal(project):
    masks = [0x4, 0x4, 0x8, 0x20, 0x48, 0x44, 0x64, 0x1]
    run = record(project.data, [{"time": t / 2, "clock_reasons": mask} for t, mask in enumerate(masks)])
    counts = run.thermal_flags, run.hardware_thermal_flags, run.software_thermal_flags, run.power_cap_flags
    assert counts == (4, 3, 2, 4)
    assert (run.time_throttled.number, run.time_throttled.approximate) == (2, True)


def test_time_throttled_is_the_counters_growth_with_overlap_counted_once(project):
    steps = [(0, 5e6, 9e6), (0, 5e6, 9.2e6), (0, 5e6, 9.2e6), (0x60, 5.3e6, 9.5e6), (0, 5.4e6, 9.5e6)]
    rows = [
        {"time": t, "clock_reasons": mask, "sw_thermal_counter": soft, "hw_thermal_counter": hard}
        for t, (mask, soft, hard) in enumerate(steps)
    ]
    run = record(project.data, rows)
    assert (run.time_throttled.number, run.unsampled_slowdowns) == (pytest.approx(0.6), 1)


def test_the_plateau_ignores_spikes_the_climb_and_an_idle_tail(project):
    rows = warming(600) + [{"time": t, "gpu_temp": 40, "gpu_util": 0} for t in range(600, 1500)]
    rows[500]["gpu_temp"] = 83
    run = record(project.data, rows)
    assert (run.plateau_temp, run.gpu_temp.max) == (80, 83)


@pytest.mark.parametrize(("seconds", "word"), [(140, "still rising"), (100, "too short")])
def test_a_run_that_never_settled_has_no_plateau(project, seconds, word):
    assert record(project.data, warming(seconds)).plateau_temp.gap.word == word


def test_warm_up_is_left_out_but_the_sample_that_stopped_a_run_is_in(project):
    rows = [{"time": t, "gpu_temp": temp} for t, temp in enumerate([90, 70, 71, 72, 83])]
    assert record(project.data, rows, [(1, 3, 10)]).gpu_temp.max == 72
    assert record(project.data, rows, [(1, 3, 10)], status="stopped").gpu_temp.max == 83


def test_a_slower_poll_misses_the_spike_between_its_looks(project):
    rows = [{"time": t / 2, "gpu_temp": 80, "clock_reasons": 0} for t in range(200)]
    for row in rows[50:54]:
        row |= {"gpu_temp": 83, "clock_reasons": 0x40}
    run = record(project.data, rows)
    slow, lucky = ViewedRun(run, poll_ms=20_000), ViewedRun(run, poll_ms=5000)
    assert (slow.gpu_temp.n, slow.gpu_temp.max, slow.thermal_flags, slow.flag_chance) == (5, 80, 0, 10)
    assert (lucky.gpu_temp.max, lucky.thermal_flags, run.thermal_flags) == (83, 1, 4)
    assert slow.repeats[0].gpu_temp.max == 80
    assert slow.time_throttled.missing


@given(st.lists(st.booleans(), min_size=2, max_size=60), st.integers(1, 25))
def test_the_chance_of_seeing_a_flag_is_the_share_of_starts_that_see_one(flags, step):
    reasons = Series(list(range(0, 500 * len(flags), 500)), [0x40 * flag for flag in flags])
    lucky = sum(any(flags[start::step]) for start in range(step))
    assert heat.flag_chance([reasons], 500 * step) == pytest.approx(lucky / step)


@pytest.mark.parametrize(("floor", "slows"), [(0, True), (620, False)])
def test_the_simulated_card_spikes_into_slowdown_only_on_default_cooling(floor, slows):
    def soak():
        card = Card(0, Design(seed=3), Model())
        return [card.advance(0.5, 8, floor) or card.sample() for _ in range(3600)]

    samples = soak()
    assert samples == soak()
    assert any(sample["clock_reasons"] & 0x60 for sample in samples) == slows
    assert (max(sample["gpu_temp"] for sample in samples) >= 83) == slows
