"""What wrappers learn in training, such as the mean and variance of `NormalizeObservation`.

The agent's networks fit only observations that passed through these, so they go wherever the networks go.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers.utils import RunningMeanStd

from deepcurio.environments.wrapper_chain import layers

Statistics = dict[str, np.ndarray]
"""By a path such as `NormalizeObservation.0/obs_rms/mean`. Those of a run have `SEED/` in front."""

FILE = "wrappers.npz"
_LIBRARIES = "gymnasium.", "minigrid.", "deepcurio.", "deepcurio_envs."
"""Their wrappers learn nothing that evaluation needs, except in a `RunningMeanStd`."""
_NUMBER = int | float | np.number | np.bool_
_DEEPEST = 4


class WrapperStatistics:
    """The numbers, arrays and strings in a new environment's wrappers that change as it is used."""

    def __init__(self, env: gymnasium.Env) -> None:
        self.env, self.wrappers, seen = env, {}, Counter[str]()
        for wrapper in reversed([*layers(env)][:-1]):
            name = type(wrapper).__name__
            self.wrappers[f"{name}.{seen[name]}"] = wrapper
            seen[name] += 1
        self.initial = self._all()

    def learned(self) -> Statistics:
        now, initial = self._all(), self.initial
        return {k: x for k, x in now.items() if k not in initial or not np.array_equal(x, initial[k])}

    def load(self, statistics: Statistics, frozen: bool, seed: int | None) -> None:
        """Take those that belong to a wrapper here. `seed` is for a reset, in which some are first made."""
        if statistics:
            self.env.reset(seed=seed)
        for path, value in statistics.items():
            name, *parents, last = path.split("/")
            owner = wrapper = self.wrappers.get(name)
            for parent in parents:
                owner = _members(owner).get(parent)
            members = _members(owner)
            members[last] = _like(members.get(last), value)
            if frozen and hasattr(wrapper, "update_running_mean"):
                wrapper.update_running_mean = False  # type: ignore[union-attr]

    def _all(self) -> Statistics:
        return {
            path: value
            for name, wrapper in self.wrappers.items()
            for key, member in vars(wrapper).items()
            if isinstance(member, RunningMeanStd) or not type(wrapper).__module__.startswith(_LIBRARIES)
            for path, value in _values(f"{name}/{key}", member)
        }


def of_seed(statistics: Statistics, seed: int) -> Statistics:
    prefix = f"{seed}/"
    return {path.removeprefix(prefix): x for path, x in statistics.items() if path.startswith(prefix)}


def saved_statistics(run: str | Path) -> Statistics:
    """A run whose wrappers learned nothing has no such file."""
    if not Path(run, FILE).exists():
        return {}
    with np.load(Path(run, FILE)) as arrays:
        return dict(arrays)


def _values(path: str, member: Any) -> Iterator[tuple[str, np.ndarray]]:
    numbers = isinstance(member, list) and all(isinstance(each, _NUMBER) for each in member)
    if numbers or isinstance(member, _NUMBER | str | np.ndarray):
        if not (value := np.array(member)).dtype.hasobject:
            yield path, value
    elif path.count("/") < _DEEPEST and not isinstance(member, gymnasium.Env | gymnasium.Space | ModuleType):
        for key, inner in _members(member).items():
            if isinstance(key, str) and "/" not in key:
                yield from _values(f"{path}/{key}", inner)


def _members(owner: Any) -> dict:
    return owner if isinstance(owner, dict) else {} if callable(owner) else getattr(owner, "__dict__", {})


def _like(present: Any, value: np.ndarray) -> Any:
    """`value` as a new object of the kind that the wrapper keeps."""
    if isinstance(present, list) or not (value.ndim or isinstance(present, np.ndarray | np.generic)):
        return value.tolist()
    return value[()] if isinstance(present, np.generic) and not value.ndim else value.copy()
