import ast
import json
import math
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given as for_any
from hypothesis import strategies as st

import benchtrail.analysis
from benchtrail.analysis.values.evaluate import Evaluator
from benchtrail.analysis.values.value import apply, as_value, given
from benchtrail.errors import CheckFailed
from benchtrail.runs import Store


def amount(number, unit):
    return given(number, unit, "a test")


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (amount(8000, "tok") / amount(1600, "tok/s"), "5.00 s"),
        (amount(50, "tok/s") * amount(400, "ms"), "20.0 tok"),
        (amount(1399, "ms") / amount(0.451, "s"), "3.10×"),
        (amount(1, "s") + amount(250, "ms"), "1.25 s"),
        (amount(4861, "MiB").to("GiB"), "4.75 GiB"),
        (amount(480.2, "ms").to("s"), "0.4802 s"),
        (amount(3500, "ms").to("s"), "3.5 s"),
        ((amount(180, "W") * amount(20, "s")).to("Wh"), "1.00 Wh"),
        (amount(40, "%") * amount(50, "ms"), "20.0 ms"),
        (amount(40, "%") / 2, "20.0 %"),
        ((amount(1, "tok") / amount(29.2, "ms")).to("tokens/sec"), "34.2 tok/s"),
        (amount(57, "°C") / amount(180, "W"), "0.317 °C/W"),
        (amount(12, "widgets") / amount(4, "h"), "3.00 widgets/h"),
        (apply("change", amount(69.4, "tok/s"), amount(55.6, "tok/s")), "−19.9 %"),
        (apply("change", amount(500, "ms"), amount(1, "s")), "+100.0 %"),
        (sum([amount(1, "ms"), amount(2, "ms")]), "3 ms"),
        (amount(1234.567, "ms").round(1), "1,234.6 ms"),
        (amount(999.6, "ms") / 1.0000001, "1,000 ms"),
    ],
)
def test_arithmetic_carries_units(value, text):
    assert value.text == text


@pytest.mark.parametrize("other", [amount(1, "tok/s"), 5, amount(5, "%")])
def test_unlike_units_do_not_add(other):
    with pytest.raises(CheckFailed, match="unlike units"):
        amount(1, "ms") + other


@for_any(st.floats(1e-3, 1e9), st.permutations(["B", "kB", "MiB", "GiB", "TB"]))
def test_converting_there_and_back_changes_nothing(number, units):
    value = amount(number, units[0])
    assert value.to(units[1]).to(units[2]).to(units[0]).number == pytest.approx(number, rel=1e-12)


def test_division_by_zero_is_missing_not_infinite():
    assert (amount(1, "ms") / amount(0, "ms")).gap.word == "undefined"


@pytest.fixture
def published(project):
    project.write(
        "data/paper/tables/t.csv",
        """
        model,rate [tok/s],ttft.p50 [s],ttft.n [count],hits [%]
        a,23..26,~0.43,,>=80
        b,50.0,0.4802,12,
        """,
    )
    return Store(project.data).runs("paper")


def test_ranges_bounds_and_approximations_stay_what_they_are(published):
    a, b = published
    assert [a.rate.text, a.ttft.p50.text, a.hits.text, b.rate.text] == [
        "23–26 tok/s",
        "~430 ms",
        "≥ 80 %",
        "50.0 tok/s",
    ]
    assert (a.rate / b.rate).span == pytest.approx((0.46, 0.52))
    assert (a.ttft.p50 * 2).text == "~860 ms"
    assert (amount(100, "%") - a.hits).text == "≤ 20 %"


def test_a_published_percentile_is_withheld_only_if_its_count_is_known_and_small(published):
    a, b = published
    assert (a.ttft.p50.number, a.ttft.p50.count) == (430, None)
    assert b.ttft.p50.gap.word == "withheld"


def test_missing_is_never_zero(published):
    assert (published[1].hits * 2).number is None


def test_a_result_has_the_weakest_origin_and_notes_its_assumptions(project, published):
    project.add_run([100] * 20, origin="measured")
    project.add_run([100] * 20, profile="mock")
    measured, simulated = (run.decode_rate.p50 for run in Store(project.data).runs("s"))
    assert (measured / published[1].rate).origin == "reported"
    assert (published[1].rate / simulated).origin == "simulated"
    assert amount(500, "tok").origin == "given"
    wait = amount(500, "tok") / measured
    assert (wait.origin, wait.notes, wait.count) == ("measured", ("Assumes 500 tok: a test.",), 20)


def test_errors_of_separate_runs_add_in_quadrature_and_those_of_one_run_add_up(project):
    project.add_run([90, 100, 110, 120])
    project.add_run([200, 230, 260, 290], profile="b")
    a, b = (run.ttft.mean for run in Store(project.data).runs("s"))
    margin_a, margin_b = a.interval.high - a.number, b.interval.high - b.number
    assert (b - a).interval.high == pytest.approx(140 + math.hypot(margin_a, margin_b))
    assert (a + a).interval.high == pytest.approx(210 + 2 * margin_a)


def test_no_interval_is_given_when_one_operand_has_none(project, published):
    project.add_run([90, 100, 110, 120])
    assert (Store(project.data).run("s").ttft.mean / published[0].ttft.p50).interval is None


def test_a_formula_gives_the_same_number_from_the_files_alone(project, published):
    project.add_run(range(100, 125))
    run = Store(project.data).run("s")
    value = apply(
        "change", published[0].ttft.p50, (amount(3, "tok") / run.output_throughput).to("ms") + run.ttft.p90
    )
    again = Evaluator(lambda path: (project.folder / path).read_bytes()).evaluate(value.formula)
    assert (again.number, again.text, again.id) == (value.number, value.text, value.id)


def test_analysis_needs_only_the_standard_library():
    for file in Path(benchtrail.analysis.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = (
                    [node.module]
                    if isinstance(node, ast.ImportFrom)
                    else [alias.name for alias in node.names]
                )
                assert {name.split(".")[0] for name in names} <= {*sys.stdlib_module_names, "benchtrail"}, (
                    file
                )


def test_an_empty_statistic_is_not_filled_in_from_a_single_figure(project):
    project.write("data/paper/tables/t.csv", "name,heat [°C],heat.max [°C]\na,80,83\nb,73,\n")
    assert [run.heat.max.number for run in Store(project.data).runs("paper")] == [83, None]


def test_numpy_s_numbers_count_as_plain_ones():
    three = as_value(3)
    assert three == np.int64(3) and three != np.int64(4)
    assert (three * np.float64(1.5)).formula == (three * 1.5).formula
    assert json.dumps((three * np.int64(2)).formula) == json.dumps((three * 2).formula)
