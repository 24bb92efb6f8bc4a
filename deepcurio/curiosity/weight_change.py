from typing import ClassVar

from torch import Tensor

from deepcurio.curiosity.base import CuriosityModule
from deepcurio.transition import Signals, Transition


class WeightChange(CuriosityModule):
    """‖wₜ − wₜ₋₁‖₁: how far a step moves the predictor's weights. Linke et al. 2020.

    It tells learning from noise only if the learner lowers its step size on noise, as Autostep does.
    """

    name = "weight_change"
    needs = frozenset({"weight_change"})
    default_predictor: ClassVar = {
        "name": "value",
        "optimiser": "autostep",
        "learn_from": "stream",
        "learning_rate": 0.1,
        "max_grad_norm": None,
    }

    def note(self, step: Transition, signals: Signals) -> Tensor:
        return signals["weight_change"]
