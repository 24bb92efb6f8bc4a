"""Measure the coverage of the report's 95% intervals, and how often they separate identical methods.

Each trial draws the scores of two identical methods. The tables are those of docs/reports.md.
"""

import argparse
from functools import partial

import numpy as np
from scipy import stats

from deepcurio.analysis.scores import normalize_scores, summarize_scores
from deepcurio.analysis.statistics import estimate_bounded_mean, estimate_improvement

SEED_COUNTS = 2, 3, 5, 10, 32
TASK_COUNT = 5
POPULATION_SIZE = 1_000_000


def sample_normal(generator, size):
    return generator.normal(size=size)


def sample_bimodal(success_probability, generator, size):
    """A seed scores about 0.9 if it solves the task, and about 0.05 if it fails."""
    solved = generator.random(size) < success_probability
    return np.where(solved, 0.9, 0.05) + generator.normal(0, 0.02, size)


DISTRIBUTIONS = {"normal": sample_normal} | {
    f"bimodal, {probability}": partial(sample_bimodal, probability) for probability in (0.5, 0.74, 0.8)
}


def compute_iqm_interval(samples):
    return summarize_scores(samples)[2:4]


def are_disjoint(first, second):
    return first[1] < second[0] or second[1] < first[0]


class Trials:
    """Each method runs one trial, and returns an interval, the true value and whether it separated."""

    def __init__(self, sample):
        self.generator = np.random.default_rng(0)
        self.sample = partial(sample, self.generator)
        population = self.sample(POPULATION_SIZE)
        self.true_iqm, self.true_fraction = stats.trim_mean(population, 0.25), population.clip(0, 1).mean()
        self.quantiles = np.quantile(population, np.arange(0.0005, 1, 0.001))
        self.shift = population.std()
        self.true_improvement = np.mean(population + self.shift > self.sample(POPULATION_SIZE))

    def run_iqm(self, seed_count):
        first, second = (compute_iqm_interval([self.sample(seed_count)]) for _ in range(2))
        return first, self.true_iqm, are_disjoint(first, second)

    def run_aggregate(self, seed_count):
        """The true value is the IQM of the tasks' distributions, on the scale that the trial's seeds set."""
        tasks = self.sample((TASK_COUNT, 2, seed_count))
        normalized = [normalize_scores(list(task)) for task in tasks]
        first, second = (compute_iqm_interval(list(samples)) for samples in zip(*normalized, strict=True))
        scaled_quantiles = np.concatenate([(self.quantiles - task.min()) / np.ptp(task) for task in tasks])
        return first, stats.trim_mean(scaled_quantiles, 0.25), are_disjoint(first, second)

    def run_improvement(self, seed_count, task_count=1):
        """Coverage is measured for a method that is better by one standard deviation."""
        first, second = self.sample((2, task_count, seed_count))
        separated = are_disjoint(estimate_improvement(first, second)[1:], (0.5, 0.5))
        return estimate_improvement(first + self.shift, second)[1:], self.true_improvement, separated

    def run_fraction(self, seed_count):
        fractions = self.sample((2, seed_count)).clip(0, 1)
        first, second = (estimate_bounded_mean(each, (0, 1))[1:3] for each in fractions)
        return first, self.true_fraction, are_disjoint(first, second)

    def run_student(self, seed_count):
        """For comparison: Student's interval of the mean, which the report does not use."""
        samples = self.sample((2, seed_count))
        first, second = (stats.ttest_1samp(each, 0).confidence_interval() for each in samples)
        return first, self.quantiles.mean(), are_disjoint(first, second)


ESTIMATES = {
    "IQM": Trials.run_iqm,
    f"IQM over {TASK_COUNT} tasks": Trials.run_aggregate,
    "probability of improvement": Trials.run_improvement,
    f"the same over {TASK_COUNT} tasks": partial(Trials.run_improvement, task_count=TASK_COUNT),
    "mean of a fraction": Trials.run_fraction,
}


def measure_coverage(run_trial, trials, seed_count, trial_count):
    """Return the coverage and the rate of false separations, or None if no interval is given."""
    intervals, true_values, separations = zip(
        *(run_trial(trials, seed_count) for _ in range(trial_count)), strict=True
    )
    low, high = np.transpose(intervals)
    if np.isnan(low).all():
        return None
    return np.mean((low <= true_values) & (true_values <= high)), np.mean(separations)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    trial_count = parser.parse_args().trials
    print(f"| estimate | scores | {' | '.join(f'{count} seeds' for count in SEED_COUNTS)} |")
    print("|---" * (2 + len(SEED_COUNTS)) + "|")
    for title, run_trial in (ESTIMATES | {"Student's t, not used": Trials.run_student}).items():
        for index, (name, sample) in enumerate(DISTRIBUTIONS.items()):
            trials = Trials(sample)
            results = [measure_coverage(run_trial, trials, count, trial_count) for count in SEED_COUNTS]
            cells = ["{:.3f}, {:.1%}".format(*result) if result else "—" for result in results]
            print(f"| {'' if index else title} | {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
