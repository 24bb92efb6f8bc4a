"""One step of a batch under some rules, with time limits and restarts. It serves NumPy and torch alike."""

from typing import NamedTuple

import numpy as np

from .rules import Array, Noise, Rules, State


class Stock(NamedTuple):
    """What has been made ahead of the steps that use it."""

    first: dict[str, Array]
    """The entries that every episode begins with, each `[1, ...]`."""
    starts: dict[str, Array]
    """The random ones, as rings `[copies, length, ...]` that are read at each copy's `restarts`."""
    noise: dict[str, Array]
    """The parts of `Noise` that are used, as rings `[length, copies, numbers]` that are read at `age`."""


class Step(NamedTuple):
    obs: Array
    """Where the next action is taken: `next_obs`, or the start of a new episode."""
    reward: Array
    next_obs: Array
    terminated: Array
    truncated: Array
    info: dict[str, Array]


def moved(rules: Rules, stock: Stock, state: State, action: Array) -> tuple[State, Array, Array]:
    """The state after `action`, each copy's reward, and whether it terminated."""
    noise = {name: ring[state["age"][:1] % len(ring)][0] for name, ring in stock.noise.items()}
    changes, reward, terminated = rules.step(state, action, Noise(noise.get("uniform"), noise.get("normal")))
    return state | changes | {"clock": state["clock"] + 1, "age": state["age"] + 1}, reward, terminated


def restarted(rules: Rules, stock: Stock, state: State, ended: Array) -> State:
    """The state with a new episode in each copy that has `ended`."""
    xp, restarts = rules.xp, state["restarts"]
    drawn = {name: x[xp.arange(len(x)), restarts % x.shape[1]] for name, x in stock.starts.items()}
    changes = {
        name: xp.where(ended.reshape(-1, *[1] * (start.ndim - 1)), start, state[name])
        for name, start in (stock.first | drawn).items()
    }
    return state | changes | {"restarts": restarts + ended}


def stepped(rules: Rules, stock: Stock, state: State, action: Array, limit: int) -> tuple[State, Step]:
    """An episode restarts in the step that ends it, and is cut after `limit` steps."""
    state, reward, terminated = moved(rules, stock, state, action)
    truncated = state["clock"] >= limit
    obs = next_obs = rules.observe(state)
    info, ended = rules.report(state), terminated | truncated
    if rules.xp is not np or np.count_nonzero(ended):  # Only the host can look before it works.
        state = restarted(rules, stock, state, ended)
        obs = rules.observe(state)
    return state, Step(obs, reward, next_obs, terminated, truncated, info)
