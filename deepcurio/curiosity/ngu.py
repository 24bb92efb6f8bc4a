from typing import Annotated, ClassVar

import torch
from pydantic import Field
from torch import Tensor

from deepcurio import options
from deepcurio.curiosity.base import CuriosityModule
from deepcurio.curiosity.episode import Memory, compute_default_memory
from deepcurio.networks.hash_table import Bounded
from deepcurio.options import Count, NonNegative, Positive
from deepcurio.state import Kind
from deepcurio.transition import Signals, Task, Transition

FLOOR = 0.001
"""c."""


class NGU(CuriosityModule, Bounded):
    """Never Give Up's episodic reward: 1/(√ΣK + c), over the episode's nearest states. Badia et al. 2020.

    K = ε/(max(d²/⟨d²⟩ − ξ, 0) + ε), with ⟨d²⟩ the mean over all neighbours so far.
    """

    name = "ngu"
    option = "memory"
    needs = frozenset({"features", "features_before"})
    default_predictor: ClassVar = {
        "name": "forward_model",
        "features": "inverse",
        "inverse_share": 1,
        "feature_size": 32,
    }
    state_kinds: ClassVar[dict[str, Kind]] = dict.fromkeys(("memory", "length"), "episodic")
    memory: Tensor
    length: Tensor
    sums: Tensor
    """Σd² and Σ1."""

    class Options(options.Options):
        neighbours: Annotated[Count, Field(le=50)] = 10
        """k: how many of the nearest states count."""
        memory: Memory = None
        """Steps kept per episode, beyond which the oldest is evicted. `null` is as for `count`."""
        kernel_width: Positive = 1e-4
        """ε."""
        cluster_distance: NonNegative = 0.008
        """ξ: states that are nearer than this count as the same."""

    def __init__(self, options: Options, task: Task, components: int) -> None:
        super().__init__(options, task, components)
        self.options = options
        size = options.memory or compute_default_memory(task)
        self.register_buffer("memory", torch.zeros(task.copies, size, components))
        self.register_buffer("length", torch.zeros(task.copies, dtype=torch.int64))
        self.register_buffer("sums", torch.zeros(2, dtype=torch.float64))

    def begin(self) -> None:
        self.length.zero_()

    def share_used(self) -> Tensor:
        return (self.length.double() / self.memory.shape[1]).clamp(max=1)

    def note(self, step: Transition, signals: Signals) -> Tensor:
        options, size = self.options, self.memory.shape[1]
        self.memory[torch.arange(len(self.length)), self.length % size] = signals["features_before"]
        squares = (self.memory - signals["features"][:, None]).square().sum(-1)
        squares = torch.where(torch.arange(size) <= self.length[:, None], squares, torch.inf)
        nearest = squares.topk(min(options.neighbours, size), largest=False).values
        self.length.copy_(torch.where(step.terminated | step.truncated, 0, self.length + 1))

        known = nearest < torch.inf
        self.sums.add_(torch.stack([torch.where(known, nearest, 0).sum().double(), known.sum().double()]))
        usual = (self.sums[0] / self.sums[1]).to(nearest.dtype).clamp(min=1e-30)
        apart = (nearest / usual - options.cluster_distance).clamp(min=0)
        return 1 / ((options.kernel_width / (apart + options.kernel_width)).sum(-1).sqrt() + FLOOR)
