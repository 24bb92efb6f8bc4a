"""What each copy of the environment has seen in its present episode."""

from typing import Annotated, ClassVar

import torch
from gymnasium import spaces
from pydantic import Field
from torch import Tensor

from deepcurio.networks.hash_table import Bounded
from deepcurio.networks.hashing import HALF, Hash
from deepcurio.options import Count, Options, Positive
from deepcurio.state import Kind
from deepcurio.transition import Task, Transition

UNCHECKED = -1
MAX_MEMORY = 100_000
MEMORY_WITHOUT_LIMIT = 10_000

Memory = Annotated[Count, Field(le=MAX_MEMORY)] | None


def compute_default_memory(task: Task) -> int:
    """The number of observations in the longest episode, the first included."""
    return min(task.episode_limit + 1, MAX_MEMORY) if task.episode_limit else MEMORY_WITHOUT_LIMIT


class VisitOptions(Options):
    memory: Memory = None
    """Distinct observations counted per episode, beyond which the oldest is evicted. `null` fits the episode
    limit, up to 100,000, and is 10,000 without a limit."""
    resolution: Positive = 0.1
    """Real numbers that round to the same multiple of this are the same."""


class Visits(Bounded):
    """For each copy, a ring of the episode's different observations, `[copies, memory]`."""

    option = "memory"
    state_kinds: ClassVar[dict[str, Kind]] = dict.fromkeys(
        ("keys", "checks", "returns", "length"), "episodic"
    )
    keys: Tensor
    checks: Tensor
    """The two halves of each one's hash. An `UNCHECKED` entry is told by its key alone."""
    returns: Tensor
    """Its visits after the first."""
    length: Tensor

    def __init__(self, options: VisitOptions, task: Task) -> None:
        super().__init__()
        self.hash, self.memory = (
            Hash(task, options.resolution),
            options.memory or compute_default_memory(task),
        )
        if options.memory is None and isinstance(task.observations, spaces.Discrete):
            self.memory = min(self.memory, int(task.observations.n) ** task.frames + 1)
        for name, start in {"keys": 0, "checks": UNCHECKED, "returns": 0}.items():
            self.register_buffer(name, torch.full((task.copies, self.memory), start, dtype=torch.int32))
        self.register_buffer("length", torch.zeros(task.copies, dtype=torch.int64))

    def begin(self) -> None:
        self.length.zero_()

    def share_used(self) -> Tensor:
        return self.length.clamp(max=self.memory).double() / self.memory

    def push(self, step: Transition) -> Tensor:
        """How often the episode has been at s′, counting this time and its first observation."""
        length = self._count(*self._halves(step.obs))
        earlier = torch.where(self._matches(*self._halves(step.next_obs), length), 1 + self.returns, 0)
        self.length.copy_(torch.where(step.terminated | step.truncated, 0, length))
        return (1 + earlier.sum(-1, dtype=torch.int32)).to(step.reward.dtype)

    def _count(self, key: Tensor, check: Tensor) -> Tensor:
        """Count a visit. Returns the new length."""
        places = torch.arange(self.memory, dtype=torch.int32)
        found = torch.where(self._matches(key, check, self.length), places, -1).amax(-1)
        at = torch.arange(len(key)), torch.where(found >= 0, found, self.length % self.memory)
        self.keys[at], self.checks[at] = key, check
        self.returns[at] = torch.where(found >= 0, self.returns[at] + 1, 0)
        return self.length + (found < 0)

    def _halves(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        whole = self.hash(obs)
        return (whole % HALF).int(), (whole // HALF).int()

    def _matches(self, key: Tensor, check: Tensor, length: Tensor) -> Tensor:
        same = (self.keys == key[:, None]) & ((self.checks == check[:, None]) | (self.checks == UNCHECKED))
        return same & (torch.arange(self.memory, dtype=torch.int32) < length.int()[:, None])
