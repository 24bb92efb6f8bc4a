"""The options of `sbatch` for a job: ours, unless the study's `slurm` says otherwise."""

import hashlib
import math
import re
from typing import Any

from deepcurio.errors import ConfigError
from deepcurio.studies.job import Job

MINUTES = 240
YEAR = 365 * 24 * 60
GPU_OPTIONS = {"gres", "gpus", "gpus_per_node", "gpus_per_socket", "gpus_per_task"}
RIVALS = {"mem": {"mem_per_cpu", "mem_per_gpu"}, "cpus_per_task": {"cpus_per_gpu"}, "gres": GPU_OPTIONS}
"""An option of ours, and those of the user's that take its place. sbatch would refuse the two together."""


def checked(slurm: dict[str, Any]) -> dict[str, Any]:
    """The study's options, with `_` for `-` in the keys, and `setup` as a list of lines."""
    options = {"time": MINUTES} | {key.replace("-", "_"): value for key, value in slurm.items()}
    minutes(options["time"])
    setup = options.pop("setup", None) or []
    setup = [setup] if isinstance(setup, str) else setup
    if not (isinstance(setup, list | tuple) and all(isinstance(line, str) for line in setup)):
        raise ConfigError("slurm.setup", "this is no shell command. Give one, or a list of them, in quotes.")
    for key, value in options.items():
        if isinstance(value, list | tuple | dict):
            raise ConfigError(f"slurm.{key}", "sbatch takes one value. Write it as on its command line.")
    return options | {"setup": list(setup)}


def for_job(job: Job, gpu: bool, theirs: dict[str, Any]) -> dict[str, Any]:
    """`theirs` are `checked`. One that is null or false is left out, and ours with it."""
    ours = {"dependency": "singleton", "requeue": True, "cpus_per_task": job.cores}
    ours |= {"mem": f"{1 + math.ceil(1.25 * job.memory / 2**30)}G", "gres": "gpu:1" if gpu else None}
    given = _given(theirs)
    ours = {key: value for key, value in ours.items() if not RIVALS.get(key, set()) & given.keys()}
    # Namesakes run one after another, so a study that is started twice trains no run twice at once.
    name = f"{given.get('job_name', 'deepcurio')}-{hashlib.sha256(bytes(job.path)).hexdigest()[:12]}"
    return _given(ours | theirs | {"job_name": name})


def asks_for_gpu(options: dict[str, Any]) -> bool:
    return any(key != "gres" or "gpu" in str(options[key]) for key in GPU_OPTIONS & _given(options).keys())


def minutes(limit: Any) -> int:
    """A time limit in any of Slurm's forms: M, M:S, H:M:S, D-H, D-H:M or D-H:M:S."""
    if str(limit).upper() in ("0", "INFINITE", "UNLIMITED"):
        return YEAR
    if not (match := re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", str(limit))):
        raise ConfigError("slurm.time", f"{limit!r} is no time limit. Give minutes, or 'D-HH:MM:SS'.")
    days, fields = match[1], [int(field) for field in match[2].split(":")]
    seconds = (3600, 60, 1) if days or len(fields) == 3 else (60, 1)
    return int(days or 0) * 1440 + math.ceil(sum(n * s for n, s in zip(fields, seconds, strict=False)) / 60)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None and value is not False}
