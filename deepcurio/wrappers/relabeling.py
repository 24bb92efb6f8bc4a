"""Rewards for transitions whose goal was relabeled by hindsight experience replay (HER)."""

from typing import Any

import numpy as np

from deepcurio.errors import ConfigError


def add_stored_bonus(domain_reward: Any, infos: Any, domain_weight: float) -> Any:
    """Combine the result of a goal environment's `compute_reward` with the bonus stored in `infos`.

    `infos` is one step's `info`, or a sequence with one for each entry of `domain_reward`.
    """
    try:
        bonus = [info["curiosity_reward"] for info in np.ravel(infos)]
    except KeyError, TypeError:
        cause = "`info` has no 'curiosity_reward', so relabeled transitions would lose their bonus."
        hint = "With HerReplayBuffer, pass replay_buffer_kwargs={'copy_info_dict': True}."
        raise ConfigError("compute_reward", f"{cause} {hint}") from None
    return domain_weight * np.asarray(domain_reward) + np.reshape(bonus, np.shape(domain_reward))
