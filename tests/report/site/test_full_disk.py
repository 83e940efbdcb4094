import errno
import os
import resource
import shutil
import tempfile
from pathlib import Path

import pytest

from support.project import contents

PAGE = '# Report\n\n{{ run("s").ttft.mean }}'


@pytest.fixture
def built(project):
    project.add_run([100])
    project.build("# Report")
    return project


def fail_at(monkeypatch, owner, name, part, code=errno.ENOSPC):
    """Has a function fail as it does on a full disk, where its arguments name this part of a path."""
    real = getattr(owner, name)

    def failing(*arguments, **options):
        paths = [str(argument) for argument in arguments if isinstance(argument, str | Path)]
        if part in f"{paths} {options}":
            raise OSError(code, os.strerror(code), *([paths[0], None, paths[1]] if paths[1:] else []))
        return real(*arguments, **options)

    monkeypatch.setattr(owner, name, failing)


@pytest.mark.parametrize(
    ("owner", "name", "part", "code"),
    [
        (tempfile, "mkdtemp", ".building-", errno.ENOSPC),
        (shutil, "copyfile", "requests.jsonl", errno.ENOSPC),
        (shutil, "copyfile", "favicon", errno.EDQUOT),
        (Path, "write_bytes", "new/trail/", errno.ENOSPC),
        (Path, "write_bytes", "pending", errno.ENOSPC),
    ],
)
def test_a_build_says_where_the_disk_is_full_and_keeps_the_last_site(
    built, monkeypatch, owner, name, part, code
):
    before = contents(built.site)
    built.add_run([200])
    fail_at(monkeypatch, owner, name, part, code)
    said = built.build(PAGE, exit_code=1).stderr
    assert said.startswith(f"{built.folder}: the disk is full")
    assert "The last site, in site/, is as it was." in said
    assert contents(built.site) == before


def test_a_site_that_is_half_replaced_is_not_said_to_be_whole(built, monkeypatch):
    fail_at(monkeypatch, shutil, "move", "trail.json")
    assert "only partly replaced" in built.build(PAGE, exit_code=1).stderr
    monkeypatch.undo()
    built.build()
    built.cli("verify", "site")


def test_a_full_cache_is_mentioned_and_stops_nothing(built, monkeypatch):
    fail_at(monkeypatch, Path, "write_bytes", ".cache")
    assert ".cache/benchtrail: the disk is full" in built.build(PAGE).stderr


def test_a_real_limit_on_the_size_of_files_gives_no_traceback(built):
    built.write("docs/index.md", PAGE)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    with built.start("build", preexec_fn=limit) as build:
        _, said = build.communicate()
    assert build.returncode == 1
    assert said.startswith(f"{built.folder}: the disk is full")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_output_that_has_no_room_is_named(built):
    with Path("/dev/full").open("w") as full, built.start("show", "s", "--json", stdout=full) as show:
        _, said = show.communicate()
    assert show.returncode == 1
    assert said == "this command's output: the disk is full.\n  Make room there, and try again.\n"
