"""Charts of bounds, of long names that are nearly alike, and of several studies."""

import itertools
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchtrail.report.figures import text_width
from benchtrail.report.figures.label_placement import Box, Placer, Spot
from benchtrail.report.figures.short_names import ShortNames
from support.figures import figures
from support.project import Project
from support.rules import assert_doubted, assert_sound

BOUNDS = """
    name,ttft.p50 [ms],output_throughput [tok/s]
    at most,100,<=900
    quick,150,500
    at least,300,>=700
    under it,400,650
    under it at best,500,<=600
    may be over it,600,>=100
    """
SIZES = ("13B", "70B", "405B")
PAGE = """
    {{ tradeoff(runs("bounds"), x="ttft.p50", y="output_throughput", title="Bounds") }}
    {{ line(runs("models"), x="concurrency", y="speed", facet="model", title="Panels") }}
    {{ bars(runs("models"), x="concurrency", y="speed", color="model", title="Groups") }}
    {{ bars({"ours": run("bounds", name="quick").ttft.p50, "theirs": run("post").ttft.p50}, title="Mixed") }}
    """


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("awkward"))
    project.write("data/bounds/tables/t.csv", BOUNDS)
    rows = [
        f"Meta-Llama-3.1-{size}-Instruct-AWQ-INT4-parallel,{n},{9 * n}\n" for size in SIZES for n in (1, 2)
    ]
    project.write("data/models/tables/t.csv", "model,concurrency,speed [tok/s]\n" + "".join(rows))
    project.write("data/post/tables/t.csv", "name,ttft.p50 [ms]\ntheirs,70\n")
    project.write("data/post/study.yml", "title: Their cards\nsource: A post")
    project.build(PAGE)
    project.figures = {each.title: each for each in figures(project)}
    return project


def test_a_bound_beats_another_run_only_where_all_that_it_allows_would(site):
    figure = site.figures["Bounds"]
    unknown = "not known, since it has only a bound"
    assert {row[0]: row[-1] for row in figure.rows} == {
        "at most": unknown,
        "quick": "yes",
        "at least": "yes",
        "under it": "no",
        "under it at best": "no",
        "may be over it": unknown,
    }
    assert "2 hollow points have only a bound" in figure.foot


def test_a_bound_has_an_arrow_towards_the_values_that_it_allows(site):
    figure = site.figures["Bounds"]
    rules = re.findall(
        r'<line transform="translate\(([\d.]+),([\d.]+)\)" x2="0" y2="(-?\d+)"', figure.drawing
    )
    shafts = {(float(x), float(y)): int(length) for x, y, length in rules}
    downwards = {name.partition(",")[0]: shafts.get(place, 0) for name, place in figure.points.items()}
    assert downwards["at most"] > 0 > downwards["at least"]
    assert downwards["quick"] == 0
    assert "A point with an arrow is only a bound" in figure.foot


def test_the_best_run_is_doubted_if_its_figure_may_be_any_worse(project):
    project.write("data/bounds/tables/t.csv", BOUNDS)
    best = '{{ runs("bounds", name=["quick", "NAME"]).best("output_throughput").output_throughput }}'
    assert assert_sound(project, best.replace("NAME", "at least")) == ["≥ 700 tok/s"]
    assert_doubted(project, best.replace("NAME", "at most"), "only known to be ≤ 900 tok/s")


def test_long_names_keep_the_words_in_which_they_differ(site):
    titles = [words for words in site.figures["Panels"].words if "…" in words]
    assert len(titles) == len(SIZES)
    assert all(size in title for size, title in zip(SIZES, titles, strict=True))


@given(
    st.lists(st.sampled_from([["prefix"], ["caching"], ["3.1"], ["Instruct"]]), min_size=3, max_size=9),
    st.lists(st.integers(0, 9), min_size=1, max_size=2),
    st.integers(90, 300),
)
def test_the_names_of_a_matrix_fit_and_stay_apart(parts, places, most_px):
    for place in places:
        parts.insert(place, ["on", "off"])
    names = ["-".join(words) for words in itertools.product(*parts)]
    short = [ShortNames(names, 13).of(name, most_px) for name in names]
    assert len(set(short)) == len(names)
    assert all(text_width.px(name, 13) <= most_px for name in short)


def test_a_label_is_left_out_rather_than_put_among_other_lines():
    plot = Box(0, 0, 200, 200)
    spot = Spot((100, 100), 5)
    own_line = [(0, 100), (200, 100)]
    assert Placer(plot, [spot], [own_line]).beside(spot, "123.4")
    bundle = [[(0, y), (200, y)] for y in range(70, 131, 5)]
    assert Placer(plot, [spot], bundle).beside(spot, "123.4") is None


def test_the_series_of_grouped_bars_are_headed_by_their_label(site):
    assert "Model" in site.figures["Groups"].csv[0]


def test_a_citation_says_which_figures_it_covers_where_there_are_others(site):
    assert "Source of reported figures in “Their cards”: <cite>A post" in site.html()
    assert "“Their cards” is from: A post" in site.html("downloads/mixed.svg")
