import torch
from torch import Tensor

from deepcurio.curiosity.base import CuriosityModule
from deepcurio.transition import Signals, Transition


class Constant(CuriosityModule):
    """1 at every step, which centering makes 0. With `center: false`, a control for a survival bonus."""

    name = "constant"
    needs = frozenset()
    default_predictor = "none"

    def forward(self, step: Transition, signals: Signals, note: Tensor) -> Tensor:
        return torch.ones_like(step.reward)
