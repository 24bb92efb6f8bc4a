"""Limits on an episode's length, wherever an environment keeps them."""

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from deepcurio.environments.wrapper_chain import layers
from deepcurio.errors import ConfigError

LONGEST_UNLIMITED = 10_000
"""How long an episode is followed if it has no limit that we can see, and may therefore never end."""
_ATTRIBUTES = "max_steps", "max_episode_steps", "_max_episode_steps"
"""Where MiniGrid, `TimeLimit` and many others keep theirs."""


def known_limits(env: gymnasium.Env) -> list[int]:
    """The episode limits of `env` and its wrappers, each in the steps of the layer that has it."""
    limits = [getattr(layer, name) for layer, name in _places(env)]
    kwargs = env.unwrapped.spec.kwargs if env.unwrapped.spec else {}
    if max_frames := kwargs.get("max_num_frames_per_episode"):  # Atari, whose step is `frameskip` frames.
        limits.append(math.ceil(max_frames / np.min(kwargs.get("frameskip", 4))))
    return limits


def lengthened(env: gymnasium.Env, limit: int) -> gymnasium.Env:
    """`env` has a `TimeLimit` of `limit`. The result has no other that is shorter."""
    return _Lengthened(env, limit) if len(_places(env)) > 1 else env


def check_not_cut_inside(spec: EnvSpec, limit: int) -> None:
    """Refuse an environment that cuts its episodes before `limit`, by a rule that cannot be lifted."""
    with gymnasium.make(spec) as env:
        length = None if known_limits(env) else _cut_after(env, 0, limit)
        always = length and all(_cut_after(env, seed, limit) == length for seed in (1, 2))
    if always:
        cause = f"{spec.id} itself cuts its episodes after {length:,} steps, so they cannot be longer."
        raise ConfigError("env.time_limit", f"{cause} Remove this key, or raise that limit in its code.")


def _cut_after(env: gymnasium.Env, seed: int, limit: int) -> int | None:
    """The length of a random episode, if it is cut before `limit`."""
    env.reset(seed=seed)
    env.action_space.seed(seed)
    for length in range(1, min(limit, LONGEST_UNLIMITED)):
        _, _, terminated, truncated, _ = env.step(env.action_space.sample())
        if terminated or truncated:
            return None if terminated else length
    return None


class _Lengthened(gymnasium.Wrapper):
    def __init__(self, env: gymnasium.Env, limit: int) -> None:
        super().__init__(env)
        self.limit = limit

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        result = self.env.reset(seed=seed, options=options)
        for layer, name in _places(self.env):  # After every reset, in which BabyAI sets its own.
            setattr(layer, name, max(getattr(layer, name), self.limit))
        return result


def _places(env: gymnasium.Env) -> list[tuple[Any, str]]:
    return [
        (layer, name)
        for layer in layers(env)
        for name in _ATTRIBUTES
        if isinstance(vars(layer).get(name), int | np.integer)
    ]
