"""Rewards that are a function of a detector's score."""

from typing import Self

from pydantic import model_validator
from torch import Tensor

from deepcurio import options
from deepcurio.curiosity.base import CuriosityModule
from deepcurio.errors import ConfigError
from deepcurio.options import NonNegative, Positive
from deepcurio.transition import Signals, Task, Transition


class Novelty(CuriosityModule):
    """The detector's score, or whether it is above a threshold."""

    name = "novelty"
    needs = frozenset({"novelty"})
    default_predictor = "gaussian"

    class Options(options.Options):
        threshold: NonNegative | None = None
        """Pay 1 for a higher score, and else nothing. `null` pays the score."""

    def __init__(self, options: Options, task: Task, components: int) -> None:
        super().__init__(options, task, components)
        self.threshold = options.threshold

    def forward(self, step: Transition, signals: Signals, note: Tensor) -> Tensor:
        score = signals["novelty"]
        return score if self.threshold is None else (score > self.threshold).to(score.dtype)


class Wundt(CuriosityModule):
    """R·σ(ρ₊(n − n₊)) − P·σ(ρ₋(n − n₋)): most for middling novelty n. Saunders and Gero 2001."""

    name = "wundt"
    needs = frozenset({"novelty"})
    default_predictor = "gwr"

    class Options(options.Options):
        reward: NonNegative = 1.0
        """R."""
        reward_from: NonNegative = 0.4
        """n₊, in the detector's units."""
        reward_slope: Positive = 10.0
        """ρ₊."""
        punishment: NonNegative = 1.0
        """P."""
        punishment_from: NonNegative = 1.2
        """n₋, which must be above n₊."""
        punishment_slope: Positive = 10.0
        """ρ₋."""

        @model_validator(mode="after")
        def _check_order(self) -> Self:
            if self.punishment_from <= self.reward_from:
                raise ConfigError("punishment_from", "the curve has no peak. Raise it above `reward_from`.")
            return self

    def __init__(self, options: Options, task: Task, components: int) -> None:
        super().__init__(options, task, components)
        self.options = options

    def forward(self, step: Transition, signals: Signals, note: Tensor) -> Tensor:
        n, curve = signals["novelty"], self.options
        liking = curve.reward * (curve.reward_slope * (n - curve.reward_from)).sigmoid()
        return liking - curve.punishment * (curve.punishment_slope * (n - curve.punishment_from)).sigmoid()
