"""Reward centering: neither a reward's offset nor the value's initial level decides what the agent does.

`RewardFloor` gives the reward an origin that moves with any constant added to it. `ValueOffset` then
subtracts the mean value, as potential-based shaping (Ng et al. 1999), which keeps the optimal policy. Without
terminations, the two together subtract the mean reward, as in Naik et al. 2024.
"""

import torch
from torch import Tensor, nn

from deepcurio.curiosity.history import MovingAverage
from deepcurio.transition import Task, Transition

HORIZON = 1000
"""The time constant of the running statistics, in environment steps."""
FLOOR_DEVIATIONS = 2.0
MIN_DISCOUNT_RATE = 1e-3
"""Bounds the value offset at 1,000 mean rewards, where γ is 1 and episodes do not terminate."""


class RewardFloor(nn.Module):
    """The lowest reward so far, or the mean minus `FLOOR_DEVIATIONS` standard deviations if that is higher.

    A terminal state is worth a reward at the floor forever, so ending an episode gains nothing.
    """

    value: Tensor
    minimum: Tensor
    maximum: Tensor

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.mean = MovingAverage(task, "shared", HORIZON, 1)
        self.variance = MovingAverage(task, "shared", HORIZON, 1)
        largest = torch.finfo(torch.float32).max
        for name, initial in {"value": 0.0, "minimum": largest, "maximum": -largest}.items():
            self.register_buffer(name, torch.tensor(initial))

    def update(self, step: Transition, reward: Tensor) -> None:
        """`reward` is `[num_envs]`."""
        mean = self.mean.push(step.action, reward[:, None])[-1, 0]
        variance = self.variance.push(step.action, (reward - mean).square()[:, None])[-1, 0]
        self.minimum.copy_(self.minimum.minimum(reward.min()))
        self.maximum.copy_(self.maximum.maximum(reward.max()))
        # The upper bound makes the floor of a constant reward exact, whatever the rounding of the mean.
        self.value.copy_((mean - FLOOR_DEVIATIONS * variance.sqrt()).clamp(self.minimum, self.maximum))


class ValueOffset(nn.Module):
    """The constant b = r̄ / (1 − γ(1 − p)), from the mean reward r̄ and the termination rate p per step."""

    means: Tensor

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.average = MovingAverage(task, "shared", HORIZON, 2)
        self.register_buffer("means", torch.zeros(2))

    def update(self, step: Transition, reward: Tensor) -> None:
        """`reward` is the scaled reward, `[num_envs]`."""
        values = torch.stack([reward, step.terminated.to(reward.dtype)], -1)
        self.means.copy_(self.average.push(step.action, values)[-1])

    def forward(self, terminated: Tensor, gamma: float, episodic: bool) -> Tensor:
        """The shaping reward γ·b·(1 − terminated) − b, `[batch]`, which lowers every action value by b.

        Unless the value is `episodic`, it bootstraps through terminations, and the result is −r̄.
        """
        mean_reward, termination_rate = self.means.unbind()
        if not episodic:
            return -mean_reward.expand(terminated.shape)
        offset = mean_reward / (1 - gamma * (1 - termination_rate)).clamp(min=MIN_DISCOUNT_RATE)
        return torch.where(terminated, -offset, (gamma - 1) * offset)
