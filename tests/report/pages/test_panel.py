"""The site is served under a path, as on GitHub Pages."""

import hashlib
import re

import pytest
from playwright.sync_api import expect

from support.browser import serious_findings, serving
from support.hardware import wait_until
from support.small_site import panel_of

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def url(built):
    with serving(built.folder) as root:
        yield f"{root}site/"


@pytest.fixture(scope="module")
def shared_page(browser, url):
    with browser.new_context(reduced_motion="reduce") as context:
        page = context.new_page()
        page.goto(url)
        yield page


@pytest.fixture
def page(shared_page, url):
    """Loaded once, for the tests that change nothing in it."""
    shared_page.keyboard.press("Escape")
    expect(shared_page).to_have_url(url)
    shared_page.set_viewport_size({"width": 1280, "height": 720})
    return shared_page


def recomputed(page, selector):
    panel_of(page, selector).get_by_role("button", name="Recompute").click()
    page.locator(".bt-verdict strong").wait_for(timeout=120_000)
    return page.locator(".bt-verdict").inner_text()


def cut(route):
    route.abort("connectionreset")


def lost(route):
    route.fulfill(status=404)


def assert_fails(page, file, answer, words):
    """Presses Recompute, or Try again, while the server gives this answer for a file."""
    page.context.route(file, answer)
    page.locator(".bt-recompute").click()
    expect(page.locator(".bt-verdict[data-verdict=error]")).to_contain_text(words)
    expect(page.locator(".bt-recompute")).to_have_text("Try again")
    page.context.unroute(file)


def test_recompute_recovers_from_bad_downloads_and_matches_until_a_raw_file_changes(
    built, with_pyodide, url, open_page
):
    page = open_page(url)
    panel_of(page, "#percentile a")
    assert not [address for address in page.requested if "pyodide" in address]
    assert_fails(page, "**/python-*.zip", lost, "status 404")
    assert_fails(page, "**/pyodide-*/*", cut, "was cut off")
    page.locator(".bt-recompute").click()
    expect(page.locator(".bt-verdict")).to_contain_text("✓ Match")
    assert_fails(page, "**/chunks.jsonl.gz", cut, "The download of chunks.jsonl.gz was cut off")
    page.locator(".bt-recompute").click()
    expect(page.locator(".bt-verdict")).to_contain_text("✓ Match")
    page.errors.clear()

    # 101 to 140 ms, interpolated: p90 is 101 + 0.9 × 39. The other run has twice each sample.
    assert re.search(r"✓ Match\s+Your browser computed 136 ms \(136.1\)", recomputed(page, "#percentile a"))
    assert re.search(r"✓ Match\s+Your browser computed 2.00× \(2\)\. 9 files", recomputed(page, "#ratio a"))
    assert re.search(
        r"✓ Match\s+Your browser computed 121 ms \(120.5\)", recomputed(page, ".bt-wide path[data-trail]")
    )
    assert re.search(r"✓ Match.*the claim holds", recomputed(page, "#claim a"), re.DOTALL)
    assert re.search(r"✓ Match\s+Your browser computed 10.0 s", recomputed(page, "#assumed a"))
    quoted = recomputed(page, "#reported a")
    assert re.search(r"✓ Agrees with the table\s+The table gives 69.4 tok/s", quoted)
    assert "does not check the measurement" in quoted
    assert re.search(r"✓ Follows from the table\s+From .* computed 5.55×", recomputed(page, "#gain a"))

    page.locator("#ratio data").evaluate("element => element.textContent = '3.00×'")
    assert re.search(r'✗ Mismatch\s+It is shown as "3.00×"', recomputed(page, "#ratio a"))

    raw = built.site / f"data/s/runs/{built.fast.name}/requests.jsonl"
    original = raw.read_bytes()
    first = re.findall(rb'"first":\d+', original)[35]
    raw.write_bytes(original.replace(first, first[:-3] + b"900"))
    try:
        page.route("**/requests.jsonl", lambda route: route.continue_())  # Turns the browser's cache off.
        verdict = recomputed(page, "#percentile a")
    finally:
        raw.write_bytes(original)
    assert re.search(r"✗ Mismatch\s+requests.jsonl has changed.*the files give 136.9", verdict, re.DOTALL)
    assert all(address.startswith(url) for address in page.requested)
    assert page.errors == []


def test_a_download_that_stalls_ends_in_an_error_and_can_be_tried_again(with_pyodide, url, open_page):
    page = open_page(url)
    page.clock.install()
    page.route("**/trail/index.json", lambda route: None)
    with page.expect_request("**/trail/index.json"):
        page.locator("#percentile a").click()
    page.clock.fast_forward("01:00")
    expect(page.locator("dialog")).to_contain_text("The download of index.json stalled")
    page.unroute("**/trail/index.json")
    page.get_by_role("button", name="Try again").click()

    page.context.route("**/pyodide-*/*", lambda route: None)
    with page.context.expect_event("request", lambda request: request.url.endswith(".wasm")):
        page.get_by_role("button", name="Recompute").click()

    # A word from the worker starts the wait anew.
    def has_given_up():
        page.clock.fast_forward("01:00")
        return "Loading Python stalled" in page.locator(".bt-verdict").inner_text()

    wait_until(has_given_up)
    expect(page.locator(".bt-recompute")).to_have_text("Try again")


def test_the_panel_shows_the_distribution_the_rows_and_the_files(built, page):
    panel = panel_of(page, "#percentile a")
    for text in (
        "136 ms",
        "simulated, not measured",
        "Time to first token",
        "within one run",
        built.fast.name,
    ):
        expect(panel).to_contain_text(text)
    expect(panel).to_contain_text(hashlib.sha256((built.fast / "requests.jsonl").read_bytes()).hexdigest())
    histogram = panel.get_by_role("img", name="Histogram of 40 samples from 101 ms to 140 ms")
    width = float(histogram.get_attribute("viewBox").split()[2])
    assert float(histogram.locator("line").get_attribute("x1")) == pytest.approx(0.9 * width)

    expect(panel).to_contain_text("Rows 1 to 8 of 40")
    panel.get_by_role("button", name="Next").click()
    expect(panel.locator("tbody td").first).to_have_text("8")
    panel.get_by_label("Raw file").select_option(f"data/s/runs/{built.fast.name}/chunks.jsonl.gz")
    expect(panel.locator("tbody td").nth(1)).to_contain_text("[101000,111000,")

    expect(panel_of(page, "#ratio a").locator(".bt-formula ul > li > strong")).to_have_text(
        ["241 ms", "121 ms"]
    )


def test_a_reported_figure_has_its_citation_and_row_and_no_raw_records(url, open_page):
    page = open_page(url, color_scheme="dark", viewport={"width": 390, "height": 800})
    panel = panel_of(page, "#reported a")
    expect(panel.get_by_role("link", name="A paper")).to_have_attribute("href", "https://example.org/p")
    expect(panel.locator("tbody td")).to_have_text(["3", "<b>new</b>", "69.4"])
    expect(panel.locator("td mark")).to_have_text("69.4")
    expect(panel).to_contain_text("There are no raw records")
    assert serious_findings(page, "dialog") == []
    page.mouse.click(5, 100)
    expect(panel).to_be_hidden()


def test_the_panel_works_by_keyboard_and_can_be_linked_to(url, page, open_page):
    page.locator("#claim a").focus()
    page.keyboard.press("Enter")
    expect(page.locator("dialog").get_by_role("heading", name="2.00×")).to_be_focused()
    link = page.url
    page.keyboard.press("Escape")
    expect(page.locator("#claim a")).to_be_focused()
    expect(page).to_have_url(url)
    expect(open_page(link).locator("dialog")).to_contain_text("“about twice” holds")


def test_back_closes_the_panel_and_closing_leaves_no_step_in_the_history(url, open_page):
    page = open_page(url, permissions=["clipboard-read", "clipboard-write"])
    panel_of(page, "#percentile a")
    panel = panel_of(page, "#ratio a")
    panel.get_by_role("button", name="Copy link").click()
    expect(panel).to_contain_text("Link copied")
    assert page.evaluate("navigator.clipboard.readText()") == page.url

    page.go_back()
    expect(panel).to_be_hidden()
    expect(page.locator("#ratio a")).to_be_focused()
    page.go_forward()
    expect(panel.get_by_role("heading", name="2.00×")).to_be_visible()
    page.evaluate("scrollTo(0, 300)")
    panel.get_by_role("button", name="Close").click()
    expect(page).to_have_url(url)
    assert page.evaluate("new Promise(requestAnimationFrame).then(() => scrollY)") == 300
    page.go_back()
    expect(page).to_have_url("about:blank")


def test_a_link_to_an_unknown_value_says_so(url, page):
    page.goto(f"{url}#trail-0123456789ab")
    expect(page.locator("dialog")).to_contain_text("This page has no such value")
    expect(page.locator("dialog")).to_contain_text("0123456789ab")


def test_the_panel_never_covers_its_number_and_keeps_the_focus(page):
    number = page.locator("figure:last-of-type tbody tr:last-child a.bt-value").last
    for width in (820, 1230):
        page.set_viewport_size({"width": width, "height": 700})
        number.click()
        expect(page.locator("dialog footer")).to_be_attached()
        page.wait_for_function("document.getAnimations().length === 0")
        link, panel = number.bounding_box(), page.locator("dialog").bounding_box()
        assert 0 < link["y"] < 700
        assert link["y"] + link["height"] <= panel["y"] or link["x"] + link["width"] <= panel["x"]
        page.get_by_role("link", name="Every value of this page").press("Tab")
        expect(page.get_by_role("button", name="Copy link")).to_be_focused()
        page.keyboard.press("Shift+Tab")
        expect(page.get_by_role("link", name="Every value of this page")).to_be_focused()
        page.keyboard.press("Escape")
        expect(number).to_be_focused()
        expect(number).to_be_in_viewport()


def test_without_pyodide_the_panel_offers_the_command(url, open_page):
    page = open_page(url)
    page.route("**/runtime.json", lambda route: route.fulfill(json={"pyodide": None}))
    panel = panel_of(page, "#percentile a")
    expect(panel).to_contain_text(f"benchtrail trace {page.url.rpartition('-')[2]}")
    expect(panel.get_by_role("button", name="Recompute")).to_have_count(0)


def test_without_javascript_or_a_server_the_link_leads_to_the_trail_page(built, url, open_page):
    for page in (open_page(url, java_script_enabled=False), open_page((built.site / "index.html").as_uri())):
        page.locator("#ratio a").click()
        expect(page.locator(":target")).to_contain_text("241 ms")


def test_a_point_shows_its_value_when_the_pointer_is_near(page):
    point = page.locator(".bt-wide path[data-trail]").nth(2)
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    page.mouse.move(box["x"] - 10, box["y"], steps=5)
    expect(page.locator(".bt-tip")).to_contain_text("Concurrency 10: 171 ms")


def test_a_table_sorts_by_value_and_returns_to_its_order(url, open_page):
    table = open_page(url).locator("figure", has_text="Loads")
    levels = table.locator("tbody td:first-child")
    for order in (["1", "10", "2"], ["2", "10", "1"], ["1", "2", "10"]):
        table.get_by_role("button", name="TTFT p50").press("Enter")
        expect(levels).to_have_text(order)
        assert table.locator("td:nth-child(3) a:visible").count() == 2
    table.get_by_role("button", name="TTFT p99").click()
    expect(levels.first).to_have_text("2")


def test_the_values_of_a_runs_page_open_the_panel(built, url, open_page):
    page = open_page(f"{url}runs/s/{built.superseded.name}.html")
    expect(panel_of(page, "td a.bt-value")).to_contain_text("A newer attempt has the same labels")
    assert page.errors == []


def test_charts_and_the_panel_work_with_materials_instant_navigation(project, open_page):
    project.write("data/t/tables/t.csv", "x,y [W]\n1,11\n2,22\n")
    theme = "theme: {name: material, features: [navigation.instant]}"
    project.write("mkdocs.yml", f"site_name: A\n{theme}\nplugins: [benchtrail]")
    chart = '{{ line(runs("t"), x="x", y="y") }}'
    project.write("docs/index.md", f"# A\n\n{chart}\n\n[Onward](deep/other.md)")
    project.write("docs/deep/other.md", f"# Other\n\n{chart}")
    with serving(project.site) as url:
        project.cli("build", "--site-url", url)
        page = open_page(url, viewport={"width": 1400, "height": 900})
        page.wait_for_load_state("networkidle")
        page.evaluate("window.isFirstLoad = true")
        page.get_by_role("link", name="Onward").click()
        expect(page.locator("h1")).to_have_text("Other")
        panel = panel_of(page, ".bt-drawing:visible a:has(path[data-trail])")
        expect(panel).to_contain_text("11 W")
        page.go_back()
        expect(panel).to_be_hidden()
        assert page.url == f"{url}deep/other/"
        assert page.evaluate("window.isFirstLoad")
        assert page.errors == []
