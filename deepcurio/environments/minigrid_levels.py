"""The tasks of MiniGrid that our rules play, and their levels, as its own generators make them."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from minigrid.core.constants import COLOR_TO_IDX
from minigrid.core.world_object import Lava, Wall
from scipy import ndimage

from deepcurio_envs.minigrid_rules import packed
from deepcurio_envs.minigrid_things import EMPTY, LOSES, NUMBERS, THINGS, WALL, WINS, Kind, Thing

Level = dict[str, Any]
Endings = list[tuple[Any, int]]
"""Positions, and how an episode ends at the thing there."""


def _goal(world: Any) -> Endings:
    """Goals and lava end an episode in every task."""
    return []


def _pick_up(world: Any) -> Endings:
    return [(world.obj.cur_pos, WINS)]


def _unlock(world: Any) -> Endings:
    return [(world.door.cur_pos, WINS)]


def _red_then_blue(world: Any) -> Endings:
    return [(_position(world, world.blue_door), WINS)]


def _memory(world: Any) -> Endings:
    return [(world.success_pos, WINS), (world.failure_pos, LOSES)]


def _fetch(world: Any) -> Endings:
    wanted, things = (world.targetType, world.targetColor), filter(None, world.grid.grid)
    return [(x.cur_pos, WINS if (x.type, x.color) == wanted else LOSES) for x in things if x.can_pickup()]


_TASKS: dict[str, tuple[Callable[[Any], Endings], str]] = {
    "BlockedUnlockPickupEnv": (_pick_up, ""),
    "CrossingEnv": (_goal, "size num_crossings obstacle_type"),
    "DistShiftEnv": (_goal, "width height strip2_row agent_start_pos agent_start_dir"),
    "DoorKeyEnv": (_goal, "size"),
    "EmptyEnv": (_goal, "size agent_start_pos agent_start_dir"),
    "FetchEnv": (_fetch, "size numObjs"),
    "FourRoomsEnv": (_goal, "agent_pos goal_pos"),
    "KeyCorridorEnv": (_pick_up, "room_size num_rows obj_type"),
    "LavaGapEnv": (_goal, "size obstacle_type"),
    "LockedRoomEnv": (_goal, "size"),
    "MazeEnv": (_goal, "size obstacle_type"),
    "MemoryEnv": (_memory, "size random_length"),
    "MultiRoomEnv": (_goal, "minNumRooms maxNumRooms maxRoomSize width height"),
    "ObstructedMaze_1Dlhb": (_pick_up, "key_in_box blocked"),
    "ObstructedMaze_Full": (_pick_up, "key_in_box blocked agent_room num_quarters num_rooms_visited"),
    "ObstructedMaze_Full_V1": (_pick_up, "key_in_box blocked agent_room num_quarters num_rooms_visited"),
    "PlaygroundEnv": (_goal, ""),
    "RedBlueDoorEnv": (_red_then_blue, "size"),
    "UnlockEnv": (_unlock, ""),
    "UnlockPickupEnv": (_pick_up, ""),
}
"""By the name of a class: how its episodes end, and the kwargs that we match beside the common ones."""
_NEIGHBORS = ndimage.generate_binary_structure(2, 1)
_COMMON_KWARGS = "max_steps", "agent_view_size", "see_through_walls"


def is_matched(world: Any, kwargs: dict[str, Any]) -> bool:
    kind = type(world)
    if not kind.__module__.startswith("minigrid.envs.") or kind.__name__ not in _TASKS:
        return False
    known = kwargs.keys() <= {*_COMMON_KWARGS, *_TASKS[kind.__name__][1].split()}
    return known and getattr(world, "obstacle_type", Wall) in (Wall, Lava)


def count_reachable_cells(world: Any) -> int:
    """Count the cells that walls do not separate from the agent. Doors and objects are not walls."""
    is_open = bytes([item is None or item.type != "wall" for item in world.grid.grid])
    components, _ = ndimage.label(np.frombuffer(is_open, bool).reshape(world.height, -1), _NEIGHBORS)
    column, row = world.agent_pos
    return int(np.count_nonzero(components == components[row, column]))


class LevelMaker:
    """Takes over `world`, which has no wrappers. `words` numbers a mission, if the agent sees it."""

    def __init__(self, world: Any, words: Callable[[str], list[int]] | None) -> None:
        self.world, self.endings = world, _TASKS[type(world).__name__][0]
        self.words = cache(lambda mission: np.array(words(mission), np.uint8)) if words else None
        self.hands = self.endings is not _memory
        world.gen_obs = dict  # The view that `reset` returns costs as much as a small level.

    def __call__(self, generator: np.random.Generator) -> Level:
        world = self.world
        world.np_random = generator
        world.reset()
        grid = bytearray(
            [EMPTY if x is None else WALL if type(x) is Wall else _number(x) for x in world.grid.grid]
        )
        for position, ending in self.endings(world):
            cell = self._cell(position)
            if grid[cell] != WALL:
                grid[cell] = NUMBERS[THINGS[grid[cell]]._replace(ending=ending)]
        level = {"grid": packed(grid), "cell": self._cell(world.agent_pos)}
        level["direction"] = int(world.agent_dir)
        level["reachable_cells"] = count_reachable_cells(world)
        if self.words:
            level["mission"] = self.words(world.mission)
        if self.endings is _red_then_blue:
            level["first_door"] = world.grid.grid.index(world.red_door)
        return level

    def _cell(self, position: Any) -> int:
        return int(position[1] * self.world.width + position[0])


def _position(world: Any, thing: Any) -> tuple[int, int]:
    return divmod(world.grid.grid.index(thing), world.width)[::-1]


def _number(thing: Any) -> int:
    return _numbered(*thing.encode(), COLOR_TO_IDX[thing.contains.color] if thing.contains else None)


@cache
def _numbered(kind: int, colour: int, state: int, key_inside: int | None) -> int:
    ending = {Kind.GOAL: WINS, Kind.LAVA: LOSES}.get(Kind(kind), 0)
    return NUMBERS[Thing(Kind(kind), colour, state, key_inside, ending)]
