"""MiniGrid's step and view (Chevalier-Boisvert et al. 2023), on levels that are made elsewhere.

A level has these entries:

- `grid`: each cell's `Thing`, from `packed`.
- `cell` and `direction`: where the agent is, and whether it faces right, down, left or up.
- `reachable_cells`: the number of cells that walls do not separate from the start.
- `mission`, in some tasks: the numbers of its words.
- `first_door`, in some tasks: the cell of a door that must be open for a win to count.

The state also has the thing that is `held`, and the things in `view`, so that a restart need not look again.
"""

from collections.abc import Callable

import numpy as np
from gymnasium import spaces

from .minigrid_things import EMPTY, FIRST_OPAQUE, GOES_ON, NUMBERS, OPEN, THINGS, UNSEEN, WALL, WINS, Kind
from .rules import Array, Noise, Rules, State

LEFT, RIGHT, FORWARD, PICK_UP, DROP, TOGGLE, DONE = range(7)
WIDEST_VIEW = 7
"""Which cells are visible is kept in the bits of one int64."""


def packed(cells: bytes) -> np.ndarray:
    """The numbers of the things, row by row, and then a wall that stands for everything outside.

    Eight share an int64, since compiled code handles those as quickly as single bytes.
    """
    return np.frombuffer(cells + bytes([WALL]) * (8 - len(cells) % 8), "<i8")


class MiniGrid(Rules):
    """`make_level` draws a level. Without `hands`, nothing can be picked up, and that action toggles.

    The observation is the view, as `[column, row, 3]` codes. If a `record` with the fields `direction`,
    `image` and `mission` is given, it is the bytes of that.
    """

    actions = 7
    starts_at_once = 8

    def __init__(
        self,
        make_level: Callable[[np.random.Generator], State],
        shape: tuple[int, int],
        max_steps: int,
        view_size: int = 7,
        see_through_walls: bool = False,
        hands: bool = True,
        record: np.dtype | None = None,
    ) -> None:
        self.make_level, self.time_limit, self.side = make_level, max_steps, view_size
        self.see_through_walls, self.hands = see_through_walls, hands
        # A table, since a compiler may round this formula differently.
        self.prizes = 1 - 0.9 * (np.arange(1, max_steps + 1) / max_steps)
        self.turns = np.array([{LEFT: 3, RIGHT: 1}.get(action, 0) for action in range(self.actions)])
        self.views, self.spread = _views(*shape, view_size), _spread_of_light(view_size)
        self.own_place = view_size * (view_size // 2) + view_size - 1
        self.fronts = self.views[:, self.own_place - 1]
        self.is_own_place = np.arange(view_size**2) == self.own_place
        self.bits = 1 << np.arange(view_size**2).reshape(view_size, view_size).T.flatten()
        self._describe_things()
        self.padding = _padding(record) if record else None
        shape_seen = (record.itemsize,) if record else (view_size, view_size, 3)
        self.observation_space = spaces.Box(0, 255, shape_seen, np.uint8)

    def _describe_things(self) -> None:
        self.codes = np.array([thing[:3] for thing in THINGS], np.uint8)
        self.endings = np.array([thing.ending for thing in THINGS])
        self.passable = np.array([thing.is_passable() for thing in THINGS])
        self.portable = np.array([thing.is_portable() for thing in THINGS])
        self.toggled = np.array([NUMBERS[thing.toggled()] for thing in THINGS])
        self.keys = np.array([NUMBERS[key] if (key := thing.opened_by()) else -1 for thing in THINGS])
        self.open_door = np.array([thing.kind == Kind.DOOR and thing.state == OPEN for thing in THINGS])

    def first_state(self) -> State:
        return {"held": EMPTY}

    def draw_starts(self, generator: np.random.Generator, count: int) -> State:
        levels = [self.make_level(generator) for _ in range(count)]
        starts = {name: np.array([level[name] for level in levels]) for name in levels[0]}
        return starts | {"view": self._view(starts | {"held": np.full(count, EMPTY)})}

    def step(self, state: State, action: Array, noise: Noise) -> tuple[State, Array, Array]:
        xp, held, front = self.xp, state["held"], self.fronts[4 * state["cell"] + state["direction"]]
        action = action if self.hands else xp.where(action == PICK_UP, TOGGLE, action)
        faced = self._things(state, front[:, None])[:, 0]
        enters = (action == FORWARD) & self.passable[faced]
        takes = (action == PICK_UP) & self.portable[faced] & (held == EMPTY)
        swaps = takes | (action == DROP) & (faced == EMPTY)
        toggles = (action == TOGGLE) & ((self.keys[faced] < 0) | (self.keys[faced] == held))
        left_there = xp.where(swaps, held, xp.where(toggles, self.toggled[faced], faced))
        grid, flipped = state["grid"], (faced ^ left_there) << 8 * (front & 7)
        changes = {
            "grid": grid ^ xp.where(xp.arange(grid.shape[1]) == front[:, None] >> 3, flipped[:, None], 0),
            "held": xp.where(swaps, faced, held),
            "cell": xp.where(enters, front, state["cell"]),
            "direction": (state["direction"] + self.turns[action]) & 3,
        }
        changes["view"] = self._view(changes)
        ending = xp.where(enters | takes | toggles & self.open_door[left_there], self.endings[faced], GOES_ON)
        wins = ending == WINS
        if "first_door" in state:
            wins = wins & self.open_door[self._things(state, state["first_door"][:, None])[:, 0]]
        return changes, xp.where(wins, self.prizes[state["clock"]], 0.0), ending != GOES_ON

    def observe(self, state: State) -> Array:
        xp, count = self.xp, len(state["cell"])
        image = xp.take(self.codes, xp.astype(state["view"], xp.int64).reshape(-1), axis=0)
        if not self.padding:
            return image.reshape(count, self.side, self.side, 3)
        parts = state | {"image": image, "direction": xp.astype(state["direction"], xp.uint8)}
        padded = [
            (parts[name].reshape(count, -1), xp.zeros((count, n), dtype=xp.uint8)) for name, n in self.padding
        ]
        return xp.concat([piece for pair in padded for piece in pair], axis=1)

    def report(self, state: State) -> State:
        return {"cell": state["cell"], "reachable_cells": state["reachable_cells"]}

    def _things(self, state: State, cells: Array) -> Array:
        """What lies in `[copies, n]` cells."""
        xp, grid = self.xp, state["grid"]
        return grid[xp.arange(len(grid))[:, None], cells >> 3] >> 8 * (cells & 7) & 255

    def _view(self, state: State) -> Array:
        xp, things = self.xp, self._things(state, self.views[4 * state["cell"] + state["direction"]])
        if not self.see_through_walls:
            things = xp.where(self._visible(things), things, UNSEEN)
        return xp.astype(xp.where(self.is_own_place, state["held"][:, None], things), xp.uint8)

    def _visible(self, things: Array) -> Array:
        """Light goes from the agent's row to the farthest. A row is a number, with a bit for each cell."""
        xp, side = self.xp, self.side
        clear = xp.sum(xp.where(things < FIRST_OPAQUE, self.bits, 0), axis=1)
        lit: Array = 1 << side // 2
        visible: Array = 0
        for shift in range(side * (side - 1), -1, -side):
            spread = self.spread[(lit << side) + (clear >> shift & (1 << side) - 1)]
            lit, visible = spread, visible | (lit | spread) << shift
        return visible[:, None] & self.bits != 0


def _views(height: int, width: int, side: int) -> np.ndarray:
    """For `4 * cell + direction`, the cells in view: by columns from the left, each from far to near."""
    row, column = np.divmod(np.arange(height * width)[:, None, None], width)
    down, right = np.array([[0, 1, 0, -1], [1, 0, -1, 0]])[..., None]
    across, along = np.divmod(np.arange(side * side), side)
    aside, ahead = across - side // 2, side - 1 - along
    row, column = row + ahead * down + aside * right, column + ahead * right - aside * down
    inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
    return np.where(inside, row * width + column, height * width).reshape(-1, side * side)


def _spread_of_light(side: int) -> np.ndarray:
    """For a row's `(lit << side) + clear`, the cells that its light reaches, in it and in the next row.

    A clear cell that is lit lights itself and its two neighbours, in both rows.
    """
    lit, clear = np.divmod(np.arange(4**side), 2**side)
    for _ in range(side):
        lit &= clear
        lit |= lit << 1 | lit >> 1
    return lit & 2**side - 1


def _padding(record: np.dtype) -> list[tuple[str, int]]:
    """Each field, and the zeros that follow it. Of the direction, an integer, only the first byte is used."""
    names = record.names or ()
    starts = [*(record.fields[name][1] for name in names), record.itemsize]  # type: ignore[index]
    used = [1 if name == "direction" else record[name].itemsize for name in names]
    return list(zip(names, (np.diff(starts) - used).tolist(), strict=True))
