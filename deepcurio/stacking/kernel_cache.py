"""Finished kernels on the disk, in a folder of Inductor's cache. They load without the compiler."""

import io
import os
import platform
import sysconfig
import tempfile
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import torch

from deepcurio.stacking.cache_directory import get_cache_directory, is_owned_by_user


def key(*facts: object) -> str:
    """The name of the entry that these facts decide, with this torch, processor and these settings."""
    variables = {name: x for name, x in os.environ.items() if name.startswith(("TORCHINDUCTOR_", "CXX"))}
    variables.pop("TORCHINDUCTOR_CACHE_DIR", None)
    machine = [
        (
            torch.__version__,
            torch.version.git_version,
            sysconfig.get_config_var("SOABI"),
            platform.libc_ver(),
        ),
        (sorted(torch.cpu.get_capabilities().items()), torch.backends.cpu.get_cpu_capability()),
        (torch.get_num_threads(), torch.get_deterministic_debug_mode(), sorted(variables.items())),
        (torch.get_default_dtype(), torch.is_autocast_enabled("cpu"), torch.is_grad_enabled()),
        (torch.backends.mkldnn.enabled, torch.backends.mkldnn.matmul.fp32_precision),  # type: ignore[attr-defined]
    ]
    return sha256(repr([machine, facts]).encode()).hexdigest()


def read(name: str) -> Any:
    """What was written under this name, or None if it is missing, damaged or owned by another user."""
    content = _content(name)
    if sha256(content[32:]).digest() != content[:32]:
        return None
    return torch.load(io.BytesIO(content[32:]), weights_only=True)


def write(name: str, entry: Any) -> None:
    """`entry` consists of tensors and plain values. If it cannot be written, the next run makes it again."""
    torch.save(entry, content := io.BytesIO())
    with suppress(OSError), workshop() as private:
        (draft := Path(private, name)).write_bytes(sha256(content.getvalue()).digest() + content.getvalue())
        draft.replace(get_cache_directory() / name)


def workshop() -> tempfile.TemporaryDirectory[str]:
    """A private folder, from which a finished file moves into the cache in one step."""
    return tempfile.TemporaryDirectory(dir=get_cache_directory())


def keep_library(built: Path) -> str:
    """Move a library from a `workshop` into the cache, and return its name there."""
    return built.replace(get_cache_directory() / _library_name(built.read_bytes())).name


def has_library(name: str) -> bool:
    """Whether it is there and whole. Loading one that was cut short would kill the process."""
    return _library_name(_content(name)) == name


def _library_name(content: bytes) -> str:
    return f"{sha256(content).hexdigest()}.so"


def _content(name: str) -> bytes:
    path = get_cache_directory() / name
    try:
        return path.read_bytes() if is_owned_by_user(path) else b""
    except OSError:
        return b""
