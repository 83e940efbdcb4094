"""Every example in the manual, pasted into a new project."""

import os
import shlex
import sys

import click
import pytest

from benchtrail.cli.main import main
from support import manual
from support.needs import ROOT
from support.project import contents

PAGES = {page.stem: page.read_text(encoding="utf-8") for page in manual.PAGES}
# The first report begins before there is a project, and has a test of its own.
RUNNABLE = [
    name
    for name, text in PAGES.items()
    if name != "index"
    and any(
        (each.commands or each.language == "jinja") and not each.why_not_run for each in manual.blocks(text)
    )
]


@pytest.mark.parametrize("name", RUNNABLE)
def test_the_examples_of_a_page_work_in_a_new_project(name, project, monkeypatch):
    # A study file may launch `benchtrail mock`.
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin", prepend=os.pathsep)
    project.cli("init", ".")
    manual.follow(PAGES[name], project)


@pytest.mark.parametrize("name", PAGES)
def test_a_command_that_cannot_be_run_here_has_flags_that_exist(name):
    for block in manual.blocks(PAGES[name]):
        for line in block.commands:
            match shlex.split(line, comments=True):
                case ["benchtrail", command_name, *words]:
                    command = main.get_command(None, command_name)
                    assert command, line
                    command.make_parser(click.Context(command)).parse_args(words)


def test_the_manual_shows_the_results_of_the_study_that_a_new_project_has():
    assert contents(ROOT / "data/example") == contents(ROOT / "harness/benchtrail/template/data/example")
