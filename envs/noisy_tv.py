"""A noisy TV for any environment with discrete actions."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces


class NoisyTV(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Adds a last action that watches TV: it shows fresh noise, while the environment takes action `idle`.

    The screen is `size` more numbers of a vector, or a strip that wide along axis 1 of a picture. Any other
    observation becomes `{"obs": ..., "tv": screen}`. The screen is blank after every other action.
    """

    def __init__(self, env: gymnasium.Env, size: int = 8, idle: int | None = None) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, size=size, idle=idle)
        super().__init__(env)
        actions: Any = env.action_space
        self.idle, self.watch = actions.start if idle is None else idle, actions.start + actions.n
        if self.idle not in actions:
            raise ValueError(f"idle must be an action of {actions}, not {idle!r}")
        self.action_space = spaces.Discrete(actions.n + 1, start=actions.start)

        seen: Any = env.observation_space
        self.screen, self.axis = spaces.Box(0, 1, (size,)), None
        if isinstance(seen, spaces.Box) and len(seen.shape) == 1 and seen.dtype.kind == "f":
            self.screen, self.axis = spaces.Box(0, 1, (size,), seen.dtype.type), 0
        elif isinstance(seen, spaces.Box) and len(seen.shape) > 1 and seen.is_bounded():
            shape = (seen.shape[0], size, *seen.shape[2:])
            low, high = np.full(shape, seen.low.min()), np.full(shape, seen.high.max())
            self.screen, self.axis = spaces.Box(low, high, dtype=seen.dtype.type), 1
        if self.axis is None:
            self.observation_space = spaces.Dict({"obs": seen, "tv": self.screen})
        else:
            low, high = self._shown(seen.low, self.screen.low), self._shown(seen.high, self.screen.high)
            self.observation_space = spaces.Box(low, high, dtype=seen.dtype)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        if seed is not None:  # The environment has this seed too, and must not draw the same numbers.
            self.screen.seed(int(np.random.SeedSequence([seed, 1]).generate_state(1)[0]))
        obs, info = self.env.reset(seed=seed, options=options)
        return self._shown(obs, self.screen.low.copy()), info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict]:
        watching = bool(action == self.watch)
        obs, reward, terminated, truncated, info = self.env.step(self.idle if watching else action)
        obs = self._shown(obs, self.screen.sample() if watching else self.screen.low.copy())
        return obs, reward, terminated, truncated, info | {"at_tv": watching or bool(info.get("at_tv"))}

    def _shown(self, obs: Any, screen: np.ndarray) -> Any:
        return {"obs": obs, "tv": screen} if self.axis is None else np.concatenate([obs, screen], self.axis)
