import csv
import hashlib
import html
import io
import re

import numpy as np
import pytest

from benchtrail.analysis.values.claims import ClaimTest as Claim
from benchtrail.runs import Store
from support.browser import serving
from support.project import Project

HOSTILE = "<img src=x onerror=alert(1)> {{ 7*7 }} a|b *c* [d](e)"
PAGE = """
    {% set sweep = runs("s", profile=["a", "b"]) %}
    {% set one = sweep.one(profile="a", concurrency=1) %}
    {% set odd = run("paper", step="odd") %}
    # It takes {{ one.ttft.p50 }}

    The second is {{ claim("about twice", sweep.one(profile="b", concurrency=1).ttft.p50 / one.ttft.p50, about=2) }}
    as slow, and [{{ one.ttft.max }} at worst](runs/index.md). {{ odd.name }}

    {{ table(runs("s"), ["profile", "concurrency", "ttft.p50", "ttft.p99"], change="ttft.p50") }}
    {{ table(sweep, {"profile": "Who", "ttft.mean [s]": "Wait"}, baseline={"profile": "a"}, intervals=true) }}
    {{ table(runs("paper").as_written(), ["step", "name", "speed"]) }}
    {{ line(runs("s"), x="concurrency", y="ttft.p50", color="profile", title="Waiting") }}
    {{ bars(runs("paper"), x="name", y="speed") }}
    {{ ecdf(sweep.where(concurrency=1), "ttft") }}
    {{ figure(alt.Chart(sweep.frame()).mark_point().encode(x="ttft.p50:Q", y="output_throughput:Q", color="profile")) }}
    {% set unused = table(sweep, ["e2e.p90"]) %}
    """


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("macros"))
    for profile, base in (("a", 100), ("b", 200)):
        for streams in (1, 4):
            project.add_run([(base + i) * streams for i in range(21)], profile=profile, concurrency=streams)
    project.add_run([1], profile="broken")
    project.add_run([2], profile="broken", status="failed")
    project.write("data/paper/study.yml", "source: Somebody's 9 findings")
    rows = f"step,name,speed [m/s]\nplain,=1+1,7.25\nodd,{HOSTILE},~120\nempty,none,\n"
    project.write("data/paper/tables/steps.csv", rows)
    project.build(PAGE)
    return project


def tables(page):
    def text(cell):
        return html.unescape(re.sub(r"<[^>]+>", "", cell.replace("<small", " <small"))).strip()

    return [
        [
            [text(cell) for cell in re.findall(r"<t[dh]\b[^>]*>(.*?)</t[dh]>", row)]
            for row in table.split("</tr>")[:-1]
        ]
        for table in re.findall(r"<table.*?</table>", page, re.DOTALL)
    ]


def test_a_value_is_a_data_element_inside_a_link_to_its_trail(built):
    match = re.search(
        r'<a [^>]*href="([^"#]+)#(\w+)"[^>]*><data value="110" data-trail="\2">110 ms</data></a>',
        built.html(),
    )
    assert f'id="{match[2]}"' in built.html(match[1])


def test_a_value_in_a_heading_is_plain_text_in_the_title_and_links_do_not_nest(built):
    assert re.search(r'md-ellipsis">\s*It takes 110 ms', built.html())
    assert not re.search("[\ue000-\ue01f]", built.html() + built.html("search/search_index.json"))
    assert re.search(r'<a href="runs/"><data[^>]*>120 ms</data> at worst</a>', built.html())


def test_a_table_has_units_changes_and_reasons(built):
    assert tables(built.html())[0] == [
        ["Profile", "Concurrency", "TTFT p50 ms", "Change %", "TTFT p99 ms"],
        ["a", "1", "110", "first", "withheld"],
        ["a", "4", "440", "+300.0", "withheld"],
        ["b", "1", "210", "first", "withheld"],
        ["b", "4", "840", "+300.0", "withheld"],
        ["broken", "1", "failed", "first", "failed"],
    ]


def test_each_row_is_set_against_the_baseline_at_its_own_load(built):
    header, *rows = tables(built.html())[1]
    assert header == ["Who", "Wait s", "Against baseline %"]
    assert [row[2].split()[0] for row in rows] == ["baseline", "baseline", "+90.9", "+90.9"]
    margin = 2.086 * np.std(range(21), ddof=1) / np.sqrt(21) / 1000
    assert rows[0][1] == f"0.110 {0.11 - margin:.3f} to {0.11 + margin:.3f}"


def test_published_figures_keep_their_precision_and_text_stays_text(built):
    assert tables(built.html())[2][1:] == [
        ["plain", "=1+1", "7.25"],
        ["odd", HOSTILE, "~120"],
        ["empty", "none", "not given"],
    ]
    assert "<img src=x" not in built.html()
    assert "Somebody&#39;s 9 findings" in built.html()


def test_figures_offer_their_data_and_say_what_they_leave_out(built):
    files = re.findall(r'PNG</a> · <a href="([^"]+\.csv)" download', built.html())
    line, bars, ecdf, custom = (list(csv.reader(io.StringIO(built.html(file)))) for file in files)
    assert line[0][:3] == ["Profile", "Concurrency", "TTFT p50 [ms]"]
    assert [row[2] for row in line[1:]] == ["110", "440", "210", "840", ""]
    assert ["'=1+1", "7.25", "reported", ""] in bars
    assert [float(row[1]) for row in ecdf[1:] if row[0] == "b"] == list(range(200, 221))
    assert len(custom) == 5
    assert "Not drawn (failed): broken" in built.html()
    first = re.search(r"<figure.*?</figure>", built.html(), re.DOTALL)[0]
    assert "The figures of a failed run are left out." in first.partition("</table>")[2]


def test_the_trail_lists_exactly_the_values_in_the_pages_with_true_hashes(built):
    entries = built.trail(None)
    for page in {entry["page"] for entry in entries}:
        shown = set(re.findall(r'data-trail="(\w+)"', built.html(page)))
        assert shown == {entry["id"] for entry in entries if entry["page"] == page}
    for path, digest in {(file["path"], file["sha256"]) for entry in entries for file in entry["files"]}:
        assert hashlib.sha256((built.site / path).read_bytes()).hexdigest() == digest
    (claim,) = (entry for entry in entries if entry["text"] == "about twice")
    assert (claim["value"], claim["n"], claim["origin"], claim["formula"]["op"]) == (
        210 / 110,
        21,
        "simulated",
        "div",
    )


def test_every_run_has_a_page_and_the_index_lists_failed_and_superseded_ones(built):
    index = built.html("runs/index.html")
    for run in Store(built.data).study("s").stored:
        assert run.id in index
        assert run.manifest.files["requests.jsonl"] in built.html(f"runs/s/{run.id}.html")
    assert "superseded" in index
    assert 'data-status="failed"' in index


def test_the_page_reads_without_javascript_and_asks_no_other_host(built, open_page):
    with serving(built.site) as url:
        page = open_page(url, java_script_enabled=False)
        drawings = page.locator(".bt-drawing svg:visible")
        assert drawings.count() == 4
        assert "Line chart of TTFT p50" in drawings.first.get_attribute("aria-label")
        page.get_by_text("about twice").click()
        assert "(210 ms) divided by the TTFT p50" in page.locator(":target").inner_text()
        scripted = open_page(url)
        assert scripted.errors == []
        assert all(address.startswith(url) for address in page.requested + scripted.requested)


def test_figures_follow_dark_mode_and_the_page_fits_a_phone(built, open_page):
    with serving(built.site) as url:
        fills = []
        for scheme in ("light", "dark"):
            page = open_page(url, color_scheme=scheme, viewport={"width": 360, "height": 700})
            fills.append(
                page.locator("svg:visible [data-trail]").first.evaluate("mark => getComputedStyle(mark).fill")
            )
            assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert fills[0] != fills[1]


def test_a_chart_from_typed_data_is_refused(project):
    page = '{{ figure(alt.Chart(alt.InlineData(values=[{"x": 407}])).mark_bar().encode(x="x:Q")) }}'
    assert "cannot be traced" in project.build(page, exit_code=1).stderr


@pytest.mark.parametrize(
    ("cell", "claim", "holds"),
    [
        ("3.3", Claim(about=3, margin=0.3), True),
        ("3.31", Claim(about=3, margin=0.3), False),
        ("3", Claim(above=3), False),
        ("23..26", Claim(above=20), True),
        ("23..26", Claim(above=24), False),
        ("23..26", Claim(between=(23, 26)), True),
        (">=80", Claim(above=80), True),
        (">=80", Claim(below=1000), False),
    ],
)
def test_a_claim_must_hold_for_all_of_a_range(project, cell, claim, holds):
    project.write("data/paper/tables/t.csv", f"name,size [m]\na,{cell}\n")
    assert claim.holds(Store(project.data).run("paper").size) is holds


def test_editing_a_table_changes_the_page_on_the_next_build(project):
    project.write("data/paper/tables/t.csv", "name,size [m]\na,12.5\n")
    project.build('It is {{ run("paper").size }}.')
    assert ">12.5 m<" in project.html()
    project.write("data/paper/tables/t.csv", "name,size [m]\na,13.5\n")
    project.build()
    assert ">13.5 m<" in project.html()


def test_a_projects_own_macros_and_variables_work_beside_ours(project):
    project.write("data/paper/tables/t.csv", "name,size [m]\na,12.5\n")
    project.write("main.py", "def define_env(env):\n    env.macro(lambda value: value * 2, 'double')\n")
    project.build('---\nwho: Ada\n---\n{{ who }} has {{ double(run("paper").size) }}.')
    assert re.search(r"Ada has .*>25\.0 m<", project.html())


def test_a_total_of_many_values_builds(project):
    project.write(
        "data/paper/tables/t.csv", "name,size [m]\n" + "".join(f"r{i},{i}\n" for i in range(1, 251))
    )
    project.build(
        '{% set sizes = runs("paper").values("size") %}{{ total(sizes) }} and {{ mean(sizes).round(1) }}'
    )
    assert [entry["text"] for entry in project.trail()] == ["31,375 m", "125.5 m"]
