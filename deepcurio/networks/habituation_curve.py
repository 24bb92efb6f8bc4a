"""Stanley's model of habituation: Siddique et al. 2017, Eq. 1."""

from torch import Tensor


def habituated(h: Tensor, stimulus: Tensor | float, time: Tensor, alpha: float, h0: float = 1.0) -> Tensor:
    """Solves τ·dh/dt = α(h₀ − h) − S for a steady S, over `time` in units of τ."""
    rest = h0 - stimulus / alpha
    return (rest + (h - rest) * (-alpha * time).exp()).clamp(0, 1)
