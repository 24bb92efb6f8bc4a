"""Learning progress: the fall of the error, either expected or measured."""

from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor

from deepcurio import options
from deepcurio.curiosity.base import CuriosityModule
from deepcurio.curiosity.history import Window
from deepcurio.curiosity.regions import RegionOptions, Regions
from deepcurio.curiosity.usual_error import UsualError, UsualErrorOptions
from deepcurio.options import Count, NonNegative, Whole
from deepcurio.transition import Signals, Task, Transition


class ExpectedProgress(CuriosityModule):
    """The mean of max(|δ| − margin·u, 0)² − noise_cost·u², with u the usual size of the error at (s, a).

    The first part is the error that learning can be expected to remove. Progress that has been measured is
    past, and so leads to where there was something to learn.
    """

    name = "learning_progress"
    default_predictor = "forward_model"

    class Options(UsualErrorOptions):
        mode: Literal["expected"] = "expected"
        margin: NonNegative = 4.0
        """An error is taken for noise up to so many times its usual size."""
        noise_cost: NonNegative = 0.02
        """The penalty on u². Without it, a value's own errors draw the agent to noise."""

    def __init__(self, options: Options, task: Task, components: int) -> None:
        super().__init__(options, task, components)
        self.options, self.usual = options, UsualError(options.estimator, task, components)

    def note(self, step: Transition, signals: Signals) -> Tensor:
        self.usual.learn(step, signals["error"])
        return super().note(step, signals)

    def forward(self, step: Transition, signals: Signals, note: Tensor) -> Tensor:
        usual = self.usual(step)
        excess = (signals["error"].abs() - self.options.margin * usual).clamp(min=0)
        return (excess.square() - self.options.noise_cost * usual.square()).mean(-1)


class WindowedProgress(CuriosityModule):
    """⟨e⟩(t − τ) − ⟨e⟩(t), with ⟨e⟩ the mean of the last θ + 1 errors. Oudeyer et al. 2007.

    It is 0 until both windows are full. It keeps its sign, since clipping would pay for noise.
    """

    name = "learning_progress"
    default_predictor = "forward_model"

    class Options(options.Options):
        mode: Literal["windowed"] = "windowed"
        context: Literal["shared", "action", "region"] = "action"
        """Keep one window, one for each action, or one for each of IAC's regions."""
        regions: RegionOptions = RegionOptions()
        smoothing: Annotated[Whole, Field(le=10_000)] = 25
        """θ: a mean covers θ + 1 errors."""
        offset: Annotated[Count, Field(le=10_000)] = 15
        """τ: how many errors earlier the first mean ends."""
        error: Literal["squared", "absolute"] = "squared"
        """How e is taken from the predictor's error; a vector's components are then averaged."""

    def __init__(self, options: Options, task: Task, components: int) -> None:
        super().__init__(options, task, components)
        self.offset, self.power = options.offset, 2 if options.error == "squared" else 1
        self.regions = Regions(options.regions, task) if options.context == "region" else None
        contexts = options.regions.capacity if options.context == "region" else options.context
        self.errors = Window(task, contexts, options.smoothing + 1 + options.offset)

    def note(self, step: Transition, signals: Signals) -> Tensor:
        context, *split = self.regions.push(step) if self.regions else (step.action,)
        errors, count = self.errors.push(context, signals["error"].abs().pow(self.power).mean(-1))
        if split:
            self.errors.inherit(*split)
        progress = errors[:, : -self.offset].mean(-1) - errors[:, self.offset :].mean(-1)
        return torch.where(count >= errors.shape[-1], progress, 0)


class LaggedProgress(CuriosityModule):
    """The squared error of a slowly following copy of the predictor, minus that of the predictor."""

    name = "learning_progress"
    default_predictor = "forward_model"
    needs = frozenset({"error", "lagged_error"})

    class Options(options.Options):
        mode: Literal["lagged"] = "lagged"

    def forward(self, step: Transition, signals: Signals, note: Tensor) -> Tensor:
        return (signals["lagged_error"].square() - signals["error"].square()).mean(-1)


class PredictionChange(CuriosityModule):
    """How far the prediction has moved from a slowly following copy's, as a root mean square.

    The outcome cancels in the difference of the errors, so its luck does not enter.
    """

    name = "learning_progress"
    default_predictor = "forward_model"
    needs = frozenset({"error", "lagged_error"})

    class Options(options.Options):
        mode: Literal["change"] = "change"

    def forward(self, step: Transition, signals: Signals, note: Tensor) -> Tensor:
        return (signals["lagged_error"] - signals["error"]).square().mean(-1).sqrt()
