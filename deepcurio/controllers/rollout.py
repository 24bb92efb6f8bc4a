"""One seed's rollout: the last few steps of every copy."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from deepcurio.networks.rows import rows
from deepcurio.observations import frame_type
from deepcurio.state import Kind, unwritten
from deepcurio.transition import Task, Transition, torch_type


class Rollout(nn.Module):
    """Keeps `length` steps of each copy, each with `numbers` more numbers of the caller's.

    A step's place is `copy × length + time`. Of its `next_obs`, only the newest frame takes room.
    """

    state_kinds: ClassVar[dict[str, Kind]] = {
        **dict.fromkeys(("frames", "codes", "numbers"), "ring"),
        "count": "ring_position",
    }
    frames: Tensor
    codes: Tensor
    numbers: Tensor
    count: Tensor

    def __init__(self, task: Task, length: int, numbers: int) -> None:
        super().__init__()
        copies, (shape, dtype) = task.copies, frame_type(task.observations)
        self.length, self.obs_shape = length, task.obs_shape
        frames = unwritten(copies, length, task.frames + 1, *shape, dtype=torch_type(dtype))
        self.register_buffer("frames", frames)
        self.register_buffer("codes", unwritten(copies, length, 4, dtype=torch.int64))
        self.register_buffer("numbers", unwritten(copies, length, 1 + numbers))
        self.register_buffer("count", torch.zeros((), dtype=torch.int64))

    @property
    def time(self) -> Tensor:
        """That of the next step to be stored."""
        return self.count % self.length

    def store(self, step: Transition, numbers: Tensor) -> None:
        row = torch.arange(len(self.codes)), self.time
        before, after = (x.reshape(len(x), -1, *self.frames.shape[3:]) for x in (step.obs, step.next_obs))
        codes = step.action, step.next_action, step.terminated, step.truncated
        self.frames[row] = torch.cat([before, after[:, -1:]], 1)
        self.codes[row] = torch.stack([code.long() for code in codes], -1)
        self.numbers[row] = torch.cat([step.reward[:, None], numbers], -1)
        self.count.add_(1)

    def cut_episodes(self) -> None:
        """End the episodes that are under way, as a time limit would."""
        row = torch.arange(len(self.codes)), (self.count - 1) % self.length
        self.codes[row] = torch.cat([self.codes[row][:, :3], torch.ones_like(self.codes[row][:, 3:])], -1)

    def steps(self, places: Tensor) -> tuple[Transition, Tensor]:
        """The steps at these places, `[batch]`, and their numbers."""
        codes, numbers = (ring.flatten(0, 1)[places] for ring in (self.codes, self.numbers))
        action, next_action, terminated, truncated = codes.unbind(-1)
        obs, next_obs = (self._observations(places, first) for first in (0, 1))
        step = Transition(obs, action, numbers[:, 0], next_obs, next_action, terminated > 0, truncated > 0)
        return step, numbers[:, 1:]

    def spread(self, count: int) -> Transition:
        """So many stored steps, evenly spaced."""
        stored = self.count.clamp(1, self.length)
        chosen = (2 * torch.arange(count) + 1) * len(self.codes) * stored // (2 * count)
        return self.steps(chosen // stored * self.length + chosen % stored)[0]

    def ring_ends(self) -> dict[str, tuple[Tensor, int]]:
        """For each ring, how many rows each copy has written, and how many of the last may still change."""
        return dict.fromkeys(("frames", "codes", "numbers"), (self.count.expand(len(self.codes)), 1))

    def _observations(self, places: Tensor, first: int) -> Tensor:
        depth = self.frames.shape[2]
        frames = rows(
            self.frames.flatten(0, 2), places[:, None] * depth + torch.arange(first, first + depth - 1)
        )
        return frames.reshape(len(places), *self.obs_shape)
