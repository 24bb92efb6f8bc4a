"""The domain's action value, in SARSA form."""

from typing import Literal

import torch
from torch import Tensor

from deepcurio.networks.heads import action_values, perceptron, value_taken
from deepcurio.options import Share
from deepcurio.predictors.base import Predictor, PredictorOptions
from deepcurio.transition import Logs, Signals, Task, Transition


class Value(Predictor):
    """δ = r + γ·Q(s′, a′) − Q(s, a), with a′ the action really chosen. Ady and Pilarski 2017, Eq. 1."""

    name = "value"
    supplies = frozenset({"error", "scalar_error", "prediction"})

    class Options(PredictorOptions):
        gamma: Share = 0.9
        """The discount of the predicted value."""
        bootstrap: Literal["chosen", "expected"] = "chosen"
        """`expected` needs no a′: in place of Q(s′, a′) it takes V(s′), the policy's mean of Q."""

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__()
        self.gamma, self.q = options.gamma, action_values(task, options)
        self.v = perceptron(task, 1, options) if options.bootstrap == "expected" and options.gamma else None

    def forward(self, step: Transition) -> Signals:
        prediction, following = value_taken(self.q, step.obs, step.action), self._following(step).detach()
        delta = step.reward + self.gamma * torch.where(step.terminated, 0, following) - prediction
        signals = {"error": delta[:, None], "scalar_error": delta, "prediction": prediction}
        return signals | ({"advantage": prediction.detach() - self.v(step.obs)[:, 0]} if self.v else {})

    def loss(self, signals: Signals) -> Tensor:
        return sum(self.loss_parts(signals).values(), super().loss(signals))

    def loss_parts(self, signals: Signals) -> Logs:
        return {"state_value": signals["advantage"].square().mean() / 2} if self.v else {}

    def _following(self, step: Transition) -> Tensor:
        if self.v:
            return self.v(step.next_obs)[:, 0]
        return value_taken(self.q, step.next_obs, step.next_action) if self.gamma else torch.zeros(())
