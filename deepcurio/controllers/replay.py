"""One seed's replay: a ring for each copy of the environment, which stores each frame once."""

from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from deepcurio.networks.rows import rows
from deepcurio.observations import frame_type
from deepcurio.state import Kind, unwritten
from deepcurio.transition import Batch, Task, Transition, torch_type

LARGE_FRAME = 32
"""From this many entries on, frames are copied whole."""


class Windows(NamedTuple):
    """Runs of consecutive steps, raw. The first three begin with `[batch, length]`."""

    steps: Transition
    notes: Tensor
    valid: Tensor
    """False after the end of the episode, and after the newest step."""
    first: Transition
    """`[batch]`: each window's first step. It is read apart, so that frames nobody needs are not copied."""
    last_obs: Tensor
    """`[batch]`: the `next_obs` of each window's last valid step."""

    @property
    def batch(self) -> Batch:
        """All steps, to be scored. Single steps are `first`, so that work on both is done once."""
        length = self.valid.shape[1]
        steps = self.first if length == 1 else Transition(*(x.flatten(0, 1) for x in self.steps))
        return Batch(steps, self.notes.flatten(0, 1), length, training=self.first)


class Replay(nn.Module):
    """Keeps the last `size` transitions; each new episode takes the room of `task.frames` more.

    Frames have a ring of their own. A step's `obs` is the frames from its `slot` on, and its `next_obs`
    begins a frame later, which the next step shares unless the episode ended. Steps and slots
    count from the start of the run, and wrap only as they index a ring.
    """

    state_kinds: ClassVar[dict[str, Kind]] = {
        **dict.fromkeys(("frames", "slots", "codes", "numbers"), "ring"),
        **dict.fromkeys(("next_slot", "oldest", "count"), "ring_position"),
    }
    frames: Tensor
    slots: Tensor
    codes: Tensor
    numbers: Tensor
    next_slot: Tensor
    oldest: Tensor
    count: Tensor

    def __init__(self, task: Task, size: int, notes: int, recency: float = 1.0) -> None:
        super().__init__()
        self.recency = recency
        copies, (shape, dtype) = task.copies, frame_type(task.observations)
        self.length, self.depth, self.obs_shape = -(-size // copies), task.frames, task.obs_shape
        self.ring = self.length + self.depth
        self.register_buffer("frames", unwritten(copies, self.ring, *shape, dtype=torch_type(dtype)))
        self.register_buffer("slots", unwritten(copies, self.length, dtype=torch.int32))
        self.register_buffer("codes", unwritten(copies, self.length, 4, dtype=torch.int16))
        self.register_buffer("numbers", unwritten(copies, self.length, 1 + notes))
        self.register_buffer("next_slot", torch.zeros(copies, dtype=torch.int64))
        self.register_buffer("oldest", torch.zeros(copies, dtype=torch.int64))
        self.register_buffer("count", torch.zeros((), dtype=torch.int64))

    def store(self, step: Transition, notes: Tensor) -> None:
        """Add one step of every copy, with its `[copies, notes]` numbers."""
        copy, span, slot = torch.arange(len(self.slots)), torch.arange(self.depth + 1), self.next_slot
        before, after = (x.reshape(len(copy), -1, *self.frames.shape[2:]) for x in (step.obs, step.next_obs))
        self.frames[copy[:, None], (slot[:, None] + span) % self.ring] = torch.cat([before, after[:, -1:]], 1)
        row = copy, self.count % self.length
        codes = step.action, step.next_action, step.terminated, step.truncated
        self.slots[row] = slot.int()
        self.codes[row] = torch.stack([code.short() for code in codes], -1)
        self.numbers[row] = torch.cat([step.reward[:, None], notes], -1)

        # Forget the steps that began at an overwritten frame.
        oldest = self.oldest.maximum(self.count + 1 - self.length)
        suspects = oldest[:, None] + span
        lost = self.slots[copy[:, None], suspects % self.length] <= slot[:, None] - self.length
        self.oldest.copy_(oldest + (lost & (suspects < self.count)).sum(-1))
        self.next_slot.add_(1 + self.depth * (step.terminated | step.truncated))
        self.count.add_(1)

    def cut_episodes(self) -> None:
        """End the episodes that are under way, as a time limit would."""
        row = torch.arange(len(self.slots)), (self.count - 1) % self.length
        action, next_action, terminated, truncated = self.codes[row].unbind(-1)
        under_way = ((terminated | truncated) == 0) & (self.count > 0)
        self.codes[row] = torch.stack([action, next_action, terminated, truncated | under_way], -1)
        self.next_slot.add_(self.depth * under_way)

    def sample(self, draws: Tensor, length: int, present: Tensor | None = None) -> Windows:
        """A window for each uniform draw: a copy, then one of its stored steps as the start.

        Given each copy's `present` observation, a terminal `last_obs` gives way to the next episode's first.
        """
        position = draws * len(self.slots)
        copy = position.long()
        oldest = self.oldest[copy]
        share = position - copy if self.recency == 1 else 1 - (1 - position + copy) ** self.recency
        start = (oldest + (share * (self.count - oldest)).long()).minimum(self.count - 1)
        copy, time = copy[:, None], start[:, None] + torch.arange(length)

        row = copy * self.length + time % self.length
        codes, slot, numbers = (ring.flatten(0, 1)[row] for ring in (self.codes, self.slots, self.numbers))
        action, next_action, terminated, truncated, slot = (x.long() for x in (*codes.unbind(-1), slot))
        earlier = torch.arange(length)[:, None] > torch.arange(length)
        valid = ~((terminated | truncated).bool()[:, None] & earlier).any(-1) & (time < self.count)

        def steps(at: slice | int) -> Transition:
            obs, next_obs = (self._observations(copy[:, at], slot[:, at] + shift) for shift in (0, 1))
            ends = terminated[:, at].bool(), truncated[:, at].bool()
            return Transition(obs, action[:, at], numbers[:, at, 0], next_obs, next_action[:, at], *ends)

        last_slot = slot[:, 0] + valid.sum(-1)
        if present is None:
            last_obs = self._observations(copy[:, 0], last_slot)
        else:
            restarted = (valid & terminated.bool()).any(-1)
            stored = self._observations(copy[:, 0], last_slot + self.depth * restarted)
            unstored = restarted & (start + valid.sum(-1) == self.count)
            last_obs = torch.where(unstored.view(-1, *[1] * len(self.obs_shape)), present[copy[:, 0]], stored)
        return Windows(steps(slice(None)), numbers[..., 1:], valid, steps(0), last_obs)

    def spread(self, count: int) -> Transition:
        """So many stored steps, evenly spaced."""
        return self.sample((torch.arange(count, dtype=torch.float64) + 0.5) / count, 1).first

    def ring_ends(self) -> dict[str, tuple[Tensor, int]]:
        """For each ring, how many rows each copy has written, and how many of the last may still change."""
        steps = self.count.expand(len(self.slots)), 1  # `cut_episodes` changes the last.
        frames = self.next_slot + self.depth, self.depth
        return {"frames": frames, "slots": steps, "codes": steps, "numbers": steps}

    def _observations(self, copy: Tensor, slot: Tensor) -> Tensor:
        table = self.frames.flatten(0, 1)
        row = copy[..., None] * self.ring + (slot[..., None] + torch.arange(self.depth)) % self.ring
        frames = rows(table, row) if table.shape[1:].numel() >= LARGE_FRAME else table[row]
        return frames.reshape(*slot.shape, *self.obs_shape)
