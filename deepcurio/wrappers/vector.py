"""The wrapper for a Gymnasium vector environment."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from deepcurio.errors import ConfigError
from deepcurio.wrappers.bonus import Bonus
from deepcurio.wrappers.controls import BonusControls
from deepcurio.wrappers.conversion import get_episode_limit
from deepcurio.wrappers.same_step import SameStepAutoreset


class CuriosityBonus(BonusControls, VectorWrapper):
    """As `deepcurio.wrappers.CuriosityBonus`, with one curiosity for all copies, in any autoreset mode."""

    def __init__(self, env: VectorEnv, curiosity: Any, **options: Any) -> None:
        if not isinstance(env, VectorEnv):
            remedy = "Take the wrapper of deepcurio.wrappers, or of deepcurio.wrappers.sb3."
            raise ConfigError("env", f"a {type(env).__name__} is no gymnasium.vector.VectorEnv. {remedy}")
        super().__init__(env)
        mode, self._every = _get_autoreset_mode(env), np.broadcast_to(True, env.num_envs)
        self._bonus = Bonus(
            env.single_observation_space,
            env.single_action_space,
            env.num_envs,
            get_episode_limit(env),
            curiosity,
            options,
        )
        is_same_step = mode is AutoresetMode.SAME_STEP
        self._same_step = SameStepAutoreset(self._bonus, env.unwrapped) if is_same_step else None
        if mode is AutoresetMode.NEXT_STEP:
            self._bonus.check_fewer_copies()

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        which = (options or {}).get("reset_mask", True)  # First, since the environment takes it out.
        obs, info = self.env.reset(seed=seed, options=options)
        self._bonus.reset(self._bonus.conversion.frames(obs), which)
        return obs, info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict]:
        obs, reward, terminated, truncated, info = self.env.step(actions)
        if self._same_step:
            final_obs = info.get("final_obs", [None] * self.num_envs)
            paid, curiosity = self._same_step.step(actions, reward, obs, terminated, truncated, final_obs)
        else:
            frames, was_active = self._bonus.conversion.frames(obs), self._bonus.going
            paid, curiosity = self._bonus.step(actions, reward, frames, terminated, truncated)
            if np.count_nonzero(was_active) < self.num_envs:
                self._bonus.reset(frames, ~was_active)
        parts = {"domain_reward": reward.copy(), "_domain_reward": self._every}
        parts |= {"curiosity_reward": curiosity, "_curiosity_reward": self._every}
        return obs, paid, terminated, truncated, info | parts


def _get_autoreset_mode(env: VectorEnv) -> AutoresetMode:
    """Prefer the base environment's attribute, unless a wrapper declares another mode.

    ale-py stores the mode in a `metadata` dict that all its instances share, so the latest one overwrites it.
    """
    mode = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
    if mode == env.unwrapped.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP):
        mode = getattr(env.unwrapped, "autoreset_mode", mode)
    return AutoresetMode(mode)
