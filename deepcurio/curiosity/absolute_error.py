from torch import Tensor

from deepcurio.curiosity.base import CuriosityModule
from deepcurio.transition import Signals, Transition


class AbsoluteError(CuriosityModule):
    """|δ|, or the Euclidean length of an error vector. Ady and Pilarski 2017, method (a)."""

    name = "absolute_error"

    def forward(self, step: Transition, signals: Signals, note: Tensor) -> Tensor:
        return signals["error"].norm(dim=-1)
