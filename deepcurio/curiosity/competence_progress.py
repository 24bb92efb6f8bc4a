from typing import Annotated, ClassVar

import torch
from pydantic import Field
from torch import Tensor

from deepcurio import options
from deepcurio.curiosity.base import CuriosityModule
from deepcurio.curiosity.history import Window
from deepcurio.draws import Draws
from deepcurio.networks.heads import taken
from deepcurio.options import Count, Share
from deepcurio.state import Kind
from deepcurio.transition import Signals, Task, Transition


class CompetenceProgress(CuriosityModule):
    """Pursues the goals whose rate of success has lately changed most. Baranes and Oudeyer 2013.

    Its reward, that change as an attempt ends, serves to choose goals. The goal's value picks the actions.
    """

    name = "competence_progress"
    needs = frozenset({"reached", "goal_values"})
    default_predictor = "goal_values"
    steers = True
    state_kinds: ClassVar[dict[str, Kind]] = dict.fromkeys(("goal", "spent"), "episodic")
    goal: Tensor
    spent: Tensor

    class Options(options.Options):
        window: Annotated[Count, Field(le=1000)] = 5
        """Attempts in each half of a goal's window. It begins full of failures."""
        patience: Count = 30
        """An attempt fails after so many steps of its copy, or when the episode ends."""
        random_goals: Share = 0.2
        """The share of goals that is drawn evenly. The others are drawn in proportion to their progress."""

    def __init__(self, options: Options, task: Task, components: int) -> None:
        super().__init__(options, task, components)
        self.options, self.goals = options, components
        self.successes = Window(
            task, components + 1, 2 * options.window
        )  # The last takes unfinished attempts.
        self.register_buffer("goal", torch.randint(components, (task.copies,)))
        self.register_buffer("spent", torch.zeros(task.copies, dtype=torch.int64))
        self.draws = Draws()

    def begin(self) -> None:
        self.spent.zero_()

    def steer(self, signals: Signals) -> Tensor:
        return taken(signals["goal_values"].mT, self.goal)

    def readings(self, step: Transition, signals: Signals) -> Signals:
        success, ended = self._outcome(step, signals)
        named = {"goal": self.goal, "attempts": ended, "successes": success}
        return {name: x.to(step.reward.dtype) for name, x in named.items()}

    def note(self, step: Transition, signals: Signals) -> Tensor:
        success, ended = self._outcome(step, signals)
        windows, _ = self.successes.push(
            torch.where(ended, self.goal, self.goals), success.to(step.reward.dtype)
        )
        self.goal.copy_(torch.where(ended, self._new_goals(_progress(self.successes.values[:-1])), self.goal))
        self.spent.copy_(torch.where(ended, 0, self.spent + 1))
        return torch.where(ended, _progress(windows), 0)

    def _outcome(self, step: Transition, signals: Signals) -> tuple[Tensor, Tensor]:
        success = taken(signals["reached"], self.goal) > 0
        return success, success | (self.spent + 1 >= self.options.patience) | step.terminated | step.truncated

    def _new_goals(self, progress: Tensor) -> Tensor:
        even, total = 1 / self.goals, progress.sum()
        chances = torch.where(total > 0, progress / total, even)
        chances = chances + self.options.random_goals * (even - chances)
        return (chances.cumsum(0)[:-1] < self.draws.uniform(len(self.goal), 1)).sum(-1)


def _progress(windows: Tensor) -> Tensor:
    earlier, later = windows.chunk(2, -1)
    return (later.mean(-1) - earlier.mean(-1)).abs()
