"""Recovers transitions from a vector environment that resets in the step in which an episode ends."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from deepcurio.errors import ConfigError
from deepcurio.wrappers.bonus import Bonus

MAX_OVERWRITTEN_COUNT = 10
"""After this many episodes whose final observation equals the next initial one, it is no coincidence."""


class SameStepAutoreset:
    """Steps a `Bonus` for Gymnasium's `SAME_STEP` mode and for Stable-Baselines3.

    Both keep a reference to the final observation while they call `reset`, which overwrites it if the
    environment reuses its array. In-process environments are patched to return a copy. Environments in
    subprocesses cannot be patched, so their final observations are validated until one proves intact.
    """

    def __init__(self, bonus: Bonus, base_env: Any) -> None:
        self.bonus, self.overwritten_count = bonus, 0
        self.needs_validation = not hasattr(base_env, "envs")
        for env in getattr(base_env, "envs", ()):
            # A wrapper would intercept `set_attr`, and hide attributes from users of `base_env.envs`.
            env.step = partial(_step_and_copy_final_obs, env.step)

    def step(
        self,
        actions: Any,
        reward: np.ndarray,
        obs: Any,
        terminated: np.ndarray,
        truncated: np.ndarray,
        final_obs: Sequence[Any],
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the total reward and the bonus. A transition whose `final_obs` is None gets no bonus."""
        bonus, done = self.bonus, terminated | truncated
        frames = bonus.conversion.frames(obs)
        if not np.count_nonzero(done):
            return bonus.step(actions, reward, frames, terminated, truncated)
        next_frames = frames.copy()
        for env_index in np.flatnonzero(done).tolist():
            if final_obs[env_index] is None:
                bonus.abort_episode(env_index)
                continue
            next_frames[env_index] = bonus.conversion.frame(final_obs[env_index])
            if self.needs_validation:
                self._validate_final_frame(bonus.obs[env_index], next_frames[env_index], frames[env_index])
        rewards = bonus.step(actions, reward, next_frames, terminated, truncated)
        bonus.reset(frames, done)
        return rewards

    def _validate_final_frame(self, previous: np.ndarray, final: np.ndarray, initial: np.ndarray) -> None:
        if not np.array_equal(final, initial):
            self.needs_validation = False
        elif not np.array_equal(final, previous):
            self.overwritten_count += 1
        if self.overwritten_count >= MAX_OVERWRITTEN_COUNT:
            raise ConfigError(
                "env",
                f"in {self.overwritten_count} episodes the final observation equalled the next initial one, "
                "so `reset` appears to overwrite the array that `step` returned. Return a copy from `step`, "
                "or use SyncVectorEnv or DummyVecEnv.",
            )


def _step_and_copy_final_obs(step: Callable[[Any], tuple], action: Any) -> tuple:
    obs, reward, terminated, truncated, info = step(action)
    return deepcopy(obs) if terminated or truncated else obs, reward, terminated, truncated, info
