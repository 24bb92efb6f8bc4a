"""Unexpected Demon Error: how far the recent error stands out from its usual spread."""

from typing import Literal

import torch
from torch import Tensor, nn

from deepcurio import options
from deepcurio.curiosity.base import CuriosityModule
from deepcurio.curiosity.history import Context, MovingAverage
from deepcurio.curiosity.usual_error import UsualError, UsualErrorOptions
from deepcurio.networks.heads import ActionConditioned
from deepcurio.networks.learner import Learner, LearnerOptions
from deepcurio.options import Count, NonNegative, Positive
from deepcurio.transition import Signals, Task, Transition


class InstantUDE(CuriosityModule):
    """UDE of a single error: the mean of max(|δ|/spread − margin, 0) − noise_cost·u².

    u is the usual size of each component at (s, a). The spread adds u's root mean square to it, so that a
    quiet component does not stand out beside noisy ones.
    """

    name = "ude"
    default_predictor = "forward_model"

    class Options(UsualErrorOptions):
        mode: Literal["instant"] = "instant"
        margin: NonNegative = 2.0
        """An error is unexpected from so many spreads on."""
        relative_floor: Positive = 0.03
        """Added to the spread, as a share of the error's early size."""
        noise_cost: NonNegative = 0.08
        """The penalty on u². Without it, a value's own errors draw the agent to noise."""

    def __init__(self, options: Options, task: Task, components: int) -> None:
        super().__init__(options, task, components)
        self.options, self.usual = options, UsualError(options.estimator, task, components)

    def note(self, step: Transition, signals: Signals) -> Tensor:
        self.usual.learn(step, signals["error"])
        return super().note(step, signals)

    def forward(self, step: Transition, signals: Signals, note: Tensor) -> Tensor:
        size, usual = map(self.usual.in_units, (signals["error"].abs(), self.usual(step)))
        spread = usual + usual.square().mean(-1, keepdim=True).sqrt() + self.options.relative_floor
        excess = (size / spread - self.options.margin).clamp(min=0)
        return (excess - self.options.noise_cost * usual.square()).mean(-1)


class UDEOptions(options.Options):
    floor: Positive = 1e-3
    """ε. UDE has no scale of its own, so it fades only as the spread sinks below this."""
    signed: bool = False
    """Keep the sign of the mean error, as Ady and Pilarski's wording does."""
    spread: Literal["deviation", "variance"] = "deviation"
    """Divide by √Var δ, or by Var δ as Ady and Pilarski's wording does."""


def unexpectedness(mean_error: Tensor, variance: Tensor, options: UDEOptions) -> Tensor:
    """|mean δ| / (√Var δ + floor), averaged over the error's components. White et al. 2014.

    The error is averaged with its sign, so steady noise cancels and only a bias remains.
    """
    bias = mean_error if options.signed else mean_error.abs()
    spread = variance.sqrt() if options.spread == "deviation" else variance
    return (bias / (spread + options.floor)).mean(-1)


class WindowedUDE(CuriosityModule):
    """UDE from moving averages of the stream of errors."""

    name = "ude"
    default_predictor = "forward_model"

    class Options(UDEOptions):
        mode: Literal["windowed"] = "windowed"
        context: Context = "action"
        """Keep one set of averages, or one for each action."""
        mean_horizon: Count = 10
        """Time constant, in errors, of the recent mean."""
        variance_horizon: Count = 1000
        """Time constant, in errors, of the variance."""

    def __init__(self, options: Options, task: Task, components: int) -> None:
        super().__init__(options, task, components)
        self.options = options
        self.recent = MovingAverage(task, options.context, options.mean_horizon, components)
        self.usual = MovingAverage(task, options.context, options.variance_horizon, components)
        self.variance = MovingAverage(task, options.context, options.variance_horizon, components)

    def note(self, step: Transition, signals: Signals) -> Tensor:
        error = signals["error"]
        variance = self.variance.push(step.action, (error - self.usual.push(step.action, error)).square())
        return unexpectedness(self.recent.push(step.action, error), variance, self.options)


class LearnedUDE(CuriosityModule):
    """UDE from a network of (s, a) that tracks the mean and the variance of the stream of errors.

    The network works in units of the error's running size, which may fall by orders of magnitude.
    """

    name = "ude"
    default_predictor = "forward_model"
    unit: Tensor

    class Options(UDEOptions):
        mode: Literal["learned"] = "learned"
        estimator: LearnerOptions = LearnerOptions()
        """The network; it takes the keys that all networks take."""

    def __init__(self, options: Options, task: Task, components: int) -> None:
        super().__init__(options, task, components)
        self.options = options
        self.mean_square = MovingAverage(task, "shared", 1000, components)
        self.register_buffer("unit", torch.ones(components))
        network = ActionConditioned(task, 2 * components, options.estimator)
        self.estimator = Learner(network, options.estimator)

    def note(self, step: Transition, signals: Signals) -> Tensor:
        mean_square = self.mean_square.push(step.action, signals["error"].square())[-1]
        self.unit.copy_(mean_square.sqrt() + self.options.floor)
        error = signals["error"] / self.unit

        def loss(network: nn.Module) -> Tensor:
            # Least where `mean` is the error's mean and exp(log_variance) its variance.
            mean, log_variance = network(step.obs, step.action).chunk(2, -1)
            square = (error - mean).square()
            return (square + log_variance.exp() - square.detach() * log_variance).mean() / 2

        self.estimator.learn(loss)
        return super().note(step, signals)

    def forward(self, step: Transition, signals: Signals, note: Tensor) -> Tensor:
        mean, log_variance = self.estimator.network(step.obs, step.action).chunk(2, -1)
        return unexpectedness(mean * self.unit, log_variance.exp() * self.unit.square(), self.options)
