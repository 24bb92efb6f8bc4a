"""Q(λ) on short rollouts of many copies, without replay or a target network."""

import math
from typing import Annotated, Any, ClassVar, Literal, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from deepcurio.controllers.base import Controller, Rewards, Score
from deepcurio.controllers.rollout import Rollout
from deepcurio.controllers.values import ValueOptions
from deepcurio.draws import Draws
from deepcurio.errors import ConfigError
from deepcurio.networks.heads import dueled, taken
from deepcurio.networks.learner import Learner, logged_as
from deepcurio.networks.recurrent import Recurrent
from deepcurio.networks.scan import scan
from deepcurio.options import Count, NonNegative, Positive, Share, Whole
from deepcurio.schedule import Every, Schedule
from deepcurio.state import Kind
from deepcurio.transition import NO_ACTION, Batch, Logs, Task, Transition


class Rate(Schedule):
    start: Positive
    end: NonNegative


class PQNOptions(ValueOptions):
    learning_rate: Rate = Field(default=1e-3)  # type: ignore[assignment]
    """The optimiser's step size, or a schedule: `{start, end, steps}`."""
    bootstrap: Literal["own", "joint"] = "joint"
    """Each value bootstraps from its own best action, or both from the best for their sum."""
    action_gap: Annotated[Share, Field(lt=1)] = 0.0
    """Advantage learning: the best action's lead in each value grows by the factor 1/(1 − this)."""
    rollout: Annotated[Count, Field(le=4096)] = 32
    """Steps of each copy between two rounds of updates."""
    epochs: Annotated[Count, Field(le=100)] = 2
    """Passes over a rollout."""
    minibatches: Annotated[Count, Field(le=1024)] = 4
    """Updates in a pass. With `recurrent`, each takes whole copies."""
    trace_decay: Share = 0.7
    """λ: 0 bootstraps after one step, and 1 only at the end of the rollout."""
    recurrent: Annotated[Whole, Field(le=65_536)] = 0
    """Units that remember the episode. They read the first `hidden` layer and the last action."""
    temperature: NonNegative = 0.0
    """Above 0, actions are drawn from the softmax of their values over this, apart from ε's."""
    one_value: bool = True
    """Learn the value of the rewards' weighted sum. `false` learns a value for each, on a shared trunk."""
    reward_scale: Positive = 1.0
    """The network learns the domain's value, or the one value, times this. Acting and logs are unscaled."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.recurrent and not self.hidden:
            raise ConfigError("hidden", "a recurrent network needs a hidden layer to read. Give it one.")
        remedy = "Remove it, or set `one_value: false`."
        for key in ("bootstrap", "curiosity_gamma", "curiosity_continues", "curiosity_scale"):
            if self.one_value and getattr(self, key) != PQNOptions.model_fields[key].default:
                raise ConfigError(key, f"it needs a curiosity value of its own. {remedy}")
        return self


def lambda_returns(
    reward: Tensor,
    next_value: Tensor,
    terminated: Tensor,
    truncated: Tensor,
    gamma: float,
    trace_decay: float,
) -> Tensor:
    """Gₜ = rₜ + γ·((1 − λ)·V(s′) + λ·Gₜ₊₁), with time as the first axis. Peng and Williams 1996.

    At a time limit, and at the last step, V(s′) stands in for Gₜ₊₁. After a termination both are 0.
    """
    last = (torch.arange(len(reward)) == len(reward) - 1).view(-1, *[1] * (reward.ndim - 1))
    trace = trace_decay * (~(truncated | last)).to(reward.dtype)
    discount = gamma * (~terminated).to(reward.dtype)
    return scan(discount * trace, reward + discount * (1 - trace) * next_value, backward=True)


class PQN(Controller):
    """Q(λ) on rollouts, with an optional memory, and ε-greedy or softmax acting. Gallici et al. 2025."""

    name = "pqn"
    Options = PQNOptions
    guided = True
    copies = 32
    state_kinds: ClassVar[dict[str, Kind]] = Controller.state_kinds | dict.fromkeys(
        ("carry", "carry_before", "first_carry", "held", "remarks", "targets", "order", "update"), "episodic"
    )
    carry: Tensor
    carry_before: Tensor
    first_carry: Tensor
    """Each copy's memory after its present observation, before that, and before the rollout."""
    held: Tensor
    """Of the present observation: the action that led to it, and the chosen one's shortfall in each value."""
    remarks: Tensor
    """Of the last step: what was `held`, and then the values at `next_obs` and where the copy acts next."""
    targets: Tensor
    order: Tensor
    """The runs of each update. A run is a copy's whole rollout if there is a memory, and else one step."""
    update: Tensor

    def __init__(self, options: PQNOptions, task: Task, rewards: Rewards, seed: int) -> None:
        super().__init__(options, task, rewards, seed)
        self.names = ["sum"] if options.one_value else rewards.names
        copies, length, count = task.copies, options.rollout, len(self.names)
        self.options, self.carry_size, self.scored_at_once = options, options.recurrent, copies * length
        self.scales = [1.0 if name == "curiosity" else options.reward_scale for name in self.names]
        self.q = Learner(
            Recurrent(task, count * (options.dueling + task.actions), options.recurrent, options),
            options.model_copy(update={"learning_rate": abs(options.learning_rate)}),
        )
        self.noise = Draws()
        self.widths = [1, count, count, count, rewards.notes]
        self.rollout = Rollout(task, length, sum(self.widths))

        run_length, updates = length if options.recurrent else 1, options.epochs * options.minibatches
        if options.minibatches > (runs := copies * length // run_length):
            cause = f"a rollout has only {runs} {'copies' if options.recurrent else 'steps'} to deal out."
            raise ConfigError("controller.minibatches", f"{cause} Lower it, or raise env.copies.")
        self.batch_shape = -(-runs // options.minibatches), run_length
        self.schedule = {
            "set_targets": Every(copies * length),
            "learn": Every(copies * length, repeats=updates),
        }
        for name in ("carry", "carry_before", "first_carry"):
            self.register_buffer(name, torch.zeros(copies, options.recurrent))
        self.register_buffer("held", torch.zeros(copies, sum(self.widths[:2])))
        self.register_buffer("remarks", torch.zeros(copies, sum(self.widths[:4])))
        self.register_buffer("targets", torch.zeros(copies * length, count))
        self.register_buffer("order", torch.zeros(updates, self.batch_shape[0], dtype=torch.int64))
        self.register_buffer("update", torch.zeros((), dtype=torch.int64))

    @property
    def samples(self) -> int:
        return math.prod(self.batch_shape)

    def begin(self) -> None:
        self.rollout.cut_episodes()

    def respond(self, obs: Tensor, last_action: Tensor) -> tuple[Tensor, Tensor]:
        copies = self.task.copies
        values, carry = self._values(obs, last_action, self.carry.repeat(2, 1))
        action, value = self._choose(obs, values)
        best = self._best(values)
        shortfall = best - taken(values.mT, action)
        self.remarks.copy_(torch.cat([self.held, best[copies:], best[:copies]], -1))
        self.held.copy_(torch.cat([last_action[:, None], shortfall], -1)[:copies])
        if self.carry_size:
            self.first_carry.copy_(torch.where(self.rollout.time == 0, self.carry_before, self.first_carry))
            self.carry_before.copy_(self.carry)
            self.carry.copy_(carry[:copies])
        return action, value

    def act(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        """As at the start of an episode."""
        return self._choose(obs, self._values(obs, *self._blank(len(obs)))[0])

    def store(self, step: Transition, notes: Tensor, obs: Tensor) -> None:
        self.rollout.store(step, torch.cat([self.remarks, notes], -1))

    def set_targets(self) -> Logs:
        """Score the rollout, before any network learns from it, and deal it into minibatches."""
        options, count = self.options, len(self.targets)
        step, numbers = self.rollout.steps(torch.arange(count))
        _, shortfall, next_value, start_value, _ = numbers.split(self.widths, -1)
        known = {name: _of_action(x, step.action) for name, x in self._known(step.obs).items()}
        scores, logs, targets = self._scores(), {}, []
        paid = {name: scores[name] + (x if name == "curiosity" else 0) for name, x in known.items()}
        rewards, offsets = self._by_value(paid), self._by_value(known)
        for at, name in enumerate(self.names):
            value, ends = next_value[:, at], step.terminated
            if not options.terminates(name):
                value, ends = torch.where(ends, start_value[:, at], value), torch.zeros_like(ends)
            reward, value, ends, cuts = (
                x.view(self.task.copies, -1).T for x in (rewards[at], value, ends, step.truncated)
            )
            returns = lambda_returns(reward, value, ends, cuts, options.discount(name), options.trace_decay)
            logs[f"controller/{name}_target"] = (target := returns.T.flatten()).mean()
            targets.append(self.scales[at] * (target - offsets[at] - options.action_gap * shortfall[:, at]))
        self.targets.copy_(torch.stack(targets, -1))
        self._deal()
        return logs

    def learn(self, score: Score) -> Logs:
        runs, length = self.order[self.update[None]][0], self.batch_shape[1]
        self.update.copy_((self.update + 1) % len(self.order))
        places = (runs * length + torch.arange(length)[:, None]).flatten()
        step, numbers = self.rollout.steps(places)
        last_action, *_, notes = numbers.split(self.widths, -1)
        # The rewards are in the targets already. This is for the predictors, which meet a step about once.
        score(Batch(step, notes, training=self.rollout.steps(places[:: self.options.epochs])[0]))
        carry = self.first_carry[runs * length // self.options.rollout]

        def loss(network: nn.Module) -> Tensor:
            outputs, _ = network(step.obs, last_action.long().view(length, -1), carry)
            errors = self.targets[places] - taken(self._heads(outputs).mT, step.action)
            return (errors.square().mean(0) / 2).sum()

        rate = self.options.learning_rate
        pace = rate.at(self.steps.to(self.targets.dtype)) / abs(rate)
        return logged_as("q", self.q.update(loss, pace))

    def play(self, obs: Tensor, last_action: Tensor, carry: Tensor) -> tuple[Tensor, Tensor]:
        """The domain's value alone, if it has one of its own."""
        values, carry = self._values(obs, last_action, carry)
        return values[:, 0], carry

    def evaluate(self, obs: Tensor) -> Tensor:
        return self.play(obs, *self._blank(len(obs)))[0]

    def compute_action_probabilities(
        self, obs: Tensor, last_action: Tensor, carry: Tensor
    ) -> tuple[Tensor, Tensor]:
        options = self.options
        values, carry = self._values(obs, last_action, carry)
        return options.epsilon.compute_probabilities(
            self._mixed(values), self.steps, options.temperature
        ), carry

    def recall(self, count: int) -> Transition:
        return self.rollout.spread(count)

    def scheduled(self, step: int) -> dict[str, float]:
        rate = self.options.learning_rate.at(step)
        return self.options.epsilon.logged(step) | {"controller/learning_rate": rate}

    def _deal(self) -> None:
        """If the minibatches do not come out even, the last is filled up with runs of the first."""
        epochs, runs = self.options.epochs, len(self.targets) // self.batch_shape[1]
        shuffled = self.draws.uniform(epochs, runs, dtype=torch.float64).argsort(stable=True)
        self.order.copy_(shuffled[:, torch.arange(self.order.numel() // epochs) % runs].view_as(self.order))

    def _scores(self) -> dict[str, Tensor]:
        """The steps are scored in a random order, so that `shuffle` swaps unrelated ones."""
        places = self.noise.uniform(len(self.targets), dtype=torch.float64).argsort(stable=True)
        step, numbers = self.rollout.steps(places)
        scores = self.rewards.score(Batch(step, numbers.split(self.widths, -1)[-1]))
        return {name: score[places.argsort()] for name, score in scores.items()}

    def _values(self, obs: Tensor, last_action: Tensor, carry: Tensor) -> tuple[Tensor, Tensor]:
        """`[batch, values, actions]`, and the memory after `obs`."""
        outputs, carry = self.q.network(obs, last_action[None], carry)
        parts = zip(
            self._heads(outputs).unbind(1), self.scales, self._by_value(self._known(obs)), strict=True
        )
        return torch.stack([learned / scale + given for learned, scale, given in parts], 1), carry

    def _known(self, obs: Tensor) -> dict[str, Tensor | float]:
        return {name: self.options.known(name, self.rewards, obs) for name in self.rewards.names}

    def _by_value(self, by_reward: dict[str, Any]) -> list[Any]:
        return [self.rewards.mix(by_reward)] if self.options.one_value else list(by_reward.values())

    def _heads(self, outputs: Tensor) -> Tensor:
        heads = outputs.unflatten(-1, (len(self.names), -1))
        return dueled(heads) if self.options.dueling else heads

    def _mixed(self, values: Tensor) -> Tensor:
        if self.options.one_value:
            return values[:, 0]
        return self.rewards.mix(dict(zip(self.names, values.unbind(1), strict=True)))

    def _best(self, values: Tensor) -> Tensor:
        """`[batch, values]`: each at its bootstrap action."""
        if self.options.bootstrap == "own" or len(self.names) == 1:
            return values.amax(-1)
        return taken(values.mT, self._mixed(values).argmax(-1))

    def _choose(self, obs: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        q = judged = self._mixed(values) + self.rewards.steer(obs)
        copies = self.task.copies
        if self.options.temperature:
            gumbel = -(-self.noise.uniform(copies, self.task.actions).log()).log()
            judged = q + self.options.temperature * gumbel.repeat(len(q) // copies, 1)
        action = self.options.epsilon.choose(judged, self.steps, self.draws, copies)
        return action, taken(q, action)

    def _blank(self, count: int) -> tuple[Tensor, Tensor]:
        return torch.full((count,), NO_ACTION), torch.zeros(count, self.carry_size)


def _of_action(known: Tensor | float, action: Tensor) -> Tensor | float:
    return taken(known, action) if isinstance(known, Tensor) else known
