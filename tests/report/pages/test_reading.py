"""A new project's site, as a reader meets it: on a phone, by keyboard, through search and in the list of runs."""

import json
import re
from itertools import combinations
from unittest import mock

import pytest
from playwright.sync_api import expect

from benchtrail.analysis.metrics import METRICS
from benchtrail.analysis.records.observed import GuardCounts, Observed, WorkerLoad
from benchtrail.analysis.records.system import EngineFacts, Host, Weights
from benchtrail.report.pages import run_comparison, run_index, terms
from benchtrail.runs import identity
from support.browser import serious_findings, serving
from support.project import Project

PAGE = """
    ---
    names: [RTX 5060 Ti]
    ---
    # TTFT of the RTX 5060 Ti

    {% set fast = runs("s", profile="fast") %}
    <p id="terms"><code>TTFT</code>, <a href="#end">TTFT</a>, then TTFT, its p99, and TTFT again.</p>

    {{ headline({"a": given(1234567.0, "tok/s", "long"), "b": fast[0].ttft.p50}) }}

    {{ table(fast, ["concurrency", "ttft.p50", "ttft.mean", "tpot.p50", "e2e.p50"], change="ttft.p50", title="Loads") }}

    {{ line(fast, x="concurrency", y="ttft.p50", title="Patience of the queue") }}

    | The server | What it does | What follows from that | Finding |
    |---|---|---|---|
    | one that holds a reply back | sends it all in a single chunk | no pace is told from it | `stream_buffered` |

    <details open id="fold" markdown><summary>More</summary>

    {{ bars({"low": fast[0].ttft.p50, "high": fast[1].ttft.p50, "middle": fast[2].ttft.p50}) }}

    </details>

    ## End

    Importing a chart takes a warm-up, and the card is throttled for lack of airflow.
"""
PHONE, TABLET = {"width": 390, "height": 700}, {"width": 900, "height": 500}


def engine(version, *flags):
    return EngineFacts(name="e", version=version, command=["serve", *flags])


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The median TTFTs of `fast` are 110, 330 and 220 ms, and that of `slow` is 440 ms."""
    project = Project(tmp_path_factory.mktemp("reading"))
    ids = project.ids = {}
    for level, ttft in {1: 110, 2: 330, 4: 220}.items():
        manifest = {"engine": engine("v1", "--slots", "4")}
        ids[level] = project.add_run(
            [ttft] * 20, tokens=2, profile="fast", concurrency=level, manifest=manifest
        ).name
    workers = [WorkerLoad(name="west", requests=15), WorkerLoad(name="east", requests=5)]
    manifest = {"engine": engine("<i>v2</i>", "--slots", "8"), "observed": Observed(workers=workers)}
    ids["slow"] = project.add_run([440] * 20, tokens=2, profile="slow", manifest=manifest).name
    troubles = {"wrong": Observed(guards=GuardCounts(passed=False)), "dead end": Observed(blocked=True)}
    for profile, observed in troubles.items():
        ids[profile] = project.add_run(
            [], profile=profile, status="failed", manifest={"observed": observed}
        ).name
    with mock.patch.object(run_index, "_MOST_RUNS_UNFOLDED", 3):
        project.build(PAGE)
    return project


@pytest.fixture(scope="module")
def url(project):
    with serving(project.site) as url:
        yield url


@pytest.fixture(scope="module")
def page(browser, url):
    """One for all tests, since a new one costs more than most of them."""
    page = browser.new_page(has_touch=True, reduced_motion="reduce")
    errors = []
    page.on("pageerror", lambda error: errors.append(str(error)))
    yield page
    page.close()
    assert errors == []


@pytest.fixture
def report(page, url):
    page.set_viewport_size(TABLET)
    if page.url != url:
        page.goto(url)
    return page


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    return page.locator(":focus")


def test_on_a_phone_a_wide_table_says_that_it_scrolls_and_keeps_its_first_column(report):
    report.set_viewport_size(PHONE)
    for words in ("Change", "The server"):
        scroller = report.locator(".bt-scroll", has_text=words)
        expect(scroller).to_have_attribute("data-more", "after")
        assert "Scroll" in scroller.evaluate("each => getComputedStyle(each, '::before').content")
        first = scroller.locator("td").first
        left = first.bounding_box()["x"]
        scroller.evaluate("each => each.scrollLeft = 999")
        expect(scroller).to_have_attribute("data-more", "before")
        assert first.bounding_box()["x"] == left
        assert first.bounding_box()["width"] < PHONE["width"] / 2
    assert report.get_by_role("cell", name="single chunk").bounding_box()["width"] > 120
    number, unit = (report.locator(f".bt-headline {part}").first.bounding_box() for part in ("a", ".bt-unit"))
    assert unit["x"] >= number["x"] + number["width"]
    assert report.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert serious_findings(report) == []


def test_each_block_is_one_tab_stop_and_the_focus_is_always_in_sight(report):
    describe = """() => {
        const focused = document.activeElement, box = focused.getBoundingClientRect();
        const top = focused.closest('.md-content') ? document.querySelector('.md-header').offsetHeight : 0;
        const blocks = [...document.querySelectorAll('figure, .bt-headline')];
        const inSight = box.left >= 0 && box.right <= innerWidth && box.top >= top && box.bottom <= innerHeight;
        return [blocks.findIndex((block) => block.contains(focused)), inSight, focused.outerHTML.slice(0, 80)];
    }"""
    report.locator(".md-search__input").focus()
    for key, last in (("Tab", "#end"), ("Shift+Tab", "#ttft")):
        stops = []
        while not stops or not re.search(f"headerlink.*{last}", stops[-1][2]):
            press(report, key)
            stops.append(report.evaluate(describe))
            assert stops[-1][1] and len(stops) < 12, stops[-1]
        assert sorted(block for block, *_ in stops if block >= 0) == [0, 1, 2, 3]


def test_the_drawer_takes_the_focus_only_while_it_is_open(report):
    button = report.get_by_role("button", name="Navigation")
    button.press("Enter")
    expect(report.locator(".md-sidebar--primary :focus")).to_be_in_viewport()
    press(report, "Escape")
    expect(button).to_be_focused()
    expect(report.locator(".md-sidebar--primary a:visible")).to_have_count(0)


def test_arrow_keys_move_through_a_table_and_a_figure(report):
    report.locator("figure", has_text="Loads").locator(".bt-scroll").focus()
    expect(report.locator(".bt-keys")).to_contain_text("Arrow keys")
    expect(press(report, "Home", "ArrowRight", "ArrowDown", "ArrowDown")).to_have_text("330")
    expect(press(report, "End")).to_have_text("CSV")
    expect(press(report, "ArrowLeft")).to_have_text("230")

    press(report, "Tab", "Home", "ArrowRight")
    expect(report.get_by_role("tooltip")).to_contain_text("Concurrency 2: 330 ms")
    expect(press(report, "ArrowDown")).to_have_attribute("download", re.compile(".*"))
    expect(press(report, "End")).to_have_text("Values and their trails")
    expect(press(report, "Enter", "End")).to_have_text("220")
    press(report, "Home", "Enter")
    expect(report.locator("dialog[open] h2")).to_contain_text("110 ms")
    press(report, "Escape")
    expect(report.locator("dialog[open]")).to_have_count(0)


def test_down_visits_each_bar_and_tab_leaves_a_figure_that_ends_a_fold(report):
    report.locator("#fold > summary").focus()
    press(report, "Tab")
    for name in ("low", "high", "middle"):
        press(report, "ArrowDown")
        expect(report.get_by_role("tooltip")).to_contain_text(name)
    press(report, "Tab")
    expect(report.locator("#fold :focus")).to_have_count(0)


def test_a_sorted_change_names_the_row_that_it_is_against(report):
    table = report.locator("figure", has_text="Loads")
    changes = table.locator("tbody td:nth-child(3)")
    button = table.get_by_role("button", name="TTFT p50")
    button.press("Enter")
    # From 330 to 220 ms, and from 110 to 330 ms.
    expected = ["first", r"−33\.3\s*against Concurrency 2", r"\+200(\.0)?\s*against Concurrency 1"]
    expect(changes).to_have_text([re.compile(words) for words in expected], use_inner_text=True)
    press(report, "Enter", "Enter")
    expect(table.locator("tbody td:first-child")).to_have_text(["1", "2", "4"])
    expect(table).not_to_contain_text("against")


def test_a_term_explains_itself_on_first_use_to_pointer_finger_and_keyboard(report, project):
    note = report.get_by_role("tooltip")
    in_prose = report.locator("#terms abbr")
    expect(in_prose).to_have_text(["TTFT", "p99"])
    assert report.locator(":is(h1, a, code) abbr").count() == 0
    in_prose.first.hover()
    expect(note).to_contain_text(METRICS["ttft"].definition)
    press(report, "Escape")
    expect(note).to_have_count(0)
    in_prose.last.tap()
    expect(note).to_contain_text("99th percentile")
    report.get_by_role("button", name="TPOT p50").focus()
    expect(note).to_contain_text(METRICS["tpot"].definition)
    assert f'title="{METRICS["ttft"].definition}' in project.html()
    assert "<abbr" not in project.html("search/search_index.json")
    project.cli("verify", "site")


@pytest.mark.parametrize(
    "html",
    [
        "ttft.p50, p99.95, my_p99, TTFTX, P99",
        '<img alt="TTFT"><script>"<p>TTFT"</script><!-- TTFT -->',
        "<svg><svg></svg><text>TTFT</text></svg>",
        '<abbr title="mine">TTFT</abbr> <pre><code>a</code>TTFT</pre>',
    ],
)
def test_a_term_within_a_name_or_within_markup_is_left_alone(html):
    assert terms.explained(f"{html} TTFT").startswith(f'{html} <abbr class="bt-term"')


def test_search_knows_forms_synonyms_spacing_and_the_titles_of_figures(report, project):
    field = report.locator(".md-search__input")
    field.focus()
    found_by_typed = {
        "charts": "chart",
        "imports": "Importing",
        "plot": "chart",
        "5060ti": "5060",
        "overheating": "throttled",
        "warmup": "warm",
        "air flow": "airflow.",
        "patience": "Patience",
        "throtled": "throttled",
        "--warm-up": "warm",
        "patience:": "Patience",
    }
    for typed, found in found_by_typed.items():
        field.fill(typed)
        field.press("End")
        expect(report.locator(".md-search-result mark").first).to_have_text(found)
        expect(report.locator(".md-search-result__terms")).to_have_count(0)
    size = report.locator(".md-search-result h1").evaluate("each => getComputedStyle(each).fontSize")
    assert float(size.removesuffix("px")) <= 18
    field.fill('"plot"')
    field.press("End")
    expect(report.locator(".md-search-result__meta")).to_have_text("No matching documents")
    press(report, "Escape")
    assert project.html().count(">Patience of the queue<") == 1


def test_the_list_finds_runs_by_how_they_ended_and_back_keeps_the_filter(page, url, project):
    page.goto(f"{url}runs/")
    shown = page.locator(".bt-index tbody tr:visible td:nth-child(2)")
    folds = ["Concurrency 1 4 runs, 1 blocked, 1 quarantined", "Concurrency 2 1 run", "Concurrency 4 1 run"]
    expect(page.locator(".bt-fold summary")).to_have_text(folds)
    expect(shown).to_have_count(0)
    profiles_by_filter = {
        "quarantined": ["wrong"],
        "blocked": ["dead end"],
        "profile=dead end failed": ["dead end"],
        "profile=dead": [],
        "errors failed": ["dead end", "wrong"],
        "fast 2": ["fast"],
        "nothing_like_it": [],
        "profile = slow": ["slow"],
        "ok concurrency=1": ["fast", "slow"],
    }
    for words, profiles in profiles_by_filter.items():
        page.get_by_label("Filter the runs").fill(words)
        expect(shown).to_have_text(profiles)
    for run in (1, "slow"):
        page.get_by_label(f"Compare {project.ids[run]}").check()
    page.get_by_role("link", name="Compare", exact=True).click()
    expect(page.locator(".bt-sides")).to_contain_text(project.ids["slow"])
    page.go_back()
    expect(page.get_by_label("Filter the runs")).to_have_value("ok concurrency=1")
    expect(shown).to_have_text(["fast", "slow"])
    expect(page.locator(".bt-index :checked")).to_have_count(2)
    assert serious_findings(page, within=".md-content") == []


def test_two_runs_are_compared_by_what_differs_and_a_figure_leads_to_its_trail(page, url, project):
    page.goto(f"{url}runs/compare.html?a=s/{project.ids[1]}&b=s/{project.ids['slow']}")

    def cells(name):
        return page.locator("tr", has=page.get_by_role("cell", name=name, exact=True)).locator("td + td")

    expect(cells("version")).to_have_text(["v1", "<i>v2</i>"])
    expect(cells("command").locator("mark")).to_have_text(["--slots 4", "--slots 8"])
    expect(cells("TTFT p50")).to_have_text(["110 ms", "440 ms"])
    expect(page.locator(".bt-callout")).to_contain_text("The engines or their versions differ.")
    expect(cells("concurrency")).to_have_count(0)
    assert serious_findings(page, within=".md-content") == []
    page.get_by_label("Show what is the same").check()
    expect(cells("concurrency")).to_have_text(["1", "1"])

    cells("TTFT p50").get_by_role("link").last.click()
    expect(page.locator("dialog[open] h2")).to_contain_text("440")
    west = page.locator("tr", has_text="west").locator(".bt-number")
    assert west.all_text_contents()[:2] == ["15", "75.0"]
    back = page.locator(".bt-lede a").get_attribute("href")
    assert back == f"../index.html?pick=s/{project.ids['slow']}#s"


@pytest.mark.parametrize(
    ("query", "said"), [("a=s/gone&b=s/gone2", "has no run “s/gone"), ("a=../x&b=s/y/z", "is not a run")]
)
def test_an_address_that_names_no_runs_is_explained(page, url, query, said):
    page.goto(f"{url}runs/compare.html?{query}")
    expect(page.get_by_role("alert")).to_contain_text(said)


def test_the_comparison_finds_the_differences_that_the_identity_table_does():
    manifests = [
        identity.unstored(engine=engine("v1", "--a", "1", "--b", "2", "--port", "8000")),
        identity.unstored(engine=engine("v1", "--b", "2", "--a=1", "--port", "9000"), host=Host(cpu="x")),
        identity.unstored(engine=engine("v1", "--a", "2", "--b", "1", "--port", "8000"), host=Host(cpu="y")),
        identity.unstored(engine=engine("v2"), weights=Weights(sha256="aa"), labels={"concurrency": 2}),
        identity.unstored(weights=Weights(sha256="bb"), origin="imported"),
    ]
    for first, second in combinations(manifests, 2):
        ours, theirs = (json.loads(run_comparison.work(manifest)) for manifest in (first, second))
        found = set()
        for topic in ours.keys() & theirs.keys():
            if any(theirs[topic].get(name, digest) != digest for name, digest in ours[topic].items()):
                found.add(topic)
        assert found == {each.topic for each in identity.mismatches(first, second, identity.COMPARING)}
