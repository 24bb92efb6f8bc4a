"""A goal-conditioned learner that learns about all goals from every step. Kaelbling 1993."""

import torch
from pydantic import Field
from torch import Tensor

from deepcurio.networks.heads import perceptron, taken
from deepcurio.networks.perception import Perception, PerceptionOptions
from deepcurio.options import Number, Share
from deepcurio.predictors.base import Predictor, PredictorOptions
from deepcurio.transition import Signals, Task, Transition


class GoalValues(Predictor):
    """Q(s, a, g) by Q-learning, where reaching g pays 1 and ends. The error is each goal's δ.

    A goal is a region of the observations: those in which one feature is beyond one level. On one-hot
    features, that is being in a state, a row or a column.
    """

    name = "goal_values"
    supplies = frozenset({"error", "reached", "goal_values"})
    foresees = frozenset({"goal_values"})
    needs_discrete_actions = True
    levels: Tensor

    class Options(PerceptionOptions, PredictorOptions):
        gamma: Share = 0.9
        """The discount on the way to a goal."""
        levels: tuple[Number, ...] = Field(default=(0.5,), min_length=1)
        """Each makes a goal of each feature: to be above it, or below it if it is negative."""

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__()
        self.perception, self.gamma = Perception(options, task), options.gamma
        self.components = len(options.levels) * self.perception.size
        self.q = perceptron(task, task.actions * self.components, options)
        self.register_buffer("levels", torch.tensor(options.levels)[:, None])

    def note(self, step: Transition) -> None:
        self.perception.note(step)

    def forward(self, step: Transition) -> Signals:
        x = self.perception(step.next_obs)[:, None]
        reached = torch.where(self.levels < 0, x < self.levels, x > self.levels).flatten(1)
        now, following = (self.foresee(obs)["goal_values"] for obs in (step.obs, step.next_obs))
        onward = torch.where(step.terminated[:, None], 0, self.gamma * following.detach().amax(1).clamp(0, 1))
        values = taken(now, step.action)
        return {"error": torch.where(reached, 1, onward) - values, "reached": reached, "goal_values": values}

    def foresee(self, obs: Tensor) -> Signals:
        return {"goal_values": self.q(obs).unflatten(-1, (-1, self.components))}
