"""One `Discrete` action in place of several."""

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces


class FlattenAction(gymnasium.wrappers.TransformAction):
    """Numbers the combinations of a `MultiDiscrete` or `MultiBinary` action. The last part varies fastest."""

    def __init__(self, env: gymnasium.Env) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        space: Any = env.action_space
        if not isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
            raise TypeError(f"the action is {space}, and no MultiDiscrete or MultiBinary")
        counts, start = getattr(space, "nvec", np.full(space.shape, 2)), getattr(space, "start", 0)

        def parts(action: Any) -> np.ndarray:
            digits = np.unravel_index(action, counts.ravel().tolist())
            return (np.reshape(digits, counts.shape) + start).astype(space.dtype)

        super().__init__(env, parts, spaces.Discrete(min(math.prod(counts.ravel().tolist()), 2**62)))
