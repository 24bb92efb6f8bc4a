"""Which curiosity module runs on which predictor."""

from itertools import chain
from typing import NamedTuple

from deepcurio import registry
from deepcurio.curiosity import CuriosityModule
from deepcurio.predictors import Predictor

FROM_THE_LEARNER = {
    "lagged_error": "error",
    "weight_change": "error",
    "loss": None,
    "previous_loss": None,
    "previous_entropy": "entropy",
}
"""What `SignalSource` adds to a trained predictor's signals, and which of those it needs for that."""


class Pairing(NamedTuple):
    module: type[CuriosityModule]
    predictor: type[Predictor]

    @property
    def missing(self) -> frozenset[str]:
        """The signals that the module needs, and neither the predictor nor its learner supplies."""
        supplies = self.predictor.supplies
        added = {name for name, source in FROM_THE_LEARNER.items() if source is None or source in supplies}
        return self.module.needs - supplies - (added if self.predictor.trained else set())

    @property
    def looks_ahead(self) -> bool:
        """Whether it can score an action before it is taken."""
        ordered = self.module.note is not CuriosityModule.note
        return not ordered and frozenset() < self.module.needs <= self.predictor.foresees


def pairings(modules: list[type[CuriosityModule]] | None = None) -> list[Pairing]:
    """All that run on a shipped predictor. A module that reads no signal is listed only with `none`."""
    return [
        pairing
        for module in modules or chain(*registry.shipped(CuriosityModule).values())
        for predictor in chain(*registry.shipped(Predictor).values())
        if not (pairing := Pairing(module, predictor)).missing and (module.needs or not predictor.supplies)
    ]
