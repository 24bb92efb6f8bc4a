"""What the shipped controllers share: a value for each kind of reward, and acting on their weighted sum."""

import math
from typing import Annotated, Literal

from pydantic import Field
from torch import Tensor

from deepcurio.controllers.base import Controller, Rewards
from deepcurio.controllers.exploration import Epsilon
from deepcurio.networks.learner import LearnerOptions
from deepcurio.options import Number, Positive, Share

MIN_CURIOSITY_SCALE = 0.1


class ValueOptions(Controller.Options, LearnerOptions):
    curiosity_gamma: Share | None = None
    """The discount of the curiosity value; `null` takes `gamma`."""
    curiosity_continues: bool = False
    """After a terminal step, the curiosity value goes on from the next episode's start, as RND's does."""
    curiosity_scale: Positive | None = None
    """The network learns the curiosity value times this; acting and `q_mean` are unscaled. `null` is
    √(1 − γ²), and at least 0.1, if a term is [centered](exploration.md#centering), and otherwise 1."""
    initial_value: Number = 0.0
    """Added to the domain value, so that it starts here. Optimism, as a control for curiosity."""
    action_gap: Annotated[Share, Field(lt=1)] = 0.0
    """Advantage learning: the best action's lead in the domain value grows by the factor 1/(1 − this)."""
    dueling: bool = False
    """Split each value into a state value and advantages (Wang et al. 2016)."""
    bootstrap: Literal["own", "joint"] = "own"
    """Each value bootstraps from its own best action, or both from the best for their sum."""
    epsilon: Epsilon = Epsilon()

    def discount(self, name: str) -> float:
        return self.gamma if name != "curiosity" or self.curiosity_gamma is None else self.curiosity_gamma

    def terminates(self, name: str) -> bool:
        return name != "curiosity" or not self.curiosity_continues

    def get_curiosity_scale(self, centered: bool) -> float:
        """√(1 − γ²) gives a discounted sum of independent rewards the variance of one reward."""
        default = max(math.sqrt(1 - self.discount("curiosity") ** 2), MIN_CURIOSITY_SCALE)
        return self.curiosity_scale or (default if centered else 1.0)

    def known(self, name: str, rewards: Rewards, obs: Tensor) -> Tensor | float:
        """The part of a value that is given, and that its network therefore does not learn."""
        return self.initial_value if name == "domain" else rewards.ahead(obs)
