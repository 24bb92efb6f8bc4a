"""Writes the run folder, as docs/runs.md describes it. `analysis.run` reads it."""

import json
import logging
import platform
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from deepcurio.analysis.run import load_run
from deepcurio.errors import Terminated
from deepcurio.records.code import Code
from deepcurio.records.event_files import Board
from deepcurio.settings.config import AnyConfig
from deepcurio.settings.config_file import dump_config
from deepcurio.storage.files import replacing, save_arrays
from deepcurio.storage.migration import CURRENT_DEFAULTS, FORMAT
from deepcurio.storage.tables import Mark, Table

EPISODE = ["seed", "step", "return", "length"]
SPEED = "time/steps_per_second"
UPDATE_SECONDS = 0.5
"""Between checkpoints, run.json is written at most this often, since each write waits for the disk."""


class RunFolder:
    """Nothing is written until `create` or `rewind`."""

    def __init__(self, path: Path, config: AnyConfig, code: Code, task: dict[str, Any], loop: str) -> None:
        self.path, self.seeds, self.config, self.code = path, np.array(config.seeds), config, code
        self.episodes = Table(path / "episodes.csv", EPISODE)
        self.evaluations = Table(path / "evaluations.csv", EPISODE)
        self.metrics = Table(path / "metrics.csv", ["seed", "step"])
        self.tables = self.episodes, self.evaluations, self.metrics
        logged_seeds, settings = config.seeds[: config.log.tensorboard_seeds], config.model_dump(mode="json")
        self.board = Board(path / "tensorboard", logged_seeds, settings, task["continuing"])
        self.provenance = config.model_dump(include={"device", "execution"}) | {"loop": loop}
        self.provenance |= _versions() | code.facts
        self.info: dict[str, Any] = {"format": FORMAT, "status": "running", "steps": 0, "failed_seeds": {}}
        self.info |= {"defaults": CURRENT_DEFAULTS, "resumes": [], "training_seconds": 0.0}
        self.info |= task | self.provenance
        self.clock = time.perf_counter()

    def create(self) -> None:
        self._cut_back(0, [0] * len(self.board.folders))

    def mark(self) -> dict[str, Any]:
        """How far the logs go, for `reopen` and `rewind`. They are on the disk when it returns."""
        tables = [table.mark() for table in self.tables]
        failed = self.info["failed_seeds"]
        return {"tables": tables, "board": self.board.mark(), "failed_seeds": failed, "info": self.info}

    def reopen(self, mark: dict[str, Any]) -> None:
        """Read what the folder holds, and refuse it if its history is not whole. It writes nothing."""
        self.info = {key: fact for key, fact in load_run(self.path).info.items() if key != "error"}
        for table, table_mark in zip(self.tables, mark["tables"], strict=True):
            table.reopen(Mark(*table_mark))

    def rewind(self, step: int, mark: dict[str, Any], environments: str) -> None:
        """Forget what was logged after a checkpoint, since it will be logged again."""
        self.info["resumes"].append({"step": step, "environments": environments, **self.provenance})
        self.info |= {"status": "running", "steps": step, "checkpoint_step": step}
        self.info["failed_seeds"] = mark["failed_seeds"]
        self._cut_back(step, mark["board"])

    @contextmanager
    def tracking_status(self, is_request: Callable[[BaseException], bool]) -> Iterator[None]:
        """Record how the enclosed training ends, and how long it takes. An error may be a request to stop."""
        self.clock = time.perf_counter()
        self.last_row = self.info["steps"], self.clock
        try:
            yield
        except BaseException as error:
            stopped = isinstance(error, KeyboardInterrupt | Terminated) or is_request(error)
            facts = {"status": "interrupted"} if stopped else {"status": "failed", "error": repr(error)}
            with suppress(OSError):  # The disk may be what failed.
                self._timed_update(**facts)
            raise
        self._timed_update(status="failed" if self.info["failed_seeds"] else "finished")

    @property
    def all_failed(self) -> bool:
        return len(self.info["failed_seeds"]) == len(self.seeds)

    @property
    def sound(self) -> np.ndarray:
        return ~np.isin(self.seeds, list(map(int, self.info["failed_seeds"])))

    def mark_failed(self, values: np.ndarray, step: int, part: str) -> None:
        """Mark the seeds whose row of `values` is not all finite."""
        for seed in map(str, self.seeds[~np.isfinite(values).reshape(len(values), -1).all(1)]):
            if seed not in self.info["failed_seeds"]:
                self.info["failed_seeds"][seed] = {"step": step, "metric": part}
                logging.getLogger("deepcurio").warning(
                    f"Seed {seed} failed: {part} is not finite at step {step:,}."
                )

    def log(self, step: int, metrics: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Returns `metrics` with the speed. That stays out of metrics.csv, which a rerun repeats exactly."""
        self.metrics.append_named({"seed": self.seeds, "step": np.full(len(self.seeds), step), **metrics})
        (before, then), self.last_row = self.last_row, (step, time.perf_counter())
        speed = len(self.seeds) * (step - before) / (self.last_row[1] - then)
        metrics = metrics | {SPEED: np.full(len(self.seeds), speed)}
        self.board.log(step, metrics, self.sound)
        self.info["steps"] = step
        if time.perf_counter() > self.clock + UPDATE_SECONDS:
            self._timed_update()
        return metrics

    def update(self, **facts: Any) -> None:
        self.info |= facts
        write_info(self.path, self.info)

    def save_weights(self, weights: dict[str, np.ndarray]) -> None:
        save_arrays(self.path / "weights.npz", weights)

    def save_chunk(self, series: str, step: int, arrays: dict[str, np.ndarray]) -> None:
        (self.path / series).mkdir(exist_ok=True)
        save_arrays(self.path / series / f"{step:010}.npz", arrays)

    def _timed_update(self, **facts: Any) -> None:
        """Update the facts, and count the time since the last such update as training."""
        before, self.clock = self.clock, time.perf_counter()
        self.update(**facts, training_seconds=self.info["training_seconds"] + self.clock - before)

    def _cut_back(self, step: int, sizes: list[int]) -> None:
        # First, since run.json is what marks a folder as ours.
        self.update(format=FORMAT, settings=self.config.model_dump(mode="json"))
        self.code.save(self.path)
        for table in self.tables:
            table.cut_back()
        with replacing(self.path / "config.yaml") as file:
            file.write(dump_config(self.config).encode())
        self.board.cut_back(step, sizes)
        # A checkpoint comes after its step's trace, and before its maps.
        for series, first_lost in (("trace", step + 1), ("maps", step)):
            for part in (self.path / series).glob("[0-9]*.npz"):
                if int(part.stem) >= first_lost:
                    part.unlink()


def write_info(path: Path, info: dict[str, Any]) -> None:
    with replacing(path / "run.json") as file:
        file.write(json.dumps(info, indent=2).encode() + b"\n")


def _versions() -> dict[str, Any]:
    packages = {name: version(name) for name in ("deepcurio", "torch", "gymnasium", "numpy")}
    return {"versions": {"python": platform.python_version(), **packages}, "commit": _commit()}


def _commit() -> str | None:
    """The commit of the checkout that this code runs from, if it does."""
    root = Path(__file__).parents[2]
    if not ((root / ".git").exists() and shutil.which("git")):
        return None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40"]
    return subprocess.run(command, cwd=root, capture_output=True, text=True).stdout.strip() or None
