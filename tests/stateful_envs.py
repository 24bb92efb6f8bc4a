"""Environments that keep state across episodes, each in a different location."""

import random
from types import SimpleNamespace
from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces

GLOBAL_STEPS = 0
TOTALS = {"steps": [0]}
SETTINGS = SimpleNamespace(steps=np.int64(0))


class Curriculum(gymnasium.Env):
    """The reward depends on all past episodes. An episode ends at random, unless `endless` is true."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(2)

    def __init__(self, endless=False):
        self.endless, self.episode_count, self.action_sum = endless, 0, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.episode_count += 1
        return self.observe(), {}

    def step(self, action):
        terminated = not self.endless and self.np_random.random() < 0.15
        return self.observe(), float(self.compute_reward(action)), terminated, False, {}

    def observe(self):
        return self.np_random.random(1)

    def compute_reward(self, action):
        self.action_sum += action
        return self.episode_count + self.action_sum


class SavedCurriculum(Curriculum):
    def state_dict(self):
        return {"episode_count": self.episode_count, "action_sum": self.action_sum}

    def load_state_dict(self, state):
        vars(self).update(state)


class IncompleteState(SavedCurriculum):
    def state_dict(self):
        return {"episode_count": self.episode_count}


class UnsupportedState(SavedCurriculum):
    def state_dict(self):
        return super().state_dict() | {"callback": print}


class UnseededState(SavedCurriculum):
    """Its seed does not determine it, so only its `state_dict` can restore it."""

    def __init__(self):
        super().__init__()
        self.action_sum = random.SystemRandom().randrange(2**40)


class GlobalGenerators(SavedCurriculum):
    """Draws from the global generators once `action_sum` reaches `first_draw`."""

    def __init__(self, first_draw):
        super().__init__()
        self.first_draw = first_draw

    def compute_reward(self, action):
        self.action_sum += 1
        return np.random.randn() + random.random() if self.action_sum >= self.first_draw else 0


class IdKeys(Curriculum):
    def __init__(self):
        super().__init__()
        self.item = SimpleNamespace()
        self.counts = {id(self.item): 0}

    def compute_reward(self, action):
        self.counts[id(self.item)] = count = self.counts.get(id(self.item), 0) + 1
        return count > 100


class AliasedVars(Curriculum):
    def __init__(self):
        super().__init__()
        self.item = SimpleNamespace(count=0)
        self.attributes = vars(self.item)

    def compute_reward(self, action):
        self.attributes["count"] += 1
        return self.item.count > 100


class SharedCounter(Curriculum):
    """The reward becomes 1 once all instances together have taken `threshold` steps."""

    observation_space = spaces.Discrete(1)
    class_steps: ClassVar[int] = 0

    def __init__(self, location, threshold):
        super().__init__()
        self.location, self.threshold = location, threshold

    def observe(self):
        return 0

    def compute_reward(self, action):
        global GLOBAL_STEPS
        SharedCounter.class_steps += 1
        GLOBAL_STEPS += 1
        TOTALS["steps"][0] += 1
        SETTINGS.steps += 1
        counts = {"class": self.class_steps, "global": GLOBAL_STEPS, "dict": TOTALS["steps"][0]}
        return (counts | {"object": SETTINGS.steps})[self.location] > self.threshold


def reset_shared_counters():
    """Set them as in a new process."""
    global GLOBAL_STEPS
    SharedCounter.class_steps = GLOBAL_STEPS = TOTALS["steps"][0] = 0
    SETTINGS.steps = np.int64(0)


class RewardSum(gymnasium.RewardWrapper):
    total = 0.0

    def reward(self, reward):
        self.total += reward + 1
        return self.total


class SavedRewardSum(RewardSum):
    def state_dict(self):
        return {"total": self.total}

    def load_state_dict(self, state):
        self.total = state["total"]


def add_closure_reward(env):
    """A library's wrapper class, with state in a closure."""
    rewards = []
    return gymnasium.wrappers.TransformReward(
        env, lambda reward: rewards.append(reward) or len(rewards) > 100
    )


for env_class in (
    *(Curriculum, SavedCurriculum, IncompleteState, UnsupportedState, UnseededState, GlobalGenerators),
    *(IdKeys, AliasedVars, SharedCounter),
):
    gymnasium.register(f"{env_class.__name__}-v0", env_class)
