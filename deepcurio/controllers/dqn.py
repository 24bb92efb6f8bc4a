"""DQN with a separate value for each kind of reward, acting on their weighted sum."""

from functools import partial
from typing import Annotated, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from deepcurio.controllers.base import Controller, Rewards, Score
from deepcurio.controllers.replay import Replay, Windows
from deepcurio.controllers.values import ValueOptions
from deepcurio.networks.heads import Dueling, perceptron, taken
from deepcurio.networks.learner import Learner, logged_as
from deepcurio.options import Count, Number, Whole
from deepcurio.schedule import Every
from deepcurio.seeding import initialising
from deepcurio.state import Kind
from deepcurio.transition import Logs, Task, Transition


class DQNOptions(ValueOptions):
    batch_size: Count = 64
    """Transitions per update and seed."""
    train_every: Count = 4
    """Steps per update."""
    warmup: Whole = 1000
    """Steps before the first update."""
    replay_size: Count = 100_000
    """Transitions kept per seed. A new episode takes the room of `env.frame_stack` more."""
    recency: Annotated[Number, Field(ge=1, le=100)] = 1.0
    """Favours new steps: the newest share x of replay gets x^(1/recency) of the samples. 1 is uniform."""
    target_every: Count = 500
    """Steps between copies to the target network."""
    double: bool = True
    """Choose the bootstrap action with the online network (van Hasselt et al. 2016)."""
    n_step: Annotated[Count, Field(le=100)] = 3
    """Rewards summed before bootstrapping."""
    loss: Literal["huber", "squared"] = "squared"
    """½δ², or Huber's loss, which is linear beyond |δ| = 1."""


def n_step_target(rewards: Tensor, valid: Tensor, terminated: Tensor, value: Tensor, gamma: float) -> Tensor:
    """Σ γᵏ·rₖ over a window's valid steps, plus γⁿ·`value` unless the last of them terminated."""
    discounts = gamma ** torch.arange(rewards.shape[-1] + 1, dtype=rewards.dtype)
    total = torch.where(valid, discounts[:-1] * rewards, 0).sum(-1)
    return total + torch.where((valid & terminated).any(-1), 0, discounts[valid.sum(-1)] * value)


class DQN(Controller):
    """Q-learning from replay, with target networks and ε-greedy acting. Mnih et al. 2015."""

    name = "dqn"
    Options = DQNOptions
    guided = True
    state_kinds: ClassVar[dict[str, Kind]] = Controller.state_kinds | {"present_obs": "episodic"}
    present_obs: Tensor

    def __init__(self, options: DQNOptions, task: Task, rewards: Rewards, seed: int) -> None:
        super().__init__(options, task, rewards, seed)
        self.options, self.batch_shape = options, (options.batch_size, options.n_step)
        self.schedule = {
            "learn": Every(options.train_every, after=options.warmup),
            "refresh_targets": Every(options.target_every, after=options.warmup),
        }
        for name in rewards.names:
            with initialising(seed, f"controller/{name}"):
                q = Dueling(task, options) if options.dueling else perceptron(task, task.actions, options)
            self.add_module(name, Learner(q, options, slow=True))
        self.replay = Replay(task, options.replay_size, rewards.notes, options.recency)
        if options.curiosity_continues:
            self.register_buffer("present_obs", self.replay.frames.new_zeros(task.copies, *task.obs_shape))

    @property
    def learners(self) -> dict[str, Learner]:
        return {name: getattr(self, name) for name in self.rewards.names}

    def begin(self) -> None:
        self.replay.cut_episodes()

    def act(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        q = self._compute_weighted_values(obs) + self.rewards.steer(obs)
        action = self.options.epsilon.choose(q, self.steps, self.draws, self.task.copies)
        return action, taken(q, action)

    def store(self, step: Transition, notes: Tensor, obs: Tensor) -> None:
        self.replay.store(step, notes)
        if self.options.curiosity_continues:
            self.present_obs.copy_(obs)

    def learn(self, score: Score) -> Logs:
        draws = self.draws.uniform(self.options.batch_size, dtype=torch.float64)
        windows = self.replay.sample(draws, self.options.n_step, getattr(self, "present_obs", None))
        rewards = {name: reward.view_as(windows.valid) for name, reward in score(windows.batch).items()}
        return self.update(windows, rewards)

    def evaluate(self, obs: Tensor) -> Tensor:
        """The domain's value alone, if there is one."""
        return self._online("domain" if "domain" in self.learners else "curiosity", obs)

    def compute_action_probabilities(
        self, obs: Tensor, last_action: Tensor, carry: Tensor
    ) -> tuple[Tensor, Tensor]:
        q = self._compute_weighted_values(obs)
        return self.options.epsilon.compute_probabilities(q, self.steps), carry

    def recall(self, count: int) -> Transition:
        return self.replay.spread(count)

    def scheduled(self, step: int) -> dict[str, float]:
        return self.options.epsilon.logged(step)

    def update(self, windows: Windows, rewards: dict[str, Tensor]) -> Logs:
        """Move each value toward the n-step target of its `[batch, n_step]` rewards."""
        steps, valid = windows.steps, windows.valid
        bootstrap = self._bootstrap_values(windows.last_obs)
        logs: Logs = {}
        for name, learner in self.learners.items():
            ends = steps.terminated & self.options.terminates(name)
            target = n_step_target(rewards[name], valid, ends, bootstrap[name], self.options.discount(name))
            learned = target - self._target_offset(windows.first) if name == "domain" else target
            loss = partial(self._loss, windows.first.obs, windows.first.action, learned)
            logs |= logged_as(name, learner.update(loss))
            logs[f"controller/{name}_target"] = target.mean()
        return logs

    def refresh_targets(self) -> None:
        for learner in self.learners.values():
            learner.follow()

    def _bootstrap_values(self, obs: Tensor) -> dict[str, Tensor]:
        """Each target network's value of the bootstrap action."""
        known = {name: self.options.known(name, self.rewards, obs) for name in self.learners}
        slow = judge = {name: learner.slow(obs) + known[name] for name, learner in self.learners.items()}
        if self.options.double:
            judge = {name: learner.network(obs) + known[name] for name, learner in self.learners.items()}
        if self.options.bootstrap == "joint":
            judge = dict.fromkeys(judge, self.rewards.mix(judge))
        return {name: taken(slow[name], judge[name].argmax(-1)) for name in slow}

    def _target_offset(self, step: Transition) -> Tensor | float:
        """What is taken off the domain's target: its initial value, and a share of the action's shortfall."""
        if not self.options.action_gap:
            return self.options.initial_value
        q = self.learners["domain"].slow(step.obs)
        return self.options.initial_value + self.options.action_gap * (q.amax(-1) - taken(q, step.action))

    def _compute_weighted_values(self, obs: Tensor) -> Tensor:
        return self.rewards.mix({name: self._online(name, obs) for name in self.learners})

    def _online(self, name: str, obs: Tensor) -> Tensor:
        return self.learners[name].network(obs) + self.options.known(name, self.rewards, obs)

    def _loss(self, obs: Tensor, action: Tensor, target: Tensor, network: nn.Module) -> Tensor:
        q = taken(network(obs), action)
        if self.options.loss == "huber":
            return nn.functional.smooth_l1_loss(q, target)
        return (target - q).square().mean() / 2
