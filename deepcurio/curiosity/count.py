"""Count-based bonuses, over the whole run or over the episode."""

from typing import Literal

import torch
from torch import Tensor

from deepcurio import options
from deepcurio.curiosity.base import CuriosityModule
from deepcurio.curiosity.episode import VisitOptions, Visits
from deepcurio.transition import Signals, Task, Transition


class LifelongCount(CuriosityModule):
    """1/√N, with N the visits in the whole run. Strehl and Littman 2008.

    Look-ahead also meets N = 0, which pays 2.
    """

    name = "count"
    needs = frozenset({"count"})
    default_predictor = "counter"

    class Options(options.Options):
        mode: Literal["lifelong"] = "lifelong"

    def forward(self, step: Transition, signals: Signals, note: Tensor) -> Tensor:
        return signals["count"].clamp(min=1 / 4).rsqrt()


class EpisodicCount(CuriosityModule):
    """1/√N, with N the visits to s′ in this episode."""

    name = "count"
    needs = frozenset()
    default_predictor = "none"

    class Options(VisitOptions):
        mode: Literal["episodic"] = "episodic"
        first_visit: bool = False
        """Pay 1 for the first visit and nothing for the others."""

    def __init__(self, options: Options, task: Task, components: int) -> None:
        super().__init__(options, task, components)
        self.visits, self.first_visit = Visits(options, task), options.first_visit

    def begin(self) -> None:
        self.visits.begin()

    def note(self, step: Transition, signals: Signals) -> Tensor:
        visits = self.visits.push(step)
        return torch.where(visits == 1, visits, 0) if self.first_visit else visits.rsqrt()
