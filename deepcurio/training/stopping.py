"""Holds Ctrl-C and SIGTERM back until the run can be saved. A second Ctrl-C takes effect at once."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from deepcurio.errors import Terminated

_RAISED = {signal.SIGINT: KeyboardInterrupt, signal.SIGTERM: Terminated}


@contextmanager
def raising_on_sigterm() -> Iterator[None]:
    """SIGTERM raises `Terminated` as Ctrl-C raises `KeyboardInterrupt`, so that what is open gets closed."""

    def terminate(*_: object) -> None:
        raise Terminated

    before = signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


class Stop:
    def __init__(self) -> None:
        self.asked: type[BaseException] | Exception | None = None
        self.handlers: dict[signal.Signals, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():  # No other thread may handle signals.
            self.handlers = {number: signal.signal(number, self._note) for number in _RAISED}
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        for number, handler in self.handlers.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
        if self.asked and not raised:
            raise self.asked

    def _note(self, number: int, _: object) -> None:
        if self.asked is KeyboardInterrupt and number == signal.SIGINT:
            raise KeyboardInterrupt
        self.asked = _RAISED[signal.Signals(number)]
