"""The wrapper for one Gymnasium environment."""

from typing import Any

import gymnasium
from gymnasium.utils import RecordConstructorArgs

from deepcurio.errors import ConfigError
from deepcurio.wrappers.bonus import Bonus
from deepcurio.wrappers.controls import BonusControls
from deepcurio.wrappers.conversion import get_episode_limit
from deepcurio.wrappers.relabeling import add_stored_bonus


class CuriosityBonus(BonusControls, gymnasium.Wrapper, RecordConstructorArgs):
    """Pays `domain_weight`·r + bonus. `info` has them apart, as `domain_reward` and `curiosity_reward`.

    `curiosity` is a name, a term or a list, as in a config. `options` are the keys of `WrapperOptions`.
    """

    def __init__(self, env: gymnasium.Env, curiosity: Any, **options: Any) -> None:
        if not isinstance(env, gymnasium.Env):
            remedy = "Make one with gymnasium.make. For many copies, use deepcurio.wrappers.vector or .sb3."
            raise ConfigError("env", f"a {type(env).__name__} is no gymnasium.Env. {remedy}")
        RecordConstructorArgs.__init__(self, curiosity=curiosity, **options)
        gymnasium.Wrapper.__init__(self, env)
        self._bonus = Bonus(
            env.observation_space, env.action_space, 1, get_episode_limit(env), curiosity, options
        )

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        obs, info = self.env.reset(seed=seed, options=options)
        self._bonus.reset(self._bonus.conversion.frame(obs)[None])
        return obs, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        obs, reward, terminated, truncated, info = self.env.step(action)
        frames, restarted = self._bonus.conversion.frame(obs)[None], not self._bonus.going[0]
        paid, bonus = self._bonus.step(action, reward, frames, terminated, truncated)
        if restarted:  # As under Gymnasium's `Autoreset`, where the step after an end is a reset.
            self._bonus.reset(frames)
        info = info | {"domain_reward": reward, "curiosity_reward": bonus.item()}
        return obs, paid.item(), terminated, truncated, info

    def compute_reward(self, achieved_goal: Any, desired_goal: Any, info: Any) -> Any:
        """Return a goal environment's reward for `desired_goal`, with the bonus that `info` recorded."""
        domain_reward = self.env.get_wrapper_attr("compute_reward")(achieved_goal, desired_goal, info)
        return add_stored_bonus(domain_reward, info, self._bonus.options.domain_weight)
