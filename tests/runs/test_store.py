import json
import shutil
import subprocess
import sys

import pytest

from benchtrail.errors import CheckFailed
from benchtrail.runs import Store
from benchtrail.runs.writer import RunWriter


def test_the_newest_attempt_counts_even_when_it_failed(project):
    first = project.add_run([100])
    project.add_run([200], status="failed")
    store = Store(project.data)
    assert store.run("s").ttft.gap.word == "failed"
    assert store.run("s", allow_failed=True).ttft == 200
    assert store.run("s", id=first.name).ttft == 100
    assert [run["status"] for run in project.show()] == ["failed"]
    assert sorted(run["superseded"] for run in project.show("--all")) == [False, True]


def test_a_new_attempt_supersedes_every_repeat_of_the_old_one(project):
    for repeat in (1, 2, 3):
        project.add_run([100], attempt="old", repeat=repeat)
    project.add_run([300], attempt="new")
    assert Store(project.data).run("s").ttft.samples == [300]


def test_a_resumed_repeat_replaces_only_the_one_that_was_cut_short(project):
    project.add_run([100], attempt="one")
    project.add_run([999], attempt="one", repeat=2, status="stopped")
    project.add_run([200], attempt="one", repeat=2)
    assert Store(project.data).run("s").ttft.samples == [100, 200]


def test_a_trail_id_outlives_a_new_attempt(project):
    project.add_run([100])
    before = Store(project.data).run("s").ttft.mean
    project.add_run([200])
    after = Store(project.data).run("s").ttft.mean
    assert (before.id, before.number, after.number) == (after.id, 100, 200)


def test_labels_keep_their_spelling_match_as_text_and_sort_naturally(project):
    for version in ("1.10", "1.1", "b10", "b9", "1"):
        project.add_run([100], version=version)
    store = Store(project.data)
    assert store.runs("s").distinct("version") == ["1", "1.1", "1.10", "b9", "b10"]
    assert store.run("s", version=1).labels["version"] == "1"
    assert store.run("s", version="1.10").version.text == "1.10"
    assert store.runs("s", version=["b10", 1]).distinct("version") == ["b10", "1"]
    assert [run["labels"]["version"] for run in project.show()] == [1, 1.1, "1.10", "b9", "b10"]


def test_every_item_of_a_list_must_match(project):
    project.add_run([100], profile="llamacpp")
    with pytest.raises(CheckFailed, match='Did you mean "llamacpp"'):
        Store(project.data).runs("s", profile=["llamacpp", "lamacpp"])


def edit_manifest(folder, **fields):
    manifest = json.loads((folder / "run.json").read_bytes())
    (folder / "run.json").write_text(json.dumps(manifest | fields))


@pytest.mark.parametrize(
    ("damage", "exit_code", "words"),
    [
        (
            lambda run: (run / "requests.jsonl").write_text("{}\n"),
            1,
            "requests.jsonl: this raw file has changed",
        ),
        (lambda run: (run / "chunks.jsonl.gz").unlink(), 1, "this raw file is missing"),
        (lambda run: edit_manifest(run, status="ok"), 1, "changed after the run was sealed"),
        (lambda run: edit_manifest(run, format=2), 2, "Upgrade benchtrail"),
        (lambda run: edit_manifest(run, format=None), 2, "no format number"),
        (lambda run: edit_manifest(run, files={"../../x": "0"}), 2, "cannot be read"),
        (lambda run: (run / "run.json").write_text("[" * 100_000), 2, "not JSON"),
        (lambda run: (run / "run.json").unlink(), 2, "run.json cannot be read"),
    ],
)
def test_a_damaged_run_is_named_and_never_skipped(project, damage, exit_code, words):
    run = project.add_run([100], status="failed")
    damage(run)
    message = project.cli("show", exit_code=exit_code).stderr
    assert words in message
    assert run.name in message


def test_a_run_whose_writer_died_reads_as_stopped_with_its_whole_records(project):
    script = """
import os, pathlib
from benchtrail.runs.writer import RunWriter
run = RunWriter(pathlib.Path("data"), {"study": "s"}, "simulated", "one")
run.append("requests.jsonl", [{"id": 0, "sent": 0, "first": 5000, "last": 9000, "output_tokens": 2}])
run.append("chunks.jsonl.gz", [{"id": 0, "times": [5000, 9000]}])
with open(run.folder / "requests.jsonl", "a") as file:
    file.write('{"id": 1, "se')
os._exit(9)
"""
    subprocess.run([sys.executable, "-c", script], cwd=project.folder, check=False)
    (run,) = project.show()
    assert (run["status"], run["findings"][0]["code"]) == ("stopped", "unsealed")
    assert [run["metrics"][name]["value"] for name in ("requests", "ttft.mean", "chunk_gap.mean")] == [
        1,
        5,
        4,
    ]


def test_a_run_that_is_being_written_supersedes_nothing_yet(project):
    labels = {"study": "s", "profile": "a", "workload": "w", "concurrency": 1}
    project.add_run([100])
    with RunWriter(project.data, labels, "simulated", "next"):
        assert Store(project.data).run("s").ttft == 100
        assert "still being measured" in project.cli("show").stderr


def test_hashes_survive_a_checkout_that_converts_line_endings(project, tmp_path_factory):
    project.add_run([100, 200])
    clone = tmp_path_factory.mktemp("clone")
    git = ["git", "-c", "core.autocrlf=true", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Measure"], ["clone", ".", clone]):
        subprocess.run([*git, *arguments], cwd=project.folder, check=True, capture_output=True)
    assert Store(clone / "data").run("s").ttft.mean == 150


def test_a_study_can_be_renamed(project):
    project.add_run([100])
    shutil.move(project.data / "s", project.data / "renamed")
    assert Store(project.data).run("renamed").labels["study"] == "renamed"
