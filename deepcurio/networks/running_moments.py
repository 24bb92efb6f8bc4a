"""The mean and the variance of a stream, a batch at a time. Chan et al. 1979."""

from typing import Literal

import torch
from torch import Tensor, nn


class RunningMoments(nn.Module):
    """A mean for each entry of `shape`, and a variance for `each`, a `pooled` one, or the `full` covariance.

    With a `horizon`, older values are forgotten with that time constant.
    """

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(
        self,
        shape: tuple[int, ...],
        form: Literal["each", "pooled", "full"] = "each",
        horizon: int | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        self.form, self.horizon = form, horizon
        shapes = {"each": shape, "pooled": (), "full": (*shape, *shape)}
        self.register_buffer("count", torch.zeros((), dtype=torch.int64))
        self.register_buffer("mean", torch.zeros(shape, dtype=dtype))
        self.register_buffer("variance", torch.zeros(shapes[form], dtype=dtype))

    def add(self, batch: Tensor) -> None:
        batch, count = batch.to(self.mean.dtype), self.count + len(batch)
        share = (len(batch) / count.clamp(max=self.horizon or 2**62).to(batch.dtype)).clamp(max=1)
        shift = batch.mean(0) - self.mean
        within = self.variance + share * (self._mean_square(batch - batch.mean(0)) - self.variance)
        self.variance.copy_(within + share * (1 - share) * self._mean_square(shift[None]))
        self.mean.add_(share * shift)
        self.count.copy_(count)

    def _mean_square(self, deviations: Tensor) -> Tensor:
        if self.form == "full":
            return deviations.T @ deviations / len(deviations)
        return deviations.square().mean() if self.form == "pooled" else deviations.square().mean(0)
