from torch import Tensor

from deepcurio.curiosity.base import CuriosityModule
from deepcurio.transition import Signals, Transition


class RE3(CuriosityModule):
    """ln(1 + d), with d the distance to the k-th nearest neighbour in random features. Seo et al. 2021."""

    name = "re3"
    needs = frozenset({"neighbour_distance"})
    default_predictor = "neighbours"

    def forward(self, step: Transition, signals: Signals, note: Tensor) -> Tensor:
        return signals["neighbour_distance"].log1p()
