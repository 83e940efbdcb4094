"""A reader's own readings, and links to the simulator."""

import re

from playwright.sync_api import expect

KEY = "benchtrail-airflow:/airflow/"
OPEN_FORM = "document.querySelector('[data-python]').open = true"
REFUSE_STORAGE = (
    "Storage.prototype.setItem = (key) => { if (key.startsWith('benchtrail')) throw new Error(); }"
)


def press(page, words):
    """Without scrolling to the button, which would paint the page again."""
    page.locator(".bt-air button:visible", has_text=words).dispatch_event("click")


def recalibrate(page, **cells):
    page.evaluate(OPEN_FORM)
    for name, text in cells.items():
        page.get_by_label(f"Point 1: {name}").fill(text)
    press(page, "Recalibrate")


def in_use(page):
    """Whose calibration the page names, and the core that it shows."""
    named = page.locator("[data-calibration]:visible").inner_text().partition(" calibration")[0]
    return named, page.figures()["core"]


def test_own_readings_outlast_reset_and_reload_go_with_a_link_and_can_be_put_aside(open_simulator, site_url):
    page = open_simulator(permissions=["clipboard-read", "clipboard-write"])
    recalibrate(page, Core="hot")
    assert page.inner_text("[data-fit]") == "Point 1: The core is text. Give a number from 0 to 125 °C."
    assert in_use(page) == ("The report's", 80)

    recalibrate(page, Duty="8", Power="300", Core="96,5", Exhaust="35")
    own = in_use(page)
    assert own[0] == "Your own" and page.get_by_label("Chassis fan duty").input_value() == "8"
    page.get_by_label("Chassis fan duty").fill("60")
    shared = page.figures()
    press(page, "Copy a link")
    expect(page.locator("[data-copied]")).to_contain_text("Copied")
    link = page.evaluate("navigator.clipboard.readText()")
    press(page, "Reset")
    assert in_use(page) == own
    page.goto(f"{site_url}airflow/")
    assert in_use(page) == own and "point=8_300_23_96.5_35" in page.url

    stranger = open_simulator(link.removeprefix(f"{site_url}airflow/"), before=REFUSE_STORAGE)
    assert (in_use(stranger)[0], stranger.figures()) == ("This link's", shared)
    recalibrate(stranger)
    assert "in the address only" in stranger.inner_text("[data-choice]")

    press(page, "Use the report's")
    page.reload()
    assert in_use(page) == ("The report's", 80)
    press(page, "Use your own")
    assert in_use(page) == own

    page.goto(f"{site_url}airflow/?duty=30")
    assert in_use(page) == ("The report's", 80)
    page.evaluate(OPEN_FORM)
    press(page, "Forget mine")
    assert page.evaluate("(key) => localStorage.getItem(key)", KEY) is None
    assert page.locator("[data-choice]").is_hidden()


def test_bad_readings_in_a_link_or_in_storage_are_named_and_the_reports_are_used(open_simulator):
    page = open_simulator("?point=30_180_23_<img src=x>", before=f"localStorage.setItem('{KEY}', '{{')")
    problems = page.inner_text("[data-problems]")
    assert "kept are damaged" in problems and "link cannot be used. Point 1: The core is text" in problems
    assert in_use(page) == ("The report's", 80)

    links = {
        "30_180": "The inlet is missing",
        "30_180_23_80_31_7": "The exhaust is text",
        "0_180_23_80": "The duty is 0",
        "30_1e999_23_80": "The power is Infinity",
        "30_180_23_25": "hardly warmer",
        "30_180_23_80_90": "does not lie between",
        "&point=".join(["30_180_23_80"] * 101): "There are 101",
    }
    kept = {
        "null": "There are 0",
        '{"points": [null]}': "The duty is missing",
        '{"points": "many"}': "There are 0",
    }
    cases = [(f"?point={link}", None) for link in links] + [("?", text) for text in kept]
    outcomes = page.evaluate(
        """([cases, key]) => cases.map(([query, kept]) => {
            history.replaceState(null, "", query);
            if (kept) localStorage.setItem(key, kept);
            const address = new simulator.sharing.address.constructor("");
            const { whose, problems } = new simulator.choice.constructor(simulator.config, address);
            return [whose, problems.join(" ")];
        })""",
        [cases, KEY],
    )
    for (whose, problem), expected in zip(outcomes, [*links.values(), *kept.values()], strict=True):
        assert whose == "report" and expected in problem


def test_a_link_lands_with_the_simulator_just_below_the_header(open_simulator, site_url):
    lands = """(id) => {
        const { top } = document.getElementById(id).getBoundingClientRect();
        const gap = top - document.querySelector("header").offsetHeight;
        return gap >= 0 && gap < 120;
    }"""
    page = open_simulator("?duty2=40", path="")
    page.wait_for_function(lands, arg="bt-air2")
    page.goto(f"{site_url}airflow/#what-it-cannot-tell")
    page.wait_for_function(lands, arg="what-it-cannot-tell")
    page.get_by_role("link", name="Starve it").click()
    page.wait_for_url(re.compile("duty=10"))
    page.wait_for_function(lands, arg="bt-air")


def test_a_fit_that_misses_its_readings_does_not_call_the_card_safe(open_simulator):
    # More air and a hotter core: no fit can meet both, and the second reading is past the limit of 83 °C.
    page = open_simulator("?point=30_180_23_70_31&point=60_180_23_84&duty=60")
    verdicts = page.locator(".bt-air-verdict:visible")
    expect(verdicts).to_have_text([re.compile("^Cannot tell: the fit is up to")] * 2)
    expect(page.locator("[data-problems]")).to_contain_text("which the bands do not include")
    page.get_by_role("button", name="Use the report's").click()
    expect(verdicts).to_have_text([re.compile("^Throttles in brief spikes")] * 2)
    expect(page.locator("[data-problems]")).to_be_hidden()
