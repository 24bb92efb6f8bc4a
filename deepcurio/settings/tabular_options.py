"""The settings of the exact agent's parts. Their defaults are the paper's."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator

from deepcurio.controllers.exploration import Epsilon
from deepcurio.curiosity import CuriosityModule
from deepcurio.errors import ConfigError
from deepcurio.options import Number, Options, Share, section
from deepcurio.rewards.term_options import BaseTerm

PAPER_READINGS: dict[str, dict[str, Any]] = {
    "absolute_error": {},
    "td_error": {},
    "learning_progress": {
        "mode": "windowed",
        "context": "shared",
        "error": "absolute",
        "smoothing": 0,
        "offset": 1,
    },
    "ude": {
        "mode": "windowed",
        "context": "shared",
        "signed": True,
        "spread": "variance",
        "mean_horizon": 100,
        "variance_horizon": 10**9,
    },
}
"""The tabular agent's methods and defaults: the readings that come closest to the paper's Figure 3."""


class TabularController(Options):
    gamma: Share = 0.9
    """The discount."""
    learning_rate: Share = 0.1
    """α."""
    epsilon: Epsilon = Epsilon(start=0.1, end=0.1, steps=0)
    """A constant 0.1 unless it is set; it takes the neural agent's keys."""


class TabularPredictor(Options):
    name: Literal["value"] = "value"
    """The paper's prediction learner is the only one."""
    gamma: Share = 0.9
    """The discount of the predicted value."""
    learning_rate: Share = 0.1
    """α."""


class TabularTerm(BaseTerm):
    weight: Number = 1.0
    """The term's share in the reward. 0 only watches."""
    predictor: Annotated[TabularPredictor, BeforeValidator(section)]

    @classmethod
    def parse(cls, data: Any) -> Self:
        data = section(data)
        name, known = str(data.get("name")), ", ".join(PAPER_READINGS)
        if name not in PAPER_READINGS or data.get("mode", "windowed") != "windowed":
            problem = f"the tabular agent has only {known}, and no mode but windowed."
            raise ConfigError("name", f"{problem} Choose one of these, or set agent: neural.")
        if data.get("context") == "region":
            raise ConfigError(
                "context", "the tabular agent has no regions. Choose another, or set agent: neural."
            )
        return super().parse(PAPER_READINGS[name] | data)

    @classmethod
    def default_predictor(cls, module: type[CuriosityModule]) -> str:
        return "value"
