"""One small site with every kind of value, built once. Tests that change it work on a copy."""

import os
import shutil
from unittest import mock

import pytest

from support import needs
from support.project import Project

PAGE = """
    # Report

    {% set fast = run("s", profile="fast", concurrency=1) %}
    {% set slow = run("s", profile="slow") %}
    <p id="percentile">The tail is {{ fast.ttft.p90 }}.</p>

    <p id="ratio">The medians differ by {{ slow.ttft.p50 / fast.ttft.p50 }}.</p>

    <p id="claim">That is {{ claim("about twice", slow.ttft.p50 / fast.ttft.p50, about=2) }} as long.</p>

    <p id="assumed">Writing takes {{ given(500.0, "tok", "a long answer") / fast.decode_rate.mean * 2.0 }}.</p>

    <p id="reported">The paper has {{ run("paper", card="<b>new</b>").speed }}.</p>

    <p id="gain">That is {{ run("paper", card="<b>new</b>").speed / run("paper", card="old").speed }} the old.</p>

    {{ line(runs("s", profile="fast"), x="concurrency", y="ttft.p50", title="Waiting by load") }}

    {{ table(runs("s", profile="fast"), ["concurrency", "ttft.p50", "ttft.p99"], change="ttft.p50", title="Loads") }}
"""


def panel_of(page, selector):
    """Clicks a value, and gives the panel once it shows that value."""
    from playwright.sync_api import expect

    page.locator(selector).first.click()
    trail_id = page.locator(selector).first.evaluate(
        "e => (e.querySelector('[data-trail]') ?? e).dataset.trail"
    )
    expect(page.locator("dialog footer")).to_contain_text(trail_id)
    return page.locator("dialog")


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """`fast` has TTFTs of 101 to 140 ms, and `slow` two repeats of twice that and an attempt before them."""
    project = Project(tmp_path_factory.mktemp("built"))
    ttfts = range(101, 141)
    project.fast = project.add_run(ttfts, profile="fast")
    project.add_run([x + 900 for x in range(120)], tokens=2, profile="fast", concurrency=2)
    project.add_run([x + 50 for x in ttfts], profile="fast", concurrency=10)
    project.superseded = project.add_run([3 * x for x in ttfts], profile="slow")
    project.slow = [
        project.add_run([2 * x for x in ttfts], profile="slow", attempt="second", repeat=repeat)
        for repeat in (1, 2)
    ]
    project.write(
        "data/paper/study.yml", "source: {title: A paper, authors: Its authors, url: 'https://example.org/p'}"
    )
    project.write("data/paper/tables/cards.csv", "card,speed [tok/s]\nold,12.5\n<b>new</b>,69.4\n")
    with mock.patch.dict(os.environ):
        if shutil.which("npm"):
            del os.environ["BENCHTRAIL_NO_PYODIDE"]
        project.build(PAGE)
    return project


@pytest.fixture
def with_pyodide(built):
    if not any(built.site.glob("assets/benchtrail/pyodide-*")):
        needs.missing("Install Node.js and npm, which fetches Pyodide, to run this test.")


@pytest.fixture
def copy(built, project):
    """A folder with nothing but a copy of the site."""
    shutil.copytree(
        built.site, project.site, ignore=shutil.ignore_patterns("pyodide-*", "javascripts", "stylesheets")
    )
    return project
