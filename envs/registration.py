"""Rules as Gymnasium environments: a single one, and a vector."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from .copies import Copies
from .rules import Rules


def register(env_id: str, rules: Callable[..., Rules], **settings: Any) -> None:
    """`settings` are those of `gymnasium.register`. An environment's `kwargs` go to `rules`."""
    makers: Any = {"entry_point": partial(OneCopy, rules), "vector_entry_point": partial(ManyCopies, rules)}
    gymnasium.register(env_id, **makers, **settings)


def registered_rules(spec: EnvSpec) -> Rules | None:
    """Those of an environment that `register` made."""
    maker = spec.entry_point
    return maker(**spec.kwargs).rules if isinstance(maker, partial) and maker.func is OneCopy else None


class OneCopy(gymnasium.Env):
    """What `gymnasium.make` returns. The `options` of `reset` set entries of the state."""

    copies: Copies

    def __init__(self, rules: Callable[..., Rules], render_mode: str | None = None, **kwargs: Any) -> None:
        self.rules, self.render_mode = rules(**kwargs), render_mode
        self.metadata = _metadata(self.rules)
        self.observation_space = self.rules.observation_space
        self.action_space = gymnasium.spaces.Discrete(self.rules.actions)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        if seed is None and hasattr(self, "copies"):
            self.copies.restart()
        else:
            self.copies = Copies(self.rules, [self.np_random])
        return _first_obs(self.copies, options)[0], {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict]:
        reward, terminated = self.copies.move(np.array([action]))
        state = self.copies.state
        info = {name: values[0].item() for name, values in self.rules.report(state).items()}
        truncated = bool(state["clock"][0] >= self.copies.limit)
        return self.rules.observe(state).copy()[0], float(reward[0]), bool(terminated[0]), truncated, info

    def render(self) -> Any:
        return self.rules.draw(self.copies.state)[0] if self.render_mode else None


class ManyCopies(VectorEnv):
    """What `gymnasium.make_vec` returns. A copy behaves as a single environment with the same seed."""

    copies: Copies

    def __init__(
        self,
        rules: Callable[..., Rules],
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **kwargs: Any,
    ) -> None:
        self.rules, self.render_mode = rules(**kwargs), render_mode
        self.num_envs, self.time_limit = num_envs, max_episode_steps
        self.metadata = _metadata(self.rules) | {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.single_observation_space = self.rules.observation_space
        self.single_action_space = gymnasium.spaces.Discrete(self.rules.actions)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """`seed` is a seed for each copy, or the first of consecutive ones."""
        if seed is None and hasattr(self, "copies"):
            self.copies.restart()
        else:
            seeds = range(seed, seed + self.num_envs) if isinstance(seed, int) else seed
            generators = map(np.random.default_rng, [None] * self.num_envs if seeds is None else seeds)
            self.copies = Copies(self.rules, list(generators), self.time_limit)
        return _first_obs(self.copies, options), {}

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict]:
        obs, reward, next_obs, terminated, truncated, report = self.copies.step(np.asarray(actions))
        info = {name: values.copy() for name, values in report.items()}
        if (ended := terminated | truncated).any():
            info |= {"final_obs": next_obs, "_final_obs": ended}
        return obs.copy(), reward, terminated, truncated, info

    def render(self) -> tuple[np.ndarray, ...] | None:
        return tuple(self.rules.draw(self.copies.state)) if self.render_mode else None


def _metadata(rules: Rules) -> dict[str, Any]:
    draws = type(rules).draw is not Rules.draw
    return {"render_modes": ["rgb_array"] * draws, "render_fps": 10, "continuing": False} | rules.metadata


def _first_obs(copies: Copies, options: dict[str, Any] | None) -> np.ndarray:
    for name in (options or {}).keys() & copies.state.keys():
        copies.state[name] = np.full_like(copies.state[name], (options or {})[name])
    return copies.rules.observe(copies.state).copy()
