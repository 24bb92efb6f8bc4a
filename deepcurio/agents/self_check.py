"""Compares compiled or captured functions with their eager versions, on trial steps that are then undone."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from deepcurio.stacking.cuda_graphs import WARM_UP_CALLS
from deepcurio.stacking.graphs import is_tested
from deepcurio.stacking.seed_stack import Execution, SeedStack

WARM_UP_STEPS, COMPARED_STEPS = 10, 6
"""Eager steps that fill the rings and the optimizers' moments, and steps that then run both ways."""
MAX_MISMATCHES = 2
"""An array may differ in this many steps: where two values nearly tie, rounding decides an argmax."""
TOLERANCE = {"float64": 1e-5, "float32": 5e-3, "bfloat16": 0.2}
"""The difference that rounding can cause, as a fraction of what a step changes."""
SNAPSHOT_COUNT = 3
"""Copies of the state that exist at once: before the trial, before a call, and after it."""

Functions = Mapping[str, Callable[..., Mapping[str, np.ndarray]]]
"""The functions of a step by name, in the order in which they are called. They take NumPy arrays."""
Arguments = Mapping[str, Sequence[np.ndarray]]
"""The arguments of one trial step, by function name. A function that is not listed takes none."""


class Mismatch(RuntimeError):
    """A compiled or captured function does not compute what the eager one does."""


def prepare_checked(
    stack: SeedStack,
    prepare: Callable[[Execution], Functions],
    execution: Execution,
    generate_steps: Callable[[bool], Iterator[Arguments]],
    precision: str,
    frames: int = 1,
) -> Functions:
    """Return `prepare(execution)` once it has passed a trial, which leaves the state as it was.

    CUDA graphs, and the kernels of an untested torch, are compared with eager execution. Other kernels only
    have to run. The argument of `generate_steps` says whether the observations must vary.
    """
    is_graphed = stack.graph_pool is not None and execution != "eager"
    if is_graphed or (execution == "compiled" and not is_tested()):
        eager_functions, functions = prepare("eager"), prepare(execution)
        state = _TrialState(stack, frames)
        _compare(state, functions, eager_functions, generate_steps(True), TOLERANCE[precision])
        return functions
    functions = prepare(execution)
    if execution == "compiled":
        run_trial_step(stack, functions, next(generate_steps(False)), frames)
    return functions


def run_trial_step(stack: SeedStack, functions: Functions, arguments: Arguments, frames: int = 1) -> None:
    """Call each function once, so that it raises if it cannot run. `frames` is the frame stack's depth."""
    with _TrialState(stack, frames).undo_changes():
        _run_step(stack, functions, arguments)


class _TrialState:
    """All of the state that trial steps can reach: of a ring, only the first rows."""

    def __init__(self, stack: SeedStack, frames: int) -> None:
        self.stack, self.row_count = stack, (WARM_UP_STEPS + COMPARED_STEPS + 1) * (1 + frames)

    def get_views(self) -> dict[str, Tensor]:
        return self.stack.beside | {
            name: tensor[:, :, : self.row_count] if self.stack.kinds[name] == "ring" else tensor
            for name, tensor in self.stack.state.items()
        }

    def take_snapshot(self) -> dict[str, Tensor]:
        return {name: view.clone() for name, view in self.get_views().items()}

    def restore(self, snapshot: dict[str, Tensor]) -> None:
        for name, view in self.get_views().items():
            view.copy_(snapshot[name])

    @contextmanager
    def undo_changes(self) -> Iterator[None]:
        """Compiled code replaces tensors, and faulty code may replace them with anything."""
        tensors, snapshot = list(self.stack.tensors), self.take_snapshot()
        try:
            yield
        finally:
            self.stack.tensors[:] = tensors
            self.restore(snapshot)


def _compare(
    state: _TrialState,
    functions: Functions,
    eager_functions: Functions,
    steps: Iterator[Arguments],
    tolerance: float,
) -> None:
    """Raise `Mismatch` unless both return the same results and leave the same state.

    Graphs are captured first, so the compared calls are replays of the graphs that training will use. Each
    pair of calls starts from the same state, so that rounding errors do not accumulate.
    """
    mismatches = Counter[tuple[str, str]]()
    with state.undo_changes():
        for arguments in islice(steps, WARM_UP_CALLS + 1):
            _run_step(state.stack, functions, arguments)
    with state.undo_changes():
        for arguments in islice(steps, WARM_UP_STEPS):
            _run_step(state.stack, eager_functions, arguments)
        for arguments in islice(steps, COMPARED_STEPS):
            for name, function in functions.items():
                args = arguments.get(name, ())
                keys = _find_mismatches(state, function, eager_functions[name], args, tolerance)
                mismatches.update((name, key) for key in keys)
    for (name, key), count in mismatches.most_common(1):
        if count > MAX_MISMATCHES:
            raise Mismatch(f"`{name}` and its eager version differ in {key}")


def _run_step(stack: SeedStack, functions: Functions, arguments: Arguments) -> None:
    stack.awaited([function(*arguments.get(name, ())) for name, function in functions.items()])


def _find_mismatches(
    state: _TrialState, function: Callable, eager_function: Callable, args: Sequence, tolerance: float
) -> list[str]:
    """The results and state entries that differ. The state is left as `eager_function` leaves it."""

    def get_results(callee: Callable) -> dict[str, Tensor]:
        results = state.stack.awaited(callee(*args))
        return {f"the result {name}": torch.from_numpy(np.array(x)) for name, x in results.items()}

    initial = state.take_snapshot()
    actual = get_results(function) | state.take_snapshot()
    state.restore(initial)
    expected = get_results(eager_function) | state.get_views()
    return [key for key, x in expected.items() if _differs(actual[key], x, initial.get(key), tolerance)]


def _differs(actual: Tensor, expected: Tensor, initial: Tensor | None, tolerance: float) -> bool:
    if torch.equal(actual, expected):
        return False
    if not expected.is_floating_point():
        change_count = expected.numel() if initial is None else (expected != initial).sum()
        return bool((actual != expected).sum() > tolerance * change_count)
    if not torch.equal(actual.isfinite(), expected.isfinite()):
        return True

    def compute_norm(x: Tensor) -> float:
        return torch.linalg.vector_norm(x.nan_to_num(0, 0, 0), dtype=torch.float64).item()

    change = compute_norm(expected if initial is None else expected - initial.nan_to_num(0, 0, 0))
    rounding = 100 * torch.finfo(expected.dtype).eps * (compute_norm(expected) + 0.1)
    return compute_norm(actual - expected) > tolerance * change + rounding
