"""Slow environments, shared out among a few processes.

Gymnasium's `AsyncVectorEnv` would start a process for every copy of every seed.
"""

import multiprocessing
import os
import signal
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from multiprocessing.connection import Connection, wait
from multiprocessing.util import register_after_fork
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector.utils import CloudpickleWrapper

from deepcurio.environments.one_by_one import Drawn, OneByOne, Replay, Start, Step
from deepcurio.environments.restore_points import RestorePoint
from deepcurio.environments.wrapper_statistics import Statistics
from deepcurio.errors import ConfigError

_CONTEXT: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
"""A forked worker has all that the user's script has set up. Python's default would run that script again."""


class Workers:
    """As `OneByOne`. The processes are no daemons, which could not start processes of their own."""

    def __init__(self, make: Callable[[], gymnasium.Env], count: int, workers: int) -> None:
        self.shares = [share.tolist() for share in np.array_split(np.arange(count), min(workers, count))]
        self.pipes, self.processes = [], []
        for _ in self.shares:
            ours, theirs = multiprocessing.Pipe()
            process = _CONTEXT.Process(target=_serve, args=(CloudpickleWrapper(make), theirs))
            process.start()
            theirs.close()
            self.pipes.append(ours)
            self.processes.append(process)

    def start(self, starts: Sequence[Start]) -> np.ndarray:
        return np.concatenate(self._ask("start", starts))

    def step(self, actions: list[int]) -> Step:
        *columns, infos = zip(*self._ask("step", actions), strict=True)
        obs, reward, terminated, truncated = map(np.concatenate, columns)
        blanks = [np.full(len(share), np.nan) for share in self.shares]
        merged = {
            name: np.concatenate([info.get(name, blank) for info, blank in zip(infos, blanks, strict=True)])
            for name in dict.fromkeys(name for info in infos for name in info)
        }
        return obs, reward, terminated, truncated, merged

    def statistics(self, wanted: Sequence[bool]) -> list[Statistics]:
        return [each for answer in self._ask("statistics", wanted) for each in answer]

    def restore(self, replays: Sequence[Replay]) -> bool:
        return all(self._ask("restore", replays))

    def get_restore_points(self, max_steps: Sequence[int]) -> list[RestorePoint]:
        return [point for answer in self._ask("get_restore_points", max_steps) for point in answer]

    def get_shared_counters(self) -> list[dict[str, float]]:
        return [answer[0] for answer in self._call("get_shared_counters", [()] * len(self.pipes))]

    def load_shared_counters(self, values: Sequence[dict[str, float]]) -> None:
        self._call("load_shared_counters", [([each],) for each in values])

    def close(self) -> None:
        for pipe, process in zip(self.pipes, self.processes, strict=True):
            if process.is_alive():
                pipe.send(("close", ()))
        for pipe, process in zip(self.pipes, self.processes, strict=True):
            process.join(5)
            process.kill()
            pipe.close()

    def _ask(self, command: str, values: Sequence) -> list[Any]:
        """`values` has one entry per environment. Each worker gets those of its own."""
        return self._call(command, [(values[share[0] : share[-1] + 1],) for share in self.shares])

    def _call(self, command: str, arguments_per_worker: Sequence[tuple]) -> list[Any]:
        try:
            for pipe, arguments in zip(self.pipes, arguments_per_worker, strict=True):
                pipe.send((command, arguments))
            answers = [pipe.recv() for pipe in self.pipes]
        except (EOFError, ConnectionError) as error:
            raise RuntimeError("A worker process died. Set env.workers=0 to see why.") from error
        for answer in answers:
            if isinstance(answer, ConfigError | Drawn):
                raise answer
            if isinstance(answer, str):
                raise RuntimeError(f"The environment failed in a worker process:\n\n{answer}")
        return answers


def _serve(make: Callable[[], gymnasium.Env], pipe: Connection) -> None:
    """Answer until told to close, or until the training process is gone. A bug is sent as text."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The training process decides how to end.
    signal.signal(signal.SIGTERM, partial(_end_unless_worker, os.getpid()))
    register_after_fork(pipe, type(pipe).close)  # Held open by a child, it would hide this one's death.
    parent: Any = multiprocessing.parent_process()
    with closing(OneByOne(make)) as envs:
        while parent.sentinel not in wait([pipe, parent.sentinel]):
            command, arguments = pipe.recv()
            if command == "close":
                return
            try:
                answer = getattr(envs, command)(*arguments)
            except (ConfigError, Drawn) as error:
                answer = error
            except Exception:
                answer = traceback.format_exc()
            pipe.send(answer)


def _end_unless_worker(worker: int, *_: object) -> None:
    """The processes that an environment starts inherit this, and it must be able to terminate them."""
    if os.getpid() != worker:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)
