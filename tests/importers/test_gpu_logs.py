"""nvidia-smi logs, alone and with the results that they belong to."""

from datetime import UTC, datetime, timedelta

import pytest
from pytest import approx

from support.result_files import FILES, codes, figures, gpu_log, imported, lines, sglang, stored_bytes, vllm

NOON = datetime(2026, 3, 1, 12)
# The two benchmarks of guidellm.json run from 10.3 to 16.9 s after this, and from about 27 to 34 s.
GUIDELLM = datetime.fromtimestamp(1798199860, UTC).replace(tzinfo=None)
UUID = "GPU-0a1b2c3d-1111-2222-3333-44445555666"
LOG = """\
timestamp, index, name, serial, temperature.gpu, power.draw [W], memory.used [MiB], clocks_event_reasons.active
2026/03/01 12:00:00.000, 0, Card, 132000111, 60, 100.50 W, 1474 MiB, 0x0000000000000004
2026/03/01 12:00:00.004, 1, Card, 132000222, 70, [N/A], 2000 MiB, 0x0000000000000020
2026/03/01 12:00:01.000, 0, Card, 132000111, 62, 99.50 W, [Unknown Error], 0x0000000000000000
2026/03/01 12:00:01.004, 1, Card, 132000222, 84, N/A, 2000 MiB, 0x0000000000000048
"""
FORMS = {
    "as written": LOG,
    "nounits": LOG.replace(" W,", ",").replace(" MiB,", ","),
    "old names": LOG.replace("clocks_event", "clocks_throttle"),
    "instant power": LOG.replace("power.draw", "power.draw.instant"),
    "from a spreadsheet": "GPU log\r\n"
    + LOG.replace(", ", ";").replace(".50 W", ",5").replace("/03/", "-03-"),
    "restarted": LOG.replace(
        "\n2026/03/01 12:00:01.000", f"\n{LOG.splitlines()[0]}\n2026/03/01 12:00:01.000"
    ),
    "no index": LOG.replace("index", "pstate").replace("serial", "pci.device"),
    "uuid": LOG.replace("index", "pstate").replace("serial", "uuid").replace("132000", UUID),
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_a_log_of_two_gpus_reads_the_same_in_every_form(project, text):
    (run,) = imported(project, text)
    found = figures(run)
    assert (found["gpu_temp.mean"], found["gpu_power.mean"], found["gpu_memory.n"]) == (69, 100, 3)
    assert found["thermal_flags"] == 2, "a power cap is not thermal"
    rows = next(project.data.rglob("telemetry.csv")).read_text().splitlines()[1:]
    assert [row.split(",")[:2] for row in rows] == [
        ["0", "0"],
        ["4000", "1"],
        ["1000000", "0"],
        ["1004000", "1"],
    ]


def test_serials_are_not_stored(project):
    imported(project, LOG)
    assert not any(b"132000" in data for data in stored_bytes(project).values() if data)


def test_single_flags_count_and_a_log_without_times_is_only_samples(project):
    text = "temperature.gpu, clocks_throttle_reasons.sw_thermal_slowdown\n70, Not Active\n85, Active\n"
    found = figures(imported(project, text)[0])
    assert (found["gpu_temp.max"], found["thermal_flags"], found.get("duration")) == (85, 1, None)


def test_a_log_with_no_header_needs_its_fields_named(project):
    path = project.write("gpu.csv", gpu_log(NOON, [50, 52], header=False))
    assert "--fields" in project.cli("import", path, exit_code=2).stderr
    assert "3 columns" in project.cli("import", path, "--fields", "timestamp,power.draw", exit_code=2).stderr
    wrong = project.cli("import", path, "--fields", "timestamp,temperature,power.draw", exit_code=2)
    assert 'Did you mean "temperature.gpu"' in wrong.stderr
    swapped = project.cli("import", path, "--fields", "timestamp,power.draw,temperature.gpu", exit_code=2)
    assert '"100.00 W" under "temperature.gpu"' in swapped.stderr
    (run,) = imported(project, path, "--fields", "timestamp,temperature.gpu,power.draw")
    assert figures(run)["gpu_temp.mean"] == 51


def test_each_result_takes_the_part_of_the_log_in_which_it_ran(project):
    log = project.write("gpu.csv", gpu_log(NOON, range(120)))
    results = lines(vllm(max_concurrency=1, date="20260301-120030"), vllm(date="20260301-120130"))
    spans = [(x["gpu_temp.min"], x["gpu_temp.max"]) for x in map(figures, imported(project, results, log))]
    assert spans == [(10, 30), (70, 90)]


def test_the_only_zone_that_fits_is_taken_and_said(project):
    log = project.write("gpu.csv", gpu_log(GUIDELLM + timedelta(hours=-9.25), range(60)))
    one, _ = imported(project, FILES / "guidellm.json", log)
    found = figures(one)
    assert (found["gpu_temp.min"], found["gpu_temp.max"]) == (11, 16)
    assert found["energy_per_1k_tokens"] == approx(100 * found["duration"] / 128 * 1000)
    assert "UTC-09:15" in one["findings"][0]["message"]


def test_a_log_that_fits_in_several_zones_asks_which(project):
    start = GUIDELLM + timedelta(hours=-11.75)
    log = project.write("gpu.csv", gpu_log(start, [40] * 600 + [80] * 600))
    assert "--timezone" in project.cli("import", FILES / "guidellm.json", log, exit_code=2).stderr
    one, _ = imported(project, FILES / "guidellm.json", log, "--timezone", "-11:30")
    assert (figures(one)["gpu_temp.mean"], one["findings"]) == (80, [])


def test_a_log_from_another_time_is_a_run_of_its_own(project):
    log = project.write("gpu.csv", gpu_log(NOON + timedelta(days=1), [50, 52]))
    runs = imported(project, vllm(), log)
    assert sorted(("requests" in run["metrics"], "gpu_temp.max" in run["metrics"]) for run in runs) == [
        (False, True),
        (True, False),
    ]


def test_a_lone_result_without_times_takes_the_whole_log_and_says_so(project):
    (run,) = imported(project, sglang(), project.write("gpu.csv", gpu_log(NOON, [50, 52])))
    assert (figures(run)["gpu_temp.mean"], codes(run)) == (51, {"log_not_aligned"})


def test_a_log_that_comes_later_completes_the_result(project):
    imported(project, vllm())
    log = project.write("gpu.csv", gpu_log(NOON, [60] * 90))
    (run,) = imported(project, vllm(), log)
    assert figures(run)["gpu_temp.max"] == 60
    assert imported(project, log) == [run]
