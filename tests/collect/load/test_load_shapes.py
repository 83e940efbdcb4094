import threading
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from multiprocessing import get_context

import numpy as np
import pytest
from scipy import stats

from benchtrail.collect.load.shard import Shard
from benchtrail.collect.load.worker import work
from benchtrail.collect.load.workload import Workload
from benchtrail.collect.target import Target
from benchtrail.collect.wire.call import clock


def shard(url="http://127.0.0.1:1", index=0, count=1, **keys):
    settings = Workload(**keys).levels()[0].settings
    return Shard(Target(url, "mock"), settings, 1, clock(), index=index, count=count)


def test_more_than_a_hundred_streams_are_really_in_flight(serve, load):
    mock, most = serve(), []
    complete = mock.complete

    def counting(body, limit):
        most.append(mock.active + 1)
        mock.slowdown = 600 if limit > 1 else 1
        return complete(body, limit)

    mock.complete = counting
    result = load(mock, concurrency=150, requests=150, output_tokens=2)
    assert max(most) == result.run.fact("observed.client.peak_in_flight") == 150


def test_too_few_requests_for_the_concurrency_are_a_finding(serve, load):
    assert load(serve(), concurrency=8).codes == {"concurrency_not_reached"}


def test_warm_up_is_recorded_and_left_out(serve, load):
    result = load(serve(), warmup=3)
    assert ([line["phase"] for line in result.lines], result.run.ttft.n) == (["warmup"] * 3 + ["load"] * 4, 4)


def test_a_constant_rate_keeps_its_schedule_for_its_duration(serve, load):
    result = load(serve(ttft=60), rate=50, arrivals="constant", duration=0.4, api="ollama")
    assert np.diff([line["scheduled"] for line in result.load]).tolist() == [20_000] * 19
    assert result.run.queue.min >= 0 and result.run.fact("observed.client.peak_in_flight") > 1


def test_poisson_gaps_are_exponential_and_workers_share_one_schedule():
    whole = list(islice(shard(rate=10).arrivals(), 3000))
    assert stats.kstest(np.diff(whole) / 1e6, "expon", args=(0, 0.1)).pvalue > 0.01
    parts = (islice(shard(rate=10, index=index, count=3).arrivals(), 1000) for index in range(3))
    assert sorted(due for part in parts for due in part) == whole


def test_behind_a_cap_latency_from_the_schedule_shows_the_wait_and_the_slo_is_judged_by_it(serve, load):
    keys = {"rate": 1000, "arrivals": "constant", "concurrency": 1, "requests": 12, "output_tokens": 1}
    result = load(serve(ttft=50), **keys, slo="ttft < 500 ms")
    assert result.run.ttft_from_schedule.max.number >= 12 * 50 - 11
    assert result.run.ttft.min < "200 ms" and {"rate_capped", "slo_missed"} <= result.codes


def test_workers_send_the_same_requests_as_one_process(serve, load):
    mock, sent = serve(gap=5), []
    for workers in (1, 2):
        result = load(mock, workers=workers, concurrency=3, requests=9, seed=5, warmup=1)
        sent.append(sorted(body["messages"][0]["content"] for body in mock.bodies[-10:]))
        assert [line["id"] for line in result.load] == list(range(1, 10))
    assert sent[0] == sent[1] and result.run.fact("observed.client.workers") == 2


def test_a_worker_runs_under_any_executor(serve):
    url = serve().url
    shards = [
        shard(url, index, 2, concurrency=2, requests=6, warmup=0, output_tokens=2) for index in range(2)
    ]
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        records = [record for outcome in executor.map(work, shards) for record in outcome.records]
    assert sorted((record.request.id, record.request.error) for record in records) == [
        (n, None) for n in range(6)
    ]


@pytest.mark.parametrize(
    "keys", [{}, {"workers": 2}, {"transport": "httpx"}], ids=["tuned", "workers", "httpx"]
)
def test_stopping_cancels_what_is_in_flight(serve, load, keys):
    mock, stop = serve(gap=5), threading.Event()

    def stop_once_busy():
        while mock.active < 2:
            time.sleep(0.005)
        stop.set()

    threading.Thread(target=stop_once_busy, daemon=True).start()
    result = load(mock, stop, concurrency=2, output_tokens=100_000, **keys)
    assert (result.status, result.run.errors) == ("stopped", 0)
    assert [line["phase"] for line in result.lines] == ["cancelled"] * 2
