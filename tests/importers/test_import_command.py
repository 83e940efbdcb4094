"""What an import keeps, what it refuses, and how it keeps results apart."""

import hashlib
import json
import os
import pty
import re
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from benchtrail.importers import source_file, storing
from support.result_files import FILES, figures, gpu_log, imported, lines, sglang, stored_bytes, vllm

TABLE = "Results\nProfile;TTFT (ms)\nq4;12,5\n"
REAL = [
    path for path in sorted(FILES.rglob("*.*")) if path.name not in ("README.md", "hyperfine.printed.csv")
]


def everything_stored(project):
    return b"".join(filter(None, stored_bytes(project).values()))


def test_the_source_is_kept_redacted_beside_the_hash_of_the_original(project):
    text = lines(sglang() | {"url": "https://ann:pw@box.corp/v1"})
    imported(project, text)
    (entry,) = json.loads(next(project.data.rglob("run.json")).read_text())["imported"]["sources"]
    assert entry["sha256"] == hashlib.sha256(text.encode()).hexdigest()
    kept = json.loads(next(project.data.rglob(entry["kept_as"])).read_text())
    assert kept["server_info"] == {
        "model_path": "~/models/tiny",
        "api_key": "[redacted]",
        "host": "[redacted]",
    }
    assert not [word for word in (b"hunter2", b"ann", b"box.corp") if word in everything_stored(project)]


def test_a_large_file_of_many_runs_is_kept_once(project, monkeypatch):
    monkeypatch.setattr(storing, "COPIES_BYTES", 1000)
    imported(project, FILES / "llama-bench.json")
    (copy,) = project.data.rglob("source.json")
    assert copy.read_bytes() == (FILES / "llama-bench.json").read_bytes()
    for manifest in project.data.rglob("run.json"):
        kept_as = json.loads(manifest.read_text())["imported"]["sources"][0]["kept_as"]
        assert (manifest.parent / kept_as).samefile(copy)


def test_importing_the_same_files_again_adds_nothing(project):
    files = [*REAL, project.write("t.csv", TABLE), project.write("v.json", lines(vllm()))]
    project.cli("import", *files, files[0])
    before = stored_bytes(project)
    renamed = shutil.copy(files[-1], project.folder / "copy.json")
    assert "Nothing was added" in project.cli("import", *files, renamed).stderr
    assert stored_bytes(project) == before


def test_a_file_that_has_grown_adds_only_its_new_lines(project):
    (first,) = imported(project, lines(vllm()))
    runs = imported(project, lines(vllm(), vllm(max_concurrency=16)))
    assert [run["id"] == first["id"] for run in runs] == [True, False]


def test_replies_are_announced_and_can_be_left_out(project):
    path = project.write("v.json", lines(vllm(detailed=True)))
    message = project.cli("import", path).stderr
    assert "will be published" in message and "--no-text" in message
    assert "Remove data/imported/runs/" in project.cli("import", path, "--no-text", exit_code=2).stderr
    shutil.rmtree(project.data)
    assert "published" not in project.cli("import", path, FILES / "guidellm.json", "--no-text").stderr
    assert not [
        text for text in (b"private reply", b"Push page", b"messages") if text in everything_stored(project)
    ]


def test_a_terminal_is_asked_before_replies_are_stored(project):
    path = project.write("v.json", lines(vllm(detailed=True)))
    ours, theirs = pty.openpty()
    with project.start("import", path, stdin=theirs, stderr=theirs) as process:
        os.write(ours, b"y\n")
        assert process.wait(60) == 0
    assert b"Leave them out?" in os.read(ours, 4096)
    os.close(ours), os.close(theirs)
    assert b"private reply" not in everything_stored(project)


def test_files_with_equal_labels_are_told_apart_by_what_differs_in_their_names(project):
    files = [
        project.write(f"{folder}/c{level}.json", lines(vllm(seed=seed, max_concurrency=level)))
        for seed, folder in enumerate(("base", "tuned"))
        for level in (1, 8)
    ]
    assert "told apart by file" in project.cli("import", *files).stderr
    labels = [(run["labels"]["file"], run["labels"]["concurrency"]) for run in project.show()]
    assert labels == [("base", 1), ("base", 8), ("tuned", 1), ("tuned", 8)]


def test_a_later_file_never_supersedes_an_earlier_one_unasked(project):
    for seed in range(3):
        imported(project, vllm(seed=seed))
    imported(project, vllm(seed=3), name="result-h100.json")
    runs = imported(project, vllm(seed=4, burstiness=0.5, backend="openai"))
    extra = [{k: x for k, x in run["labels"].items() if k in ("trial", "file", "backend")} for run in runs]
    assert sorted(extra, key=str) == [{"backend": "openai"}, {"file": "h100"}, {"trial": 2}, {"trial": 3}, {}]


def test_replace_supersedes_the_run_with_the_same_settings(project):
    first, second = imported(project, lines(vllm(burstiness=1.0), vllm(burstiness=0.5)))
    runs = imported(project, vllm(seed=1, burstiness=1.0), "--replace")
    assert [run["labels"] for run in runs] == [first["labels"], second["labels"]]
    assert [run["id"] in (first["id"], second["id"]) for run in runs] == [True, False]


@pytest.mark.parametrize("flags", [["--repeats"], ["--label", "repeat={}"]])
def test_repeats_pool_across_imports(project, flags):
    results = [vllm(seed=1, detailed=True), vllm(seed=2, detailed=True, duration=60.0)]
    for number, result in enumerate(results, 1):
        runs = imported(project, result, *(flag.format(number) for flag in flags))
    assert [run["labels"]["repeat"] for run in runs] == [1, 2]
    throughput = sum(result["total_output_tokens"] for result in results) / 80
    assert project.cli("show", "s").stdout.splitlines()[5].split()[:4] == [
        "ok",
        "240",
        "0",
        f"{throughput:.1f}",
    ]


def test_a_spreadsheet_becomes_a_table_and_never_overwrites_another(project):
    (run,) = imported(project, TABLE, "--label", "gpu=A 1", name="My results.csv")
    assert run["labels"] == {"study": "s", "table": "My-results", "profile": "q4", "gpu": "A 1"}
    assert (run["origin"], figures(run)) == ("reported", {"ttft": 12.5})
    path = project.write("My results.csv", TABLE.replace("12,5", "13,5"))
    assert "--replace" in project.cli("import", path, "--study", "s", exit_code=2).stderr
    assert figures(imported(project, path, "--replace")[0]) == {"ttft": 13.5}


def cut(path):
    text = path.read_text()
    return text[: len(text) // 2]


BAD = {
    "empty": ("", "is empty"),
    "prose": ("Dear reader,\nhello.\n", "no format"),
    "other JSON": ('[{"conversations": []}]', "no format"),
    "empty list": ("[]", "no format"),
    "binary": (b"PK\x03\x04\xff\xfe", "not UTF-8"),
    "cut JSON": (cut(FILES / "guidellm.json"), "cut off"),
    "cut array": (cut(FILES / "llama-bench.json"), "cut off"),
    "cut lines": (lines(vllm(), vllm(seed=1))[:-40], "bad:2: the file is cut off"),
    "cut CSV": (cut(FILES / "llama-bench.csv"), "cut off"),
    "cut Markdown": (cut(FILES / "llama-bench.csv.printed.txt")[:-30], "cut off"),
    "cut log": ("timestamp, power.draw [W]\n2026/03/01 12:00:00, 120.5 W\n2026/03/01 12:00:01, 1", "cut off"),
    "log of no samples": (gpu_log(None, []), "no samples"),
    "day first": ("timestamp, power.draw [W]\n01/03/2026 12:00:00, 1\n", "bad:2: .* year first"),
    "deep": ('{"a":' * 5000 + "1" + "}" * 5000, "nested"),
    "wrong type": (lines(vllm(duration="long")), '"duration" cannot be read'),
    "not finite": (lines(vllm(detailed=True, ttfts=[float("nan")] * 120)), '"ttfts.0" cannot be read'),
    "uneven arrays": (lines(vllm(detailed=True, ttfts=[0.1])), "entries"),
    "key twice": ('{"duration": 1, "completed": 1, "duration": 2}', "given twice"),
    "ambiguous cell": ('a,x [ms]\nq,"1,399"\n', 'bad:2: "1,399"'),
    "header only": ("a,x [ms]\n", "no figures"),
}


@pytest.mark.parametrize(("content", "message"), BAD.values(), ids=BAD)
def test_a_bad_file_gets_one_line_and_nothing_is_imported(project, content, message):
    project.write("good.json", lines(vllm()))
    project.write("bad", content if isinstance(content, bytes) else content.encode())
    (line,) = project.cli("import", "good.json", "bad", exit_code=2).stderr.splitlines()
    assert line.startswith("bad") and re.search(message, line), line
    assert not project.data.exists()


def test_an_oversized_a_missing_file_and_a_folder_are_refused(project):
    with (project.folder / "large").open("wb") as file:
        file.truncate(source_file.MAX_BYTES + 1)
    for name, message in (("large", "larger than 256 MiB"), ("absent", "No such file"), (".", "a folder")):
        (line,) = project.cli("import", name, exit_code=2).stderr.splitlines()
        assert message in line
    assert not project.data.exists()


@pytest.mark.parametrize(
    "flags",
    [["--study", name] for name in ("../x", "/x", ".hidden", "")]
    + [["--label", pair] for pair in ("ttft=1", "study=x", "id=1", "gpu", "a b=1")]
    + [["--timezone", zone] for zone in ("Mars", "../x", "+99")],
)
def test_a_bad_name_is_refused(project, flags):
    project.cli("import", FILES / "hyperfine.json", *flags, exit_code=2)
    assert list(project.folder.iterdir()) == []


def test_a_full_disk_leaves_data_as_it_was(project, monkeypatch):
    imported(project, vllm())
    before, moves = stored_bytes(project), iter([shutil.move] * 3)

    def move(source, target):
        if real := next(moves, None):
            return real(source, target)
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(shutil, "move", move)
    project.cli("import", FILES / "llama-bench.json", exit_code=1)
    assert stored_bytes(project) == before


def test_a_table_that_is_replaced_is_kept(project):
    by_hand = project.write("data/s/tables/t.csv", "a,x [ms]\nq,1\n").read_bytes()
    said = project.cli("import", project.write("t.csv", "a,x [ms]\nq,2\n"), "--study", "s", "--replace")
    assert "kept in data/s/replaced/" in said.stderr
    assert [path.read_bytes() for path in project.data.glob("s/replaced/*")] == [by_hand]
    assert [run["metrics"]["x"]["value"] for run in project.show("s")] == [2]


def test_what_a_killed_import_left_is_cleared_away(project):
    for path in (".importing-k2j4h5g6/new/s/runs/a/run.json", "s/runs/.importing-a/run.json"):
        project.write(f"data/{path}", "{")
    project.write("data/s/tables/.importing-t.csv", "a,")
    mine = project.write("data/.importing-notes/todo.txt", "mine")
    imported(project, vllm())
    assert list(project.data.rglob(".importing-*")) == [mine.parent]


DOCUMENTS = [
    vllm(count=3, detailed=True, start_times=[1, 2, 3], latencies=[1, 1, 1]),
    sglang(count=3),
    json.loads((FILES / "aiperf/profile_export.jsonl").read_text().splitlines()[1]),
    *(json.loads(path.read_text()) for path in REAL if path.suffix == ".json"),
]
ODD = [
    None,
    0,
    -1,
    1e300,
    1e-300,
    10**18,
    1e11,
    float("nan"),
    "",
    "x",
    "\ud800",
    True,
    [],
    {},
    [None],
    {"a": 1},
]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(range(len(DOCUMENTS))), st.sampled_from(ODD), st.randoms(use_true_random=False))
def test_any_odd_value_in_a_result_is_imported_or_refused(project, index, odd, random):
    document = parent = json.loads(json.dumps(DOCUMENTS[index]))
    while True:
        key = random.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not (parent[key] and isinstance(parent[key], dict | list) and random.random() < 0.85):
            break
        parent = parent[key]
    parent[key] = odd
    shutil.rmtree(project.data, ignore_errors=True)
    result = project.cli("import", project.write("odd.json", lines(document)), exit_code=None)
    assert (result.exit_code, project.data.exists()) in ((0, True), (2, False)), result.output
    project.show()
