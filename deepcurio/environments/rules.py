"""Finds the `Rules` of an environment, with which all its copies step as one array computation."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from deepcurio.environments.options import EnvOptions
from deepcurio.environments.wrapping import wraps_nothing
from deepcurio.observations import agent_space
from deepcurio_envs import Rules
from deepcurio_envs.classic_control import CLASSIC_CONTROL
from deepcurio_envs.registration import registered_rules


def rules_of(spec: EnvSpec, options: EnvOptions) -> Rules | None:
    """None unless they give exactly what the environment gives with these options."""
    if spec.additional_wrappers or not wraps_nothing(options):
        return None
    if str(spec.entry_point) in CLASSIC_CONTROL:
        return None if spec.kwargs else CLASSIC_CONTROL[str(spec.entry_point)]()
    rules = registered_rules(spec)
    return rules if rules and _needs_no_conversion(rules.observation_space, options) else None


def _needs_no_conversion(space: Any, options: EnvOptions) -> bool:
    """Whether an observation becomes the agent's frame by a cast alone."""
    seen = agent_space(space, options.exact_inputs)
    if isinstance(space, spaces.Box):
        return seen.shape == space.shape and (isinstance(seen, spaces.Box) or not space.low.min())
    is_codes = isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary)
    return is_codes and not np.any(getattr(space, "start", 0))
