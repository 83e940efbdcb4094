"""The project's own airflow page, built once, and the model that its readings give."""

import shutil

import pytest

from benchtrail.airflow.calibration import Point, calibrate
from support.browser import serving
from support.needs import ROOT
from support.project import Project

POINTS = (Point(30, 180, 23, 80, 31), Point(62.5, 145, 23, 73))
CLIPPED = """() => {
    const frame = simulator.root.getBoundingClientRect();
    const parts = [...simulator.root.querySelectorAll(":not(.bt-block *, svg *, .bt-air-unseen, .bt-air-layers)")];
    return parts.filter((part) => {
        const { left, right, width } = part.getBoundingClientRect();
        const overflows = part.matches("textarea, dt, dd, p, [data-output]") && part.scrollWidth > part.clientWidth + 1;
        return width && (left < frame.left - 1 || right > frame.right + 1 || overflows);
    }).map((part) => part.outerHTML.slice(0, 80));
}"""
"""The parts of the simulator that reach past its sides, or hold more than their width."""
UNPAINTED = (
    "CanvasRenderingContext2D.prototype.stroke = CanvasRenderingContext2D.prototype.fillRect = () => {}"
)
"""Painting the air is most of what a page costs, and few tests look at it."""
NO_SEARCH = """window.Worker = new Proxy(Worker, {
    construct: (Plain, [url, options]) => (/search/.test(url) ? new MessageChannel().port1 : new Plain(url, options)),
})"""
"""The theme would index the site at every visit."""
STILL = {"reduced_motion": "reduce", "viewport": {"width": 400, "height": 500}}


@pytest.fixture(scope="session")
def model():
    return calibrate(POINTS)


@pytest.fixture(scope="session")
def build_airflow_page(tmp_path_factory):
    def build():
        project = Project(tmp_path_factory.mktemp("airflow"))
        shutil.copytree(ROOT / "data/rtx-5060-ti", project.data / "rtx-5060-ti")
        project.write("docs/airflow.md", (ROOT / "docs/airflow.md").read_bytes())
        project.write("docs/manual/simulator.md", "# Manual")
        project.write("docs/reports/rtx-5060-ti.md", "# Report\n\n## The thermal wall")
        shown = '{{ airflow(runs("rtx-5060-ti", table="thermal"), preset="PRESET") }}\n\n'
        far_down = '<div style="height: 150vh"></div>\n\n'
        project.build(
            f"# Two\n\n{far_down}{shown.replace('PRESET', 'baseline')}{shown.replace('PRESET', 'starved')}"
        )
        return project

    return build


@pytest.fixture(scope="session")
def airflow_site(build_airflow_page):
    return build_airflow_page()


@pytest.fixture(scope="session")
def site_url(airflow_site):
    with serving(airflow_site.site) as url:
        yield url


@pytest.fixture
def open_simulator(open_page, site_url):
    """Opens the page at rest, unless told otherwise. `simulator` is then a global of the page."""
    pages = []

    def open_(query="", site=site_url, path="airflow/", before="", painted=False, **options):
        pages.append(page := open_page("about:blank", **STILL | options))
        page.add_init_script(before)
        page.add_init_script(NO_SEARCH)
        if not painted:
            page.add_init_script(UNPAINTED)
        page.goto(f"{site}{path}{query}")
        page.evaluate("void (window.simulator = document.querySelector('.bt-air').simulator)")
        page.figures = lambda: page.evaluate(
            """Object.fromEntries([...document.querySelectorAll("[data-readout]")]
                .map((figure) => [figure.dataset.readout, Number(figure.textContent)]))"""
        )
        return page

    yield open_
    assert not [error for page in pages for error in page.errors if "Failed to load resource" not in error]
