"""The report's statistics against SciPy, and against numbers worked by hand."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from deepcurio.analysis.statistics import estimate_bounded_mean, estimate_improvement, estimate_iqm, iqm

EXPERIMENT = runpy.run_path(Path(__file__).parents[2] / "experiments/intervals.py")
SCORES = st.lists(st.integers(-5, 5).map(float), min_size=1, max_size=12).map(np.array)


@given(SCORES)
def test_iqm_is_the_trimmed_mean_and_skips_missing_scores(scores):
    assert iqm(np.append(scores, np.nan)) == pytest.approx(stats.trim_mean(scores, 0.25))


@given(st.lists(st.tuples(SCORES, SCORES), min_size=1, max_size=3))
def test_probability_of_improvement_is_mann_and_whitneys_u(tasks):
    chances = [stats.mannwhitneyu(x, y).statistic / len(x) / len(y) for x, y in tasks]
    assert estimate_improvement(*zip(*tasks, strict=True))[0] == pytest.approx(np.mean(chances))


def test_the_iqm_interval_averages_scipys_intervals_of_the_middle_quantiles():
    scores = np.random.default_rng(0).lognormal(size=20)
    levels = np.arange(0.25125, 0.75, 0.0025)
    expected = np.mean([stats.quantile_test(scores, p=level).confidence_interval() for level in levels], 0)
    assert estimate_iqm(scores)[1:3] == pytest.approx(expected, abs=0.003)


@pytest.mark.parametrize("successes", [0, 4, 12])
def test_the_mean_of_binary_scores_has_the_clopper_pearson_interval(successes):
    estimate = estimate_bounded_mean(1.0 * (np.arange(12) < successes), (0, 1))
    assert estimate[:3] == pytest.approx((successes / 12, *stats.binomtest(successes, 12).proportion_ci()))


def test_each_row_uses_its_own_seeds_and_fewer_than_ten_give_only_the_range():
    points = np.tile(np.arange(12.0), (3, 1))
    points[1, 9:], points[2] = np.nan, np.nan
    complete, partial, empty = np.transpose(estimate_iqm(points))
    np.testing.assert_allclose(complete, estimate_iqm(points[0]))
    np.testing.assert_equal(partial, [4, np.nan, np.nan, 0, 8])
    assert np.isnan(empty).all()


def test_three_seeds_that_always_win_leave_the_improvement_uncertain():
    """Three successes in three trials have the lower bound p with p³ = 0.025."""
    better, worse = np.array([4.0, 5, 6]), np.array([1.0, 2, 3])
    assert estimate_improvement([better], [worse]) == pytest.approx((1, 0.025 ** (1 / 3), 1))
    assert estimate_improvement([worse] * 4, [better] * 4) == pytest.approx((0, 0, 1 - 0.025 ** (1 / 12)))
    np.testing.assert_equal(estimate_improvement([better[:1]], [worse]), [1, np.nan, np.nan])


@pytest.mark.parametrize(
    "distribution",
    ["bimodal, 0.74", *(pytest.param(x, marks=pytest.mark.thorough) for x in ("normal", "bimodal, 0.5"))],
)
def test_every_interval_covers_and_rarely_separates_identical_methods(distribution):
    trials = EXPERIMENT["Trials"](EXPERIMENT["DISTRIBUTIONS"][distribution])
    for name, run_trial in EXPERIMENT["ESTIMATES"].items():
        results = {n: EXPERIMENT["measure_coverage"](run_trial, trials, n, 200) for n in (2, 3, 5, 10)}
        assert results[10], name
        for coverage, separation_rate in filter(None, results.values()):
            assert coverage >= 0.93, name
            assert separation_rate <= 0.07, name
