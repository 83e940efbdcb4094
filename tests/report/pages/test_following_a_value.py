"""From a number to the rows that give it, and from a claim to all that it rests on."""

import re

import pytest
from markupsafe import Markup
from playwright.sync_api import expect

from support import mixed_site
from support.browser import serious_findings, serving
from support.project import Project
from support.small_site import panel_of

expect.set_options(timeout=60_000)

SOONER = "“starts sooner” holds: the TTFT p50 of a is 201 ms, which is below the TTFT p50 of b (420 ms)."
BEATS_BOTH = (
    "“beats both” holds. The greatest of the speed for card old (12.5 tok/s) and the least speed for card many "
    "(30.0 tok/s) is 30.0 tok/s. The greatest speed for card many (50.0 tok/s) divided by 30.0 tok/s is 1.67×, "
    "which is above 1×."
)
# 300 / 439 and 101 / 400.
BOTH_FALL = "The greatest of 0.683× and 0.253× is 0.683×, which is below 1×."
IN_TIME = "The greatest TTFT of b (439 ms) keeps the limit of < 1,000 ms."


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return mixed_site.build(Project(tmp_path_factory.mktemp("mixed")))


@pytest.fixture(scope="module")
def url(mixed):
    with serving(mixed.site) as root:
        yield root


@pytest.fixture(scope="module")
def shared_page(browser):
    with browser.new_context(reduced_motion="reduce") as context:
        yield context.new_page()


@pytest.fixture
def page(shared_page, url):
    if shared_page.url.partition("#")[0] != url:
        shared_page.goto(url)
    return shared_page


def assert_leads_to(panel, button, cells):
    """`cells` are the first of the row that the button leads to."""
    panel.get_by_role("button", name=button).click()
    expect(panel.locator(f"tr[aria-current] td:nth-child(-n + {len(cells)})")).to_have_text(cells)


def test_the_rows_of_requests_have_the_metric_and_lead_to_a_percentile_across_repeats(page):
    panel = panel_of(page, "#median a")
    expect(panel.locator("th").nth(1)).to_have_text("TTFT ms")
    expect(panel.locator("tbody tr:first-child td:nth-child(-n + 3)")).to_have_text(
        ["0", "900", "no: warm-up"]
    )
    expect(panel).to_contain_text("100 of 102 rows count")
    assert_leads_to(panel, "failed: 1", ["101", "5", "no: failed"])
    # The median of 101 to 300 lies between 200, which is even, and 201.
    assert_leads_to(panel, "request 50 of repeat 2", ["50", "200", "yes"])
    expect(panel.locator("td mark")).to_have_text("200")
    assert_leads_to(panel, "request 51 of repeat 1", ["51", "201", "yes"])
    assert_leads_to(panel, "request 100 of repeat 2", ["100", "300", "yes"])
    assert serious_findings(page, "dialog") == []

    panel = panel_of(page, "#seconds a")
    assert_leads_to(panel, "request 100 of repeat 2 (0.3 s)", ["100", "0.3", "yes"])
    expect(panel).to_contain_text("TTFT is in s.")


def test_a_figure_of_the_whole_run_shows_what_it_takes_from_each_request(page):
    assert_leads_to(panel_of(page, "#errors a"), "failed: 1", ["101", "HTTP 500", "yes: failed"])
    panel = panel_of(page, "#throughput a")
    expect(panel.locator("th").nth(1)).to_have_text("Output length tok")
    assert_leads_to(panel, "warm-up: 1", ["0", "3", "no: warm-up"])


def test_chunks_samples_telemetry_and_imports_lead_to_their_extremes(page):
    panel = panel_of(page, "#gap a")
    assert_leads_to(panel, "the gap after chunk 2 of request 4 of repeat 2", ["4", "10", "75", "yes"])
    expect(panel.locator("td mark")).to_have_text("75")

    panel = panel_of(page, "#script a")
    assert_leads_to(panel, "sample 2 (40 MB/s)", ["2", "40", "yes"])
    assert_leads_to(panel, "warm-up: 1", ["0", "1", "no: warm-up"])

    panel = panel_of(page, "#heat a")
    assert_leads_to(panel, "at 15.00 s (75 °C)", ["15000000", "75", "yes"])
    assert_leads_to(panel, "before the work: 2", ["0", "99", "no: before the work"])

    assert_leads_to(panel_of(page, "#imported a"), "row 2 (500 ms)", ["2", "500", "yes", "0.5"])


def test_rows_that_do_not_arrive_can_be_loaded_again(page):
    page.route("**/samples.jsonl", lambda route: route.abort("connectionreset"), times=1)
    panel = panel_of(page, "#script a")
    expect(panel).to_contain_text("The download of samples.jsonl was cut off")
    panel.get_by_role("button", name="Load again").click()
    expect(panel).to_contain_text("3 of 4 rows count")


def test_a_quoted_figure_has_its_cell_marked_and_is_not_called_a_sample(page):
    panel = panel_of(page, "#cell a")
    expect(panel.locator("td:has(mark)")).to_have_text("1.25 = 1,250 ms")
    expect(panel.locator("dt")).to_have_text(["Quoted from"])

    panel = panel_of(page, "#range a")
    expect(panel.locator("dt")).to_have_text(["A range, not one number", "Quoted from"])
    expect(panel).not_to_contain_text("24.5")

    panel = panel_of(page, "#rows a")
    expect(panel.locator("tr:has(mark) td")).to_have_text(["6", "many", "", "50"])
    expect(panel.locator("tbody tr").nth(1)).to_contain_text("no figure")


def test_trace_says_the_same_and_names_the_rows(mixed):
    def trace(text):
        return mixed.cli(
            "trace", next(entry["id"] for entry in mixed.trail() if entry["text"] == text)
        ).output

    assert SOONER in trace("starts sooner")
    assert "between request 50 of repeat 2 (200 ms) and request 51 of repeat 1 (201 ms)" in trace("201 ms")
    assert BEATS_BOTH in trace("beats both")
    quoted = trace("23–26 tok/s")
    assert "The page agrees with the table" in quoted
    assert not re.search(r"Samples|Unrounded|24\.5 |matches", quoted)


def test_a_failed_run_is_named_once_and_each_of_its_numbers_has_a_sign(page):
    for place, numbers in ((page.locator("#failed"), 3), (page.locator("article tr", has_text="bad"), 2)):
        assert place.inner_text().count("failed run") == 1
        expect(place.locator("a + [data-sign='†']")).to_have_count(numbers)


def test_why_a_cell_is_empty_stands_under_its_table_and_comes_on_a_click(mixed, page):
    assert "Withheld: p99 needs 100 samples and has 3 to 40." in Markup(mixed.html()).striptags()
    assert "Not given: its source does not give it." in mixed.html()
    of_run = mixed.html(f"runs/s/{mixed.failed.name}.html")
    assert (
        "These figures are of a failed run. Withheld: p50 needs 20 samples and has 1 to 3"
        in Markup(of_run).striptags()
    )
    page.keyboard.press("Escape")
    page.locator(".bt-gap").first.click()
    expect(page.locator(".bt-tip")).to_contain_text("it needs 100 samples and has 40")


def test_a_claim_reads_as_sentences_with_all_its_values_in_the_panel_and_on_the_trail_page(mixed, page, url):
    panel = panel_of(page, "#limit a")
    expect(panel).to_contain_text(SOONER)
    expect(panel.locator("section", has_text="What it must be below")).to_contain_text(mixed.steady.name)
    panel = panel_of(page, "#choice a")
    expect(panel).to_contain_text(BEATS_BOTH)
    expect(panel.locator("td mark")).to_have_text(["12.5", "30", "50"])

    page.goto(f"{url}trail/index.html")
    for sentence in (SOONER, BEATS_BOTH, BOTH_FALL, IN_TIME):
        expect(page.locator("article")).to_contain_text(sentence)
    assert serious_findings(page, ".bt-trail:has(.bt-holds), .bt-group") == []
    page.goto(f"{url}trail/index.html#0123456789ab")
    expect(page.locator("dialog")).to_contain_text("This page has no such value")
