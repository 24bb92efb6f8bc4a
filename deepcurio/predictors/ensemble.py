"""Several world models that differ in their first weights, and in the samples that each leaves out."""

from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn

from deepcurio.draws import Draws
from deepcurio.networks.heads import ActionConditioned
from deepcurio.options import Count, Share
from deepcurio.predictors.forward_model import ForwardModel
from deepcurio.transition import Signals, Task


class Ensemble(ForwardModel):
    """The error of the models' mean prediction, and their variance. Pathak et al. 2019."""

    name = "ensemble"
    supplies = ForwardModel.supplies | {"spread"}
    foresees = frozenset({"spread"})
    model: Any

    class Options(ForwardModel.Options):
        members: Annotated[Count, Field(ge=2, le=100)] = 5
        """How many models there are."""
        zero_output: bool = False
        """Models that all began at zero would begin in agreement."""
        drop: Annotated[Share, Field(lt=1)] = 0.2
        """The chance that a model leaves a sample out of an update. Each draws for itself."""

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        self.drop, self.draws = options.drop, Draws()

    def foresee(self, obs: Tensor) -> Signals:
        inputs = obs if self.sees_all else self.features(obs)
        return {"spread": _variance(torch.stack([member.every_action(inputs) for member in self.model]))}

    def _built(self, task: Task, options: Any) -> nn.Module:
        members = [ActionConditioned(task, self.components, options) for _ in range(options.members)]
        return nn.ModuleList(members)

    def _judged(self, outcome: Tensor, inputs: Tensor, action: Tensor) -> Signals:
        predictions = self._dropped(torch.stack([member(inputs, action) for member in self.model]))
        return {"error": outcome - predictions.mean(0), "spread": _variance(predictions)}

    def _dropped(self, predictions: Tensor) -> Tensor:
        """Dropout on the gradient of `[members, batch, components]`. The values, which are scored, stay."""
        if not predictions.requires_grad:
            return predictions
        kept = self.draws.uniform(*predictions.shape[:2], 1) >= self.drop
        fixed = predictions.detach()
        return fixed + (predictions - fixed) * kept / (1 - self.drop)

    def _model_loss(self, signals: Signals) -> Tensor:
        """The members' mean squared error, as the mean's squared error plus their variance."""
        return super()._model_loss(signals) + signals["spread"].mean() / 2


def _variance(predictions: Tensor) -> Tensor:
    """Over the members, and then averaged over the components."""
    return (predictions - predictions.mean(0)).square().mean(0).mean(-1)
