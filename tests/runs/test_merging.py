"""What git does to data/: merged branches, conflict markers, and pointers of Git LFS."""

import hashlib
import json
import shutil

import pytest

from benchtrail.runs import Store
from benchtrail.runs.disk import superseding
from support.result_files import imported, vllm
from support.rules import assert_doubted, assert_sound

POOLED = '{{ run("s").ttft.mean }}'
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"


def on_two_branches(project, first, second):
    """Each step starts from the data as it is now. A merge of folders with unique names is their union."""
    project.data.mkdir(exist_ok=True)
    shutil.copytree(project.data, project.folder / "base")
    first()
    project.data.rename(project.folder / "branch")
    (project.folder / "base").rename(project.data)
    second()
    shutil.copytree(project.folder / "branch", project.data, dirs_exist_ok=True)


@pytest.fixture
def merged(project):
    for repeat, ttft in ((1, 100), (2, 200), (2, 600)):
        project.add_run([ttft], attempt="one", repeat=repeat)
    return project


def test_both_repeats_with_one_number_count(merged):
    assert assert_sound(merged, POOLED) == ["300 ms"]


def test_a_number_that_two_repeats_have_does_not_select_one(merged):
    assert_doubted(merged, '{{ run("s", repeat=2).ttft.mean }}', "are both repeat 2", "id=")


def test_a_repeat_that_was_cut_short_on_one_branch_gives_way_to_the_other_branch(project):
    project.add_run([200], attempt="one")
    project.add_run([999], attempt="one", status="stopped")
    assert Store(project.data).run("s").ttft.samples == [200]


def test_a_repeat_that_failed_on_one_branch_stays_in_view(project):
    project.add_run([999], attempt="one", status="failed")
    project.add_run([200], attempt="one")
    assert Store(project.data).run("s").status == "failed"


def test_resuming_on_two_branches_and_after_their_merge(project, study, serve_like):
    file = study(f"url: {serve_like().url}\nguards: false")
    project.cli("run", file)

    def resume(repeats=2):
        return project.cli("run", file, "--resume", "--repeats", repeats)

    on_two_branches(project, resume, resume)
    assert "skipped: 3" in resume(3).stderr
    assert sorted(run["labels"]["repeat"] for run in project.show()) == [1, 2, 2, 3]
    assert Store(project.data).run("s").requests == 8


def importing(project, seed, *flags):
    return lambda: imported(project, vllm(seed=seed, detailed=True), *flags)


@pytest.mark.parametrize("earlier", [0, 1])
def test_repeats_that_were_imported_on_two_branches_all_count(project, earlier):
    if earlier:
        importing(project, 0, "--repeats")()
    on_two_branches(project, importing(project, 1, "--repeats"), importing(project, 2, "--repeats"))
    assert assert_sound(project, '{{ run("s").requests }}') == [str(120 * (2 + earlier))]


def test_one_file_that_was_imported_on_both_branches_counts_once(project):
    on_two_branches(project, importing(project, 1, "--repeats"), importing(project, 1, "--repeats"))
    assert Store(project.data).run("s").requests == 120


def test_imports_that_nobody_called_repeats_are_doubted_after_a_merge(project):
    on_two_branches(project, importing(project, 1), importing(project, 2))
    assert_doubted(project, POOLED, "have the same labels")


def say_superseding_rule(project, rule):
    trail = json.loads(project.html("trail.json"))
    del trail["superseding"]
    project.write("site/trail.json", json.dumps(trail | rule))
    paths = [line[66:] for line in project.html("SHA256SUMS").splitlines()]
    sums = (f"{hashlib.sha256((project.site / path).read_bytes()).hexdigest()}  {path}\n" for path in paths)
    project.write("site/SHA256SUMS", "".join(sums))


def test_a_site_is_held_to_the_rule_that_chose_its_runs(merged, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(superseding, "_every_repeat", superseding._newest_of_each_number)
        merged.build(POOLED)
    assert [entry["text"] for entry in merged.trail()] == ["350 ms"]
    assert "not what its labels select" in merged.cli("verify", "site", exit_code=1).stderr
    say_superseding_rule(merged, {})
    merged.cli("verify", "site")


def test_a_site_with_a_later_rule_asks_for_an_upgrade(merged):
    merged.build(POOLED)
    say_superseding_rule(merged, {"superseding": 3})
    assert "Upgrade benchtrail" in merged.cli("verify", "site", exit_code=2).stderr


@pytest.mark.parametrize("name", ["run.json", "requests.jsonl", "chunks.jsonl.gz"])
def test_a_pointer_in_place_of_a_runs_file(project, name):
    (project.add_run([100]) / name).write_text(POINTER)
    result = project.cli("show", exit_code=None)
    assert result.exit_code
    assert f"{name}: this is a Git LFS pointer" in result.stderr
    assert "git lfs pull" in result.stderr


@pytest.mark.parametrize("pattern", ["trail.json", "SHA256SUMS", "index.html", "data/s/runs/*/*.gz"])
def test_a_pointer_in_a_site(merged, pattern):
    merged.build(POOLED)
    for file in merged.site.glob(pattern):
        file.write_text(POINTER)
    result = merged.cli("verify", "site", exit_code=None)
    assert result.exit_code
    assert result.stderr.count("this is a Git LFS pointer") == 1


def test_a_pointer_that_is_given_to_import(project):
    said = project.cli("import", project.write("result.json", POINTER), exit_code=2).stderr
    assert "result.json: this is a Git LFS pointer" in said


def test_conflict_markers_in_a_manifest(project):
    file = project.add_run([100]) / "run.json"
    conflict = '{\n<<<<<<< HEAD\n  "a": 1,\n=======\n  "a": 2,\n>>>>>>> other'
    file.write_text(file.read_text().replace("{", conflict, 1))
    assert "run.json:2: this file has git conflict markers" in project.cli("show", exit_code=2).stderr
