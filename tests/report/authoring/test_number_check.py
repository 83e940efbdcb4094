import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchtrail.report.authoring.number_check.names import Names
from benchtrail.report.authoring.number_check.numerals import numbers_in
from benchtrail.report.authoring.number_check.quantities import quantities_in

NAMES = Names(["RTX 5060 Ti", "30B", "Mistral 7B", "sub-50ms tier"])


def found(text):
    return [number for number in numbers_in(text) if not NAMES.around(number, text)]


@pytest.mark.parametrize(
    "text",
    [
        "407", "69.4tok/s", "3× faster", "(12)", "~430 ms", "−5", "$20", "x=7", "fast—407", "about .5 s", "½ of it",
        "RTX 5060 Ti gives 5060", "in 2048 tokens", "in 2000 ms", "it may 20 times",
        "速度407", "４０７", "Mistral 7B and 7B", "30B.5", "on May 5.5", "12/25",
    ],
)  # fmt: skip
def test_a_word_that_begins_with_a_numeral_is_found(text):
    assert found(text)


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
    assert not found(text)


@pytest.mark.parametrize(
    "text",
    [
        "sub-100ms", "Sub-100 ms", "sub100ms", "x3", "x1.5 faster", "X3 faster", "under-2s", "top-5%", "over-400",
        "approx.400ms", "up-to-3x", "a near-2× gain", "TTFT400ms", "ttft-400 ms", "p99:400", "USD20", "under-8GB",
        "sub-100ms-class", "sub-１００ms", "ｘ３", "x½", "less-than-5", "speedup-3x", "H100/400ms",
    ],
)  # fmt: skip
def test_an_amount_hidden_in_a_word_is_found(text):
    assert [number.is_hidden for number in found(text)] == [True]


@pytest.mark.parametrize(
    "text",
    [
        "H100", "x86", "x86-64", "x86_64", "x64", "X570", "llama-3", "llama-3 tokens", "A100-SXM4-80GB", "p50/p99",
        "Mixtral-8x7B", "qwen2.5:7b", "mid-2020s", "RTX-4090s", "Ryzen-7950X", "SHA-256", "fp16", "top-k", "k8s",
        "L40s", "Llama-3.1-8B-Instruct", "the sub-50ms tier",
        "5 min read", "a 12-minute read", "8-bit", "4- and 8-bit", "95th percentile", "99.9th-percentile", "1st",
        "the 2nd run", "3rd-party", "Figure 1", "Fig. 2a", "Table 2 shows", "step 3", "section 4.1.", "§ 4.1",
        "Figures 1 and 2", "steps 1–3", "HTTP 200", "HTTP 429 errors", "HTTP/1.1", "200 OK", "5xx", "exit code 1",
        "PR #1234", "(#1234)", "issue 12", "Python 3.11", "Python 3.11.", "CUDA 12.4", "Ubuntu 24.04", "vLLM 0.6.3",
        "port 8080", "localhost:8080", "127.0.0.1:8000", "RFC 9110", "PCIe 4.0", "PCIe 4.0 x16", "an x16 slot",
        "Llama 3.1 8B", "version 2", "a 95 % interval", "2D", "Q3 2026",
    ],
)  # fmt: skip
def test_identifiers_and_the_common_forms_that_are_no_results_pass(text):
    assert not found(text)


@pytest.mark.parametrize(
    "text",
    [
        "Python 3.11 ms", "Figure 1.5× faster", "Figure 1.5 times faster", "vLLM 400 tok/s", "Ollama 69.4",
        "Python 69.4", "Llama 69.4", "HTTP 200 ms", "HTTP 200 req/s", "step 3 s", "step 3s", "each step 12",
        "in that phase 12 requests failed", "Table 2, 400", "Figure 1: 400", "port 8080 tok/s", "CUDA 12 % faster",
        "CUDA 12.4x", "Python 3.11-4.2", "5 min", "a 10th of it", "1/10th", "1.234.567", "95 % of them", "#1",
        "version 2 tokens per second", "4.5-bit", "~3x", "×3",
    ],
)  # fmt: skip
def test_a_result_that_looks_like_a_common_form_is_found(text):
    assert found(text)


@pytest.mark.parametrize(
    "text",
    [
        "twice as fast", "a third less", "half the memory", "ten times", "It ran ten times faster", "tenfold",
        "two-thirds of them", "cut by half.", "throughput doubles", "double the rate", "an order of magnitude",
        "forty percent", "Twice as\nfast", "sub-second", "in under a second.", "a factor of three", "half as much",
    ],
)  # fmt: skip
def test_a_quantity_in_words_is_found(text):
    assert len(list(quantities_in(text))) == 1


@pytest.mark.parametrize(
    "text",
    [
        "one of", "a second engine", "the third run", "half-precision", "half precision", "double-click",
        "a third server", "the second half of the run", "we ran it twice", "Each was measured three times.",
        "run twice as a check", "two engines", "double precision", "the two halves", "a third-party tool",
        "within a second run", "We doubled the load", "the response times",
    ],
)  # fmt: skip
def test_other_uses_of_number_words_pass(text):
    assert not list(quantities_in(text))


@given(st.integers(0, 10**9), st.sampled_from(" (—~≈+\"'/=:;[\n"), st.text("abc %×.", max_size=5))
def test_any_number_after_any_punctuation_is_found(number, before, after):
    assert found(f"about{before}{number:,}{after}")


def typed(result):
    return re.findall(r'docs/(\S+):(\d+): "(.*)" .* typed by hand', result.stderr)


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
