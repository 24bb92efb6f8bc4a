"""Keyword arguments as JSON and back, so that an environment is given the very same ones in every process.

JSON has no tuples, arrays or keys other than text. They are written as `{"$tuple": [0, 2]}`,
`{"$array": [0, 2], "$dtype": "int64"}` and `{"$items": [[1, "a"]]}`.
"""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from os import PathLike, fspath
from typing import Any

import numpy as np

from deepcurio.errors import ConfigError


class Switch(str):
    """`yes`, `no`, `on` or `off`, written in YAML without quotes. As a keyword argument it is a Boolean."""


def is_sequence(value: Any) -> bool:
    """Return whether `value` is a sequence other than a string."""
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def to_builtin_containers(value: Any) -> Any:
    """Deep-copy `value`, converting each `Mapping` to a dict and each non-tuple `Sequence` to a list."""
    if isinstance(value, Mapping):
        return {key: to_builtin_containers(item) for key, item in value.items()}
    if is_sequence(value):
        items = [to_builtin_containers(item) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    return deepcopy(value)


def encoded(value: Any, key: str = "") -> Any:
    """`key` names the value in a refusal."""
    if isinstance(value, Switch):
        return value.lower() in ("yes", "on")
    if isinstance(value, np.generic | np.ndarray) and value.dtype.kind in "biufU":
        return {"$array": value.tolist(), "$dtype": str(value.dtype)} if value.ndim else value.item()
    if isinstance(value, PathLike):
        return fspath(value)
    if type(value) in (list, tuple):
        entries = [encoded(entry, key) for entry in value]
        return entries if isinstance(value, list) else {"$tuple": entries}
    if isinstance(value, Mapping):
        if all(isinstance(name, str) for name in value):
            return {str(name): encoded(entry, key or name) for name, entry in value.items()}
        return {"$items": [[encoded(name, key), encoded(entry, key)] for name, entry in value.items()]}
    if type(value) in (bool, int, float, str, type(None)):
        return value
    remedy = "Use numbers, text, lists, tuples, arrays and mappings."
    raise ConfigError(key, f"a {type(value).__name__} cannot be saved with the run. {remedy}")


def decoded(value: Any) -> Any:
    if isinstance(value, list):
        return [decoded(entry) for entry in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"$tuple"}:
        return tuple(map(decoded, value["$tuple"]))
    if value.keys() == {"$array", "$dtype"}:
        return np.array(value["$array"], value["$dtype"])
    if value.keys() == {"$items"}:
        return {decoded(name): decoded(entry) for name, entry in value["$items"]}
    return {name: decoded(entry) for name, entry in value.items()}
