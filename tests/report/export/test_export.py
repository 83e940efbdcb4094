"""`benchtrail export`. The Markdown is read back with another library, as GitHub would read it."""

import re
import shutil

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from markupsafe import escape

from benchtrail.report.draft.starter import ensure_site
from benchtrail.report.export import as_markdown
from benchtrail.report.export.article import Article
from support.browser import serious_findings
from support.project import Project, contents

ODD = "a|b <i>*x*</i> [l](u) $1$ {{ y }} `c`"
PAGE = """
    # Report

    Ours waits {{ run("s").ttft.p50 }}.[^how] Theirs writes {{ run("paper", card="new").speed }}.
    See [the other page](other.md).

    ![A dot](images/dot.svg)

    !!! note "Mind"
        A short run.

    {{ bars(runs("paper"), x="card", y="speed", title="Speeds") }}

    {{ table(runs("paper"), ["card", "speed"], title="The cards") }}

    ```sh
    echo "<b>"
    ```

    [^how]: With the cache warm.
"""
DOT = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><circle r="4" cx="4" cy="4"/></svg>'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("export"))
    project.add_run(range(101, 142), origin="measured")
    project.write("data/paper/tables/cards.csv", f"card,speed [tok/s]\n{ODD},~12.5\nnew,69.4\n")
    project.write("docs/index.md", PAGE)
    project.write("docs/other.md", "# Other")
    project.write("docs/images/dot.svg", DOT)
    ensure_site(project.folder)
    return project


def rendered(markdown):
    html = MarkdownIt().enable(["table", "strikethrough"]).render(markdown)
    return BeautifulSoup(html, "html.parser")


def test_markdown_has_the_words_the_table_and_the_images_and_links_each_number(site, tmp_path):
    output = tmp_path / "my blog" / "first post.md"
    url = "https://example.org/r/"
    site.cli("export", "docs/index.md", "--format", "markdown", "--output", output, "--site-url", url)
    assert not site.site.exists()
    text = output.read_text(encoding="utf-8")
    page = rendered(text)

    assert "Theirs writes 69.4 tok/s (reported)." in page.get_text()
    assert "Numbers are measured by the harness, unless they are marked otherwise." in page.get_text()
    assert [[cell.get_text() for cell in row.select("td")] for row in page.select("tbody tr")] == [
        [ODD, "~12.5"],
        ["new", "69.4"],
    ]
    assert page.select_one("code.language-sh").get_text() == 'echo "<b>"\n'
    assert "[^1]: With the cache warm." in text
    assert "{{" not in text
    assert [image["src"] for image in page.select("img")] == [
        "first%20post_files/dot.svg",
        "first%20post_files/speeds.png",
    ]
    assert (output.parent / "first post_files/speeds.png").read_bytes().startswith(b"\x89PNG")

    links = {link.get_text(): link["href"] for link in page.select("a")}
    assert links["the other page"] == f"{url}other/"
    site.cli("build", "--site-dir", tmp_path / "site")
    file, trail_id = links["121 ms"].removeprefix(url).split("#")
    assert f'id="{trail_id}"' in (tmp_path / "site" / file).read_text(encoding="utf-8")


def test_html_is_one_file_that_works_offline_in_an_empty_folder(site, tmp_path, open_page):
    said = site.cli("export", "index.md", "--format", "html", "--output", tmp_path).stderr
    assert "set site_url" in said
    assert [file.name for file in tmp_path.iterdir()] == ["index.html"]

    address = (tmp_path / "index.html").as_uri()
    page = open_page(address, offline=True, color_scheme="dark", viewport={"width": 390, "height": 800})
    assert [url for url in page.requested if not url.startswith("data:")] == [address]
    assert page.evaluate("document.querySelector('img').naturalWidth") == 9
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(19, 23, 30)"
    assert page.locator(".bt-drawing svg:visible").count() == 1
    assert page.locator("td", has_text="<i>").last.inner_text() == ODD
    page.get_by_role("button", name="Speed").last.click()
    assert page.locator("th[aria-sort]").count() == 1
    leading_nowhere = 'a[href]:not([href^="#"], [href^="data:"])'
    assert page.locator(leading_nowhere).count() == 0
    with page.expect_download() as saving:
        page.get_by_role("link", name="PNG").click()
    assert saving.value.suggested_filename == "speeds.png"
    assert page.errors == []
    assert serious_findings(page) == []


def test_only_an_earlier_export_is_replaced(site, tmp_path):
    readme = tmp_path / "README.md"
    readme.write_text("Mine.")
    said = site.cli("export", "docs/other.md", "--output", readme, exit_code=2).stderr
    assert "--force" in said
    assert readme.read_text() == "Mine."
    site.cli("export", "docs/other.md", "--output", readme, "--force")
    site.cli("export", "docs/other.md", "--output", readme)
    assert readme.read_text().startswith("# Other\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["docs/indx.md", "--output", "a.md"], 'Did you mean "docs/index.md"?'),
        (["mkdocs.yml", "--output", "a.md"], "not a page of the site"),
        (["docs/index.md", "--output", "a"], "--format"),
        (["docs/index.md", "--output", "a.md", "--format", "html"], "not a name for html"),
        (["docs/index.md", "--output", "docs/index.md", "--force"], "which the site is built from"),
    ],
)
def test_a_bad_request_is_refused_and_nothing_is_written(site, arguments, message):
    before = contents(site.folder)
    assert message in site.cli("export", *arguments, exit_code=2).stderr
    assert contents(site.folder) == before


def test_a_page_that_fails_its_checks_is_not_exported(site, project):
    shutil.copy(site.folder / "mkdocs.yml", project.folder)
    project.write("docs/index.md", "# A\n\nIt writes 69.4 tok/s.")
    assert "typed by hand" in project.cli("export", "docs/index.md", "-o", "a.md", exit_code=1).stderr
    assert not (project.folder / "a.md").exists()


@given(st.lists(st.sampled_from([*"\\`*_[]()<>|~$#-+=!&;.: \n", "1", "a", "amp", "</td>"]), min_size=1))
def test_any_text_comes_back_as_the_same_text(pieces):
    text = "".join(pieces)
    words = " ".join(text.split())
    html = "<div><p>{0}</p><table><thead><tr><th>h</th></tr></thead><tbody><tr><td>{0}</td></tr></tbody></table></div>"
    document = BeautifulSoup(html.format(escape(text)), "html.parser")
    article = Article(None, "index.html", "", "", document, document.div)
    page = rendered(as_markdown.convert(article, "", "files").text)
    assert [element.get_text() for element in page.select("p, td")] == ([words, words] if words else [""])


def test_markdown_keeps_assumptions_formulas_tasks_and_links_within_the_page(project):
    extensions = "[attr_list, pymdownx.tasklist, pymdownx.arithmatex: {generic: true}]"
    project.write("mkdocs.yml", f"site_name: A\nplugins: [benchtrail]\nmarkdown_extensions: {extensions}")
    project.write("data/t/tables/t.csv", "card,speed [tok/s]\na,100\n")
    page = """
        # A

        It costs {{ runs("t").assign(price=given(3.6, "$/h", "a rented card"), cost="price / speed")[0].cost }}.

        So $c = p / t$, as [below](#more) shows.

        - [x] done

        ## Cost & speed {#more}
        """
    project.write("docs/index.md", page)
    project.cli("export", "docs/index.md", "-o", "a.md")
    text = (project.folder / "a.md").read_text(encoding="utf-8")
    assert "10.0 $/Mtok. Assumes 3.6 $/h: a rented card." in rendered(text).get_text()
    for part in ("So $c = p / t$, as [below](#more)", "- [x] done", '<a id="more"></a>\n\n## Cost & speed'):
        assert part in text


def test_a_mark_after_a_number_or_a_claim_stands_in_one_pair_of_brackets(project):
    project.write("data/t/tables/t.csv", "name,ttft.p50 [ms],error_rate [%]\na,50,30\n")
    project.add_run(range(100, 140), profile="a")
    project.add_run(range(300, 340), profile="b")
    ratio = 'run("s", profile="b").ttft.p50 / run("s", profile="a").ttft.p50'
    project.build(f'# A\n\n{{{{ run("t").ttft.p50 }}}} is {{{{ claim("slower", {ratio}, above=1) }}}}.')
    project.cli("export", "docs/index.md", "--output", "out/page.md")
    preview = re.search(r'og:description" content="([^"]*)', project.html())[1]
    for text in (preview, (project.folder / "out/page.md").read_text()):
        words = " ".join(text.split())
        assert "50 ms (30 % failed) is slower " in words
        assert " (provisional)." in words
