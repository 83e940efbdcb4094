"""Each test is a way in which some server has fooled some benchmark."""

import pytest

from benchtrail.collect.engines import registry
from benchtrail.collect.target import Target
from benchtrail.mock.generation import ERROR


def test_ttft_is_the_servers_own_and_a_role_chunk_does_not_stop_the_clock(serve, load):
    mock = serve(ttft=40)
    result = load(mock, requests=6)
    errors = [
        (r["first"] - r["sent"]) / 1000 - true["ttft_ms"]
        for r, true in zip(result.load, mock.record[-6:], strict=True)
    ]
    assert 0 <= min(errors) < 20
    assert (result.status, result.codes) == ("ok", set())


@pytest.mark.parametrize(
    ("fault", "api"), [("reasoning", "chat"), ("reasoning-content", "chat"), ("reasoning", "ollama")]
)
def test_reasoning_tokens_stop_the_clock_and_ttfa_times_the_answer(serve, load, fault, api):
    result = load(serve(f"{fault}=5", gap=10), requests=1, api=api)
    times = next(result.stored.lines("chunks.jsonl.gz"))["times"]
    assert (len(times), result.load[0]["first"], result.load[0]["first_answer"]) == (8, times[0], times[5])


def test_a_reply_that_is_all_reasoning_keeps_its_timing(serve, load):
    result = load(serve("reasoning=99"))
    assert (result.status, result.codes, result.run.ttft.n) == ("ok", {"no_answer"}, 4)
    assert result.run.ttfa.mean.missing


def test_bundled_tokens_are_counted_by_the_server_and_the_peak_is_not_below_the_mean(serve, load):
    run = load(serve("bundle=4"), output_tokens=19).run
    assert (run.output_tokens.mean, run.chunk_gap.n) == (19, 4 * 4)
    assert run.peak_throughput.number >= run.output_throughput.number * (1 - 1e-9)


def test_late_usage_does_not_move_the_end(serve, load):
    line = load(serve("late-usage=200"), requests=1).load[0]
    assert (line["output_tokens"], line["estimated"]) == (8, False)
    assert line["end"] - line["last"] > 100_000


def test_without_usage_chunks_are_counted_as_an_estimate(serve, load):
    result = load(serve("no-usage", "bundle=2"))
    assert result.run.output_tokens.mean.text == "~4 tok"
    assert result.run.output_throughput.approximate and "estimated_tokens" in result.codes


def test_prompts_are_sized_by_the_servers_tokenizer(serve, load):
    mock = serve("letter-tokens=3")
    result = load(mock, prompt_tokens=900)
    assert [row["prompt_tokens"] for row in mock.record[-4:]] == pytest.approx([900] * 4, abs=4)
    assert result.load[0]["asked_prompt_tokens"] == 900 and not result.codes
    assert load(mock, prompt_tokens=10).codes == {"prompt_length"}


@pytest.mark.parametrize("fault", ["odd-framing", "split-bytes", "no-done", "stay-open"])
@pytest.mark.parametrize("transport", ["tuned", "httpx"])
def test_unusual_but_sound_streams_succeed(serve, load, fault, transport):
    result = load(serve(fault), requests=2, transport=transport)
    assert (result.status, result.codes, result.run.chunk_gap.n) == ("ok", set(), 14)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("http-error", f"HTTP 500: {ERROR}"),
        ("stream-error", ERROR),
        ("error-field", ERROR),
        ("bad-frame", "not JSON"),
        ("no-finish", "no finish reason"),
        ("abort", "abort"),
        ("drop", "closed the connection mid-reply"),
    ],
)
def test_a_broken_reply_is_an_error_and_no_figure_comes_from_it(serve, load, fault, words):
    result = load(serve(fault))
    assert (result.status, result.run.errors, result.run.error_rate) == ("failed", 4, 100)
    assert words in result.findings["errors"] and result.run.ttft.mean.missing


def test_the_run_fails_above_the_set_error_rate(serve, load):
    mock = serve("stream-error=4")
    strict, lenient = (load(mock, requests=8, max_error_rate=share) for share in ("24%", "25%"))
    assert (strict.status, lenient.status, lenient.run.error_rate, lenient.run.ttft.n) == (
        "failed",
        "ok",
        25,
        6,
    )
    assert "errors" in lenient.codes


def test_ignore_eos_goes_only_to_engines_known_to_take_it(serve, load):
    mock = serve("strict")
    assert load(mock).status == load(Target(mock.url, "mock", registry.named("ollama"))).status == "ok"
    assert "HTTP 422" in load(Target(mock.url, "mock", registry.named("vllm"))).findings["errors"]


@pytest.mark.parametrize(
    ("fault", "words"), [("ignore-limit=20", "20 tokens where 8"), ("stop-early=3", "3 tokens where 8")]
)
def test_replies_of_another_length_are_a_finding(serve, load, fault, words):
    assert words in load(serve(fault)).findings["output_length"]


def test_running_again_finds_nothing_in_the_cache_unless_the_seed_is_the_same(serve, load):
    mock = serve(cache=True)
    first, second = load(mock), load(mock)
    assert (second.run.cached_tokens.max, second.codes) == (0, set())
    assert load(mock, seed=first.stored.manifest.seed).codes == {"prefix_cache_hit"}


@pytest.mark.parametrize("limit", [30, 120])
def test_a_cut_prompt_fails_the_run(serve, load, limit):
    result = load(serve(f"truncate={limit}"), prompt_tokens=140)
    assert result.status == "failed" and f"counted {limit} tokens" in result.findings["prompt_truncated"]


def test_a_server_with_one_slot_is_named_as_a_queue(serve, load):
    mock = serve(slots=1, ttft=15, gap=3)
    assert load(Target(mock.url, "mock", slots=1), concurrency=2).codes == {"one_slot"}
    assert load(mock, concurrency=3, requests=12).codes == {"one_slot"}
    assert not load(serve(gap=10), concurrency=3, requests=9).codes


def test_waiting_in_a_queue_is_no_stall_and_comments_are_no_tokens(serve, load):
    assert (
        load(serve(ttft=700), requests=1, stall_timeout=0.5, connect_timeout=0.5, api="ollama").status == "ok"
    )
    stalled = load(serve("stall=3"), requests=1, stall_timeout=0.3)
    assert "no token for 0.3 s" in stalled.findings["errors"]


def test_a_server_that_never_answers_ends_the_run_early(serve, load):
    result = load(serve(ttft=10**6), requests=1000, first_token_timeout=0.05)
    assert result.status == "failed" and "no token came within 0.05 s" in result.findings["server_down"]
    assert len(result.load) < 10
