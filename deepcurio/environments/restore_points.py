"""Recent steps from which an environment can continue, so that a resume replays only the actions since."""

import logging
from collections import deque
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from deepcurio.environments.env_state import EnvState
from deepcurio.environments.generators import Generators
from deepcurio.environments.state_json import encode_state
from deepcurio.seeding import derive

SAVE_INTERVAL = 512
RESEED_INTERVAL = 4096
"""In steps of one environment. Seeding an Atari game reloads it, which takes as long as about 200 steps."""
_BYTES_PER_STEP = 32
"""A large state is saved less often, so that it costs at most this much JSON per step."""


class RestorePoint(NamedTuple):
    step: int
    """The number of vector steps taken before it."""
    state: str = ""
    """JSON, or the new seed of a native Atari game. Empty for a newly made environment."""


class PointHistory:
    """The last two restore points of one environment.

    Two suffice while both intervals exceed the number of steps that a resume verifies.
    """

    def __init__(self, first: RestorePoint) -> None:
        self.points = deque([first], maxlen=2)

    def get_latest(self, max_step: int) -> RestorePoint:
        return next((point for point in reversed(self.points) if point.step <= max_step), self.points[0])


class StateSaver(PointHistory):
    """Adds restore points from the state of `env` and of its `generators`, without changing either."""

    def __init__(self, env: gymnasium.Env, generators: Generators | None, first: RestorePoint) -> None:
        super().__init__(first)
        self.state, self.generators = EnvState(env), generators
        self.env_name = type(env.unwrapped).__name__
        self.next_step: float = np.inf
        if not self.state.unsupported:
            self._schedule(first)

    def save_initial_state(self) -> None:
        """The state after the first reset, which the seed alone may not reproduce."""
        if not self.state.unsupported:
            self.save(self.points[0].step, episode_ended=False)

    def save(self, step: int, episode_ended: bool) -> None:
        """Call from `next_step` on, after `env.step` and before `env.reset`."""
        if not (episode_ended or self.state.mid_episode):
            return
        with self.generators or nullcontext():
            layers = self.state.state_dict()
        generators = self.generators and self.generators.state_dict()
        state = {"layers": layers, "generators": generators, "ended": episode_ended}
        try:
            self.points.append(RestorePoint(step, encode_state(state)))
        except TypeError as error:
            self.next_step = np.inf
            logging.getLogger("deepcurio").warning(
                f"The state_dict() of {self.env_name} or of a wrapper cannot be saved: {error}. "
                "A resume will replay its actions. Return only numbers, strings, arrays and their containers."
            )
        else:
            self._schedule(self.points[-1])

    def load(self, state: dict[str, Any]) -> bool:
        """Load the decoded state of a restore point. Returns False if it was saved with other wrappers."""
        if self.state.unsupported or state["layers"].keys() != self.state.components.keys():
            return False
        with self.generators or nullcontext():
            self.state.load_state_dict(state["layers"])
        if self.generators and state["generators"]:
            self.generators.load_state_dict(state["generators"])
        return True

    def _schedule(self, last: RestorePoint) -> None:
        self.next_step = last.step + max(SAVE_INTERVAL, len(last.state) // _BYTES_PER_STEP)


class AtariReseeder:
    """ale-py's vector environment cannot be saved, so its restore point is a new seed as an episode starts.

    No game is reseeded until `RESEED_INTERVAL` steps after `reseed_after`.
    """

    def __init__(self, seeds: Sequence[int], num_envs: int) -> None:
        self.env_names = [(seed, env_index) for seed in seeds for env_index in range(num_envs)]
        self.reseed_after = 0

    def restore(self, envs: Any, points: Sequence[RestorePoint], actions: np.ndarray) -> None:
        """Bring the new `envs` to the end of `actions`, which is `[step, env]` from the start of the run.

        The games only step together, so one that has not reached its restore point takes unused steps.
        """
        self.envs, self.histories = envs, [PointHistory(point) for point in points]
        for step in range(min(points).step, len(actions) + 1):
            seeds = {index: int(x.state) for index, x in enumerate(points) if x.step == step and x.state}
            if seeds:
                envs.reseed(seeds)
            if step < len(actions):
                envs.step(actions[step].astype(np.int64))

    def reseed_if_due(self, step: int, episode_ended: np.ndarray) -> np.ndarray | None:
        """Returns the observations of all games if any was reseeded."""
        seeds = {}
        for index in np.flatnonzero(episode_ended).tolist():
            points = self.histories[index].points
            if step >= max(points[-1].step, self.reseed_after) + RESEED_INTERVAL:
                seed, env_index = self.env_names[index]
                seeds[index] = derive(seed, f"training/{env_index}/from/{step}", size=4)
                points.append(RestorePoint(step, str(seeds[index])))
        return self.envs.reseed(seeds) if seeds else None
