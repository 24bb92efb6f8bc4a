"""Two whole checkpoints, `a` and `b`, written in turn: whatever befalls one, the other is left.

A checkpoint exists once its `state.npz` does. That file goes first when a checkpoint is rewritten, and
comes back last. The rings beside it are brought up to date in place, so that a save costs what is new
and not what replay can hold.
"""

import json
import logging
import math
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np

from deepcurio.storage.files import discard, save_arrays
from deepcurio.storage.migration import FORMAT, migrated_checkpoint
from deepcurio.storage.rings import Ring, read_ring, write_ring

Arrays = dict[str, np.ndarray]


class Checkpoint(NamedTuple):
    path: Path
    facts: dict[str, Any]
    """`format`, `step`, the layouts of the `rings`, and whatever else is plain JSON."""
    arrays: Arrays

    def section(self, name: str) -> Arrays:
        prefix = f"{name}/"
        return {key.removeprefix(prefix): x for key, x in self.arrays.items() if key.startswith(prefix)}

    @property
    def layouts(self) -> dict[str, tuple[list[int], str]]:
        """Each ring's shape and type, by its name."""
        return self.facts["rings"]

    def mapped(self, ring: str) -> np.ndarray:
        """A ring's file as `[lanes, length, ...]`, read on demand."""
        shape, dtype = self.layouts[ring]
        return np.memmap(self.path / f"{ring}.bin", dtype, "r", shape=tuple(shape))

    def fill(self, rings: dict[str, Ring]) -> None:
        for name, ring in rings.items():
            read_ring(self.path / f"{name}.bin", ring)


class Checkpoints:
    def __init__(self, run: Path) -> None:
        self.paths = [run / "checkpoint" / name for name in "ab"]  # The next to be written comes first.
        self.known: dict[Path, Arrays] = {}
        self.step = -1

    def newest(self) -> Checkpoint | None:
        """The newest that is whole. Saves will go to the other one first."""
        found = [checkpoint for path in self.paths if (checkpoint := _opened(path))]
        self.known = {checkpoint.path: checkpoint.section("ends") for checkpoint in found}
        if not found:
            return None
        newest = max(found, key=lambda checkpoint: checkpoint.facts["step"])
        self.paths.sort(key=lambda path: path == newest.path)
        self.step = newest.facts["step"]
        return newest

    def save(
        self, step: int, facts: dict[str, Any], sections: dict[str, Arrays], rings: dict[str, Ring]
    ) -> None:
        path = self.paths[0]
        path.mkdir(parents=True, exist_ok=True)
        discard(path / "state.npz")
        known, ends = self.known.pop(path, {}), {name: ring.ends.copy() for name, ring in rings.items()}
        for name, ring in rings.items():
            write_ring(path / f"{name}.bin", ring, known.get(name))
        layouts = {name: ring.layout for name, ring in rings.items()}
        facts = facts | {"format": FORMAT, "step": step, "rings": layouts}
        arrays = {
            f"{s}/{name}": x for s, each in (sections | {"ends": ends}).items() for name, x in each.items()
        }
        save_arrays(path / "state.npz", arrays | {"facts": np.array(json.dumps(facts))})
        self.known[path], self.step = ends, step
        self.paths.reverse()


def _opened(path: Path) -> Checkpoint | None:
    if not (path / "state.npz").exists():
        return None
    try:
        with (path / "state.npz").open("rb") as file, np.load(file) as stored:
            arrays = dict(stored)
        facts, arrays = migrated_checkpoint(json.loads(arrays.pop("facts").item()), arrays)
        for name, (shape, dtype) in facts["rings"].items():
            size = math.prod(shape) * np.dtype(dtype).itemsize
            if (path / f"{name}.bin").stat().st_size != size:
                raise ValueError(f"{name}.bin is not {size:,} bytes long")
    except (BadZipFile, EOFError, FileNotFoundError, KeyError, ValueError) as error:
        logging.getLogger("deepcurio").warning(
            f"The checkpoint {path} is damaged ({error}), and is passed over."
        )
        return None
    return Checkpoint(path, facts, arrays)
