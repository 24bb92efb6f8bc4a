"""Ray: an instance of our own on this machine, or a cluster whose nodes share the study's folder."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from deepcurio.errors import ConfigError
from deepcurio.studies.backends import RETRIES, Backend, Handle, Submit, perform_without_gpu, wants_gpu
from deepcurio.studies.job import Job, perform
from deepcurio.studies.needs import Machine


@contextmanager
def start(backend: Backend, jobs: list[Job], machine: Machine) -> Iterator[Submit]:
    if not backend.address:
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Listen on the loopback alone.
    import ray

    workers = backend.worker_count(jobs, machine)
    if backend.address:
        try:
            ray.init(backend.address, logging_level=logging.ERROR)
        except (ConnectionError, ValueError) as error:
            raise ConfigError(
                "--address", f"no Ray answers at {backend.address}. See `ray status`."
            ) from error
    else:
        # Even with the dashboard and the usage statistics off, this server asks cloud providers who we are.
        with patch("ray._private.node.Node.start_api_server"):
            cores = workers * max(job.cores for job in jobs)
            resources: dict[str, Any] = {"num_cpus": cores, "num_gpus": machine.gpus}
            ray.init("local", **resources, object_store_memory=10**8, logging_level=logging.ERROR)
    cpus, gpus = (ray.cluster_resources().get(kind, 0) for kind in ("CPU", "GPU"))
    logging.getLogger("deepcurio").info(f"Ray cores: {cpus:g}. GPUs: {gpus:g}")
    # A process keeps the first GPU that it has used, so a job on one gets a new process.
    on_gpu: Any = ray.remote(max_retries=RETRIES, max_calls=1)(perform)
    on_cpu: Any = ray.remote(max_retries=RETRIES, max_calls=0)(perform_without_gpu)

    def submit(job: Job) -> Handle:
        gpu = wants_gpu(job, gpus > 0)
        if backend.address:
            asks = {"num_cpus": job.cores, "num_gpus": float(gpu), "memory": job.memory}
        else:
            sharing = -(-workers // (machine.gpus or 1))
            asks = {"num_cpus": cores // workers, "num_gpus": gpu / sharing}
        return (on_gpu if gpu else on_cpu).options(**asks).remote(job).future()

    try:
        yield submit
    finally:
        ray.shutdown()
