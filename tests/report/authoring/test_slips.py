"""Slips of a hurried author: each can be computed, and would tell a reader something false."""

import pytest

from support import rules

TABLE = """
profile,concurrency,ttft.p50 [ms],ttft.p99 [ms],output_throughput [tok/s],temp [°C],util [%],mem [GiB],\
decode_rate.p90 [tok/s]
old,1,400,900,50,40,40,8,50
old,8,1200,5000,200,60,60,9,40
old,16,2400,9000,180,70,80,10,
new,1,100,300,100,80,60,4,100
new,8,900,2000,100,85,90,5,80
new,16,950,2500,400,88,95,6,70
"""
HEAD = """# Report
{% set all = runs("t") %}{% set old = all.where(profile="old") %}{% set new = all.where(profile="new") %}
{% set o = old[0] %}{% set n = new[0] %}{% set gain = n.output_throughput / o.output_throughput %}
{% set loss = old[2].output_throughput / old[1].output_throughput %}

"""
CHART = 'alt.Chart(all.frame()).mark_bar().encode(x="concurrency:O", y="ttft.p99:Q", color="profile:N"'


@pytest.fixture
def data(project):
    project.write("data/t/tables/t.csv", TABLE)
    return project


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ('{{ claim("faster by half", loss, above="50%") }}', "that much more"),
        ('{{ claim("better", change(n.mem, o.mem), above="0.5x") }}', "only 100 %"),
        ('{{ claim("200% faster", gain, about=2) }}', "200%"),
        ('{{ claim("within 5%", change(o.ttft.p50, n.ttft.p50), below="5%") }}', "−75.0 %"),
        ('{{ claim("the same", change(o.ttft.p50, n.ttft.p50), below="5%") }}', "−75.0 %"),
        ('{{ claim("under 2 s", old[2].ttft.p50, above="2 s") }}', "2,400 ms"),
        ('{{ claim("twice as fast", 1 / loss, above=1) }}', "1.11×"),
        ('{{ claim("10x faster", 1 / loss, between=[1, 10]) }}', "1.11×"),
        ('{{ claim("40 % faster", change(o.mem, old[1].mem), below="40 %") }}', "+12.5 %"),
        ('{{ claim("over 1 s", o.ttft.p50, below="1 s") }}', "400 ms"),
        ('{{ claim("a quick p99", o.ttft.p50, below="1 s") }}', "ttft.p50"),
        ('{{ table(old, {"concurrency": "Load", "ttft.p50": "TTFT p99"}) }}', "names the p99"),
        ('{{ headline({"median wait": o.ttft.p99}) }}', "names the p50"),
        ('{{ mean(old.values("ttft.p99")) }}', "no percentile"),
        ("{{ mean([gain, 1 / gain]) }}", "geomean"),
        ('{{ total(old.values("output_throughput")) }}', "one sweep"),
        ('{{ total((old + all).values("mem")) }}', "twice"),
        ("{{ n.temp / o.temp }}", "Celsius"),
        ("{{ o.temp * 1.8 }}", "Celsius"),
        ("{{ change(o.temp, n.temp) }}", "Celsius"),
        ('{{ table(old, ["concurrency", "temp"], change="temp") }}', "Celsius"),
        ("{{ n.util - o.util }}", "points"),
        ("It is {{ n.ttft.p50 / o.ttft.p50 }} faster.", "larger by the smaller"),
        ("It is {{ gain - 1 }} faster.", "larger by the smaller"),
        ('It is {{ gain.to("%") }} faster.', "change(a, b)"),
        ("It is {{ change(o.ttft.p50, n.ttft.p50) }} lower.", "minus sign"),
        ("It fell by {{ change(o.ttft.p50, n.ttft.p50) }}.", "abs"),
        ("It fell by {{ change(n.ttft.p50, o.ttft.p50) }}.", "abs"),
        ('{{ o.decode_rate.p90.to("ms/tok") }}', "other end"),
        ('{{ o.ttft.p50.to("s") | round }}', "rounded to 0 s"),
        ('{{ (o.mem * 8).to("Gbit") }}', "once more"),
        ('{{ (old.sort_by("decode_rate.p90") | last).concurrency }}', "has no decode_rate.p90"),
        (f'{{{{ figure({CHART}), alt="Bars") }}}}', "xOffset"),
    ],
)
def test_a_slip_does_not_pass_in_silence(data, source, words):
    rules.assert_doubted(data, HEAD + source, "docs/index.md:6", words)


def test_what_the_messages_advise_passes_and_is_right(data):
    expected = {
        '{{ claim("about 100% faster", gain, about=2) }}': "about 100% faster",
        '{{ claim("over 80 % of it", loss.to("%"), above="80 %") }}': "over 80 % of it",
        '{{ claim("about twice as fast", gain, about=2) }}': "about twice as fast",
        '{{ claim("half the memory", n.mem / o.mem, about=0.5) }}': "half the memory",
        '{{ claim("not twice as fast", 1 / loss, below=2) }}': "not twice as fast",
        '{{ claim("1 to 3 s", old[2].ttft.p50.to("s"), between=["1 s", "3 s"]) }}': "1 to 3 s",
        '{{ claim("more than 50 % less", change(o.ttft.p50, n.ttft.p50), below="-50 %") }}': "more than 50 % less",
        "{{ geomean([gain, 1 / gain]) }}": "1.00×",
        '{{ geomean(old.values("mem")) }}': f"{(8 * 9 * 10) ** (1 / 3):.2f} GiB",
        '{{ old.values("output_throughput") | sum }}': "430 tok/s",
        "{{ n.temp - o.temp }} higher": "40 °C",
        "{{ (n.temp - o.temp) / (old[1].temp - o.temp) }}": "2.00×",
        "{{ (n.util - o.util).bare }} points": "20",
        "{{ o.ttft.p50 / n.ttft.p50 }} faster": "4.00×",
        '{{ (gain - 1).to("%") }} faster': "100 %",
        "It fell by {{ change(o.ttft.p99, n.ttft.p99) | abs }}": "66.7 %",
        '{{ o.mem.to("Gbit") }}': f"{8 * 2**30 * 8 / 1e9:.1f} Gbit",
        '{{ (given(1, "tok", "one token") / n.ttft.p50).to("tok/s") }}': "10.0 tok/s",
    }
    assert rules.assert_sound(data, HEAD + "\n\n".join(expected)) == list(expected.values())
    rules.assert_sound(data, HEAD + f'{{{{ figure({CHART}, xOffset="profile:N"), alt="Bars") }}}}')


def test_a_table_names_the_label_that_tells_its_rows_apart_where_no_column_does(data):
    rules.assert_sound(data, HEAD + '{{ table(all.where(concurrency=[1, 8]), ["concurrency", "mem"]) }}')
    assert "From the top, the rows have profile new; old; new; old." in data.html()
    rules.assert_sound(data, HEAD + '{{ table(old, ["concurrency", "mem"]) }}')
    assert "From the top" not in data.html()


def test_jinjas_filters_order_labels_as_numbers(data):
    levels = 'all.distinct("concurrency")'
    page = (
        f"Up to {{{{ {levels} | max }}}}: {{% for level in {levels} | sort %}}{{{{ level }}}};{{% endfor %}}"
    )
    rules.assert_sound(data, HEAD + page)
    assert "Up to 16: 1;8;16;" in data.html()


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("name,speed [tok/s]\na,100\nb,50\nMean,75\nSum,150\n", 't.csv:4: the row "Mean"'),
        ("name,ttft.p50 [ms],ttft.p99 [ms]\na,100,900\nb,900,100\n", "t.csv:3: ttft.p50 is above ttft.p99"),
        ("name,ttft.p50 [ms]\na,100\nb,0\n", "t.csv:3: ttft.p50 is 0"),
        ("name,output_throughput [tok/s]\na,100\nb,-1\n", "t.csv:3: output_throughput is -1"),
        ("name,ttft.p50 [ms],Requests [],Failed []\na,300,100,0\nb,100,100,75\n", 't.csv:3: "failed"'),
        ("name,ttft.p50 [ms],Errors (%)\na,300,0\nb,100,75\n", 't.csv:1: "errors" is a count'),
        ("name,ttft.p50 [ms],Success rate (%)\na,300,100\nb,100,25\n", 't.csv:3: "success_rate"'),
    ],
)
def test_a_tables_figures_that_are_no_measurement_or_hide_failures_are_doubted(project, table, words):
    project.write("data/t/tables/t.csv", table)
    rules.assert_doubted(project, '# A\n\n{{ table(runs("t")) }}', words)


@pytest.mark.parametrize(
    "table",
    [
        "pooling,speed [tok/s]\ncls,100\nlast,50\nmean,81\n",
        "name,output_throughput [tok/s],change [%]\na,0,-5\nb,50,3\n",
        "name,ttft.p50 [ms],ttft.p99 [ms],timeouts []\na,100.4,100,0\nb,<=1,~3,0\n",
    ],
)
def test_tables_that_only_look_like_those_pass(project, table):
    project.write("data/t/tables/t.csv", table)
    assert rules.assert_sound(project, '# A\n\n{{ table(runs("t")) }}')
