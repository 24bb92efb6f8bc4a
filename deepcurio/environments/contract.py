"""Holds an environment to Gymnasium's interface. `observations` holds its observations to their space."""

import inspect
import reprlib
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers

from deepcurio.environments.wrapper_chain import layers
from deepcurio.errors import ConfigError
from deepcurio.observations import agent_space, converter, frame_type

_NUMBER = float, int, np.floating
_RESULTS = {"reset": ("obs", "info"), "step": ("obs", "reward", "terminated", "truncated", "info")}


class AgentView(gymnasium.Wrapper):
    """Checks every result, and gives each observation as one new array, a frame.

    The frame is new since an environment may overwrite its own array.
    """

    def __init__(self, env: gymnasium.Env, exact: bool) -> None:
        super().__init__(env)
        self.seen, self.convert = (
            agent_space(env.observation_space, exact),
            converter(env.observation_space, exact),
        )
        shape, dtype = frame_type(self.seen)
        self.observation_space = spaces.Box(0, 1, shape, dtype.type)  # Only its shape and type are used.

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        obs, info = _checked("reset", self.env.reset(seed=seed, options=options))
        return self.convert(obs), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        result = self.env.step(action)
        if type(result) is not tuple or len(result) != 5 or type(result[4]) is not dict:
            _checked("step", result)  # Only then, since this runs for every copy at every step.
        obs, reward, terminated, truncated, info = result
        return (
            self.convert(obs),
            reward if type(reward) is float else as_reward(reward),
            terminated,
            truncated,
            info,
        )


def as_reward(reward: Any) -> float:
    """A number, from one or from an array that holds one."""
    if isinstance(reward, _NUMBER):
        return float(reward)
    if (array := np.asarray(reward)).size != 1 or array.dtype.kind not in "biuf":
        raise ConfigError("env", f"`step` gave the reward {reprlib.repr(reward)}. Give one number.")
    return float(array.item())


def try_interface(env: gymnasium.Env) -> None:
    """Take one step, below the wrappers of `gymnasium.make`, which would fail on the old Gym's results."""
    added = wrappers.TimeLimit | wrappers.OrderEnforcing
    env = next(layer for layer in layers(env) if not isinstance(layer, added))
    check_reset_arguments("env.id", env)
    _checked("reset", env.reset(seed=0, options=None))
    env.action_space.seed(0)
    _checked("step", env.step(env.action_space.sample()))


def check_reset_arguments(key: str, env: gymnasium.Env) -> None:
    try:
        inspect.signature(env.reset).bind(seed=0, options=None)
    except TypeError:
        cause = f"{type(env).__name__}.reset does not take `seed` and `options`, as in the old Gym."
        remedy = "Write `def reset(self, *, seed=None, options=None)`, and return `(obs, info)`."
        raise ConfigError(key, f"{cause} {remedy}") from None


def _checked(method: str, result: Any) -> Any:
    names = _RESULTS[method]
    if isinstance(result, tuple | list) and len(result) == len(names) and isinstance(result[-1], dict):
        return result
    remedy = (
        f"Return `({', '.join(names)})` with a dict as `info`, as Gymnasium asks and the old Gym did not."
    )
    raise ConfigError("env", f"`{method}` returned {reprlib.repr(result)}. {remedy}")
