"""Numbers that an environment's code updates in class attributes or module globals.

Replaying the training actions does not reproduce them: evaluation updates them too, and so does an earlier
run in the same process. A checksum would miss the difference until a counter crosses a threshold.
"""

import sys
from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import Any

import numpy as np

_MAX_DEPTH = 3
_MAX_CONTAINER_SIZE = 256


class SharedCounters:
    """The numbers reachable from `classes` and from their modules, by path."""

    def __init__(self, classes: Iterable[type]) -> None:
        bases = [base for kind in classes for base in kind.__mro__ if not _is_library_class(base)]
        self.modules = {base.__module__ for base in bases}
        self.roots: dict[str, Any] = {f"{base.__module__}:{base.__qualname__}": base for base in bases}
        self.roots |= {name: sys.modules[name] for name in sorted(self.modules & sys.modules.keys())}
        self.initial_values = self.get_values()

    def get_values(self) -> dict[str, float]:
        return {path: _to_python_number(value) for path, _, _, value in self._find_numbers()}

    def restore_changed(self, saved: dict[str, float]) -> None:
        """Set those that changed since construction. Any other number belongs to the caller's program."""
        for path, owner, key, value in list(self._find_numbers()):
            if path in saved and value != self.initial_values.get(path):
                restored = value.dtype.type(saved[path]) if isinstance(value, np.generic) else saved[path]
                if isinstance(owner, dict | list | np.ndarray):
                    owner[key] = restored
                elif isinstance(owner, type):
                    setattr(owner, key, restored)
                else:
                    vars(owner)[key] = restored

    def _find_numbers(self) -> Iterator[tuple[str, Any, Any, Any]]:
        """Yield the path, owner, key and value of each, breadth first."""
        owners, visited = self.roots, set(map(id, self.roots.values()))
        for _ in range(_MAX_DEPTH):
            children = {}
            for path, owner in owners.items():
                for key, value in _list_members(owner):
                    if type(value) in (int, float) or isinstance(value, np.integer | np.floating):
                        yield f"{path}/{key!r}", owner, key, value
                    elif id(value) not in visited and self._may_hold_counters(value):
                        visited.add(id(value))
                        children[f"{path}/{key!r}"] = value
            owners = children

    def _may_hold_counters(self, value: Any) -> bool:
        if isinstance(value, np.ndarray):
            return value.ndim == 1 and len(value) <= _MAX_CONTAINER_SIZE
        if isinstance(value, dict | list):
            return len(value) <= _MAX_CONTAINER_SIZE
        module = (value if isinstance(value, type) else type(value)).__module__
        return module in self.modules or (module == "types" and not isinstance(value, ModuleType))


def _list_members(owner: Any) -> list[tuple[Any, Any]]:
    if isinstance(owner, list | np.ndarray):
        return list(enumerate(owner))
    members = owner if isinstance(owner, dict) else getattr(owner, "__dict__", {})
    return [(key, value) for key, value in members.items() if not str(key).startswith("__")]


def _is_library_class(kind: type) -> bool:
    package = kind.__module__.partition(".")[0]
    return package in {"abc", "builtins", "typing", "gymnasium", "minigrid", "minatar", "ale_py", "deepcurio"}


def _to_python_number(value: Any) -> float:
    return value.item() if isinstance(value, np.generic) else value
