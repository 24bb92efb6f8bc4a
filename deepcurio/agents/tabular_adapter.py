"""The exact agents, built from a config, behind the interface that the loop uses."""

from collections.abc import Iterator

import numpy as np
import torch
from gymnasium import spaces

from deepcurio.agents.interface import Arrays, Steps, Turn
from deepcurio.controllers.exploration import sample_actions
from deepcurio.environments.batch import Outcome
from deepcurio.errors import ConfigError
from deepcurio.rewards.term_list import labels
from deepcurio.settings.config import TabularConfig
from deepcurio.state import Kind
from deepcurio.storage.rings import Ring
from deepcurio.tabular import methods
from deepcurio.tabular.agent import Motive, TabularAgents
from deepcurio.tabular.learners import ControlLearner, PredictionLearner
from deepcurio.transition import Task

MOST_CELLS = 10**8
_STEPS = "controller.steps"


class TabularAdapter:
    """They are the `Agents` of `interface.py`. All learning happens in `observe`, so there are no updates."""

    on_device: Steps | None = None
    carry_size = 0
    steps: int
    choices: Iterator[tuple[np.ndarray, float]]

    def __init__(self, config: TabularConfig, task: Task) -> None:
        self.agents, self.seeds, self.exploration = (
            _built(config, task),
            config.seeds,
            config.controller.epsilon,
        )
        self.evaluation = config.evaluation
        self._go_to(0)

    def begin(self, obs: np.ndarray) -> np.ndarray:
        return self.agents.begin(obs, *self.choice)

    def observe(self, outcome: Outcome) -> tuple[np.ndarray, Arrays]:
        self.steps, self.choice = self.steps + 1, next(self.choices)
        return self.agents.observe(outcome, *self.choice)

    def learn(self, step: int) -> None:
        pass

    def finished_updates(self) -> list[tuple[int, Arrays]]:
        return []

    def check(self, readings: Arrays) -> None:
        pass

    def scheduled(self, step: int) -> dict[str, float]:
        return self.exploration.logged(step)

    def greedy(self, turn: Turn) -> tuple[np.ndarray, np.ndarray]:
        if self.evaluation.policy != "training":
            ties = np.zeros_like(turn.ties) if self.evaluation.ties == "first" else turn.ties
            return self.agents.greedy(turn.obs, ties, turn.barred), turn.carry
        table = self.agents.tables()["controller"]
        q = torch.from_numpy(table[np.arange(len(table))[:, None], turn.obs]).flatten(0, 1)
        probabilities = self.exploration.compute_probabilities(q, torch.tensor(self.steps))
        actions = sample_actions(probabilities, torch.tensor(turn.ties).flatten())
        return actions.numpy().reshape(turn.obs.shape), turn.carry

    def surveyed_errors(self, survey: list[np.ndarray]) -> Arrays:
        return self.agents.surveyed_errors(survey)

    def dead_units(self) -> Arrays:
        return {}

    def imagined_frames(self) -> Arrays:
        return {}

    def state(self) -> dict[Kind, Arrays]:
        learned, clock = self.agents.tables() | self.agents.statistics(), np.full(len(self.seeds), self.steps)
        return {"learned": learned, "episodic": self.agents.pending(), "clock": {_STEPS: clock}}

    def rings(self) -> dict[str, Ring]:
        return {}

    def load(self, state: Arrays) -> None:
        ours = {name: view for views in self.state().values() for name, view in views.items()}
        for name, array in state.items():
            ours[name][...] = array
        self._go_to(int(ours[_STEPS][0]))

    def _go_to(self, step: int) -> None:
        self.steps, self.choices = step, self.exploration.for_tables(self.seeds, step)
        self.choice = next(self.choices)


def _built(config: TabularConfig, task: Task) -> TabularAgents:
    if not isinstance(task.observations, spaces.Discrete):
        problem = f"{config.env.id} has no discrete observations, so no table can hold its values."
        raise ConfigError("agent", f"{problem} Set agent: neural.")
    if task.frames > 1:
        raise ConfigError(
            "env.frame_stack", "a table has a row per state, not per series of frames. Set it to 1."
        )
    shape = seeds, states, actions = len(config.seeds), int(task.observations.n), task.actions
    if seeds * states * actions > MOST_CELLS:
        problem = f"a table would have {seeds * states * actions:,} cells, above the limit of {MOST_CELLS:,}."
        raise ConfigError("seeds", f"{problem} Run fewer seeds at once, or set agent: neural.")
    motives = []
    for label, term in zip(labels(config.curiosity), config.curiosity, strict=True):
        predictor = PredictionLearner(*shape, term.predictor.gamma, term.predictor.learning_rate)
        options = term.model_dump(include=term.part.Options.model_fields.keys() - {"mode", "regions"})
        motives.append(
            Motive(label, term.weight, predictor, methods.build(term.name, seeds, actions, **options))
        )
    controller = ControlLearner(*shape, config.controller.gamma, config.controller.learning_rate)
    return TabularAgents(controller, config.domain_weight, motives)
