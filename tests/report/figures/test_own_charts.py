import pytest

from benchtrail.runs import Store
from benchtrail.runs.writer import RunWriter, new_id
from support.figures import figures, with_sweeps
from support.rules import assert_doubted, assert_refused, assert_sound

VERSIONS = [
    ("version", ["1.9", "1.10"]),
    ("version", ["1.1", "1.2", "1.10", "2.0"]),
    ("engine", ["1.9", "1.10", "1.11"]),
    ("python_release", ["3.9", "3.11"]),
    ("engine", ["0.9", "0.9.2", "0.11", "main"]),
    ("driver", ["2024.9", "2024.10"]),
]
DECIMALS = [
    ("rate", ["0.5", "1.25", "2"]),
    ("temperature", ["0.1", "0.15", "0.2"]),
    ("temperature", ["0.10", "0.5"]),
    ("mix", ["0.25", "0.50", "0.75", "1.0"]),
    ("mix", ["0.05", "0.10", "0.5"]),
]


@pytest.fixture
def swept(project):
    return with_sweeps(project)


def write_labelled(project, name, labels):
    rows = [f"{label},{500 + 7 * index}" for index, label in enumerate(labels)]
    project.write("data/v/tables/t.csv", "\n".join([f"{name},speed [tok/s]", *reversed(rows)]))


@pytest.mark.parametrize(("name", "versions"), VERSIONS)
def test_versions_are_categories_in_their_own_order(project, name, versions):
    write_labelled(project, name, versions)
    page = f"""
        {{{{ line(runs("v"), x="{name}", y="speed") }}}}
        {{{{ bars(runs("v"), x="{name}", y="speed") }}}}
        {{{{ figure(alt.Chart(runs("v").frame()).mark_line().encode(x="{name}:Q", y="speed:Q")) }}}}
        {{{{ figure(alt.Chart(runs("v").frame()).mark_bar().encode(x="{name}:N", y="speed:Q")) }}}}
        """
    assert_sound(project, page)
    line, bars, *custom = figures(project)
    for figure in (line, *custom):
        assert figure.in_order(versions) == versions
        assert [row[-3] for row in figure.csv[1:]] == versions
    assert [row[0].split()[-1] for row in bars.csv[1:]] == versions
    assert list(Store(project.data).runs("v").frame().sort_values(name)[name]) == versions


@pytest.mark.parametrize(("name", "decimals"), DECIMALS)
def test_decimals_stay_numbers(project, name, decimals):
    write_labelled(project, name, decimals)
    assert Store(project.data).runs("v").distinct(name) == decimals
    assert_sound(project, f'{{{{ line(runs("v"), x="{name}", y="speed") }}}}')
    xs = [x for x, _ in figures(project)[0].lines[0]]
    numbers = list(map(float, decimals))
    share = (numbers[1] - numbers[0]) / (numbers[-1] - numbers[0])
    assert (xs[1] - xs[0]) / (xs[-1] - xs[0]) == pytest.approx(share, abs=0.001)


def test_a_legend_of_versions_is_in_their_order(project):
    project.write("data/v/tables/t.csv", "version,rate,speed [tok/s]\n1.10,1,5\n1.10,2,6\n1.9,1,7\n1.9,2,8")
    assert_sound(project, '{{ line(runs("v"), x="rate", y="speed") }}')
    assert figures(project)[0].legend == ["version 1.9", "version 1.10"]


def test_a_log_axis_says_which_points_and_rules_it_leaves_out(swept):
    page = '{{ line(runs("t", engine="a"), x="concurrency", y="queue", log_y=%s, rules={"none": "0 s"}) }}'
    assert_doubted(swept, page % "true", "index.md:1", "Concurrency 1; the rule at 0 s", 'log_y="positive"')
    assert_sound(swept, page % '"positive"')
    [figure] = figures(swept)
    assert "Not drawn (zero or less, on a log axis): Concurrency 1" in figure.foot
    [heights] = [[y for _, y in line] for line in figure.lines]
    # 3 to 30 is one decade, and 30 to 700 is 1.368 of them.
    assert (heights[1] - heights[2]) / (heights[0] - heights[1]) == pytest.approx(1.368, abs=0.01)


def test_a_zero_on_a_log_x_axis_is_refused_and_never_gets_one_unasked(project):
    write_labelled(project, "depth", ["0", "2", "8", "64"])
    assert_refused(project, '{{ line(runs("v"), x="depth", y="speed", log_x=true) }}', "zero or less")
    assert_sound(project, '{{ line(runs("v"), x="depth", y="speed") }}')
    assert len(figures(project)[0].lines[0]) == 4


def test_a_whisker_that_passes_zero_is_cut_and_said(project):
    project.write("data/v/tables/t.csv", "depth,stall [ms]\n1,0–20\n2,2000–2100\n")
    assert_sound(project, '{{ line(runs("v"), x="depth", y="stall", log_y=true) }}')
    [figure] = figures(project)
    assert "whiskers reach zero" in figure.foot
    [(_, first), (_, second)] = figure.lines[0]
    assert first - second > 50


def test_a_distribution_on_a_log_axis_begins_above_its_zeros(project):
    project.add_run([0] * 10 + list(range(1, 31)))
    assert_doubted(project, '{{ ecdf(runs("s"), "ttft", log_x=true) }}', "10 of 40 samples")
    [figure] = figures(project)
    assert "10 of 40 samples" in figure.foot
    assert share_at(figure, 0) == pytest.approx(0.25, abs=0.01)


def share_at(figure, corner):
    """Of a distribution's curve, measured against the grid lines at none and at all."""
    top = figure.height_of("100%")
    foot = figure.height_of("0%")
    return (foot - figure.lines[0][corner][1]) / (foot - top)


def test_a_line_against_throughput_follows_the_load_and_turns_back(swept):
    assert_sound(swept, '{{ line(runs("t").sort_by("speed"), x="speed", y="wait") }}')
    [figure] = figures(swept)
    assert len(figure.lines) == 2
    for line in figure.lines:
        xs = [x for x, _ in line]
        assert xs[0] < xs[1] < xs[3] < xs[2]
    assert "in order of concurrency" in figure.foot
    assert {"1", "16", "64"} <= set(figure.words)


def test_the_load_is_found_wherever_its_column_stands(project):
    project.write(
        "data/v/tables/t.csv", "users,engine,speed [tok/s],wait [ms]\n1,a,5,1\n8,a,9,2\n1,b,4,3\n8,b,7,4"
    )
    assert_sound(project, '{{ line(runs("v"), x="speed", y="wait") }}')
    assert figures(project)[0].legend == ["a", "b"]


def test_two_sweeps_of_one_colour_are_not_joined(swept):
    assert_doubted(swept, '{{ line(runs("t"), x="speed", y="wait", color="table") }}', "engine=")
    assert [len(line) for line in figures(swept)[0].lines] == [4, 4]


def test_a_line_breaks_at_a_missing_point(swept):
    assert_sound(swept, '{{ line(runs("t", engine="b"), x="concurrency", y="queue") }}')
    assert [len(line) for line in figures(swept)[0].lines] == [1, 2]


@pytest.mark.parametrize(
    "call",
    [
        'line(runs("t"), x="concurrency", y="wait", y_title="Wait (s)")',
        'line(runs("t"), x="wait", y="speed", x_title="Wait in seconds")',
        'line(runs("t"), x="concurrency", y="wait", title="Wait [s] by load")',
        'bars(runs("t"), y="wait", y_title="Wait, s")',
        'bars({"Wait (s)": runs("t")[0].wait})',
    ],
)
def test_a_title_that_names_another_unit_is_doubted(swept, call):
    assert_doubted(swept, "{{ " + call + " }}", "names the unit s", "values in ms")


def test_a_metric_takes_a_unit_in_brackets(swept):
    page = """
        {{ line(runs("t", engine="a"), x="queue [s]", y="wait [s]", y_title="Wait (s)", title="Wait (s)") }}
        {{ bars(runs("t", engine="a", concurrency=1) + runs("slow"), x="engine", y="wait") }}
        """
    assert_sound(swept, page)
    line, bars = figures(swept)
    assert {"Wait (s)", "Client queue (s)"} <= set(line.words)
    assert line.csv[-1] == ["64", "0.7", "0.9505", "reported"]
    assert bars.csv[1:] == [["a", "21.5", "reported"], ["c", "2500", "reported"]]


@pytest.mark.parametrize(
    "call",
    [
        'line(runs("t"), x="concurrency", y=["wait", "speed"])',
        'bars({"wait": runs("t")[0].wait, "speed": runs("t")[0].speed})',
        'bars(runs("t") + runs("slow"), y="queue")',
    ],
)
def test_unlike_units_on_one_axis_are_refused(swept, call):
    assert_refused(swept, "{{ " + call + " }}", "mixes ms with")


def test_a_count_is_not_drawn_as_a_percentage(project):
    project.write("data/v/tables/t.csv", "name,errors [count],error_rate [%]\na,5,0.5\n")
    assert_doubted(project, '{{ bars(runs("v"), y=["error_rate", "errors"]) }}', "mixes %")


def test_bars_of_several_metrics_are_not_named_after_the_first(swept):
    assert_sound(swept, '{{ bars({"all": runs("t")[1].wait, "queued": runs("t")[1].queue}) }}')
    assert figures(swept)[0].title == "Wait, Client queue"


def test_a_rule_takes_its_unit_and_a_plain_one_is_doubted(swept):
    page = '{{ line(runs("t"), x="concurrency", y="wait", rules={"target": %s}) }}'
    assert_doubted(swept, page % "1000", "plain number 1000", '"1000 ms"')
    assert_sound(swept, page % '"1 s"')
    assert figures(swept)[0].csv[-1][:4] == ["target", "", "1000", "assumed"]
    assert_refused(swept, page % '"1 GB"', "cannot be converted")


def test_a_figure_says_which_of_its_runs_have_another_origin(project):
    for profile, origin in (("a", "measured"), ("b", "measured"), ("c", "simulated")):
        project.add_run([10], profile=profile, origin=origin)
    assert_sound(project, '{{ bars(runs("s"), y="ttft.mean") }}')
    assert "Simulated: profile c. The rest is measured." in figures(project)[0].foot


def test_bars_at_unlike_loads_say_so(swept):
    assert_sound(swept, '{{ bars([runs("t")[0], runs("t")[-1]], x="engine", y="wait") }}')
    assert "also differ in concurrency: 1; 64." in figures(swept)[0].foot


def add_run_with_failures(project, failed, concurrency):
    """Of 100 requests."""
    labels = {"study": "s", "profile": "a", "workload": "w", "concurrency": concurrency, "repeat": 1}
    with RunWriter(project.data, labels, "simulated", new_id(), settings={}) as run:
        requests, chunks = [], []
        for number in range(100):
            sent = number * 1_000_000
            request = {"id": number, "phase": "load", "sent": sent, "end": sent + 900_000}
            if number < failed:
                requests.append(request | {"error": "timeout"})
                continue
            times = [sent + 1000 * (concurrency + number), sent + 900_000]
            counts = {"prompt_tokens": 20, "output_tokens": 2, "finish": "length", "error": None}
            requests.append(request | counts | {"first": times[0], "last": times[1]})
            chunks.append({"id": number, "times": times})
        samples = "".join(f"{second * 1_000_000},0,{50 + second // 10}\n" for second in range(101))
        (run.folder / "telemetry.csv").write_text("time,gpu,gpu_temp\n" + samples)
        run.append("requests.jsonl", requests)
        run.append("chunks.jsonl.gz", chunks)


def test_every_figure_says_briefly_how_many_requests_failed(project):
    for concurrency, failed in enumerate((0, 10, 20, 30, 40, 50, 75), 1):
        add_run_with_failures(project, failed, concurrency)
    page = """
        {{ ecdf(runs("s", concurrency=[7, 1, 2, 4, 5, 6, 3]), "ttft") }}
        {{ line(runs("s"), x="concurrency", y="ttft.p50") }}
        {{ bars(runs("s"), y="ttft.p50") }}
        {{ figure(alt.Chart(runs("s").frame()).mark_point().encode(x="concurrency", y="ttft.p50:Q")) }}
        {{ throughput_over_time(runs("s")) }}
        """
    assert_sound(project, page)
    ecdf, _, bars, *_ = figures(project)
    for figure in figures(project):
        assert "Failed requests: 75.0 % with concurrency 7; 50.0 % with concurrency 6;" in figure.foot
        assert "up to 30.0 % in 3 more" in figure.foot
        assert len(figure.foot) < 450
    assert share_at(ecdf, -1) == pytest.approx(0.25, abs=0.01)
    assert any(word.endswith("(75.0 % failed)") for word in bars.words)


def test_a_timeline_says_how_many_requests_failed_and_takes_units(project):
    add_run_with_failures(project, 75, 1)
    assert_sound(
        project, '{{ timeline(run("s"), "gpu_temp", limit="83 °C", poll="0.5 min", y_min="55 °C") }}'
    )
    [figure] = figures(project)
    assert "Failed requests: 75.0 %." in figure.foot
    assert "Limit 83 °C" in figure.words
    assert "A poll every 30 s" in figure.legend
    assert_doubted(project, '{{ timeline(run("s"), y_min=70) }}', "above every reading")
    assert_refused(project, '{{ timeline(run("s"), limit="300 W") }}', "cannot be converted")
    assert_refused(project, '{{ timeline(run("s"), limit=83) }}', 'limit="83 °C"')


def test_a_log_axis_with_nothing_above_zero_is_drawn_as_a_plain_one(project):
    project.write("data/z/tables/t.csv", "concurrency,errors [count]\n1,0\n4,0\n")
    page = '{{ line(runs("z"), x="concurrency", y="errors", log_y=true) }}'
    assert_doubted(project, page, "No value is above zero")
    assert "<svg" in project.html()
