"""The domain's reward and the curiosity reward, as a controller meets them."""

from dataclasses import dataclass

from torch import Tensor

from deepcurio.controllers import Controller
from deepcurio.rewards.curiosity import Curiosity
from deepcurio.rewards.shaping import Shaping
from deepcurio.transition import Batch, Logs, Transition


@dataclass
class RewardMix:
    """It is the `Rewards` of `controllers/base.py`, which explains the members."""

    names: list[str]
    domain_weight: float
    curiosity: Curiosity
    shaping: Shaping | None
    controller: Controller.Options

    def __post_init__(self) -> None:
        self.notes = len(self.curiosity.roles.stored)
        centered = any(term.value_offset for term in self.curiosity.terms)
        self.value_scale = self.controller.get_curiosity_scale(centered)
        """The controller learns the curiosity value times this factor, and `mix` divides it out."""

    def mix(self, values: dict[str, Tensor]) -> Tensor:
        weights = {
            "domain": self.domain_weight,
            "curiosity": self.curiosity.total_weight() / self.value_scale,
        }
        first, *others = (weights[name] * value for name, value in values.items())
        return sum(others, first)

    def ahead(self, obs: Tensor) -> Tensor | float:
        return self.value_scale * self.curiosity.ahead(obs)

    def steer(self, obs: Tensor) -> Tensor | float:
        return self.curiosity.steer(obs)

    def score(self, batch: Batch) -> dict[str, Tensor]:
        reward = batch.steps.reward
        domain = reward + self.shaping(batch.steps) if self.shaping else reward
        centering = self.curiosity.compute_centering(
            batch.steps.terminated,
            self.controller.discount("curiosity"),
            self.controller.terminates("curiosity"),
        )
        return {
            "domain": domain,
            "curiosity": self.value_scale * (self.curiosity.mean_reward(batch) + centering),
        }

    def learn(self, step: Transition, elapsed: int) -> Logs:
        return self.curiosity.learn(step, elapsed) | (self.shaping.learn(step) if self.shaping else {})
