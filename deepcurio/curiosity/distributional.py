"""Rewards from the probability P of what happened. Siddique et al. 2017. Their C is the term's `weight`."""

from torch import Tensor

from deepcurio.curiosity.base import CuriosityModule
from deepcurio.transition import Signals, Transition


class Uncertainty(CuriosityModule):
    """1 − P. Eq. 3."""

    name = "uncertainty"
    needs = frozenset({"probability"})
    default_predictor = "event_model"

    def forward(self, step: Transition, signals: Signals, note: Tensor) -> Tensor:
        return 1 - signals["probability"]


class InformationGain(CuriosityModule):
    """Hₜ − Hₜ₊₁, the fall in the entropy of the model. Eq. 4. A rare event raises it, and so repels."""

    name = "information_gain"
    needs = frozenset({"entropy", "previous_entropy"})
    default_predictor = "event_model"

    def forward(self, step: Transition, signals: Signals, note: Tensor) -> Tensor:
        return (signals["previous_entropy"] - signals["entropy"]).to(step.reward.dtype)


class Surprise(CuriosityModule):
    """(1 − P) / P. Eq. 5."""

    name = "surprise"
    needs = frozenset({"probability"})
    default_predictor = "event_model"

    def forward(self, step: Transition, signals: Signals, note: Tensor) -> Tensor:
        return (1 - signals["probability"]) / signals["probability"]


class Familiarity(CuriosityModule):
    """P. Eq. 6. It keeps the agent where it has been."""

    name = "familiarity"
    needs = frozenset({"probability"})
    default_predictor = "event_model"

    def forward(self, step: Transition, signals: Signals, note: Tensor) -> Tensor:
        return signals["probability"]
