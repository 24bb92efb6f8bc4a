"""The one step between a module's reward and the controller, the same for all modules."""

from typing import Literal

import torch
from torch import Tensor, nn

from deepcurio.curiosity.history import MovingAverage
from deepcurio.rewards.centering import HORIZON, RewardFloor
from deepcurio.transition import Task, Transition

Scale = Literal["peak", "running", "none"]


class Scaler(nn.Module):
    """Divides by the rewards' running root mean square, or by the largest that it has been.

    With `center`, rewards are measured from their floor. Under `peak`, a bonus can decay to 0.
    """

    size: Tensor

    def __init__(self, scale: Scale, center: bool, task: Task) -> None:
        super().__init__()
        self.scale = scale
        self.floor = RewardFloor(task) if center else None
        self.mean_square = MovingAverage(task, "shared", HORIZON, 1)
        self.register_buffer("size", torch.tensor(1.0 if scale == "none" else 0.0))

    def observe(self, step: Transition, reward: Tensor) -> None:
        if self.floor:
            self.floor.update(step, reward)
        if self.scale != "none":
            squares = self._subtract_floor(reward).square()
            running = self.mean_square.push(step.action, squares[:, None])[-1, 0].sqrt()
            self.size.copy_(running.maximum(self.size) if self.scale == "peak" else running)

    def forward(self, reward: Tensor) -> Tensor:
        return torch.where(self.size == 0, 0, self._subtract_floor(reward) / self.size)

    def _subtract_floor(self, reward: Tensor) -> Tensor:
        return reward - self.floor.value if self.floor else reward
