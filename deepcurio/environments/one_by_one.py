"""Ordinary environments, stepped as a batch.

Gymnasium's `SyncVectorEnv` is slower, and keeps `final_obs` uncopied while the environment resets.
"""

from array import array
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from deepcurio.environments.generators import Generators, Guard, Isolated
from deepcurio.environments.library_state import find_library_state
from deepcurio.environments.restore_points import RestorePoint, StateSaver
from deepcurio.environments.shared_counters import SharedCounters
from deepcurio.environments.state_json import decode_state
from deepcurio.environments.wrapper_chain import layers
from deepcurio.environments.wrapper_statistics import Statistics, WrapperStatistics

Step = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, np.ndarray]]
Replay = tuple[RestorePoint, np.ndarray]
"""The restore point of one environment, and its actions since."""
_NUMBER = int, float, np.integer, np.floating, np.bool_
_DEEPEST_INFO = 8


class Start(NamedTuple):
    """How one copy begins."""

    key: int
    statistics: Statistics
    frozen: bool


class Drawn(Exception):
    """A copy drew from the wrong generator. All must start again, and will then have their own."""


class OneByOne:
    """Copies that draw from a global generator each get generators of their own.

    Swapping those in is slow, so it begins only once a copy has drawn. That draw came from the wrong
    generator, so all copies are then made again, and take the actions in `history` again. After `restore`,
    the caller keeps the actions, and is told by `Drawn`.
    """

    def __init__(self, make: Callable[[], gymnasium.Env]) -> None:
        self.make, self.guard, self.isolated = make, Guard(), False
        self.envs: list[Any] = []
        self.learners: list[WrapperStatistics] = []
        self.history: array | None = None
        self.savers: list[StateSaver] = []
        self.user_classes: list[type] | None = None

    def start(self, starts: Sequence[Start]) -> np.ndarray:
        """Make new environments, since some keep state through a reset."""
        self.close()
        self.starts, self.history = starts, array("H")
        with self.guard:
            obs = np.stack([self._add(start) for start in starts])
        self.shape, self.dtype, self.first_action = obs.shape, obs.dtype, int(self.envs[0].action_space.start)
        if self.guard.drawn and not self.isolated:
            self.isolated = True
            return self.start(starts)
        return obs

    def step(self, actions: list[int]) -> Step:
        if not (self.user_classes or self.isolated):
            return self._step(actions)  # The guard is slow, and no known class uses a global generator.
        with self.guard:
            result = self._step(actions)
        if self.isolated:
            return result
        if self.history is None:
            self._isolate_if(self.guard.drawn)
            return result
        self.history.extend(actions)
        if self.guard.drawn:
            history, self.isolated = self.history, True
            self.start(self.starts)
            for at in range(0, len(history), len(actions)):
                result = self.step(history[at : at + len(actions)].tolist())
        return result

    def statistics(self, wanted: Sequence[bool]) -> list[Statistics]:
        return [each.learned() for each, want in zip(self.learners, wanted, strict=True) if want]

    def restore(self, replays: Sequence[Replay]) -> bool:
        """Bring new environments to the end of their actions, and save restore points from then on.

        Returns False if a restore point was saved with other wrappers.
        """
        self.history, self.step_count = None, replays[0][0].step + len(replays[0][1])
        self.savers = [
            StateSaver(env.env, env.generators, point) if self.isolated else StateSaver(env, None, point)
            for env, (point, _) in zip(self.envs, replays, strict=True)
        ]
        with self.guard:
            loaded = all(self._load(env_index, point) for env_index, (point, _) in enumerate(replays))
            if loaded:
                self._replay([actions for _, actions in replays])
        self._isolate_if(self.guard.drawn)
        return loaded

    def get_restore_points(self, max_steps: Sequence[int]) -> list[RestorePoint]:
        return [saver.get_latest(step) for saver, step in zip(self.savers, max_steps, strict=True)]

    def get_shared_counters(self) -> list[dict[str, float]]:
        """One entry per process."""
        return [self.shared_counters.get_values()]

    def load_shared_counters(self, values: Sequence[dict[str, float]]) -> None:
        self.shared_counters.restore_changed(values[0])

    def close(self) -> None:
        envs, self.envs, self.learners, self.savers = self.envs, [], [], []
        with self.guard:
            for env in envs:
                env.close()

    def _load(self, env_index: int, point: RestorePoint) -> bool:
        saver = self.savers[env_index]
        if not point.state:
            saver.save_initial_state()
            return True
        state = decode_state(point.state)
        self._isolate_if(bool(state["generators"]))
        if not saver.load(state):
            return False
        if state["ended"]:
            self.envs[env_index].reset()
        return True

    def _replay(self, action_logs: Sequence[np.ndarray]) -> None:
        """All logs end at the same step. The environments take turns, as in `step`."""
        for remaining in range(max(map(len, action_logs)), 0, -1):
            for env, actions in zip(self.envs, action_logs, strict=True):
                if remaining <= len(actions):
                    _, _, terminated, truncated, _ = env.step(int(actions[-remaining]) + self.first_action)
                    if terminated or truncated:
                        env.reset()

    def _isolate_if(self, drawn: bool) -> None:
        if drawn and not self.isolated:
            self.isolated = True
            raise Drawn

    def _add(self, start: Start) -> np.ndarray:
        generators = Generators(start.key) if self.isolated else None
        with generators or nullcontext():
            env = self.make()
            if self.user_classes is None:
                self.user_classes = [type(layer) for layer in layers(env) if not find_library_state(layer)]
                self.shared_counters = SharedCounters(self.user_classes)
            self.envs.append(Isolated(env, generators) if generators else env)
            env.unwrapped.np_random = np.random.default_rng(start.key)  # Its `reset` may ignore the seed.
            self.learners.append(WrapperStatistics(env))
            self.learners[-1].load(start.statistics, start.frozen, start.key)
            return env.reset(seed=start.key)[0]

    def _step(self, actions: list[int]) -> Step:
        numbers: dict[str, np.ndarray]
        count, first, ended = len(actions), self.first_action, []
        final, reward, numbers = np.empty(self.shape, self.dtype), np.empty(count), {}
        terminated, truncated = np.zeros(count, bool), np.zeros(count, bool)
        for at, env in enumerate(self.envs):
            final[at], reward[at], is_terminal, is_cut, info = env.step(actions[at] + first)
            if is_terminal or is_cut:
                terminated[at], truncated[at] = bool(is_terminal), bool(is_cut)
                ended.append(at)
            if info:
                _gather(numbers, info, at, count)
        numbers["final_obs"] = final
        if self.savers:
            self.step_count += 1
            for env_index, saver in enumerate(self.savers):
                if self.step_count >= saver.next_step:
                    saver.save(self.step_count, env_index in ended)
        if not ended:
            return final, reward, terminated, truncated, numbers
        obs = final.copy()
        for at in ended:
            obs[at] = self.envs[at].reset()[0]
        return obs, reward, terminated, truncated, numbers


def _gather(numbers: dict[str, np.ndarray], info: dict, at: int, count: int, prefix: str = "") -> None:
    """Note the numbers in one copy's `info`, nested ones as `outer/inner`. NaN marks a missing one."""
    for key, value in info.items():
        if isinstance(value, np.ndarray) and value.size == 1:
            value = value.item()
        if isinstance(value, _NUMBER):
            if (name := f"{prefix}{key}") not in numbers:
                numbers[name] = np.array([np.nan] * count)
            numbers[name][at] = value
        elif isinstance(value, dict) and prefix.count("/") < _DEEPEST_INFO:
            _gather(numbers, value, at, count, f"{prefix}{key}/")
