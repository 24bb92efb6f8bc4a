"""A batch of environments that a resume restores in mid-episode by replaying logged actions.

Each environment replays those since its restore point, and checksums of the last steps verify the result.
On a mismatch all actions are replayed from the seeds, which requires only deterministic environments.
"""

import json
import logging
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from deepcurio.environments.atari import runs_natively
from deepcurio.environments.batch import Diagnostics, EnvBatch, Outcome
from deepcurio.environments.domain import Domain
from deepcurio.environments.one_by_one import Drawn
from deepcurio.environments.restore_points import AtariReseeder, RestorePoint
from deepcurio.environments.wrapper_statistics import Statistics
from deepcurio.storage.rings import Ring

_CHECKSUM_INTERVAL = 256
_MIN_VERIFIED_STEPS = 64
_LOG = logging.getLogger("deepcurio")


class RecordedBatch(EnvBatch):
    """`actions` logs all `step_count` vector steps of the run. The environments were made at `first_step`.

    Their wrappers began with the statistics `inherited`. `checksums` has a running CRC of observations and
    rewards, sampled every `_CHECKSUM_INTERVAL` steps and at the last step.
    """

    def __init__(self, domain: Domain, seeds: Sequence[int]) -> None:
        super().__init__(domain, seeds, domain.task.copies)
        self.actions = np.empty((0, *self.shape), np.uint8 if domain.task.actions <= 256 else np.int16)
        self.first_step = self.step_count = self.initial_checksum = 0
        self.checksums: list[int] = []
        self.inherited: Statistics = {}
        self.num_envs = len(seeds) * domain.task.copies
        is_native_atari = runs_natively(domain.spec, domain.options)
        self.reseeder = AtariReseeder(seeds, domain.task.copies) if is_native_atari else None

    def start(self) -> np.ndarray:
        """Begin new episodes at the current step, and return their first observations."""
        self.first_step = self.step_count
        obs = self._make_envs()
        self.initial_checksum = self.checksums[0]
        self._load_points(self._get_initial_points())
        return obs

    def step(self, actions: np.ndarray) -> tuple[Outcome, Diagnostics]:
        try:
            return self._step_and_log(actions)
        except Drawn:
            self._replay(self._get_restore_points())
            return self.step(actions)

    def state(self) -> dict[str, np.ndarray]:
        state = {
            "span": np.array([self.first_step, self.step_count]),
            "checksums": np.array(self.checksums),
            "initial_checksum": np.array(self.initial_checksum),
            "restore_points": _to_json_array(self._get_restore_points()),
            "reseed_after": np.array(self.reseeder.reseed_after if self.reseeder else 0),
            "shared_counters": _to_json_array([] if self.make else self.envs.get_shared_counters()),
        }
        return state | {f"inherited/{path}": x for path, x in self.inherited.items()}

    def rings(self) -> dict[str, Ring]:
        logged = torch.from_numpy(self.actions[None, : self.step_count])
        return {"actions": Ring(logged, np.array([self.step_count]))}

    def load(self, state: dict[str, np.ndarray]) -> None:
        """Read a checkpoint's state, and allocate `actions`. Fill `rings()`, and then call `restore`."""
        self.first_step, self.step_count = state["span"].tolist()
        self.checksums, self.initial_checksum = state["checksums"].tolist(), int(state["initial_checksum"])
        self.inherited = {k.partition("/")[2]: x for k, x in state.items() if k.startswith("inherited/")}
        self.actions = np.empty((self.step_count, *self.shape), self.actions.dtype)
        points = [RestorePoint(*point) for point in json.loads(state["restore_points"].item())]
        self.saved_points = points or self._get_initial_points()
        self.saved_counters = json.loads(state["shared_counters"].item())
        if self.reseeder:
            self.reseeder.reseed_after = int(state["reseed_after"])

    def restore(self) -> bool:
        """Returns whether the replayed steps match the checkpoint's checksums."""
        names = ", ".join(self.domain.classes_without_state_dict)
        hint = f" To replay fewer, add state_dict() and load_state_dict() to {names}." if names else ""
        replay_length = self.step_count - min(self.saved_points).step
        _LOG.info(f"Replaying up to {replay_length:,} actions in each environment.{hint}")
        restored = self._replay(self.saved_points)
        if self.saved_counters:
            self.envs.load_shared_counters(self.saved_counters)
        return restored

    def _replay(self, points: list[RestorePoint]) -> bool:
        step_count, expected = self.step_count, self.checksums
        verify_from, initial_points = self._get_verification_start(), self._get_initial_points()
        while True:
            try:
                matches = self._seek(points, verify_from, expected) and self._verify(step_count, expected)
            except Drawn:
                continue
            if matches or points == initial_points:
                self.step_count, self.checksums = step_count, expected
                return matches
            total = step_count - self.first_step
            _LOG.info(f"The saved state did not reproduce the last steps. Replaying all {total:,} actions.")
            points = initial_points

    def _seek(self, points: list[RestorePoint], verify_from: int, expected: list[int]) -> bool:
        """Make new environments. If any of `points` has a state, bring them to step `verify_from`."""
        self.step_count = self.first_step
        self._make_envs()
        if any(point.state for point in points):
            blocks = verify_from // _CHECKSUM_INTERVAL - self.first_step // _CHECKSUM_INTERVAL + 1
            self.step_count = verify_from
            self.checksums = expected[:blocks] if verify_from > self.first_step else [self.initial_checksum]
        return self._load_points(points)

    def _load_points(self, points: list[RestorePoint]) -> bool:
        """Load `points` into new environments, and replay the actions up to `step_count`."""
        actions = self.actions[: self.step_count].reshape(-1, self.num_envs)
        if self.reseeder:
            self.reseeder.restore(self.envs, points, actions)
        if self.make:
            return True
        return self.envs.restore([(x, actions[x.step :, index]) for index, x in enumerate(points)])

    def _verify(self, step_count: int, expected: list[int]) -> bool:
        while self.step_count < step_count:
            self._step_and_log(self.actions[self.step_count].astype(np.int64))
            last_complete = len(self.checksums) - 2
            if last_complete >= 0 and self.checksums[last_complete] != expected[last_complete]:
                break
        return self.checksums == expected

    def _make_envs(self) -> np.ndarray:
        obs = self.reset(f"training/{self.first_step}" if self.first_step else "training", self.inherited)
        self.checksums = [_update_checksum(0, obs)]
        return obs

    def _step_and_log(self, actions: np.ndarray) -> tuple[Outcome, Diagnostics]:
        outcome, diagnostics = super().step(actions)
        if self.step_count == len(self.actions):
            self._grow_action_log(2 * self.step_count + 1)
        self.actions[self.step_count] = actions
        self.step_count += 1
        if self.reseeder:
            obs = self.reseeder.reseed_if_due(self.step_count, outcome.terminated | outcome.truncated)
            if obs is not None:
                outcome = outcome._replace(obs=obs.reshape(self.obs_shape))
        if self.step_count % _CHECKSUM_INTERVAL == 0:
            self.checksums.append(self.checksums[-1])
        checksum = _update_checksum(self.checksums[-1], outcome.obs)
        self.checksums[-1] = _update_checksum(checksum, diagnostics.score)
        return outcome, diagnostics

    def _get_initial_points(self) -> list[RestorePoint]:
        return [RestorePoint(self.first_step)] * self.num_envs

    def _get_restore_points(self) -> list[RestorePoint]:
        """The latest of each environment that precedes the steps which a resume verifies."""
        max_step = self._get_verification_start()
        if self.reseeder:
            return [history.get_latest(max_step) for history in self.reseeder.histories]
        if self.make:
            return self._get_initial_points()
        return self.envs.get_restore_points([max_step] * self.num_envs)

    def _get_verification_start(self) -> int:
        """The latest step with a stored checksum that is at least `_MIN_VERIFIED_STEPS` ago."""
        blocks = (self.step_count - _MIN_VERIFIED_STEPS) // _CHECKSUM_INTERVAL
        return max(self.first_step, blocks * _CHECKSUM_INTERVAL - 1)

    def _grow_action_log(self, length: int) -> None:
        actions, self.actions = self.actions, np.empty((length, *self.shape), self.actions.dtype)
        self.actions[: len(actions)] = actions


def _update_checksum(checksum: int, array: np.ndarray) -> int:
    return zlib.crc32(np.ascontiguousarray(array).data, checksum)


def _to_json_array(value: Any) -> np.ndarray:
    return np.array(json.dumps(value).encode())
