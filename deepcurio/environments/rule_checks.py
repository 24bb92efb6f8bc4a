"""Holds a user's `Rules` to their contract, since nothing converts or copies what they give."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cloudpickle
import numpy as np
from gymnasium import spaces

from deepcurio.environments.generators import Guard
from deepcurio.errors import ConfigError
from deepcurio_envs import Rules
from deepcurio_envs.copies import Copies
from deepcurio_envs.rules import Array, State

COPIES, STEPS = 3, 20
_RESERVED = {"clock", "age", "restarts"}


def are_the_users(rules: Rules | None) -> bool:
    return rules is not None and not type(rules).__module__.startswith("deepcurio_envs.")


def check_rules(rules: Rules) -> None:
    """Refuse rules that are not pure, since compiled code would repeat whatever they did first."""
    name, before = type(rules).__name__, _members(rules)
    with (guard := Guard()):
        _check_steps(rules)
    if guard.drawn:
        remedy = "Use the `generator` of `draw_starts`, or set `uniforms` and read `noise` in `step`."
        raise ConfigError(name, f"it draws from a global generator. {remedy}")
    if changed := [key for key, member in _members(rules).items() if member != before.get(key)]:
        remedy = "Keep whatever changes in the state, and take random numbers from `noise`."
        raise ConfigError(name, f"self.{changed[0]} changes as it steps. {remedy}")


def fitting(rules: Rules | None) -> Callable[[Any, Array], Array] | None:
    """If a user's observations are whole numbers, a test of which ones the agent can take as they are."""
    space: Any = rules and rules.observation_space
    if not are_the_users(rules) or space.dtype.kind not in "iu":
        return None
    if isinstance(space, spaces.Box):
        return partial(_within, int(space.low.min()), int(space.high.max()))
    counts = np.ravel(space.n if isinstance(space, spaces.Discrete) else getattr(space, "nvec", 2))
    if (counts == counts[0]).all():
        return partial(_within, 0, int(counts[0]) - 1)
    return lambda xp, obs: xp.all(
        xp.stack(
            [
                _within(0, n - 1, xp, x)
                for n, x in zip(counts.tolist(), obs.reshape(len(obs), -1).T, strict=True)
            ]
        ),
        axis=0,
    )


def refuse_misfits(fits: np.ndarray) -> None:
    if not fits.all():
        remedy = "Make `observe` and the observation_space agree."
        raise ConfigError("env", f"an observation holds a number outside its space. {remedy}")


def _within(least: int, most: int, xp: Any, obs: Array) -> Array:
    return xp.all(((obs >= least) & (obs <= most)).reshape(len(obs), -1), axis=1)


def _members(rules: Rules) -> dict[str, bytes]:
    return {key: cloudpickle.dumps(member) for key, member in vars(rules).items()}


def _check_steps(rules: Rules) -> None:
    """Take some random steps, and refuse results of the wrong shape or type."""
    name, generator = type(rules).__name__, np.random.default_rng(0)
    starts = rules.draw_starts(generator, COPIES)
    if taken := _RESERVED & {*rules.first_state(), *starts}:
        raise ConfigError(name, f"the state's entry {min(taken)!r} is kept for you. Choose another name.")
    for key, values in starts.items():
        if np.shape(values)[:1] != (COPIES,):
            _refuse(f"{name}.draw_starts", key, values, f"an array that begins with [count], here {COPIES}")
    copies = Copies(rules, generator.spawn(COPIES))
    for actions in generator.integers(rules.actions, size=(STEPS, COPIES)):
        _check_move(copies, actions)
        _check_array(
            f"{name}.observe", "the observation", rules.observe(copies.state), rules.observation_space.shape
        )
        for key, values in rules.report(copies.state).items():
            _check_array(f"{name}.report", key, values, ())


def _check_move(copies: Copies, actions: np.ndarray) -> None:
    where, before = f"{type(copies.rules).__name__}.step", copies.state
    kept: State = {key: x.copy() for key, x in before.items()}
    reward, terminated = copies.move(actions)
    _check_array(where, "the reward", reward, ())
    _check_array(where, "terminated", terminated, (), np.dtype(bool))
    for key, values in copies.state.items():
        if key not in before:
            raise ConfigError(
                where, f"it gives the new entry {key!r}. Give its first value in `first_state`."
            )
        if not np.array_equal(before[key], kept[key], equal_nan=True):
            raise ConfigError(where, f"it changes {key!r} in place. Return a new array, as from `xp.where`.")
        _check_array(where, key, values, kept[key].shape[1:], kept[key].dtype)


def _check_array(where: str, key: str, values: Any, shape: Any, dtype: np.dtype | None = None) -> None:
    wanted = (COPIES, *shape)
    if not isinstance(values, np.ndarray) or values.shape != wanted or (dtype and values.dtype != dtype):
        _refuse(
            where,
            key,
            values,
            f"an array of the shape {list(wanted)}" + (f" and the type {dtype}" if dtype else ""),
        )


def _refuse(where: str, key: str, values: Any, wanted: str) -> None:
    is_array = isinstance(values, np.ndarray)
    got = f"{values.dtype} of the shape {list(values.shape)}" if is_array else f"a {type(values).__name__}"
    raise ConfigError(where, f"for {COPIES} copies, it gives {key} as {got}. Return {wanted}.")
