from torch import Tensor

from deepcurio.curiosity.base import CuriosityModule
from deepcurio.transition import Signals, Transition


class Disagreement(CuriosityModule):
    """The variance of an ensemble's predictions. On noise they come to agree. Pathak et al. 2019."""

    name = "disagreement"
    needs = frozenset({"spread"})
    default_predictor = "ensemble"

    def forward(self, step: Transition, signals: Signals, note: Tensor) -> Tensor:
        return signals["spread"]
