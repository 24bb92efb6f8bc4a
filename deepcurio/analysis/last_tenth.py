"""A seed's score: its mean of a metric over the last tenth of its run. `train` and `report` both use it."""

from collections.abc import Sequence
from copy import copy

import numpy as np
import pandas as pd

from deepcurio.analysis.run import EPISODE_COVERAGE, Run
from deepcurio.errors import ConfigError

BEHAVIOURS = "env/coverage", "env/at_tv"
EXACT = "train/return", "train/length", "eval/return", "eval/length", "env/coverage", "controller/epsilon"
"""These are known by the episode, or at a row's own step. The others are means since the row before."""


class LastTenth:
    """Keeps no table of the run, so that thousands of these fit in memory."""

    def __init__(self, run: Run) -> None:
        tables, self.start = copy(run), run.info["steps"] * 9 // 10
        rows, seeds = tables.metrics, np.unique(tables.metrics["seed"].to_numpy(int))
        sound = ~np.isin(seeds, list(map(int, run.info["failed_seeds"])))
        ends, place = np.unique(rows["step"].to_numpy(int), return_inverse=True)
        if ends.max(initial=0) < run.info["steps"]:
            raise ConfigError(
                str(run.path), "metrics.csv has lost its last rows. Restore it, or train again."
            )
        self.rows_start = _rows_start(ends, self.start)
        # The last row may be short, and the first may lie partly outside. Each counts by its steps inside.
        inside = np.diff(ends.clip(min=self.start), prepend=self.start)
        means = _means(rows, inside[place], seeds)
        for stage, episodes in (("train", tables.episodes), ("eval", tables.evaluations)):
            late = _means(episodes, episodes["step"].to_numpy(int) > self.start, seeds)
            means |= {f"{stage}/{name}": late[name] for name in ("return", "length") if len(episodes)}
        if EPISODE_COVERAGE in means:  # A run that an earlier release began also has cumulative values.
            means["env/coverage"] = means[EPISODE_COVERAGE]
        self.scores = pd.DataFrame({name: values[sound] for name, values in means.items()}, seeds[sound])
        """A row for each seed that has not failed, and a column for each metric. NaN if it logged none."""
        self.cut, self.evaluated = _cut_episodes(rows, tables.evaluations, seeds[sound])

    def since(self, metric: str) -> int:
        """The step after which the scored values arose. It is earlier where rows are far apart."""
        is_mean = metric not in EXACT or (metric == "env/coverage" and EPISODE_COVERAGE in self.scores)
        return self.rows_start if is_mean else self.start


def default_metric(evaluated: bool, runs: Sequence[LastTenth]) -> str:
    """The evaluation return, or else the training return, or the reward per step if no late episode ended."""
    if evaluated:
        return "eval/return"
    ended = any("train/return" in run.scores and run.scores["train/return"].count() for run in runs)
    return "train/return" if ended else "train/reward"


def _rows_start(ends: np.ndarray, start: int) -> int:
    """Where the row begins that reaches across `start`, unless under 2% of the score stems from before."""
    begin, end = int(ends[ends <= start].max(initial=0)), ends[ends > start].min()
    early_share = (start - begin) / (end - begin) * (end - start) / (ends[-1] - start)
    return begin if early_share > 0.02 else start


def _means(table: pd.DataFrame, weights: np.ndarray, seeds: np.ndarray) -> dict[str, np.ndarray]:
    """Each column's weighted mean for each seed, over the cells that hold a number."""
    late = weights > 0
    values, owner = table.to_numpy(float)[late], pd.Index(seeds).get_indexer(table["seed"].to_numpy()[late])
    means = {}
    for name, column in zip(table.columns, values.T, strict=True):
        if name not in ("seed", "step"):
            known = ~np.isnan(column) & (owner >= 0)
            shares = weights[late][known] / weights.max(initial=1)  # Equal weights then round nothing.
            sums, totals = (
                np.bincount(owner[known], x, len(seeds)) for x in (shares * column[known], shares)
            )
            means[name] = sums / np.where(totals > 0, totals, np.nan)
    return means


def _cut_episodes(rows: pd.DataFrame, evaluations: pd.DataFrame, seeds: np.ndarray) -> tuple[int, int]:
    """How many of these seeds' evaluation episodes were cut, and how many were played, in the whole run."""
    if "eval/cut" not in rows or not rows["eval/cut"].any():
        return 0, int(np.isin(evaluations["seed"], seeds).sum())
    played = evaluations.loc[evaluations["seed"].isin(seeds), ["seed", "step"]]
    logged = rows[["seed", "step", "eval/cut"]]
    shares = pd.merge_asof(played, logged, on="step", by="seed", direction="forward")["eval/cut"]
    return round(shares.sum()), len(played)
