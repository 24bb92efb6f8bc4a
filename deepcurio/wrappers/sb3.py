"""The wrapper for a Stable-Baselines3 `VecEnv`."""

from copy import deepcopy
from typing import Any

import numpy as np
from stable_baselines3.common import callbacks
from stable_baselines3.common.vec_env import (
    VecEnv,
    VecEnvWrapper,
    is_vecenv_wrapped,
    sync_envs_normalization,
    unwrap_vec_normalize,
)

from deepcurio.errors import ConfigError
from deepcurio.wrappers.bonus import Bonus
from deepcurio.wrappers.controls import BonusControls
from deepcurio.wrappers.conversion import get_episode_limit
from deepcurio.wrappers.relabeling import add_stored_bonus
from deepcurio.wrappers.same_step import SameStepAutoreset


class VecCuriosityBonus(BonusControls, VecEnvWrapper):
    """As `deepcurio.wrappers.CuriosityBonus`, with one curiosity for all copies.

    Put it outside `Monitor`, which then logs the task's own return.
    """

    def __init__(self, venv: VecEnv, curiosity: Any, **options: Any) -> None:
        if not isinstance(venv, VecEnv):
            remedy = "Make one with make_vec_env, or use deepcurio.wrappers or deepcurio.wrappers.vector."
            raise ConfigError("venv", f"a {type(venv).__name__} is no VecEnv. {remedy}")
        self._bonus = Bonus(
            venv.observation_space,
            venv.action_space,
            venv.num_envs,
            get_episode_limit(venv),
            curiosity,
            options,
        )
        super().__init__(venv)
        self._normaliser = unwrap_vec_normalize(venv)
        self._same_step = SameStepAutoreset(self._bonus, venv.unwrapped)

    def reset(self) -> Any:
        obs = self.venv.reset()
        self._bonus.reset(self._bonus.conversion.frames(obs))
        return obs

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions
        self.venv.step_async(actions)

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict]]:
        obs, reward, done, infos = self.venv.step_wait()
        truncated = done & [bool(info.get("TimeLimit.truncated")) for info in infos]
        final_obs = [info.get("terminal_observation") for info in infos]
        paid, bonus = self._same_step.step(
            self._actions, reward, obs, done & ~truncated, truncated, final_obs
        )
        if inner := self._normaliser:  # Off-policy trainers store its raw reward, and not ours.
            inner.old_reward = self._bonus.options.domain_weight * inner.old_reward + bonus
        for info, domain, curiosity in zip(infos, reward.tolist(), bonus.tolist(), strict=True):
            info["domain_reward"], info["curiosity_reward"] = domain, curiosity
        return obs, paid.astype(np.float32), done, infos

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        """Add the bonus to `compute_reward(achieved_goal, desired_goal, info)`, which HER calls."""
        results = self.venv.env_method(method_name, *args, indices=indices, **kwargs)
        if method_name != "compute_reward":
            return results
        infos = kwargs["info"] if "info" in kwargs else args[-1]
        return [add_stored_bonus(reward, infos, self._bonus.options.domain_weight) for reward in results]


def _sync_normalization(env: VecEnv, eval_env: VecEnv) -> None:
    """Replace `sync_envs_normalization` in `EvalCallback`, so that `eval_env` needs no `VecCuriosityBonus`.

    The original pairs the two wrapper stacks layer by layer, and has no way to skip one.
    """
    source, target = unwrap_vec_normalize(env), unwrap_vec_normalize(eval_env)
    if not (source and target and is_vecenv_wrapped(env, VecCuriosityBonus)):
        sync_envs_normalization(env, eval_env)
        return
    while source and target:
        if hasattr(source, "obs_rms"):
            target.obs_rms = deepcopy(source.obs_rms)
        target.ret_rms = deepcopy(source.ret_rms)
        source, target = unwrap_vec_normalize(source.venv), unwrap_vec_normalize(target.venv)


callbacks.sync_envs_normalization = _sync_normalization
