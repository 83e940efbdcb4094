"""The main paths of a reader and a reviewer, in Firefox. Playwright drives only its own build of that."""

import contextlib

import pytest
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from support import needs
from support.browser import serving


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    program = needs.program("firefox-esr", "firefox", install="Firefox")
    log = tmp_path_factory.mktemp("firefox") / "gecko.log"
    browser = Marionette(bin=program, headless=True, port=0, gecko_log=str(log))
    with contextlib.ExitStack() as stack:
        stack.callback(browser.cleanup)
        browser.start_session()
        browser.timeout.implicit = 60
        browser.set_window_rect(width=1400, height=900)
        yield browser


@pytest.fixture(scope="module")
def url(built):
    with serving(built.site) as url:
        yield url


def find(firefox, selector):
    return firefox.find_element(By.CSS_SELECTOR, selector)


def wait_for_text(firefox, selector, words):
    script = "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent).join()"
    Wait(firefox, timeout=90).until(
        lambda _: words in firefox.execute_script(script, [selector]),
        message=f"{selector} never said {words}",
    )


def press(firefox, *keys):
    sequence = firefox.actions.sequence("key", "keyboard")
    for key in keys:
        sequence.key_down(key).key_up(key)
    sequence.perform()


def test_a_number_leads_to_its_rows_is_recomputed_and_back_closes_the_panel(firefox, url, with_pyodide):
    firefox.navigate(url)
    find(firefox, "#percentile a").click()
    wait_for_text(firefox, "dialog[open] h2", "136 ms")
    wait_for_text(firefox, "dialog[open] th", "TTFT")
    find(firefox, ".bt-recompute").click()
    wait_for_text(firefox, ".bt-verdict", "Match")
    firefox.go_back()
    Wait(firefox).until(lambda _: not find(firefox, "dialog").get_property("open"))


def test_the_keys_reach_a_point_and_sort_a_table(firefox, url):
    firefox.navigate(url)
    firefox.execute_script("document.querySelector('.bt-figure').focus()")
    press(firefox, Keys.HOME, Keys.ARROW_RIGHT, Keys.ENTER)
    wait_for_text(firefox, "dialog[open] h2", "960 ms")
    press(firefox, Keys.ESCAPE, Keys.TAB, Keys.HOME, Keys.ARROW_RIGHT, Keys.ENTER)
    wait_for_text(firefox, "th[aria-sort]", "TTFT p50")


def test_search_finds_a_figure_and_the_list_finds_a_run(firefox, url):
    firefox.navigate(url)
    find(firefox, ".md-search__input").click()
    find(firefox, ".md-search__input").send_keys("waits")
    wait_for_text(firefox, ".md-search-result__list", "Waiting by load")
    firefox.navigate(f"{url}runs/?filter=superseded")
    wait_for_text(firefox, ".bt-filter output", "1 run")


def test_the_simulator_follows_its_link_and_its_slider(firefox, site_url):
    firefox.navigate(f"{site_url}airflow/?duty=50")
    before = float(find(firefox, "[data-readout=core]").text)
    find(firefox, "input[name=duty]").send_keys(Keys.HOME)
    Wait(firefox, timeout=60).until(lambda _: float(find(firefox, "[data-readout=core]").text) > before + 3)


def test_an_exported_page_opens_from_an_empty_folder(firefox, built, tmp_path):
    built.cli("export", "docs/index.md", "--output", tmp_path / "report.html")
    firefox.navigate((tmp_path / "report.html").as_uri())
    assert find(firefox, "#percentile").text == "The tail is 136 ms."
    assert find(firefox, ".bt-wide svg").rect["height"] > 200
