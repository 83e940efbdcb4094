import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as scipy_stats

from benchtrail.analysis.statistics import intervals, stats

samples = st.lists(st.floats(0, 1e6), min_size=2, max_size=80)


@given(samples, st.floats(0, 100))
def test_percentiles_equal_numpys_default(values, percent):
    assert stats.percentile(sorted(values), percent) == pytest.approx(
        np.percentile(values, percent), abs=1e-6
    )


@given(samples)
def test_mean_and_deviation_equal_numpys(values):
    assert stats.mean(values) == pytest.approx(np.mean(values))
    assert stats.stdev(values) == pytest.approx(np.std(values, ddof=1), abs=1e-6)


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 7, 30, 199, 200, 201, 5000])
def test_critical_values_equal_scipys(freedom):
    assert intervals.t_critical(freedom) == pytest.approx(scipy_stats.t.ppf(0.975, freedom), rel=1e-6)


@pytest.mark.parametrize(("count", "percent"), [(20, 50), (24, 50), (60, 90), (400, 99), (20_000, 95)])
def test_a_percentiles_interval_is_the_narrowest_with_both_binomial_tails_small(count, percent):
    low, high = intervals.percentile_interval(range(count), percent)
    below = scipy_stats.binom(count, percent / 100)
    assert below.cdf(low) <= 0.025 < below.cdf(low + 1)
    assert below.sf(high) <= 0.025 < below.sf(high - 1)


@pytest.mark.parametrize("percent", [1, 10, 50, 90, 99])
def test_too_few_samples_give_no_interval_rather_than_a_false_one(percent):
    """There is none while the true percentile may well lie beyond the least or the greatest sample."""
    for count in range(1, 400):
        beyond = max(percent / 100, 1 - percent / 100) ** count
        assert (intervals.percentile_interval(range(count), percent) is None) == (beyond > 0.025), count


def test_an_interval_says_what_it_spans():
    texts = [intervals.Interval(1, 2, scope).scope_text for scope in ("run", "repeats")]
    assert texts == ["within one run", "across repeats"]


def test_the_medians_interval_covers_the_true_median_of_a_skewed_distribution():
    generator = np.random.default_rng(7)
    found = [intervals.percentile_interval(sorted(generator.exponential(size=40)), 50) for _ in range(600)]
    assert 0.94 < np.mean([low <= np.log(2) <= high for low, high in found]) < 0.99


@pytest.mark.parametrize(("percent", "needed"), [(50, 20), (90, 20), (95, 20), (99, 100), (99.9, 1000)])
def test_the_withholding_rule(percent, needed):
    assert stats.samples_needed(percent) == needed
