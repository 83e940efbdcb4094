import re

import pytest

MISTAKES = {
    "It gives 407 tok/s.": '"407 tok/s" is typed by hand',
    '{{ claim("three times", b.ttft.mean / a.ttft.mean, about=3) }}': 'The claim "three times" does not hold',
    "{{ a.decode_rat.p50 }}": 'Did you mean "decode_rate"?',
    "{{ a.ttft.p5O }}": "is not a statistic",
    '{{ run("s", profil="a").ttft.mean }}': 'Did you mean "profile"?',
    '{{ run("z").ttft.mean }}': 'There is no study "z"',
    '{{ run("s", profile="nobody").ttft.mean }}': "No run matches profile=nobody",
    '{{ run("s").ttft.mean }}': "matches 3 runs",
    "{{ a.ttft.mean + a.decode_rate.mean }}": "Cannot add unlike units: ms and tok/s",
    "{{ a.ttft.p99 }}": "ttft.p99 is withheld: it needs 100 samples and has 2",
    "{{ a.ttft }}": "Write ttft.p50 or ttft.mean",
    '{{ run("s", profile="broken").ttft.mean }}': "has the status failed",
    '{{ tabel(runs("s")) }}': 'Did you mean "table"?',
    '{{ table(runs("s"), ["tft.p50"]) }}': 'Did you mean "ttft"?',
    '{{ table(runs("s"), titel="x") }}': 'Did you mean "title"?',
    '{{ line(runs("s"), x="concurrency", y="ttft.mean", color="workload") }}': "matches too much",
    '{{ claim("fast", a.ttft.mean) }}': "This claim tests nothing",
    '{{ claim("fast", a.ttft.mean, about=100, within=5) }}': "could be a share or an amount",
    '{{ runs("s").ttft }}': "A selection of runs has no",
    "{{ a }}": "cannot be printed",
    "{{ a.gpu_temp.max }}": "There is no gpu_temp.max",
    "{{ typo }}": '"typo" is not defined',
}


def messages(result):
    return {
        (file, int(line)): text
        for file, line, text in re.findall(r"(?m)^(\S+):(\d+): (.*(?:\n  .*)*)", result.stderr)
    }


@pytest.fixture
def study(project):
    project.add_run([100, 110])
    project.add_run([200, 220], profile="b")
    project.add_run([5], profile="broken", status="failed")
    return project


def test_every_mistake_is_listed_in_one_go_with_file_line_and_remedy(study):
    study.write("docs/other.md", "# Other\n\n{% if x %}\nIt took 9 s.\n{{ 1 + }}\n")
    head = (
        '---\ntitle: Mistakes\n---\n{% set a = run("s", profile="a") %}{% set b = run("s", profile="b") %}\n'
    )
    found = messages(study.build(head + "\n".join(MISTAKES), exit_code=1))
    for line, expected in enumerate(MISTAKES.values(), 5):
        assert expected in found["docs/index.md", line]
        assert "\n  " in found["docs/index.md", line]
    assert "typed by hand" in found["docs/other.md", 4]
    assert "Correct the Jinja" in found["docs/other.md", 5]
    assert len(found) == len(MISTAKES) + 2


def test_one_mistake_is_reported_once_however_often_its_result_is_used(study):
    page = '{% set a = run("s", profile="q") %}\n{{ a.ttft.mean }} {{ (a.ttft.mean / 2) | round(1) }}\n{{ table([a]) }}'
    assert list(messages(study.build(page, exit_code=1))) == [("docs/index.md", 1)]


def test_an_error_in_a_filter_has_its_line_too(study):
    page = 'Text.\n\n{{ [run("s", profile="a").ttft.mean, run("s", profile="a").duration, "x"] | sum }}'
    assert "is not a number" in messages(study.build(page, exit_code=1))["docs/index.md", 3]


def test_a_changed_raw_file_stops_the_build_and_the_last_site_stays(study):
    study.build('# Report\n\n{{ run("s", profile="a").ttft.mean }}')
    before = study.html()
    raw = next(study.data.rglob("requests.jsonl"))
    raw.write_bytes(raw.read_bytes() + b"\n")
    result = study.build("# Report\n\nNow 5 ms.", exit_code=1)
    assert f"{raw.parent.name}/requests.jsonl: this raw file has changed" in result.stderr
    assert '"5 ms" is typed by hand' in result.stderr
    assert study.html() == before


def test_a_broken_link_stops_the_build(study):
    assert "nowhere.md" in study.build("[a link](nowhere.md)", exit_code=1).stderr


def test_a_value_from_a_failed_run_is_marked_when_asked_for(study):
    study.build('{{ run("s", profile="broken", allow_failed=true).ttft.mean * 2 }}')
    assert re.search(r">10\.0 ms</data></a><span[^>]*>failed run<", study.html())


def test_a_build_never_replaces_a_folder_that_is_not_a_site(study):
    study.build("# Report")
    assert "not a built site" in study.cli("build", "--site-dir", "docs", exit_code=2).stderr
    assert (study.folder / "docs/index.md").exists()


def test_building_outside_a_project_says_how_to_start_one(project):
    assert "benchtrail init" in project.cli("build", exit_code=2).stderr
