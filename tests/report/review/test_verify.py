import hashlib
import json
import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchtrail.analysis.records import codec
from benchtrail.analysis.values.entry import TrailEntry
from benchtrail.analysis.values.evaluate import Evaluator
from benchtrail.analysis.values.formula import trail_id
from benchtrail.analysis.values.recompute import recompute
from support import needs

P90 = "136 ms"


def replace(project, path, old, new):
    text = project.html(path)
    assert old in text
    (project.site / path).write_text(text.replace(old, new, 1), encoding="utf-8")


def change_entry(project, text, change):
    document = json.loads(project.html("trail.json"))
    entry = next(entry for entry in document["values"] if entry["text"] == text)
    change(entry)
    (project.site / "trail.json").write_text(json.dumps(document))
    return entry


def renew_checksums(project):
    """As somebody would who wanted a change to pass."""
    paths = [line[66:] for line in project.html("SHA256SUMS").splitlines()]
    lines = (f"{hashlib.sha256((project.site / path).read_bytes()).hexdigest()}  {path}\n" for path in paths)
    (project.site / "SHA256SUMS").write_text("".join(lines))


def refused(project, exit_code=1):
    return project.cli("verify", "site", exit_code=exit_code).stderr


def line_of(project, text):
    return next(number for number, line in enumerate(project.html().split("\n"), 1) if text in line)


def files_of(folder):
    return [
        {
            "path": f"data/s/runs/{folder.name}/{path.name}",
            "sha256": hashlib.sha256(path.read_bytes()).hexdigest(),
        }
        for path in folder.iterdir()
    ]


def test_a_copy_of_the_site_is_all_that_is_needed(copy):
    said = copy.cli("verify", "site").stdout
    assert f"{len(copy.trail(None))} values" in said
    assert "1 claim among them" in said


def test_sha256sum_reads_the_checksums(copy):
    program = needs.program("sha256sum", install="coreutils")
    subprocess.run([program, "--check", "--quiet", "SHA256SUMS"], cwd=copy.site, check=True)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (f">{P90}<", ">126 ms<", 'the page shows "126 ms"'),
        (f">{P90}<", f"><b>1</b>{P90}<", f'the page shows "1{P90}"'),
        ('<data value="136.1"', '<data value="126.1"', "has value='126.1'"),
        (">about twice<", ">about ten times<", 'the page shows "about ten times"'),
        ('"bt-value" data-origin="simulated"', '"bt-value" data-origin="measured"', "is shown as measured"),
        (">The tail is", "><DATA value=9 DATA-TRAIL='abc123'>9 ms</DATA>", "abc123, which has no entry"),
        ("Concurrency 10: 171 ms", "Concurrency 10: 141 ms", "should say 171 ms"),
    ],
)
def test_a_change_to_a_page_is_named_by_line(copy, old, new, said):
    replace(copy, "index.html", old, new)
    renew_checksums(copy)
    message = refused(copy)
    assert f"site/index.html:{line_of(copy, new)}: " in message
    assert said in message


def test_two_values_cannot_change_places(copy):
    html = copy.html()
    first, second = (
        re.search(f'id="{name}">.*?(<a .*?</a>)', html)[1] for name in ("percentile", "reported")
    )
    (copy.site / "index.html").write_text(
        html.replace(first, "\0").replace(second, first).replace("\0", second)
    )
    renew_checksums(copy)
    assert re.search(
        rf'index.html:{line_of(copy, ">The tail")}: "69.4 tok/s" .* where the trail has "{P90}"',
        refused(copy),
    )


def test_a_value_cannot_lose_its_trail(copy):
    replace(copy, "index.html", re.search(r'id="percentile">.*?(<a .*?</a>)', copy.html())[1], "99 ms")
    renew_checksums(copy)
    assert re.search(rf'site/index.html: "{P90}" .* is not on this page', refused(copy))


@pytest.mark.parametrize("path", ["index.html", "trail/index.html", "trail/index.json"])
def test_any_other_change_to_what_a_reader_sees_is_noticed(copy, path):
    replace(copy, path, "TTFT", "TPOT")
    assert f"site/{path}: this was changed after the build" in refused(copy)


@pytest.mark.parametrize(
    ("text", "change", "said"),
    [
        (P90, lambda e: e.update(value=136.1001), "given as 136.1001, and the files give 136.1"),
        (P90, lambda e: e.update(text="126 ms"), 'shown as "126 ms", and the files give "136 ms"'),
        (P90, lambda e: e.update(origin="measured"), "origin is given as 'measured'"),
        (P90, lambda e: e.update(n=4000), "sample count is given as 4000"),
        (P90, lambda e: e.update(unit="s"), "unit is given as 's'"),
        (P90, lambda e: e["interval"].update(high=137), "interval is not the one"),
        (P90, lambda e: e["files"].pop(), "list of files lacks data/s/runs/"),
        (P90, lambda e: e["files"][0].update(sha256="0" * 64), "does not have the hash"),
        (P90, lambda e: e["formula"].update(name="ttft.p50"), "not the one that its id stands for"),
        (P90, lambda e: e["formula"]["labels"].update(profile="slow"), "does not have these labels"),
        (P90, lambda e: e["formula"].update(op="__import__"), 'operation "__import__" is not known'),
        (
            P90,
            lambda e: e["formula"].update(sources=["data/../runs/x"]),
            "is not a run or a table of the site",
        ),
        (
            P90,
            lambda e: e["files"][0].update(path="../outside.txt"),
            '"../outside.txt" is not a file of the site',
        ),
        (P90, lambda e: e.update(page="../outside.txt"), '"../outside.txt", which is not a file of the site'),
        ("about twice", lambda e: e["claim"].update(about=3), 'claim "about twice" does not hold'),
        ("about twice", lambda e: e.update(claim={}), "does not hold"),
        ("about twice", lambda e: e.pop("claim"), 'the files give "2.00×"'),
    ],
)
def test_a_change_to_the_trail_is_named(copy, text, change, said):
    copy.write("outside.txt", "not part of the site")
    change_entry(copy, text, change)
    renew_checksums(copy)
    message = refused(copy)
    assert "site/trail.json: " in message
    assert said in message


@pytest.mark.parametrize("chosen", ["superseded", "one repeat"])
def test_a_formula_must_read_the_runs_that_its_labels_select(built, copy, chosen):
    folder = built.superseded if chosen == "superseded" else built.slow[0]

    def pick(entry):
        entry["formula"]["args"][0]["sources"] = [f"data/s/runs/{folder.name}"]
        entry["files"] = files_of(folder) + files_of(built.fast)
        value = Evaluator(lambda path: (copy.site / path).read_bytes()).evaluate(entry["formula"])
        entry.update(value=value.number, text=value.text, n=value.count, interval=vars(value.interval))

    entry = change_entry(copy, "2.00×", pick)
    assert entry["id"] == trail_id(entry["formula"])
    renew_checksums(copy)
    assert f"It reads {folder.name}, which is not what its labels select" in refused(copy)


def test_a_changed_raw_record_is_named_once(built, copy):
    path = f"data/s/runs/{built.fast.name}/requests.jsonl"
    replace(copy, path, '"first":101000', '"first":101001')
    message = refused(copy)
    assert message.startswith(f"site/{path}: this raw file has changed")
    assert f'"{P90}" on index.html' in message
    assert "problems" not in message


def test_a_changed_table_is_caught_even_with_every_hash_renewed(copy):
    path = "data/paper/tables/cards.csv"
    replace(copy, path, "69.4", "96.4")
    digest = hashlib.sha256((copy.site / path).read_bytes()).hexdigest()
    change_entry(copy, "69.4 tok/s", lambda entry: entry["files"][0].update(sha256=digest))
    renew_checksums(copy)
    assert "given as 69.4, and the files give 96.4" in refused(copy)


def test_a_link_out_of_the_site_is_not_followed(copy):
    table = copy.site / "data/paper/tables/cards.csv"
    table.symlink_to(table.rename(copy.folder / "outside.csv"))
    assert "site/data/paper/tables/cards.csv: this is a link" in refused(copy)


def test_the_sites_own_code_is_never_run(copy):
    for name in ("main.py", "benchtrail/__init__.py", "sitecustomize.py"):
        copy.write(f"site/{name}", f"open({str(copy.folder / 'ran')!r}, 'w')")
    copy.cli("verify", "site")
    assert not (copy.folder / "ran").exists()


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("{", "this is not JSON"),
        ("[" * 100_000, "this is not JSON"),
        ('{"format": 2, "values": []}', "Upgrade benchtrail"),
        ('{"values": []}', "no format number"),
        ('{"format": 1, "values": [{"id": "ab"}]}', '"values.0.page" cannot be read'),
    ],
    ids=range(5),
)
def test_a_trail_that_cannot_be_read_is_a_bad_file(project, content, said):
    project.write("site/trail.json", content)
    assert said in refused(project, exit_code=2)


def test_a_folder_that_is_no_site_is_bad_usage(project):
    assert "benchtrail build" in refused(project, exit_code=2)
    project.site.mkdir()
    assert "not a built site" in refused(project, exit_code=2)
    assert "no data/" in project.cli("verify", exit_code=2).stderr


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.floats()
    | st.integers()
    | st.sampled_from(["", "div", "to", "metric", "ttft.p1e9"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["op", "args", "unit", "value"]), inner)
    ),
    max_leaves=8,
)


@given(st.sampled_from(["op", "args", "name", "labels", "sources", "unit"]), JSON, st.booleans())
def test_no_formula_makes_the_check_crash(built, key, part, in_leaf):
    entry = next(entry for entry in built.trail() if entry["text"] == "2.00×")
    node = entry["formula"]["args"][0] if in_leaf else entry["formula"]
    unchanged = node.get(key, ...) == part
    node[key] = part
    _, differences = recompute(
        codec.decode(TrailEntry, entry), Evaluator(lambda path: (built.site / path).read_bytes())
    )
    assert differences or unchanged or (key == "sources" and not in_leaf)


def test_without_a_site_it_checks_the_data(built, project):
    shutil.copytree(built.data, project.data)
    assert "18 files of 6 runs" in project.cli("verify").stdout
    project.write(f"data/s/runs/{built.fast.name}/requests.jsonl", "{}\n")
    assert (
        f"{built.fast.name}/requests.jsonl: this raw file has changed"
        in project.cli("verify", exit_code=1).stderr
    )


def test_an_unsealed_run_in_a_renamed_study_verifies(project):
    manifest = project.add_run(range(100, 130)) / "run.json"
    manifest.write_text(
        json.dumps(json.loads(manifest.read_text()) | {"status": "running", "files": {}, "seal": None})
    )
    (project.data / "s").rename(project.data / "renamed")
    project.build('# A\n\n{{ run("renamed", allow_failed=True).ttft.mean }}')
    assert (project.trail()[0]["value"], project.trail()[0]["status"]) == (114.5, "stopped")
    project.cli("verify", "site")
    assert "never sealed" in project.cli("verify").stderr


def test_a_value_on_a_runs_page_lists_only_its_manifest_and_still_rests_on_every_file(built, copy):
    folder = f"data/s/runs/{built.superseded.name}"
    entry = copy.trail(f"runs/s/{built.superseded.name}.html")[0]
    assert [file["path"] for file in entry["files"]] == [f"{folder}/run.json"]
    with (copy.site / folder / "requests.jsonl").open("a") as records:
        records.write("\n")
    assert f"{folder}/requests.jsonl: this raw file has changed" in refused(copy)
    assert "requests.jsonl does not have the hash" in copy.cli("trace", entry["id"], exit_code=1).stderr
