from torch import Tensor

from deepcurio.curiosity.base import CuriosityModule
from deepcurio.curiosity.episode import VisitOptions, Visits
from deepcurio.options import NonNegative
from deepcurio.transition import Signals, Task, Transition


class NovelD(CuriosityModule):
    """max(n(s′) − α·n(s), 0) on the episode's first visit to s′. Zhang et al. 2021.

    The novelty n is the length of the error, not its square. Visits are those of the observation, where the
    authors' code counts MiniGrid's full grid, which the agent cannot see.
    """

    name = "noveld"
    needs = frozenset({"error", "error_before"})
    default_predictor = "distillation"

    class Options(VisitOptions):
        alpha: NonNegative = 0.5
        """α: how much of the novelty that is left behind counts against the step."""

    def __init__(self, options: Options, task: Task, components: int) -> None:
        super().__init__(options, task, components)
        self.visits, self.alpha = Visits(options, task), options.alpha

    def begin(self) -> None:
        self.visits.begin()

    def note(self, step: Transition, signals: Signals) -> Tensor:
        return (self.visits.push(step) == 1).to(step.reward.dtype)

    def forward(self, step: Transition, signals: Signals, note: Tensor) -> Tensor:
        gain = signals["error"].norm(dim=-1) - self.alpha * signals["error_before"].norm(dim=-1)
        return note * gain.clamp(min=0)
