import torch
from torch import Tensor

from deepcurio import options
from deepcurio.curiosity.base import CuriosityModule
from deepcurio.networks.habituation_curve import habituated
from deepcurio.networks.layers import one_hot
from deepcurio.options import Positive, Share
from deepcurio.transition import Signals, Task, Transition


class Habituation(CuriosityModule):
    """The response h of the unit that s′ stimulates, before it habituates. Siddique et al. 2017, Eq. 11.

    The stimulus S is the unit's activity exp(−‖x − w‖). Without the minus, as printed, h would leave [0, 1].
    """

    name = "habituation"
    needs = frozenset({"unit", "activity", "unit_is_new"})
    default_predictor = "gwr"
    h: Tensor

    class Options(options.Options):
        tau: Positive = 3.33
        """τ, in steps, while a unit is stimulated."""
        recovery: Positive = 10_000
        """τ while it is not. Eq. 1 has one τ for both, with which a place is new again after ten steps."""
        alpha: Positive = 1.05
        """α."""
        h0: Share = 1.0
        """h₀, the response to what is new."""
        dishabituation: Share = 0.0
        """A stimulus restores this × (1 − S) of what every other unit has lost."""

    def __init__(self, options: Options, task: Task, components: int) -> None:
        super().__init__(options, task, components)
        self.options = options
        self.register_buffer("h", torch.full((components,), options.h0))

    def note(self, step: Transition, signals: Signals) -> Tensor:
        options, hit, activity = self.options, one_hot(signals["unit"], len(self.h)), signals["activity"]
        h = torch.where((hit & signals["unit_is_new"][:, None]).any(0), options.h0, self.h)
        hits = hit.sum(0).to(h.dtype)
        stimulus = (hit * activity[:, None]).sum(0) / hits.clamp(min=1)
        time = torch.where(hits > 0, hits / options.tau, len(hit) / options.recovery)
        after = habituated(h, stimulus, time, options.alpha, options.h0)
        kept = (1 - options.dishabituation * (1 - activity)).prod()
        self.h.copy_(torch.where(hits > 0, after, options.h0 - kept * (options.h0 - after)))
        return h[signals["unit"]]
