"""Runs a `WrapperReward` on NumPy arrays, as fast as it can, inside a process that is the user's."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial

import numpy as np
import torch

from deepcurio.agents.fallback import prepare_with_fallback
from deepcurio.agents.interface import Arrays
from deepcurio.agents.machine import flushes_denormals, while_preparing
from deepcurio.agents.self_check import Arguments, Functions, prepare_checked, run_trial_step
from deepcurio.agents.synthetic_steps import synthetic_steps
from deepcurio.stacking.precision import (
    is_cpu_precision_reduced,
    select_cpu_matmul_precision,
    use_full_float32,
)
from deepcurio.stacking.seed_stack import Execution, SeedStack
from deepcurio.transition import Task
from deepcurio.wrappers.conversion import Conversion, Steps
from deepcurio.wrappers.reward import WrapperReward, on_some_copies, without_learning


class Runner:
    """Each kind of call is prepared when it first occurs. `per_copy` names the copies' own state."""

    def __init__(
        self, reward: WrapperReward, conversion: Conversion, per_copy: list[str], device: str, how: Execution
    ) -> None:
        self.stack, self.conversion, self.per_copy = SeedStack([reward], device), conversion, per_copy
        self.how, self.device, self.terms = how, device, reward.curiosity.options
        # On vectors, more threads gain nothing, and on a busy machine they cost a hundredfold.
        self.threads = torch.get_num_threads() if conversion.task.has_picture else 1
        self.prepared: dict[object, Callable[..., Arrays]] = {}

    def observe(self, steps: Steps, copies: np.ndarray | None = None, frozen: bool = False) -> Arrays:
        """`steps` are those of the `copies`, or of all."""
        if (kind := (len(steps.reward), frozen)) not in self.prepared:
            method: Callable = WrapperReward.observe
            if frozen:
                method = partial(without_learning, method=method, per_copy=self.per_copy)
            self.prepared[kind] = self._prepare("observe", method, len(steps.reward), some=copies is not None)
        return self.prepared[kind](*(steps if copies is None else (copies, *steps)))

    def learn(self, steps: Steps) -> None:
        if "learn" not in self.prepared:
            self.prepared["learn"] = self._prepare(
                "learn", WrapperReward.learn, len(steps.reward), some=False
            )
        self.prepared["learn"](*steps)

    def begin(self, copies: np.ndarray) -> None:
        if self.per_copy and len(copies):
            method = partial(on_some_copies, method=WrapperReward.begin, per_copy=self.per_copy)
            indices = torch.tensor(copies[None], device=self.device)
            self._call(lambda: self.stack.call(method, indices), "eager", "ieee")

    def _prepare(self, name: str, method: Callable, size: int, some: bool) -> Callable[..., Arrays]:
        """Of the steps that lack `some` copies, only the commonest is compiled: that which lacks one."""
        task, stack, copies = self.conversion.task, self.stack, [np.arange(size)] * some
        if some:
            method = partial(on_some_copies, method=method, per_copy=self.per_copy)
        blank = [*copies, *self.conversion.blank(size)]
        precision = "bfloat16" if task.compute else "float32"
        prepared: dict[str, Callable] = {}

        def prepare(execution: Execution) -> Functions:
            if execution == "compiled":
                stack.remember([task, self.terms])
            examples = [torch.tensor(x[None], device=self.device) for x in blank]
            return {name: stack.on_arrays(method, examples, execution)}

        def generate_steps(varied: bool) -> Iterator[Arguments]:
            return ({name: [*copies, *step]} for step in _trial_steps(self.conversion, size, varied))

        def prepare_and_check(execution: Execution) -> None:
            prepared.update(prepare_checked(stack, prepare, execution, generate_steps, precision))

        rare = some and size < task.copies - 1 and self.how == "compiled"
        with neutral(), while_preparing(self.device):
            torch.set_num_threads(self.threads)
            dry_run = partial(run_trial_step, stack, prepare("eager"), {name: blank})
            execution = prepare_with_fallback("traced" if rare else self.how, prepare_and_check, dry_run)
        self.how = self.how if rare else execution
        work = size * sum(weight.numel() for weight in stack.template.parameters())
        return partial(self._call, prepared[name], execution, select_cpu_matmul_precision(work))

    def _call(
        self, function: Callable[..., Arrays], how: Execution, cpu_matmul: str, *arrays: np.ndarray
    ) -> Arrays:
        """Torch's globals are ours for the length of the call."""
        threads, flushing = torch.get_num_threads(), flushes_denormals()
        if threads != self.threads:
            torch.set_num_threads(self.threads)
        torch.set_flush_denormal(True)  # Adam's moments underflow, and denormal arithmetic is slow.
        try:
            with self._select_precision_context(how, cpu_matmul):
                if how == "compiled" and not (
                    torch.is_inference_mode_enabled() or torch.is_autocast_enabled("cpu")
                ):
                    return self.stack.awaited(function(*arrays))
                with neutral():
                    return self.stack.awaited(function(*arrays))
        finally:
            torch.set_flush_denormal(flushing)
            if threads != self.threads:
                torch.set_num_threads(threads)

    def _select_precision_context(self, execution: Execution, cpu_matmul: str) -> AbstractContextManager:
        """Switching torch's settings takes as long as a small step, so it is skipped where possible."""
        if self.stack.on_gpu:  # A CUDA graph keeps the precision with which it was captured.
            return use_full_float32("cuda") if execution == "eager" else nullcontext()
        if cpu_matmul != "ieee" or is_cpu_precision_reduced():
            return use_full_float32("cpu", cpu_matmul)
        return nullcontext()


@contextmanager
def neutral() -> Iterator[None]:
    """Sets aside the modes in which a trainer may call its environment."""
    with ExitStack() as modes:
        modes.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        for mode in (torch.inference_mode(False), torch.autocast("cpu", enabled=False)):
            modes.enter_context(mode)
        if torch.get_default_device().type != "cpu":
            modes.enter_context(torch.device("cpu"))
        yield


def _trial_steps(conversion: Conversion, size: int, varied: bool) -> Iterator[Steps]:
    task, action = Task(conversion.task.observations, 0, size), conversion.blank(size).action
    for step in synthetic_steps(task, 1, varied):
        obs, reward, next_obs, terminated, truncated = (field[0] for field in step)
        yield Steps(obs, action, reward, next_obs, terminated, truncated)
