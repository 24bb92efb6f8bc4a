"""From what a trainer and its environments exchange to the arrays that a `Curiosity` takes."""

import reprlib
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import torch
from gymnasium import spaces

from deepcurio.environments.time_limits import known_limits
from deepcurio.errors import ConfigError
from deepcurio.observations import agent_space, converter, frame_type
from deepcurio.transition import Task


class Steps(NamedTuple):
    """The fields of a `Transition` that a wrapper knows, each `[batch, ...]`."""

    obs: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    next_obs: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray


class Conversion:
    """The spaces are those of one copy."""

    def __init__(
        self,
        observations: spaces.Space,
        actions: Any,
        copies: int,
        compute: torch.dtype | None,
        episode_limit: int | None,
    ) -> None:
        self.space, self.vector = actions, _action_vector(actions)
        count = 0 if self.vector else int(actions.n)
        self.task = Task(
            agent_space(observations),
            count,
            copies,
            compute=compute,
            action_vector=self.vector,
            episode_limit=episode_limit,
        )
        self.frame, self.frames = converter(observations), converter(observations, batch=(copies,))
        self.action_shape = self.vector.shape if self.vector else ()
        self.is_real, self.batch_shape = isinstance(self.vector, spaces.Box), (copies, *self.action_shape)
        self.first = np.broadcast_to(np.ravel(getattr(actions, "start", 0)), self.batch_shape).astype(
            np.int64
        )
        self.counts = np.full(self.batch_shape, getattr(self.vector, "nvec", count), np.uint64)

    def actions(self, given: Any) -> np.ndarray:
        """Choices count from 0."""
        array = np.asarray(given)
        if array.size == self.first.size and array.dtype.kind in "biuf":
            array = array.reshape(self.batch_shape)
            if self.is_real:
                return array.astype(np.float32)
            codes = array.astype(np.int64, copy=False) - self.first
            if not np.count_nonzero(codes.view(np.uint64) >= self.counts):  # A negative one wraps around.
                return codes
        cause = f"{reprlib.repr(given)} is not one action of {self.space} for each copy."
        raise ConfigError("action", f"{cause} Give the wrapper what its action_space describes.")

    def blank(self, size: int) -> Steps:
        shape, dtype = frame_type(self.task.observations)
        obs, never = np.zeros((size, *shape), dtype), np.zeros(size, bool)
        action = np.zeros((size, *self.action_shape), np.float32 if self.is_real else np.int64)
        return Steps(obs, action, np.zeros(size, np.float32), obs.copy(), never, never.copy())


def get_episode_limit(env: Any) -> int | None:
    """Return an upper bound on the episode length of a single or vector environment, if one is declared."""
    if isinstance(env, gymnasium.Env):
        return max(map(int, known_limits(env)), default=None)
    if hasattr(base_env := env.unwrapped, "envs"):
        limits = list(map(get_episode_limit, base_env.envs))
        return max(filter(None, limits)) if all(limits) else None
    spec = getattr(base_env, "spec", None)
    return spec.kwargs.get("max_episode_steps", spec.max_episode_steps) if spec else None


def _action_vector(space: Any) -> spaces.Box | spaces.MultiDiscrete | None:
    match space:
        case spaces.Discrete():
            return None
        case spaces.Box():
            return spaces.Box(space.low.astype(np.float32).ravel(), space.high.astype(np.float32).ravel())
        case spaces.MultiDiscrete():
            return spaces.MultiDiscrete(space.nvec.ravel())
        case spaces.MultiBinary():
            return spaces.MultiDiscrete(np.full(space.shape, 2).ravel())
    remedy = (
        "Put a TransformAction under the wrapper that takes a Discrete, Box, MultiDiscrete or MultiBinary."
    )
    raise ConfigError("env", f"its actions are a {type(space).__name__}, which is no array. {remedy}")
