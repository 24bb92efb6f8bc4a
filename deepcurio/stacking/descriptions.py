"""All that a trace of our own code could see, as text. Equal texts promise equal traces, so one is enough."""

import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from functools import cache, cached_property, partial
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType, NoneType
from typing import Any

import gymnasium
import numpy as np
import psutil
import torch
from torch import Tensor

import deepcurio_envs

_OURS = {"deepcurio": Path(__file__).parents[1], "deepcurio_envs": Path(deepcurio_envs.__file__).parent}
_LIBRARIES = "numpy", "gymnasium", "minigrid"
_TRUSTED = {*_OURS, *_LIBRARIES, "torch", "abc", "builtins", "collections", "functools", "pydantic"}
_TRACED_TORCH_MODULES = "torch", "torch.linalg", "torch.nn", "torch.nn.functional"
_FUNCTION_HOLDERS = property, cached_property, staticmethod, classmethod, partial, MethodType
_PLAIN = NoneType, bool, int, float, str, bytes, range, slice, Enum, np.generic, np.dtype
_OF_THE_HOST = np.random.Generator, gymnasium.Env
"""Our code draws starts from these between steps, and never in a trace."""
_INSTALLED = sysconfig.get_path("stdlib"), "site-packages", "dist-packages"


class Unknown(Exception):
    """A trace may depend on something that no description covers, such as a user's code."""


def described(value: Any, inputs: Iterable[Tensor] = ()) -> str:
    """Raises `Unknown`. The contents of `inputs` are left out, and so is the owner of a method."""
    seen: dict[int, tuple[int, Any]] = {id(tensor): (at, tensor) for at, tensor in enumerate(inputs)}

    def text(value: Any) -> str:
        if isinstance(value, (*_PLAIN, torch.dtype, torch.device)):
            return repr(value)
        if id(value) in seen:
            return f"#{seen[id(value)][0]}"
        if not isinstance(value, tuple | frozenset):
            seen[id(value)] = len(seen), value
        order = sorted if isinstance(value, set | frozenset) else list
        return f"{_name(type(value))}({','.join(order(map(text, _pieces(value))))})"

    return text(value)


def our_code() -> str:
    """Our files and their libraries' versions. Raises `Unknown` unless they are what this process runs."""
    if max(file.stat().st_mtime for file in _files()) > psutil.Process().create_time():
        raise Unknown("a file was edited after the process began")
    versions = [getattr(sys.modules.get(name), "__version__", None) for name in _LIBRARIES]
    return repr([sources(), versions, version("array-api-compat"), sorted(_describe_attributes())])


@cache
def sources(package: str = "") -> str:
    """A digest of our files, or of those in folders of this name."""
    files = [file for file in _files() if package in ("", file.parent.name)]
    return sha256(
        repr([(file.name, sha256(file.read_bytes()).digest()) for file in files]).encode()
    ).hexdigest()


def _files() -> list[Path]:
    return [file for root in _OURS.values() for file in sorted(root.rglob("*.py"))]


def _pieces(value: Any) -> Iterable[Any]:
    """What a value consists of."""
    match value:
        case type() | BuiltinFunctionType():
            return [_name(value)]
        case ModuleType():
            return [_trusted(value.__name__)]
        case FunctionType():
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return [
                _name(value),
                value.__code__.co_firstlineno,
                value.__defaults__,
                value.__kwdefaults__,
                *cells,
            ]
        case MethodType():
            return [value.__func__]
        case partial():
            return [value.func, value.args, value.keywords]
        case Tensor():
            return [value.dtype, tuple(value.shape), value.stride(), *_contents(value)]
        case np.ndarray() if not value.dtype.hasobject:
            return [value.dtype, value.shape, sha256(value.tobytes()).hexdigest()]
        case Mapping():
            return [*value.items(), *getattr(value, "__dict__", {}).items()]
        case list() | tuple() | set() | frozenset():
            return value
    if isinstance(value, _OF_THE_HOST):
        return []
    if hasattr(value, "__dict__") and type(value).__module__.partition(".")[0] not in sys.stdlib_module_names:
        return vars(value).items()
    raise Unknown(type(value))


def _contents(tensor: Tensor) -> list[np.ndarray]:
    return [] if tensor.is_meta else [tensor.detach().cpu().flatten().contiguous().view(torch.uint8).numpy()]


def _name(definition: Any) -> str:
    return f"{_trusted(_home(definition))}.{definition.__qualname__}"


def _home(definition: Any) -> str:
    """A wrapper takes the `__module__` of what it wraps, but not its globals."""
    if isinstance(definition, FunctionType):
        return definition.__globals__.get("__name__", "")
    return definition.__module__ or "builtins"


def _trusted(module: str) -> str:
    if module.partition(".")[0] not in _TRUSTED:
        raise Unknown(module)
    return module


def _describe_attributes() -> Iterator[str]:
    """Describe what can be patched in our loaded modules. Raises `Unknown` if user code is patched in."""
    for name, module in list(sys.modules.items()):
        is_ours = name.partition(".")[0] in _OURS
        if not (is_ours or name in _TRACED_TORCH_MODULES):
            continue
        classes = [x for x in vars(module).values() if isinstance(x, type)]
        owners: list[Any] = [x for x in classes if x.__module__ == name or name == "torch.nn"]
        for owner in [module, *owners]:
            for key, value in list(vars(owner).items()):
                if _is_user_code(value):
                    raise Unknown(key)
                if is_ours and not (key.startswith("__") or isinstance(value, ModuleType)):
                    yield f"{name}.{owner.__name__}.{key}={_describe_attribute(value)}"


def _describe_attribute(value: Any) -> str:
    """What `described` does not cover, such as a function of another library, is identified by name."""
    try:
        return described(value)
    except Unknown:
        return str(getattr(value, "__qualname__", type(value).__qualname__))


def _is_user_code(value: Any) -> bool:
    """Whether `value` is or wraps a callable from outside our packages and the installed libraries."""
    if isinstance(value, _FUNCTION_HOLDERS):
        return any(_is_user_code(getattr(value, name, None)) for name in ("fget", "__func__", "func"))
    if not callable(value):
        return False
    if not isinstance(value, type) and _is_user_code(getattr(value, "__dict__", {}).get("__wrapped__")):
        return True
    return _is_user_module(_home(value if isinstance(value, FunctionType | type) else type(value)))


@cache
def _is_user_module(home: str) -> bool:
    file = getattr(sys.modules.get(home), "__file__", None)
    is_installed = file and home != "unittest.mock" and any(directory in file for directory in _INSTALLED)
    is_built_in = home in sys.builtin_module_names or home.startswith("namedtuple_")
    return not (is_installed or is_built_in or home.partition(".")[0] in _TRUSTED)
