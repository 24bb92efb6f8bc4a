"""One method on one task: the seeds that a comparison treats as one sample."""

import re
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from deepcurio.analysis.evaluation_policy import (
    belongs_to_group,
    describe_evaluation_policy,
    find_policy_groups,
)
from deepcurio.analysis.last_tenth import LastTenth
from deepcurio.analysis.run import EPISODE_COVERAGE, Run, load_run
from deepcurio.errors import ConfigError


@dataclass
class SeedGroup:
    """A run folder that holds, or is to hold, some of an entry's seeds. It is read once, when it is made."""

    path: Path
    seeds: list[int]
    steps: int
    error: str | None = None
    """Why the last attempt to train it failed, if a study knows."""
    run: Run | None = None
    """None if it has not begun, or is damaged."""
    last_tenth: LastTenth | None = field(default=None, init=False)
    """None unless it has finished."""
    damage: str | None = field(default=None, init=False)
    has_episode_coverage: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        if not any((self.path / name).exists() for name in ("run.json", "config.yaml")):
            return
        try:
            self.run = self.run or load_run(self.path)
            if self.run.has_done(self.steps) and self.run.info["steps"]:
                self.last_tenth = LastTenth(self.run)
                self.has_episode_coverage = EPISODE_COVERAGE in self.last_tenth.scores
            elif self.run.info["steps"]:
                metrics = copy(self.run).metrics
                metrics[["seed", "step"]].to_numpy(int)  # Its curves will need them.
                self.has_episode_coverage = EPISODE_COVERAGE in metrics
        except (OSError, ValueError, KeyError, TypeError) as error:
            cause = error.problem if isinstance(error, ConfigError) else f"{type(error).__name__}: {error}"
            self.run, self.damage = None, f"{self.path} cannot be read ({cause.strip()})"

    def states(self) -> dict[int, tuple[str, str]]:
        """Each seed's status, `finished`, `unfinished` or `failed`, and the reason if it is not the first."""
        info: dict[str, Any] = self.run.info if self.run else {"steps": 0, "failed_seeds": {}}
        state = "unfinished", f"at step {info['steps']:,} of {self.steps:,}"
        if self.last_tenth:
            state = "finished", ""
        elif error := self.damage or self.error or info.get("error"):
            state = "failed", error
        diverged = {
            int(seed): ("failed", f"{failure['metric']} is not finite at step {failure['step']:,}")
            for seed, failure in info["failed_seeds"].items()
        }
        return dict.fromkeys(self.seeds, state) | diverged


@dataclass
class Entry:
    method: str
    task: str
    config: dict[str, Any]
    groups: list[SeedGroup]
    score: dict[str, Any] = field(default_factory=dict)
    """`metric` and `lower_is_better`."""
    continuing: bool = False
    """Whether its task never ends."""
    coverage_column: str = "env/coverage"
    """The column that is read for `env/coverage`. All entries of a task use the same one."""

    def __post_init__(self) -> None:
        self.variant = parse_variant(self.method)
        """Set before `method` gets any suffix that makes it unique."""

    def describe_policy(self, metric: str | None = None) -> str:
        """Return the policy that earned `metric`, by default the score. Empty for a training metric."""
        is_evaluated = (metric or self.score["metric"]).startswith("eval/")
        return describe_evaluation_policy(self.config, self.continuing) if is_evaluated else ""

    @property
    def runs(self) -> list[Run]:
        return [part.run for part in self.groups if part.run]

    @property
    def last_tenths(self) -> list[LastTenth]:
        return [part.last_tenth for part in self.groups if part.last_tenth]

    @cached_property
    def seeds(self) -> dict[int, tuple[str, str]]:
        """Each seed's status and reason, in the order of the seeds."""
        return dict(sorted(state for part in self.groups for state in part.states().items()))

    @cached_property
    def finished(self) -> list[int]:
        return [seed for seed, (status, _) in self.seeds.items() if status == "finished"]

    @cached_property
    def logged(self) -> list[str]:
        """The metrics of its finished runs."""
        return list(dict.fromkeys(name for run in self.last_tenths for name in run.scores))

    def read_metrics(self) -> pd.DataFrame:
        """The rows of every seed that has not failed. A large study's would not all fit, so none are kept."""
        tables = [copy(run).metrics for run in self.runs if run.info["steps"]]
        rows = pd.concat(tables or [pd.DataFrame({"seed": [], "step": []})], ignore_index=True)
        if "env/coverage" in rows:
            rows["env/coverage"] = rows.get(self.coverage_column, np.nan)
        sound = [seed for seed, (status, _) in self.seeds.items() if status != "failed"]
        return rows[np.isin(rows["seed"], sound)]

    def scores(self, metric: str | None = None) -> np.ndarray:
        """Each seed's mean over the last tenth of the run. NaN if it has not finished, or logged none."""
        metric = metric or self.score["metric"]
        metric = self.coverage_column if metric == "env/coverage" else metric
        found: dict[int, float] = {}
        for run in self.last_tenths:
            found.update(run.scores[metric].items() if metric in run.scores else ())
        return np.array([found.get(seed, np.nan) for seed in self.seeds])

    @cached_property
    def merits(self) -> np.ndarray:
        """The scores that exist, with the sign that makes more better."""
        scores = self.scores()
        return scores[~np.isnan(scores)] * (-1 if self.score["lower_is_better"] else 1)


def parse_variant(method: str) -> str:
    """Return a method's name without its grid settings: `RND` of `RND, curiosity.weight=0.1`."""
    return re.split(r"(?:^|, )[\w.]+=", method)[0]


def by_task(entries: list[Entry]) -> dict[str, list[Entry]]:
    tasks: dict[str, list[Entry]] = {}
    for entry in entries:
        tasks.setdefault(entry.task, []).append(entry)
    return tasks


def group_comparable_entries(entries: list[Entry]) -> dict[tuple[str, str], list[Entry]]:
    """Group by task and policy. An entry without a bonus is in every group of its action rule."""
    return {
        (task, policy): [entry for entry in group if belongs_to_group(entry.describe_policy(), policy)]
        for task, group in by_task(entries).items()
        for policy in find_policy_groups(entry.describe_policy() for entry in group)
    }


def paying_terms(config: dict[str, Any]) -> list[str]:
    return [term["label"] or term["name"] for term in config["curiosity"] if term["weight"]]
