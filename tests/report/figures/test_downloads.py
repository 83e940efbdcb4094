"""What a reader saves of a figure, and what a link to its page shows."""

import csv
import io
import re
import xml.etree.ElementTree as ET

import pytest

from support.browser import serving
from support.project import Project

PAGE = """
    # Cards & "rates"

    The fastest writes {{ run("paper", card="new").speed }}.

    {{ bars(runs("paper"), x="card", y="speed", color="maker", title="Speed of each card") }}

    {{ bars(runs("paper"), x="card", y="speed", title="Speed of each card") }}

    {{ line(runs("s"), x="concurrency", y=["ttft.p50", "ttft.p99"], title="../Waiting: <b>long</b>?") }}

    {{ ecdf(runs("s"), "ttft", title="Every request") }}

    {{ bars({"ours": run("s", concurrency=1).decode_rate.p50, "theirs": run("paper", card="new").speed},
            title="Side by side") }}

    {% set unused = bars(runs("paper"), x="card", y="speed", title="Never shown") %}
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("downloads"))
    project.add_run(range(101, 142))
    project.add_run(range(201, 322), tokens=2, concurrency=2)
    project.write("data/paper/study.yml", "title: Cards\nsource: {title: A paper, authors: Its authors}")
    rows = "old,A & <b>,~12.5\nnew,B,69.4\nmiddling,B,20..30\n=odd,B,>=5\n"
    project.write("data/paper/tables/cards.csv", f"card,maker,speed [tok/s]\n{rows}")
    project.write("docs/plain.md", "---\ndescription: Its own words\n---\n# Plain\n\nNothing to draw.")
    project.build(PAGE)
    project.cli("build", "--site-url", "https://example.org/reports/")
    return project


def rows_of(site, name):
    return list(csv.DictReader(io.StringIO(site.html(f"downloads/{name}.csv"))))


def tags_of(html):
    return dict(re.findall(r'<meta (?:property|name)="((?:og|twitter):[\w:]+)" content="([^"]*)"', html))


def test_each_figure_has_three_files_that_are_named_by_its_title(site):
    titles = [
        "speed-of-each-card",
        "speed-of-each-card-2",
        "waiting-b-long-b",
        "every-request",
        "side-by-side",
    ]
    expected = [f"downloads/{title}.{suffix}" for title in titles for suffix in ("svg", "png", "csv")]
    assert re.findall(r'<a href="([^"]+)" download', site.html()) == expected
    assert {f"downloads/{file.name}" for file in (site.site / "downloads").iterdir()} == set(expected)


def test_a_saved_svg_has_its_title_legend_and_source(site):
    text = site.html("downloads/speed-of-each-card.svg")
    words = [element.text for element in ET.fromstring(text).findall(".//{*}text")]
    assert words[0] == "Speed of each card"
    assert set(words[1:3]) == {"A & <b>", "B"}
    assert "Source: Cards (reported in a table, without raw records)." in words
    assert "From: A paper, by Its authors." in words
    assert words[-1].endswith("https://example.org/reports/")
    assert "var(" not in text
    assert "simulated, not measured" in site.html("downloads/every-request.svg")


def test_both_pictures_show_the_bars_in_their_colours_on_white(site, open_page):
    shares = """async (address) => {
        const image = Object.assign(new Image(), { src: address });
        await image.decode();
        const paint = new OffscreenCanvas(image.width, image.height).getContext("2d");
        paint.drawImage(image, 0, 0);
        const pixels = new Uint32Array(paint.getImageData(0, 0, image.width, image.height).data.buffer);
        const share = (color) => pixels.filter((pixel) => pixel === color).length / pixels.length;
        return { width: image.width, white: share(0xffffffff), blue: share(0xffb27200) };
    }"""
    with serving(site.site) as url:
        page = open_page(url + "plain/", color_scheme="dark")
        svg, png = (page.evaluate(shares, f"../downloads/speed-of-each-card-2.{s}") for s in ("svg", "png"))
    assert png["width"] >= 1150
    assert svg["white"] > 0.7
    assert svg["blue"] > 0.03
    assert png["blue"] == pytest.approx(svg["blue"], rel=0.15)


def test_a_csv_file_keeps_rough_figures_ranges_bounds_and_the_origin(site):
    rows = rows_of(site, "speed-of-each-card-2")
    speeds = {row["Card"]: row["Speed [tok/s]"] for row in rows}
    assert speeds == {"old": "~12.5", "new": "69.4", "middling": "20..30", "'=odd": ">=5"}
    assert {row["origin"] for row in rows} == {"reported"}
    assert [row["origin"] for row in rows_of(site, "side-by-side")] == ["simulated", "reported"]
    assert {row["origin"] for row in rows_of(site, "every-request")} == {"simulated"}


def test_a_csv_file_says_why_a_field_is_empty(site):
    notes = [row["note"] for row in rows_of(site, "waiting-b-long-b") if row["note"]]
    assert len(notes) == 1
    assert notes[0].endswith("withheld")


def test_a_link_preview_has_the_first_figure_and_says_what_was_not_measured(site):
    tags = tags_of(site.html())
    assert tags["og:image"] == "https://example.org/reports/downloads/speed-of-each-card.png"
    assert tags["og:title"] == "Cards &amp; &#34;rates&#34;"
    assert tags["og:description"] == "The fastest writes 69.4 tok/s. (With reported figures.)"
    assert tags["twitter:card"] == "summary_large_image"
    plain = tags_of(site.html("plain/index.html"))
    assert plain["og:url"] == "https://example.org/reports/plain/"
    assert plain["og:description"] == "Its own words"
    assert "og:image" not in plain


def test_in_print_a_figure_stays_whole_and_is_dark_on_white(site, open_page):
    with serving(site.site) as url:
        page = open_page(url, color_scheme="dark")
        page.emulate_media(media="print")
        style = page.evaluate(
            """() => ({
                inside: getComputedStyle(document.querySelector(".bt-figure")).breakInside,
                after: getComputedStyle(document.querySelector("figcaption")).breakAfter,
                ink: getComputedStyle(document.querySelector("figcaption")).color,
            })"""
        )
        assert not page.locator(".bt-downloads").first.is_visible()
    assert (style["inside"], style["after"]) == ("avoid", "avoid")
    assert max(map(int, re.findall(r"\d+", style["ink"])[:3])) < 80


def test_in_print_a_figures_table_shows_only_if_the_reader_opened_it(site, open_page):
    with serving(site.site) as url:
        page = open_page(url)
        folds = page.locator("details.bt-values")
        folds.first.locator("summary").click()
        page.emulate_media(media="print")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        page.wait_for_function("!document.querySelector('details:not([open])')")
        assert [fold.is_visible() for fold in folds.all()][:2] == [True, False]
        heading = folds.first.locator("th button").first
        assert heading.evaluate("button => getComputedStyle(button).display") == "contents"


def test_the_theme_brings_no_file_that_is_never_asked_for(site):
    assert not list(site.site.rglob("*.map"))
    assert not (site.site / "assets/javascripts/lunr").exists()


def test_a_site_in_another_language_keeps_what_its_search_needs(project):
    project.write(
        "mkdocs.yml", "site_name: A\ntheme: {name: material, language: de}\nplugins: [search, benchtrail]"
    )
    project.write("docs/own.js.map", "{}")
    project.build("# A")
    assert (project.site / "assets/javascripts/lunr/min/lunr.de.min.js").exists()
    assert (project.site / "own.js.map").exists()
