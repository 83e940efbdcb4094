"""Real files of guidellm, aiperf, llama-bench and hyperfine, against what each tool printed."""

import csv
import json
import re

import pytest
from pytest import approx

from support.result_files import FILES, codes, figures, imported, lines


def printed(run, expected, decimals):
    return {name: round(figures(run)[name], decimals) for name in expected} == expected


def guidellm():
    return json.loads((FILES / "guidellm.json").read_text())


def test_guidellms_itl_is_our_tpot(project):
    one, four = imported(project, FILES / "guidellm.json")
    assert [four["labels"][name] for name in ("workload", "concurrency")] == ["in32-out16", 4]
    assert printed(
        one, {"ttft.mean": 356.0, "tpot.mean": 30.5, "output_throughput": 19.5, "duration": 6.6}, 1
    )
    assert printed(four, {"ttft.mean": 1159.8, "tpot.mean": 148.8, "total_throughput": 90.7}, 1)
    assert one["findings"] == four["findings"] == []


def test_guidellms_warm_up_and_cancelled_requests_are_left_out(project):
    report = guidellm()
    benchmark = report["benchmarks"][0]
    requests = benchmark["requests"]
    benchmark["start_time"] = requests["successful"][1]["info"]["timings"]["request_start"]
    requests["incomplete"], requests["errored"] = (
        [requests["successful"].pop()],
        [requests["successful"].pop()],
    )
    benchmark["metrics"]["request_totals"] |= {"successful": 5, "errored": 1}
    run = imported(project, report)[0]
    assert (figures(run)["requests"], figures(run)["errors"]) == (5, 1)
    assert figures(run)["ttft.max"] < 645, "the first request, and the slowest, was warm-up"
    assert {"cancelled_requests", "errors"} <= codes(run)


def test_a_sample_of_guidellms_requests_gives_way_to_its_summary(project):
    report = guidellm()
    del report["benchmarks"][0]["requests"]["successful"][2:]
    run = imported(project, report)[0]
    assert printed(run, {"requests": 8, "ttft.mean": 356.0, "tpot.mean": 30.5, "output_throughput": 19.5}, 1)
    assert figures(run)["e2e.mean"] == approx(815, abs=1)
    assert (figures(run)["ttft.p50"], codes(run)) == (None, {"partial_records"})


AIPERF = {"ttft.mean": 2769.82, "ttft.max": 5211.52, "tpot.mean": 327.37, "e2e.mean": 7680.30}
AIPERF |= {
    "decode_rate.mean": 3.30,
    "request_rate": 0.52,
    "requests": 8,
    "goodput": 0,
    "prompt_tokens.mean": 62,
}


@pytest.mark.parametrize("pattern", ["*.jsonl", "*.json", "*"])
def test_aiperfs_records_and_summary_make_one_run_without_warm_up(project, pattern):
    project.cli("import", *(FILES / "aiperf").glob(pattern))
    (run,) = project.show()
    assert [run["labels"][name] for name in ("profile", "workload", "concurrency")] == [
        "smol",
        "in32-out16",
        4,
    ]
    assert printed(run, AIPERF, 2)
    assert figures(run)["chunk_gap.p99"] == approx(1620.229, abs=0.002)
    assert run["findings"] == []


def test_aiperfs_records_supersede_its_summary_and_not_the_other_way(project):
    summary, records = FILES / "aiperf/profile_export_aiperf.json", FILES / "aiperf/profile_export.jsonl"
    imported(project, summary)
    (run,) = imported(project, records)
    assert "prefill_rate.mean" in run["metrics"]
    assert imported(project, summary) == [run]


def test_aiperfs_records_alone_ask_for_labels_and_count_errors(project):
    failure = {
        "metadata": {"request_start_ns": 1798199308643784950},
        "metrics": {},
        "error": {"message": "503"},
    }
    path = project.write("r.jsonl", (FILES / "aiperf/profile_export.jsonl").read_text() + lines(failure))
    assert "--label" in project.cli("import", path).stderr
    assert printed(project.show()[0], {"requests": 8, "errors": 1, "ttft.mean": 2769.82}, 2)


@pytest.mark.parametrize("form", ["json", "jsonl", "csv", "markdown"])
def test_llama_bench_gives_the_rates_that_it_printed(project, form):
    stem = "llama-bench.csv" if form == "csv" else "llama-bench.json"
    text, table = (FILES / stem).read_text(), (FILES / f"{stem}.printed.txt").read_text()
    content = {"jsonl": lambda: lines(*json.loads(text)), "markdown": lambda: f"load: done\n{table}"}
    runs = imported(project, content.get(form, lambda: text)(), name="bench.out")
    found = {
        (run["labels"]["model"], run["labels"]["workload"], run["labels"]["depth"]): figures(run)
        for run in runs
    }
    rows = re.findall(r"\| (llama.*?) +\|.*\| +(\w+)(?: @ d(\d+))? \| +([\d.]+) ±", table)
    assert len(rows) == len(found) == 8
    for model, test, depth, rate in rows:
        metric = "prefill_rate.mean" if test.startswith("pp") else "decode_rate.mean"
        assert found[model, test, int(depth or 0)][metric] == approx(float(rate), abs=0.005)
    assert {(run["labels"]["build"], len(run["findings"])) for run in runs} == {("3c585b3", 0)}


def test_a_llama_bench_setting_that_differs_becomes_a_label(project):
    table = "| model | fa | test | t/s |\n| --- | -: | -: | -: |\n"
    table += "".join(f"| m | {fa} | pp 512+tg 8 | 1{fa}.50 ± 0.00 |\n" for fa in (0, 1))
    runs = imported(project, table)
    assert [(run["labels"]["flash_attn"], figures(run)) for run in runs] == [
        (0, {"combined_rate.mean": 10.5}),
        (1, {"combined_rate.mean": 11.5}),
    ]


def test_hyperfines_scan_keeps_a_profile_for_each_command(project):
    runs = imported(project, FILES / "hyperfine.json")
    found = {run["labels"]["profile"].format(n=run["labels"]["n"]): figures(run) for run in runs}
    assert {run["labels"]["profile"] for run in runs} == {"sleep 0.0{n}", "seq {n}"}
    for row in csv.DictReader((FILES / "hyperfine.printed.csv").read_text().splitlines()):
        for ours, theirs in (
            ("wall_time.mean", "mean"),
            ("wall_time.max", "max"),
            ("user_time.mean", "user"),
        ):
            assert found[row["command"]][ours] == approx(float(row[theirs]) * 1000)


def test_a_command_that_failed_under_hyperfine_is_a_failed_run(project):
    command = {"command": "false", "mean": 0.5, "times": [0.25, 0.75], "exit_codes": [0, 1]}
    (run,) = imported(project, {"results": [command]})
    assert (run["status"], figures(run)["wall_time.mean"]) == ("failed", 500)
