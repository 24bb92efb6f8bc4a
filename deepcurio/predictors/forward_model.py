"""A world model: the features of the next observation from the present one and the action."""

from typing import Literal, Self

import numpy as np
import torch
from gymnasium import spaces
from pydantic import model_validator
from torch import Tensor, nn

from deepcurio.errors import ConfigError
from deepcurio.networks.actions import action_encoder
from deepcurio.networks.encoders import NamedEncoder
from deepcurio.networks.features import RawFeatures
from deepcurio.networks.heads import ActionConditioned, perceptron
from deepcurio.networks.random_features import RandomFeatures
from deepcurio.observations import is_picture, picture_size
from deepcurio.options import Count, Share
from deepcurio.predictors.base import Predictor, PredictorOptions
from deepcurio.transition import Logs, Signals, Task, Transition

IMAGE_SIDE = 17
"""From this side on, a picture's pixels are too many and too alike to be predicted by default."""


class ForwardModel(Predictor):
    """error = φ(s′) − f(s, a), with φ the observation itself, a frozen random network, or ICM's features.

    Where f reads φ(s), it is that plus a learned change, since most of a state carries over. Discrete states
    are predicted whole.
    """

    name = "forward_model"
    supplies = frozenset({"error", "features", "features_before"})

    class Options(PredictorOptions):
        features: Literal["auto", "raw", "random", "inverse"] = "auto"
        """What is predicted. `auto` takes `random` if there is a picture of 17×17 or more, and else `raw`."""
        feature_size: Count = 64
        """How many `random` or `inverse` features there are."""
        inputs: Literal["features", "observation"] = "features"
        """With `random` or `inverse`, predict the change of the features from them, or the next features
        from the whole observation."""
        inverse_share: Share = 0.8
        """With `inverse`, the share of the loss that is for naming the action (Pathak et al. 2017)."""
        forward_loss: Literal["sum", "mean"] = "sum"
        """With `inverse`, how the rest of the loss joins the squared errors of the features."""
        feature_norm: bool = False
        """With `inverse`, the features end in a layer norm. `e3b` sets it."""

        @model_validator(mode="after")
        def _check_feature_norm(self) -> Self:
            if self.feature_norm and self.features == "inverse" and self.feature_size < 3:
                cause = "a layer norm leaves nothing of so few features."
                raise ConfigError("feature_size", f"{cause} Take 3 or more, or turn `feature_norm` off.")
            return self

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__()
        sides = [min(picture_size(part.shape)[:2]) for part in task.parts.values() if is_picture(part)]
        automatic = "random" if max(sides, default=0) >= IMAGE_SIDE else "raw"
        self.kind = automatic if options.features == "auto" else options.features
        self.space, self.inverse_share = task.observations, options.inverse_share
        self.sees_all = self.kind == "raw" or options.inputs == "observation"
        self.features: nn.Module
        if self.kind == "raw":
            self.features = raw = RawFeatures(task)
            self.components = raw.size
            self.model = self._built(task, options)
            return
        size = self.components = options.feature_size
        on_features = options.model_copy(update={"encoder": NamedEncoder.parse("flat")})
        self.model = (
            self._built(task, options) if self.sees_all else self._built(_vectors(size, task), on_features)
        )
        if self.kind == "random":
            self.features = RandomFeatures(task, size, options)
        else:
            self.features = perceptron(task, size, options.model_copy(update={"zero_output": False}))
            if options.feature_norm:
                self.features.append(nn.LayerNorm(size, elementwise_affine=False))
            self.forward_scale = size if options.forward_loss == "sum" else 1
            self.actions = action_encoder(task)
            self.inverse = perceptron(_vectors(2 * size, task), self.actions.size, on_features)

    def note(self, step: Transition) -> None:
        if isinstance(self.features, RandomFeatures):
            self.features.note(*([] if self.sees_all else [step.obs]), step.next_obs)

    def forward(self, step: Transition) -> Signals:
        if self.kind == "inverse":  # In one pass, each trained weight is read once, and has one gradient.
            before, after = self.features(torch.cat([step.obs, step.next_obs])).chunk(2)
        else:
            before, after = self.features(step.obs), self.features(step.next_obs)
        signals = {"features": after, "features_before": before}
        if self.kind != "raw":
            outcome, inputs = (after, step.obs) if self.sees_all else (after - before, before)
            signals |= self._judged(outcome, inputs, step.action)
            if self.kind == "inverse":
                guess = self.inverse(torch.cat([before, after], -1))
                signals["inverse_loss"] = self.actions.loss(guess, step.action)
            return signals
        change = after if isinstance(self.space, spaces.Discrete) else after - before
        signals |= self._judged(change, step.obs, step.action)
        if isinstance(self.space, spaces.Box) and is_picture(self.space):
            frames = torch.stack([before, after, after - signals["error"]], 1)
            signals["frames"] = frames.unflatten(-1, self.space.shape)
        return signals

    def loss(self, signals: Signals) -> Tensor:
        if self.kind == "inverse":
            parts = self.loss_parts(signals)
            return parts["forward"].lerp(parts["inverse"], self.inverse_share)
        return self._model_loss(signals)

    def loss_parts(self, signals: Signals) -> Logs:
        if self.kind != "inverse":
            return {}
        return {
            "forward": self.forward_scale * self._model_loss(signals),
            "inverse": signals["inverse_loss"].mean(),
        }

    def _built(self, task: Task, options: Options) -> nn.Module:
        return ActionConditioned(task, self.components, options)

    def _judged(self, outcome: Tensor, inputs: Tensor, action: Tensor) -> Signals:
        return {"error": outcome - self.model(inputs, action)}

    def _model_loss(self, signals: Signals) -> Tensor:
        return super().loss(signals)


def _vectors(size: int, task: Task) -> Task:
    return Task(
        spaces.Box(-np.inf, np.inf, (size,)), task.actions, task.copies, action_vector=task.action_vector
    )
