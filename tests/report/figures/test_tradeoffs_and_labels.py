"""Trade-offs, computed columns, labels, small multiples and long series, on one site that is built once."""

import itertools
import math
import random
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchtrail.report.figures import pareto
from benchtrail.runs import Store
from support.browser import serious_findings, serving
from support.figures import figures
from support.project import Project

PRICES = {"L4": 0.72, "H100": 3.6}
SPEEDS = """
    gpu,concurrency,output_throughput [tok/s],ttft.p50 [ms],error_rate [%]
    L4,1,100,80,0
    L4,4,250,200,0
    L4,16,400,900,0
    L4,64,380,4000,0
    H100,1,250,200,0
    H100,4,900,300,0
    H100,16,2000,,0
    H100,64,2500,50,30
    """
SPIKE, DIP, LONG = 2718, 1414, 3000
PAGE = """
    {% set cards = runs("cards").assign(
         price={"L4": given(0.72, "$/h", "a list price"), "H100": given(3.6, "$/h", "a list price")},
         cost="price / output_throughput") %}
    {% set scored = runs("cards", concurrency=4).assign(score=runs("scores").values("score")) %}
    {{ tradeoff(cards, x="output_throughput", y="ttft.p50", title="Speed") }}
    {{ tradeoff(cards, x="output_throughput [ms/tok]", y="cost", facet="gpu", log_x=true, title="Cost") }}
    {{ tradeoff(scored, x="output_throughput", y="score", better={"score": "higher"}, title="Score") }}
    {{ tradeoff(runs("crowd"), x="a", y="b", better={"a": "lower", "b": "higher"}, title="Crowd") }}
    {{ tradeoff(runs("ranges"), x="ttft.p50", y="decode_rate", title="Ranges") }}
    {{ line(cards, x="concurrency", y="cost", label=true, rules={"budget": "$3/Mtok"}, title="Line") }}
    {{ bars(runs("ranges"), y="decode_rate", title="Whiskers") }}
    {{ bars(cards, x="concurrency", y="ttft.p50", color="gpu", log_y=true, title="Groups") }}
    {{ ecdf(runs("s"), "ttft", facet="profile", title="Curves") }}
    {{ table(cards, ["gpu", "concurrency", "cost [¢/Mtok]"]) }}
    """
LONG_PAGE = """
    {{ line(runs("long"), x="step", y="ttft.p50 [s]", title="Long line") }}
    {{ tradeoff(runs("long"), x="output_throughput", y="ttft.p50", title="Cloud") }}
    {{ bars(runs("long"), y="ttft.p50", title="Many bars") }}
    """


def crowd():
    """With ties, and with names that need room."""
    noise = random.Random(4)
    return {
        f"set-up <b>{'long ' * (n % 5)}n{n}": (noise.randint(1, 7), noise.randint(1, 7)) for n in range(30)
    }


def long_rows():
    noise = random.Random(5)
    rows = [(step, noise.randint(100, 900), noise.randint(400, 600)) for step in range(LONG)]
    rows[SPIKE] = (SPIKE, 500, 5000)
    rows[DIP] = (DIP, 500, 7)
    return rows


def write_tables(project):
    project.write("data/cards/tables/t.csv", SPEEDS)
    project.write("data/scores/tables/t.csv", "gpu,score [%]\nH100,61\nL4,74\nT4,20\n")
    rows = "".join(f"{name},{a},{b}\n" for name, (a, b) in crowd().items())
    project.write("data/crowd/tables/t.csv", f"name,a [s],b [MB]\n{rows}")
    ranges = "name,ttft.p50 [ms],decode_rate [tok/s]\nbest,100,60–100\nclose,110,50–70\nfar,120,10–20\n"
    project.write("data/ranges/tables/t.csv", ranges)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("charts"))
    write_tables(project)
    rows = "".join("{},{},{}\n".format(*row) for row in long_rows())
    project.write("data/long/tables/t.csv", f"step,output_throughput [tok/s],ttft.p50 [ms]\n{rows}")
    for profile, slowest in (("a", 30), ("b", 60)):
        project.add_run(range(slowest - 20, slowest), profile=profile, tokens=2)
    project.write("docs/long.md", LONG_PAGE)
    assert "Warning" not in project.build(PAGE).stderr
    project.figures = {each.title: each for each in figures(project) + figures(project, "long/index.html")}
    return project


def unbeaten(costs):
    """By brute force. Lower is better for both."""

    def beats(one, other):
        return all(a <= b for a, b in zip(one, other, strict=True)) and one != other

    return [index for index, point in enumerate(costs) if not any(beats(other, point) for other in costs)]


@given(st.lists(st.tuples(*[st.integers(-3, 3) | st.floats(-1e9, 1e9)] * 2), max_size=25))
def test_the_frontier_is_what_brute_force_finds(costs):
    assert sorted(pareto.frontier(costs)) == unbeaten(costs)


def test_the_frontier_follows_each_axis_good_direction_and_keeps_ties(site):
    names = list(crowd())
    expected = {names[index] for index in unbeaten([(a, -b) for a, b in crowd().values()])}
    figure = site.figures["Crowd"]
    assert {row[0] for row in figure.rows if row[-1] == "yes"} == expected
    assert all(name in figure.description for name in expected)
    assert "Better is to the upper left." in figure.foot
    assert "<b>" not in figure.drawing


def test_a_run_with_failures_or_without_a_value_is_not_on_the_frontier(site):
    figure = site.figures["Speed"]
    standings = {(row[0], row[1]): row[-1] for row in figure.rows}
    on_it = {run for run, standing in standings.items() if standing == "yes"}
    assert on_it == {("L4", "1"), ("L4", "4"), ("H100", "1"), ("H100", "4")}
    assert standings["H100", "64"] == "left out for its failures"
    assert "Not drawn (not given): H100, concurrency 16" in figure.foot
    assert figure.legend == ["H100", "L4"]
    [line] = figure.lines
    assert line[0] == figure.points["L4, concurrency 1, Output throughput 100 tok/s: 80 ms"]
    assert line[-1] == figure.points["H100, concurrency 4, Output throughput 900 tok/s: 300 ms"]


def test_a_point_that_may_be_on_the_frontier_is_told_from_one_that_is_not(site):
    standings = {row[0]: row[-1] for row in site.figures["Ranges"].rows}
    assert standings == {"best": "yes", "close": "no, but within the intervals", "far": "no"}


def test_each_panel_has_its_own_frontier_and_a_rate_drawn_as_a_time_turns_its_direction(site):
    figure = site.figures["Cost"]
    assert [row[:2] for row in figure.rows if row[-1] == "yes"] == [["H100", "16"], ["L4", "16"]]
    assert "Better is to the lower left." in figure.foot
    assert {"H100", "L4"} <= set(figure.words)
    assert figure.markup.count("<svg") == 2


def test_accuracy_from_another_study_is_matched_by_label(site):
    assert site.figures["Score"].rows == [["H100", "900", "61", "yes"], ["L4", "250", "74", "yes"]]


def test_cost_follows_from_each_runs_own_price(site):
    runs = [(run.gpu, run.output_throughput.number) for run in Store(site.data).runs("cards")]
    dollars = [PRICES[gpu] / 3600 / speed * 1e6 for gpu, speed in runs]
    for title in ("Cost", "Line"):
        drawn = site.figures[title].column("Cost [$/Mtok]")[: len(runs)]
        assert list(map(float, drawn)) == pytest.approx(dollars)
    cents = [entry for entry in site.trail() if entry["unit"] == "¢/Mtok"]
    assert [entry["value"] for entry in cents] == pytest.approx([100 * each for each in dollars])
    assert "Assumes 3.6 $/h: a list price, for GPU H100." in cents[0]["notes"]


def test_a_computed_column_is_a_metric_with_a_direction(site):
    cards = Store(site.data).runs("cards", gpu="L4")
    more = cards.assign(each="output_throughput / concurrency", wait="2 * `ttft.p50` - ttft.p50 [s]")
    assert list(more.frame()["each"]) == [100, 62.5, 25, 380 / 64]
    assert [value.number for value in more.values("wait")] == [0.08, 0.2, 0.9, 4]
    assert more.best("each").concurrency == 1
    assert cards.assign(pace="1 / output_throughput").best("pace").concurrency == 16
    assert more[0].wait.better == ""
    assert not cards[0].knows("each")


def test_points_lie_where_the_axis_says(site):
    figure = site.figures["Line"]
    _, y = figure.points["L4, Concurrency 1: 2.00 $/Mtok"]
    assert y == pytest.approx(figure.height_of("2"), abs=0.6)
    assert ("2.00", "L4, Concurrency 1: 2.00 $/Mtok") in figure.labels
    assert ("budget", "budget: 3 $/Mtok") in figure.labels


def bars_of(figure):
    """The length of each, in pixels, by its tooltip."""
    found = re.findall(r'<path data-trail="\w+" d="M([^"]+)" fill="var[^>]*><title>(.*?) · ', figure.drawing)
    return {title: max(map(float, re.findall(r"(?:^|[LC ])([\d.]+),", path))) for path, title in found}


def test_a_bars_label_stands_at_the_bars_end_and_not_at_its_whiskers(site):
    figure = site.figures["Whiskers"]
    end = bars_of(figure)["best: 60–100 tok/s"]
    x = re.search(r"translate\(([\d.]+),[^>]*>60–100<", figure.drawing)[1]
    assert 0 < float(x) - end < 8
    assert {("60–100", "best: 60–100 tok/s"), ("best", "best: 60–100 tok/s")} <= set(figure.labels)


def test_log_bars_are_grouped_and_say_that_they_are_not_in_proportion(site):
    figure = site.figures["Groups"]
    lengths = bars_of(figure)
    short, middle, long = (
        lengths[f"concurrency {n}, L4: {ms} ms"] for n, ms in ((1, 80), (4, 200), (16, 900))
    )
    assert (long - middle) / (middle - short) == pytest.approx(math.log(4.5) / math.log(2.5), abs=0.01)
    assert figure.words.count("concurrency 4") == 1
    assert "H100: not given" in figure.words
    assert "not in proportion" in figure.foot


def test_small_multiples_share_their_scale(site):
    first, second = site.figures["Curves"].lines
    px_per_ms = (first[-1][0] - first[0][0]) / 19
    assert second[0][0] - first[0][0] == pytest.approx(30 * px_per_ms, abs=0.1)


@pytest.mark.parametrize(("title", "unit"), [("Long line", "s"), ("Cloud", "ms"), ("Many bars", "ms")])
def test_a_long_table_is_thinned_with_its_extremes_traced_and_all_in_the_csv(site, title, unit):
    figure = site.figures[title]
    assert len(figure.markup) < 400_000
    assert f"of {LONG:,} " in figure.foot
    scale = 1000 if unit == "s" else 1
    written = [wait / scale for _, _, wait in long_rows()]
    assert list(map(float, figure.column(f"TTFT p50 [{unit}]"))) == pytest.approx(written)
    assert set(figure.column("origin")) == {"reported"}
    shown = set(re.findall(r'data-trail="(\w+)"', figure.drawing))
    traced = [entry["value"] for entry in site.trail("long/index.html") if entry["id"] in shown]
    assert (min(traced), max(traced)) == (7 / scale, 5000 / scale)


def test_a_thinned_cloud_keeps_its_frontier(site):
    rows = long_rows()
    least_wait = {}
    for _, speed, wait in rows:
        least_wait[speed] = min(wait, least_wait.get(speed, wait))
    rivals = [(-speed, wait) for speed, wait in least_wait.items()]
    best = {rivals[index] for index in unbeaten(rivals)}
    expected = {str(step) for step, speed, wait in rows if (-speed, wait) in best}
    assert {row[0] for row in site.figures["Cloud"].rows if row[-1] == "yes"} == expected


def test_the_site_verifies_but_for_a_label_that_was_changed(site, project):
    shutil.copytree(site.site, project.site)
    project.write("site/index.html", site.html().replace(">2.00</text></a>", ">1.00</text></a>", 1))
    said = project.cli("verify", "site", exit_code=1).stderr
    assert 'the page shows "1.00"' in said
    assert said.count("site/") == 1


BOXES = """drawing => {
  const box = (element) => element.getBoundingClientRect().toJSON();
  const labels = [...drawing.querySelectorAll(".bt-label text")].map(box);
  return [box(drawing), labels, [...drawing.querySelectorAll("text")].map(box)];
}"""


def overlap(one, other):
    across = min(one["right"], other["right"]) - max(one["left"], other["left"])
    down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
    return across > 0 and down > 1.5


def test_labels_neither_overlap_nor_are_clipped_and_a_click_opens_their_trail(site, open_page):
    with serving(site.site) as url:
        page = open_page(url)
        for width in (390, 1400):
            page.set_viewport_size({"width": width, "height": 900})
            for drawing in page.locator(".bt-drawing svg:visible").all():
                frame, labels, texts = drawing.evaluate(BOXES)
                assert not any(itertools.starmap(overlap, itertools.combinations(labels, 2)))
                for text in texts:
                    assert frame["left"] - 1 <= text["left"] <= text["right"] <= frame["right"] + 1
                    assert frame["top"] - 1 <= text["top"] <= text["bottom"] <= frame["bottom"] + 1
        for words in ("budget", "2.00"):
            label = page.locator(".bt-wide .bt-label", has=page.get_by_text(words, exact=True)).last
            trail_id = label.locator("[data-trail]").get_attribute("data-trail")
            label.click()
            page.wait_for_url(f"**#trail-{trail_id}")
        assert serious_findings(page, ".bt-figure") == []
        assert page.errors == []


MISTAKES = {
    'tradeoff(runs("crowd"), x="a", y="b")': 'better={"a": "lower"}',
    'tradeoff(runs("crowd"), x="a", y="b", better={"a": "less"})': 'Write "higher" or "lower"',
    'tradeoff(cards, x="gpu", y="ttft.p50")': 'pass label="gpu"',
    'tradeoff(cards, x="output_throughput", y=["ttft.p50"])': "takes one name here",
    'tradeoff(cards, x="output_throughput", y="ttft.p50", label="gup")': '"gup" is not a metric or label',
    'line(cards, x="concurrency", y=price)': "name it first with .assign",
    'line(cards, x="concurrency", y="ttft.p50", facet="gpus")': 'Did you mean "gpu"',
    'bars(runs("crowd"), y="a", facet="name")': "makes 30 panels",
    'cards.assign(price={"L4": price})': 'nothing for the gpu "H100"',
    'cards.assign(price={"T4": price})': "values of no label",
    "cards.assign(price=[price, price])": "2 values for 8 runs",
    "cards.assign(price=0.4)": 'given(0.4, "$/h"',
    'cards.assign(gpu="1 / ttft.p50")': '"gpu" already names something',
    'cards.assign(cost="1 / output_thruput")': 'Did you mean "output_throughput"',
    'cards.assign(cost="ttft.p50 ** 2")': "cannot be read as a formula",
    'cards.assign(cost="ttft.p50 * gpu")': "which is not a number",
    'cards.assign(cost="ttft.p50 + output_throughput")': "Cannot add unlike units",
    'cards.assign(price=price, cost="price / output_throughput * 1000000")': "changes the number and not its unit",
    'cards.assign(price=price, cost="price * output_throughput [$/Mtok]")': "cannot be converted to $/Mtok",
    'ecdf(cards.assign(cost="1 / ttft.p50"), "cost")': "cost is one number",
}


def test_each_mistake_is_reported_on_its_line_with_what_to_do(project):
    write_tables(project)
    head = '{% set cards = runs("cards") %}{% set price = given(1, "$/h", "a guess") %}\n'
    page = head + "".join(f"{{% set made = {call} %}}\n" for call in MISTAKES)
    reports = project.build(page, exit_code=1).stderr.split("docs/index.md:")
    for line, words in enumerate(MISTAKES.values(), 2):
        assert any(report.startswith(f"{line}:") and words in report for report in reports), (line, reports)


def test_an_accuracy_goes_only_to_the_model_that_it_was_measured_on(project):
    project.write("data/fast/tables/t.csv", "profile,model,speed [tok/s]\nq4,small,90\nq4,large,30\n")
    project.write("data/right/tables/t.csv", "profile,model,score [%]\nq4,small,60\n")
    store = Store(project.data)
    joined = store.runs("fast").assign(score=store.runs("right").values("score"))
    assert {run.labels["model"]: run.value("score").number for run in joined} == {"small": 60, "large": None}
