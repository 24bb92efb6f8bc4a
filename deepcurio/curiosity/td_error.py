from torch import Tensor

from deepcurio.curiosity.base import CuriosityModule
from deepcurio.transition import Signals, Transition


class TDError(CuriosityModule):
    """δ with its sign: better than expected attracts, worse repels. Ady and Pilarski 2017, method (b)."""

    name = "td_error"
    needs = frozenset({"scalar_error"})

    def forward(self, step: Transition, signals: Signals, note: Tensor) -> Tensor:
        return signals["scalar_error"]
