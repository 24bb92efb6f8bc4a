"""Every environment as one `[seeds, copies]` batch that restarts an episode in the step that ends it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from deepcurio.environments import atari
from deepcurio.environments.domain import Domain
from deepcurio.environments.one_by_one import OneByOne, Start
from deepcurio.environments.scoring import SCORE
from deepcurio.environments.workers import Workers
from deepcurio.environments.wrapper_statistics import Statistics, of_seed
from deepcurio.seeding import derive
from deepcurio_envs.registration import ManyCopies


class Outcome(NamedTuple):
    """What the agents are told of a step."""

    obs: np.ndarray
    """Where the next action is taken: `next_obs`, or the start of a new episode."""
    reward: np.ndarray
    next_obs: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray


class Diagnostics(NamedTuple):
    """What only the logs are told."""

    score: np.ndarray
    """The task's own reward: before clipping, and before any wrapper that only aids learning."""
    info: dict[str, np.ndarray]


class EnvBatch:
    """Actions count from 0, and observations are as `Task` describes them."""

    def __init__(self, domain: Domain, seeds: Sequence[int], copies: int) -> None:
        self.seeds, self.shape, self.clips = seeds, (len(seeds), copies), domain.options.clip_rewards
        self.obs_shape, count = (*self.shape, *domain.task.obs_shape), len(seeds) * copies
        self.domain = domain
        native, workers = _native(domain), domain.options.workers
        self.make = partial(native, count) if native else None
        self.envs: Any = None
        if not native:
            self.envs = Workers(domain.make, count, workers) if workers else OneByOne(domain.make)

    def reset(self, purpose: str, statistics: Statistics | None = None, frozen: bool = False) -> np.ndarray:
        """Start from new environments, whose wrappers have their seed's `statistics`."""
        starts = []
        for seed in self.seeds:
            own = of_seed(statistics or {}, seed)
            starts += [Start(key, own, frozen) for key in copy_keys(seed, purpose, self.shape[1])]
        if not self.make:
            return self.envs.start(starts).reshape(self.obs_shape)
        self.close()
        self.envs = self.make()
        return self.envs.reset(seed=[start.key for start in starts])[0].reshape(self.obs_shape)

    def statistics(self) -> Statistics:
        """What the wrappers of each seed's first copy have learned."""
        if self.make:
            return {}
        firsts = self.envs.statistics([not copy for _ in self.seeds for copy in range(self.shape[1])])
        pairs = zip(self.seeds, firsts, strict=True)
        return {f"{seed}/{path}": x for seed, learned in pairs for path, x in learned.items()}

    def step(self, actions: np.ndarray) -> tuple[Outcome, Diagnostics]:
        flat = actions.reshape(-1)
        obs, reward, terminated, truncated, info = self.envs.step(flat if self.make else flat.tolist())
        final, reward = info.pop("final_obs", obs), reward.reshape(self.shape)
        score = info.pop(SCORE).reshape(self.shape) if SCORE in info else reward
        info.pop("_final_obs", None)
        outcome = Outcome(
            obs.reshape(self.obs_shape),
            reward.clip(-1, 1) if self.clips else reward,
            final.reshape(self.obs_shape),
            terminated.reshape(self.shape),
            truncated.reshape(self.shape),
        )
        return outcome, Diagnostics(score, {name: x.reshape(self.shape) for name, x in info.items()})

    def close(self) -> None:
        if self.envs:
            self.envs.close()


def copy_keys(seed: int, purpose: str, copies: int) -> list[int]:
    """What each copy of one seed is seeded with."""
    return [derive(seed, f"{purpose}/{copy}", size=4) for copy in range(copies)]


def _native(domain: Domain) -> Callable[[int], Any] | None:
    """From a count to that many copies that step as one, if the environment has such a form."""
    spec: Any = domain.spec
    if atari.runs_natively(spec, domain.options):
        return partial(atari.NativeAtari, spec, domain.options)
    if rules := domain.rules:
        return partial(ManyCopies, lambda: rules, max_episode_steps=spec.max_episode_steps)
    return None
