"""The training loop, the same for every kind of agent, on the host and on the device."""

from dataclasses import dataclass

import numpy as np

from deepcurio.agents.interface import Arrays, Turn
from deepcurio.environments.wrapper_statistics import of_seed
from deepcurio.schedule import Every
from deepcurio.settings.config import AnyConfig
from deepcurio.training.evaluation import Evaluator
from deepcurio.training.stopping import Stop
from deepcurio.training.training_state import TrainingState


@dataclass
class Loop:
    config: AnyConfig
    state: TrainingState
    evaluator: Evaluator | None
    survey: list[np.ndarray] | None
    stop: Stop

    def run(self) -> None:
        state, unlogged = self.state, None
        self._do_what_is_due()
        while not self._over():
            state.steps.start(state.step, self._ticks_until_due(), lambda: self.stop.asked)
            if unlogged:
                state.record(unlogged)
                self._write_if(self._is_due(self.config.log.every))
            stretch = state.steps.finish()
            state.step = int(stretch.steps[-1])
            # A GPU goes on while the host logs, unless the host needs the agents as they are now.
            unlogged = stretch if state.steps.overlaps and not self._needs_the_agents() else None
            if not unlogged:
                state.record(stretch)
                self._do_what_is_due()

    def _ticks_until_due(self) -> int:
        step, periods = self.state.step, (*self._periods_of_the_agents(), self.config.log.every)
        due = min(self.config.steps, *((step // period + 1) * period for period in periods))
        return -(-(due - step) // self.state.envs.shape[1])

    def _periods_of_the_agents(self) -> tuple[int, ...]:
        return self.config.checkpoint_every, self.config.evaluation.every, self.config.log.inspect_every

    def _needs_the_agents(self) -> bool:
        return bool(self.stop.asked) or self._over() or any(map(self._is_due, self._periods_of_the_agents()))

    def _is_due(self, period: int) -> bool:
        return bool(Every(period).times(self.state.step - self.state.envs.shape[1], self.state.step))

    def _do_what_is_due(self) -> None:
        """The checkpoint comes first, so that a longer run from it is the run that never stopped."""
        config, agents, recorder, step = self.config, self.state.agents, self.state.recorder, self.state.step
        over = self._over()
        self._stop_if_asked()
        if over or not step or self._is_due(config.checkpoint_every):
            self.state.save()
        if not step:
            return
        if self.evaluator and (over or self._is_due(config.evaluation.every)):
            statistics = self.state.envs.statistics()
            recorder.add_evaluation(*self.evaluator.run(self._greedy, agents.carry_size, step, statistics))
        if over or self._is_due(config.log.inspect_every):
            errors = self._surveyed_errors(self.survey) if self.survey else {}
            recorder.add_inspection(errors | agents.dead_units(), agents.imagined_frames())
        self._write_if(self._over() or self._is_due(config.log.every))

    def _write_if(self, due: bool) -> None:
        if due:
            self.state.recorder.write(self.state.agents.scheduled(self.state.step))

    def _surveyed_errors(self, survey: list[np.ndarray]) -> Arrays:
        """If wrappers have learned, each seed must meet the survey through its own."""
        agents, envs = self.state.agents, self.state.envs
        if not (statistics := envs.statistics()):
            return agents.surveyed_errors(survey)
        surveys = (envs.domain.survey(of_seed(statistics, seed)) or survey for seed in self.config.seeds)
        errors = [agents.surveyed_errors(each) for each in surveys]
        return {name: np.array([each[name][at] for at, each in enumerate(errors)]) for name in errors[0]}

    def _over(self) -> bool:
        return self.state.step >= self.config.steps or self.state.recorder.folder.all_failed

    def _greedy(self, turn: Turn) -> tuple[np.ndarray, np.ndarray]:
        self._stop_if_asked()  # An evaluation can be long, and has changed nothing so far.
        return self.state.agents.greedy(turn)

    def _stop_if_asked(self) -> None:
        if self.stop.asked:
            self.state.save()
            raise self.stop.asked
