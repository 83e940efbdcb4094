"""A study says what its own metrics are, and `.best()` does not guess."""

import json
from pathlib import Path

import pytest

from benchtrail.analysis.values.recompute import in_browser
from benchtrail.runs import Store
from support.rules import assert_doubted, assert_refused, assert_sound, build

TABLE = "data/s/tables/t.csv"
STUDY = "data/s/study.yml"
WALL = "metrics: {wall: {unit: ms, better: lower}}\n"
BEST = '{{ runs("s").best("wall").wall }}'
HYPERFINE = Path(__file__).parents[1] / "importers/files/hyperfine.json"


@pytest.mark.parametrize(
    "text",
    [
        "tool,wall\nslow,900\nfast,250\n",
        "Results\ntool;WALL\nslow;0.9 s\nfast;250\n",
        "tool,wall [ms]\nslow,900\nfast,250\n",
        "tool,Wall (s)\nslow,0.900\nfast,0.250\n",
    ],
)
def test_a_declared_metric_has_its_unit_and_direction(project, text):
    project.write(TABLE, text)
    project.write(STUDY, WALL)
    assert assert_sound(project, BEST) == ["250 ms"]


def test_the_browser_recomputes_it_without_the_study_file(project):
    project.write(TABLE, "tool,threads,wall p50,wall.n\nfast,4,250,30\n")
    project.write(STUDY, WALL)
    assert assert_sound(project, '{{ run("s").wall.p50 }} {{ run("s").threads }}') == ["250 ms", "4"]
    for entry in project.trail():
        sent = json.dumps({**entry, "formula": json.dumps(entry["formula"])})
        result = json.loads(in_browser(sent, {TABLE: (project.site / TABLE).read_bytes()}))
        assert (result["text"], result["differences"]) == (entry["text"], [])


def test_a_declaration_that_changes_no_reading_keeps_the_ids(project):
    project.write(TABLE, "tool,wall [ms]\nfast,250\n")
    before = Store(project.data).run("s").wall.id
    project.write(STUDY, WALL)
    assert Store(project.data).run("s").wall.id == before


def test_a_changed_declaration_is_read_again(project):
    project.write(TABLE, "tool,wall\nfast,250\n")
    project.write(STUDY, WALL)
    earlier = Store(project.data)
    assert earlier.run("s").wall.text == "250 ms"
    project.write(STUDY, "metrics: {wall: {unit: s, better: higher}}\n")
    wall = Store(project.data, earlier).run("s").wall
    assert (wall.text, wall.better) == ("250 s", "higher")


def test_a_metric_of_an_import_can_be_declared(project):
    project.cli("import", HYPERFINE, "--study", "s")
    project.write(STUDY, "metrics:\n  user_time:\n    unit: µs\n    better: lower\n")
    least = min(result["user"] for result in json.loads(HYPERFINE.read_bytes())["results"])
    assert_sound(project, '{{ runs("s").best("user_time.mean").user_time.mean }}')
    (entry,) = project.trail()
    assert (entry["value"], entry["unit"]) == (pytest.approx(least * 1e6), "µs")


@pytest.mark.parametrize(
    ("declared", "words"),
    [
        ("{wall: {unit: MiB}}", 't.csv:1: "wall" is in ms here'),
        ("{wall: {unit: count}}", "declares it in count"),
        ("{wall: {units: ms}}", 'Did you mean "unit"?'),
        ("{wall: {better: less}}", "Write lower or higher."),
        ("{wall: {unit: }}", "not a unit"),
        ("{wall: {unit: ms.}}", "not a unit"),
        ("{wall: ms}", '"metrics.wall" cannot be read'),
        ("[wall]", "Write it as metrics:"),
        ("{wall.p50: {unit: ms}}", "Declare the metric alone"),
        ("{wall: {unit: ms}, wall: {unit: s}}", '"wall" is given twice'),
        ("{concurrency: {better: higher}}", "is a label"),
        ("{ttft: {better: higher}}", "of which lower is better"),
    ],
)
def test_a_bad_declaration_is_refused(project, declared, words):
    project.write(TABLE, "tool,wall [ms]\nfast,250\n")
    project.write(STUDY, f"metrics: {declared}\n")
    assert_refused(project, '{{ run("s").wall }}', "study.yml", words, exit_code=2)


@pytest.mark.parametrize(
    ("study", "words"),
    [("metrics: {wal: {better: lower}}", 'Did you mean "wall"?'), ("metric: {wall: {}}", '"metrics"?')],
)
def test_a_declaration_without_effect_is_doubted(project, study, words):
    project.write(TABLE, "tool,wall [ms]\nfast,250\n")
    project.write(STUDY, study)
    assert_doubted(project, '{{ run("s").wall }}', "study.yml", words)


def test_a_declared_metric_is_not_taken_for_a_setting(project):
    project.write(TABLE, "depth [count],wall [ms]\n2,1\n4,2\n")
    project.write(STUDY, "metrics: {depth: {}}\n")
    assert assert_sound(project, '{{ run("s").depth.mean }}') == ["3"]


def test_best_without_a_direction_is_doubted_and_takes_the_highest(project):
    project.write(TABLE, "tool,wall [ms]\nslow,900\nfast,250\n")
    assert_doubted(project, BEST, "index.md:1", 'better="lower"', "study.yml")
    assert project.trail()[0]["text"] == "900 ms"


@pytest.mark.parametrize("better", ['"lower"', '{"wall": "lower", "ttft": "higher"}'])
def test_best_takes_a_direction_and_compares_across_units(project, better):
    project.write(TABLE, "tool,wall.p50 [ms]\nfast,250\n")
    project.write("data/s/tables/u.csv", "tool,wall.p50 [s]\nslow,0.9\n")
    assert assert_sound(project, f'{{{{ runs("s").best("wall.p50", better={better}).wall.p50 }}}}') == [
        "250 ms"
    ]


@pytest.mark.parametrize(("better", "words"), [('"less"', '"lower"'), ('{"wal": "lower"}', '"wall"?')])
def test_best_refuses_a_direction_that_it_cannot_use(project, better, words):
    project.write(TABLE, "tool,wall [ms]\nfast,250\n")
    assert_refused(project, f'{{{{ runs("s").best("wall", better={better}).wall }}}}', words)


def test_a_built_in_metric_keeps_its_direction_in_another_unit(project):
    project.write(TABLE, "tool,e2e [hours]\nslow,9\nfast,2\n")
    assert assert_sound(project, '{{ runs("s").best("e2e").e2e }}') == ["2 hours"]


def test_best_passes_over_a_run_that_lost_its_requests(project):
    project.write(TABLE, "tool,ttft.p50 [ms],error_rate [%]\nbroken,10,75\nsound,400,0\n")
    assert assert_sound(project, '{{ runs("s").best("ttft.p50").ttft.p50 }}') == ["400 ms"]


def test_best_passes_over_a_failed_run(project):
    project.add_run([10], profile="broken", status="failed")
    project.add_run([400], profile="sound")
    for allow_failed in (False, True):
        assert Store(project.data).runs("s", allow_failed=allow_failed).best("ttft.mean").profile == "sound"


def test_a_draft_does_not_guess_a_direction(project):
    project.write(TABLE, "tool,wall [ms]\nslow,900\nfast,250\n")
    project.cli("draft", "s")
    assert "Warning" not in build(project, "# Home", 2)
