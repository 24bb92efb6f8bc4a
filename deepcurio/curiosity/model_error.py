from torch import Tensor

from deepcurio.curiosity.base import CuriosityModule
from deepcurio.transition import Signals, Transition


class ModelError(CuriosityModule):
    """The model's mean squared error. Schmidhuber 1991."""

    name = "model_error"
    default_predictor = "forward_model"

    def forward(self, step: Transition, signals: Signals, note: Tensor) -> Tensor:
        return signals["error"].square().mean(-1)
