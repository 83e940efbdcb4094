"""vLLM's and SGLang's results, against NumPy."""

import numpy as np
import pytest
from pytest import approx

from support.result_files import ARRAYS, codes, figures, imported, lines, sglang, vllm


def test_a_summary_gives_only_the_statistics_that_it_holds(project):
    result = vllm(request_goodput=None)
    (run,) = imported(project, result)
    found = figures(run)
    assert run["labels"] == {"study": "s", "profile": "model-8b", "model": "org/model-8b", "concurrency": 8}
    assert (run["origin"], run["status"], run["findings"]) == ("imported", "ok", [])
    assert found["ttft.p50"] == result["median_ttft_ms"]
    assert found["tpot.p99"] == result["p99_tpot_ms"]
    assert found["chunk_gap.mean"] == result["mean_itl_ms"]
    assert found["output_throughput"] == approx(result["output_throughput"], rel=1e-12)
    assert run["metrics"]["output_throughput"]["n"] == 120
    assert not {"ttft.p90", "ttft.max", "decode_rate.p50", "goodput"} & found.keys()


def test_a_summary_of_few_requests_has_its_percentiles_withheld(project):
    found = figures(imported(project, vllm(count=8))[0])
    assert (found["ttft.p50"], found["ttft.p99"], found.get("chunk_gap.p99")) == (None, None, None)
    assert found["ttft.mean"] > 0


def test_a_zero_that_stands_for_none_is_missing(project):
    (run,) = imported(project, vllm(mean_tpot_ms=0, median_tpot_ms=0.0, std_tpot_ms=0, p99_tpot_ms=0))
    assert not [name for name in run["metrics"] if name.startswith("tpot")]


@pytest.mark.parametrize("detailed", [False, True])
def test_a_run_of_empty_replies_has_failed(project, detailed):
    (run,) = imported(project, vllm(count=5, empty=5, detailed=detailed))
    found = figures(run)
    assert (run["status"], found["requests"], found["errors"]) == ("failed", 0, 5)
    assert found.get("output_throughput") is None


def test_records_that_agree_with_their_summary_give_it_back_and_no_finding(project):
    result = vllm(detailed=True)
    (run,) = imported(project, result)
    found = figures(run)
    assert run["findings"] == []
    for ours, theirs in (("ttft", "ttft"), ("tpot", "tpot"), ("chunk_gap", "itl")):
        assert found[f"{ours}.p99"] == approx(result[f"p99_{theirs}_ms"], abs=0.001)
    assert found["ttft.p90"] == approx(np.percentile(result["ttfts"], 90) * 1000, abs=0.001)
    assert (found["duration"], found["total_throughput"]) == approx((20, result["total_token_throughput"]))


def test_empty_replies_fail_and_the_summary_that_counted_them_is_flagged(project):
    result = vllm(empty=40, detailed=True)
    (run,) = imported(project, result)
    found = figures(run)
    assert (found["requests"], found["errors"], found["request_rate"]) == (80, 40, 4)
    assert found["ttft.p50"] == approx(np.median(result["ttfts"][40:]) * 1000, abs=0.001)
    assert codes(run) == {"empty_replies", "summary_differs"}
    assert f"{result['median_ttft_ms']:.2f} ms there" in run["findings"][1]["message"]


def test_a_part_of_the_records_is_never_divided_by_the_whole_duration(project):
    result = vllm(detailed=True)
    (run,) = imported(project, result | {name: result[name][:30] for name in ARRAYS})
    found = figures(run)
    assert (found["requests"], found["request_rate"]) == (30, None)
    assert found["output_throughput"] == approx(result["output_throughput"])
    assert "partial_records" in codes(run)


def test_new_keys_give_start_times_latencies_and_errors(project):
    result = vllm(
        count=3, detailed=True, completed=2, failed=1, endpoint_type="openai", label="fp8", gpu="H100"
    )
    result |= {"start_times": [9000.0, 9001.0, 9002.5], "latencies": [1.0, 2.0, 0.0], "request_rate": 2.0}
    result["errors"][2] = 'Traceback:\n  File "/home/ann/x.py"\nCannot connect to host box.corp:80\n'
    (run,) = imported(project, result)
    assert figures(run)["e2e.mean"] == 1500
    assert [run["labels"][name] for name in ("profile", "gpu", "rate")] == ["fp8", "H100", 2]
    last = next(project.data.rglob("requests.jsonl")).read_text().splitlines()[-1]
    assert '"sent":2500000' in last and '"error":"Cannot connect to host HOST:80"' in last


def test_sglang_gives_a_run_for_each_line(project):
    results = [sglang(max_concurrency=1), sglang(max_concurrency=4, detailed=True, seed=1)]
    first, second = imported(project, lines(*results))
    assert [first["labels"].get(name) for name in ("profile", "workload", "rate")] == [
        "tiny",
        "in50-out12",
        None,
    ]
    assert figures(first)["e2e.p50"] == 640
    assert figures(first)["total_throughput"] == approx(results[0]["total_throughput"])
    assert "errors" not in first["metrics"]
    assert figures(second)["ttft.max"] == approx(max(results[1]["ttfts"]) * 1000, abs=0.001)


def test_metadata_may_have_any_name(project):
    (run,) = imported(project, vllm(self="yes"))
    assert run["labels"]["self"] == "yes"
