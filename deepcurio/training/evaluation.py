"""Episodes of the evaluation policy on separate environments. They do not affect training."""

from typing import NamedTuple

import numpy as np

from deepcurio.environments.batch import EnvBatch
from deepcurio.environments.domain import Domain
from deepcurio.environments.time_limits import LONGEST_UNLIMITED
from deepcurio.environments.wrapper_statistics import Statistics
from deepcurio.seeding import uniforms
from deepcurio.settings.config import BaseConfig
from deepcurio.training.player import Greedy, Player

CONTINUING_STEPS = 1000
"""The steps over which a task that never ends is scored."""


class Episodes(NamedTuple):
    """Each is `[seeds, episodes]`."""

    returns: np.ndarray
    """On a task that never ends, the reward per step."""
    lengths: np.ndarray
    cut: np.ndarray
    """Whether evaluation stopped the episode before its end. A task that never ends has none to miss."""


def longest_episode(config: BaseConfig, domain: Domain) -> int:
    """Where evaluation stops an episode: by default, never before a limit of the task's own."""
    if domain.continuing and not domain.limits:
        return config.evaluation.max_steps or CONTINUING_STEPS
    return config.evaluation.max_steps or max([LONGEST_UNLIMITED, *domain.limits])


def leaves_circles(config: BaseConfig, domain: Domain) -> bool:
    """In a task that never ends, the best that there is to do may well be a circle."""
    return config.evaluation.policy == "no_circles" and not domain.continuing


class Evaluator:
    def __init__(self, config: BaseConfig, domain: Domain) -> None:
        self.envs = EnvBatch(domain.for_evaluation, config.seeds, config.evaluation.episodes)
        self.max_steps, self.continuing = longest_episode(config, domain), domain.continuing
        self.actions, self.leaves_circles = domain.task.actions, leaves_circles(config, domain)

    def run(self, greedy: Greedy, carry_size: int, occasion: int | str, statistics: Statistics) -> Episodes:
        """`statistics` is what the wrappers learned in training."""
        obs = self.envs.reset(f"evaluation/{occasion}", statistics, frozen=True)
        ties = uniforms(self.envs.seeds, f"evaluation/{occasion}/ties", self.envs.shape[1:])
        returns, lengths = np.zeros(self.envs.shape), np.zeros(self.envs.shape, int)
        playing = np.ones(self.envs.shape, bool)
        player, score = Player(greedy, self.envs.shape, self.actions, carry_size), np.zeros(self.envs.shape)
        for _ in range(self.max_steps):
            actions = player.act(obs, next(ties), score if self.leaves_circles else None)
            (obs, _, _, terminated, truncated), (score, _) = self.envs.step(actions)
            returns += np.where(playing, score, 0)
            lengths += playing
            playing &= ~(terminated | truncated)
            if not playing.any():
                break
        return Episodes(
            returns / lengths if self.continuing else returns, lengths, playing & (not self.continuing)
        )

    def close(self) -> None:
        self.envs.close()
