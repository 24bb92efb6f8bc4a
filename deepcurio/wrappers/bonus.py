"""What the three wrappers share: they tell it of resets and steps, and it returns what to pay."""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from deepcurio.agents.machine import checked_device
from deepcurio.agents.part_checks import has_users_code, watching
from deepcurio.agents.unused_options import refuse_unused_in_terms
from deepcurio.errors import ConfigError
from deepcurio.networks.hash_table import Fullness
from deepcurio.observations import all_finite, non_finite_parts
from deepcurio.options import validated
from deepcurio.rewards.per_copy import load_shared, per_copy_names
from deepcurio.stacking.unstackable import check_repeatable
from deepcurio.wrappers.conversion import Conversion, Steps
from deepcurio.wrappers.options import WrapperOptions, binding_settings, check_same_settings, wrapper_terms
from deepcurio.wrappers.reward import BONUS, WrapperReward
from deepcurio.wrappers.runner import Runner, neutral

TERMS, WAITING, UNTRAINED = "terms", "waiting.", "untrained"
"""State keys other than the reward's tensors. `UNTRAINED` is present until the first unfrozen step."""


class Bonus:
    """`obs` has each copy's present frame, and `going` says whose episodes are under way."""

    def __init__(
        self,
        observations: spaces.Space,
        actions: spaces.Space,
        copies: int,
        episode_limit: int | None,
        terms: Any,
        options: dict[str, Any],
    ) -> None:
        self.arguments = observations, actions, copies, episode_limit, terms, options
        self.options = validated(WrapperOptions, options)
        compute = torch.bfloat16 if self.options.precision == "bfloat16" else None
        self.conversion = Conversion(observations, actions, copies, compute, episode_limit)
        self.terms = wrapper_terms(terms, bool(self.options.batch_size))
        self.frozen, self.is_untrained = False, True
        self.build = partial(WrapperReward, self.terms, seed=self.options.seed)
        with neutral():
            self.per_copy = per_copy_names(self.build, task := self.conversion.task)
            self._start(reward := self.build(task))
            refuse_unused_in_terms(reward.curiosity)
            if has_users_code(reward):
                self._check_users_code()
        self.fullness = Fullness(reward.curiosity.tables)
        self.non_finite_parts = non_finite_parts(task.observations)
        self.obs, self.going = self.conversion.blank(copies).obs, np.zeros(copies, bool)
        self.waiting, self.waited = [self.conversion.blank(0)], 0

    def reset(self, frames: np.ndarray, which: Any = True) -> None:
        """These copies begin episodes. `frames` are those of all copies, and become ours."""
        if np.count_nonzero(cut := self.going & which):
            self.runner.begin(np.flatnonzero(cut))
        self.obs, self.going = frames, self.going | which

    def step(
        self, action: Any, reward: Any, frames: np.ndarray, terminated: Any, truncated: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """What to pay, and the bonus in that. A copy whose episode is not under way takes no part."""
        copies = len(self.going)
        reward = np.array(reward, np.float64, ndmin=1)
        terminated, truncated = np.array(terminated, bool, ndmin=1), np.array(truncated, bool, ndmin=1)
        steps = Steps(self.obs, self.conversion.actions(action), reward, frames, terminated, truncated)
        if (count := np.count_nonzero(self.going)) == copies:
            bonus = self._observe(steps, None)
        else:
            bonus, rows = np.zeros(copies), np.flatnonzero(self.going)
            if count:
                bonus[rows] = self._observe(Steps(*(field[rows] for field in steps)), rows)
        self.obs = frames
        if np.count_nonzero(terminated) or np.count_nonzero(truncated):
            self.going = self.going & ~(terminated | truncated)
        return self.options.domain_weight * reward + bonus, bonus

    def abort_episode(self, env_index: int) -> None:
        """End this environment's episode without a last transition. It is inactive until `reset`."""
        self.runner.begin(np.array([env_index]))
        self.going[env_index] = False

    def check_fewer_copies(self) -> None:
        """Refuse a part of the user's that cannot take a step of only some copies."""
        if len(self.going) > 1 and has_users_code(self.runner.stack.template):
            with neutral():
                trial = self._trial()
            try:
                trial.observe(self.conversion.blank(1), np.zeros(1, np.int64))
            except RuntimeError as error:
                cause = f"a part fails on a step of only the copies that do not reset ({error})."
                remedy = "Outside `__init__`, count them with len(step.reward); or use the mode SAME_STEP."
                raise ConfigError("curiosity", f"{cause} {remedy}") from error

    def state_dict(self) -> dict[str, Tensor]:
        state = {name: tensor[0].to("cpu", copy=True) for name, tensor in self.runner.stack.state.items()}
        waiting = {WAITING + name: torch.from_numpy(x) for name, x in self._waiting()._asdict().items()}
        settings = json.dumps(binding_settings(self.terms)).encode()
        untrained = {UNTRAINED: torch.tensor(True)} if self.is_untrained else {}
        return state | waiting | untrained | {TERMS: torch.tensor(list(settings), dtype=torch.uint8)}

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        """Load `state`, except its episodic memory, which describes other environments' episodes."""
        stack = self.runner.stack
        episodic_state = {name: x for name, x in stack.state.items() if stack.kinds[name] == "episodic"}
        # Substituting before validation lets the saved episodic memory have any size.
        self._restore_state({**state, **{name: tensor[0] for name, tensor in episodic_state.items()}})
        # A user's module may keep episodic memory that `state_kinds` does not declare.
        self.runner.begin(np.arange(len(self.going)))
        with neutral():
            for name, tensor in episodic_state.items():
                self.runner.stack.state[name].copy_(tensor)

    def __reduce__(self) -> tuple:
        """Prepared code holds this object's tensors, so a copy must prepare its own."""
        return Bonus, self.arguments, (self.state_dict(), self.obs, self.going, self.frozen)

    def __setstate__(self, state: tuple) -> None:
        saved, self.obs, self.going, self.frozen = state
        self._restore_state(saved)

    def _restore_state(self, state: Mapping[str, Tensor]) -> None:
        if TERMS not in state:
            raise ConfigError("state", "no wrapper saved this. Give what `save` or `state_dict` made.")
        check_same_settings(json.loads(bytes(state[TERMS].tolist())), binding_settings(self.terms))
        tensors = {name: x for name, x in state.items() if not name.startswith((TERMS, WAITING, UNTRAINED))}
        with neutral():
            try:
                load_shared(reward := self.build(self.conversion.task), tensors, self.per_copy)
            except RuntimeError as error:
                remedy = "Use the spaces, and any schedule of a weight, that it was saved with."
                raise ConfigError("state", f"its arrays do not fit this wrapper. {remedy}") from error
            self._start(reward)
        waiting = Steps(*(state[WAITING + name].numpy(force=True).copy() for name in Steps._fields))
        self.waiting, self.waited = [waiting], len(waiting.reward)
        self.is_untrained = UNTRAINED in state

    def _start(self, reward: WrapperReward) -> None:
        device = checked_device(self.options.device)
        self.runner = Runner(reward, self.conversion, self.per_copy, device, self.options.execution)

    def _trial(self) -> Runner:
        return Runner(self.build(self.conversion.task), self.conversion, self.per_copy, "cpu", "eager")

    def _check_users_code(self) -> None:
        """Refuse what would run without an error, and not do what it says."""
        task = self.conversion.task
        check_repeatable(self.build(task), self.build(task))
        trial, steps = self._trial(), self.conversion.blank(task.copies)
        with watching(trial.stack):
            trial.observe(steps)
            trial.learn(steps)

    def _observe(self, steps: Steps, copies: np.ndarray | None) -> np.ndarray:
        finite = all_finite(steps.reward) and all_finite(steps.action)
        if not finite or self.non_finite_parts(steps.next_obs):
            cause = "an observation, action or reward is not finite, and would spoil the predictors."
            raise ConfigError("env", f"{cause} Mend the environment or the policy.")
        if self.frozen and self.is_untrained:
            self._validate_nothing_to_learn()
        results = self.runner.observe(steps, copies, self.frozen)
        self.is_untrained &= self.frozen
        self.fullness.check(results)
        if not all_finite(bonus := results[BONUS][0].astype(np.float64)):
            raise FloatingPointError("The bonus is not finite. Lower the predictor's learning_rate.")
        if self.options.batch_size and not self.frozen:
            self._learn_when_due(steps, self.options.batch_size)
        return bonus

    def _validate_nothing_to_learn(self) -> None:
        if any(term.scale != "none" or term.predictor.name != "none" for term in self.terms):
            cause = "the wrapper is frozen but untrained, so its predictors and reward scale are unfitted."
            raise ConfigError("freeze", f"{cause} Load a trained state, or call freeze(False) and train it.")

    def _learn_when_due(self, steps: Steps, size: int) -> None:
        self.waiting.append(steps)
        self.waited += len(steps.reward)
        while self.waited >= size:
            waiting = self._waiting()
            self.runner.learn(Steps(*(field[:size] for field in waiting)))
            self.waiting, self.waited = [Steps(*(field[size:] for field in waiting))], self.waited - size

    def _waiting(self) -> Steps:
        return Steps(*map(np.concatenate, zip(*self.waiting, strict=True)))
