from typing import ClassVar

import torch
from torch import Tensor

from deepcurio import options
from deepcurio.curiosity.base import CuriosityModule
from deepcurio.options import Positive
from deepcurio.state import Kind
from deepcurio.transition import Signals, Task, Transition


class E3B(CuriosityModule):
    """φ(s′)ᵀC⁻¹φ(s′), with C = λI + Σφφᵀ over the episode's earlier states. Henaff et al. 2022."""

    name = "e3b"
    needs = frozenset({"features", "features_before"})
    default_predictor: ClassVar = {
        "name": "forward_model",
        "features": "inverse",
        "inverse_share": 1,
        "feature_norm": True,
    }
    state_kinds: ClassVar[dict[str, Kind]] = dict.fromkeys(("inverse", "fresh"), "episodic")
    inverse: Tensor
    fresh: Tensor

    class Options(options.Options):
        ridge: Positive = 0.1
        """λ."""

    def __init__(self, options: Options, task: Task, components: int) -> None:
        super().__init__(options, task, components)
        self.ridge = options.ridge
        # In float32 the updates cancel so badly that C⁻¹ soon has negative eigenvalues.
        self.register_buffer("inverse", torch.zeros(task.copies, components, components, dtype=torch.float64))
        self.register_buffer("fresh", torch.ones(task.copies, dtype=torch.bool))

    def begin(self) -> None:
        self.fresh.fill_(True)

    def note(self, step: Transition, signals: Signals) -> Tensor:
        left, reached = signals["features_before"].double(), signals["features"].double()
        start = torch.eye(left.shape[-1], dtype=left.dtype) / self.ridge
        inverse = torch.where(self.fresh[:, None, None], start, self.inverse)
        u = (inverse * left[:, None]).sum(-1)  # Sherman and Morrison's update, for s joining C.
        inverse = inverse - u[:, :, None] * u[:, None] / (1 + (u * left).sum(-1))[:, None, None]
        self.inverse.copy_(inverse)
        self.fresh.copy_(step.terminated | step.truncated)
        return ((inverse * reached[:, None]).sum(-1) * reached).sum(-1).to(step.reward.dtype)
