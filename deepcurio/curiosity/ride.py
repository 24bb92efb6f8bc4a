from typing import ClassVar

from torch import Tensor

from deepcurio.curiosity.base import CuriosityModule
from deepcurio.curiosity.episode import VisitOptions, Visits
from deepcurio.transition import Signals, Task, Transition


class RIDE(CuriosityModule):
    """‖φ(s′) − φ(s)‖ / √N, with N the visits to s′ in this episode. Raileanu and Rocktäschel 2020."""

    name = "ride"
    needs = frozenset({"features", "features_before"})
    default_predictor: ClassVar = {"name": "forward_model", "features": "inverse"}
    Options = VisitOptions

    def __init__(self, options: VisitOptions, task: Task, components: int) -> None:
        super().__init__(options, task, components)
        self.visits = Visits(options, task)

    def begin(self) -> None:
        self.visits.begin()

    def note(self, step: Transition, signals: Signals) -> Tensor:
        return self.visits.push(step).rsqrt()

    def forward(self, step: Transition, signals: Signals, note: Tensor) -> Tensor:
        return note * (signals["features"] - signals["features_before"]).norm(dim=-1)
