"""Gives each key a row of its own in a table, by operations of fixed shape."""

import logging
import math
from typing import Any

import torch
from torch import Tensor, nn

from deepcurio.networks.hashing import HALF, PRIME, add_at

BUCKET = 16
"""Keys in a bucket. A new key goes to the emptier of its two, which keeps all within a few of the mean."""
ROOM = 1.5
"""Places in the buckets for each row. Should a bucket overflow all the same, the table counts as full."""
EMPTY = -1


class Bounded(nn.Module):
    """A memory that is exact until it is full. Its `share_used` is logged, and a full one is announced."""

    option: str
    """The option that sets its size."""

    def share_used(self) -> Tensor:
        """One number, or one for each copy."""
        raise NotImplementedError


class Fullness:
    """Announces each of some tables once, when its `share_used` reaches 1. They go by the names of that."""

    def __init__(self, tables: dict[str, Bounded]) -> None:
        self.unfilled = {name: table.option for name, table in tables.items()}

    def check(self, readings: dict[str, Any]) -> None:
        for name in [name for name in self.unfilled if readings[name].max() >= 1]:
            cause = f"{name} has reached 1: the table is full, and its counts are no longer exact."
            remedy = f"Raise `{self.unfilled.pop(name)}`, or `resolution` for real numbers."
            logging.getLogger("deepcurio").warning(f"{cause} {remedy}")


class Directory(Bounded):
    """The first `capacity` keys each get a row: their `home` if it is free, and else the first that is.

    A later key shares its home with the owner. Keys are whole numbers from 0, `[batch]`.
    """

    keys: Tensor
    rows: Tensor
    """Both are `[buckets + 1, BUCKET]`. The last bucket takes the writes of copies that claim nothing."""
    owned: Tensor
    """Whether each row has an owner, as `[blocks + 1, side]`, so that a search for a free row is short."""
    owners: Tensor
    """How many rows of each block have one."""
    used: Tensor

    def __init__(self, capacity: int, copies: int, option: str) -> None:
        super().__init__()
        self.capacity, self.option, self.side = capacity, option, math.isqrt(capacity - 1) + 1
        # Copies choose their buckets at once, without seeing each other's choice, and so need more room.
        buckets = math.ceil(ROOM * capacity / BUCKET) + copies
        self.register_buffer("keys", torch.full((buckets + 1, BUCKET), EMPTY))
        self.register_buffer("rows", torch.zeros(buckets + 1, BUCKET, dtype=torch.int32))
        self.register_buffer("owned", torch.zeros(self.side + 1, self.side, dtype=torch.bool))
        self.register_buffer("owners", torch.zeros(self.side + 1, dtype=torch.int64))
        self.register_buffer("used", torch.zeros((), dtype=torch.int64))

    @property
    def buckets(self) -> int:
        return len(self.keys) - 1

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        """A table that was made for another number of copies brings its own number of buckets."""
        for name in [name for name in ("keys", "rows") if prefix + name in state_dict]:
            setattr(self, name, getattr(self, name).new_empty(state_dict[prefix + name].shape))
        super()._load_from_state_dict(state_dict, prefix, *rest)

    def share_used(self) -> Tensor:
        return self.used.double() / self.capacity

    def forward(self, keys: Tensor, homes: Tensor) -> tuple[Tensor, Tensor]:
        """Each key's row, and whether the row speaks of it. That of a key yet to come may be another's."""
        rows = self._found(keys)
        known = (rows >= 0) | ~self._is_owned(homes) | (self.used == self.capacity)
        return torch.where(rows >= 0, rows, homes), known

    def claim(self, keys: Tensor, homes: Tensor) -> Tensor:
        """Give rows to the keys that are new, as long as there are any. Returns each key's row."""
        found, same = self._found(keys), keys[:, None] == keys
        new = (found < 0) & (_earlier(same) == 0)
        bucket, place = self._places(keys, new)
        overflow = (new & (place >= BUCKET)).any()
        new = new & (place < BUCKET)
        new = new & (self.used + _earlier(new.expand_as(same)) < self.capacity)
        rows = self._take_rows(homes, new)
        at = torch.where(new, bucket, self.buckets), torch.where(new, place, 0)
        self.keys[at], self.rows[at] = torch.where(new, keys, EMPTY), torch.where(new, rows, 0).int()
        self.used.copy_(torch.where(overflow, self.capacity, self.used + new.sum()))
        found = found.maximum(torch.where(same & new, rows, -1).amax(-1))
        return torch.where(found >= 0, found, homes)

    def _choices(self, keys: Tensor) -> Tensor:
        """Each key's two buckets. Squaring scatters keys that lie evenly spaced, as linear hashes may."""
        mixed = (keys // HALF * 48_271 + keys % HALF)[:, None] + 1_234_567_891 * torch.arange(1, 3)
        for _ in range(2):
            mixed = (mixed % PRIME + 7).square()
        return mixed % PRIME % self.buckets

    def _found(self, keys: Tensor) -> Tensor:
        """Each key's row, or −1."""
        buckets = self._choices(keys)
        return (
            torch.where(self.keys[buckets] == keys[:, None, None], self.rows[buckets], -1).amax((1, 2)).long()
        )

    def _places(self, keys: Tensor, new: Tensor) -> tuple[Tensor, Tensor]:
        """The bucket that each new key goes to, and its place there."""
        buckets = self._choices(keys)
        filled = (self.keys[buckets] != EMPTY).sum(-1)
        bucket = torch.where(filled[:, 0] <= filled[:, 1], buckets[:, 0], buckets[:, 1])
        return bucket, filled.amin(-1) + _earlier((bucket[:, None] == bucket) & new)

    def _take_rows(self, homes: Tensor, new: Tensor) -> Tensor:
        at_home = new & ~self._is_owned(homes) & (_earlier((homes[:, None] == homes) & new) == 0)
        self._own(homes, at_home)
        displaced = new & ~at_home
        others = self._free_rows(_earlier(displaced.expand(len(new), -1)))
        self._own(others, displaced)
        return torch.where(at_home, homes, others)

    def _free_rows(self, ranks: Tensor) -> Tensor:
        """The free rows that have so many other free rows before them."""
        free = self.side - self.owners[:-1]
        passed = free.cumsum(0) <= ranks[:, None]
        block, within = passed.sum(-1), ranks - (passed * free).sum(-1)
        return block * self.side + ((~self.owned[block]).cumsum(-1) <= within[:, None]).sum(-1)

    def _is_owned(self, rows: Tensor) -> Tensor:
        return self.owned[rows // self.side, rows % self.side]

    def _own(self, rows: Tensor, chosen: Tensor) -> None:
        rows = torch.where(chosen, rows, self.side**2)
        self.owned[rows // self.side, rows % self.side] = chosen
        add_at(self.owners, rows // self.side)


def _earlier(pairs: Tensor) -> Tensor:
    """For each copy i, the number of copies j < i for which `pairs[i, j]` holds."""
    order = torch.arange(len(pairs))
    return (pairs & (order < order[:, None])).sum(-1)
