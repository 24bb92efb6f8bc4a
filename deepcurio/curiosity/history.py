"""Statistics over a seed's stream of steps, kept apart for each context.

A step brings a value from every copy of the environment. Both classes give exactly what feeding those
values one at a time, in the order of the copies, would give.
"""

from typing import Literal

import torch
from torch import Tensor, nn

from deepcurio.networks.layers import one_hot
from deepcurio.transition import Task

Context = Literal["shared", "action"]


def _contexts(task: Task, context: Context) -> int:
    """Vectors of actions cannot be told apart one by one, and share a context."""
    return task.actions if context == "action" and not task.action_vector else 1


def _members(action: Tensor, contexts: int) -> tuple[Tensor, Tensor, Tensor]:
    """Each copy's context, its turn there (from 1), and whether it belongs, as `[contexts, copies]`."""
    context = action if contexts > 1 else torch.zeros(len(action), dtype=torch.int64)
    turn = (context[:, None] == context).tril().sum(-1)
    return context, turn, one_hot(context, contexts).T


class Window(nn.Module):
    """The last `length` values."""

    values: Tensor
    count: Tensor

    def __init__(self, task: Task, context: Context | int, length: int) -> None:
        """A number of contexts stands for ones that the caller tells apart, in place of the action."""
        super().__init__()
        contexts = context if isinstance(context, int) else _contexts(task, context)
        self.register_buffer("values", torch.zeros(contexts, length))
        self.register_buffer("count", torch.zeros(contexts, dtype=torch.int64))

    def push(self, action: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """Each copy's window `[copies, length]`, its own value last, and how many values there have been."""
        contexts, length = self.values.shape
        context, turn, belongs = _members(action, contexts)
        placed = belongs[:, :, None] & one_hot(turn - 1, len(action))
        extended = torch.cat([self.values, torch.where(placed, value[:, None], 0).sum(1)], -1)
        span = torch.arange(length)
        window, count = extended[context[:, None], turn[:, None] + span], self.count[context] + turn
        self.values.copy_(extended.gather(1, belongs.sum(-1, keepdim=True) + span))
        self.count.add_(belongs.sum(-1))
        return window, count

    def inherit(self, parent: Tensor, child: Tensor) -> None:
        """Copy one context's history to another. Both are masks, which may be empty."""
        self.values.copy_(torch.where(child[:, None], (parent[:, None] * self.values).sum(0), self.values))
        self.count.copy_(torch.where(child, (parent * self.count).sum(), self.count))


class MovingAverage(nn.Module):
    """An exponential average with a time constant of `horizon` values, free of bias from its zero start."""

    sums: Tensor

    def __init__(self, task: Task, context: Context, horizon: float, components: int) -> None:
        super().__init__()
        self.decay = 1 - 1 / horizon
        self.register_buffer("sums", torch.zeros(_contexts(task, context), components + 1))

    def push(self, action: Tensor, value: Tensor) -> Tensor:
        """The average as each copy's value, `[copies, components]`, joins it."""
        context, turn, belongs = _members(action, len(self.sums))
        value = torch.cat([value, torch.ones_like(value[:, :1])], -1)  # The last column sums the weights.

        def after(sums: Tensor, turns: Tensor, members: Tensor) -> Tensor:
            age = (turns[:, None] - turn).to(value.dtype)
            weights = torch.where(members & (age >= 0), self.decay**age, 0)
            return self.decay ** turns[:, None].to(value.dtype) * sums + (weights[..., None] * value).sum(1)

        sums = after(self.sums[context], turn, belongs[context])
        self.sums.copy_(after(self.sums, belongs.sum(-1), belongs))
        return sums[:, :-1] / sums[:, -1:]
