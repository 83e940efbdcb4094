import json
import random
import re

import numpy
import pytest

from benchtrail.runs.writer import RunWriter
from support import rules


def noisy(project, noise, profile, *, ttft=100.0, gap=10.0, repeats=3, drift=0.03, **labels):
    """Simulated repeats, whose requests vary by 20 % and whose launches drift apart."""
    every = []
    for repeat in range(1, repeats + 1):
        pace = noise.lognormvariate(0, drift)
        ttfts = [ttft * pace * noise.lognormvariate(0, 0.2) for _ in range(24)]
        project.add_run(
            ttfts,
            gap=gap * noise.lognormvariate(0, drift),
            attempt="t",
            profile=profile,
            repeat=repeat,
            **labels,
        )
        every += ttfts
    return every


def verdicts(project, *arguments):
    return json.loads(project.cli("compare", *arguments, "--json").stdout)


@pytest.mark.parametrize(("repeats", "drift"), [(3, 0.03), (1, 0)])
def test_a_profile_against_itself_is_no_detectable_change_in_nine_of_ten_trials(project, repeats, drift):
    found = []
    for seed in range(10):
        noise = random.Random(seed)
        for profile in "ab":
            noisy(project, noise, profile, repeats=repeats, drift=drift, study=f"t{seed}")
        found.append(verdicts(project, "a", "b", "--study", f"t{seed}")[0]["verdict"])
    assert found.count("no detectable change") >= 9


def test_a_real_change_is_found_with_an_interval_across_repeats_that_holds_it(project):
    noise = random.Random(1)
    before, after = noisy(project, noise, "a"), noisy(project, noise, "b", ttft=160, gap=7)
    (row,) = verdicts(project, "a", "b")
    ttft, decode = row["metrics"]["ttft.p50"], row["metrics"]["decode_rate.p50"]
    assert ttft["change"] == pytest.approx(100 * (numpy.median(after) / numpy.median(before) - 1), abs=0.01)
    assert ttft["interval"]["low"] < 60 < ttft["interval"]["high"]
    assert decode["interval"]["low"] < 100 * (10 / 7 - 1) < decode["interval"]["high"]
    assert (ttft["verdict"], decode["verdict"], row["verdict"]) == ("loss", "gain", "gain and loss")
    assert ttft["interval"]["scope"] == "repeats"


def test_a_tiny_change_is_no_gain_however_tight_its_interval(project):
    project.add_run([100] * 24)
    project.add_run([99] * 24, profile="b")
    assert verdicts(project, "a", "b")[0]["verdict"] == "no detectable change"
    assert verdicts(project, "a", "b", "--margin", "0.5%")[0]["verdict"] == "gain"


def test_runs_are_paired_by_load_whatever_their_own_labels(project):
    for streams in (1, 16, 4):
        project.add_run([100 * streams] * 24, concurrency=streams, quant="q8")
        project.add_run([50 * streams] * 24, concurrency=streams, quant="q4", profile="b")
    project.add_run([1] * 24, concurrency=32, quant="q4", profile="b")
    for sides in (("a", "b"), ("quant=q8", "s/quant=q4"), ("s/a", "s/b"), ("s",), ()):
        rows = verdicts(project, *sides)
        assert [row["labels"]["concurrency"] for row in rows] == [1, 4, 16, 32]
        assert [row["metrics"]["ttft.p50"]["change"] for row in rows[:3]] == [-50] * 3
        assert rows[3]["verdict"] == "no baseline"


def test_a_regression_past_the_threshold_fails_and_noise_does_not(project):
    old, new = project.add_run([100] * 24).name, project.add_run([110] * 24).name
    assert (
        "ttft.p50 changed by +10.0"
        in project.cli("compare", old, new, "--max-regression", 5, exit_code=1).stderr
    )
    project.cli("compare", old, new, "--max-regression", "12%")
    project.cli("compare", new, old, "--max-regression", 0)
    project.cli("compare", old, new)
    project.add_run([60, 160] * 12, profile="shaky")
    project.cli("compare", old, "shaky", "--metric", "ttft.mean", "--max-regression", 5)


def test_what_cannot_be_compared_does_not_pass_for_unchanged(project):
    project.add_run([100] * 24)
    project.add_run([1] * 24, profile="b", status="failed")
    assert "b (" in project.cli("compare", "a", "b", "--max-regression", 5, exit_code=1).stderr
    project.cli("compare", "b", "a", "--max-regression", 5, exit_code=1)
    assert (
        "withheld"
        in project.cli("compare", "a", "a", "--metric", "ttft.p99", "--max-regression", 5, exit_code=1).stderr
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["s/a", "s/bigg"], 'Did you mean "big"?'),
        (["a", "t/a"], "is in the studies s, t"),
        (["s/a", "big", "--metric", "tft.p50"], 'Did you mean "ttft"?'),
        (["s/a", "big", "--metric", "ttft"], "ttft.p50"),
        (["s/a", "big", "--max-regression", "nan"], "percentage"),
        ([], "--study"),
        (["t"], "only profile"),
    ],
)
def test_bad_usage_is_not_taken_for_a_regression(project, arguments, words):
    for study, profile in (("s", "a"), ("s", "big"), ("t", "a")):
        project.add_run([100, 101], study=study, profile=profile)
    assert words in project.cli("compare", *arguments, exit_code=2).stderr


def test_unlike_work_is_warned_of(project):
    for profile, prompt, output, digest, cpu in (
        ("a", 37, 16, "a", "X"),
        ("b", 16, 398, "b", "Y"),
        ("c", 37, 16, "a", "X"),
    ):
        details = {"weights": {"sha256": digest * 64}, "host": {"cpu": cpu}}
        with RunWriter(project.data, {"study": "s", "profile": profile}, "simulated", "t", **details) as run:
            counts = {"prompt_tokens": prompt, "output_tokens": output}
            run.append(
                "requests.jsonl", [{"sent": n, "first": 100 + n, "last": 900, **counts} for n in range(3)]
            )
    unlike, alike = verdicts(project, "a", "b", "c")
    assert [warning["code"] for warning in unlike["warnings"]] == [
        "prompt_tokens",
        "output_tokens",
        "weights",
        "host",
    ]
    assert alike["warnings"] == []
    assert re.search(r"prompt lengths differ: 16.tok against 37.tok", project.cli("compare", "a", "b").stdout)


def test_published_figures_without_an_interval_decide_nothing(project):
    project.write("data/p/tables/t.csv", "kind,speed [MB/s]\nold,100\nnew,150\nrange,120..130\nsame,100\n")
    sides = [f"kind={kind}" for kind in ("old", "new", "range", "same")]
    assert [row["verdict"] for row in verdicts(project, *sides)] == [
        "undecided",
        "higher",
        "no detectable change",
    ]
    assert "--better" in project.cli("compare", *sides, "--max-regression", 5, exit_code=2).stderr
    project.cli("compare", *sides, "--max-regression", 5, "--better", "lower", exit_code=1)


def test_a_study_goes_from_its_file_to_verdicts_on_a_page_that_verifies(project, serve_like, study):
    slow, cut = serve_like(), serve_like(**{"stop-early": 3})
    slow.slowdown = 1000
    hostile = "<img src=x onerror=alert(1)> {{ 7*7 }}"
    project.write("crash", f"#!/bin/sh\necho '{hostile}'; exit 1\n").chmod(0o755)
    file = study(
        f"""
        guards: {{sentinels: 0, builtin: false}}
        baseline: slow
        profiles:
          fast: {{url: "{serve_like().url}"}}
          slow: {{url: "{slow.url}"}}
          cut: {{url: "{cut.url}"}}
          flash: {{url: "{serve_like("--model-fault long-garbage").url}", guards: {{sentinels: 2}}}}
          "<b>kv</b>": {{command: "./crash {{port}}"}}
        """,
        "{w: {requests: 20, concurrency: 20, warmup: 0, output_tokens: 12}}",
    )
    project.cli("run", file, exit_code=1)
    rows = {row["profile"]: row for row in verdicts(project, "--metric", "e2e.p50")}
    expected = {"fast": "gain", "cut": "gain", "flash": "quarantined", "<b>kv</b>": "blocked"}
    assert {name: row["verdict"] for name, row in rows.items()} == expected

    project.build('# Options\n\n{{ verdicts(runs("s"), metrics="e2e.p50") }}\n\n{{ failures("s") }}\n')
    html = project.html()
    table = html[html.index("bt-verdicts") : html.index("bt-failures")]
    assert re.findall(r'data-verdict="(.*?)"', table) == ["baseline", *expected.values()]
    assert "breaks near the context limit" in table
    assert "The output lengths differ" in table
    assert "<img src=x" not in html and "<b>kv" not in html and "{{ 7*7 }}" in html
    untraced = re.sub(
        r"<data .*?</data>|<[^>]*>|p50|95 % interval", "", table.partition(">")[2].rpartition("<")[0]
    )
    assert not re.search(r"\d", untraced)
    assert re.search(r"Sentinels recalled: <a[^>]*><data[^>]*>0</data></a> of <a[^>]*><data[^>]*>2<", html)
    project.cli("verify", "site")


def test_of_profiles_measured_from_flags_the_first_is_the_baseline(project, serve_like, measure):
    for name in ("old", "new"):
        measure(serve_like().url, "--no-guards", "--profile", name)
    assert [(row["baseline"], row["profile"]) for row in verdicts(project)] == [("old", "new")]


def test_a_page_shows_verdicts_against_either_baseline_and_what_failed(project):
    for profile, ttft in (("baseline", 100), ("speculation", 50)):
        project.add_run([ttft] * 24, study="options", profile=profile)
    project.add_run([1], study="options", profile="broken", status="stopped")
    project.build(
        '{{ verdicts(runs("options")) }}\n\n'
        '{{ verdicts(runs("options"), baseline="speculation", metrics="ttft.mean", margin=5) }}\n\n'
        '{{ failures("options") }}'
    )
    found = re.findall(r'data-verdict="(.*?)"', project.html())
    assert found == ["baseline", "gain", "stopped", "baseline", "loss", "stopped", "stopped"]


@pytest.mark.parametrize("label", [{"workload": "long"}, {"concurrency": 8}])
def test_sides_with_no_load_in_common_fail_the_gate_unless_that_is_expected(project, label):
    project.add_run([100] * 24)
    project.add_run([100] * 24, profile="b", **label)
    (name,) = label
    gate = ["compare", "a", "b", "--max-regression", 5]
    assert f"--expect {name}" in project.cli(*gate, exit_code=1).stderr
    assert "As expected" in project.cli(*gate, "--expect", name).stdout
    (row,) = verdicts(project, "a", "b", "--expect", name)
    assert (row["warnings"], [each["code"] for each in row["expected"]]) == ([], [name])


def test_a_report_can_say_that_a_difference_is_on_purpose(project):
    for profile in "ab":
        project.add_run([100] * 24, profile=profile, manifest={"weights": {"sha256": profile * 64}})
    rules.assert_sound(project, '# A\n\n{{ verdicts("s") }}')
    assert "unlike work" in project.html()

    rules.assert_sound(
        project, '# A\n\n{{ verdicts("s", expect={"weights": "they are <what> is compared"}) }}'
    )
    assert "unlike work" not in project.html()
    assert "The weights differ" in project.html()
    assert "on purpose: they are &lt;what&gt; is compared." in project.html()

    rules.assert_doubted(project, '# A\n\n{{ verdicts("s", expect={"host": "two machines"}) }}', "have none")
    rules.assert_refused(project, '# A\n\n{{ verdicts("s", expect={"weight": "why"}) }}', '"weights"?')
    rules.assert_refused(project, '# A\n\n{{ verdicts("s", expect=["weights"]) }}', "with its reason")


def test_each_metric_can_be_given_its_own_direction(project):
    rows = "a,100,100\na,101,101\na,102,102\nb,50,200\nb,51,201\nb,52,202\n"
    project.write("data/s/tables/t.csv", f"profile,wall [ms],score [1/s]\n{rows}")
    flags = ["a", "b", "--metric", "wall.mean", "--metric", "score.mean"]
    (row,) = verdicts(project, *flags, "--better", "wall=lower", "--better", "score=higher")
    assert [change["verdict"] for change in row["metrics"].values()] == ["gain", "gain"]

    page = '# A\n\n{{ verdicts("s", metrics=["wall.mean", "score.mean"], better=BETTER) }}'
    rules.assert_sound(project, page.replace("BETTER", '{"wall": "lower", "score": "higher"}'))
    assert 'data-verdict="gain"' in project.html()
    rules.assert_doubted(project, page.replace("BETTER", '"lower"'), "all of wall.mean, score.mean")
    rules.assert_refused(project, page.replace("BETTER", '{"wal": "lower"}'), '"wall"?')
    rules.assert_refused(project, page.replace("BETTER", '{"wall": "less"}'), '"higher" or "lower"')
