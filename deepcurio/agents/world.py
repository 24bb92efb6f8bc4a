"""The environments as tensors beside the agents, so that one compiled step moves both."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from deepcurio.agents.interface import reported
from deepcurio.agents.single_seed import Agent
from deepcurio.environments.in_torch import arrays_of, check_same_in_torch, stepped_in_torch
from deepcurio.environments.rule_checks import are_the_users
from deepcurio.environments.ruled import RuledBatch
from deepcurio.stacking.seed_stack import SeedStack
from deepcurio.transition import Logs
from deepcurio_envs.stepping import Step

FINITE, FITS, ENDED = "observation/finite", "observation/fits", "ended"
"""Readings of a tick that are not logged."""


class World:
    """Between stretches of steps, `envs` has the state too, and draws what the next ones will need."""

    def __init__(self, envs: RuledBatch, stack: SeedStack) -> None:
        self.envs, self.copies, self.stack = envs, envs.copies, stack
        if are_the_users(self.copies.rules):
            check_same_in_torch(self.copies.rules)
        self.copies.restock()
        stack.put_beside({name: torch.from_numpy(x) for name, x in arrays_of(self.copies).items()})

    @property
    def facts(self) -> list[Any]:
        """All that `tick` reads besides its arguments."""
        envs = self.envs
        return [self.copies.rules, self.copies.limit, envs.fits, envs.obs_shape, envs.domain.options]

    @property
    def axes(self) -> dict[str, int | None]:
        """For each of its tensors, the axis of the copies, if it has one."""
        by_group = {"state": 0, "starts": 0, "noise": 1}
        return {name: by_group.get(name.partition("/")[0]) for name in self.stack.names_beside}

    def tick(self, each_seed: Callable[..., Any], tensors: dict[str, Tensor]) -> Logs:
        """The environments take the actions that the agents hold, and the agents observe the result."""
        action, held = each_seed(lambda agent: (agent.action.clone(), agent.obs))
        state, step = stepped_in_torch(self.copies, tensors, action.flatten())
        step, checks = self._as_frames(step, held.dtype)
        outcome, diagnostics = self.envs.stacked(step)
        readings = reported(diagnostics, action, each_seed(Agent.observe, *outcome))
        readings |= {name: x.view_as(action) for name, x in checks.items()}
        readings[ENDED] = outcome.terminated | outcome.truncated
        # Copies first, since a reading or an entry's new value may be another entry's old one.
        readings = {name: x.clone() for name, x in readings.items()}
        for name, value in {k: x.clone() for k, x in state.items() if x is not tensors[f"state/{k}"]}.items():
            tensors[f"state/{name}"].copy_(value)
        return readings

    def send(self) -> None:
        """Take all that `envs` has, after it began or was loaded."""
        self.copies.restock()
        for name, array in arrays_of(self.copies).items():
            self.stack.beside[name].copy_(torch.from_numpy(array))

    def fetch(self) -> None:
        """Give `envs` the present state, and take what it draws then."""
        copies, beside = self.copies, self.stack.beside
        copies.state = {name: beside[f"state/{name}"].numpy(force=True) for name in copies.state}
        for group in copies.restock():
            for name, ring in getattr(copies.stock, group).items():
                if (tensor := beside[f"{group}/{name}"]).data_ptr() != ring.ctypes.data:  # A CPU shares it.
                    tensor.copy_(torch.from_numpy(ring))

    def _as_frames(self, step: Step, dtype: torch.dtype) -> tuple[Step, Logs]:
        """The observations in the agents' type, and whether each copy's are sound."""
        frames, checks = [step.obs, step.next_obs], {}
        if fits := self.envs.fits:
            checks[FITS] = sound = fits(torch, step.obs) & fits(torch, step.next_obs)
            frames = [torch.where(sound.view(-1, *[1] * (x.ndim - 1)), x, 0) for x in frames]
        obs, next_obs = (x.to(dtype) for x in frames)
        if dtype.is_floating_point:
            checks[FINITE] = (obs.isfinite() & next_obs.isfinite()).reshape(len(obs), -1).all(1)
        return step._replace(obs=obs, next_obs=next_obs), checks
