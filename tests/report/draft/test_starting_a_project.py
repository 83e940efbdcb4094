"""`init` and `draft` write new files, and replace a page only when they are asked to."""

import pytest

from support.project import contents


@pytest.mark.parametrize("path", ["mkdocs.yml", "docs/index.md", "data/demo/study.yml"])
def test_init_replaces_nothing(project, path):
    project.write(f"new/{path}", "mine")
    project.cli("init", "new", *(["--example", "demo"] if "demo" in path else []), exit_code=2)
    assert contents(project.folder / "new") == {path: b"mine"}


def test_init_does_not_write_through_a_link(project):
    (project.folder / "mkdocs.yml").symlink_to("elsewhere.yml")
    project.cli("init", ".", exit_code=2)
    assert not (project.folder / "elsewhere.yml").exists()


def test_a_draft_never_replaces_what_is_not_a_page(project):
    table = project.write("data/s/tables/t.csv", "a,x [ms]\nq,1\n")
    before = contents(project.folder)
    assert "not a page" in project.cli("draft", "s", "--output", table, "--force", exit_code=2).stderr
    assert contents(project.folder) == before
