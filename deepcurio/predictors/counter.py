"""Visit counts over the whole run, in a hash table. No network is involved: it is the reference."""

from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor

from deepcurio.networks.hash_table import Directory
from deepcurio.networks.hashing import HALF, Hash, add_at
from deepcurio.options import Count, Options, Positive
from deepcurio.predictors.base import Predictor
from deepcurio.transition import Signals, Task, Transition


class CounterOptions(Options):
    capacity: Annotated[Count, Field(le=2**26)] = 2**17
    """So many states, or pairs, are counted exactly. Each later one shares the count of an earlier one."""
    resolution: Positive = 0.1
    """Real numbers that round to the same multiple of this are the same."""


class StateCounter(Predictor):
    """How often s′ has been reached, this time included."""

    name = "counter"
    supplies = frozenset({"count"})
    trained = False
    counts: Tensor

    class Options(CounterOptions):
        mode: Literal["state"] = "state"

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__()
        self.hash = Hash(task, options.resolution)
        self.directory = Directory(options.capacity, task.copies, "capacity")
        self.register_buffer("counts", torch.zeros(options.capacity, dtype=torch.int32))

    def note(self, step: Transition) -> None:
        add_at(self.counts, self.directory.claim(*self._address(step.next_obs)))

    def forward(self, step: Transition) -> Signals:
        rows, known = self.directory(*self._address(step.next_obs))
        return {"count": (self.counts[rows] * known).to(step.reward.dtype)}

    def _address(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        keys = self.hash(obs)
        return keys, keys % HALF % len(self.counts)


class PairCounter(Predictor):
    """How often a has been taken in s, this time included."""

    name = "counter"
    supplies = foresees = frozenset({"count"})
    needs_discrete_actions = True
    trained = False
    counts: Tensor

    class Options(CounterOptions):
        mode: Literal["pair"] = "pair"

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__()
        self.hash, self.actions = Hash(task, options.resolution), task.actions
        self.directory = Directory(options.capacity, task.copies, "capacity")
        self.register_buffer("counts", torch.zeros(options.capacity, dtype=torch.int32))

    def note(self, step: Transition) -> None:
        add_at(self.counts, self.directory.claim(*self._address(step.obs, step.action[:, None])))

    def forward(self, step: Transition) -> Signals:
        return {"count": self._counts(step.obs, step.action[:, None])}

    def foresee(self, obs: Tensor) -> Signals:
        return {"count": self._counts(obs, torch.arange(self.actions)).view(len(obs), self.actions)}

    def _counts(self, obs: Tensor, actions: Tensor) -> Tensor:
        rows, known = self.directory(*self._address(obs, actions))
        return (self.counts[rows] * known).to(torch.get_default_dtype())

    def _address(self, obs: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        keys = self.hash(obs)[:, None]
        return (keys + actions * HALF).flatten(), ((keys % HALF + actions) % len(self.counts)).flatten()
