"""Rooms with a sparse goal, and a TV whose noise cannot be learned.

A square of `rooms` × `rooms` rooms, each of `room_size` × `room_size` cells, has a door in the middle of
every inner wall. The actions go up, right, down and left. An episode starts in the top left corner; the
bottom right one pays 1 and ends it. The TV is seen from the 2×2 cells in the first room's top right corner:
there, if `tv` is on, every step shows `tv_size` fresh numbers from U[−1, 1]. Elsewhere they are 0.

`stimuli` replaces the TV by screens of those loudnesses, in the first room's top right, bottom left and
bottom right corners. From a copy's step `changes_at` on, each cell of the room below the first shows a fixed
picture of its own. `locked` walls off the bottom row of rooms.

A vector observation is the row and the column, each one-hot, and then those numbers. In pixels, the numbers
are the shades of a screen below the map.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from .checks import check_choice, check_whole
from .grids import enlarged, grid_metadata
from .rules import Array, Noise, Rules, State

FLOOR, WALL, SOFA, GOAL, AGENT = (0, 0, 0), (100, 100, 100), (40, 60, 140), (40, 200, 80), (255, 255, 255)
SCREEN_ROWS = 2


def floor_plan(rooms: int, room_size: int) -> np.ndarray:
    """Which cells are free."""
    offset = np.arange(rooms * (room_size + 1) + 1) % (room_size + 1)
    inside, middle = offset > 0, offset == (room_size + 1) // 2
    free = (inside[:, None] & inside) | middle[:, None] | middle
    free[[0, -1]] = free[:, [0, -1]] = False
    return free


def _check_variations(rooms: int, room_size: int, stimuli: Any, changes_at: Any, locked: Any) -> None:
    check_choice("locked", locked, True, False)
    if changes_at is not None:
        check_whole("changes_at", changes_at, 0, 10**9)
    numbers = isinstance(stimuli, list | tuple) and all(
        isinstance(x, int | float) and 0 <= x <= 1 for x in stimuli
    )
    if not numbers or len(stimuli) > 3:
        raise ValueError(f"stimuli must be a list of up to three numbers from 0 to 1, not {stimuli!r}")
    if (stimuli and room_size < 4) or (rooms < 2 and (stimuli or locked or changes_at is not None)):
        raise ValueError(
            "stimuli, changes_at and locked need rooms of 2 or more, and stimuli a room_size of 4"
        )


class NoisyRooms(Rules):
    """Its tables have an entry for each cell of the flattened grid."""

    actions = 4

    def __init__(
        self,
        rooms: int = 2,
        room_size: int = 7,
        tv: bool = True,
        tv_size: int = 8,
        observation: str = "vector",
        tile: int = 3,
        stimuli: Sequence[float] = (),
        changes_at: int | None = None,
        locked: bool = False,
    ) -> None:
        check_whole("rooms", rooms, 1, 10)
        check_whole("room_size", room_size, 3, 30)
        check_whole("tv_size", tv_size, 1, 1000)
        check_whole("tile", tile, 1, 16)
        check_choice("tv", tv, True, False)
        check_choice("observation", observation, "vector", "pixels")
        _check_variations(rooms, room_size, stimuli, changes_at, locked)
        free, self.tile, self.as_pixels = floor_plan(rooms, room_size), tile, observation == "pixels"
        if locked:
            free[-room_size - 2 :] = False
        self.side = side = len(free)
        self.goal, self.moves = side * (side - 1) - 2, np.array([-side, 1, side, -1])
        self.free, self.uniforms, self.stimuli = free.ravel(), tv_size, len(stimuli)
        self.corners = _corners(side, room_size)[: len(stimuli) or 1]
        self.sofa, self.loudness = self.corners.any(0), np.dot(stimuli or [float(tv)], self.corners)
        landmarks = {"TV": np.flatnonzero(self.sofa), "goal": np.array([self.goal])}
        self.changes_at = changes_at
        if changes_at is not None:
            changing = np.zeros_like(free)
            changing[room_size + 2 : 2 * room_size + 2, 1 : room_size + 1] = True
            self.changing, landmarks["changing room"] = changing.ravel(), np.flatnonzero(changing)
            self.pictures = np.random.default_rng(0).choice([-1.0, 1.0], (side * side, tv_size))
        self.scenery = np.array([WALL, FLOOR, SOFA], np.uint8)[self.free.astype(int) + self.sofa]
        self.scenery[self.goal], self.colour = GOAL, np.array(AGENT, np.uint8)
        self.metadata = grid_metadata(free, self.free & (np.arange(side * side) != self.goal), landmarks)
        self.observation_space = spaces.Box(-1, 1, (2 * side + tv_size,))
        if self.as_pixels:
            self.observation_space = spaces.Box(
                0, 255, ((side + SCREEN_ROWS) * tile, side * tile, 3), np.uint8
            )

    def first_state(self) -> State:
        return {"cell": self.side + 1, "screen": np.zeros(self.uniforms, np.float32)}

    def step(self, state: State, action: Array, noise: Noise) -> tuple[State, Array, Array]:
        xp, ahead = self.xp, state["cell"] + self.moves[action]
        cell = xp.where(self.free[ahead], ahead, state["cell"])
        loudness = self.loudness[cell][:, None]
        screen = xp.where(loudness > 0, loudness * (2 * noise.uniform - 1), 0.0)
        if self.changes_at is not None:
            changed = self.changing[cell] & (state["age"] + 1 >= self.changes_at)
            screen = xp.where(changed[:, None], self.pictures[cell], screen)
        arrived = cell == self.goal
        return (
            {"cell": cell, "screen": xp.astype(screen, xp.float32)},
            xp.astype(arrived, xp.float64),
            arrived,
        )

    def observe(self, state: State) -> Array:
        if self.as_pixels:
            return self.draw(state)
        xp, cell = self.xp, state["cell"][:, None]
        places = [
            xp.astype(x == xp.arange(self.side), xp.float32) for x in (cell // self.side, cell % self.side)
        ]
        return xp.concat([*places, state["screen"]], axis=1)

    def report(self, state: State) -> State:
        places: State = {"at_tv": self.sofa} | {
            f"at_stimulus_{at}": self.corners[at] for at in range(self.stimuli)
        }
        if self.changes_at is not None:
            places["in_changing_room"] = self.changing
        return {"cell": state["cell"]} | {name: place[state["cell"]] for name, place in places.items()}

    def draw(self, state: State) -> Array:
        xp, patches = self.xp, SCREEN_ROWS * self.side
        here = state["cell"][:, None, None] == xp.arange(self.side**2)[:, None]
        shades = 127.5 * (1 + state["screen"][:, xp.arange(patches) * self.uniforms // patches])
        screen = xp.repeat(xp.astype(shades, xp.uint8)[..., None], 3, axis=2)
        pictures = xp.concat([xp.where(here, self.colour, self.scenery), screen], axis=1)
        return enlarged(xp, pictures.reshape(len(here), -1, self.side, 3), self.tile)


def _corners(side: int, room_size: int) -> np.ndarray:
    """The 2×2 cells in the first room's top right, bottom left and bottom right corners, `[3, cells]`."""
    corners, near, far = np.zeros((3, side, side), bool), slice(1, 3), slice(room_size - 1, room_size + 1)
    for corner, place in zip(corners, [(near, far), (far, near), (far, far)], strict=True):
        corner[place] = True
    return corners.reshape(3, -1)
