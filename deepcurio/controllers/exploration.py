"""ε-greedy choice: its schedule, its random numbers and its rule."""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np
import torch
from torch import Tensor

from deepcurio.controllers.base import draws_key
from deepcurio.draws import Draws, uniforms_in_numpy
from deepcurio.options import Share, Whole
from deepcurio.schedule import Schedule

_DRAWS_PER_CHOICE = 3
_BLOCK = 20_000
"""About so many choices' draws are made at once in NumPy."""


class Epsilon(Schedule):
    """The chance of a random action: linear from `start` to `end`. A plain number is a constant."""

    start: Share = 1.0
    """The chance at step 0."""
    end: Share = 0.05
    """The chance from `steps` on."""
    steps: Whole = 10_000
    """The length of the ramp."""

    def choose(self, q: Tensor, step: Tensor, draws: Draws, copies: int) -> Tensor:
        """An action for each row of `q`, which holds one or more rows for every copy in turn."""
        numbers = draws.uniform(copies, _DRAWS_PER_CHOICE, dtype=torch.float64)
        return epsilon_greedy(q, numbers.repeat(len(q) // copies, 1), self.at(step.double()))

    def compute_probabilities(self, q: Tensor, step: Tensor, temperature: float = 0.0) -> Tensor:
        """The ε-mixture, `[batch, actions]`, of uniform actions and the argmax or softmax of `q`."""
        weights = (q / temperature).softmax(-1) if temperature else _mask_best_actions(q).to(q.dtype)
        epsilon = self.at(step.to(q.dtype))
        return (1 - epsilon) * weights / weights.sum(-1, keepdim=True) + epsilon / q.shape[-1]

    def for_tables(self, seeds: Sequence[int], first_step: int) -> Iterator[tuple[np.ndarray, float]]:
        """For each step, what `choose` uses with one copy: its draws as `[seeds, 1, 3]`, and ε."""
        keys, block = np.array([draws_key(seed) for seed in seeds]), max(1, _BLOCK // len(seeds))
        for start in count(first_step, block):
            steps = range(start, start + block)
            numbers = uniforms_in_numpy(keys, steps, _DRAWS_PER_CHOICE)
            yield from zip(numbers[:, :, None], map(self.at, steps), strict=True)

    def logged(self, step: int) -> dict[str, float]:
        return {"controller/epsilon": self.at(step)}


def _mask_best_actions(q: Tensor) -> Tensor:
    return ~(q < q.amax(-1, keepdim=True))  # Not `==`, which would leave a diverged seed no action.


def sample_actions(probabilities: Tensor, uniform: Tensor) -> Tensor:
    """Invert the cumulative distribution of `[batch, actions]` at the `[batch]` uniform samples."""
    return (probabilities.cumsum(-1)[:, :-1] <= uniform[:, None]).sum(-1)


def greedy(q: Tensor, tie: Tensor) -> Tensor:
    """The best of `[batch, actions]`. The uniform draw `tie` picks among equals."""
    best = _mask_best_actions(q)
    pick = (tie * best.sum(-1)).long()
    return (best.cumsum(-1) <= pick[:, None]).sum(-1)


def epsilon_greedy(q: Tensor, draws: Tensor, epsilon: Tensor | float) -> Tensor:
    """`draws` is uniform, `[batch, 3]`: whether to explore, which action then, and the tie-break."""
    explore, which, tie = draws.unbind(-1)
    return torch.where(explore < epsilon, (which * q.shape[-1]).long(), greedy(q, tie))
