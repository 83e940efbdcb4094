"""Only like results pool, and failed requests are counted wherever a file tells of them."""

import json

import numpy as np
import pytest

from benchtrail.importers import kinds
from benchtrail.runs import Store
from support.result_files import FILES, figures, imported, lines, sglang, vllm
from support.rules import assert_doubted, assert_sound


def with_prompts(lengths, seed=0, detailed=True):
    result = vllm(count=len(lengths), seed=seed, detailed=detailed, total_input_tokens=sum(lengths))
    return result | {"input_lens": lengths} if detailed else result


def import_all(project, results, *flags):
    files = [project.write(f"r{number}.json", lines(result)) for number, result in enumerate(results)]
    return project.cli("import", *files, "--study", "s", "--repeats", *flags).stderr


def pools(project, label):
    return {run.labels.get(label): len(run.stored) for run in Store(project.data).runs("s")}


@pytest.mark.parametrize("detailed", [True, False])
def test_short_and_long_prompts_pool_each_with_their_like(project, detailed):
    lengths = enumerate([128, 8000, 128, 8000])
    said = import_all(project, [with_prompts([tokens] * 50, seed, detailed) for seed, tokens in lengths])
    assert "r1.json is not pooled with" in said and "8000, against 128" in said
    assert pools(project, "prompt_length") == {"128": 2, "8000": 2}
    assert "Warning" not in project.cli("show").stderr


@pytest.mark.parametrize("flags", [["--repeats"], ["--label", "repeat={}"]])
def test_a_later_import_joins_only_its_like(project, flags):
    for number, tokens in enumerate([128, 8000, 8000, 128], 1):
        imported(project, with_prompts([tokens] * 50, number), *(flag.format(number) for flag in flags))
    assert pools(project, "prompt_length") == {None: 2, "8000": 2}


@pytest.mark.parametrize("detailed", [True, False])
@pytest.mark.parametrize("count", [10, 200])
def test_samples_of_one_data_set_pool(project, detailed, count):
    random = np.random.default_rng(1)
    samples = [(4 + random.exponential(220, count)).astype(int).tolist() for _ in range(6)]
    import_all(project, [with_prompts(lengths, seed, detailed) for seed, lengths in enumerate(samples)])
    assert assert_sound(project, '{{ run("s").requests.bare }}') == [f"{6 * count:,}"]


def hyperfine(command):
    return {"results": [{"command": command, "mean": 1.0, "times": [1.0, 1.0]}]}


@pytest.mark.parametrize(
    ("results", "given", "label", "expected"),
    [
        ([vllm(), vllm(total_output_tokens=60_000)], "gpu=a", "output_length", "500"),
        ([vllm(), vllm(model_id="org/model-70b")], "model=m", "file_model", "model-70b"),
        ([vllm(request_rate=2), vllm(request_rate=50)], "rate=2", "file_rate", "50"),
        ([hyperfine("sleep 1"), hyperfine("make all")], "gpu=a", "command", "make all"),
    ],
)
def test_a_label_that_hides_a_difference_does_not_make_repeats(project, results, given, label, expected):
    import_all(project, results, "--label", "profile=p", "--label", given)
    assert list(pools(project, label).values()) == [1, 1]
    assert expected in pools(project, label)


def test_two_tools_results_are_no_repeats(project):
    labels = ["--label=profile=p", "--label=model=m", "--label=workload=w"]
    other = sglang() | {"backend": "vllm", "server_info": {}}
    import_all(project, [vllm(), other], *labels)
    assert pools(project, "tool") == {"vllm": 1, "sglang": 1}


@pytest.mark.parametrize("detailed", [True, False])
def test_unlike_imports_that_are_stored_as_repeats_are_doubted(project, monkeypatch, detailed):
    monkeypatch.setattr(kinds, "mismatch", lambda first, second: None)
    import_all(project, [with_prompts([tokens] * 50, detailed=detailed) for tokens in (128, 8000)])
    page = '{{ run("s").output_throughput }}'
    assert_doubted(project, page, "prompt_tokens.mean is 128 in one and 8000 in the other")


def test_imported_levels_with_unlike_prompts_are_no_sweep(project):
    imported(project, with_prompts([128] * 50) | {"max_concurrency": 1})
    imported(project, with_prompts([8000] * 50))
    assert_doubted(project, '{{ table(runs("s"), ["ttft.p50"]) }}', "128 here and 8000 there")


def only_survivors():
    return vllm(count=25, detailed=True, num_prompts=100)


def aiperf_summary():
    summary = json.loads(next((FILES / "aiperf").glob("*.json")).read_text())
    return summary | {"request_count": {"avg": 25}, "error_summary": [{"count": 70}, {"count": 5}]}


@pytest.mark.parametrize(
    "result",
    [
        vllm(count=25, num_prompts=100),
        vllm(count=25, num_prompts=None, failed=75),
        vllm(count=100, empty=75, detailed=True),
        only_survivors(),
        vllm(count=100, detailed=True, completed=25),
        sglang(count=100, empty=75, detailed=True, completed=25),
        aiperf_summary(),
    ],
    ids=["num_prompts", "failed", "empty", "only survivors", "unmarked", "sglang", "aiperf"],
)
def test_a_high_error_rate_is_counted_and_warned_of(project, result):
    said = project.cli("import", project.write("r.json", lines(result))).stderr
    assert "Warning: 75.0 % of the requests" in said
    (run,) = project.show()
    assert [figures(run)[name] for name in ("requests", "errors", "error_rate")] == [25, 75, 75]


def test_one_failure_in_a_hundred_is_no_warning(project):
    said = project.cli("import", project.write("r.json", lines(vllm(count=99, num_prompts=100)))).stderr
    assert "Warning" not in said


def test_a_file_that_does_not_count_failures_says_so(project):
    said = project.cli("import", project.write("r.json", lines(sglang()))).stderr
    assert "does not tell how many requests failed" in said
