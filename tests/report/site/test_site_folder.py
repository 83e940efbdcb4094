"""A build, and every other command, leaves alone what it did not write."""

import hashlib
import os
import shutil

import pytest

from benchtrail.report.draft.starter import ensure_site
from benchtrail.report.files.cache import Cache
from benchtrail.scratch import scratch_folder
from support.project import contents

PAGE = '# A\n\n{{ run("t", x=2).y }}\n'
OTHERS = "assets/benchtrail/other-files.sha256"
MINE = {
    ".git/HEAD": b"ref: refs/heads/gh-pages\n",
    "CNAME": b"example.org\n",
    ".nojekyll": b"",
    "posts/first.html": b"<p>My post, with 3 numbers.</p>",
    "assets/logo.png": b"mine",
    "data/t/notes.txt": b"mine",
}


@pytest.fixture
def built(project):
    project.write("data/t/tables/t.csv", "x,y [W]\n1,11\n2,22\n")
    project.write("docs/old.md", "# Old")
    project.write("docs/images/old.png", b"an image")
    project.build(PAGE)
    return project


def put(project, folder, files):
    for path, content in files.items():
        project.write(f"{folder}/{path}", content)


@pytest.mark.parametrize(
    "extra",
    [
        {"sitemap.xml": b"<urlset/>"},
        {"SHA256SUMS": hashlib.sha256(b"example.org\n").hexdigest().encode() + b"  CNAME\n"},
        {"trail.json": b"{}"},
    ],
    ids=["sitemap", "checksums", "trail"],
)
def test_a_folder_that_is_not_our_site_is_refused_untouched(project, extra):
    ensure_site(project.folder)
    put(project, "blog", MINE | extra)
    said = project.cli("build", "--site-dir", "blog", exit_code=2).stderr
    assert said.startswith("blog: this folder holds files that are not a built site")
    assert contents(project.folder / "blog") == MINE | extra


def test_an_empty_folder_is_built_into(built):
    (built.folder / "out").mkdir()
    built.cli("build", "--site-dir", "out")
    assert contents(built.folder / "out") == contents(built.site)


def test_a_rebuild_removes_its_own_old_files_and_none_of_the_users(built):
    put(built, "site", MINE)
    (built.site / "latest").symlink_to("posts")
    (built.folder / "docs/old.md").unlink()
    shutil.rmtree(built.folder / "docs/images")
    built.build(PAGE.replace("x=2", "x=1"))
    built.cli("build", "--site-dir", "fresh")
    assert contents(built.site) == contents(built.folder / "fresh") | MINE
    assert (built.site / "latest").is_symlink() and not (built.site / "images").exists()
    built.cli("verify", "site")


def test_the_users_files_do_not_make_an_unchanged_site_build_again(built):
    put(built, "site", MINE)
    assert "Nothing had changed" in built.build().stderr


def test_an_earlier_edition_kept_within_the_site_does_not_fail_verify(built):
    shutil.copytree(built.site, built.folder / "copy")
    (built.folder / "copy").rename(built.site / "v1")
    built.build(PAGE.replace("x=2", "x=1"))
    built.cli("verify", "site")
    built.cli("verify", "site/v1")


@pytest.mark.parametrize(
    ("mine", "source"),
    [("CNAME", "CNAME"), ("about/index.html", "about.md"), ("about", "about.md"), ("logo/a.png", "logo")],
)
def test_a_file_of_the_users_where_the_site_needs_one_stops_the_build(built, mine, source):
    built.write(f"site/{mine}", "mine")
    built.write(f"docs/{source}", "# Theirs")
    before = contents(built.site)
    assert f"site/{mine}: no build wrote this" in built.build(exit_code=2).stderr
    assert contents(built.site) == before


def test_a_build_never_writes_through_a_link(built):
    (built.site / "images").rename(built.folder / "pictures")
    (built.site / "images").symlink_to("../pictures")
    built.write("docs/images/old.png", b"changed")
    assert "site/images: no build wrote this" in built.build(exit_code=2).stderr
    assert contents(built.folder / "pictures") == {"old.png": b"an image"}


def test_a_list_cannot_make_a_build_remove_a_file_outside_the_site(built):
    outside = built.write("outside.html", "mine")
    with (built.site / "SHA256SUMS").open("a") as listed:
        for path in ("../outside.html", outside):
            listed.write(f"{hashlib.sha256(b'mine').hexdigest()}  {path}\n")
    built.build()
    assert outside.exists()


def test_a_built_file_that_was_edited_stays_when_the_site_drops_it(built):
    built.write("site/old/index.html", "A redirect that I wrote.")
    (built.folder / "docs/old.md").unlink()
    assert "site/old/index.html is no longer part of the site" in built.build().stderr
    assert built.html("old/index.html") == "A redirect that I wrote."


def test_a_site_without_the_second_list_is_built_over(built):
    (built.site / OTHERS).unlink()
    put(built, "site", MINE)
    (built.folder / "docs/old.md").unlink()
    built.write("docs/images/old.png", b"changed")
    built.build()
    built.cli("build", "--site-dir", "fresh")
    assert contents(built.site) == contents(built.folder / "fresh") | MINE


def test_a_file_put_beside_a_site_without_the_second_list_is_not_taken_for_one_of_its_images(built):
    (built.site / OTHERS).unlink()
    mine = built.write("site/CNAME", "mine")
    later = (built.site / "SHA256SUMS").stat().st_mtime + 1
    os.utime(mine, (later, later))
    built.write("docs/CNAME", "another")
    assert "site/CNAME: no build wrote this" in built.build(exit_code=2).stderr
    assert mine.read_text() == "mine"


@pytest.mark.parametrize("folder", ["docs/out", "data/t/runs/out"])
def test_a_site_is_not_built_among_its_own_sources(built, folder):
    assert "which it is built from" in built.cli("build", "--site-dir", folder, exit_code=2).stderr
    assert not (built.folder / folder).exists()


@pytest.mark.parametrize("moves", [1, 5])
def test_a_build_that_dies_while_it_moves_in_is_mended_by_the_next(built, monkeypatch, moves):
    put(built, "site", MINE)
    (built.folder / "docs/old.md").rename(built.folder / "docs/new.md")
    allowed = iter([shutil.move] * moves)

    def move(source, target):
        if real := next(allowed, None):
            return real(source, target)
        raise OSError(5, "Input/output error")

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "move", move)
        built.build(exit_code=1)
    built.write("docs/new.md", "# Changed again")
    built.build()
    built.cli("build", "--site-dir", "fresh")
    assert contents(built.site) == contents(built.folder / "fresh") | MINE


def test_what_a_killed_build_left_is_cleared_away(built):
    built.write("main.py", "import os\ndef define_env(env):\n    os.kill(os.getpid(), 9)\n")
    with built.start("build") as killed:
        killed.communicate()
    assert len(list(built.folder.glob(".building-*"))) == 1
    (built.folder / "main.py").unlink()
    built.write(".building-plans/todo.txt", "mine")
    with scratch_folder(built.folder, ".building-at") as busy:
        built.build()
        assert set(built.folder.glob(".building-*")) == {busy.parent, built.folder / ".building-plans"}


def test_the_cache_removes_only_its_own_entries(built):
    mine = built.write(".cache/benchtrail/my-notes.txt", "mine")
    built.build(PAGE + "More.")
    assert mine.exists()


def test_a_rebuild_touches_only_the_files_that_differ(built):
    built.write("data/t/tables/u.csv", "x,y [W]\n7,77\n8,88\n")
    built.write("docs/old.md", '# Old\n\n{{ line(runs("t", table="u"), x="x", y="y") }}')
    built.build()
    before = contents(built.site)
    for path in before:
        os.utime(built.site / path, (0, 0))
    built.write("data/t/tables/t.csv", "x,y [W]\n1,11\n2,33\n")
    built.build()
    after = contents(built.site)
    touched = {path for path in after if (built.site / path).stat().st_mtime}
    assert touched - {OTHERS} == {path for path in after if after[path] != before[path]} - {OTHERS}
    assert {"index.html", "data/t/tables/t.csv"} <= touched
    assert any(path.endswith(".png") and path.startswith("downloads/") for path in after.keys() - touched)


@pytest.mark.parametrize("damage", [lambda file: file.write_bytes(b"edited"), lambda file: file.unlink()])
def test_a_rebuild_mends_every_file_that_was_edited_or_removed(built, damage):
    built.build(PAGE + '\n{{ line(runs("t"), x="x", y="y") }}')
    whole = contents(built.site)
    for path in whole.keys() - {"SHA256SUMS", OTHERS}:
        damage(built.site / path)
    built.build()
    assert contents(built.site) == whole


def test_a_site_that_is_removed_during_a_build_is_not_replaced_by_a_part_of_one(built, monkeypatch):
    built.write("docs/old.md", "# Changed")
    with monkeypatch.context() as patch:
        patch.setattr(Cache, "prune", lambda cache: shutil.rmtree(built.site))
        assert "removed or replaced while this build ran" in built.build(exit_code=2).stderr
    assert not built.site.exists()
    built.build()
    built.cli("verify", "site")
