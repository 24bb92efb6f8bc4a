"""One run of a study, as every back end performs it."""

import gc
import os
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from deepcurio.analysis.run import load_run
from deepcurio.errors import ConfigError, DiskFull
from deepcurio.storage.locks import claiming

HANDOVER_SECONDS = 120
"""How long to wait for a worker of a killed study to save the run and leave."""


@dataclass(frozen=True)
class Job:
    path: Path
    config: dict[str, Any]
    cores: int
    gpu: bool
    memory: int
    home: Path
    """The user's working folder, from which a config's paths and imports are read."""
    log: Path
    code: bytes
    """The `Code` with which the study was planned. It is unpickled only once `home` can be imported from."""

    def done(self) -> bool:
        return (self.path / "config.yaml").exists() and load_run(self.path).has_done(self.config["steps"])

    def steps(self) -> int:
        """The steps that it has taken, over all its seeds."""
        taken = load_run(self.path).info["steps"] if (self.path / "config.yaml").exists() else 0
        return min(taken, self.config["steps"]) * len(self.config["seeds"])


def perform(job: Job) -> str | None:
    """Train or resume the job's run, and return why it failed, if it did. Repeating it does no harm."""
    from deepcurio.settings.config_file import load_config
    from deepcurio.studies.worker_code import check_planned, install_code
    from deepcurio.training.launch import Launch, with_domain

    os.chdir(job.home)
    if str(job.home) not in sys.path:
        sys.path.append(str(job.home))
    try:
        if job.path.exists():
            with claiming(job.path, HANDOVER_SECONDS):
                pass
        if not job.done():
            code = install_code(job.code)
            config, domain = with_domain(load_config(job.config))
            check_planned(code)
            Launch(config, domain, code, job.path).run()
    except (ConfigError, DiskFull) as error:
        return str(error)
    except Exception as error:
        job.log.write_text(traceback.format_exc(), encoding="utf-8")
        return repr(error)
    finally:
        gc.collect()  # The worker's next job needs the memory.
    return None
