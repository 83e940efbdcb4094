"""The package's own model in the reader's browser."""

import json
from dataclasses import asdict

import pytest
from playwright.sync_api import expect

from benchtrail.airflow import workbench
from benchtrail.airflow.calibration import Point, calibrate
from benchtrail.airflow.thermal import Model, Settings
from support import needs
from support.browser import serious_findings, serving
from support.simulator import CLIPPED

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
    page.dispatch_event("[data-what-if] [type=submit]", "click")
    return page.locator("[data-output]")


def test_a_reader_loads_python_recalibrates_and_asks_what_if(open_simulator, with_python, model):
    page = open_simulator(site=with_python.url, viewport={"width": 340, "height": 700})
    assert not [
        url for url in page.requested if any(part in url for part in ("pyodide", "worker.mjs", ".zip"))
    ]
    expect(load(page)).to_contain_text("is running", **SLOW)
    assert all(url.startswith(with_python.url) for url in page.requested)

    expect(run(page)).to_contain_text(
        f"35 °C in: core {model.settle(Settings(inlet=35)).core:.1f} °C", **SLOW
    )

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
    result = page.locator("[data-result]")
    run(page, "for row in range(300): print(row, 'wide' * 9)\nmodel.nothing")
    expect(result).to_contain_text("Line 2: AttributeError", **SLOW)
    assert result.bounding_box()["y"] < output.bounding_box()["y"]
    assert [int(line.split()[0]) for line in output.inner_text().splitlines()] == list(range(300))
    assert page.evaluate(CLIPPED) == []
    assert serious_findings(page, "[data-python]") == []

    run(page, "for step in range(3): print('step', step)\nwhile True: pass")
    expect(output).to_contain_text("step 2", **SLOW)
    page.press("[data-action=stop]", "Enter")
    expect(result).to_contain_text("Stopped")
    assert output.inner_text() == "step 0\nstep 1\nstep 2\n"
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


def what_if(code):
    request = {"model": asdict(Model()), "settings": asdict(Settings()), "points": [], "code": code}
    return json.loads(workbench.answer(json.dumps(request)))


@pytest.mark.parametrize(
    ("code", "output", "error"),
    [
        ("print(1)\nmodel.nothing", "1\n", "Line 2: AttributeError"),
        ("\n\nfor x in", "", "Line 3: SyntaxError"),
        ("raise SystemExit", "", "Line 1: SystemExit"),
        ("while True: print('x', end='')", "x" * 20_000, "Line 1: OverflowError: Stopped after"),
        ("raise KeyboardInterrupt", "", "Line 1: KeyboardInterrupt"),
        (
            "def half(x):\n    return x / 0\nhalf(1)",
            "",
            "Line 2: ZeroDivisionError: division by zero\n    return x / 0\nCalled from line 3: half(1)",
        ),
        ("calibrate([])", "", "Line 1: UserError: There are 0 measured points."),
    ],
    ids=["error", "syntax", "exit", "flood", "interrupt", "nested", "refused"],
)
def test_a_what_if_that_goes_wrong_keeps_its_output_and_names_the_line(code, output, error):
    answer = what_if(code)
    assert answer["output"] == output and answer["error"].startswith(error)


def test_the_value_of_a_closing_expression_is_printed():
    assert what_if("print('duty')\nsettings.duty") == {"output": "duty\n30\n", "error": ""}
