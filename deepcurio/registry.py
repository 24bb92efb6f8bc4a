"""Find a part (an encoder, a predictor, a curiosity module or a controller) by its name or import path."""

import pkgutil
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from typing import Any

from deepcurio.errors import ConfigError, suggest
from deepcurio.options import Options, empty_section, merged, reject_reserved_keys, section


@cache
def shipped(base: type) -> dict[str, list[Any]]:
    """The subclasses in the package of `base`, by name. Several under one name differ in `mode`."""
    package = import_module(base.__module__.rpartition(".")[0])
    found: dict[str, list[Any]] = {}
    for file in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        for part in vars(import_module(file.name)).values():
            if isinstance(part, type) and part.__module__ == file.name and base in part.__mro__[1:]:
                found.setdefault(part.name, []).append(part)  # type: ignore[attr-defined]
    return found


def find(base: type, name: object, mode: object = None, also: Iterable[str] = ()) -> Any:
    """The class that a config means by `name` and `mode`. A name's first mode is its default.

    `also` are names that the caller has dealt with, to be suggested for a misspelt one.
    """
    if isinstance(name, str) and ":" in name:
        return _imported_part(base, name)
    parts = shipped(base)
    if not isinstance(name, str) or name not in parts:
        problem = "missing" if name is None else f"there is no {name!r}"
        raise ConfigError("name", f"{problem}. {suggest(name, [*parts, *also])}")
    if mode is None or len(parts[name]) == 1:
        return parts[name][0]
    modes = {spelling(part)["mode"]: part for part in parts[name]}
    if str(mode) not in modes:
        raise ConfigError("mode", f"{name} has no mode {mode!r}. {suggest(mode, modes)}")
    return modes[str(mode)]


def find_by_keys(base: type, section: dict[str, Any], also: Iterable[str] = ()) -> Any:
    """The same for a whole section. Without a `mode`, it means the first that has most of its keys."""
    part = find(base, section.get("name"), section.get("mode"), also)
    modes = shipped(base).get(section["name"], [part]) if section.get("mode") is None else [part]
    return max(modes, key=lambda each: len(section.keys() & each.Options.model_fields.keys()))


def parse_section(common: type[Options], base: type, data: Any) -> Any:
    """A section that names a part, checked against the keys of `common` and of that part's own `Options`."""
    data = {"name": common.model_fields["name"].default} | section(empty_section(data))
    return merged(common, find(base, data["name"]).Options).model_validate(data)


def spelling(part: Any) -> dict[str, str]:
    """How a config names a shipped part: its `name`, and its `mode` if it has one."""
    mode = part.Options.model_fields.get("mode")
    return {"name": part.name} | ({"mode": mode.default} if mode else {})


def imported(key: str, path: str, form: str) -> Any:
    """What `module:name` names. `key` and `form` go into the refusal."""
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        remedy = f"Write {form}, with the module in the current folder or installed."
        raise ConfigError(key, f"cannot import {path!r} ({error}). {remedy}") from error


def _imported_part(base: type, path: str) -> Any:
    part = imported("name", path, "'module:Class'")
    if not (isinstance(part, type) and issubclass(part, base)):
        raise ConfigError("name", f"{path!r} is no {base.__name__}. Derive it from that class.")
    reject_reserved_keys(part, ["name"], "its config section")
    return part
