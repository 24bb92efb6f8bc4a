"""What the agents did: curves over time, where they went, and how their modules judged the same steps."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import permutations

import numpy as np
import pandas as pd

from deepcurio.analysis.entry import Entry, SeedGroup
from deepcurio.analysis.last_tenth import BEHAVIOURS
from deepcurio.analysis.statistics import Estimate, estimate_bounded_mean, estimate_iqm

POINTS = 50
"""A longer curve is averaged, seed by seed, over this many equal stretches."""
TRACE_STEPS = 5000
"""About this many of a seed's traced steps, evenly spaced, go into a correlation."""
Curve = tuple[tuple[str, str, str, str], np.ndarray]
"""Its task, method, metric and policy, and `[7, points]`: the step, the seed count and an `Estimate`."""


def curves(entries: list[Entry]) -> dict[str, pd.DataFrame]:
    """Two tables. `curves` has the IQM over seeds of the returns, the score and the behaviours.

    `actions` has the mean of each action's share, which unlike the IQM sums to 1 over the actions.
    """
    iqms: list[Curve] = []
    means: list[Curve] = []
    for entry in entries:
        rows = entry.read_metrics()
        wanted = dict.fromkeys(["train/return", "eval/return", entry.score["metric"], *BEHAVIOURS])
        iqms += _curves(entry, rows, [metric for metric in wanted if metric in rows], estimate_iqm)
        actions = [metric for metric in rows if metric.startswith("actions/")]
        means += _curves(entry, rows, actions, partial(estimate_bounded_mean, support=(0, 1)))
    return {
        "curves": _joined(iqms, "iqm"),
        "actions": _joined(means, "mean").drop(columns="policy", errors="ignore"),
    }


def visit_map(entry: Entry) -> np.ndarray | None:
    """The share of their steps that the finished seeds spent in each cell of a grid world. NaN is a wall."""
    visits = []
    for part in (part for part in entry.groups if part.last_tenth):
        for file in sorted((part.path / "maps").glob("*.npz"))[-1:]:
            with np.load(file) as maps:
                visits += list(maps["visits"][np.isin(part.seeds, entry.finished)])
    return np.sum(visits, 0) / np.nansum(visits) if visits else None


def agreement(entries: list[Entry]) -> pd.DataFrame:
    """Spearman's ρ between the rewards of two terms on the same steps: its mean over the finished seeds."""
    rows = []
    for entry in entries:
        watching = [part for part in entry.groups if part.last_tenth and len(entry.config["curiosity"]) > 1]
        seeds = [
            table.corr("spearman") for part in watching for table in _traced_rewards(part, entry.finished)
        ]
        for first, second in permutations(seeds[0] if seeds else (), 2):
            known = pd.Series([each.loc[first, second] for each in seeds]).dropna().to_numpy()
            estimate = map(float, estimate_bounded_mean(known, (-1, 1)))
            rows.append((entry.task, entry.method, first, second, len(known), *estimate))
    columns = ["task", "method", "term", "other", "seeds", "spearman", *Estimate._fields[1:]]
    return pd.DataFrame(rows, columns=columns)


def _traced_rewards(part: SeedGroup, seeds: list[int]) -> Iterator[pd.DataFrame]:
    """A column for each term. The trace is read piece by piece, since it may not fit in memory."""
    pieces, share = [], min(1, TRACE_STEPS / part.steps)
    for file in sorted((part.path / "trace").glob("*.npz")):
        with np.load(file) as trace:
            names = [name for name in trace if name.startswith("curiosity/") and name.endswith("/reward")]
            rewards = np.stack([trace[name] for name in names], -1)
        rewards = rewards.reshape(len(rewards), -1, len(names))
        steps = rewards.shape[1]
        pieces.append(rewards[:, np.linspace(0, steps - 1, math.ceil(share * steps)).round().astype(int)])
    if pieces:
        for rewards in np.concatenate(pieces, 1)[np.isin(part.seeds, seeds)]:
            yield pd.DataFrame(rewards, columns=[name.split("/")[1] for name in names])


def _curves(
    entry: Entry, rows: pd.DataFrame, metrics: list[str], estimate: Callable[[np.ndarray], Estimate]
) -> Iterator[Curve]:
    """A point for each stretch in which a seed has a value, under the step at which the stretch ends."""
    steps = rows["step"].to_numpy(int)
    stretch = np.ceil(steps * POINTS / entry.config["steps"]).astype(int).clip(1, POINTS) - 1
    seeds, seed = np.unique(rows["seed"].to_numpy(), return_inverse=True)
    for metric in metrics:
        values = rows[metric].to_numpy(float)
        if (known := np.isfinite(values)).any():
            ends, cell = np.zeros(POINTS, int), (stretch * len(seeds) + seed)[known]
            np.maximum.at(ends, stretch[known], steps[known])
            sums, counts = (np.bincount(cell, x, POINTS * len(seeds)) for x in (values[known], None))
            points = (sums / np.where(counts, counts, np.nan)).reshape(POINTS, -1)[ends > 0]
            numbers = np.vstack([ends[ends > 0], np.isfinite(points).sum(1), *estimate(points)])
            yield (entry.task, entry.method, metric, entry.describe_policy(metric)), numbers


def _joined(found: list[Curve], statistic: str) -> pd.DataFrame:
    if not found:
        return pd.DataFrame()
    labels, numbers = zip(*found, strict=True)
    names = np.array(labels, object).repeat([each.shape[1] for each in numbers], 0)
    numeric = dict(zip(["step", "seeds", statistic, *Estimate._fields[1:]], np.hstack(numbers), strict=True))
    task, method, metric, policy = names.T
    table = pd.DataFrame({"task": task, "method": method, "metric": metric, **numeric, "policy": policy})
    return table.astype({"step": int, "seeds": int})
