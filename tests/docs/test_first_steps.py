"""The README and the manual's first page, followed as they are written."""

import contextlib
import re

import pytest

from benchtrail.runs import Store
from support.manual import blocks, follow
from support.needs import ROOT

README = (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_first_report_works_as_written(project):
    project = follow((ROOT / "docs/manual/index.md").read_text(encoding="utf-8"), project)
    assert "longer" in [entry["text"] for entry in project.trail("example-1/index.html")]
    assert project.trail("reports/gzip/index.html")


def test_the_readmes_four_commands_give_a_report(project):
    project = follow(README, project)
    assert "tok/s" in {entry["unit"] for entry in project.trail("reports/quick/index.html")}


def test_the_readme_lists_every_page_of_the_manual_and_links_only_to_files_that_exist():
    linked = {ROOT / target.partition("#")[0] for target in re.findall(r"\]\((?!http)([^)]+)\)", README)}
    assert all(path.exists() for path in linked)
    assert set((ROOT / "docs/manual").glob("*.md")) <= linked


def figure(table, name, **labels):
    return Store(ROOT / "data").run("performance", table=table, **labels)[name]


def error(**labels):
    return figure("client_accuracy", "ttft_error.p50", **labels)


@pytest.mark.parametrize(
    ("words", "value"),
    [
        (
            "benchtrail",
            lambda: error(client="benchtrail", streams=256, clock="before"),
        ),
        ("aiperf", lambda: error(client="aiperf").round(0)),
        ("cold", lambda: figure("build_report", "time.mean", case="cold").round(1)),
        ("unchanged", lambda: figure("build_report", "time.mean", case="unchanged").round(1)),
        ("1,000 runs", lambda: figure("build_scale", "time", runs=1000).round(0)),
    ],
)
def test_the_readmes_figures_are_those_in_the_data(words, value):
    assert re.search(rf"{words}[^|\d]*{re.escape(value().text)}", README)


def test_the_python_example_runs(capsys):
    page = (ROOT / "docs/manual/data.md").read_text(encoding="utf-8")
    with contextlib.chdir(ROOT):
        exec(next(block.text for block in blocks(page) if block.language == "python"))
    assert re.match(r"[\d,.]+ ms\n +concurrency +output_throughput\n", capsys.readouterr().out)
