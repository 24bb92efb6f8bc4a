"""Steps that each pass through the host, for any environment and any agent."""

from collections.abc import Callable
from itertools import groupby

import numpy as np

from deepcurio.agents.interface import Agents, Arrays, Series, Stretch, reported
from deepcurio.environments.recorded import RecordedBatch
from deepcurio.environments.ruled import RuledBatch
from deepcurio.observations import non_finite_parts

MOST_WAITING = 16_384
"""A stretch has about this many numbers of each reading, so that they are summed while still in the cache."""


class HostSteps:
    """They are the `Steps` of `interface.py`."""

    place, overlaps = "host", False

    def __init__(self, agents: Agents, envs: RecordedBatch | RuledBatch) -> None:
        self.agents, self.envs, self.non_finite_parts = (
            agents,
            envs,
            non_finite_parts(envs.domain.task.observations),
        )
        self.longest = max(1, MOST_WAITING // (envs.shape[0] * envs.shape[1]))

    def begin(self, actions: np.ndarray) -> None:
        self.actions = actions

    def start(self, step: int, ticks: int, stopping: Callable[[], object]) -> None:
        agents, copies = self.agents, self.envs.shape[1]
        rows, ends, updates, faults = [], [], list[tuple[int, Arrays]](), list[Series]()
        steps = step + copies * np.arange(1, min(ticks, self.longest) + 1)
        for now in steps.tolist():
            outcome, diagnostics = self.envs.step(self.actions)
            updates += (
                agents.finished_updates()
            )  # Only now, so that a GPU learns while the environments step.
            actions, readings = agents.observe(outcome)
            agents.learn(now)
            rows.append(reported(diagnostics, self.actions, readings))
            ends.append(outcome.terminated | outcome.truncated)
            for obs in (outcome.next_obs, outcome.obs) if np.count_nonzero(ends[-1]) else (outcome.next_obs,):
                if parts := self.non_finite_parts(obs):
                    faults.append((np.array([now]), {name: x[None] for name, x in parts.items()}))
            self.actions = actions
            if stopping():
                break
        updates += agents.finished_updates()
        self.stretch = Stretch(steps[: len(rows)], np.array(ends), _columns(rows), _series(updates), faults)

    def finish(self) -> Stretch:
        return self.stretch


def _columns(rows: list[Arrays]) -> Arrays:
    """Each reading as `[time, ...]`, with NaN at the steps that lack it."""
    examples: Arrays = {}
    for row in rows:
        examples |= row
    blank = np.full(rows[0]["action"].shape, np.nan)
    return {name: np.array([row.get(name, blank) for row in rows]) for name in examples}


def _series(updates: list[tuple[int, Arrays]]) -> list[Series]:
    """A series for each run of updates that log the same names."""
    runs = [
        list(alike) for _, alike in groupby((each for each in updates if each[1]), lambda each: list(each[1]))
    ]
    return [
        (np.array([step for step, _ in run]), {k: np.array([logs[k] for _, logs in run]) for k in run[0][1]})
        for run in runs
    ]
