"""Random network distillation: the error is large where the predictor has seen little. Burda et al. 2019."""

from typing import Literal

import torch
from torch import Tensor, nn

from deepcurio.networks.heads import perceptron, taken
from deepcurio.networks.random_features import RandomFeatures
from deepcurio.networks.whitening import Whitening
from deepcurio.options import Count
from deepcurio.predictors.base import Predictor, PredictorOptions
from deepcurio.transition import Signals, Task, Transition


class DistillationOptions(PredictorOptions):
    feature_size: Count = 32
    """How many random features are predicted; for pairs, for each action."""
    whiten: bool = True
    """Both networks see only the newest frame, with each number standardised and clipped at ±5."""


class _Imitation(nn.Module):
    """A frozen random network φ with `size` outputs, and a network f that learns to imitate it."""

    def __init__(self, options: DistillationOptions, task: Task, size: int) -> None:
        super().__init__()
        self.components = options.feature_size
        self.inputs = Whitening(task) if options.whiten else nn.Identity()
        seen = self.inputs.task if isinstance(self.inputs, Whitening) else task
        self.target, self.model = RandomFeatures(seen, size, options), perceptron(seen, size, options)

    def note(self, step: Transition) -> None:
        if isinstance(self.inputs, Whitening):
            self.inputs.note(torch.cat([step.obs, step.next_obs]))
        self.target.note(self.inputs(step.obs), self.inputs(step.next_obs))

    def _error(self, obs: Tensor) -> Tensor:
        seen = self.inputs(obs)
        return self.target(seen) - self.model(seen)


class StateDistillation(_Imitation, Predictor):
    """error = φ(s′) − f(s′), with φ a frozen random network."""

    name = "distillation"
    supplies = frozenset({"error", "error_before", "novelty"})

    class Options(DistillationOptions):
        mode: Literal["state"] = "state"

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task, options.feature_size)

    def forward(self, step: Transition) -> Signals:
        before, after = self._error(step.obs), self._error(step.next_obs)
        return {"error": after, "error_before": before, "novelty": after.square().mean(-1).sqrt()}


class PairDistillation(_Imitation, Predictor):
    """error = φ(s, a) − f(s, a). It needs no outcome, so it can judge an action that was never tried."""

    name = "distillation"
    foresees = frozenset({"error"})
    needs_discrete_actions = True

    class Options(DistillationOptions):
        mode: Literal["pair"] = "pair"

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task, task.actions * options.feature_size)

    def forward(self, step: Transition) -> Signals:
        return {"error": taken(self.foresee(step.obs)["error"], step.action)}

    def foresee(self, obs: Tensor) -> Signals:
        return {"error": self._error(obs).unflatten(-1, (-1, self.components))}
