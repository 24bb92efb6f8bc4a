from torch import Tensor

from deepcurio.curiosity.base import CuriosityModule
from deepcurio.transition import Signals, Transition


class CompressionProgress(CuriosityModule):
    """The model's loss on a step before its latest update, minus that after. Schmidhuber 2010."""

    name = "compression_progress"
    needs = frozenset({"loss", "previous_loss"})
    default_predictor = "forward_model"

    def forward(self, step: Transition, signals: Signals, note: Tensor) -> Tensor:
        return signals["previous_loss"] - signals["loss"]
