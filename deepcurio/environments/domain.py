"""What one example tells of an environment, and how to make more copies of it."""

import dataclasses
import math
from copy import copy
from functools import cached_property, partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from deepcurio.environments import atari
from deepcurio.environments.env_state import EnvState
from deepcurio.environments.generators import own_generators
from deepcurio.environments.levels import Choice, check_levels, outside_pool, pooled
from deepcurio.environments.lookup import find_env
from deepcurio.environments.options import PLAIN, EnvOptions
from deepcurio.environments.rules import rules_of
from deepcurio.environments.time_limits import check_not_cut_inside, known_limits
from deepcurio.environments.wrapper_statistics import Statistics, WrapperStatistics
from deepcurio.environments.wrapping import build, has_constant_mission, is_minigrid
from deepcurio.errors import ConfigError
from deepcurio.transition import Task
from deepcurio_envs import Rules

MOST_ACTIONS = 10_000
MOST_SURVEYED = 2048
_FLATTEN = (
    "Number their combinations with env.wrappers=deepcurio_envs:FlattenAction, a Gymnasium TransformAction."
)
_REMEDIES: dict[type, str] = {
    spaces.Box: "Divide them into bins: "
    "env.wrappers={name: 'gymnasium.wrappers:DiscretizeAction', kwargs: {bins: 5}}",
    spaces.MultiDiscrete: _FLATTEN,
    spaces.MultiBinary: _FLATTEN,
}


class Domain:
    """`options` becomes the given ones with every `null` resolved. `copies` is the usual default.

    `limits` has the limits on an episode's length that could be seen, in steps before any repeat. `make` and
    `rules` serve training.
    """

    @own_generators(0)
    def __init__(self, options: EnvOptions, copies: int = 4, rendering: bool = False) -> None:
        self.spec, options = _resolved(options, rendering)
        pool = Choice(range(options.levels)) if options.levels else None
        self.make = partial(build, self.spec, options, pool)
        with self.make() as example:
            actions, self.metadata = _count_actions(options.id, example), example.metadata
            seen, self.limits = example.get_wrapper_attr("seen"), known_limits(example)
            self.is_minigrid = is_minigrid(example)
            options = options.with_defaults(mission=not has_constant_mission(example))
            self.classes_without_state_dict = EnvState(example).unsupported
            if "grid" in self.metadata:
                _check_grid(options.id, example)
        self.continuing: bool = self.metadata.get("continuing", False)
        resolved: Any = options.with_defaults(copies=1 if self.continuing else copies)
        self.options = resolved
        repeat = 1 if resolved.wrappers else resolved.action_repeat  # A wrapper's limit is in agent steps.
        limit = resolved.time_limit or (math.ceil(max(self.limits) / repeat) if self.limits else None)
        self.task = Task(seen, actions, resolved.copies, resolved.frame_stack, episode_limit=limit)
        self.rules = self._rules()
        if options.levels:
            check_levels(self.spec, self.continuing)
            self.rules = self.rules and pooled(self.rules, options.levels)

    def _rules(self) -> Rules | None:
        if not self.is_minigrid:
            return rules_of(self.spec, self.options)
        from deepcurio.environments.minigrid import matched_rules

        return matched_rules(self.spec, self.options)

    @cached_property
    @own_generators(0)
    def for_evaluation(self) -> Domain:
        """The same on levels outside the pool, and with the real MiniGrid in place of our rules."""
        domain = copy(self)
        if self.options.levels:
            unseen = outside_pool(self.spec, self.options.levels, self.options.compare_levels)
            domain.make = partial(build, self.spec, self.options, unseen)
        if self.options.levels or self.is_minigrid:
            domain.rules = None
        return domain

    @property
    def grid(self) -> np.ndarray | None:
        """In a grid world, which cells can be visited."""
        return np.asarray(self.metadata["grid"], bool) if "grid" in self.metadata else None

    @property
    def facts(self) -> dict[str, Any]:
        """What a report must know of the task. It is kept in run.json."""
        marked = self.metadata.get("landmarks", {}) if "grid" in self.metadata else {}
        landmarks = {str(name): np.ravel(cells).tolist() for name, cells in marked.items()}
        return {"continuing": self.continuing, "landmarks": landmarks}

    def make_trained(self, statistics: Statistics, key: int | None = None) -> gymnasium.Env:
        """One copy, whose wrappers have one seed's statistics, frozen. `key` seeds what its making draws."""
        with own_generators(key or 0):
            env = self.make()
            WrapperStatistics(env).load(statistics, frozen=True, seed=key)
        return env

    @own_generators(0)
    def survey(self, statistics: Statistics | None = None) -> list[np.ndarray] | None:
        """Every action from every start that the environment lists, or an even part of them.

        The columns are obs, action, reward, next_obs and terminated.
        """
        starts, actions = self.metadata.get("survey"), self.task.actions
        if not starts:
            return None
        count = min(len(starts), max(1, MOST_SURVEYED // actions))
        rows = []
        with self.make_trained(statistics or {}, 0) as env:
            env.reset(seed=0)
            for at in np.linspace(0, len(starts) - 1, count).round().astype(int):
                for action in range(actions):
                    obs, _ = env.reset(options=starts[at])
                    next_obs, reward, terminated, _, _ = env.step(env.action_space.start + action)  # type: ignore[attr-defined]
                    reward = np.clip(float(reward), -1, 1) if self.options.clip_rewards else float(reward)
                    rows.append((obs, action, reward, next_obs, bool(terminated)))
        return [np.array(column) for column in zip(*rows, strict=True)]


def _resolved(options: EnvOptions, rendering: bool) -> tuple[EnvSpec, EnvOptions]:
    spec, modes = find_env(atari.normalize_frameskip(options))
    kwargs, limit = dict(spec.kwargs), spec.max_episode_steps
    if screen := atari.shows_screen(spec):
        options, kwargs["frameskip"] = atari.resolve_preprocessing(options, spec)
        if limit:  # `max_episode_steps` counts agent steps, and `TimeLimit` is inside the action repeat.
            limit *= options.action_repeat or 1
    if rendering or (options.pixels and not screen):
        if "rgb_array" not in modes:
            remedy = "Give it the render mode 'rgb_array', or do without."
            raise ConfigError(
                "--video" if rendering else "env.pixels", f"{options.id} renders no frames. {remedy}"
            )
        kwargs["render_mode"] = "rgb_array"
    options = options.with_defaults(**PLAIN)
    if options.time_limit:
        limit = options.time_limit * (options.action_repeat or 1)
        if "max_num_frames_per_episode" in kwargs:  # Atari's own limit. With 0 it has none.
            kwargs["max_num_frames_per_episode"] = 0
        check_not_cut_inside(spec, limit)
    return dataclasses.replace(spec, kwargs=kwargs, max_episode_steps=limit), options


def _count_actions(env_id: str, env: gymnasium.Env) -> int:
    actions = env.action_space
    if not isinstance(actions, spaces.Discrete) or actions.n > MOST_ACTIONS:
        kind = "continuous actions" if isinstance(actions, spaces.Box) else f"the actions {actions}"
        remedy = _REMEDIES.get(
            type(actions), f"Give it one Discrete action of at most {MOST_ACTIONS} values."
        )
        raise ConfigError("env.id", f"{env_id} has {kind}, which the controllers cannot take. {remedy}")
    return int(actions.n)


def _check_grid(env_id: str, env: Any) -> None:
    env.reset(seed=0)
    grid, info = np.asarray(env.metadata["grid"]), env.step(env.action_space.start)[-1]
    if grid.ndim != 2 or info.get("cell", -1) not in range(grid.size):
        remedy = 'Make it a 2-D array, and give each step an index into the flattened array as info["cell"].'
        raise ConfigError("env.id", f'{env_id} has a metadata["grid"] that cannot be mapped. {remedy}')
    marked = env.metadata.get("landmarks", {})
    if not isinstance(marked, dict) or not all(
        cell in range(grid.size) for cells in marked.values() for cell in np.ravel(cells).tolist()
    ):
        remedy = 'Map each name to indices into the flattened grid, as in {"goal": [24]}.'
        raise ConfigError("env.id", f'{env_id} has a metadata["landmarks"] that cannot be drawn. {remedy}')
