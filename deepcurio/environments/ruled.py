"""The training batch of an environment that has `Rules`. Its state is arrays, which a checkpoint holds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from deepcurio.environments.batch import Diagnostics, Outcome, copy_keys
from deepcurio.environments.domain import Domain
from deepcurio.environments.recorded import RecordedBatch
from deepcurio.environments.rule_checks import fitting, refuse_misfits
from deepcurio.environments.wrapper_statistics import Statistics
from deepcurio.observations import frame_type
from deepcurio.storage.rings import Ring
from deepcurio_envs.copies import Copies
from deepcurio_envs.stepping import Step


class RuledBatch:
    """It stands in for a `RecordedBatch`. `step` is NumPy; a `World` takes the same steps in torch."""

    def __init__(self, domain: Domain, seeds: Sequence[int]) -> None:
        self.domain, self.seeds, self.shape = domain, seeds, (len(seeds), domain.task.copies)
        self.obs_shape = -1, domain.task.copies, *domain.task.obs_shape
        self.fits = fitting(domain.rules)
        self.copies = self._new_copies("training")
        self.inherited: Statistics = {}
        self.record: RecordedBatch | None = None
        """Of a checkpoint that holds actions in place of the state, until they have been taken again."""

    def start(self) -> np.ndarray:
        obs = self.copies.rules.observe(self.copies.state)
        return obs.astype(frame_type(self.domain.task.observations)[1]).reshape(self.obs_shape)

    def step(self, actions: np.ndarray) -> tuple[Outcome, Diagnostics]:
        step = self.copies.step(actions.reshape(-1))
        if self.fits:
            refuse_misfits(self.fits(np, step.obs) & self.fits(np, step.next_obs))
        return self.stacked(step)

    def stacked(self, step: Step) -> tuple[Outcome, Diagnostics]:
        """A step of some seeds' copies, in NumPy or in torch, as `[seeds, copies]`."""
        shape = self.obs_shape[:2]
        score = step.reward.reshape(shape)
        outcome = Outcome(
            step.obs.reshape(self.obs_shape),
            score.clip(-1, 1) if self.domain.options.clip_rewards else score,
            step.next_obs.reshape(self.obs_shape),
            step.terminated.reshape(shape),
            step.truncated.reshape(shape),
        )
        return outcome, Diagnostics(score, {name: x.reshape(shape) for name, x in step.info.items()})

    def statistics(self) -> Statistics:
        return {}

    def state(self) -> dict[str, np.ndarray]:
        return self.copies.saved()

    def rings(self) -> dict[str, Ring]:
        return self.record.rings() if self.record else {}

    def load(self, state: dict[str, np.ndarray]) -> None:
        if "generators" in state:
            self.copies.load(state)
        else:
            self.record = RecordedBatch(self.domain, self.seeds)
            self.record.load(state)

    def restore(self) -> bool:
        """Returns whether the copies are back in mid-episode. If not, they begin new ones."""
        record, self.record = self.record, None
        if not record:
            return True
        restored = record.restore()
        found = record.envs.copies if restored else self._new_copies(f"training/{record.step_count}")
        self.copies.load(found.saved())
        return restored

    def close(self) -> None:
        pass

    def _new_copies(self, purpose: str) -> Copies:
        keys = [key for seed in self.seeds for key in copy_keys(seed, purpose, self.shape[1])]
        rules: Any = self.domain.rules
        return Copies(rules, list(map(np.random.default_rng, keys)), self.domain.spec.max_episode_steps)
