import pytest

from benchtrail.runs import Store
from support.figures import figures, with_sweeps
from support.rules import assert_doubted, assert_refused, assert_sound

MAIN = """
    import pandas as pd

    def define_env(env):
        env.variables["pd"] = pd

        @env.macro
        def flattered(frame):
            frame.loc[frame["wait"].idxmax(), "wait"] = 210.5
            return frame
    """
SETUP = '{% set all = runs("t") %}{% set f = all.frame() %}{% set a = all.where(engine="a").frame() %}\n'
POINTS = '.mark_point().encode(x="concurrency:Q", y="wait:Q")'


@pytest.fixture
def site(project):
    project.write("main.py", MAIN)
    return with_sweeps(project)


def page(*calls):
    return SETUP + "\n".join("{{ figure(" + call + ") }}" for call in calls)


def points(frame, y="wait", x="concurrency"):
    return f'alt.Chart({frame}).mark_point().encode(x="{x}:Q", y="{y}:Q"), runs=all'


EDITS = {
    "arithmetic": "alt.Chart(f.assign(wait=f.wait / 1000))" + POINTS,
    "in main.py": "alt.Chart(flattered(f))" + POINTS,
    "round": "alt.Chart(f.round())" + POINTS,
    "new column": points("f.assign(gain=f.wait * 2)", "gain"),
    "renamed": points('f.rename(columns={"wait": "p99"})', "p99"),
    "swapped columns": points('f.rename(columns={"wait": "queue", "queue": "wait"})'),
    "swapped labels": points('f.replace({"a": "b", "b": "a"})'),
    "swapped and renamed labels": points('f.replace({"a": "b", "b": "a"}).rename(columns={"engine": "Who"})'),
    "edited load": points("f.assign(concurrency=f.concurrency * 4)"),
    "fillna": points("f.fillna(0)", "queue"),
    "groupby": points('f.groupby("concurrency", as_index=false).wait.mean()'),
    "as text": points("f.assign(wait=(f.wait * 2).astype('str'))"),
    "as words": points('f.assign(gain="25 %")', "gain").replace("gain:Q", "gain:N"),
    "rows out of step": points('a[["speed", "wait"]].assign(wait=a.wait.values[::-1])', x="speed"),
    "melt": points('f.melt(["engine", "concurrency"], ["wait"]).replace({"wait": "queue"})', "value"),
    "pivot": points(
        'f.pivot(index="concurrency", columns="engine", values="wait").reset_index().eval("a = b")', "a"
    ),
    "concat": points('pd.concat([f, runs("slow").frame()])') + ' + runs("slow")',
    "merge": points('f.drop(columns="wait").merge(a[["concurrency", "wait"]])'),
    "other runs": "alt.Chart(f)" + POINTS + ', runs=all.where(engine="a")',
    "layer": f"alt.Chart(f){POINTS} + alt.Chart(a.round()){POINTS}",
    "side by side": f"alt.hconcat(alt.Chart(f){POINTS}, alt.Chart(a.round()){POINTS})",
    "facet": f'alt.Chart(f.round()){POINTS}.facet("engine:N")',
    "repeat": 'alt.Chart(f.round()).mark_point().encode(x=alt.X(alt.repeat(), type="quantitative")).repeat(["wait"])',
    "inline": points('alt.InlineData(values=[{"concurrency": 1, "wait": 12}])'),
    "under a transform": points("f.round()", "s").replace(
        ".mark", '.transform_calculate(s="datum.wait").mark'
    ),
}


@pytest.mark.parametrize("edit", EDITS)
def test_edited_numbers_are_doubted_and_not_presented_as_traced(site, edit):
    assert_doubted(site, page(EDITS[edit]), "index.md:2", "is not traced", "untraced=")
    assert "Not traced: " in figures(site)[0].foot


def test_filtering_sorting_and_reshaping_stay_traced(site):
    calls = [
        'alt.Chart(f[f.engine == "a"].sort_values("speed"))' + POINTS,
        'alt.Chart(f.query("wait > 40").dropna()[["concurrency", "wait"]])' + POINTS,
        'alt.Chart(f.replace({"a": "Ours"}).assign(unused=f.wait * 2))' + POINTS,
        points('f.rename(columns={"wait": "Wait", "engine": "Who"})', "Wait"),
        points('f.melt(["engine", "concurrency"], ["wait", "queue"])', "value"),
        points('f.pivot(index="concurrency", columns="engine", values="wait").reset_index()', "a", "b"),
        points('pd.concat([a, all.where(engine="b").frame()])'),
        points('all.frame(["engine", "concurrency", "wait"]).merge(f.drop(columns="wait"))', x="speed"),
        points('f.groupby("concurrency", as_index=false).wait.max()'),
        f'alt.hconcat(alt.Chart(f){POINTS}, alt.Chart(runs("slow").frame()){POINTS})',
        points("f", "value").replace(".mark", '.transform_fold(["wait", "queue"]).mark'),
    ]
    assert_sound(site, page(*calls))
    assert not any("traced" in figure.foot for figure in figures(site))


def test_an_author_may_declare_a_column_untraced(site):
    assert_sound(site, page(points("f.assign(gain=f.wait * 2)", "gain") + ', untraced=["gain"]'))
    assert "Not traced: gain." in figures(site)[0].foot


def test_what_altair_computes_is_said(site):
    calls = [
        'alt.Chart(f).mark_bar().encode(x="engine:N", y="mean(wait):Q")',
        'alt.Chart(f).mark_boxplot().encode(x="engine:N", y="wait:Q")',
        'alt.Chart(f).transform_calculate(wait="datum.wait / 1000").mark_point()'
        '.encode(y=alt.Y("wait:Q", title="Wait (s)")), title="Wait (s)"',
    ]
    assert_sound(site, page(*calls))
    assert all("its results are not traced" in figure.foot for figure in figures(site))


@pytest.mark.parametrize(
    "call",
    [
        'alt.Chart(f).mark_point().encode(y=alt.Y("wait:Q", title="Wait (s)"))',
        'alt.Chart(f).mark_point().encode(y=alt.Y("wait:Q").title(["Wait", "in seconds"]))',
        'alt.Chart(f).mark_point().encode(y=alt.Y("mean(wait):Q", axis=alt.Axis(title="Wait (s)")))',
        'alt.Chart(f).mark_point().encode(color=alt.Color("wait:Q", legend=alt.Legend(title="Wait [s]")))',
        'alt.Chart(f, title="Wait (s)")' + POINTS,
        f'alt.vconcat(alt.Chart(f, title=alt.Title("Wait", subtitle="in seconds")){POINTS})',
        f'alt.Chart(f){POINTS}, title="Wait (s)"',
    ],
)
def test_a_title_that_names_another_unit_is_doubted(site, call):
    assert_doubted(site, page(call), "names the unit s")


def test_a_frame_takes_a_unit_in_brackets(site):
    chart = 'alt.Chart(all.frame(["concurrency", "wait [s]"])).mark_point()'
    assert_sound(site, page(chart + '.encode(x="concurrency", y=alt.Y("wait [s]:Q", title="Wait (s)"))'))
    [figure] = figures(site)
    assert "1.4" in figure.words
    assert figure.csv[1] == ["1", "0.0215", "reported"]


def test_a_frame_puts_a_column_in_one_unit_or_refuses_it(site):
    store = Store(site.data)
    both = store.runs("t", engine="a", concurrency=1) + store.runs("slow")
    assert list(both.frame()["wait"]) == [21.5, 2500]
    assert_refused(site, page(points('(all + runs("slow")).frame(["queue"])')), "queue mixes ms with MB")
    chart = 'alt.Chart((all + runs("slow")).frame()).mark_point().encode(y="queue:Q")'
    assert_refused(site, page(chart), "queue mixes ms with MB")


MISLEADING = {
    "mixes ms with s": f'alt.Chart(f){POINTS} + alt.Chart(runs("slow").frame()){POINTS}',
    "mixes ms with tok/s": points('f.melt(["engine", "concurrency"], ["wait", "speed"])', "value"),
    "1 of the 4 values of queue": 'alt.Chart(a).mark_point().encode(y=alt.Y("queue:Q").scale(type="log"))',
    "does not start at zero": 'alt.Chart(a).mark_bar().encode(x="concurrency:O", y=alt.Y("wait:Q").scale(zero=false))',
    "are stacked": 'alt.Chart(f).mark_bar().encode(x="engine:N", y="wait:Q")',
    "at the same place": 'alt.Chart(f).mark_line().encode(x="concurrency:Q", y="wait:Q")',
}


@pytest.mark.parametrize("words", MISLEADING)
def test_a_misleading_chart_is_doubted_and_says_so(site, words):
    assert_doubted(site, page(MISLEADING[words]), words)
    assert words in figures(site)[0].foot


def test_a_chart_of_nothing_is_doubted(site):
    assert_doubted(site, page(points("f", "wiat")), 'no column "wiat"', 'Did you mean "wait"')
    assert_doubted(site, page(points('f[f.engine == "A"]')), "no rows")


def test_ordinary_charts_raise_no_doubt(site):
    speed = 'alt.Chart(a).mark_line().encode(x="concurrency:Q", y="speed:Q")'
    calls = [
        'alt.Chart(f).mark_bar().encode(x="concurrency:O", y="wait:Q", xOffset="engine:N", color="engine:N")',
        'alt.Chart(f).mark_bar().encode(y="engine:N", x=alt.X("speed:Q", stack=true))',
        'alt.Chart(f).mark_bar().encode(x=alt.X("wait:Q", bin=true), y="count()")',
        'alt.Chart(f).mark_line().encode(x="concurrency:Q", y=alt.Y("wait:Q").scale(type="log"), color="engine")',
        'alt.Chart(a).mark_point().encode(y=alt.Y("queue:Q").scale(type="symlog"))',
        'alt.Chart(f).mark_line().encode(x="concurrency:Q", y="wait:Q").facet(column="engine:N")',
        'alt.Chart(f).mark_rect().encode(x="concurrency:O", y="engine:N", color="speed:Q")',
        f'(alt.Chart(a){POINTS} + {speed}).resolve_scale(y="independent")',
        f"alt.Chart(a){POINTS} + alt.Chart().mark_rule().encode(y=alt.YDatum(500))",
    ]
    assert_sound(site, page(*calls))
    assert "Placed by the author: y = 500." in figures(site)[-1].foot


def test_a_line_against_throughput_follows_the_load(site):
    chart = 'alt.Chart(all.where(engine="a").frame(["speed", "wait"])).mark_line().encode(x="speed:Q", y="wait:Q")'
    assert_sound(site, page(chart))
    xs = [x for x, _ in figures(site)[0].lines[0]]
    assert xs[0] < xs[1] < xs[3] < xs[2]
