import json
import re

from support import rules

LABEL = '</title><img src=x onerror="alert()"> & co'


def test_a_label_in_a_heading_is_text_wherever_the_theme_repeats_it(project):
    project.add_run([100], profile=LABEL)
    project.build("# Home")
    settings = project.folder / "mkdocs.yml"
    features = "  font: false\n  features: [navigation.tabs, navigation.footer, navigation.path]\n"
    settings.write_text(settings.read_text().replace("  font: false\n", features))
    page = (
        '# A & {{ run("s").profile }}\n\n## On {{ run("s").profile }}\n\n### Part\n\n{{ run("s").ttft.mean }}'
    )
    project.write("docs/report.md", page)
    rules.assert_sound(project, "# Home")

    for file in project.site.rglob("*.html"):
        html = file.read_text()
        assert "<img src=x" not in html, file
        assert not re.search("&amp;(lt|amp|#34);", html), file
    escaped = "A &amp; &lt;/title&gt;&lt;img src=x onerror=&#34;alert()&#34;&gt; &amp; co"
    assert f"<title>{escaped} - " in project.html("report/index.html")
    assert f"<title>Trail: {escaped} - " in project.html("trail/report/index.html")
    assert f'aria-label="Next: {escaped}"' in project.html()
    for entry in json.loads(project.html("search/search_index.json"))["docs"]:
        assert "<img" not in entry["title"] + entry["text"]


def test_a_description_stays_within_its_attribute(project):
    project.build('---\ndescription: The "fast" <b>one\n---\n# Report')
    assert 'content="The &#34;fast&#34; &lt;b&gt;one"' in project.html()
