"""What a predictor must define."""

from typing import ClassVar, Literal

from torch import Tensor, nn

from deepcurio import options
from deepcurio.networks.learner import LearnerOptions
from deepcurio.options import Count
from deepcurio.transition import Logs, Signals, Transition, signal_names


class PredictorOptions(LearnerOptions):
    learn_from: Literal["replay", "stream"] = "replay"
    """Train on the controller's batches, or on each step as it happens."""
    lag: Count = 1000
    """Time constant, in steps, of the slow copy that lagged learning progress compares with."""


class Predictor(nn.Module):
    """An ordinary single-seed module, built as `cls(options, task)`."""

    Options: ClassVar[type[options.Options]] = PredictorOptions
    """A `trained` predictor takes the keys of `PredictorOptions` besides."""
    name: ClassVar[str]
    supplies: ClassVar[frozenset[str]] = frozenset({"error"})
    """The keys of the signals that `forward` returns."""
    foresees: ClassVar[frozenset[str]] = frozenset()
    """Those that need no outcome, and that `foresee` returns. They permit look-ahead."""
    trained: ClassVar[bool] = True
    """Whether it has weights that an optimiser changes. Its learner then adds signals of its own."""
    needs_discrete_actions: ClassVar[bool] = False
    """Whether it goes through the actions one by one, so that a wrapper must refuse a vector of them."""
    components: int = 1
    """The width of the error, or else the number of units or goals."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.supplies, cls.foresees = signal_names(cls.supplies), signal_names(cls.foresees)

    def begin(self) -> None:
        """Every environment starts a new episode before its last one ended: clear per-episode state."""

    def note(self, step: Transition) -> None:
        """Update buffers from a step as it happens, `[copies]`, before it is scored."""

    def absorb(self, step: Transition) -> None:
        """The same, after it is scored: for what must judge an observation before it knows it."""

    def forward(self, step: Transition) -> Signals:
        raise NotImplementedError

    def foresee(self, obs: Tensor) -> Signals:
        """The signals that each action would get, beginning with `[batch, actions]`."""
        raise NotImplementedError

    def loss(self, signals: Signals) -> Tensor:
        return signals["error"].square().mean() / 2

    def loss_parts(self, signals: Signals) -> Logs:
        """Scalars that are logged as NAME_loss at each update."""
        return {}
