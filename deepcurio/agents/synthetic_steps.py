"""Steps that no environment took, on which an agent is tried before it trains."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from deepcurio.environments.batch import Outcome
from deepcurio.networks.features import code_counts
from deepcurio.observations import frame_type, record
from deepcurio.transition import Task

FRAMES = 12
"""So few that they recur, as counts need."""


def synthetic_steps(task: Task, seeds: int, varied: bool) -> Iterator[Outcome]:
    """Unless they are `varied`, all observations are zeros, which any code can take for an index."""
    generator, shape = np.random.default_rng(0), (seeds, task.copies)
    frames = _frames(task, generator) if varied else np.zeros((1, *frame_type(task.observations)[0]))
    frames = frames.astype(frame_type(task.observations)[1])

    def observations() -> np.ndarray:
        return frames[generator.integers(len(frames), size=(*shape, task.frames))].reshape(
            *shape, *task.obs_shape
        )

    while True:
        obs, next_obs, (terminated, truncated) = (
            observations(),
            observations(),
            generator.random((2, *shape)) < 0.1,
        )
        going = ~(terminated | truncated)
        obs[going] = next_obs[going]
        yield Outcome(obs, generator.normal(size=shape), next_obs, terminated, truncated)


def _frames(task: Task, generator: np.random.Generator) -> np.ndarray:
    parts = {name: _samples(space, generator) for name, space in task.parts.items()}
    if not isinstance(task.observations, spaces.Dict):
        return parts["obs"]
    packed = np.zeros(FRAMES, record(task.observations))
    for name, samples in parts.items():
        packed[name] = samples
    return packed.view(np.uint8).reshape(FRAMES, -1)


def _samples(space: Any, generator: np.random.Generator) -> np.ndarray:
    """A Box's bounds may be vast, while its usual values are not."""
    shape = FRAMES, *space.shape
    if not isinstance(space, spaces.Box):
        return generator.integers(code_counts(space), size=shape)
    reach = 255 if space.dtype == np.uint8 else 2
    centre = np.clip(0, space.low, space.high).astype(float)
    samples = generator.uniform(
        np.maximum(space.low, centre - reach), np.minimum(space.high, centre + reach), shape
    )
    return samples if space.dtype.kind == "f" else samples.round()
