"""Selects the directory for compiled code. Its contents are executed, so no other user may control it."""

import atexit
import getpass
import logging
import os
import re
import shlex
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

_LOG = logging.getLogger("deepcurio")
_SUBDIRECTORIES = {"TORCHINDUCTOR_CACHE_DIR": "inductor", "TRITON_CACHE_DIR": "triton"}
_ACTIVE_DIRECTORY = ContextVar[Path | None]("cache_directory", default=None)
"""Set while `TORCHINDUCTOR_CACHE_DIR` is redirected, and so does not hold the user's value."""


def get_cache_directory() -> Path:
    """`deepcurio` within Inductor's cache, or a temporary directory if that is unsafe or unusable."""
    return _ACTIVE_DIRECTORY.get() or _select_directory(_get_inductor_directory() / "deepcurio")


@contextmanager
def redirect_compiler_caches() -> Iterator[None]:
    """Keep the caches of Inductor and Triton, which load code without checking its owner, within ours."""
    directory = get_cache_directory()
    previous = {name: os.environ[name] for name in _SUBDIRECTORIES if name in os.environ}
    os.environ.update({name: str(directory / subdirectory) for name, subdirectory in _SUBDIRECTORIES.items()})
    token = _ACTIVE_DIRECTORY.set(directory)
    try:
        yield
    finally:
        _ACTIVE_DIRECTORY.reset(token)
        for name in _SUBDIRECTORIES:
            os.environ.pop(name, None)
        os.environ.update(previous)


def is_owned_by_user(path: Path) -> bool:
    return os.name != "posix" or path.lstat().st_uid == os.geteuid()


def needs_quoting(path: str) -> bool:
    """Inductor passes paths to the C++ compiler without quoting them."""
    return os.name == "posix" and shlex.quote(path) != path


def _get_inductor_directory() -> Path:
    """Inductor's own function for this would import the compiler, which takes seconds."""
    try:
        user = re.sub(r'[\\/:*?"<>|]', "_", getpass.getuser())
    except KeyError, OSError:  # A container's user may have no name.
        user = f"uid_{os.getuid()}"
    default = Path(tempfile.gettempdir(), f"torchinductor_{user}")
    return Path(os.environ.get("TORCHINDUCTOR_CACHE_DIR", default)).absolute()


def _select_directory(requested: Path) -> Path:
    directory = requested.resolve()  # A symbolic link could be retargeted after the check.
    try:
        _create_private_directory(directory)
    except OSError as error:
        directory = _create_fallback_directory(str(error))
    return _create_alias(directory) if needs_quoting(str(directory)) else directory


def _create_private_directory(directory: Path) -> None:
    """Raise `PermissionError` if another user could write to `directory`, or replace it or an ancestor."""
    subdirectories = [directory / name for name in _SUBDIRECTORIES.values()]
    for path in [*reversed(directory.parents), directory, *subdirectories]:
        if not path.exists():
            path.mkdir(stat.S_IRWXU, exist_ok=True)
        if os.name == "posix" and not _is_protected(path, is_ancestor=path in directory.parents):
            raise PermissionError(f"another user owns {path} or can write to it")
    if directory.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        directory.chmod(stat.S_IRWXU)  # The modes of the files below it then do not matter.


def _is_protected(path: Path, is_ancestor: bool) -> bool:
    status = path.lstat()
    if not (is_owned_by_user(path) or (is_ancestor and status.st_uid == 0)):
        return False
    if is_ancestor and status.st_mode & stat.S_ISVTX:  # As in /tmp, only an entry's owner can replace it.
        return True
    is_group_writable = status.st_mode & stat.S_IWGRP and not _is_personal_group(status.st_gid)
    return not (status.st_mode & stat.S_IWOTH or is_group_writable)


def _is_personal_group(group_id: int) -> bool:
    """Many distributions give each user a group of their own, and make new files writable by it."""
    import grp  # Windows has neither module.
    import pwd

    try:
        group, user = grp.getgrgid(group_id), pwd.getpwuid(os.geteuid())
    except KeyError:
        return False
    return (group.gr_name, group_id) == (user.pw_name, user.pw_gid) and set(group.gr_mem) <= {user.pw_name}


@cache
def _create_fallback_directory(reason: str) -> Path:
    _LOG.warning(
        f"The kernel cache is not used ({reason}), so each process compiles again. "
        "Set TORCHINDUCTOR_CACHE_DIR to a directory that only you can write to."
    )
    return _create_temporary_directory()


@cache
def _create_alias(directory: Path) -> Path:
    alias = _create_temporary_directory("/tmp") / "cache"  # `TMPDIR` may be what needs quoting.
    alias.symlink_to(directory)
    return alias


def _create_temporary_directory(parent: str | None = None) -> Path:
    """It has the mode 700, and is deleted when the process exits."""
    directory = tempfile.mkdtemp(prefix="deepcurio-", dir=parent)
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return Path(directory)
