import csv
import math
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchtrail.analysis.readers.telemetry.telemetry_file import Series
from benchtrail.analysis.values.evaluate import Evaluator
from benchtrail.report.figures.timeline import timeline_data
from support.hardware import record
from support.project import Project

SAMPLES = 33_391
FLAGGED = random.Random(1).sample(range(5000, SAMPLES), 29)
PAGE = """
{% set long = run("s", profile="long") %}{% set pair = run("s", profile="pair") %}
{{ timeline(long, poll=20) }}

{{ timeline(run("s", profile="throttled")) }}

{{ timeline(pair, limit=given(75, "°C", "a limit of our own")) }}

{{ soak_summary(pair) }}

{{ soak_summary(runs("s", profile=["long", "pair"])) }}

{{ slower_polls(long, [20, given(1, "min", "a slow look")]) }}

{{ polled(long, every=20).gpu_temp.max }} and {{ on_gpu(pair, 1).gpu_temp.max }}
"""


def campaign(flagged):
    noise = random.Random(0)
    rows = [
        {
            "time": n / 2,
            "gpu_temp": round(80 - 45 * math.exp(-n / 400) - noise.random() * 2),
            "clock_reasons": 4,
        }
        | {"gpu_power": round(noise.uniform(150, 180), 2), "gpu_clock": noise.randrange(2500, 2800)}
        for n in range(SAMPLES)
    ]
    for rank, n in enumerate(flagged):
        rows[n] |= {"gpu_temp": 84 if rank == 7 else 83, "clock_reasons": 0x20 if rank % 15 == 1 else 0x40}
    return rows


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("timeline"))
    requests = [(n, min(n + 100, (SAMPLES - 1) / 2), 6000 + n % 700) for n in range(0, SAMPLES // 2, 100)]
    changes = [
        {"time": t, "gpu": "", "airflow_change": lfm} for t, lfm in ((900, 500), (4000, 620), (9000, 0))
    ]
    host = {"gpus": [{"index": 0, "slowdown_temp": 83}]}
    record(project.data, campaign(FLAGGED) + changes, requests, host=host, profile="long")
    record(project.data, campaign(range(3000, SAMPLES, 2)), requests, profile="throttled")
    # As a log from another tool has it: two cards, few columns and no requests.
    pair = [{"time": t, "gpu": gpu, "gpu_temp": 60 + 10 * gpu} for t in range(0, 500, 5) for gpu in (0, 1)]
    record(project.data, pair, profile="pair")
    record(project.data, [{"time": 0, "gpu_temp": 90}], status="stopped", profile="stopped")
    project.build(PAGE)
    project.figures = re.findall(r'<figure class="bt-block bt-figure".*?</figure>', project.html(), re.S)
    return project


def wide(figure):
    return figure.partition("bt-wide")[2].partition("</svg>")[0]


def download(site, figure):
    return list(
        csv.DictReader((site.site / re.search(r'href="([^"]+\.csv)"', figure)[1]).read_text().splitlines())
    )


def test_a_long_timeline_keeps_every_flagged_sample_and_its_peak_in_under_150_kb(site):
    figure = site.figures[0]
    assert len(figure.encode()) < 150_000
    hardware, software = (wide(figure).count(f'fill="var(--bt-series-{slot})"') for slot in (2, 4))
    assert (hardware, software) == (27, 2)
    rows = download(site, figure)
    assert sorted(float(row["time [s]"]) * 2 for row in rows if "flag" in row["series"]) == sorted(FLAGGED)
    assert max(float(row["value"]) for row in rows if row["series"] == "GPU temperature (°C)") == 84
    assert "peak: 84" in wide(figure)


def test_a_card_that_throttled_throughout_still_fits_and_the_download_has_every_flag(site):
    assert len(site.figures[1].encode()) < 150_000
    assert sum("flag" in row["series"] for row in download(site, site.figures[1])) == len(
        range(3000, SAMPLES, 2)
    )


def test_the_limit_and_the_airflow_changes_are_marked(site):
    texts = re.findall(r"<text[^>]*>([^<]+)", wide(site.figures[0]).replace("\xa0", " "))
    assert {"Slowdown 83 °C", "500 LFM", "620 LFM", "automatic", "Output throughput (tok/s)"} <= set(texts)
    drawing = wide(site.figures[0]).replace("\xa0", " ")
    links = re.findall(r'class="bt-label".*?>([^<]+)</text>.*?<title>[^<]*?: ([^<]*?) · ', drawing)
    assert set(links) == {("Slowdown 83 °C", "83 °C"), ("500 LFM", "500 LFM"), ("620 LFM", "620 LFM")}


def test_throughput_adds_up_to_the_tokens_that_came(site):
    rates = [float(row["value"]) for row in download(site, site.figures[0]) if "throughput" in row["series"]]
    tokens = sum(6000 + n % 700 for n in range(0, SAMPLES // 2, 100))
    assert sum(rates) / len(rates) == pytest.approx(tokens / (SAMPLES / 2), rel=0.002)


def test_several_gpus_get_a_line_and_a_column_each(site):
    assert re.findall(r'<li data-slot="\d">([^<]+)', site.figures[2]) == ["GPU 0", "GPU 1"]
    found = {value["formula"].get("name"): value["value"] for value in site.trail()}
    assert (found["plateau_temp@gpu0"], found["plateau_temp@gpu1"], found["gpu_temp@gpu1.max"]) == (
        60,
        70,
        70,
    )


def test_every_number_is_recomputed_from_the_published_files(site):
    evaluator = Evaluator(lambda path: (site.site / path).read_bytes())
    values = site.trail()
    assert [evaluator.evaluate(value["formula"]).number for value in values] == [v["value"] for v in values]
    found = {value["formula"].get("name"): value["value"] for value in values}
    assert found["thermal_flags@20000ms"] == sum(n % 40 == 0 for n in FLAGGED)
    assert found["gpu_temp@60000ms.n"] == math.ceil(SAMPLES / 120)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ('timeline(run("s", profile="stopped"))', "allow_failed"),
        ('timeline(runs("s"))', "one is needed"),
        ('timeline(run("s", profile="cpu"))', "no telemetry"),
        ('timeline(run("s", profile="gpu"), ["gpu_tmp"])', 'Did you mean "gpu_temp"'),
        ('timeline(run("s", profile="gpu"), "gpu_fan")', "no samples of gpu_fan"),
        ('timeline(run("s", profile="gpu"), limit=83)', "given(83"),
        ('soak_summary(run("s", profile="cpu"))', "no GPU telemetry"),
        ('polled(run("s", profile="gpu"), every=0).gpu_temp.max', "every=20"),
        ('on_gpu(run("s", profile="gpu"), 3).gpu_temp.max', "It has 0"),
    ],
)
def test_a_wrong_call_says_what_to_do(project, call, message):
    project.add_run([10], profile="cpu")
    record(project.data, [{"time": 0, "gpu_temp": 50}], profile="gpu")
    record(project.data, [{"time": 0, "gpu_temp": 90}], status="stopped", profile="stopped")
    assert message in project.build("{{ " + call + " }}", exit_code=1).stderr


@given(st.lists(st.integers(0, 100), min_size=1, max_size=400), st.integers(1, 20))
def test_thinning_keeps_the_extremes_and_the_ends_and_invents_nothing(values, buckets):
    series = Series(list(range(len(values))), values)
    thin = timeline_data.thinned(series, (0, len(values) - 1), buckets)
    assert set(thin) <= set(series)
    assert len(thin) <= 2 * buckets + 2
    assert (min(thin.values), max(thin.values), thin.values[-1]) == (min(values), max(values), values[-1])


def test_no_line_is_drawn_across_a_hole_in_the_recording():
    times = [*range(50), *range(200, 250)]
    parts = timeline_data.stretches(Series(times, [1] * 100), (0, 249), 100)
    assert [(part.times[0], part.times[-1]) for part in parts] == [(0, 49), (200, 249)]
