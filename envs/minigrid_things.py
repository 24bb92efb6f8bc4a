"""Everything that a cell of MiniGrid can hold, numbered so that it fits a byte."""

from enum import IntEnum
from itertools import product
from typing import NamedTuple

Kind = IntEnum("Kind", "UNSEEN EMPTY WALL FLOOR DOOR KEY BALL BOX GOAL LAVA", start=0)
"""As MiniGrid numbers them. So are the colours, and the states of a door."""
COLOURS = RED, GREEN, BLUE, PURPLE, YELLOW, GREY = range(6)
OPEN, CLOSED, LOCKED = range(3)
ENDINGS = GOES_ON, WINS, LOSES = range(3)


class Thing(NamedTuple):
    """The agent sees its first three numbers."""

    kind: Kind
    colour: int = 0
    state: int = 0
    key_inside: int | None = None
    """The colour of the key in a box."""
    ending: int = GOES_ON
    """What follows when the agent steps on it or picks it up, or if it is a door, opens it."""

    def toggled(self) -> Thing:
        """For a locked door, with its key in hand."""
        if self.kind == Kind.DOOR:
            return self._replace(state=CLOSED if self.state == OPEN else OPEN)
        if self.kind == Kind.BOX:
            return Thing(Kind.EMPTY) if self.key_inside is None else Thing(Kind.KEY, self.key_inside)
        return self

    def opened_by(self) -> Thing | None:
        return Thing(Kind.KEY, self.colour) if self.state == LOCKED else None

    def is_opaque(self) -> bool:
        return self.kind == Kind.WALL or self.state != OPEN

    def is_portable(self) -> bool:
        return self.kind in (Kind.KEY, Kind.BALL, Kind.BOX)

    def is_passable(self) -> bool:
        return not (self.is_opaque() or self.is_portable())


THINGS = [
    Thing(Kind.UNSEEN),
    Thing(Kind.WALL, GREY),
    Thing(Kind.GOAL, GREEN, ending=WINS),
    Thing(Kind.LAVA, RED, ending=LOSES),
    *(Thing(Kind.EMPTY, ending=ending) for ending in ENDINGS),
    *(Thing(Kind.BOX, colour, key_inside=key) for colour, key in product(COLOURS, COLOURS)),
    *(
        Thing(kind, colour, ending=ending)
        for kind, colour, ending in product((Kind.KEY, Kind.BALL, Kind.BOX), COLOURS, ENDINGS)
    ),
    *(
        Thing(Kind.DOOR, colour, state, ending=ending)
        for colour, state, ending in product(COLOURS, (OPEN, CLOSED, LOCKED), (GOES_ON, WINS))
    ),
]
THINGS.sort(key=Thing.is_opaque)
FIRST_OPAQUE = sum(not thing.is_opaque() for thing in THINGS)
NUMBERS = {thing: number for number, thing in enumerate(THINGS)}
UNSEEN, EMPTY, WALL = (NUMBERS[x] for x in (Thing(Kind.UNSEEN), Thing(Kind.EMPTY), Thing(Kind.WALL, GREY)))
