"""Processes on this machine. Each has an executor of its own, so that its death takes no other job along."""

import logging
import os
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection, Pipe
from queue import SimpleQueue
from typing import Any

from loky import ProcessPoolExecutor

from deepcurio.studies.backends import RETRIES, Backend, Submit
from deepcurio.studies.job import Job, perform
from deepcurio.studies.needs import Machine


class _Worker:
    def __init__(self, gpu: str, lifeline: Connection) -> None:
        self.env = {"CUDA_VISIBLE_DEVICES": gpu, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        self.lifeline = lifeline
        self._start()

    def perform(self, job: Job, retries: int = RETRIES) -> str | None:
        try:
            return self.executor.submit(perform, job).result()
        except BrokenExecutor:
            if self.lifeline.poll():
                raise
            self._start()
            if not retries:
                raise
            return self.perform(job, retries - 1)

    def _start(self) -> None:
        self.executor: Any = ProcessPoolExecutor(
            1, initializer=_follow, initargs=[self.lifeline], env=self.env
        )


@contextmanager
def start(backend: Backend, jobs: list[Job], machine: Machine) -> Iterator[Submit]:
    count, (lifeline, our_end) = backend.worker_count(jobs, machine), Pipe(duplex=False)
    gpus = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(machine.gpus)))).split(",")
    workers = [_Worker(gpus[at % len(gpus)], lifeline) for at in range(count)]
    idle: SimpleQueue[_Worker] = SimpleQueue()
    for worker in workers:
        idle.put(worker)
    logging.getLogger("deepcurio").info(f"Local workers: {count}")

    def on_an_idle_worker(job: Job) -> str | None:
        worker = idle.get()
        try:
            return worker.perform(job)
        finally:
            idle.put(worker)

    threads = ThreadPoolExecutor(count)
    try:
        yield lambda job: threads.submit(on_an_idle_worker, job)
    except BaseException:
        threads.shutdown(wait=False, cancel_futures=True)
        our_end.close()
        raise
    finally:
        threads.shutdown()
        for worker in workers:
            worker.executor.shutdown()
        our_end.close()
        lifeline.close()


def _follow(lifeline: Connection) -> None:
    """Leave Ctrl-C to the study's process, and stop when it closes its end of the pipe, or dies.

    A process id would not do: loky replaces a worker that has grown, without a word.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        lifeline.poll(None)
        while True:  # The first signal makes a run save itself, and a later one ends the process.
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(0.2)

    threading.Thread(target=watch, daemon=True).start()
