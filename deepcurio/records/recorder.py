"""Gathers what happens between two logging steps, and turns it into metrics."""

from collections.abc import Callable
from functools import partial

import numpy as np

from deepcurio.agents.interface import Arrays, Series, Stretch
from deepcurio.analysis.run import EPISODE_COVERAGE
from deepcurio.environments.domain import Domain
from deepcurio.observations import all_finite, non_finite_parts
from deepcurio.records.episode_coverage import EpisodeCoverage
from deepcurio.records.episodes import Episodes
from deepcurio.records.maps import Maps
from deepcurio.records.means import Means
from deepcurio.records.pictures import frame_sheet, heat_map
from deepcurio.records.run_folder import RunFolder
from deepcurio.rewards.term_list import labels
from deepcurio.settings.config import BaseConfig

OUTCOMES = {"is_success", "success"}
"""These keys of `info` judge a whole episode, so only their last values count."""


class Recorder:
    def __init__(self, config: BaseConfig, domain: Domain, folder: RunFolder) -> None:
        seeds, actions, grid = len(config.seeds), domain.task.actions, domain.grid
        self.folder, self.seeds, self.tracing, self.step = folder, np.array(config.seeds), config.log.trace, 0
        self.means, self.maps = Means(), None if grid is None else Maps(grid, seeds, labels(config.curiosity))
        self.mapped = {"env/cell", "env/coverage"} if self.maps else set()
        self.episode_coverage: EpisodeCoverage | None = None
        if grid is not None and domain.metadata.get("grid_varies"):
            self.episode_coverage = EpisodeCoverage(grid.size)
            self.mapped.add("env/reachable_cells")
        self.listeners: list[Callable[[int, Arrays], None]] = []
        """They are given each row of metrics."""
        self.under_way = Episodes(seeds, domain.task.copies)
        self.action_counts, self.action_rows = np.zeros((seeds, actions)), np.arange(seeds)[:, None] * actions
        self.episode_sums = np.zeros((3, seeds))  # Episodes, their returns and their lengths.
        self.episodes: list[tuple[np.ndarray, ...]] = []
        self.trace: list[Arrays] = []
        self.continuing, self.non_finite_parts = domain.continuing, non_finite_parts(domain.task.observations)

    def begin(self, obs: np.ndarray) -> None:
        """New episodes start. Any that were under way are not counted."""
        self.under_way.begin(self.step)
        if self.episode_coverage:
            self.episode_coverage.reset()
        for name, numbers in self.non_finite_parts(obs).items():
            self.folder.mark_failed(numbers, self.step, name)

    def add(self, stretch: Stretch) -> None:
        steps, ended, readings, updates, faults = stretch
        self.step, actions = int(steps[-1]), readings["action"]
        counts = np.bincount((self.action_rows + actions).ravel(), minlength=self.action_counts.size)
        self.action_counts += counts.reshape(self.action_counts.shape)
        if self.maps:
            self.maps.add(readings["env/cell"], readings)
        if self.episode_coverage:
            reachable_counts = readings.get("env/reachable_cells", np.zeros(ended.shape))
            coverage = self.episode_coverage.update(readings["env/cell"], reachable_counts, ended)
            self._add_known(EPISODE_COVERAGE, coverage)
        if episodes := self.under_way.add(steps, readings["train/reward"], ended):
            self.episodes.append(episodes)
        for name in [name for name in readings if name.startswith("env/") and name not in self.mapped]:
            if not self._is_outcome(name):
                self._add_known(name, readings[name])
            if episodes:
                self._add_known(name.replace("env/", "episode/", 1), np.where(ended, readings[name], np.nan))
        own = {name: x for name, x in readings.items() if name != "action" and not name.startswith("env/")}
        self._add_series([(steps, own), *updates], faults)
        if self.tracing:
            self.trace.append(readings)

    def add_evaluation(self, returns: np.ndarray, lengths: np.ndarray, cut: np.ndarray) -> None:
        seeds = self.seeds.repeat(returns.shape[1])
        self.folder.evaluations.append(
            seeds, np.full(len(seeds), self.step), returns.ravel(), lengths.ravel()
        )
        scores = {"eval/return": returns[None], "eval/length": lengths[None], "eval/cut": cut[None]}
        self._add_series([(np.array([self.step]), scores)], [])

    def add_inspection(self, errors: Arrays, frames: Arrays) -> None:
        for name, error in errors.items():
            self.means.add(name, error[None])
        board = self.folder.board
        for name, sheets in frames.items():
            board.show(self.step, name, frame_sheet, sheets, sheets[0])
        if self.maps:
            self.folder.save_chunk("maps", self.step, maps := self.maps.take())
            for name, values in maps.items():
                mean = np.ma.masked_invalid(values).mean(0).filled(np.nan)
                board.show(
                    self.step, f"maps/{name}", partial(heat_map, logarithmic=name == "visits"), values, mean
                )

    def write(self, scheduled: dict[str, float]) -> None:
        """Log each seed's means since the last row. NaN stands for a metric with nothing to average."""
        self.flush()
        if self.episode_sums.any():
            for name, sums in zip(("train/return", "train/length"), self.episode_sums[1:], strict=True):
                self.means.add(name, sums[None], self.episode_sums[0])
        shares = self.action_counts / self.action_counts.sum(1, keepdims=True)
        metrics = self.means.take() | {f"actions/{action}": share for action, share in enumerate(shares.T)}
        for name in [name for name in metrics if name.startswith("episode/") and self._is_outcome(name)]:
            metrics[name.replace("episode/", "env/", 1)] = metrics[name]
        metrics |= {name: np.full(len(self.seeds), float(value)) for name, value in scheduled.items()}
        if self.episode_coverage:
            metrics["env/coverage"] = metrics.get(EPISODE_COVERAGE, np.full(len(self.seeds), np.nan))
        elif self.maps:
            metrics["env/coverage"] = self.maps.coverage()
        self.action_counts[:], self.episode_sums[:] = 0, 0
        metrics = self.folder.log(self.step, metrics)
        for listener in self.listeners:
            listener(self.step, metrics)

    def flush(self) -> None:
        """Write the episodes and the trace that are waiting."""
        if self.episodes:
            rows, steps, returns, lengths = map(np.concatenate, zip(*self.episodes, strict=True))
            self.folder.episodes.append(self.seeds[rows], steps, returns, lengths)
            for sums, column in zip(
                self.episode_sums, (np.ones(len(rows)), returns, lengths.astype(float)), strict=True
            ):
                np.add.at(sums, rows, column)
        if self.trace:
            self.folder.save_chunk("trace", self.step, _columns(self.trace))
        self.episodes, self.trace = [], []

    def state(self) -> Arrays:
        """All that is left after `flush`."""
        state = self._arrays() | {f"means/{name}": pair for name, pair in self.means.state().items()}
        return state | ({"episode_cells": self.episode_coverage.visited} if self.episode_coverage else {})

    def load(self, state: Arrays, step: int) -> None:
        self.step = step
        for name, array in self._arrays().items():
            array[...] = state[name]
        if self.episode_coverage and "episode_cells" in state:
            self.episode_coverage.visited = state["episode_cells"]
        self.means.load({k.removeprefix("means/"): x for k, x in state.items() if k.startswith("means/")})

    def _is_outcome(self, name: str) -> bool:
        return name.rpartition("/")[2] in OUTCOMES and not self.continuing

    def _arrays(self) -> Arrays:
        own = vars(self.under_way) | {"action_counts": self.action_counts, "episode_sums": self.episode_sums}
        return own | (
            {"visits": self.maps.visits, "recent": self.maps.recent, **self.maps.rewards} if self.maps else {}
        )

    def _add_known(self, name: str, numbers: np.ndarray) -> None:
        """Only the environment's readings may lack a number and not fail."""
        known = np.isfinite(numbers)
        self.means.add(name, np.where(known, numbers, 0), known.sum(0))

    def _add_series(self, logged: list[Series], faults: list[Series]) -> None:
        """Count what is `logged`. A seed fails where that or one of the `faults` is first not finite."""
        for _, readings in logged:
            for name, numbers in readings.items():
                self.means.add(name, numbers)
        failures = [
            (int(steps[time]), name, numbers[time])
            for steps, readings in faults + logged
            for name, numbers in readings.items()
            if not all_finite(numbers)
            for time in _first_failures(numbers)
        ]
        for step, name, numbers in sorted(failures, key=lambda failure: failure[0]):
            self.folder.mark_failed(numbers, step, name)


def _first_failures(numbers: np.ndarray) -> np.ndarray:
    """The times at which some seed's numbers, of `[time, seeds, ...]`, are first not finite."""
    failed = ~np.isfinite(numbers).reshape(*numbers.shape[:2], -1).all(2)
    return np.unique(failed.argmax(0)[failed.any(0)])


def _columns(stretches: list[Arrays]) -> Arrays:
    """Each reading as `[seeds, time, copies]`, with NaN at the steps that lack it."""
    names = dict.fromkeys(name for each in stretches for name in each)
    blanks = [np.full(each["action"].shape, np.nan) for each in stretches]
    return {
        name: np.concatenate([each.get(name, blank) for each, blank in zip(stretches, blanks, strict=True)])
        .swapaxes(0, 1)
        .copy()
        for name in names
    }
