"""Slurm, through submitit. A job that is preempted or out of time saves its run and is requeued."""

import logging
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import submitit
from submitit.core.utils import FailedJobError
from submitit.slurm.slurm import SlurmInfoWatcher

from deepcurio.errors import ConfigError, Terminated
from deepcurio.studies.backends import Backend, Handle, Submit, perform_without_gpu, sbatch, wants_gpu
from deepcurio.studies.job import Job, perform
from deepcurio.studies.needs import Machine
from deepcurio.training.stopping import raising_on_sigterm

MOST_TIMEOUTS = 100
ENDED = "BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "TIMEOUT"


class _Watcher(SlurmInfoWatcher):
    def is_done(self, job_id: str, mode: str = "standard") -> bool:
        """submitit takes every state that it does not know for an end, such as SUSPENDED."""
        return self.get_state(job_id, mode).startswith(ENDED)


class _SlurmJob(submitit.SlurmJob):
    watcher = _Watcher(delay_s=60)


class _Executor(submitit.SlurmExecutor):
    job_class = _SlurmJob


class _Requeued(submitit.helpers.Checkpointable):
    def __call__(self, job: Job, gpu: bool) -> str | None:
        """submitit requeues from inside its handler of SIGUSR2. We call that only once the run is saved."""
        warnings = []

        def stop_first(*warning: Any) -> None:
            warnings.append(warning)
            signal.raise_signal(signal.SIGTERM)

        requeue: Any = signal.signal(signal.SIGUSR2, stop_first)
        try:
            with raising_on_sigterm():
                return perform(job) if gpu else perform_without_gpu(job)
        except Terminated:
            while not warnings:  # Let Slurm requeue or kill it. To exit would count as a failure.
                with suppress(Terminated), raising_on_sigterm():
                    signal.pause()
            requeue(*warnings[0])
            raise


@contextmanager
def start(backend: Backend, jobs: list[Job], machine: Machine) -> Iterator[Submit]:
    submitted: list[submitit.Job] = []
    theirs = sbatch.checked(backend.slurm)
    has_gpus = _has_gpus(theirs.get("partition"))

    def submit(job: Job) -> Handle:
        gpu = wants_gpu(job, has_gpus)
        options = sbatch.for_job(job, gpu, theirs)
        executor = _Executor(job.log.parent, max_num_timeout=MOST_TIMEOUTS)
        executor.update_parameters(
            setup=options.pop("setup"),
            time=sbatch.minutes(options["time"]),  # By this, submitit tells a timeout from a preemption.
            # From 22.05, srun does not take this over from sbatch.
            srun_args=[f"--cpus-per-task={options['cpus_per_task']}"] if "cpus_per_task" in options else [],
            additional_parameters=options,
        )
        gpu = sbatch.asks_for_gpu(options) or wants_gpu(job, available=False)
        try:
            submitted.append(executor.submit(_Requeued(), job, gpu))
        except FailedJobError as error:
            raise ConfigError("slurm", f"{' '.join(str(error).split())}. Correct that option.") from None
        return submitted[-1]

    logging.getLogger("deepcurio").info(f"Slurm jobs: {len(jobs)}. Their output goes to {jobs[0].log.parent}")
    try:
        yield submit
    except BaseException:
        for each in submitted:
            each.cancel(check=False)
        raise


def _has_gpus(partition: str | None) -> bool:
    """Whether some node of this partition has one, or with none named, of the default partition."""
    command = ["sinfo", "--noheader", "--format=%P %G", *[f"--partition={partition}"] * bool(partition)]
    listing = subprocess.run(command, capture_output=True, text=True).stdout
    nodes = (line.partition(" ") for line in listing.splitlines())
    return any("gpu" in gres and (partition or name.endswith("*")) for name, _, gres in nodes)
