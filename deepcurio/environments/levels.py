"""`env.levels`: a fixed pool of levels for training, and the levels outside it for evaluation.

Level i is what `reset(seed=i)` makes. A copy picks its levels with its own generator.
"""

import json
from collections.abc import Callable
from copy import copy, deepcopy
from functools import cache
from hashlib import blake2b
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from deepcurio.environments.generators import own_generators
from deepcurio.environments.lookup import is_minigrid
from deepcurio.errors import ConfigError
from deepcurio_envs import Rules
from deepcurio_envs.registration import registered_rules

_SEEDS = 2**31
_LEVELS_TRIED, _PROBE_STEPS, _CANDIDATE_COUNT = 32, 200, 200

LevelHash = Callable[[gymnasium.Env, int], bytes]
"""Resets an environment to the level with this seed, and returns a digest that identifies the level."""


class Choice(NamedTuple):
    """The seeds in `levels`, except those for which `hash_level` gives one of `excluded_hashes`."""

    levels: range
    hash_level: LevelHash | None = None
    excluded_hashes: frozenset[bytes] = frozenset()


class Levels(gymnasium.Wrapper):
    """Every reset makes one of the chosen levels. What happens by chance within it is not fixed by that."""

    def __init__(self, env: gymnasium.Env, choice: Choice) -> None:
        super().__init__(env)
        self.choice = choice

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        generator = self.np_random if seed is None else np.random.default_rng(seed)
        levels, hash_level, excluded_hashes = self.choice
        level = _picked(levels, generator)
        while hash_level and hash_level(self.env, level) in excluded_hashes:
            level = _picked(levels, generator)
        result = self.env.reset(seed=level, options=options)
        self.np_random = generator
        return result


def pooled(rules: Rules, count: int) -> Rules:
    """Rules that start from the pool's levels. Each is made when it is first picked."""
    level: Callable[[int], dict] = cache(lambda seed: rules.draw_starts(np.random.default_rng(seed), 1))

    def draw_starts(generator: np.random.Generator, episodes: int) -> dict[str, np.ndarray]:
        levels = [level(_picked(range(count), generator)) for _ in range(episodes)]
        return {name: np.concatenate([each[name] for each in levels]) for name in levels[0]}

    result: Any = copy(rules)
    result.draw_starts = draw_starts
    return result


def outside_pool(spec: EnvSpec, count: int, compare_levels: bool = True) -> Choice:
    """Return the levels that differ from each of the first `count`. Two seeds can generate the same level.

    Levels are compared by their initial observation. If the pool has all of those, levels may still differ in
    hidden state, so they are compared by a rollout. Without `compare_levels`, only MiniGrid's own tasks,
    except WFC, are compared.
    """
    seeds = range(count, _SEEDS)
    with gymnasium.make(spec) as env:
        module = type(env.unwrapped).__module__
        if not compare_levels and (not module.startswith("minigrid.envs.") or ".wfc" in module):
            return Choice(seeds)
        for hash_level in (_hash_minigrid_level,) if is_minigrid(env) else (_hash_initial_obs, _hash_rollout):
            unseen_hashes, pool_hashes = {hash_level(env, seed) for seed in seeds[:_CANDIDATE_COUNT]}, set()
            for seed in range(count):
                pool_hashes.add(level_hash := hash_level(env, seed))
                unseen_hashes.discard(level_hash)
                if not unseen_hashes:
                    break
            else:
                return Choice(seeds, hash_level, frozenset(pool_hashes))
    cause = f"the pool of {count:,} has all or nearly all distinct levels of {spec.id}, so none is unseen."
    raise ConfigError("env.levels", f"{cause} Lower it, use a larger task, or set evaluation.episodes=0.")


def check_levels(spec: EnvSpec, continuing: bool) -> None:
    """Refuse an environment in which a seed does not name a level."""
    remedy = "Remove this key, or draw each level in `reset`, from `self.np_random` alone."
    if continuing:
        raise ConfigError("env.levels", f"{spec.id} never ends, so it has no levels. Remove this key.")
    rules = registered_rules(spec)
    if "ale_py" in str(spec.entry_point) or (rules and not rules.draw_starts(np.random.default_rng(0), 1)):
        raise ConfigError(
            "env.levels", f"{spec.id} always starts alike, so it has no levels. Remove this key."
        )
    with gymnasium.make(spec) as env:
        # Each call starts from the same global generators, so that only `seed` can cause a difference.
        hash_rollout, hash_initial_obs = map(own_generators(0), (_hash_rollout, _hash_initial_obs))
        initial_hash, rollout_hash = hash_initial_obs(env, 0), hash_rollout(env, 0)
        if all(hash_rollout(env, seed) == rollout_hash for seed in range(1, _LEVELS_TRIED)):
            raise ConfigError("env.levels", f"the seed of `reset` changes nothing in {spec.id}. {remedy}")
        if hash_initial_obs(env, 0) != initial_hash:
            raise ConfigError("env.levels", f"one seed gave {spec.id} two different starts. {remedy}")


def _picked(levels: range, generator: np.random.Generator) -> int:
    return int(generator.integers(levels.start, levels.stop))


def _hash_initial_obs(env: gymnasium.Env, seed: int) -> bytes:
    return _hash_value(env.reset(seed=seed)[0])


def _hash_rollout(env: gymnasium.Env, seed: int) -> bytes:
    """Hash up to `_PROBE_STEPS` steps, with the same actions and random draws in every level."""
    digest, action_space = _hash_initial_obs(env, seed), deepcopy(env.action_space)
    env.np_random = np.random.default_rng(0)
    action_space.seed(0)
    for _ in range(_PROBE_STEPS):
        obs, reward, terminated, truncated, _ = env.step(action_space.sample())
        digest = _hash_value([digest.hex(), obs, reward])
        if terminated or truncated:
            break
    return digest


def _hash_minigrid_level(env: gymnasium.Env, seed: int) -> bytes:
    """Hash the whole grid, the agent's pose and the mission, of which the observation shows only a part."""
    env.reset(seed=seed)
    world: Any = env.unwrapped
    return _hash_value([world.grid.encode(), *map(int, world.agent_pos), int(world.agent_dir), world.mission])


def _hash_value(value: Any) -> bytes:
    text = json.dumps(value, skipkeys=True, default=lambda array: np.asarray(array).tobytes().hex())
    return blake2b(text.encode(), digest_size=8).digest()
