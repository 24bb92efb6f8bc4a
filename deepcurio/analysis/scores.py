"""The tables of final scores. A seed without a score keeps its row, and every statistic says its count."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from deepcurio.analysis.entry import Entry, by_task, group_comparable_entries, paying_terms
from deepcurio.analysis.evaluation_policy import belongs_to_group, find_policy_groups
from deepcurio.analysis.last_tenth import BEHAVIOURS
from deepcurio.analysis.statistics import estimate_improvement, estimate_iqm, iqm

ALL_TASKS = "all tasks"
MOST_PAIRED = 20
"""Pairs grow with the square of the methods. Those beyond the leading ones meet only the baseline."""


def seed_scores(entries: list[Entry]) -> pd.DataFrame:
    rows = []
    for entry in entries:
        metric, policy = entry.score["metric"], entry.describe_policy()
        for (seed, (status, reason)), score in zip(entry.seeds.items(), entry.scores(), strict=True):
            reason = reason or "none in the last tenth" * bool(np.isnan(score))
            rows.append((entry.task, entry.method, seed, status, metric, score, reason, policy))
    columns = ["task", "method", "seed", "status", "metric", "score", "reason", "policy"]
    return pd.DataFrame(rows, columns=columns)


def score_summary(entries: list[Entry]) -> pd.DataFrame:
    """Each entry's IQM of its score and its behaviours, and each method's over the tasks that all share."""
    rows = []
    for entry in entries:
        for metric in dict.fromkeys([entry.score["metric"], *(m for m in BEHAVIOURS if m in entry.logged)]):
            scores = entry.scores(metric)
            statistics = summarize_scores([scores[~np.isnan(scores)]])
            rows.append(
                (entry.task, entry.method, metric, len(scores), *statistics, entry.describe_policy(metric))
            )
    for policy, tasks in find_shared_tasks(entries).items():
        seed_counts = Counter(
            entry.method for group in tasks.values() for entry in group for _ in entry.seeds
        )
        for method, samples in normalize_entries(tasks).items():
            statistics = summarize_scores(samples)
            rows.append((ALL_TASKS, method, "normalised score", seed_counts[method], *statistics, policy))
    columns = ["task", "method", "metric", "seeds", "scored", "iqm", "low", "high", "mean", "min", "max"]
    return pd.DataFrame(rows, columns=[*columns, "policy"])


def select_score_rows(summary: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of each task's score, which is its first metric."""
    return summary[summary["metric"] == summary.groupby("task")["metric"].transform("first")]


def summarize_scores(samples: list[np.ndarray]) -> tuple[float, ...]:
    """Return `scored`, `iqm`, `low`, `high`, `mean`, `min` and `max` of one array of scores for each task.

    The interval treats the pooled scores as one sample, which overstates the variance of a stratified one.
    """
    scores = np.concatenate(samples)
    if not len(scores):
        return 0, *[np.nan] * 6
    value, low, high, lowest, highest = map(float, estimate_iqm(scores))
    if min(map(len, samples)) < 2:
        low = high = np.nan
    return len(scores), value, low, high, scores.mean(), lowest, highest


def improvements(entries: list[Entry]) -> pd.DataFrame:
    """For ordered pairs of comparable methods, the chance that a seed of `method` beats one of `over`."""
    rows, ranks = [], standings(entries)
    policies = {(entry.task, entry.method): entry.describe_policy() for entry in entries}
    for task, group_policy, samples in _collect_samples(entries):
        paired, ranked = leading(list(samples), ranks, MOST_PAIRED), sorted(samples, key=ranks.__getitem__)
        pairs = [*combinations(paired, 2), *((ranked[0], other) for other in ranked[MOST_PAIRED:])]
        for first, second in pairs:
            (policy,) = find_policy_groups(policies.get((task, x), group_policy) for x in (first, second))
            chance, low, high = estimate_improvement(samples[first], samples[second])
            rows += [
                (task, first, second, chance, low, high, policy),
                (task, second, first, 1 - chance, 1 - high, 1 - low, policy),
            ]
    table = pd.DataFrame(rows, columns=["task", "method", "over", "probability", "low", "high", "policy"])
    # Two methods without a bonus meet in every group of their action rule.
    return table.drop_duplicates(["task", "method", "over", "policy"], ignore_index=True)


def cut_episodes(entries: list[Entry]) -> pd.DataFrame:
    """Where evaluation episodes were cut: how many of all, and their share in the last tenth."""
    rows = []
    for entry in entries:
        if cut := sum(run.cut for run in entry.last_tenths):
            episodes = sum(run.evaluated for run in entry.last_tenths)
            rows.append((entry.task, entry.method, cut, episodes, pd.Series(entry.scores("eval/cut")).mean()))
    return pd.DataFrame(rows, columns=["task", "method", "cut", "episodes", "share_in_last_tenth"])


def standings(entries: list[Entry]) -> dict[str, int]:
    """Each method's priority for display: the baseline, then each variant's best method, then the others.

    The best method has the best mean rank of its IQM among comparable methods. The baseline is the first
    method without curiosity, or else the first.
    """
    table = pd.DataFrame(
        [
            (task, policy, entry.method, float(iqm(entry.merits)))
            for (task, policy), group in group_comparable_entries(entries).items()
            for entry in group
        ],
        columns=["task", "policy", "method", "iqm"],
    )
    ranks = table.groupby(["task", "policy"])["iqm"].rank(ascending=False, pct=True, na_option="bottom")
    order = ranks.groupby(table["method"], sort=False).mean().sort_values(kind="stable").index
    variants = {entry.method: (entry.variant, entry.describe_policy()) for entry in entries}
    best_of_variants = order[~pd.Series([variants[method] for method in order]).duplicated()]
    baseline = min(entries, key=lambda entry: bool(paying_terms(entry.config))).method
    return {
        method: index for index, method in enumerate(dict.fromkeys([baseline, *best_of_variants, *order]))
    }


def leading(methods: list[str], places: dict[str, int], count: int) -> list[str]:
    """The `count` best placed of these methods, in the order given."""
    best = set(sorted(methods, key=places.__getitem__)[:count])
    return [method for method in methods if method in best]


def find_shared_tasks(entries: list[Entry]) -> dict[str, dict[str, list[Entry]]]:
    """For each policy group, the tasks on which all of its methods have a score, if there are several."""
    shared, labeled = {}, [(entry, entry.describe_policy()) for entry in entries]
    for group_policy in find_policy_groups(policy for _, policy in labeled):
        members = [(entry, policy) for entry, policy in labeled if belongs_to_group(policy, group_policy)]
        # A task that is scored in training does not make a method a member of every group.
        methods = {entry.method for entry, policy in members if policy or not group_policy}
        scored = by_task([entry for entry, _ in members if entry.method in methods and len(entry.merits)])
        tasks = {task: group for task, group in scored.items() if len(group) == len(methods)}
        if len(tasks) > 1:
            shared[group_policy] = tasks
    return shared


def normalize_scores(samples: list[np.ndarray]) -> list[np.ndarray]:
    """Scale the scores of one task's methods, so that its worst seed has 0 and its best 1."""
    pooled = np.concatenate(samples)
    lowest, span = pooled.min(), np.ptp(pooled) or 1
    return [(scores - lowest) / span for scores in samples]


def normalize_entries(tasks: dict[str, list[Entry]]) -> dict[str, list[np.ndarray]]:
    """Return each method's normalized scores on each task."""
    samples: dict[str, list[np.ndarray]] = {}
    for group in tasks.values():
        for entry, scores in zip(group, normalize_scores([entry.merits for entry in group]), strict=True):
            samples.setdefault(entry.method, []).append(scores)
    return samples


def _collect_samples(entries: list[Entry]) -> Iterator[tuple[str, str, dict[str, list[np.ndarray]]]]:
    """Yield the task, the policy and each method's scores by task, for every group of comparable methods."""
    for (task, policy), group in group_comparable_entries(entries).items():
        yield task, policy, {entry.method: [entry.merits] for entry in group if len(entry.merits)}
    for policy, tasks in find_shared_tasks(entries).items():
        yield ALL_TASKS, policy, normalize_entries(tasks)
