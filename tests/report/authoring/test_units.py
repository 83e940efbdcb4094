"""A printed number is in the unit that stands beside it."""

import pytest

from benchtrail.analysis.values.evaluate import Evaluator
from support import rules

TABLE = """
name,ttft [ms],throughput [tok/s],memory [MiB],power [W],time [s],errors [count],length [tok],share []
a,400,100,2048,300,120,,8000,0.25
b,320,80,1024,250,60,3,2000,0.5
"""
HEAD = """# Report
{% set a = run("t", name="a") %}{% set b = run("t", name="b") %}
{% set price = given(1.8, "$/h", "a rented card") %}

"""
LINE = "docs/index.md:5"


@pytest.fixture
def data(project):
    project.write("data/t/tables/t.csv", TABLE)
    return project


@pytest.mark.parametrize(
    ("expression", "meant"),
    [
        ("a.ttft / 1000", "s"),
        ("a.ttft * 0.001", "s"),
        ("a.time / 60", "min"),
        ("a.ttft / 60", "min"),
        ("a.memory * 1.048576", "MB"),
        ('given(16, "Gbit", "a link") / 8', "GB"),
        ("(a.ttft / b.ttft - 1) * 100", "%"),
        ("100 * a.ttft / b.ttft", "%"),
        ("(a.ttft - b.ttft) * 100 / b.ttft", "%"),
        ("change(a.ttft, b.ttft) / 100", "×"),
        ("1000 / a.throughput", "ms/tok"),
        ("a.memory / 1024", "GiB"),
        ("a.memory / 1024 / 1024", "GiB"),
        ("a.throughput * 3600", "tok/h"),
        ("a.throughput * 60", "tok/min"),
        ("price / a.throughput * 1000000", "$/Mtok"),
        ("price * 24", "$/d"),
        ("a.power * a.time / 3600", "W·h"),
        ("a.length / 1000", "ktok"),
        ("a.length / 1024", "ktok"),
        ("a.memory / 1000", "GiB"),
    ],
)
def test_a_conversion_by_hand_is_caught_and_the_unit_that_was_meant_is_named(data, expression, meant):
    rules.assert_doubted(data, f"{HEAD}{{{{ {expression} }}}}", LINE, f'.to("{meant}")')


@pytest.mark.parametrize("expression", ["a.length * 1000 / a.ttft", "price * 730"])
def test_so_is_a_usual_factor_that_leads_to_no_known_unit(data, expression):
    rules.assert_doubted(data, f"{HEAD}{{{{ {expression} }}}}", LINE, ".to(")


def test_plain_factors_and_real_conversions_pass_and_give_what_arithmetic_does(data):
    expected = {
        "a.ttft * 2": "800 ms",
        "a.ttft * 100": "40,000 ms",
        "a.memory * 8": "16,384 MiB",
        "b.errors * 1000": "3,000",
        'a.time / given(1000, "", "requests")': "0.120 s",
        'a.ttft.to("s")': "0.4 s",
        '(a.ttft / b.ttft - 1).to("%")': "25.0 %",
        'a.throughput.to("tok/h")': "360,000 tok/h",
        '(1 / a.throughput).to("ms/tok")': "10.0 ms/tok",
        'b.throughput.to("ms/tok")': "12.5 ms/tok",
        '(price / a.throughput).to("$/Mtok")': "5.00 $/Mtok",
        '(given(0.3, "€/kWh", "a tariff") * a.power).to("€/h")': "0.0900 €/h",
        '(a.power * a.time).to("Wh")': "10.0 Wh",
        '(a.throughput / a.power).to("tok/J")': "0.333 tok/J",
        'a.memory.to("GiB")': "2.00 GiB",
        'a.memory.to("GB")': "2.15 GB",
        'given(5, "$/Mtok", "a list price") * a.length': "0.0400 $",
    }
    page = HEAD + "\n\n".join(f"{{{{ {expression} }}}}" for expression in expected)
    assert rules.assert_sound(data, page) == list(expected.values())


def test_the_mean_of_a_thousand_values_is_no_conversion(data):
    assert rules.assert_sound(data, HEAD + "{{ mean([given(400, 'ms', 'why')] * 1000) }}") == ["400 ms"]


def test_currencies_do_not_convert(data):
    rules.assert_refused(data, HEAD + '{{ price.to("€/h") }}', "$/h cannot be converted to €/h")


@pytest.mark.parametrize(
    "source",
    [
        '{{ claim("slow", a.ttft, above=1) }}',
        '{{ claim("usual", a.ttft, between=[0, 500]) }}',
        '{{ claim("close", change(a.ttft, b.ttft), below=0.05) }}',
        "{% if a.ttft > 1 %}Slow.{% endif %}",
        "{% if a.memory == 2 %}Small.{% endif %}",
        '{{ claim("met", meets_slo(a, "ttft.mean > 1"), above=0) }}',
    ],
)
def test_a_plain_number_against_a_value_with_a_unit_does_not_pass_in_silence(data, source):
    rules.assert_doubted(data, HEAD + source, LINE, "Give it the unit")


def test_limits_take_units(data):
    page = """
{{ claim("under a second", a.ttft, below="1 s") }}, {{ claim("near", b.ttft, about="0.3s", within="25 ms") }},
{{ claim("cheap", (price / a.throughput), between=["$4/Mtok", "6 $/Mtok"]) }},
{{ claim("more", a.ttft / b.ttft, above=1) }} and {{ claim("some", a.power, above=0) }}.
{% if a.ttft < "1 s" and a.memory == "2 GiB" %}Both hold.{% endif %}
"""
    assert rules.assert_sound(data, HEAD + page) == ["under a second", "near", "cheap", "more", "some"]
    assert data.trail()[0]["claim"] == {"below": 1000}
    assert "Both hold." in data.html()


@pytest.mark.parametrize(
    ("limit", "words"),
    [('"0.3 s"', "not below 300 ms"), ('"1 GB"', "GB cannot be converted"), ('"a second"', "not a number")],
)
def test_a_limit_that_is_missed_or_of_another_kind_stops_the_build(data, limit, words):
    rules.assert_refused(data, HEAD + f'{{{{ claim("quick", a.ttft, below={limit}) }}}}', LINE, words)


@pytest.mark.parametrize(
    "source",
    [
        '{{ claim("40 % slower", a.ttft / b.ttft, above=1) }}',
        '{{ claim("under 300 ms", a.ttft, below="1 s") }}',
        '{{ claim("under 1 ms", a.ttft, below="1 s") }}',
        '{{ claim("under 1000 s", a.ttft, below="1000 ms") }}',
    ],
)
def test_a_numeral_in_a_claim_that_its_test_does_not_cover_is_typed_by_hand(data, source):
    rules.assert_doubted(data, HEAD + source, LINE)


def test_a_claim_may_name_its_own_limit(data):
    page = """
{{ claim("under 1 s", a.ttft, below="1000 ms") }}, {{ claim("over 20 % slower", a.ttft / b.ttft, above=1.2) }},
{{ claim("about 2 times", a.memory / b.memory, about=2) }},
{{ claim("20% less", change(a.ttft, b.ttft), about="-20 %") }}
"""
    assert len(rules.assert_sound(data, HEAD + page)) == 4


@pytest.mark.parametrize(
    "source",
    [
        '{{ table(runs("t"), {"name": "Name", "ttft": "TTFT (s)"}) }}',
        '{{ table(runs("t"), {"memory": "Memory [GB]"}) }}',
        '{{ table(runs("t"), {"throughput": "Speed in requests per second"}) }}',
        '{{ table(runs("t"), {"share": "Share (%)"}) }}',
        '{{ table(runs("t"), ["name", "ttft"], title="The wait, in seconds") }}',
        '{{ table([{"Seconds": a.ttft}]) }}',
        '{{ table([{"Tokens per minute": a.throughput}]) }}',
        '{{ table([{"TTFT, s": a.ttft}]) }}',
        '{{ table([{"What": "TTFT (s)", "A": a.ttft}]) }}',
        '{{ headline({"to the first token (seconds)": a.ttft}) }}',
        "It waits {{ a.ttft.bare }} s.",
        "It waits **{{ a.ttft }}** seconds.",
        "It is {{ (a.ttft / b.ttft).bare }} % slower.",
        "It gives {{ a.throughput.bare }} requests per second.",
        "| Card | TTFT (s) |\n|---|--:|\n| A | {{ a.ttft.bare }} |",
        "| | A |\n|---|---|\n| Memory (GB) | {{ a.memory.bare }} |",
    ],
)
def test_a_unit_that_is_typed_must_be_that_of_the_values(data, source):
    rules.assert_doubted(data, HEAD + source, "docs/index.md:", "unit")


def test_headings_and_words_that_agree_or_name_no_unit_pass(data):
    page = """
{{ table(runs("t"), {"name": "Name", "ttft [s]": "TTFT (s)",
                     "throughput": "Speed (tokens per second)", "time": "Time (cold)",
                     "errors": "Request(s) lost", "memory": "Held in memory"}, title="Times in s") }}

At {{ a.ttft }} requests queue, with {{ a.throughput.bare }} tokens a second, or {{ a.ttft.bare }} ms per token.
It is {{ (a.ttft / b.ttft).bare }} times slower, and lost {{ b.errors }} requests.

| Card | TTFT (ms) |
|---|---|
| Memory (GB) | {{ a.ttft.bare }} ({{ change(b.ttft, a.ttft) }}) |
| Change | {{ change(a.ttft, b.ttft) }} |

| | Baseline (A) | Tuned (B) | B |
|---|---|---|---|
| TTFT | {{ a.ttft }} | {{ b.ttft }} | {{ b.ttft }} |
"""
    assert "400" in rules.assert_sound(data, HEAD + page)


@pytest.mark.parametrize(
    "source",
    [
        "{% if a.errors %}Errors{% else %}No errors{% endif %}",
        '{{ "No errors" if not a.errors else "Errors" }}',
        "{% if a.errors.value %}Errors{% endif %}",
        "{% if a.errors != 0 %}Errors{% endif %}",
        '{% if not runs("t").values("errors")[:1] | select | list %}No errors{% endif %}',
    ],
)
def test_a_missing_value_is_neither_true_nor_false(data, source):
    rules.assert_doubted(data, HEAD + source, LINE, "missing", "value.missing")


def test_a_page_can_ask_whether_a_value_is_missing(data):
    page = "{% for r in [a, b] %}{% if r.errors.missing %}Unknown.{% elif r.errors %}Some.{% endif %}{% endfor %}"
    rules.assert_sound(data, HEAD + page)
    assert "Unknown.Some." in data.html()


def test_a_published_product_keeps_the_unit_that_it_had(data):
    """To the first operations, a Mtok was a thing of its own."""
    rules.assert_sound(data, HEAD + '{{ given(5, "$/Mtok", "a list price") * a.length }}')
    (entry,) = data.trail()
    evaluator = Evaluator(lambda path: (data.folder / path).read_bytes())
    published = {**entry["formula"], "op": "mul"}
    value = evaluator.evaluate(published)
    assert (value.number, value.unit) == (40_000, "$·tok/Mtok")
