import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchtrail.collect.apis.reply import Reply
from benchtrail.collect.guards.judge import degenerate, judge
from benchtrail.collect.guards.spec import Golden
from benchtrail.mock import replies


def exchanges(manifest):
    return [json.loads(line) for line in (manifest["folder"] / "guards.jsonl").read_text().splitlines()]


def test_the_plain_mock_passes_the_default_guards_without_a_finding_about_them(serve_like, measure):
    run = measure(serve_like().url)
    assert run["status"] == "ok"
    assert run["observed"]["guards"]["passed"]
    assert not {"context_unknown", "unpinned_model", "weak_golden"} & set(run["codes"])


def test_six_sentinels_come_near_the_limit_around_the_load_and_goldens_follow(serve_like, measure):
    mock = serve_like("--context 1000")
    asked = exchanges(measure(mock.url))
    sentinels = [line for line in asked if line["kind"] == "sentinel"]
    assert [line["phase"] for line in sentinels] == ["before"] * 3 + ["after"] * 3
    # The mock counts a word as a token.
    assert all(900 <= len(line["prompt"].split()) <= 1000 - line["max_tokens"] for line in sentinels)
    assert sentinels[0]["prompt"].startswith(f"The secret code is {sentinels[0]['expect'][0]}.")
    assert len({line["expect"][0] for line in sentinels}) == 6
    assert all(line["expect"][0] in line["reply"] for line in sentinels)
    for phase in ("before", "after"):
        assert [line for line in asked if line["phase"] == phase][-1]["kind"] == "golden"


@pytest.mark.parametrize(
    ("fault", "failures"),
    [
        ("garbage", {"degenerate_text"}),
        ("empty", {"empty_reply"}),
        ("wrong", {"wrong_answer"}),
        ("long-garbage", {"degenerate_text", "breaks_near_limit"}),
        ("long-forgetful", {"breaks_near_limit"}),
        ("stays-corrupt", {"degenerate_text", "state_corrupt"}),
        ("truncates", {"prompt_truncated"}),
        ("bad-json", {"invalid_json"}),
    ],
)
def test_each_model_fault_fails_the_run_under_its_own_name(serve_like, measure, fault, failures):
    run = measure(serve_like(f"--like vllm --model-fault {fault}").url, exit_code=1)
    others = {"errors", "unpinned_model", "fails_at_short_context", "output_length", "client_bound"}
    assert set(run["codes"]) - others == failures
    assert run["status"] == "failed"
    assert run["observed"]["guards"]["passed"] is False


def test_a_model_that_never_recalls_is_called_weak_and_not_broken(serve_like, measure):
    run = measure(serve_like("--model-fault forgetful").url)
    assert run["status"] == "ok"
    assert "even at short context in 6 of 6" in run["codes"]["fails_at_short_context"]
    assert "breaks_near_limit" not in run["codes"]


def test_one_missed_sentinel_and_one_unknown_fact_do_not_fail_a_small_model(serve_like, measure):
    mock, long_prompts = serve_like("--context 1000"), []

    def complete(body, limit):
        prompt = replies.prompt_text(body)
        long_prompts.extend([prompt] * (len(prompt.split()) > 500))
        if "opposite" in prompt or prompt in long_prompts[:1]:
            return replies.saying("I am not sure.", len(prompt.split()), limit)
        return replies.complete(body, limit)

    mock.complete = complete
    run = measure(mock.url)
    assert run["status"] == "ok"
    assert {"sentinel_missed", "weak_golden"} <= set(run["codes"])


def test_corruption_that_only_the_load_brings_about_fails_every_run_of_the_launch(
    serve_like, measure, manifests
):
    mock, loaded = serve_like("--like vllm"), []

    def complete(body, limit):
        loaded.extend([True] * bool(body.get("ignore_eos") and limit == 4))
        if len(loaded) >= 3 and "France" in replies.prompt_text(body):
            return replies.saying("It is Lyon.", 6, limit)
        return replies.complete(body, limit)

    mock.complete = complete
    measure(mock.url, "--concurrency", "1,2", exit_code=1)
    assert [(run["status"], "state_corrupt" in run["codes"]) for run in manifests()] == [("failed", True)] * 2


def test_no_guards_asks_nothing_and_lets_garbage_pass(serve_like, measure):
    run = measure(serve_like("--ailment garbage").url, "--no-guards")
    assert "guards.jsonl" not in run["files"]


def test_a_reasoning_model_is_given_room_to_answer(serve_like, measure):
    mock = serve_like("--context 4000")

    def complete(body, limit):
        answer = replies.complete(body, limit)
        if answer.finish == "length":
            return answer
        thought = " ".join(f"step{number}" for number in range(100))
        return replies.saying(
            f"<think>{thought}</think>{''.join(answer.tokens)}", answer.prompt_tokens, limit
        )

    mock.complete = complete
    run = measure(mock.url)
    assert run["observed"]["guards"]["sentinels_recalled"] == 6
    assert "reasoning_budget" not in run["codes"]


def test_a_budget_spent_on_reasoning_is_told_apart_from_an_empty_reply(serve_like, measure):
    mock = serve_like("--context 400", reasoning=10**6)
    mock.complete = lambda body, limit: replies.complete(
        {"prompt": f"{replies.prompt_text(body)} Hm."}, limit
    )
    run = measure(mock.url)
    assert "went on reasoning" in run["codes"]["reasoning_budget"]
    assert not {"empty_reply", "breaks_near_limit", "fails_at_short_context"} & set(run["codes"])


def test_ollamas_habit_of_cutting_prompts_is_noted_and_fails_a_profile_that_promises_more(
    serve_like, measure
):
    url = serve_like("--like ollama --context 512").url
    assert "it kept 512" in measure(url)["codes"]["silent_truncation"]
    assert "truncated to 512" in measure(url, "--context", 1024, exit_code=1)["codes"]["prompt_truncated"]


def test_an_unknown_context_is_said_to_be_untested(serve_like, measure):
    mock = serve_like("--like vllm")
    del mock.routes["GET", "/v1/models"]
    assert "--context" in measure(mock.url, "--model", "m", "--engine", "vllm")["codes"]["context_unknown"]


@pytest.mark.parametrize(
    ("golden", "code"),
    [
        ("{prompt: 'What is the capital of France?', expect: [paris, Paree]}", None),
        ("{prompt: 'What is the capital of France?', pattern: '^Paris$'}", "wrong_answer"),
        ("{prompt: 'What is the capital of France?', json: true}", "invalid_json"),
    ],
)
def test_a_users_own_golden_must_hold(serve_like, study, project, manifests, golden, code):
    file = study(f"url: {serve_like().url}\nguards: {{builtin: false, sentinels: 0, goldens: [{golden}]}}")
    project.cli("run", file, exit_code=int(bool(code)))
    assert code in manifests()[0]["codes"] if code else manifests()[0]["status"] == "ok"
    assert [line["phase"] for line in exchanges(manifests()[0])] == ["before", "after"]


def test_answers_are_compared_with_those_of_the_reference_profile(serve_like, study, project, manifests):
    drifting = serve_like()

    def complete(body, limit):
        if "sentence" in replies.prompt_text(body):
            return replies.saying("Bananas orbit quietly.", 9, limit)
        return replies.complete(body, limit)

    drifting.complete = complete
    file = study(f"""
        guards: {{reference: full, sentinels: 0}}
        profiles:
          drifting: {{url: "{drifting.url}"}}
          same: {{url: "{serve_like().url}"}}
          full: {{url: "{serve_like().url}"}}
    """)
    project.cli("run", file, "--only", "same")
    assert "no_reference" in manifests()[0]["codes"]
    project.cli("run", file, exit_code=1)
    project.cli("run", file, "--only", "same")
    seen = [
        (run["labels"]["profile"], run["observed"]["guards"].get("similarity")) for run in manifests()[1:]
    ]
    assert seen == [("full", None), ("drifting", pytest.approx(1 / 3, abs=0.01)), ("same", 1), ("same", 1)]
    assert "differs_from_reference" in manifests()[2]["codes"]


def test_a_profile_that_constrains_its_replies_is_guarded_without_the_constraint(serve_like, measure):
    mock, stops = serve_like(), []
    mock.complete = lambda body, limit: (
        stops.append((body.get("stop"), limit)),
        replies.complete(body, limit),
    )[1]
    measure(mock.url, "--body", '{"stop": ["."]}')
    assert {str(stop) for stop, limit in stops if limit == 24} == {"None"}
    assert {str(stop) for stop, limit in stops if limit == 4} == {"['.']"}


@pytest.mark.parametrize(
    "text",
    [",,,,,,,,,,,,", "the the the the the the the", "GGGGGGGGGGGGGGGGGGGG", "ok \ufffd\ufffd\ufffd fine"],
)
def test_garbage_is_degenerate(text):
    assert degenerate(text)


@pytest.mark.parametrize(
    "text",
    [
        "4",
        "Paris.",
        "巴黎是法国的首都。",
        "1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12",
        '{"a": [1, 2]}',
        "1000000",
    ],
)
def test_short_foreign_and_numeric_answers_are_not(text):
    assert not degenerate(text)


_TEXT = st.text("Paris,\n <think>/\ufffd")


@given(_TEXT, _TEXT, st.sampled_from(["stop", "length", None]))
def test_no_reply_without_the_expected_words_is_ever_ok(content, reasoning, finish):
    reply = Reply(content=content, reasoning=reasoning, finish=finish)
    assert judge(Golden(prompt="?", expect=["Paris"]), reply) != "ok" or "paris" in content.casefold()
