"""Everything that a run needs in order to go on, and its way into and out of a checkpoint."""

import logging
import time
from dataclasses import dataclass

from deepcurio.agents.interface import Agents, Steps, Stretch
from deepcurio.environments.recorded import RecordedBatch
from deepcurio.environments.ruled import RuledBatch
from deepcurio.environments.wrapper_statistics import FILE, saved_statistics
from deepcurio.records.recorder import Recorder
from deepcurio.settings.config import AnyConfig
from deepcurio.storage.checkpoints import Checkpoint, Checkpoints
from deepcurio.storage.files import save_arrays

_LOG = logging.getLogger("deepcurio")


@dataclass
class TrainingState:
    config: AnyConfig
    agents: Agents
    envs: RecordedBatch | RuledBatch
    steps: Steps
    recorder: Recorder
    store: Checkpoints
    step: int = 0

    def begin(self) -> None:
        """Start new episodes: at step 0, or where the old ones cannot be restored."""
        origin = self.config.init_from
        if origin and not self.step and set(origin.parts) != {"modules"}:  # Only they see no observation.
            self.envs.inherited = saved_statistics(origin.run)
        obs = self.envs.start()
        self.steps.begin(self.agents.begin(obs))
        self.recorder.begin(obs)

    def record(self, stretch: Stretch) -> None:
        self.agents.check(stretch.readings)
        self.recorder.add(stretch)

    def save(self) -> None:
        if self.step == self.store.step:
            return
        folder, started = self.recorder.folder, time.perf_counter()
        self.recorder.flush()
        of_agents = self.agents.state()
        folder.save_weights(of_agents["learned"])
        if statistics := self.envs.statistics():
            save_arrays(folder.path / FILE, statistics)
        sections = {
            "loop": {"actions": self.steps.actions},
            **{f"agents/{kind}": arrays for kind, arrays in of_agents.items()},
            "environments": self.envs.state(),
            "wrappers": statistics,
            "recorder": self.recorder.state(),
        }
        self.store.save(
            self.step, {"folder": folder.mark()}, sections, self.agents.rings() | self.envs.rings()
        )
        seconds = folder.info.get("checkpoint_seconds", 0) + time.perf_counter() - started
        folder.update(steps=self.step, checkpoint_step=self.step, checkpoint_seconds=seconds)

    def restore(self, checkpoint: Checkpoint) -> bool:
        """Returns whether the environments are back in mid-episode. It writes nothing."""
        self.step = checkpoint.facts["step"]
        _LOG.info(f"Resuming from step {self.step:,}.")
        self.agents.load({key.partition("/")[2]: x for key, x in checkpoint.section("agents").items()})
        self.envs.load(checkpoint.section("environments"))
        self.recorder.load(checkpoint.section("recorder"), self.step)
        checkpoint.fill(self.agents.rings() | self.envs.rings())
        if restored := self.envs.restore():
            self.steps.begin(checkpoint.section("loop")["actions"])
        else:
            _LOG.warning(
                f"Replaying the actions of {self.config.env.id} gave other observations or rewards, so new "
                "episodes start here. The run will differ from an uninterrupted one."
            )
            self.envs.inherited = checkpoint.section("wrappers")
            self.begin()
        return restored
