"""What RND's networks see: the newest frame, whitened and clipped. Burda et al. 2019."""

from typing import Any

import numpy as np
from gymnasium import spaces
from torch import Tensor, nn

from deepcurio.networks.running_moments import RunningMoments
from deepcurio.observations import is_picture
from deepcurio.transition import Task

CLIP = 5


class Whitening(nn.Module):
    """Each number less its own mean, over its own deviation, both over all that `note` was shown.

    Codes pass as they are. A network that takes the result is built for `self.task`.
    """

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.raw = task
        self.parts: Any = nn.ModuleList(
            _Numbers(part) if isinstance(part, spaces.Box) else _Codes(part) for part in task.parts.values()
        )
        seen: Any = [(name, part.space) for name, part in zip(task.parts, self.parts, strict=True)]
        self.task = (
            _UnpackedTask(spaces.Dict(seen), task.actions, task.copies, compute=task.compute)
            if isinstance(task.observations, spaces.Dict)
            else Task(seen[0][1], task.actions, task.copies, compute=task.compute)
        )

    def note(self, obs: Tensor) -> None:
        for part, frames in zip(self.parts, self.raw.unpack(obs).values(), strict=True):
            part.note(frames[:, -1])

    def forward(self, obs: Tensor) -> Any:
        pairs = zip(self.parts, self.raw.unpack(obs).items(), strict=True)
        seen = {name: part(frames[:, -1]) for part, (name, frames) in pairs}
        return seen if isinstance(self.task, _UnpackedTask) else seen["obs"]


class _UnpackedTask(Task):
    """Its observations are dicts of tensors, which saves packing them into bytes again."""

    def unpack(self, obs: Any) -> dict[str, Tensor]:
        return {name: part[:, None] for name, part in obs.items()}


class _Codes(nn.Identity):
    def __init__(self, space: spaces.Space) -> None:
        super().__init__()
        self.space = space

    def note(self, codes: Tensor) -> None:
        pass


class _Numbers(RunningMoments):
    def __init__(self, space: spaces.Box) -> None:
        super().__init__(space.shape)
        # Without bounds, encoders scale nothing. Without a channel axis, a small picture would be a table.
        self.space = spaces.Box(-np.inf, np.inf, space.shape)
        if is_picture(space) and not is_picture(self.space):
            self.space = spaces.Box(-np.inf, np.inf, (*space.shape, 1))

    def note(self, x: Tensor) -> None:
        self.add(x)

    def forward(self, x: Tensor) -> Tensor:
        # The floor keeps the rounding of a constant's mean from passing for a signal.
        deviation = self.variance.sqrt().maximum(1e-5 * self.mean.abs() + 1e-12)
        whitened = (x.to(self.mean.dtype) - self.mean) / deviation
        return whitened.clamp(-CLIP, CLIP).reshape(len(x), *self.space.shape)
