"""Finds randomness that a user's code takes from outside torch. A trace would freeze its first draw."""

import gc
import pickle
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from traceback import walk_stack
from types import BuiltinMethodType, FrameType, MethodType
from typing import Any

import numpy as np

from deepcurio.errors import ConfigError

_CONDUITS = sys.stdlib_module_names | {"numpy"}
_TRUSTED = _CONDUITS | {"deepcurio", "torch", "sympy"}
_GENERATORS = np.random.Generator, np.random.RandomState, np.random.BitGenerator, random.Random
_CLOCKS = "datetime.now", "datetime.utcnow", "datetime.today", "date.today"
_REMEDY = "All seeds would share one value, and a traced run would never draw again. Use `deepcurio.Draws`."


@contextmanager
def refusing_host_draws() -> Iterator[None]:
    """Watch every call that this thread makes within the block. That is slow, so keep the block short."""
    watch, profiler, collecting = _Watch(), sys.getprofile(), gc.isenabled()
    gc.disable()  # A collection runs other libraries' callbacks, and those may read the clock.
    sys.setprofile(watch)
    try:
        yield
    finally:
        getattr(profiler, "enable", partial(sys.setprofile, profiler))()  # cProfile's is no function.
        if collecting:
            gc.enable()
    if watch.found:
        raise watch.found[0]


class _Watch:
    def __init__(self) -> None:
        self.entered: dict[FrameType, tuple[list[Any], bytes]] = {}
        self.found: list[ConfigError] = []
        self.importing: FrameType | None = None

    def __call__(self, frame: FrameType, event: str, called: Any) -> None:
        if self.importing:  # What a library does as it loads is none of the part's doing.
            self.importing = None if event == "return" and frame is self.importing else self.importing
        elif event == "call" and frame.f_code.co_name == "<module>":
            self.importing = frame
        elif event == "c_call":
            if _is_clock(called):
                self._note(frame, "reads the clock")
            elif _is_entropy(called, frame):
                asking = (each for each, _ in walk_stack(frame) if _package(each) not in _CONDUITS)
                self._note(next(asking, frame), "draws from an unseeded generator")
        elif event == "call" and _package(frame) not in _TRUSTED:
            generators = _generators_in_reach(frame)
            self.entered[frame] = generators, _states(generators)
        elif event == "return" and frame in self.entered:
            generators, before = self.entered.pop(frame)
            if _states(generators) != before:
                self._note(frame, "draws from `np.random`, `random` or one of their generators")

    def _note(self, frame: FrameType, deed: str) -> None:
        if _package(frame) not in _TRUSTED:
            code = frame.f_code
            self.found.append(
                ConfigError(Path(code.co_filename).name, f"{code.co_qualname} {deed}. {_REMEDY}")
            )


def _package(frame: FrameType) -> str:
    """Code without a module is what torch has generated."""
    return frame.f_globals.get("__name__", "torch").partition(".")[0]


def _is_clock(function: Any) -> bool:
    return (
        function.__module__ == "time" and function.__name__ != "sleep"
    ) or function.__qualname__ in _CLOCKS


def _is_entropy(function: Any, caller: FrameType) -> bool:
    unseeded = function.__qualname__ == "Random.seed" and caller.f_locals.get("a") is None
    return unseeded or function.__name__ == "urandom"


def _generators_in_reach(frame: FrameType) -> list[Any]:
    """Among a function's globals and arguments, the attributes of its `self`, and the items of all those."""
    owner = frame.f_locals.get("self")
    scopes = frame.f_globals, frame.f_locals, getattr(owner, "__dict__", {}), *map(vars, type(owner).__mro__)
    values = [value for scope in scopes for value in scope.values()]
    values += chain(*(x.values() if type(x) is dict else x for x in values if type(x) in (dict, list, tuple)))
    values += [value.__self__ for value in values if isinstance(value, MethodType | BuiltinMethodType)]
    return [x for x in values if isinstance(x, _GENERATORS) and not isinstance(x, random.SystemRandom)]


def _states(generators: list[Any]) -> bytes:
    return pickle.dumps((np.random.get_state(), random.getstate(), generators))
