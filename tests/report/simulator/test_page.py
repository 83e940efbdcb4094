"""The simulator as a reader meets it."""

import pytest

from support.browser import serious_findings
from support.simulator import CLIPPED

MOVING = {"reduced_motion": "no-preference", "viewport": {"width": 400, "height": 700}}
COUNT_FRAMES = """window.frames_asked = 0;
const ask = requestAnimationFrame;
window.requestAnimationFrame = (callback) => {
    window.frames_asked += new Error().stack.includes("airflow.js");
    return ask(callback);
};"""
PICTURE = "document.querySelector('[data-layer=trails]').toDataURL()"
INKED = """(layer) => [...document.querySelectorAll(`[data-layer=${layer}]`)].map((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let [any, magenta] = [0, 0];
    for (let at = 0; at < data.length; at += 4) {
        any += data[at + 3] > 30;
        magenta += data[at + 3] > 200 && data[at + 1] < 60 && data[at + 2] > 120;
    }
    return { any, magenta };
})"""


def wait_until_moving(page):
    asked = page.evaluate("frames_asked")
    page.wait_for_function(f"frames_asked > {asked + 2}", polling=20)


def wait_until_still(page):
    page.evaluate("window.before = -1")
    page.wait_for_function(
        "(() => { const same = before === frames_asked; before = frames_asked; return same; })()", polling=150
    )


def test_under_reduced_motion_no_frame_is_asked_for_and_sliders_still_redraw(open_simulator):
    page = open_simulator(before=COUNT_FRAMES, painted=True)
    assert all(view["any"] > 10_000 for view in page.evaluate(INKED, "trails"))
    before = page.evaluate(PICTURE)
    page.get_by_label("Chassis fan duty").fill("15")
    assert page.evaluate(PICTURE) != before and page.figures()["core"] > 83
    assert page.evaluate("frames_asked") == 0
    page.get_by_role("button", name="Run", exact=True).click()
    wait_until_moving(page)


def test_it_stops_for_the_preference_the_button_a_hidden_tab_and_scrolling_away(open_simulator):
    page = open_simulator(before=COUNT_FRAMES, **MOVING)
    hide = """(value) => {
        Object.defineProperty(document, "hidden", { value, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    ways = [
        lambda stop: page.emulate_media(reduced_motion="reduce" if stop else "no-preference"),
        lambda stop: page.get_by_role("button", name="Pause" if stop else "Run", exact=True).click(),
        lambda stop: page.evaluate(hide, stop),
        lambda stop: page.evaluate("(y) => scrollTo(0, y)", 10**6 * stop),
    ]
    for way in ways:
        way(True)
        wait_until_still(page)
        way(False)
        wait_until_moving(page)


def test_returning_exhaust_is_drawn_only_when_there_is_some_and_more_as_the_fans_slow(open_simulator):
    page = open_simulator(painted=True)
    drawn = {}
    for duty in (75, 30, 20):
        page.get_by_label("Chassis fan duty").fill(str(duty))
        drawn[duty] = [view["magenta"] for view in page.evaluate(INKED, "loop")]
        assert page.evaluate("simulator.views[0].rings.length") > 0
    assert drawn[75] == [0, 0]
    assert all(0 < some < 0.7 * more for some, more in zip(drawn[30], drawn[20], strict=True))


def test_settings_are_kept_in_the_address_and_nonsense_there_is_tamed(open_simulator):
    page = open_simulator("?duty=-5&power=1e9&inlet=<b>&automatic=no&from=mail#how-it-works")
    assert page.evaluate("simulator.controls.settings") == {
        "duty": 10, "power": 250, "inlet": 23, "floor": 0, "automatic": False,
    }  # fmt: skip
    problems = page.inner_text("[data-problems]")
    assert "duty is not a whole number from 10 to 100, so 10 % is used" in problems
    assert all(name in problems for name in ("power", "inlet", "automatic"))
    page.get_by_label("Chassis fan duty").press("ArrowRight")
    page.wait_for_url("**/?duty=11&power=250&from=mail#how-it-works")
    shown = page.figures()
    page.reload()
    assert page.figures() == shown


def test_a_screen_reader_hears_one_sentence_when_the_outcome_changes(open_simulator):
    page = open_simulator(**MOVING)
    page.evaluate(
        """window.heard = [];
        for (const region of simulator.root.querySelectorAll("[role=status], [aria-live], output")) {
            const listen = new MutationObserver(() => heard.push(region.textContent));
            listen.observe(region, { childList: true, characterData: true, subtree: true });
        }
        for (const duty of [29, 60, 25, 12, 10]) simulator.controls.change({ duty });
        for (let frame = 0; frame < 12; frame++) simulator.advance(0.25);"""
    )
    page.wait_for_function("heard.length && simulator.state.throttled", polling=50)
    (sentence,) = page.evaluate("heard")
    assert sentence.startswith("Throttling")
    assert page.get_by_label("Chassis fan duty").get_attribute("aria-valuetext") == "10 %"


def drag(page, slider, across, down):
    """With a finger that lands three quarters along the slider."""
    slider.evaluate("(slider) => slider.scrollIntoView({ block: 'center' })")
    box = slider.bounding_box()
    x, y = box["x"] + 0.75 * box["width"], box["y"] + box["height"] / 2
    device = page.context.new_cdp_session(page)
    for step in range(5):
        finger = {"x": x + across * step / 4, "y": y + down * step / 4}
        device.send(
            "Input.dispatchTouchEvent",
            {"type": "touchMove" if step else "touchStart", "touchPoints": [finger]},
        )
    device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_on_a_dense_phone_screen_it_fits_is_sharp_and_tells_a_drag_from_a_scroll(open_simulator):
    page = open_simulator(
        viewport={"width": 340, "height": 700}, device_scale_factor=2, has_touch=True, is_mobile=True
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    canvas = page.locator("[data-view=plan] [data-layer=trails]")
    assert canvas.evaluate("(canvas) => canvas.width / canvas.clientWidth") == 2
    slider = page.get_by_label("Chassis fan duty")
    slider.tap()
    assert int(slider.input_value()) == pytest.approx(55, abs=2)
    drag(page, slider, across=-slider.bounding_box()["width"] / 2, down=0)
    page.wait_for_function("Math.abs(simulator.controls.settings.duty - 31) <= 2")

    dragged = slider.input_value()
    top = page.evaluate("scrollY")
    drag(page, slider, across=6, down=-120)
    page.wait_for_function(f"scrollY > {top} + 50")
    assert (slider.input_value(), page.inner_text("[data-shown=duty]")) == (dragged, f"{dragged} %")

    page.evaluate("for (const panel of simulator.root.querySelectorAll('details')) panel.open = true")
    assert page.evaluate(CLIPPED) == []


def test_both_colour_schemes_are_drawn_and_have_no_serious_accessibility_finding(open_simulator):
    page = open_simulator("?duty=20&power=none&point=30_180_23_80", painted=True)
    pictures = set()
    for scheme, duty in (("default", 20), ("slate", 20)):
        page.evaluate(
            """([scheme, duty]) => {
                simulator.controls.change({ duty });
                for (const panel of simulator.root.querySelectorAll("details")) panel.open = true;
                document.body.dataset.mdColorScheme = scheme;
            }""",
            [scheme, duty],
        )
        page.add_style_tag(content="* { transition: none !important }")
        pictures.add(page.evaluate(PICTURE))
        assert serious_findings(page, ".bt-air") == []
    assert len(pictures) == 2


def test_without_javascript_there_is_a_picture_and_a_table_of_the_presets(open_page, site_url):
    page = open_page(f"{site_url}airflow/", java_script_enabled=False)
    assert page.locator("[data-view=section] .returning").is_visible()
    assert page.get_by_role("slider").count() == 0
    rows = [row.split() for row in page.locator(".bt-air tbody tr:visible").all_inner_texts()]
    assert [(row[0], row[-1]) for row in rows] == [
        ("Baseline", "spikes"),
        ("Starved", "yes"),
        ("Airflow", "no"),
    ]
    assert {"80.0", "31.0"} <= set(rows[0])


def test_two_simulators_work_from_a_file_and_keep_their_own_settings(open_page, airflow_site):
    page = open_page((airflow_site.site / "index.html").as_uri(), reduced_motion="reduce")
    assert [shown.inner_text() for shown in page.locator("[data-shown=duty]").all()] == ["30 %", "15 %"]
    page.get_by_label("Chassis fan duty").last.fill("75")
    page.wait_for_url("**/index.html?duty2=75")
    assert page.locator("[data-readout=share]").last.inner_text() == "0"
    assert page.locator("[data-readout=core]").first.inner_text() == "80.0"
    assert all(url.startswith("file:") for url in page.requested)
