"""What the simulator says and draws is true at every setting, and agrees with the page around it."""

import itertools
import json
import re
from dataclasses import asdict

import pytest

from benchtrail.airflow.bands import Fits, predict
from benchtrail.airflow.calibration import Point
from benchtrail.airflow.thermal import Model, Settings
from support import airflow_reference as reference
from support.simulator import NO_SEARCH, POINTS, STILL, UNPAINTED

SHOWN = """(cases) => cases.map((settings) => {
    simulator.controls.put(settings);
    simulator.settleCore();
    simulator.drawCharts();
    const text = (selector) => simulator.root.querySelector(selector).textContent.replace(/\\s+/g, " ").trim();
    const tiles = ["core", "headroom", "airflow", "duty"].map((name) => [name, text(`[data-settled=${name}] dd`)]);
    // Heights are read off the chart's own axis, as a reader would.
    const charts = [...simulator.root.querySelectorAll("[data-chart]")].map((chart) => {
        const height = (path) => Number(/ ([-\\d.]+)H/.exec(path.getAttribute("d"))[1]);
        const ticks = [...chart.querySelectorAll(".gridline")];
        const placed = (tick) => [height(tick), Number(tick.nextSibling.textContent)];
        const [low, high] = [placed(ticks[0]), placed(ticks.at(-1))];
        const read = (y) => low[1] + ((y - low[0]) / (high[0] - low[0])) * (high[1] - low[1]);
        const limit = read(height(chart.querySelector(".limit")));
        return { limit, dot: read(chart.querySelector(".now").getAttribute("cy")) };
    });
    const [now, share] = [text("[data-readout=core]"), text("[data-readout=share]")];
    return { ...Object.fromEntries(tiles), now, share, verdict: text("[data-verdict]"), charts };
})"""
VERDICTS = {
    "steady": "Throttling: ",
    "spikes": "Throttles in brief spikes",
    "possible": "Too close to call",
    "none": "Does not throttle",
}


@pytest.fixture(scope="module")
def page(browser, site_url):
    page = browser.new_page(**STILL)
    page.add_init_script(UNPAINTED)
    page.add_init_script(NO_SEARCH)
    page.goto(f"{site_url}airflow/")
    page.evaluate("void (window.simulator = document.querySelector('.bt-air').simulator)")
    yield page
    page.close()


def numbers(text):
    return [float(number.replace("−", "-")) for number in re.findall(r"−?\d+\.?\d*", text)]


def shown_for(page, *cases):
    return page.evaluate(SHOWN, [asdict(case) for case in cases])


def test_every_figure_sentence_and_chart_agrees_with_python_across_the_controls(page):
    fits = Fits.of(POINTS, Model(spike=3))
    ranges = ((10, 22, 33, 100), (30, 152, 180, 250), (15, 23, 40))
    cases = [Settings(*values) for values in itertools.product(*ranges)]
    cases += [Settings(10, power, 23, 620) for power in (100, 250)]
    cases += [Settings(10, power, 30, 200, automatic=True) for power in (30, 180, 250)]
    seen = set()
    for case, shown in zip(cases, shown_for(page, *cases), strict=True):
        core = fits.band(case, "core")
        assert numbers(shown["core"]) == pytest.approx([core.best, core.low, core.high], abs=0.051), case
        assert numbers(shown["headroom"]) == pytest.approx(
            [83 - core.best, 83 - core.high, 83 - core.low], abs=0.051
        )
        assert numbers(shown["now"]) == numbers(shown["core"])[:1]
        assert numbers(shown["airflow"])[0] == pytest.approx(predict(fits.best, case, "airflow"), abs=0.51)
        for chart in shown["charts"]:
            assert chart == pytest.approx({"limit": 83, "dot": core.best}, abs=0.15), case

        low, high = reference.least_safe_duty_band(case.power, case.inlet, spike=3)
        band = (
            "None"
            if not low
            else f"≥ {low} %"
            if not high
            else f"{low} %"
            if low == high
            else f"{low}–{high} %"
        )
        assert shown["duty"].startswith(band), case

        seen.add(throttling := fits.throttling(case))
        assert shown["verdict"].startswith(VERDICTS[throttling]), case
        if "could hold" in shown["verdict"]:
            assert numbers(shown["verdict"]) == [round(fits.best.sustainable_power(case))]
            assert numbers(shown["verdict"])[0] < case.power
    assert seen == set(VERDICTS)


def test_the_verdict_turns_at_the_least_safe_duty_and_the_baseline_throttles_as_reported(page):
    shown = dict(zip(range(10, 101), shown_for(page, *map(Settings, range(10, 101))), strict=True))
    _, high, *_, best = numbers(shown[30]["duty"])
    assert shown[30]["verdict"].startswith(VERDICTS["spikes"])
    assert [duty for duty in shown if shown[duty]["verdict"].startswith("Throttl")] == list(
        range(10, int(best))
    )
    assert [duty for duty in shown if shown[duty]["verdict"] == VERDICTS["none"]] == list(
        range(int(high), 101)
    )


def test_on_its_way_to_new_settings_it_says_where_it_is_heading(page):
    def verdict_between(before, after):
        shown_for(page, before)
        page.evaluate(
            "(settings) => { simulator.run(true); simulator.controls.change(settings); simulator.run(false); }",
            asdict(after),
        )
        return page.inner_text("[data-verdict]")

    assert verdict_between(Settings(10), Settings(75)) == "Still throttling, while it cools to 78.0 °C"
    assert verdict_between(Settings(75), Settings(10)) == "Heating to 88.8 °C, where it throttles"


def test_the_table_and_the_prose_have_the_figures_that_the_simulator_shows(page):
    presets = page.evaluate("Object.values(simulator.config.presets)")
    rows = page.locator(".bt-block tbody tr").evaluate_all(
        "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
    )
    for row, shown in zip(rows, page.evaluate(SHOWN, presets), strict=True):
        _, duty, airflow, _, core, band, headroom, _, share, _ = map(numbers, row)
        assert (core + band, airflow + duty) == (numbers(shown["core"]), numbers(shown["airflow"]))
        assert (headroom, share) == (numbers(shown["headroom"])[:1], numbers(shown["share"]))

    (starved,) = shown_for(page, Settings(10))
    prose = page.locator("li", has_text="Starve it").inner_text()
    assert {*numbers(starved["verdict"]), *numbers(starved["core"])} <= set(numbers(prose))


def test_reingestion_is_never_shown_without_being_called_a_hypothesis(page):
    texts = page.evaluate(
        """[...simulator.root.querySelectorAll("dt, th, [data-key], p, .bt-air-unseen, [role=img]")]
            .map((part) => part.getAttribute("aria-label") ?? part.textContent)"""
    )
    about_it = [text for text in texts if re.search("ingest|breathe|the card's tail", text, re.IGNORECASE)]
    assert len(about_it) >= 6 and all("hypothesis" in text for text in about_it)


def test_javascript_fits_other_readings_as_python_does(page):
    many = [Point(20 + 6 * step, 200 - 5 * step, 22, 82 - step + step % 2, None) for step in range(12)]
    for points in (
        [Point(40, 200, 20, 70)],
        [Point(100, 180, 23, 29, 23.5)],
        [*POINTS, Point(90, 90, 25, 60, 28)],
        many,
    ):
        fitted = page.evaluate(
            """(points) => new simulator.choice.fits.constructor(points, simulator.choice.assumed)
                .all.map((model) => model.constants)""",
            list(map(asdict, points)),
        )
        fits = Fits.of(points, Model(spike=3))
        assert fitted == [pytest.approx(asdict(model), rel=1e-5) for model in (fits.best, *fits.others)]


def test_its_styles_reach_neither_the_page_nor_the_heading_of_the_table_in_it(page):
    reached = page.evaluate(
        """() => {
            // A copy without the simulator's own classes stands for anything that a site might hold.
            const decoy = simulator.root.cloneNode(true);
            for (const part of [decoy, ...decoy.querySelectorAll("[class]")]) {
                part.classList.remove(...[...part.classList].filter((name) => name.startsWith("bt-air")));
            }
            simulator.root.after(decoy);
            const selectors = (rules) => [...rules].flatMap((rule) => rule.selectorText ?? selectors(rule.cssRules));
            const all = selectors(document.querySelector("link[href*='airflow.css']").sheet.cssRules);
            const isForeign = (element) => !simulator.root.contains(element) || element.matches(".bt-block *");
            const states = /::[\\w-]+|:focus-visible|:hover/g;
            const matches = (selector) => [...document.querySelectorAll(selector.replace(states, ""))];
            const leaking = all.filter((selector) => matches(selector).some(isForeign));
            decoy.remove();
            const ids = [...simulator.root.querySelectorAll("[id]:not(.bt-block *)")].map((part) => part.id);
            return { count: all.length, leaking, ids: ids.filter((id) => !id.startsWith("bt-air-")) };
        }"""
    )
    assert reached.pop("count") > 100 and reached == {"leaking": [], "ids": []}


def test_the_wheel_scrolls_the_page_and_leaves_a_focused_slider_alone(page):
    shown_for(page, Settings())
    slider = page.get_by_label("Chassis fan duty")
    slider.focus()
    slider.hover()
    top = page.evaluate("scrollY")
    page.mouse.wheel(0, 120)
    page.wait_for_function(f"scrollY > {top} && document.activeElement.name !== 'duty'")
    assert slider.input_value() == "30"


def test_paper_gets_the_settings_and_figures_in_light_colours_and_no_controls(page):
    shown_for(page, Settings())
    light = page.evaluate("simulator.palette.key")
    page.evaluate("document.body.dataset.mdColorScheme = 'slate'")
    page.wait_for_function("(light) => simulator.palette.key !== light", arg=light)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    page.wait_for_function("(light) => simulator.palette.key === light", arg=light)
    printed = page.inner_text(".bt-air")
    assert all(
        words in printed for words in ("30 %", "Least safe duty", "Core's band", "The report's calibration")
    )
    assert not any(words in printed for words in ("Reset", "Copy a link", "your own machine"))
    assert page.get_by_role("slider").count() == 0

    page.emulate_media(media="screen")
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert not page.evaluate("document.querySelector('[data-presets]').open")

    # As strokes, the canvases would hang a PDF viewer. Each is one picture, with another for its opacity.
    page.emulate_media(media="null")
    assert page.pdf(page_ranges="1-2").count(b"/Subtype /Image") >= 2 * page.locator("canvas").count()


def test_the_trail_of_a_band_names_the_settings_that_it_is_for(airflow_site):
    values = json.loads(airflow_site.html("trail/airflow/index.json"))["values"]
    sentences = [value.get("sentence", "") for value in values.values()]
    beginning = (
        "With inlet at 23 °C and power at ~180 W, the least safe duty in the airflow model, allowing for"
    )
    assert any(sentence.startswith(beginning) for sentence in sentences)
    assert not any("host_power" in sentence for sentence in sentences)
