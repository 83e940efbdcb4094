import numpy as np
import pytest
from scipy import stats

from benchtrail.runs import Store
from benchtrail.runs.writer import RunWriter


def test_throughput_counts_ttft_and_decode_rate_does_not(project):
    project.add_run([203] * 4, gap=1000 / 65.2, tokens=128)
    run = Store(project.data).run("s")
    assert run.decode_rate.mean.number == pytest.approx(65.2, rel=1e-6)
    assert run.output_throughput.number == pytest.approx(128 / (0.203 + 127 / 65.2), rel=1e-6)
    assert run.total_throughput.number == pytest.approx(148 / (0.203 + 127 / 65.2), rel=1e-6)
    assert run.prefill_rate.mean.number == pytest.approx(20 / 0.203)
    assert run.chunk_gap.n == 4 * 127


def test_a_reply_in_one_chunk_has_no_tpot(project):
    project.add_run([50, 60], tokens=1)
    assert Store(project.data).run("s").tpot.mean.number is None


@pytest.mark.parametrize(
    ("count", "shown"), [(19, []), (20, ["p50", "p95"]), (99, ["p50", "p95"]), (100, ["p50", "p95", "p99"])]
)
def test_percentiles_are_withheld_until_there_are_enough_samples(project, count, shown):
    project.add_run(range(100, 100 + count))
    metrics = project.show()[0]["metrics"]
    assert [name for name in ("p50", "p95", "p99") if metrics[f"ttft.{name}"]["value"] is not None] == shown
    assert metrics["ttft.p99"]["n"] == count
    assert metrics["ttft.mean"] == {"value": 100 + (count - 1) / 2, "unit": "ms", "n": count}


def test_the_interval_of_one_runs_mean_is_students(project):
    ttfts = [90, 104, 131, 99, 118]
    project.add_run(ttfts)
    interval = Store(project.data).run("s").ttft.mean.interval
    assert (interval.low, interval.high) == pytest.approx(
        stats.t.interval(0.95, 4, np.mean(ttfts), stats.sem(ttfts))
    )
    assert interval.scope == "run"


def test_repeats_pool_their_samples_and_give_an_interval_across_repeats(project):
    repeats = [list(range(100, 110)), list(range(120, 130)), list(range(150, 250, 10))]
    for number, ttfts in enumerate(repeats, 1):
        project.add_run(ttfts, attempt="one", repeat=number)
    run = Store(project.data).run("s")
    assert run.ttft.p90.number == pytest.approx(np.percentile(repeats, 90))
    means = np.mean(repeats, axis=1)
    interval = run.ttft.mean.interval
    assert (interval.low, interval.high) == pytest.approx(
        stats.t.interval(0.95, 2, means.mean(), stats.sem(means))
    )
    assert interval.scope == "repeats"
    assert run.output_throughput.number == pytest.approx(30 * 11 / (np.sum(repeats) / 1000 + 30 * 0.1))
    assert Store(project.data).run("s", repeat=2).ttft.mean == 124.5


def stored(project, *requests):
    """Times are in seconds here."""
    with RunWriter(project.data, {"study": "s"}, "simulated", "one") as run:
        for request in requests:
            times = {
                key: int(request[key] * 1e6) for key in ("sent", "first", "last", "end") if key in request
            }
            run.append("requests.jsonl", [{"output_tokens": 100, **request, **times}])
    return Store(project.data).run("s")


GOOD = {"sent": 1, "first": 2, "last": 5, "end": 9}


@pytest.mark.parametrize(
    ("other", "seconds"),
    [
        ({"sent": 2, "end": 3, "error": "no"}, 4),
        ({"sent": 2, "end": 11, "error": "no"}, 10),
        ({"sent": 2, "first": 3, "last": 7, "end": 11, "error": "no"}, 10),
        ({"sent": 0, "end": 3, "error": "no"}, 5),
        ({"sent": 0, "first": 3, "last": 20, "end": 21, "phase": "warmup"}, 4),
        ({"sent": 2, "end": 30, "error": "cancelled", "phase": "cancelled"}, 4),
    ],
    ids=["fails early", "fails late", "fails mid-reply", "is sent first", "warm-up", "cancelled"],
)
def test_throughput_has_the_tokens_of_successes_over_the_time_of_all_measured_requests(
    project, other, seconds
):
    """A success counts until its last token. A failure counts until it ends, or timing out would look fast."""
    run = stored(project, GOOD, other)
    assert (run.duration.number, run.output_throughput.number) == (seconds, 100 / seconds)
    assert run.request_rate.number == 1 / seconds
    assert run.ttft.samples == [1000]


def test_a_selection_is_a_data_frame(project):
    project.add_run([100, 200], concurrency=16)
    project.add_run([50, 70], concurrency=2)
    frame = Store(project.data).runs("s").frame(["concurrency", "ttft.mean", "ttft.p50"])
    assert frame["concurrency"].tolist() == [2, 16]
    assert frame["ttft.mean"].tolist() == [60, 150]
    assert frame["ttft.p50"].isna().all()


def test_repeats_without_errors_do_not_claim_that_the_error_rate_is_certainly_zero(project):
    for repeat in (1, 2, 3):
        project.add_run([100], attempt="one", repeat=repeat)
    rate = Store(project.data).run("s").error_rate
    assert (rate.number, rate.interval) == (0, None)
