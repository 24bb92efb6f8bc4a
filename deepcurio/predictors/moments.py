"""Novelty detectors that rest on the mean and the covariance of all observations so far."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from deepcurio.errors import ConfigError
from deepcurio.networks.heads import NetworkOptions
from deepcurio.networks.perception import Perception, PerceptionOptions
from deepcurio.networks.running_moments import RunningMoments
from deepcurio.options import Count, Positive
from deepcurio.predictors.base import Predictor
from deepcurio.transition import Signals, Task, Transition


class MomentOptions(PerceptionOptions, NetworkOptions):
    horizon: Count | None = None
    """Time constant, in steps, of forgetting. `null` weighs all steps alike."""


def _moments(size: int, options: MomentOptions) -> RunningMoments:
    """In float64, since a covariance is a small difference and is then factorised."""
    return RunningMoments((size,), "full", options.horizon, torch.float64)


def whitening(matrix: Tensor) -> Tensor:
    """W with WᵀW = matrix⁻¹."""
    lower = torch.linalg.cholesky_ex(matrix).L
    return torch.linalg.solve_triangular(lower, torch.eye(len(matrix), dtype=matrix.dtype), upper=False)


class Gaussian(Predictor):
    """Novelty is the Mahalanobis distance of s′ from one Gaussian. The error is s′ − μ, whitened."""

    name = "gaussian"
    supplies = frozenset({"error", "novelty"})
    trained = False
    whitening: Tensor

    class Options(MomentOptions):
        ridge: Positive = 0.01
        """Added to each variance. A step of 1 in a direction never seen has the novelty 1/√ridge."""

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__()
        self.perception, self.ridge = Perception(options, task), options.ridge
        self.components = size = self.perception.size
        self.moments = _moments(size, options)
        self.register_buffer("whitening", torch.eye(size))

    def note(self, step: Transition) -> None:
        self.perception.note(step)

    def forward(self, step: Transition) -> Signals:
        x = self.perception(step.next_obs)
        error = (x - self.moments.mean.to(x.dtype)) @ self.whitening.T
        return {"error": error, "novelty": error.norm(dim=-1)}

    def absorb(self, step: Transition) -> None:
        self.moments.add(self.perception(step.next_obs))
        ridge = self.ridge * torch.eye(self.components, dtype=torch.float64)
        self.whitening.copy_(whitening(self.moments.variance + ridge))


class IncrementalPCA(Predictor):
    """The error is what the leading principal components fail to reconstruct of s′. Novelty is its length.

    Each step moves the components by one round of orthogonal iteration on the running covariance.
    """

    name = "incremental_pca"
    supplies = frozenset({"error", "novelty"})
    trained = False
    basis: Tensor

    class Options(MomentOptions):
        rank: Annotated[Count, Field(le=1024)] | None = None
        """How many components are kept. `null` takes a quarter of the features, rounded up."""

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__()
        self.perception = Perception(options, task)
        self.components = size = self.perception.size
        if options.rank and options.rank >= size:
            problem = f"{options.rank} components reconstruct all {size} features, so nothing would be novel."
            raise ConfigError("curiosity.predictor.rank", f"{problem} Lower it.")
        self.moments = _moments(size, options)
        rank = options.rank or min(-(-size // 4), size - 1)
        self.register_buffer("basis", torch.linalg.qr(torch.randn(size, rank)).Q.contiguous())

    def note(self, step: Transition) -> None:
        self.perception.note(step)

    def forward(self, step: Transition) -> Signals:
        x = self.perception(step.next_obs)
        centred = x - self.moments.mean.to(x.dtype)
        error = centred - centred @ self.basis @ self.basis.T
        return {"error": error, "novelty": error.norm(dim=-1)}

    def absorb(self, step: Transition) -> None:
        self.moments.add(self.perception(step.next_obs))
        covariance, basis = self.moments.variance, self.basis.double()
        # The shift changes no eigenvector, and keeps the basis whole while the data have a lower rank.
        stretched = covariance @ basis + (1e-4 * covariance.diagonal().sum() + 1e-30) * basis
        self.basis.copy_(stretched @ whitening(stretched.T @ stretched).T)
