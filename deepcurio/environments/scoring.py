"""Which reward is logged, where a wrapper changes it.

A wrapper is part of the task, unless it is an aid to learning: one whose reward depends on the agent's past,
so that its sums would not compare between methods, or between early and late.
"""

from typing import Any

import gymnasium
from gymnasium.wrappers.utils import RunningMeanStd

from deepcurio.environments.contract import as_reward
from deepcurio.environments.wrapper_chain import layers

SCORE = "_score"
"""The key in a step's `info` of the task's reward, if the agent gets another."""
_AIDS = {"NormalizeReward", "ActionBonus", "PositionBonus"}


def scored(env: gymnasium.Env) -> gymnasium.Env:
    """If there are aids, tell the reward that goes into the innermost one."""
    aids = [layer for layer in layers(env) if _is_aid(layer)]
    if not aids:
        return env
    aids[-1].env = tally = _Tally(aids[-1].env)
    return _Scored(env, tally)


def _is_aid(layer: Any) -> bool:
    if not isinstance(layer, gymnasium.Wrapper):
        return False
    known = any(kind.__name__ in _AIDS for kind in type(layer).__mro__)
    normalises = isinstance(layer, gymnasium.RewardWrapper) and any(
        isinstance(member, RunningMeanStd) for member in vars(layer).values()
    )
    return not getattr(layer, "part_of_task", not (known or normalises))


class _Tally(gymnasium.RewardWrapper):
    """A sum, since one step of the agent may be several here."""

    total = 0.0

    def reward(self, reward: Any) -> float:
        self.total += (reward := as_reward(reward))
        return reward


class _Scored(gymnasium.Wrapper):
    def __init__(self, env: gymnasium.Env, tally: _Tally) -> None:
        super().__init__(env)
        self.tally = tally

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict]:
        self.tally.total = 0.0
        obs, reward, terminated, truncated, info = self.env.step(action)
        return obs, reward, terminated, truncated, info | {SCORE: self.tally.total}
