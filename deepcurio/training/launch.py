"""`deepcurio.train`: check everything, build everything, and only then touch the folder and run."""

import errno
import logging
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path

from deepcurio.agents.host_steps import HostSteps
from deepcurio.agents.machine import built_agents
from deepcurio.environments.domain import Domain
from deepcurio.environments.recorded import RecordedBatch
from deepcurio.environments.ruled import RuledBatch
from deepcurio.errors import ConfigError, DiskFull
from deepcurio.records.code import Code
from deepcurio.records.destination import (
    check_code,
    continued,
    default_folder,
    default_name,
    holds_run,
    set_aside,
)
from deepcurio.records.recorder import Recorder
from deepcurio.records.run_folder import RunFolder
from deepcurio.seeding import ONE_AT_A_TIME
from deepcurio.settings.config import AnyConfig, BaseConfig
from deepcurio.settings.config_file import (
    ConfigSource,
    load_for_training,
    overridden,
    settings_in,
)
from deepcurio.storage.checkpoints import Checkpoint, Checkpoints
from deepcurio.storage.locks import claiming
from deepcurio.storage.migration import get_former_release
from deepcurio.training.callback import Callback, tell
from deepcurio.training.evaluation import Evaluator
from deepcurio.training.loop import Loop
from deepcurio.training.progress import Progress
from deepcurio.training.stopping import Stop
from deepcurio.training.trained_run import TrainedRun, load_run
from deepcurio.training.training_state import TrainingState
from deepcurio.training.transfer import transfer

_LOG = logging.getLogger("deepcurio")
_MORE = "Raise `steps` to extend it, or train it again with --fresh."


def train(
    config: ConfigSource,
    out: str | PathLike[str] | None = None,
    overrides: Sequence[str] = (),
    progress: bool = True,
    *,
    fresh: bool = False,
    same_code: bool = False,
    callback: Callback | None = None,
) -> TrainedRun:
    """Train all seeds of a config: a path, a shipped name, a mapping or a typed config.

    The same call again resumes, unless the user's code has changed. A run whose code is in a script or a
    notebook resumes only from `out`. `same_code` says that the changes alter no result.
    `fresh` starts again, and keeps the old folder under another name. Raises `ConfigError`
    on bad input, before anything is written. Calls in several threads take turns.

    `callback(step, metrics)` is given each row of the log, as a table by seed. If it raises, the run is saved
    and stops, and the exception passes on.
    """
    started = time.perf_counter()
    stored = load_run(out) if out is not None and holds_run(Path(out)) and not fresh else None
    former_release = get_former_release(stored.info) if stored else None
    if former_release and isinstance(config, BaseConfig):
        config = config.model_dump(exclude_unset=True) | config.model_dump(include={"agent"})
    asked = load_for_training(overridden(settings_in(config), overrides), former_release)
    with ONE_AT_A_TIME:
        settings, domain = with_domain(asked)
        code = Code.of(settings, domain.spec, domain)
        code.check_imported()
        path = default_folder(default_name(asked), settings, code, same_code) if out is None else Path(out)
        Launch(settings, domain, code, path, progress, started, callback).run(fresh, same_code)
    return load_run(path)


def with_domain(config: AnyConfig) -> tuple[AnyConfig, Domain]:
    """The config with every `null` of `env` resolved, and its domain."""
    domain = Domain(config.env, copies=1 if config.agent == "tabular" else config.controller.part.copies)
    return config.model_copy(update={"env": domain.options}), domain


@dataclass
class Launch:
    config: AnyConfig
    domain: Domain
    code: Code
    path: Path
    progress: bool = False
    started: float = field(default_factory=time.perf_counter)
    callback: Callback | None = None

    def run(self, fresh: bool = False, same_code: bool = False) -> None:
        try:
            with ExitStack() as cleanup:
                if not holds_run(self.path) or fresh:
                    self._train(cleanup, None, fresh=fresh)
                    return
                cleanup.enter_context(claiming(self.path))
                self.config = continued(run := load_run(self.path), self.config)
                check_code(run, self.code, same_code)
                if run.has_done(self.config.steps):
                    _LOG.warning(f"{self.path} is already done, and is left as it is. {_MORE}")
                else:
                    self._train(cleanup, Checkpoints(self.path))
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise DiskFull(error.errno, error.strerror, str(self.path)) from error
            raise

    def _train(self, cleanup: ExitStack, saved: Checkpoints | None, fresh: bool = False) -> None:
        """`saved` are the checkpoints of the run that is resumed, if one is."""
        config, domain = self.config, self.domain
        ruled = RuledBatch(domain, config.seeds) if domain.rules else None
        # Worker processes start first, so that they inherit none of the agents' memory.
        envs = cleanup.enter_context(closing(ruled or RecordedBatch(domain, config.seeds)))
        evaluator = (
            cleanup.enter_context(closing(Evaluator(config, domain))) if config.evaluation.episodes else None
        )
        survey = domain.survey() if config.curiosity else None
        checkpoint = self._resumable(saved) if saved else None
        config, agents = cleanup.enter_context(
            built_agents(config, domain.task, "resumed run" if checkpoint else "new run", ruled)
        )
        steps = agents.on_device or HostSteps(agents, envs)
        folder = RunFolder(self.path, config, self.code, domain.facts, steps.place)
        store = saved or Checkpoints(self.path)
        state = TrainingState(config, agents, envs, steps, Recorder(config, domain, folder), store)
        if checkpoint:
            folder.reopen(checkpoint.facts["folder"])
            restored = state.restore(checkpoint)
            folder.rewind(state.step, checkpoint.facts["folder"], "restored" if restored else "restarted")
        else:
            if config.init_from:
                transfer(config.init_from, config, domain.task, agents)
            state.begin()
            if not saved:
                self._claim_new_folder(cleanup, fresh)
            folder.create()
        folder.update(startup_seconds=time.perf_counter() - self.started)
        bar = Progress(state.step, config.steps, len(config.seeds), self.progress)
        state.recorder.listeners.append(cleanup.enter_context(closing(bar)).show)
        with Stop() as stop, folder.tracking_status(lambda error: error is stop.asked):
            if self.callback:
                state.recorder.listeners.append(partial(tell, self.callback, folder, stop))
            Loop(config, state, evaluator, survey, stop).run()

    def _claim_new_folder(self, cleanup: ExitStack, fresh: bool) -> None:
        if fresh and holds_run(self.path):
            set_aside(self.path)
        cleanup.enter_context(claiming(self.path))
        if holds_run(self.path):
            raise ConfigError(
                "--out", f"another process has just begun a run in {self.path}. Run this again."
            )

    def _resumable(self, saved: Checkpoints) -> Checkpoint | None:
        checkpoint = saved.newest()
        if not checkpoint and load_run(self.path).info["steps"]:
            remedy = "Start again with --fresh; or name another folder, and this run's weights as init_from."
            raise ConfigError(str(self.path), f"this run has no whole checkpoint to go on from. {remedy}")
        return checkpoint
