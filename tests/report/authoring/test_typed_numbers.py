"""Each place where a number can be typed, and each way to let one through, on both sides of `rules`."""

import json
import re

import pytest

from support import rules

RUNS = '{% set a = run("s", profile="a").ttft.mean %}{% set b = run("s", profile="b").ttft.mean %}\n'


@pytest.fixture
def study(project):
    project.add_run([100, 100])
    project.add_run([200, 200], profile="b")
    project.build("# Report")
    return project


def add_settings(project, text):
    file = project.folder / "mkdocs.yml"
    file.write_text(text + file.read_text())


def test_numbers_that_old_reports_may_hold_are_doubted_at_their_line(study):
    lines = {
        '{{ claim("40 % faster", b / a, above=1) }}': "40 %",
        "It is sub-100ms.": "sub-100ms",
        "It is x3 now.": "x3",
        '[a link](index.md "Up 41 %")': "41 %",
        "<img src=data:, ALT=42ms>": "42ms",
        "<abbr title='43 W'>power</abbr>": "43 W",
        '<span aria-label="44 tok/s">fast</span>': "44 tok/s",
        "![{{ a.value }}](data:,)": "100.0",
        '{{ table(runs("s"), ["ttft.mean"], title="All under-2s") }}': "under-2s",
    }
    page = "---\ntitle: Report\ndescription: 45 % faster\n---\n" + RUNS + "\n".join(lines)
    expected = [f'docs/index.md:{line}: "{shown}"' for line, shown in enumerate(lines.values(), 6)]
    rules.assert_doubted(study, page, 'docs/index.md:3: "45 %"', *expected)


def test_numbers_in_the_settings_are_doubted_at_their_line(study):
    study.write("docs/notes.md", "---\nnumber_check: false\n---\n# Notes")
    study.write("docs/card.md", "---\nnames: RX 7900\n---\n# Card")
    add_settings(
        study,
        "site_description: 3× faster\nnav:\n  - 40 % less:\n    - At 400 tok/s: index.md\n"
        "  - 12 notes: notes.md\n  - RX 7900: card.md\n  - All runs: runs/index.md\n",
    )
    expected = ['mkdocs.yml:1: "3×"', 'mkdocs.yml:3: "40 %"', 'mkdocs.yml:4: "400 tok/s"']
    rules.assert_doubted(study, "# Report", *expected)
    assert "3 problems." in rules.build(study, "# Report", 2, exit_code=1)


def test_results_beside_common_forms_are_refused(study):
    page = "Python 3.11 ms, ~3x, ½ and ![5 W](data:,)"
    rules.assert_refused(study, page, '"3.11 ms"', '"3x"', '"½"', '"5 W"')


def test_common_forms_and_what_markdown_adds_pass(study):
    page = """
        ---
        description: A 5 min read
        ---
        # Figure 1: 8-bit weights on Python 3.11

        The 95th percentile of HTTP 200 replies,[^1] since [PR #1234](index.md "RFC 9110").

        [^1]: One of a second engine's runs.
        """
    assert rules.assert_sound(study, page) == []
    assert not (study.site / "trail/index.html").exists()


@pytest.mark.parametrize("side", [1, 2])
def test_a_quantity_in_words_is_a_warning_unless_it_is_claimed(study, side):
    page = (
        RUNS + '{{ claim("twice as slow", b / a, about=2) }}\nA **third** less.\n{{ plain("half the team") }}'
    )
    said = rules.build(study, page, side)
    assert re.findall(r'Warning: (\S+) "(.*)" is a quantity', said) == [("docs/index.md:3:", "A third less")]
    assert "rules:" not in said


def test_the_hint_fits_what_was_typed(study):
    hints = {
        "1,200 tok/s": 'given(1200, "tok/s", "why")',
        "$20": 'given(20, "$", "why")',
        "3x": 'given(3, "×", "why")',
        "40 %": "change(",
        "16": 'given(16, "", "why")',
        "7B": 'plain("7B")',
        "128-token": 'plain("128-token")',
        "12/25": 'plain("12/25")',
    }
    messages = study.build("\n\n".join(hints), exit_code=1).stderr.split("\n\n")
    for hint, message in zip(hints.values(), messages, strict=False):
        assert hint in message
        assert not (hint.startswith("plain") and "given(" in message)


@pytest.mark.parametrize("expression", ["a.value", "a | float", '"%.1f" | format(a.value)', '"about " ~ a'])
def test_a_value_that_lost_its_trail_is_refused_and_the_hint_says_how(study, expression):
    rules.assert_refused(study, f"{RUNS}{{{{ {expression} }}}}", "docs/index.md:2:", "Print the value itself")


def test_plain_works_in_text_headings_titles_and_claims_and_the_trail_lists_it(study):
    page = RUNS + (
        '# The {{ plain("7B") }} model\n\n[{{ plain("<b>66") }}](index.md "{{ plain("No. 5") }}")\n\n'
        '{{ table(runs("s"), ["ttft.mean"], title="It\'s rack " ~ plain("12")) }}\n\n'
        '{{ bars(runs("s"), x="profile", y="ttft.mean", title="Rack " ~ plain("13")) }}\n\n'
        '{{ claim("slower in rack " ~ plain("14"), b / a, above=1) }}'
    )
    assert "slower in rack 14" in rules.assert_sound(study, page)
    html = study.html()
    assert "The 7B model" in html
    assert "&lt;b&gt;66" in html
    assert not re.search("[\ue000-\ue019]", html)
    listed = re.findall("<li>“(.*)”", study.html("trail/index.html"))
    assert listed == ["7B", "&lt;b&gt;66", "No. 5", "12", "13", "14"]


def test_a_page_with_nothing_but_words_let_through_has_a_trail_that_follows_its_edits(study):
    for name in ("RX 7900", "RX 7800"):
        page = f"---\nnames: [{name}, Unused 5]\n---\n# Report\n\nOn an {name}."
        rules.assert_sound(study, page)
        assert 'href="trail/index.html#let-through"' in study.html()
        assert re.findall("<li>“(.*)”", study.html("trail/index.html")) == [name]
        listed = json.loads(study.html("trail.json"))["let_through"]
        assert listed == [{"page": "index.html", "text": name, "by": "names"}]


def test_the_names_of_one_page_do_not_reach_another(study):
    study.write("docs/card.md", "---\nnames: [RX 7900]\n---\n# RX 7900")
    rules.assert_refused(study, "An RX 7900.", 'docs/index.md:1: "7900"')


def test_plain_takes_no_value(study):
    rules.assert_refused(study, RUNS + "{{ plain(a.value) }}", "plain() takes words in quotes")


@pytest.mark.parametrize("line", ["names: [3.10]", "names: {a: b}", 'number_check: "false"'])
def test_a_bad_value_in_the_front_matter_is_doubted(study, line):
    key = line.partition(" ")[0]
    rules.assert_doubted(study, f"---\ntitle: Report\n{line}\n---\nText.", f"docs/index.md:3: {key}")
