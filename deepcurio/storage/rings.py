"""Large arrays that change a little at a time, kept on disk by writing only the rows that are new."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from deepcurio.storage.files import sync


class Ring(NamedTuple):
    rows: Tensor
    """`[lanes, length, ...]`. Each lane is written in order, and wraps. The file has the same layout."""
    ends: np.ndarray
    """How many rows each lane has had written, counting from the start of the run."""
    unsettled: int = 0
    """How many rows before an end may still change."""

    @property
    def size(self) -> int:
        return self.rows.nbytes

    @property
    def layout(self) -> tuple[list[int], str]:
        return list(self.rows.shape), str(self.rows.dtype).removeprefix("torch.")


def write_ring(path: Path, ring: Ring, known: np.ndarray | None) -> None:
    """Bring up to date a file that was right when the lanes ended at `known`."""
    path.touch()
    with path.open("r+b") as file:
        file.truncate(ring.size)
        for offset, rows in _runs(ring, np.zeros_like(ring.ends) if known is None else known):
            file.seek(offset)
            file.write(rows.numpy(force=True).data)
    sync(path)


def read_ring(path: Path, ring: Ring) -> None:
    """Fill the ring's rows from its file."""
    with path.open("rb") as file:
        for offset, rows in _runs(ring, np.zeros_like(ring.ends)):
            file.seek(offset)
            on_cpu = rows if rows.is_cpu else torch.empty_like(rows, device="cpu")
            file.readinto(on_cpu.numpy().data)
            rows.copy_(on_cpu)


def _runs(ring: Ring, since: np.ndarray) -> Iterator[tuple[int, Tensor]]:
    """The stretches of rows that changed, each with its place in the file."""
    length, rows = ring.rows.shape[1], ring.rows.flatten(0, 1)
    row_size = ring.size // max(1, len(rows))
    for lane, (start, end) in enumerate(zip(since.tolist(), ring.ends.tolist(), strict=True)):
        start = max(start - ring.unsettled, end - length, 0)
        while start < end:
            first, count = lane * length + start % length, min(end - start, length - start % length)
            yield first * row_size, rows[first : first + count]
            start += count
