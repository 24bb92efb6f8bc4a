"""Independent copies of an environment in NumPy: their state, and the random numbers that they will need."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .rules import Rules, State
from .stepping import Step, Stock, moved, restarted, stepped

NO_LIMIT = 2**62
_NOISE_AT_ONCE = 1000
_FEWEST_STEPS = 32
"""About so many numbers are drawn at once for a copy, but those of at least so many steps."""
_DRAWS: dict[str, Any] = {
    "normal": np.random.Generator.standard_normal,
    "uniform": np.random.Generator.random,
}
_LOW_64 = 2**64 - 1


class Copies:
    """Each copy draws from its own generator in blocks of a fixed size, whenever it is asked to.

    It therefore behaves as a single environment with that generator does, whatever the others do and
    wherever the steps are computed.
    """

    def __init__(
        self, rules: Rules, generators: Sequence[np.random.Generator], time_limit: int | None = None
    ) -> None:
        self.rules, count = rules, len(generators)
        self.limit = min(time_limit or NO_LIMIT, rules.time_limit or NO_LIMIT)
        first = {name: np.asarray(x)[None] for name, x in (rules.first_state() | {"clock": 0}).items()}
        starts = [rules.draw_starts(generator, 1) for generator in generators]
        drawn = {name: np.concatenate([each[name] for each in starts]) for name in starts[0]}
        self.state: State = {name: x.repeat(count, 0) for name, x in first.items()} | drawn
        self.state |= {"restarts": np.zeros(count, np.int64), "age": np.zeros(count, np.int64)}

        widths = {name: n for name, n in (("normal", rules.normals), ("uniform", rules.uniforms)) if n}
        self.noise_steps = max(_FEWEST_STEPS, _NOISE_AT_ONCE // max(widths.values())) if widths else NO_LIMIT
        rings = {
            k: np.zeros((count, 2 * rules.starts_at_once, *x.shape[1:]), x.dtype) for k, x in drawn.items()
        }
        noise = {name: np.zeros((self.noise_steps, count, width)) for name, width in widths.items()}
        self.stock = Stock(first, rings, noise)
        self.starts_drawn, self.noise_drawn = np.zeros(count, np.int64), np.zeros((), np.int64)
        self.for_noise = self.for_starts = generators
        if drawn and widths:  # Otherwise the order of the two kinds of blocks would decide the numbers.
            self.for_starts = [np.random.default_rng(each.bit_generator.jumped()) for each in generators]  # type: ignore[attr-defined]
        self.room = 0
        """How many more steps the stock is sure to last."""

    def step(self, actions: np.ndarray) -> Step:
        self._take_one()
        self.state, step = stepped(self.rules, self.stock, self.state, actions, self.limit)
        return step

    def move(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A step without a restart. Returns each copy's reward and whether it terminated."""
        self._take_one()
        self.state, reward, terminated = moved(self.rules, self.stock, self.state, actions)
        return reward, terminated

    def restart(self) -> None:
        self._take_one()
        self.state = restarted(self.rules, self.stock, self.state, np.ones(len(self.starts_drawn), bool))

    def restock(self) -> set[str]:
        """Draw what the steps have used up, and set `room`. Returns the parts of the stock that changed."""
        restarts, age, changed = self.state["restarts"], int(self.state["age"][0]), set[str]()
        if age == self.noise_drawn:
            self._draw_noise()
            changed.add("noise")
        self.room = int(self.noise_drawn) - age
        if self.stock.starts:
            while len(short := np.flatnonzero(self.starts_drawn - restarts <= self.rules.starts_at_once)):
                self._draw_starts(short.tolist())
                changed.add("starts")
            self.room = min(self.room, int((self.starts_drawn - restarts).min()))
        return changed

    def saved(self) -> dict[str, np.ndarray]:
        """All that `load` needs, as plain arrays."""
        generators = np.array([_as_numbers(each) for each in self._generators()], np.uint64)
        return self._arrays() | {"generators": generators}

    def load(self, saved: dict[str, np.ndarray]) -> None:
        self.state = {name: np.array(x) for name, x in self.state.items()}  # Two entries may share an array.
        for name, array in self._arrays().items():
            array[...] = saved[name]
        for generator, numbers in zip(self._generators(), saved["generators"].tolist(), strict=True):
            generator.bit_generator.state = _as_state(*numbers)
        self.room = 0

    def _take_one(self) -> None:
        if not self.room:
            self.restock()
        self.room -= 1

    def _draw_noise(self) -> None:
        for name, ring in self.stock.noise.items():
            block = np.empty((len(self.for_noise), len(ring), ring.shape[2]))
            for generator, row in zip(self.for_noise, block, strict=True):
                _DRAWS[name](generator, out=row)
            ring[...] = block.swapaxes(0, 1)
        self.noise_drawn += self.noise_steps

    def _draw_starts(self, copies: list[int]) -> None:
        count = self.rules.starts_at_once
        for copy in copies:
            at = self.starts_drawn[copy] % (2 * count)
            for name, values in self.rules.draw_starts(self.for_starts[copy], count).items():
                self.stock.starts[name][copy, at : at + count] = values
        self.starts_drawn[copies] += count

    def _arrays(self) -> dict[str, np.ndarray]:
        groups = {"state": self.state, "starts": self.stock.starts, "noise": self.stock.noise}
        arrays = {f"{group}/{name}": x for group, each in groups.items() for name, x in each.items()}
        return arrays | {"starts_drawn": self.starts_drawn, "noise_drawn": self.noise_drawn}

    def _generators(self) -> list[np.random.Generator]:
        return [*self.for_noise, *(() if self.for_starts is self.for_noise else self.for_starts)]


def _as_numbers(generator: np.random.Generator) -> list[int]:
    """The state of a PCG64 as six numbers of 64 bits."""
    state: Any = generator.bit_generator.state
    halves = [
        half for x in (state["state"]["state"], state["state"]["inc"]) for half in (x >> 64, x & _LOW_64)
    ]
    return [*halves, state["has_uint32"], state["uinteger"]]


def _as_state(high: int, low: int, inc_high: int, inc_low: int, has_uint32: int, uinteger: int) -> Any:
    state = {"state": high << 64 | low, "inc": inc_high << 64 | inc_low}
    return {"bit_generator": "PCG64", "state": state, "has_uint32": has_uint32, "uinteger": uinteger}
