"""The two-part agent of the paper's Figure 1, for many seeds at once."""

from typing import NamedTuple

import numpy as np

from deepcurio.tabular.learners import ControlLearner, PredictionLearner
from deepcurio.tabular.methods import Method


class Motive(NamedTuple):
    """A curiosity term."""

    label: str
    weight: float
    predictor: PredictionLearner
    method: Method


class TabularAgents:
    """Q-learning on the weighted sum of the rewards. Arrays arrive and leave as `[seeds, 1]`."""

    def __init__(self, controller: ControlLearner, domain_weight: float, motives: list[Motive]) -> None:
        self.controller, self.domain_weight, self.motives = controller, domain_weight, motives
        self._commit(*np.zeros((2, len(controller.first)), int))

    def begin(self, obs: np.ndarray, draws: np.ndarray, epsilon: float) -> np.ndarray:
        action = self.controller.choose(obs[:, 0], draws[:, 0].T, epsilon)
        self._commit(action, self.controller.cell(obs[:, 0], action))
        return action[:, None]

    def observe(
        self, outcome: tuple[np.ndarray, ...], draws: np.ndarray, epsilon: float
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Choose a′ before either table changes, then update both."""
        state, reward, next_state, terminated, truncated = (array[:, 0] for array in outcome)
        action, cell, continues = self.action, self.cell, ~terminated
        readings = {"controller/q_mean": self.value}

        next_action = self.controller.choose(next_state, draws[:, 0].T, epsilon)
        next_cell = self.controller.cell(next_state, next_action)
        if np.count_nonzero(terminated | truncated):
            self.begin(state[:, None], draws, epsilon)
        else:
            self._commit(next_action, next_cell)

        paid = self.domain_weight * reward
        for label, weight, predictor, method in self.motives:
            predicted, delta = predictor.learn(cell, reward, next_cell, continues)
            curiosity = method(action, delta)
            paid = paid + weight * curiosity
            logs = {
                "error": np.abs(delta),
                "reward": curiosity,
                "prediction": predicted,
                "signed_error": delta,
            }
            readings |= {f"curiosity/{label}/{name}": reading for name, reading in logs.items()}
        self.controller.learn(cell, paid, next_state, continues)
        return self.action[:, None], {name: reading[:, None] for name, reading in readings.items()}

    def greedy(self, obs: np.ndarray, ties: np.ndarray, barred: np.ndarray) -> np.ndarray:
        values = np.where(barred.transpose(1, 2, 0), -np.inf, list(map(self.controller.values, obs.T)))
        return np.stack(list(map(self.controller.best, values, ties.T, strict=True)), 1, dtype=int)

    def surveyed_errors(self, survey: list[np.ndarray]) -> dict[str, np.ndarray]:
        """Each predictor's mean δ² on these transitions, with the controller's first best action as a′."""
        (state, action, reward, next_state, terminated), tables = survey, self.tables()
        next_action, errors = tables["controller"][:, next_state].argmax(-1), {}
        for label, _, predictor, _ in self.motives:
            q = tables[f"predictor.{label}"]
            following = q[np.arange(len(q))[:, None], next_state, next_action] * ~terminated
            delta = reward + predictor.gamma * following - q[:, state, action]
            errors[f"curiosity/{label}/survey_error"] = np.square(delta).mean(1)
        return errors

    def tables(self) -> dict[str, np.ndarray]:
        """A view of each table as `[seeds, states, actions]`."""
        tables = {
            "controller": self.controller,
            **{f"predictor.{m.label}": m.predictor for m in self.motives},
        }
        return {name: t.q.T.reshape(len(t.first), -1, len(t.q)) for name, t in tables.items()}

    def statistics(self) -> dict[str, np.ndarray]:
        """Views of the methods' arrays."""
        members = {f"method.{m.label}.{k}": x for m in self.motives for k, x in vars(m.method).items()}
        return {name: x for name, x in members.items() if isinstance(x, np.ndarray)}

    def pending(self) -> dict[str, np.ndarray]:
        """Views of the choice that has been made, and not yet taken."""
        return {"action": self.action, "cell": self.cell, "value": self.value}

    def _commit(self, action: np.ndarray, cell: np.ndarray) -> None:
        self.action, self.cell, self.value = action, cell, self.controller.cells[cell]
