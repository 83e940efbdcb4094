"""The project's own site: light, self-contained and accessible."""

import gzip
import os
import re
from urllib.parse import unquote, urlsplit

import pytest
from filelock import FileLock

from support import needs
from support.browser import serious_findings, serving
from support.project import Project

DOCS = needs.ROOT / "docs"
REPORTS = [
    f"reports/{path.relative_to(DOCS / 'reports').with_suffix('')}/".replace("/index/", "/") + "index.html"
    for path in sorted(DOCS.glob("reports/**/*.md"))
]
PAGES = ["index.html", *REPORTS, "airflow/index.html", "manual/reviewing/index.html", "runs/index.html"]
OF_MANY = {"a run": "runs/*/2*.html", "a table": "runs/*/table-*.html", "a trail": "trail/airflow/index.html"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Built once, however many processes share the tests."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "own-site"
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            Project(needs.ROOT).cli("build", "--site-dir", folder)
    return folder


def wait_until_quiet(page):
    """Playwright's "networkidle" sometimes never comes, though every request has ended."""
    seen = 0
    while len(page.requested) > seen:
        seen = len(page.requested)
        page.wait_for_timeout(500)


@pytest.mark.parametrize("name", [*PAGES, *OF_MANY])
def test_a_page_is_light_self_contained_and_accessible(site, open_page, name):
    path = min(site.glob(OF_MANY.get(name, name))).relative_to(site)
    with serving(site.parent) as root:
        url = f"{root}{site.name}/"
        page = open_page(f"{url}{path}", color_scheme="light", reduced_motion="reduce")
        wait_until_quiet(page)
        fetched = {address for address in page.requested if not address.startswith(("data:", "blob:"))}
        assert all(address.startswith(url) for address in fetched), fetched
        assert f"{url}search/search_index.json" not in fetched
        if name in ("index.html", *REPORTS):
            files = {site.parent / unquote(urlsplit(address).path)[1:] for address in fetched}
            weights = {file.name: len(gzip.compress(file.read_bytes(), 6)) for file in files}
            assert sum(weights.values()) < 300_000, weights
        assert serious_findings(page) == []

        page.get_by_title("Switch to dark mode").click()
        assert page.locator("body").get_attribute("data-md-color-scheme") == "slate"
        page.mouse.move(0, 0)
        # Nothing but colour differs between the two.
        assert serious_findings(page, rules=["color-contrast", "link-in-text-block"]) == []
        assert page.errors == []


def test_no_page_links_from_the_root_of_its_host(site):
    for path in site.rglob("*.html"):
        if path.name != "404.html":
            assert not re.search(r' (href|src)="/', path.read_text(encoding="utf-8")), path
