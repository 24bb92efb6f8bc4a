"""Gives a study's worker the code with which the study was planned."""

import ast
import io
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import cloudpickle
import gymnasium

from deepcurio.environments.lookup import register_extra
from deepcurio.errors import ConfigError
from deepcurio.records.code import Code
from deepcurio.records.source_files import MAIN, find_source_files, get_imported_hash


class _Pickler(cloudpickle.Pickler):
    """cloudpickle saves a `functools.cache` function by name, which a worker's `__main__` lacks."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type(lru_cache(len))) and value.__module__ == MAIN:
            return _wrap_in_cache, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _wrap_in_cache(function: Callable, parameters: dict[str, Any]) -> Callable:
    return lru_cache(**parameters)(function)


def serialize_code(code: Code) -> bytes:
    """Include what a worker's imports would lack: the script's definitions, and patched constants."""
    script = vars(sys.modules[MAIN])
    definitions = {name: script[name] for name in code.script_names & script.keys()}
    patches = [
        patch
        for name, file in code.files.items()
        if name in code.own and name != MAIN and name in sys.modules and file.path.suffix == ".py"
        for patch in _find_patches(sys.modules[name], ast.parse(file.content).body)
    ]
    _Pickler(buffer := io.BytesIO()).dump((replace(code, replay_domain=None), definitions, patches))
    return buffer.getvalue()


def install_code(serialized: bytes) -> Code:
    code, definitions, patches = cloudpickle.loads(serialized)
    register_extra(code.registered.id)  # Imported later, it would override the id, and warn.
    gymnasium.registry[code.registered.id] = code.registered
    vars(sys.modules[MAIN]).update(definitions)
    for patch in patches:
        setattr(*patch)
    return code


def check_planned(code: Code) -> None:
    """The modules that this worker would run must be those with which the study was planned."""
    for name, file in find_source_files(code.files).items():
        if name in code.files and get_imported_hash(name, file) != code.files[name].hash:
            raise ConfigError(file.path.name, "it was edited while the study ran. Run the study again.")


def _find_patches(owner: Any, body: list[ast.stmt]) -> Iterator[tuple[Any, str, Any]]:
    """Yield the arguments of `setattr` for each scalar that differs from the literal in the source."""
    for statement in body:
        match statement:
            case ast.ClassDef(name) if hasattr(owner, name):
                yield from _find_patches(getattr(owner, name), statement.body)
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                current = vars(owner).get(name)
                is_literal = isinstance(getattr(value, "operand", value), ast.Constant)
                is_scalar = type(current) in (bool, int, float, str)
                if value and is_literal and is_scalar and repr(current) != ast.unparse(value):
                    yield owner, name, current
