"""Small environments and parts with known answers. Configs name them as `toys:...`."""

import os
import signal
from pathlib import Path

import gymnasium
import numpy as np
import torch
from gymnasium import spaces

from deepcurio import registry
from deepcurio.rewards.pairings import pairings
from deepcurio.transition import Task, Transition


def task(observations=None, actions=2, copies=1):
    return Task(spaces.Discrete(2) if observations is None else observations, actions, copies)


def transition(size=1, **fields):
    """A batch of transitions: zeros, but for `fields`."""
    kinds = {"reward": torch.get_default_dtype(), "terminated": torch.bool, "truncated": torch.bool}
    zeros = {name: torch.zeros(size, dtype=kinds.get(name, torch.int64)) for name in Transition._fields}
    return Transition(**zeros | {name: torch.as_tensor(value) for name, value in fields.items()})


def terms_on(predictor):
    """A term for every module that runs on the predictor, in every mode, and with look-ahead if it can."""
    return [
        registry.spelling(pairing.module) | {"predictor": registry.spelling(pairing.predictor)} | extra
        for pairing in pairings()
        if pairing.predictor.name == predictor
        for extra in [{}, {"look_ahead": True}][: 1 + pairing.looks_ahead]
    ]


def every_part():
    """As few terms as have every module and every predictor between them, in every mode."""
    terms, seen = [], set()
    for pairing in sorted(pairings(), key=lambda pairing: pairing.predictor.name != "value"):
        if not seen >= {*pairing}:
            seen |= {*pairing}
            term = registry.spelling(pairing.module) | {"look_ahead": pairing.looks_ahead}
            layered = pairing.predictor.trained and pairing.predictor.name != "event_model"
            small = {"hidden": [8]} if layered else {}
            terms.append(term | {"predictor": registry.spelling(pairing.predictor) | small})
    regions = {"name": "learning_progress", "context": "region", "regions": {"split_after": 20}}
    ramp = {"name": "constant", "delay": 2, "weight": {"start": 1, "end": 0, "steps": 140}}
    features = [{"name": "model_error", "predictor": {"features": kind}} for kind in ("random", "inverse")]
    return [*terms, regions, ramp, *features]


class Corridor(gymnasium.Env):
    """Cells −1, 0, 1, 2; actions 5 (left) and 6 (right). Cell 2 pays 1 and ends; going left costs 0.1."""

    observation_space = spaces.Discrete(4, start=-1)
    action_space = spaces.Discrete(2, start=5)

    def __init__(self, noise=0.0, scale=1.0):
        self.noise, self.scale = noise, scale

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = int(self.np_random.integers(-1, 2))
        return self.cell, {}

    def step(self, action):
        assert action in self.action_space
        self.cell = self.cell + 1 if action == 6 else max(self.cell - 1, -1)
        reward = float(self.cell == 2) - 0.1 * (action == 5) + self.noise * self.np_random.normal()
        return self.cell, self.scale * reward, self.cell == 2, False, {}


class Counter(gymnasium.Env):
    """Counts its steps in one array, which it overwrites. Pays `reward`, and terminates at `end`."""

    observation_space = spaces.Box(0, np.inf, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, reward=0.0, end=None):
        self.reward, self.end, self.array = reward, end, np.zeros(1, np.float32)

    def reset(self, *, seed=None, options=None):
        self.array[:] = 0
        return self.array, {}

    def step(self, action):
        self.array += 1
        return self.array, self.reward, self.array[0] == self.end, False, {}


class Still(gymnasium.Env):
    """One state and no end. Pays `reward`; after `breaks` steps, pays NaN or raises `fault`."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def __init__(self, reward=0.0, breaks=None, fault=None):
        self.reward, self.breaks, self.fault, self.steps = reward, breaks, fault, 0

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        self.steps += 1
        if self.steps == self.breaks and self.fault:
            raise {"interrupt": KeyboardInterrupt, "bug": ZeroDivisionError}[self.fault]
        return 0, np.nan if self.steps == self.breaks else self.reward, False, False, {}


class Cue(gymnasium.Env):
    """A one-step task in a nested observation: the right action is the XOR of a pixel and a code."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Dict(
        {
            "camera": spaces.Box(0, 255, (3, 6, 6), np.uint8),
            "rest": spaces.Tuple([spaces.Discrete(2, start=3), spaces.Box(-1, 1, (2,))]),
        }
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        lit, code = self.np_random.integers(2, size=2)
        self.answer, camera = lit ^ code, np.zeros((3, 6, 6), np.uint8)
        camera[:, 3:, 3:] = 255 * lit
        self.obs = {"camera": camera, "rest": (code + 3, np.zeros(2, np.float32))}
        return self.obs, {}

    def step(self, action):
        info = {"words": "ignored", "lucky": 1.0} if action == self.answer else {}
        return self.obs, float(action == self.answer), True, False, info


class Delay(gymnasium.Env):
    """Shows the cue 0 or 1, then 2 twice, and then 3. The action taken there pays 1 if it is the cue."""

    observation_space, action_space = spaces.Discrete(4), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.time = int(self.np_random.integers(2)), 0
        return self.cue, {}

    def step(self, action):
        self.time += 1
        return 2 + (self.time > 2), float(self.time == 4 and action == self.cue), self.time == 4, False, {}


class Tripwire(gymnasium.Wrapper):
    """Counts the steps of all its copies, and at the step `Tripwire.at` does `Tripwire.act`, once."""

    at, act = None, None

    def step(self, action):
        if Tripwire.at is not None:
            Tripwire.at -= 1
            if not Tripwire.at:
                Tripwire.at = None
                Tripwire.act()
        return self.env.step(action)

    @classmethod
    def arm(cls, at, act):
        """`act` is an exception to raise, or a signal to send."""

        def trip():
            if not isinstance(act, signal.Signals):
                raise act
            signal.raise_signal(act)

        cls.at, cls.act = at, trip


class Fatal(gymnasium.Wrapper):
    """At its step `at`, signals its process or the parent, unless the file `mark` says that one has."""

    def __init__(self, env, at, mark, number, parent=False):
        super().__init__(env)
        self.left, self.mark, self.number, self.parent = at, Path(mark), number, parent

    def step(self, action):
        self.left -= 1
        if not self.left and not self.mark.exists():
            self.mark.write_text(str(os.getpid()))
            os.kill(os.getppid() if self.parent else os.getpid(), self.number)
        return self.env.step(action)


class Faulty(gymnasium.Wrapper):
    def step(self, action):
        raise ZeroDivisionError


class Unseeded(Counter):
    """Its rewards come from outside its seed."""

    def step(self, action):
        obs, _, *rest = super().step(action)
        return obs, float(os.urandom(1)[0]), *rest


class Spoiling(gymnasium.Wrapper):
    """At its step `at`, the copy that was reset with the seed `victim` gives a bad observation or reward."""

    def __init__(self, env, victim, at, part, value):
        super().__init__(env)
        self.victim, self.left, self.part, self.value, self.chosen = victim, at, part, float(value), False

    def reset(self, *, seed=None, options=None):
        self.chosen |= seed == self.victim
        return self.env.reset(seed=seed)

    def step(self, action):
        obs, reward, *rest = self.env.step(action)
        self.left -= self.chosen
        if self.left == 0:
            obs, reward = (obs * self.value, reward) if self.part == "obs" else (obs, self.value)
        return obs, reward, *rest


def rightwards(obs):
    return obs.double()


for env in (Corridor, Counter, Cue, Delay, Still, Unseeded):
    gymnasium.register(f"{env.__name__}-v0", env)
