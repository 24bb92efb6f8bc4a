"""One seed's agent: predictor → error → curiosity module → reward → controller."""

from dataclasses import replace
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from deepcurio.controllers.exploration import greedy, sample_actions
from deepcurio.draws import next_step, next_update
from deepcurio.errors import ConfigError
from deepcurio.observations import frame_type
from deepcurio.rewards.curiosity import Curiosity
from deepcurio.rewards.mix import RewardMix
from deepcurio.rewards.shaping import Shaping
from deepcurio.seeding import initialising
from deepcurio.settings.config import Config
from deepcurio.state import Kind
from deepcurio.transition import NO_ACTION, Batch, Logs, Task, Transition, torch_type


class Agent(nn.Module):
    """Between steps it holds each copy's observation, the action chosen there, and that action's value."""

    state_kinds: ClassVar[dict[str, Kind]] = dict.fromkeys(("obs", "action", "value"), "episodic")
    obs: Tensor
    action: Tensor
    value: Tensor

    def __init__(self, config: Config, task: Task, seed: int) -> None:
        super().__init__()
        options, compute = config.controller, torch.bfloat16 if config.precision == "bfloat16" else None
        self.evaluation_policy, self.tie_breaking = config.evaluation.policy, config.evaluation.ties
        self.curiosity = Curiosity(config.curiosity, task, seed)
        self.shaping = Shaping(config.shaping, options.gamma, task, seed) if config.shaping else None
        self.rewards = RewardMix(
            list(config.value_weights), config.domain_weight, self.curiosity, self.shaping, options
        )
        with initialising(seed, "controller"):
            self.controller = options.part(options, replace(task, compute=compute), self.rewards, seed)
        obs_type = torch_type(frame_type(task.observations)[1])
        self.register_buffer("obs", torch.zeros(task.copies, *task.obs_shape, dtype=obs_type))
        self.register_buffer("action", torch.zeros(task.copies, dtype=torch.int64))
        self.register_buffer("value", torch.zeros(task.copies))

    def begin(self, obs: Tensor) -> Tensor:
        """The first actions of the run, or of new episodes in place of those that were under way."""
        self.controller.begin()
        self.curiosity.begin()
        action, _, value = self._respond(obs, obs, torch.full_like(self.action, NO_ACTION).repeat(2))
        return self._hold(obs, action, value)

    def observe(
        self, obs: Tensor, reward: Tensor, next_obs: Tensor, terminated: Tensor, truncated: Tensor
    ) -> Logs:
        """Choose a′, score the step and store it. `obs` is `next_obs`, or the start of a new episode.

        Returns the next `action`, and what to log. All are `[copies]`.
        """
        self.controller.steps.add_(len(obs))
        next_step(self.controller)
        ended = terminated | truncated
        last_action = torch.cat([torch.where(ended, NO_ACTION, self.action), self.action])
        action, final_action, value = self._respond(obs, next_obs, last_action)
        next_action = torch.where(ended, final_action, action)
        reward = reward.to(self.value.dtype)
        step = Transition(self.obs, self.action, reward, next_obs, next_action, terminated, truncated)

        observed = self.curiosity.observe(step)
        logs = {"controller/q_mean": self.value.clone(), **observed.logs}
        self.controller.store(step, observed.notes, obs)
        return {"action": self._hold(obs, action, value), **logs}

    def perform(self, routine: str) -> Logs:
        """Run one entry of the controller's schedule."""
        next_update(self.controller)
        logs = self._learn() if routine == "learn" else getattr(self.controller, routine)() or {}
        if not isinstance(logs, dict) or not all(isinstance(x, Tensor) and not x.ndim for x in logs.values()):
            raise self._misshapen(routine, "a dict of tensors without axes, such as {'loss/domain': loss}")
        return logs

    def greedy(self, obs: Tensor, last_action: Tensor, carry: Tensor, barred: Tensor, ties: Tensor) -> Logs:
        """The evaluation policy: from a `Turn` to the `action` and, if recurrent, the next `carry`."""
        if self.evaluation_policy == "training":
            probabilities, carry = self.controller.compute_action_probabilities(obs, last_action, carry)
            if _shape(probabilities) != barred.shape:
                raise self._misshapen(
                    "compute_action_probabilities", "a tensor of the shape [batch, actions]"
                )
            action = sample_actions(probabilities, ties)
        else:
            values, carry = self.controller.play(obs, last_action, carry)
            if _shape(values) != barred.shape:
                raise self._misshapen("evaluate", "values of the shape [batch, actions]")
            ties = torch.zeros_like(ties) if self.tie_breaking == "first" else ties
            action = greedy(torch.where(barred, -torch.inf, values), ties)
        return {"action": action} | ({"carry": carry} if self.controller.carry_size else {})

    def _learn(self) -> Logs:
        """The predictors learn from a batch only after the controller has, so that it is scored as new."""
        scored: list[Batch] = []

        def score(batch: Batch) -> dict[str, Tensor]:
            scored.append(batch)
            return self.rewards.score(batch)

        logs, losses = self.controller.learn(score), {}
        if not scored and self.curiosity.terms:
            cause = "it never calls `score`, so no curiosity would reach it, and no predictor would learn."
            raise ConfigError(
                f"{type(self.controller).__name__}.learn", f"{cause} Take its rewards from that."
            )
        period = self.controller.schedule["learn"]
        for batch in scored:
            elapsed = max(1, period.steps // (period.repeats * len(scored)))
            losses = self.rewards.learn(batch.training or batch.steps, elapsed)
        return losses | logs if isinstance(logs, dict) else logs

    def _respond(self, obs: Tensor, next_obs: Tensor, last_action: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The actions at `obs` and at `next_obs`, and the values of the first."""
        chosen = self.controller.respond(torch.cat([obs, next_obs]), last_action)
        shapes = list(map(_shape, chosen)) if isinstance(chosen, tuple) else []
        if shapes != [last_action.shape] * 2 or chosen[0].dtype != torch.int64:
            raise self._misshapen("act", "int64 actions and their values, each of the shape [batch]")
        action, final_action = chosen[0].chunk(2)
        return action, final_action, chosen[1].chunk(2)[0]

    def _hold(self, obs: Tensor, action: Tensor, value: Tensor) -> Tensor:
        self.obs.copy_(obs)
        self.action.copy_(action)
        self.value.copy_(value)
        return action

    def _misshapen(self, method: str, wanted: str) -> ConfigError:
        return ConfigError(f"{type(self.controller).__name__}.{method}", f"it must return {wanted}.")


def _shape(result: Any) -> tuple[int, ...] | None:
    return tuple(result.shape) if isinstance(result, Tensor) else None
