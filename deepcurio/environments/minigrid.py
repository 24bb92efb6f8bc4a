"""MiniGrid's observations as what they are, its true position for the logs, and our rules in its place."""

from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers
from gymnasium.envs.registration import EnvSpec
from minigrid.core.constants import COLOR_TO_IDX, OBJECT_TO_IDX
from minigrid.core.mission import MissionSpace
from minigrid.wrappers import DictObservationSpaceWrapper, FlatObsWrapper, OneHotPartialObsWrapper

from deepcurio.environments.minigrid_levels import LevelMaker, count_reachable_cells, is_matched
from deepcurio.environments.options import EnvOptions
from deepcurio.environments.wrapper_chain import layers
from deepcurio.environments.wrapping import has_constant_mission, wraps_nothing
from deepcurio.errors import ConfigError
from deepcurio.observations import agent_space, record
from deepcurio_envs import Rules
from deepcurio_envs.minigrid_rules import WIDEST_VIEW, MiniGrid

CODES = len(OBJECT_TO_IDX), len(COLOR_TO_IDX), 4
"""Objects, colours, and the states of a door or, in the full view, the agent's directions."""
MOST_WORDS = 80
_BABYAI_WORDS = ["after", "your", "next", "on", "in", "front", "behind", "left", "right", "you"]
LONGEST_MATCHED = 10**6
"""Our rules keep the reward for each step of an episode in a table."""


def matched_rules(spec: EnvSpec, options: EnvOptions) -> Rules | None:
    """Rules that give exactly what the agent gets from this environment, or None. `options` has no `null`."""
    if spec.additional_wrappers or not wraps_nothing(options):
        return None
    world: Any = gymnasium.make(spec).unwrapped
    if not is_matched(world, spec.kwargs):
        return None
    max_steps, side = max(world.max_steps, options.time_limit or 0), world.agent_view_size
    if not 0 < max_steps <= LONGEST_MATCHED or side > WIDEST_VIEW:
        return None
    env, words, parts = adapted(world, options), None, None
    if isinstance(seen := agent_space(env.observation_space), spaces.Dict):
        words, parts = env.get_wrapper_attr("numbered"), record(seen)
    maker, shape = LevelMaker(world, words), (world.height, world.width)
    return MiniGrid(maker, shape, max_steps, side, world.see_through_walls, maker.hands, parts)


def adapted(env: Any, options: EnvOptions) -> gymnasium.Env:
    """Keep the image, as is usual, and the mission only in the tasks where it varies."""
    space = env.observation_space
    parts = dict(space.spaces) if isinstance(space, spaces.Dict) else {}
    if isinstance(mission := parts.pop("mission", None), MissionSpace):
        show_mission = not has_constant_mission(env) if options.mission is None else options.mission
        if show_mission and (type(mission) is not MissionSpace or mission.ordered_placeholders):
            env = _NumberedWords(env, mission)
        elif parts.keys() == {"image", "direction"}:
            env = wrappers.TransformObservation(env, lambda obs: obs["image"], parts["image"])
        else:
            env = wrappers.FilterObservation(env, list(parts))
    if "goal_direction" in parts:
        env = _FiniteSlope(env)
    return _Located(env, options.exact_inputs)


class _NumberedWords(DictObservationSpaceWrapper):
    def __init__(self, env: Any, mission: MissionSpace) -> None:
        words = dict.fromkeys([*self.get_minigrid_words(), *_BABYAI_WORDS, *_declared_words(mission)])
        super().__init__(env, MOST_WORDS, {word: at for at, word in enumerate(words)})

    def numbered(self, mission: str) -> list[int]:
        return self.observation({"mission": mission})["mission"]

    def observation(self, obs: dict) -> dict:
        try:
            return super().observation(obs)
        except (ValueError, AssertionError) as error:
            cause = str(error) or f"Over {MOST_WORDS} words"
            remedy = (
                "Declare its words in the MissionSpace, or add minigrid.wrappers:DictObservationSpaceWrapper "
                "to env.wrappers, with a `word_dict` and `max_words_in_mission`."
            )
            raise ConfigError("env", f"the mission does not fit its space ({cause}). {remedy}") from None


def _declared_words(mission: MissionSpace) -> Iterator[str]:
    """The words of missions in which each placeholder takes each of its values."""
    choices = mission.ordered_placeholders or []
    for at in range(max(map(len, choices), default=0)):
        text = mission.mission_func(*(values[at % len(values)] for values in choices))
        yield from text.replace(",", " , ").split()


class _FiniteSlope(gymnasium.ObservationWrapper):
    """`DirectionObsWrapper` gives ±∞ in the goal's column. No other slope is as steep as the height."""

    def observation(self, obs: dict) -> dict:
        steepest = self.unwrapped.height  # type: ignore[attr-defined]
        return obs | {
            "goal_direction": np.nan_to_num(obs["goal_direction"], posinf=steepest, neginf=-steepest)
        }


class _Located(gymnasium.Wrapper):
    def __init__(self, env: Any, true_bounds: bool) -> None:
        super().__init__(env)
        self.world = env.unwrapped
        inside = np.ones((self.world.height - 2, self.world.width - 2), bool)
        self.metadata = env.metadata | {"grid": np.pad(inside, 1), "grid_varies": True}
        self.true_bounds = true_bounds
        self.observation_space = self._true_space(env.observation_space, env.reset(seed=0)[0])
        self.reachable_cells = count_reachable_cells(self.world)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        result = self.env.reset(seed=seed, options=options)
        self.reachable_cells = count_reachable_cells(self.world)
        return result

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict]:
        obs, reward, terminated, truncated, info = self.env.step(action)
        column, row = self.world.agent_pos
        location = {"cell": row * self.world.width + column, "reachable_cells": self.reachable_cells}
        return obs, reward, terminated, truncated, info | location

    def _true_space(self, space: Any, example: Any) -> gymnasium.Space:
        """MiniGrid declares codes, bits and colours alike as bytes, so only their values tell them apart."""
        if isinstance(space, spaces.Dict):
            return spaces.Dict([(key, self._true_space(part, example[key])) for key, part in space.items()])
        if not (isinstance(space, spaces.Box) and space.dtype == np.uint8):
            return space
        if space.shape[2:] == (3,) and (example < CODES).all():
            return spaces.MultiDiscrete(np.broadcast_to(CODES, space.shape))
        one_hot = any(isinstance(layer, OneHotPartialObsWrapper) for layer in layers(self.env))
        high = np.full(space.shape, 1 if one_hot else max(CODES) - 1, np.uint8)
        for layer in layers(self.env):
            if isinstance(layer, FlatObsWrapper) and layer.observation_space == space:
                high[-layer.numCharCodes * layer.maxStrLen :] = 1  # The mission's letters.
        overstated = (space.high == 255).all() and (example <= high).all() and example.any()
        return spaces.Box(0, high, dtype=np.uint8) if overstated and self.true_bounds else space
