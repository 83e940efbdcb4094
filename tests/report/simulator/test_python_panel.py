"""The package's own model in the reader's browser."""

import json
from dataclasses import asdict

import pytest
from playwright.sync_api import expect

from benchtrail.airflow import workbench
from benchtrail.airflow.calibration import Point, calibrate
from benchtrail.airflow.thermal import Model, Settings
from support import needs
from support.browser import serving

SLOW = {"timeout": 120_000}


@pytest.fixture(scope="module")
def with_python(build_airflow_page):
    needs.program("npm", install="Node.js and npm")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("BENCHTRAIL_NO_PYODIDE")
        project = build_airflow_page()
    if not list(project.site.glob("assets/benchtrail/pyodide-*")):
        needs.missing("Let npm fetch Pyodide to run this test.")
    with serving(project.site) as project.url:
        yield project


def load(page):
    page.get_by_text("Calibrate it on your own machine").first.click()
    page.get_by_role("button", name="Load Python").first.click()
    return page.locator("[data-python-status]").first


def run(page, code=None):
    if code:
        page.get_by_label("What if").fill(code)
    page.get_by_role("button", name="Run Python").click()
    return page.locator("[data-output]")


def test_a_reader_loads_python_recalibrates_and_asks_what_if(open_simulator, with_python, model):
    page = open_simulator(site=with_python.url)
    assert not [
        url for url in page.requested if any(part in url for part in ("pyodide", "worker.mjs", ".zip"))
    ]
    expect(load(page)).to_contain_text("is running", **SLOW)
    assert all(url.startswith(with_python.url) for url in page.requested)

    expect(run(page)).to_contain_text(
        f"35 °C in: core {model.settle(Settings(inlet=35)).core:.1f} °C", **SLOW
    )

    page.get_by_label("Point 1: Core").fill("hot")
    page.get_by_role("button", name="Recalibrate").click()
    expect(page.locator("[data-fit]")).to_contain_text("Point 1: The core is text", **SLOW)
    assert page.figures()["core"] == 80

    page.get_by_label("Point 1: Core").fill("76,5")
    page.get_by_label("Point 2: Core").fill("68")
    page.get_by_role("button", name="Add a point").click()
    page.get_by_role("button", name="Recalibrate").click()
    expect(page.locator("[data-readout=core]")).to_have_text("76.5", **SLOW)

    page.get_by_label("Chassis fan duty").fill("17")
    in_cpython = calibrate([Point(30, 180, 23, 76.5, 31), Point(62.5, 145, 23, 68)]).settle(Settings(17)).core
    output = run(page, "print('core', calibrate(points).settle(settings).core)")
    expect(output).to_contain_text("core ", **SLOW)
    expect(output).not_to_contain_text("°C", **SLOW)
    in_pyodide, in_javascript = float(output.inner_text().split()[1]), page.evaluate("simulator.core")
    assert (in_pyodide, in_javascript) == pytest.approx((in_cpython, in_cpython), abs=0.001)

    expect(run(page, "print('<img src=x>')")).to_have_text("<img src=x>", **SLOW)
    run(page, "while True: pass")
    page.get_by_role("button", name="Stop").click()
    expect(output).to_contain_text("Stopped", **SLOW)
    page.get_by_role("button", name="Restore").click()
    assert page.figures()["core"] == 80


@pytest.mark.parametrize("lost", ["pyodide.asm.wasm", "worker.mjs"])
def test_a_missing_file_gives_a_message_and_the_simulator_goes_on(open_simulator, with_python, lost):
    file = next(with_python.site.glob(f"assets/benchtrail/*/{lost}"))
    moved = file.rename(file.with_suffix(".lost"))
    try:
        page = open_simulator(site=with_python.url)
        expect(load(page)).to_contain_text("Python could not run", **SLOW)
    finally:
        moved.rename(file)
    assert page.get_by_text("benchtrail airflow --point").is_visible()
    page.get_by_label("Chassis fan duty").fill("75")
    assert page.figures()["share"] == 0
    page.errors.clear()


def test_from_a_file_it_says_that_the_site_must_be_served(open_page, with_python):
    page = open_page((with_python.site / "airflow/index.html").as_uri(), reduced_motion="reduce")
    expect(load(page)).to_contain_text("benchtrail serve")


@pytest.mark.parametrize(
    ("code", "output", "error"),
    [
        ("print(1)\nmodel.nothing", "1\n", "Line 2: AttributeError"),
        ("\n\nfor x in", "", "Line 3: SyntaxError"),
        ("raise SystemExit", "", "Line 1: SystemExit"),
        ("while True: print('x', end='')", "x" * 20_000, "Line 1: OverflowError: Stopped after"),
    ],
    ids=["error", "syntax", "exit", "flood"],
)
def test_a_what_if_that_goes_wrong_keeps_its_output_and_names_the_line(code, output, error):
    request = {"model": asdict(Model()), "settings": asdict(Settings()), "points": [], "code": code}
    answer = json.loads(workbench.answer(json.dumps(request)))
    assert answer["output"] == output and answer["error"].startswith(error)
