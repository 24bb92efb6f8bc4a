"""Turns a function that changes tensors in place into a recorded graph, and that into compiled kernels."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any

import torch
from torch import Tensor

from deepcurio.stacking import kernel_cache, promotion, rewrites, tuning
from deepcurio.stacking.cpu_kernels import Program, program_of

TESTED_TORCH = ("2.16",)
"""Those on which `pytest -m compiled` passes. On others, a run checks its own step."""


class CompilerUnavailable(RuntimeError):
    """The machine cannot build the compiled code."""


class Recording:
    """The operations of `function(state, args)`, which returns tensors by name. Call it with `args`."""

    def __init__(self, function: Callable[..., Any], state: list[Tensor], examples: Sequence[Tensor]) -> None:
        # It is experimental. Should it move, runs can still be eager.
        from torch.fx.experimental.proxy_tensor import make_fx

        self.state, self.examples = state, examples
        self.changed: list[int] = []

        def flat(*tensors: Tensor) -> list[Tensor]:
            versions = [tensor._version for tensor in tensors[: len(state)]]
            results = function(tensors[: len(state)], tensors[len(state) :])
            self.names = list(results)
            self.changed = [at for at, version in enumerate(versions) if tensors[at]._version != version]
            return list(results.values())

        self.module = make_fx(flat, tuning.REPLACEMENTS, tracing_mode="fake", _allow_non_fake_inputs=True)(
            *state, *examples
        )
        self.module.graph.eliminate_dead_code()
        promotion.spell_out_float64(self.module.graph)
        rewrites.merge_repeats(self.module.graph)
        self.module.recompile()

    def __call__(self, *args: Tensor) -> dict[str, Tensor]:
        return dict(zip(self.names, self.module.forward(*self.state, *args), strict=True))

    def compile(self, key: str | None = None) -> Callable[..., Any]:
        """The same function, fused. It uses up the recording, and replaces entries of `state` as it runs.

        A replaced tensor's memory may be used again. With a `key`, the result is kept for `compiled_before`.
        """
        state, graph = self.state, self.module.graph
        tuning.tune(graph, state[0].device)
        replaced = rewrites.return_new_state(graph, self.changed)
        numbers = rewrites.take_numbers_as_input(graph)
        fixed = [torch.tensor(numbers, dtype=torch.float64, device=state[0].device)]
        fixed += _take_tensors_as_inputs(self.module)
        used = rewrites.drop_unused_inputs(graph, len(state))
        self.module.recompile()
        self.module.meta["new_state"] = len(replaced)
        kernels = _inductor(self.module, [*compress(state, used), *self.examples, *fixed])
        wiring = used, fixed, replaced, self.names
        if key and isinstance(kernels, Program):
            kernel_cache.write(key, (tuple(kernels), wiring))
        return _wired(kernels, state, *wiring)


def compiled_before(key: str, state: list[Tensor]) -> Callable[..., Any] | None:
    """What `Recording.compile` made under this key, now for `state`."""
    fields, wiring = kernel_cache.read(key) or (None, ())
    return _wired(program, state, *wiring) if (program := Program.of(fields)) else None


def is_tested() -> bool:
    return ".".join(torch.__version__.split(".")[:2]) in TESTED_TORCH


def _wired(
    kernels: Program | Callable[..., Any],
    state: list[Tensor],
    used: list[bool],
    fixed: list[Tensor],
    replaced: list[int],
    names: list[str],
) -> Callable[..., Any]:
    call = kernels.load() if isinstance(kernels, Program) else kernels

    def run(*args: Tensor) -> dict[str, Tensor]:
        outputs = call(*compress(state, used), *args, *fixed)
        for at, tensor in zip(replaced, outputs, strict=False):
            state[at] = tensor
        return dict(zip(names, outputs[len(replaced) :], strict=True))

    return run


def _take_tensors_as_inputs(module: torch.fx.GraphModule) -> list[Tensor]:
    """Make the graph read its constant tensors from its last inputs, and return them."""
    graph, tensors = module.graph, list[Tensor]()
    for node in graph.find_nodes(op="get_attr"):
        if isinstance(tensor := getattr(module, node.target), Tensor):
            with graph.inserting_after(graph.find_nodes(op="placeholder")[-1]):
                node.replace_all_uses_with(graph.placeholder(f"constant{len(tensors)}"), propagate_meta=True)
            graph.erase_node(node)
            tensors.append(tensor.detach())
    for name, _ in [*module.named_buffers(remove_duplicate=False), *module.named_parameters()]:
        delattr(module, name)
    return tensors


def _inductor(module: torch.fx.GraphModule, examples: list[Any]) -> Program | Callable[..., Any]:
    try:
        if examples[0].is_cpu and not any(module.children()):  # Subgraphs are no straight-line code.
            return program_of(module, examples) or module.forward
        return _standalone(module, examples)
    except RuntimeError as error:
        from torch._inductor.exc import CppCompileError, InvalidCxxCompiler

        if isinstance(
            cause := getattr(error, "inner_exception", error), InvalidCxxCompiler | CppCompileError
        ):
            raise CompilerUnavailable(str(cause)) from error
        raise


def _standalone(module: torch.fx.GraphModule, examples: list[Any]) -> Callable[..., Any]:
    from torch._inductor import config, standalone_compile  # A slow import, which short runs are spared.

    options = {"config_patches": tuning.INDUCTOR}
    with config.patch(deterministic=True):  # Torch's tracer sets this flag, and leaves it set.
        return standalone_compile(module, examples, dynamic_shapes="from_example_inputs", options=options)
