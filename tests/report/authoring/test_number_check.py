import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchtrail.report.authoring.numerals import Scanner

scanner = Scanner(["RTX 5060 Ti", "30B", "Mistral 7B"])


@pytest.mark.parametrize(
    "text",
    [
        "407", "69.4tok/s", "3× faster", "(12)", "~430 ms", "−5", "$20", "x=7", "fast—407", "about .5 s", "½ of it",
        "the 2nd run", "RTX 5060 Ti gives 5060", "on 8-bit", "in 2048 tokens", "in 2000 ms", "it may 20 times",
        "速度407", "４０７", "Mistral 7B and 7B", "30B.5", "on May 5.5", "12/25",
    ],
)  # fmt: skip
def test_a_word_that_begins_with_a_numeral_is_found(text):
    assert list(scanner.scan(text))


@pytest.mark.parametrize(
    "text",
    [
        "Q4_K_M", "p99", "R740", "Qwen3.5-9B", "top-5", "v1.2.3", "2026-12-25", "2026-12-25T14:30:00Z",
        "25 December 2026", "December 25, 2026", "August 2026", "measured in 2026.", "25.12.2026",
        "https://example.org/1/2?x=3",
        "the RTX\n5060 Ti's fan", "a 30B model", "30B-class", "m²",
    ],
)  # fmt: skip
def test_identifiers_dates_urls_and_names_pass(text):
    assert not list(scanner.scan(text))


@given(st.integers(0, 10**9), st.sampled_from(" (—~≈+\"'/=:;[\n"), st.text("abc %×.", max_size=5))
def test_any_number_after_any_punctuation_is_found(number, before, after):
    assert list(scanner.scan(f"about{before}{number:,}{after}"))


def typed(result):
    return re.findall(r'docs/(\S+):(\d+): "(.*)" is typed by hand', result.stderr)


def test_every_way_of_typing_a_number_is_caught_at_its_line(project):
    project.add_run([100], concurrency=16)
    project.write("docs/part.txt", "Included text\nwith 55 ms in it.\n")
    page = """
        ---
        title: A page
        ---
        # Twice `16` is {{ run("s").concurrency * 2 }}

        It gives 69.4 tok/s,
        or {{ 70.1 }}, or {{ "71.2" }}, or {{ run("s").ttft | float }}.
        It had 16 users and <data data-trail="abc">72</data>, or **73**, or &#55;4.
        {{ table(runs("s"), ["ttft"], title="Peak of 75") }}
        ![76 requests](data:,)
        {% include "part.txt" %}
        """
    assert typed(project.build(page, exit_code=1)) == [
        ("index.md", "6", "69.4 tok/s"),
        ("index.md", "7", "70.1"),
        ("index.md", "7", "71.2"),
        ("index.md", "7", "100.0"),
        ("index.md", "8", "16"),
        ("index.md", "8", "72"),
        ("index.md", "8", "73"),
        ("index.md", "8", "74"),
        ("index.md", "9", "75"),
        ("index.md", "10", "76"),
        ("part.txt", "2", "55 ms"),
    ]


def test_code_lists_footnotes_names_and_opted_out_pages_pass(project):
    project.add_run([100], profile="7B-chat")
    project.build("# Empty")
    config = project.folder / "mkdocs.yml"
    options = "  - benchtrail:\n      names: [RTX 6000]\n      unchecked: [manual/*]\n"
    config.write_text(config.read_text().replace("  - benchtrail:\n", options))
    project.write("docs/manual/limits.md", "# At most 32 MiB")
    project.write("docs/notes.md", "---\nnumber_check: false\n---\n# 12 notes")
    project.build(
        """
        # The 7B-chat model on an RTX 6000 {#anchor}

        1. Run `--concurrency 16`.[^1]
        2. Wait {{ given(5, "min", "a guess") }}.

        ```
        sleep {{ 300 }}
        ```

        [^1]: On 2026-12-25.
        """
    )
    assert 'id="anchor"' in project.html()
    assert "sleep 300" in project.html()
