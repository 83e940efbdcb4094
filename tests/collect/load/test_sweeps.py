import re

import numpy as np
import pytest

from benchtrail.errors import CheckFailed
from benchtrail.runs import Store
from benchtrail.runs.queries import sweeps

SLOS = {"slo": ["ttft.p50 < 500 ms", "ttft.p95 < 1 s"]}


def table(project, throughputs):
    rows = "".join(f"{level},{rate}\n" for level, rate in throughputs.items())
    project.write("data/t/tables/sweep.csv", f"concurrency,output_throughput [tok/s]\n{rows}")
    return Store(project.data).runs("t")


def test_the_knee_is_the_first_level_within_a_tenth_of_the_highest_throughput(project):
    sweep = table(project, {1: 59.4, 2: 105.9, 4: 181.0, 8: 287.8, 16: 384.9, 32: 407.1})
    assert (sweeps.knee(sweep).text, sweeps.knee(sweep, share=0.7).text) == ("16", "8")
    assert sweep.one(concurrency=sweeps.knee(sweep)).output_throughput == 384.9


@pytest.mark.parametrize("throughputs", [{1: 10, 2: 20, 4: 39}, {92: 92, 96: 96, 100: 100}])
def test_a_sweep_that_still_rises_has_no_knee(project, throughputs):
    assert sweeps.knee(table(project, throughputs)).gap.word == "still rising"


def test_goodput_counts_the_requests_within_the_outermost_limit(project):
    project.add_run([100, 700, 1200, 1500], settings=SLOS)
    assert Store(project.data).run("s").goodput.number == pytest.approx(2 / (3.5 + 4 * 0.1))


def test_throughput_over_time_has_the_runs_mean_and_the_best_seconds_peak(project):
    # Ten requests of 10 tokens within the first second, and then one that takes two seconds.
    project.add_run([0.5] * 9 + [0.4, 2000.1], gap=11, tokens=10)
    run = Store(project.data).run("s")
    seconds = (9 * 0.5 + 0.4 + 2000.1 + 11 * 99) / 1000
    assert run.throughput_over_time.mean.number == pytest.approx(110 / seconds)
    assert run.peak_throughput.number == pytest.approx(100 / (seconds / 3))


def test_the_highest_level_is_the_last_before_one_fails(project):
    for level, ttft in {1: 100, 2: 499, 4: 500, 8: 100}.items():
        project.add_run([ttft] * 20, concurrency=level, settings=SLOS)
    sweep = Store(project.data).runs("s")
    assert [sweeps.meets(run).number for run in sweep] == [1, 1, 0, 1]
    assert (sweeps.highest_passing(sweep), sweeps.highest_passing(sweep, "ttft.p50 <= 0.5 s")) == (2, 8)
    assert sweeps.highest_passing(sweep, "ttft < 50 ms").gap.word == "none"
    with pytest.raises(CheckFailed, match="needs 100 samples"):
        sweeps.highest_passing(sweep, "ttft.p99 < 1 s").require()


def test_each_level_is_judged_by_its_records(project, serve):
    url = serve(slots=4, ttft=5, gap=2).url
    load = ["--concurrency", "1,4,16,32", "--output-tokens", 4, "--requests", 100]
    slos = ["--slo", "ttft.p50 < 500 ms", "--slo", "ttft.p99 < 1 s"]
    printed = project.cli("run", "--url", url, *load, *slos, "--no-guards").stdout

    sweep = Store(project.data).runs("quick")
    assert [run.concurrency for run in sweep] == [1, 4, 16, 32]
    for run in sweep:
        lines = [line for line in run.stored[0].lines("requests.jsonl") if line["phase"] == "load"]
        p50, p99 = np.percentile([(line["first"] - line["sent"]) / 1000 for line in lines], [50, 99])
        verdict = "pass" if p50 < 500 and p99 < 1000 else "fail"
        assert re.search(rf"SLOs by concurrency:[^.]* {run.concurrency} {verdict}", printed)


def test_a_page_names_the_knee_and_the_highest_level_and_verifies(project):
    # A measured sweep's knee would move with the load on this machine. These give 55, 110, 100 and 18 tok/s.
    for level, (ttft, tokens) in {1: (100, 11), 4: (100, 22), 16: (100, 20), 32: (1100, 22)}.items():
        keys = {"study": "quick", "concurrency": level, "settings": SLOS}
        project.add_run([ttft] * 20, tokens=tokens, gap=100 / (tokens - 1), **keys)
    project.build("""
        # Load

        {% set sweep = runs("quick") %}
        The knee is at {{ knee(sweep) }} streams, and the SLOs hold up to {{ highest_level(sweep) }}.
        One user {{ claim("is served well", meets_slo(sweep[0]), above=0) }}.

        {{ slo_table(sweep) }}
        {{ throughput_over_time(sweep) }}
    """)
    shown = {value["formula"]["op"]: value["text"] for value in project.trail()}
    assert (shown["knee"], shown["highest_passing"]) == ("4", "16")
    project.cli("verify", "site")
