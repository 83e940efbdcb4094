from types import SimpleNamespace

import pytest

from benchtrail.analysis.statistics import verdicts
from benchtrail.analysis.statistics.intervals import Interval


def change(number, ends=None, *, span=None):
    return SimpleNamespace(number=number, interval=ends and Interval(*ends, "repeats"), span=span)


@pytest.mark.parametrize(
    ("estimate", "better", "expected"),
    [
        (change(None), "higher", "undecided"),
        (change(2), "higher", "no detectable change"),
        (change(-1), "higher", "no detectable change"),
        (change(2.1), "higher", "undecided"),
        (change(-2.1), "higher", "undecided"),
        (change(5, (2, 8)), "higher", "no detectable change"),
        (change(-5, (-8, -2)), "higher", "no detectable change"),
        (change(1, (-9, 11)), "higher", "no detectable change"),
        (change(5, (2.1, 8)), "higher", "gain"),
        (change(5, (2.1, 8)), "lower", "loss"),
        (change(-5, (-8, -2.1)), "lower", "gain"),
        (change(-5, (-8, -2.1)), "higher", "loss"),
        (change(-5, (-8, -2.1)), "", "lower"),
        (change(5, span=(3, 7)), "", "higher"),
        (change(5, (3, 7), span=(1, 9)), "higher", "no detectable change"),
    ],
)
def test_a_gain_or_a_loss_needs_the_whole_interval_beyond_two_percent(estimate, better, expected):
    assert verdicts.judge(estimate, better) == expected


def test_without_a_margin_the_smallest_sure_change_has_its_direction():
    assert verdicts.judge(change(0.5, (0.4, 0.6)), "", 0) == "higher"
    assert verdicts.judge(change(-0.5, (-0.6, -0.4)), "", 0) == "lower"


@pytest.mark.parametrize(
    ("each", "expected"),
    [
        (["loss", "undecided", "gain"], "gain and loss"),
        (["no detectable change", "gain"], "gain"),
        (["higher", "loss"], "loss"),
        (["undecided", "no detectable change"], "no detectable change"),
        ([], "undecided"),
    ],
)
def test_several_metrics_give_one_verdict(each, expected):
    assert verdicts.overall(each) == expected


@pytest.mark.parametrize(
    ("estimate", "better", "expected"),
    [
        (change(None), "lower", False),
        (change(5), "lower", False),
        (change(5.1), "lower", True),
        (change(5.1), "higher", False),
        (change(-5.1), "higher", True),
        (change(9, (0.5, 17)), "lower", True),
        (change(9, (0, 18)), "lower", False),
        (change(9, (-0.5, 18)), "lower", False),
        (change(-9, (-18, 0)), "higher", False),
        (change(-9, (-18, -0.5)), "higher", True),
        (change(-9, (-18, 0.5)), "higher", False),
    ],
)
def test_a_regression_is_past_the_threshold_and_surely_not_zero(estimate, better, expected):
    assert verdicts.regressed(estimate, better, 5) is expected
