"""Estimates over seeds with 95% confidence intervals. Seeds are the last axis; NaN is a missing score.

Scores are often bimodal: a seed solves its task or fails. Student's t and the bootstrap undercover then, so
the intervals here are built from Clopper-Pearson bounds, which assume no distribution.
`experiments/intervals.py` measures their coverage.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

TAIL_PROBABILITY = 0.025
MIN_SEEDS_FOR_INTERVAL = 10
"""With n seeds, even their range misses the IQM with probability up to 0.75ⁿ: 5.6% at 10, and 24% at 5."""


class Estimate(NamedTuple):
    """Each field is a scalar, or an array with the scores' leading axes."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    """The ends of the confidence interval of `value`; NaN below `MIN_SEEDS_FOR_INTERVAL` seeds."""
    min: np.ndarray
    max: np.ndarray
    """The lowest and the highest score."""


def iqm(scores: np.ndarray) -> np.ndarray:
    """The interquartile mean: that of the scores less their lowest and highest quarter, rounded down."""
    count, index = np.isfinite(scores).sum(-1, keepdims=True), np.arange(scores.shape[-1])
    kept = (index >= count // 4) & (index < count - count // 4)
    with np.errstate(invalid="ignore"):
        return np.where(kept, np.sort(scores), 0).sum(-1) / kept.sum(-1)


def estimate_iqm(scores: np.ndarray) -> Estimate:
    """Estimate the interquartile mean: the mean of the quantiles from 0.25 to 0.75."""
    return Estimate(iqm(scores), *_bound_quantile_mean(scores, 0.25))


def estimate_bounded_mean(scores: np.ndarray, support: tuple[float, float]) -> Estimate:
    """Estimate the mean of a quantity that lies within `support`, such as a fraction."""
    with np.errstate(invalid="ignore"):
        mean = np.nansum(scores, -1) / np.isfinite(scores).sum(-1)
    return Estimate(mean, *_bound_quantile_mean(scores, 0, support))


def estimate_improvement(
    scores: Sequence[np.ndarray], other_scores: Sequence[np.ndarray]
) -> tuple[float, float, float]:
    """Estimate P(X > Y) + P(X = Y)/2, averaged over tasks. Each argument has one array for each task.

    Returns the estimate and its interval, which is NaN if a task has a single seed. A task's estimate has at
    most the variance of a proportion of min(len(x), len(y)) trials, and the interval is that of such a one.
    """
    probabilities, trial_counts = [], []
    for x, y in zip(scores, other_scores, strict=True):
        half_wins = sum(np.sort(y).searchsorted(x, side).sum() for side in ("left", "right"))
        probabilities.append(half_wins / (2 * len(x) * len(y)))
        trial_counts.append(min(len(x), len(y)))
    probability = float(np.mean(probabilities))
    if min(trial_counts) < 2:
        return probability, np.nan, np.nan
    trials = len(trial_counts) ** 2 / sum(1 / count for count in trial_counts)
    low = 1 - _bound_proportion((1 - probability) * trials, trials)
    return probability, float(low), float(_bound_proportion(probability * trials, trials))


def mean_interval(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean over axis 0, and the half-width of its 95% Student interval (NaN for one seed).

    It assumes a near-normal mean, so use it only with dozens of seeds.
    """
    from scipy.special import stdtrit

    seeds, mean = len(scores), scores.mean(0)
    if seeds == 1:
        return mean, np.full_like(mean, np.nan)
    return mean, stdtrit(seeds - 1, 1 - TAIL_PROBABILITY) * scores.std(0, ddof=1) / np.sqrt(seeds)


def _bound_proportion(successes: np.ndarray | float, trials: float) -> np.ndarray:
    """Return the upper Clopper-Pearson bound. The counts may be fractional."""
    from scipy.special import betaincinv  # A slow import, which a summary of few seeds avoids.

    bound = betaincinv(successes + 1, trials - successes, 1 - TAIL_PROBABILITY)
    return np.where(successes < trials, bound, 1.0)


def _bound_quantile_mean(
    scores: np.ndarray, trim: float, support: tuple[float, float] | None = None
) -> np.ndarray:
    """Return `low`, `high`, `min` and `max` for the mean of the quantiles from `trim` to 1 − `trim`.

    Each end is the mean of those quantiles' own confidence bounds, as `scipy.stats.quantile_test` gives them.
    Such a bound is an order statistic, so each end is a weighted mean of the sorted scores. Where it lies
    beyond them, it is the end of `support`, or without one the extreme score.
    """
    rows = np.sort(np.atleast_2d(scores))
    counts, result = np.isfinite(rows).sum(1), np.full((4, len(rows)), np.nan)
    for count in np.unique(counts[counts > 0]).tolist():
        selected = counts == count
        ordered = rows[selected, :count]
        result[2:, selected] = ordered[:, 0], ordered[:, -1]
        if count >= MIN_SEEDS_FOR_INTERVAL:
            floor, ceiling = support or (ordered[:, 0], ordered[:, -1])
            # The sorted score at index k is a lower bound of every quantile above levels[k].
            levels = _bound_proportion(np.arange(count), count).clip(trim, 1 - trim)
            weights = (1 - trim - levels) / (1 - 2 * trim)
            # Summing gaps, not scores, keeps both ends exact when all scores are equal.
            result[0, selected] = floor + np.diff(np.insert(ordered, 0, floor, 1)) @ weights
            result[1, selected] = ceiling + np.diff(np.insert(ordered[:, ::-1], 0, ceiling, 1)) @ weights
    return result.reshape(4, *scores.shape[:-1])
