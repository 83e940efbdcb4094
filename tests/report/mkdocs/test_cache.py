import os
import shutil
import socket
import subprocess
import sys
import time

import httpx
import pytest

from benchtrail.analysis.readers.recorded import RecordedRun
from benchtrail.report.draft.starter import ensure_site
from benchtrail.report.figures import renderer
from benchtrail.report.files import fingerprint, pyodide
from benchtrail.report.site import run_pages, site
from support.project import Project, contents

TABLE = "data/t/tables/t.csv"
PAGE = '# A\n\n{{ run("t", x=2).y }}\n'
FIGURE = PAGE + '\n{{ line(runs("t"), x="x", y="y") }}\n'
SKIPPED = "Nothing had changed"


@pytest.fixture
def small(project):
    project.write(TABLE, "x,y [W]\n1,11\n2,22\n")
    ensure_site(project.folder)
    return project


def edit(project, path, old, new):
    """Keeps the file's size and time, so that only its content tells."""
    file = project.folder / path
    before = file.stat()
    file.write_text(file.read_text().replace(old, new))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_build_is_skipped_only_while_data_pages_settings_and_site_are_the_same(small):
    small.write("parts/part.md", "{{ word }} and more")
    edit(small, "mkdocs.yml", "- benchtrail:\n", "- benchtrail:\n      include_dir: parts\n")
    edit(small, "mkdocs.yml", "plugins:", "extra: {word: first}\nplugins:")
    assert SKIPPED not in small.build(PAGE + '{% include "part.md" %}').stderr
    assert SKIPPED in small.build().stderr
    for path, old, new, shown in [
        (TABLE, "22", "33", ">33 W<"),
        ("docs/index.md", "x=2", "x=1", ">11 W<"),
        ("parts/part.md", "more", "less", "and less"),
        ("mkdocs.yml", "first", "other", "other and"),
        ("site/index.html", "11 W", "99 W", ">11 W<"),
    ]:
        edit(small, path, old, new)
        assert SKIPPED not in small.build().stderr
        assert shown in small.html()
    assert SKIPPED in small.build().stderr


def test_a_skipped_build_loads_nothing_that_only_a_real_one_needs(small):
    small.write("docs/index.md", PAGE)
    command = [sys.executable, "-X", "importtime", "-m", "benchtrail", "build"]
    for _ in range(2):
        log = subprocess.run(command, cwd=small.folder, capture_output=True, text=True, check=True).stderr
    assert SKIPPED in log
    imported = {line.split()[-1] for line in log.splitlines()}
    assert "click" in imported
    assert not imported & {"mkdocs", "filelock", "benchtrail.runs", "benchtrail.analysis"}


def test_a_project_that_uses_nothing_of_the_macros_plugin_does_not_wait_for_it(small):
    small.write("docs/index.md", PAGE + "\nNow, in this context, git is only a word.")
    command = [sys.executable, "-X", "importtime", "-m", "benchtrail", "build"]
    log = subprocess.run(command, cwd=small.folder, capture_output=True, text=True, check=True).stderr
    assert "mkdocs.structure" in log
    assert "mkdocs_macros" not in log


def test_a_main_py_is_run_every_time_since_it_may_read_anything(small):
    small.build(PAGE + "{{ word | default('none') }}")
    small.write("main.py", "def define_env(env):\n    env.variables['word'] = open('word.txt').read()\n")
    for word in ("first", "second"):
        small.write("word.txt", word)
        small.build()
        assert f"\n{word}</p>" in small.html()


def test_a_setting_from_the_environment_is_read_every_time(small, monkeypatch):
    edit(small, "mkdocs.yml", "plugins:\n", "extra: {row: !ENV ROW}\nplugins:\n")
    for row, shown in (("1", ">11 W<"), ("2", ">22 W<")):
        monkeypatch.setenv("ROW", row)
        small.build('# A\n\n{{ run("t", x=row).y }}')
        assert shown in small.html()


@pytest.mark.parametrize("expression", ["now()", '"}}" ~ now()', '{"a": {"b": 1}}.a and now()'])
def test_a_page_that_prints_the_time_is_built_every_time(small, expression):
    small.build(f"# A\n\n`{{{{ {expression} }}}}`")
    assert SKIPPED not in small.build().stderr


def test_other_code_trusts_nothing_in_the_cache(small, monkeypatch):
    small.add_run([100])
    small.build(FIGURE)
    before = {path.name for path in (small.folder / ".cache/benchtrail").glob("*-*")}
    monkeypatch.setattr(fingerprint, "of_code", lambda: "upgraded")
    assert SKIPPED not in small.build().stderr
    after = {path.name for path in (small.folder / ".cache/benchtrail").glob("*-*")}
    assert len(after) == len(before) > 3
    assert not after & before


def test_the_hash_of_the_code_covers_its_files_and_what_is_installed(tmp_path, monkeypatch):
    package = tmp_path / "harness" / "benchtrail"
    package.mkdir(parents=True)
    monkeypatch.setattr(fingerprint, "_PACKAGE", package)
    monkeypatch.syspath_prepend(tmp_path)
    seen = {fingerprint.of_code.__wrapped__()}
    for path in (package / "stats.py", tmp_path / "altair-7.0.dist-info", tmp_path / "sim"):
        path.touch()
        seen.add(fingerprint.of_code.__wrapped__())
    assert len(seen) == 4


def test_a_rebuild_draws_no_figure_again_and_parses_only_the_runs_that_pages_use(small, monkeypatch):
    used, _ = small.add_run([100], profile="used"), small.add_run([100], profile="unused")
    small.build(FIGURE)
    parsed, lines = set(), RecordedRun.lines
    monkeypatch.setattr(RecordedRun, "lines", lambda run, name: parsed.add(run.id) or lines(run, name))
    monkeypatch.setattr(renderer, "submit", None)
    small.build(FIGURE + '{{ run("s", profile="used").ttft.mean }}')
    assert parsed == {used.name}


def test_what_is_said_of_a_run_or_a_table_follows_the_data_around_it(small):
    first = small.add_run([100])
    small.build(PAGE)
    small.add_run([200])
    small.write("data/t/study.yml", "source: A new citation")
    small.build()
    assert "Superseded" in small.html(f"runs/s/{first.name}.html")
    assert "A new citation" in small.html("trail/index.html")
    assert "A new citation" in small.html("runs/t/table-t.csv.html")
    assert "A new citation" in small.html("trail/index.json")


def test_builds_are_identical_in_another_folder_and_from_any_cache(small, tmp_path_factory):
    small.add_run(range(100, 130))
    small.write("docs/index.md", FIGURE + '\n{{ ecdf(runs("s"), "ttft") }}')
    elsewhere = Project(tmp_path_factory.mktemp("elsewhere") / "deeper")
    shutil.copytree(small.folder, elsewhere.folder)
    with elsewhere.start("build", "--no-cache", env=os.environ | {"TZ": "Asia/Tokyo"}) as process:
        small.build()
        assert process.wait() == 0
    expected = contents(elsewhere.site)
    assert not (elsewhere.folder / ".cache").exists()
    assert contents(small.site) == expected

    shutil.rmtree(small.site)
    small.build()
    assert contents(small.site) == expected

    entries = sorted((small.folder / ".cache/benchtrail").glob("*-*"))
    stored = [path.read_bytes() for path in entries]
    for index, (path, data) in enumerate(zip(entries, stored, strict=True)):
        flipped = data[:40] + bytes([data[40] ^ 1]) + data[41:]
        path.write_bytes([data[: len(data) // 2], flipped, stored[index - 1], b""][index % 4])
    assert SKIPPED not in small.build().stderr
    assert contents(small.site) == expected


def test_a_helper_makes_the_same_run_pages_as_the_build(small, monkeypatch):
    small.add_run(range(100, 130))
    small.write("docs/index.md", PAGE)
    small.cli("build", "--no-cache", "--site-dir", "alone")
    run_pages.work(str(small.data), str(small.folder / ".cache/benchtrail"), "1", "0")
    monkeypatch.setattr(RecordedRun, "lines", None)
    small.build()
    assert contents(small.site) == contents(small.folder / "alone")


def test_a_cache_that_cannot_be_written_does_not_stop_the_build(small):
    small.write(".cache", "a file where the folder would be")
    small.build(PAGE)
    assert ">22 W<" in small.html()


def test_without_npm_the_site_builds_and_says_so_once(small, monkeypatch):
    monkeypatch.delenv("BENCHTRAIL_NO_PYODIDE")
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(pyodide, "user_cache_path", lambda name: small.folder / "user-cache")
    small.write(f"user-cache/pyodide-{pyodide.VERSION}.tgz", "damaged")
    assert small.build(PAGE).stderr.count("npm is not installed") == 1
    assert '"pyodide":null' in small.html("assets/benchtrail/runtime.json")


def test_serve_shows_an_edit_of_a_table_a_page_or_a_run(small):
    small.add_run([100])
    small.write("docs/index.md", PAGE + '{{ run("s").ttft.mean }}')
    small.write("site/CNAME", "mine")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def wait_for(text):
        deadline = time.perf_counter() + 90
        while time.perf_counter() < deadline and server.poll() is None:
            try:
                if text in client.get(f"http://127.0.0.1:{port}/").text:
                    return
            except httpx.TransportError:
                pass
            time.sleep(0.1)
        pytest.fail(f"The server never showed {text}.")

    with small.start("serve", "--port", port) as server, httpx.Client(trust_env=False) as client:
        try:
            wait_for(">22 W<")
            small.write(TABLE, "x,y [W]\n1,11\n2,333\n")
            wait_for(">333 W<")
            small.add_run([250])
            wait_for(">250 ms<")
            small.write("docs/index.md", PAGE.replace("x=2", "x=1"))
            wait_for(">11 W<")
        finally:
            server.terminate()
    assert contents(small.site) == {"CNAME": b"mine"}


@pytest.fixture
def expanded(small, monkeypatch):
    """Builds, holds the result against a build without a cache, and gives the pages whose Jinja ran."""
    names, real = [], site.expand
    monkeypatch.setattr(
        site, "expand", lambda page, *rest: names.append(page.source.name) or real(page, *rest)
    )

    def build():
        small.cli("build", "--no-cache", "--site-dir", "afresh")
        names.clear()
        small.build()
        assert contents(small.site) == contents(small.folder / "afresh")
        return {name.removeprefix("docs/").removesuffix(".md") for name in names} - {"runs/index"}

    return build


def test_a_page_is_made_again_only_when_something_that_it_could_read_has_changed(small, expanded):
    small.write("data/t/tables/u.csv", "x,y [W]\n7,77\n8,88\n")
    small.write("docs/part.txt", "A part")
    pages = {
        "index": '# {{ run("t", x=2).y }}\n\n{{ line(runs("t", table="t"), x="x", y="y") }} {{ plain("No. 5") }}',
        "other": '# B\n\n{{ table(runs("t", table="u")) }} [A](index.md)',
        "unseen": '# C\n\n{% if run("t", x=7).y > given(70, "W", "a limit") %}High{% endif %}',
        "history": '# D\n\n{{ history("t", "y", by="x", table="t") }}',
        "listing": "# G\n\n{% for each in navigation %}{{ each.is_page }} {% endfor %}",
        "included": '# E\n\n{% include "part.txt" %}',
    }
    for name, text in pages.items():
        small.write(f"docs/{name}.md", text)
    assert expanded() == set(pages)
    for path, old, new, due in [
        (TABLE, "22", "33", {"index", "history"}),
        ("data/t/tables/u.csv", "77", "66", {"other", "unseen", "history"}),
        ("docs/other.md", "# B", "# F", {"other", "included"}),
        ("docs/part.txt", "A part", "Another", {"included"}),
        ("data/t/tables/u.csv", "8,88", "9,88", set(pages)),
    ]:
        edit(small, path, old, new)
        assert expanded() == {*due, "listing"}


def test_a_page_with_a_warning_gives_it_in_every_build(small):
    small.write("docs/other.md", "# B\n\nIt takes twenty seconds.")
    first = small.build(PAGE).stderr
    assert "Warning" in first
    assert small.build(PAGE.replace("x=2", "x=1")).stderr == first
