"""The CSV files of a run, written as it goes."""

import csv
import io
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from deepcurio.errors import ConfigError
from deepcurio.storage.files import replacing, sync


class Mark(NamedTuple):
    """How far a table went at a checkpoint."""

    rows: int
    header: list[str]
    checksum: int | None = None
    """Of the rows' seeds and steps."""


class Table:
    """Its first two columns are `seed` and `step`."""

    def __init__(self, path: Path, header: list[str]) -> None:
        self.path, self.header, self.rows, self.checksum = path, header, 0, 0

    def append(self, *columns: np.ndarray) -> None:
        with self.path.open("a", newline="", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows(zip(*map(_cells, columns), strict=True))
        self.rows += len(columns[0])
        self.checksum = _checksum(np.stack(columns[:2], 1), self.checksum)

    def append_named(self, columns: dict[str, np.ndarray]) -> None:
        """Add rows, with empty cells for absent columns. A new name widens the whole file."""
        if new := sorted(columns.keys() - set(self.header)):
            self.header = [*self.header, *new]
            self._rewrite(row + [""] * len(new) for row in self._stored())
        blank = np.full(len(columns["seed"]), np.nan)
        self.append(*(columns.get(name, blank) for name in self.header))

    def mark(self) -> Mark:
        sync(self.path)
        return Mark(self.rows, self.header, self.checksum)

    def reopen(self, mark: Mark) -> None:
        """Take the file as it was at `mark`, or refuse one whose columns or rows have changed."""
        import pandas as pd  # A slow import, which a new run is spared.

        try:
            table = pd.read_csv(self.path, nrows=mark.rows)
            checksum = _checksum(table[mark.header[:2]].to_numpy(), 0)
        except FileNotFoundError, KeyError, ValueError:
            raise self._refusal("is missing or cannot be read") from None
        if list(table)[: len(mark.header)] != mark.header:
            raise self._refusal("has other columns than the run wrote")
        if len(table) < mark.rows or mark.checksum not in (None, checksum):
            raise self._refusal("has other rows than the run wrote")
        self.rows, self.header, self.checksum = mark.rows, mark.header, checksum

    def cut_back(self) -> None:
        """Remove from the file what this table has not written or reopened."""
        self._rewrite(row[: len(self.header)] for row in islice(self._stored(), self.rows))

    def _refusal(self, cause: str) -> ConfigError:
        remedy = "Put the original back, or start again with --fresh."
        return ConfigError(str(self.path), f"this file {cause}, so the run cannot go on. {remedy}")

    def _stored(self) -> Iterator[list[str]]:
        with self.path.open(newline="", encoding="utf-8") as file:
            yield from islice(filter(None, csv.reader(file)), 1, None)

    def _rewrite(self, rows: Iterable[list[str]]) -> None:
        with replacing(self.path) as file, io.TextIOWrapper(file, "utf-8", newline="") as text:
            csv.writer(text, lineterminator="\n").writerows(chain([self.header], rows))


def _checksum(keys: np.ndarray, before: int) -> int:
    return zlib.crc32(keys.astype("<i8").tobytes(), before)


def _cells(column: np.ndarray) -> list:
    return np.where(np.isnan(column), None, column).tolist()  # type: ignore[call-overload]
