"""Keeps two processes from writing to one folder."""

import errno
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, SoftFileLease, Timeout

from deepcurio.errors import ConfigError

LOCK_FILES = {"lock", "lease"}
LEASE_SECONDS = 60.0


@contextmanager
def claiming(path: Path, patience: float = 0) -> Iterator[None]:
    """Create the folder if need be, and hold it. Waits `patience` seconds for another process to leave."""
    with ExitStack() as cleanup:
        try:
            path.mkdir(parents=True, exist_ok=True)
            _hold(cleanup, path, patience)
        except Timeout:
            remedy = "Wait for it, or name another folder with --out."
            raise ConfigError("--out", f"another process is training in {path}. {remedy}") from None
        except OSError as error:
            raise ConfigError("--out", f"cannot write to {path} ({error.strerror}). Name another.") from error
        yield


def _hold(cleanup: ExitStack, path: Path, patience: float) -> None:
    """A lock ends with its process. Some clusters have none, and there a lease ends unless it is renewed."""
    try:
        cleanup.enter_context(FileLock(path / "lock", timeout=patience, fallback_to_soft=False))
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            raise
        timeout = patience + 1.5 * LEASE_SECONDS
        cleanup.enter_context(SoftFileLease(path / "lease", lease_duration=LEASE_SECONDS, timeout=timeout))
