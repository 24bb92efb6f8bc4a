"""A run folder, opened for reading."""

import json
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import numpy as np
from ruamel.yaml import YAML

from deepcurio.errors import ConfigError
from deepcurio.storage.migration import (
    FORMAT,
    get_former_release,
    migrated_config,
    migrated_info,
    migrated_weights,
)
from deepcurio.values import decoded

if TYPE_CHECKING:
    import pandas as pd

EPISODE_COVERAGE = "episode/level_coverage"
"""A copy of `env/coverage`, logged only where that is measured per episode. It marks the definition."""


class Run:
    """`info` is `run.json`, and `config` the run's settings. The tables are read on first use."""

    def __init__(self, path: Path) -> None:
        self.path, self.info = path, _read_info(path)

    @cached_property
    def config(self) -> dict[str, Any]:
        """From `run.json`, since users edit `config.yaml` to make other runs from it."""
        if "settings" in self.info:
            return decoded(self.info["settings"])
        return migrated_config(
            YAML(typ="safe", pure=True).load(self.path / "config.yaml"), lambda: self.weights
        )

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r}, {self.info['status']})"

    @property
    def sittings(self) -> list[dict[str, Any]]:
        """The device, versions and code with which the run began, and then those of each resume."""
        return [self.info, *self.info["resumes"]]

    def may_lack(self, weight: str) -> bool:
        """Whether this is a statistic that the run's release may not have saved."""
        return get_former_release(self.info) is not None and not weight.endswith(("weight", "bias"))

    def has_done(self, steps: int) -> bool:
        """Whether training for `steps` would add nothing: the run got there, or lost all its seeds."""
        ended = self.info["status"] in ("finished", "failed") and "error" not in self.info
        all_lost = len(self.info["failed_seeds"]) == len(self.config["seeds"])
        return ended and (all_lost or self.info["steps"] >= steps)

    @cached_property
    def episodes(self) -> "pd.DataFrame":
        return self._table("episodes")

    @cached_property
    def evaluations(self) -> "pd.DataFrame":
        return self._table("evaluations")

    @cached_property
    def metrics(self) -> "pd.DataFrame":
        return self._table("metrics")

    @cached_property
    def weights(self) -> dict[str, np.ndarray]:
        """The last saved weights by name, each `[seeds, ...]`."""
        try:
            return migrated_weights(_arrays(self.path / "weights.npz"))
        except (FileNotFoundError, BadZipFile, EOFError, ValueError) as error:
            remedy = "Run its training command again, with a higher `steps` if it has finished."
            raise ConfigError(str(self.path), f"weights.npz is missing or damaged. {remedy}") from error

    @cached_property
    def trace(self) -> dict[str, np.ndarray]:
        """Every step's readings by name, each `[seeds, time, copies]`."""
        parts = [_arrays(file) for file in sorted((self.path / "trace").glob("*.npz"))]
        if not parts:
            raise ConfigError(str(self.path), "this run kept no trace. Train it with log.trace=true.")
        names = dict.fromkeys(name for part in parts for name in part)
        blanks = [np.broadcast_to(np.nan, part["action"].shape) for part in parts]
        pairs = list(zip(parts, blanks, strict=True))
        return {name: np.concatenate([part.get(name, blank) for part, blank in pairs], 1) for name in names}

    @cached_property
    def maps(self) -> dict[int, dict[str, np.ndarray]]:
        """In a grid world, the maps by step and name, each `[seeds, rows, columns]`."""
        return {int(file.stem): _arrays(file) for file in sorted((self.path / "maps").glob("*.npz"))}

    def _table(self, name: str) -> "pd.DataFrame":
        import pandas as pd  # A slow import, which training does not wait for.

        try:
            return pd.read_csv(self.path / f"{name}.csv")
        except (FileNotFoundError, ValueError) as error:
            remedy = "Put it back, or train again with --fresh."
            raise ConfigError(str(self.path), f"{name}.csv is missing or damaged. {remedy}") from error


def load_run(path: str | PathLike[str]) -> Run:
    if not all(Path(path, name).is_file() for name in ("run.json", "config.yaml")):
        raise ConfigError(str(path), "this is no run folder. Name the one that holds run.json.")
    return Run(Path(path))


def _read_info(path: Path) -> dict[str, Any]:
    try:
        info = json.loads((path / "run.json").read_bytes())
        if info["format"] <= FORMAT:
            return migrated_info(info)
    except ValueError, KeyError, TypeError:
        remedy = "Run its training command again, which restores the file from a checkpoint."
        raise ConfigError(str(path), f"its run.json is damaged. {remedy}") from None
    raise ConfigError(str(path), f"this run has the newer format {info['format']}. Upgrade deepcurio.")


def _arrays(path: Path) -> dict[str, np.ndarray]:
    with path.open("rb") as file, np.load(file) as arrays:
        return dict(arrays)
