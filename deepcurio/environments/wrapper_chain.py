"""The wrappers of an environment, one by one."""

from collections.abc import Iterator
from typing import Any

import gymnasium


def layers(env: gymnasium.Env) -> Iterator[Any]:
    """From the outermost wrapper to the environment itself."""
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env
    yield env
