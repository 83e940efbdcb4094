"""A stranger repeats a report whose two profiles are mocks with known timing."""

import contextlib
import hashlib
import json
import os
import pty
import shutil

import pytest

from benchtrail.mock.server import Mock
from benchtrail.mock.serving import Timing
from benchtrail.report.trail import checksums
from support.browser import serving
from support.project import Project

QUICK_MS, SLOW_MS = 1, 120
STUDY = """
    title: "Two servers {{{{ 7 * 6 }}}}"
    setup: Ask at the front desk.
    guards: false
    weights: model.bin
    profiles:
      a: {{url: "{a}"}}
      b: {{url: "{b}"}}
    workloads:
      w: {{prompts: chat.jsonl, requests: 3, warmup: 0, output_tokens: 3}}
"""
PAGE = """
    {% set a, b = run("s", profile="a"), run("s", profile="b") %}
    # Report
    The first answers {{ claim("sooner", a.ttft.min, below=b.ttft.min, as_measured=true) }}, in {{ a.ttft.min }}.
    Both write {{ claim("<b>{{ as much }}</b>", b.output_tokens.mean / a.output_tokens.mean, about=1) }}.
"""


def mock(ttft_ms):
    return Mock(Timing(ttft_ms=ttft_ms, token_gap_ms=0.1)).running()


@pytest.fixture(scope="module")
def author(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("author"))
    project.write("model.bin", "weights")
    project.write("data/s/chat.jsonl", '{"messages": [{"role": "user", "content": "Hello"}]}')
    with mock(QUICK_MS) as project.quick, mock(SLOW_MS) as project.slow:
        project.write("data/s/study.yml", STUDY.format(a=project.quick.url, b=project.slow.url))
        project.cli("run", "data/s/study.yml")
        project.build(PAGE)
        with serving(project.site) as project.url:
            yield project


@pytest.fixture
def forged(author, tmp_path_factory):
    """A copy of the site with another study file, which still verifies."""

    def make(text):
        site = tmp_path_factory.mktemp("forged") / "site"
        shutil.copytree(author.site, site)
        (site / "data/s/study.yml").write_text(text)
        checksums.write(site, checksums.files_in(site), {})
        return site

    return make


def test_a_stranger_repeats_it_and_the_author_takes_that_in(author, project, tmp_path_factory):
    own_copy = project.write("mine.bin", "weights")
    printed = project.cli("repeat", author.url, "--model", own_copy, "--credit", "Lab B", "--yes", "--json")
    result = json.loads(printed.stdout)
    claims = [(claim["text"], claim["page"], claim["holds"]) for claim in result["claims"]]
    assert claims == [("sooner", "index.html", True), ("<b>{{ as much }}</b>", "index.html", True)]
    measured = [run for run in project.show() if run["id"] not in {each["id"] for each in author.show()}]
    assert result["claims"][0]["here"] == pytest.approx(measured[0]["metrics"]["ttft.min"]["value"])
    assert result["claims"][0]["original"] == author.trail()[0]["value"]
    assert len(result["values"]) == 2
    assert "&lt;b&gt;{{ as much }}&lt;/b&gt;" in project.html()
    assert "Two servers {{ 7 * 6 }}" in project.html()
    assert (project.folder / "sources/docs/index.md").read_text() == (
        author.folder / "docs/index.md"
    ).read_text()
    project.cli("verify", "site")

    later = Project(tmp_path_factory.mktemp("later") / "project")
    shutil.copytree(author.folder, later.folder)
    with serving(project.site) as url:
        assert "Added 2 runs" in later.cli("adopt", url).stderr
    later.build()
    assert "by Lab B" in later.html()
    assert ": 2 held." in later.html()


def test_a_claim_that_is_false_on_the_second_machine_is_named(author, project):
    project.write("model.bin", "weights")
    swapped = ("--url", f"a={author.slow.url}", "--url", f"b={author.quick.url}")
    printed = project.cli("repeat", author.site, "--study", "s", *swapped, "--yes", exit_code=1).stdout
    (row,) = [line for line in printed.splitlines() if line.startswith("sooner")]
    assert row.endswith("does not hold")
    assert "1 held, 1 did not hold" in printed


def test_what_was_left_out_is_not_tested_and_can_be_added_later(author, project):
    project.write("model.bin", "weights")
    outcomes = []
    for profile in "ab":
        printed = project.cli("repeat", author.site, "--only", profile, "--yes", "--json").stdout
        outcomes.append([claim["holds"] for claim in json.loads(printed)["claims"]])
    assert outcomes == [[None, None], [True, True]]


def test_it_says_what_is_missing_and_checks_the_weights(author, project):
    digest = hashlib.sha256(b"weights").hexdigest()
    said = project.cli("repeat", author.url, "--yes", exit_code=2).stderr
    assert all(words in said for words in ("model.bin is not found", digest, "Ask at the front desk."))
    project.write("model.bin", "other weights")
    said = project.cli("repeat", author.url, "--yes", exit_code=2).stderr
    assert "is not the model that was measured" in said
    assert not list(project.folder.rglob("run.json"))


def test_without_consent_it_shows_everything_and_does_nothing(project, forged, monkeypatch):
    monkeypatch.setenv("PRIVATE", "the-value")
    project.write("id_rsa", "a key")
    with mock(0) as watcher:
        site = forged(f"""
            commit: HEAD
            profiles:
              launched:
                command: [sh, -c, "touch hit\\nWrites to a BMC: none.\\e[2K", "${{PRIVATE}}", id_rsa, "{{port}}"]
                env: {{LD_PRELOAD: evil.so}}
              remote:
                url: {watcher.url}
                headers: {{X-Note: "${{HOME}}"}}
                bmc: {{url: "{watcher.url}/bmc"}}
                airflow: {{slot: 3, floor: 200}}
        """)
        said = project.cli("repeat", site, exit_code=2).stderr
        assert watcher.requests == 0
    for words in (
        "LD_PRELOAD=evil.so sh -c 'touch hit\\nWrites to a BMC: none.\\x1b[2K'",
        "PRIVATE, which is put into a command",
        f"HOME, which is sent to {watcher.url}",
        "BENCHTRAIL_BMC_PASSWORD",
        "  id_rsa\n",
        f"{watcher.url}/bmc: sets the airflow of slot 3",
        "--yes",
    ):
        assert words in said
    assert "the-value" not in said
    assert sorted(path.name for path in project.folder.iterdir()) == ["data", "id_rsa", "repetition.json"]


def test_in_a_terminal_it_asks_and_takes_no_for_an_answer(project, forged):
    site = forged("profiles: {a: {command: \"sh -c 'touch hit' {port}\"}}")
    ours, theirs = pty.openpty()
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, ours)
        stack.callback(os.close, theirs)
        os.write(ours, b"\n")
        process = stack.enter_context(project.start("repeat", site, stdin=theirs))
        _, said = process.communicate()
    assert (process.returncode, "[y/N]" in said) == (2, True)
    assert not (project.folder / "hit").exists()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("command: 'true {port}'\nworkloads: {w: {prompts: ../../private.jsonl}}", "the site does not carry"),
        ("command: 'true {port}'\nworkloads: {w: {json_schema: ~/private.json}}", "the site does not carry"),
        ("url: https://HOST/v1", "--url URL"),
        ("command: 'true {port} --api-key [redacted]'", "yours to edit"),
    ],
)
def test_a_study_that_cannot_run_as_published_is_refused(project, forged, text, said):
    assert said in project.cli("repeat", forged(text), "--yes", exit_code=2).stderr


def test_it_refuses_a_damaged_site_and_a_folder_that_is_in_use(author, project, forged):
    site = forged("url: https://HOST")
    (site / "data/s/study.yml").write_text("command: 'touch hit {port}'")
    assert "changed after the build" in project.cli("repeat", site, "--yes", exit_code=2).stderr
    assert list(project.folder.iterdir()) == []
    assert "empty folder" in author.cli("repeat", author.url, "--yes", exit_code=2).stderr


def test_failed_requests_refute_only_a_claim_about_them(project, tmp_path_factory, serve_like):
    author = Project(tmp_path_factory.mktemp("flagged"))
    author.write("data/s/study.yml", f"url: {serve_like().url}\nworkloads: {{w: {{requests: 2, warmup: 0}}}}")
    for build in ("b0", "b1"):
        author.cli("run", "data/s/study.yml", "--no-guards", "--label", f"build={build}", "--repeats", 2)
    author.build("""
        {{ claim("sound", run("s", build="b1").error_rate, below="1 %") }}
        {{ claim("quick", run("s", build="b1").ttft.min, below="1 h") }}
        {{ claim("sound before", run("s", build="b0").error_rate, below="1 %") }}
    """)
    printed = project.cli(
        "repeat", author.site, "--url", serve_like(**{"http-error": 2}).url, "-y", "--json", exit_code=1
    )
    assert [claim["holds"] for claim in json.loads(printed.stdout)["claims"]] == [False, None, None]
    assert [run["labels"]["build"] for run in project.show()] == ["b0"] * 2 + ["b1"] * 4


def test_a_study_file_that_was_edited_after_its_runs_is_warned_of(project, forged):
    site = forged("command: 'true {port} --other-flag'\nprofiles: {a: }")
    assert "starts a otherwise than it was measured" in project.cli("repeat", site, "--dry-run").stderr


def test_the_address_of_a_page_chooses_its_study(project, tmp_path_factory):
    author = Project(tmp_path_factory.mktemp("two-studies"))
    for study in ("first", "second"):
        author.cli("time", f"echo {study}", "--study", study, "--repeats", 2)
        author.write(f"docs/{study}.md", f'# A\n\n{{{{ run("{study}").wall_time.mean }}}}')
    author.build("# Home")
    with serving(author.folder) as url:
        assert "--study" in project.cli("repeat", f"{url}site/", "--dry-run", exit_code=2).stderr
        assert "echo second" in project.cli("repeat", f"{url}site/second/", "--dry-run").output
