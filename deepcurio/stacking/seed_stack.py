"""Many seeds of one ordinary module as a single computation. The seed axis exists only here."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import vmap

from deepcurio.draws import reset_call_indices
from deepcurio.networks.functional import call_with
from deepcurio.stacking import kernel_cache, rewrites
from deepcurio.stacking.cuda_graphs import GraphedFunction, create_graph_pool
from deepcurio.stacking.descriptions import Unknown, described, our_code
from deepcurio.stacking.graphs import Recording, compiled_before
from deepcurio.stacking.unstackable import check_plain_attributes, explaining, refusing_changed_attributes
from deepcurio.state import kinds_of, state_of

Execution = Literal["compiled", "traced", "eager"]


class SeedStack:
    """The states of `members`, stacked as `[seeds, ...]`, and a way to run single-seed code on them."""

    def __init__(self, members: Sequence[nn.Module], device: str = "cpu", rings: bool = True) -> None:
        check_plain_attributes(members)
        self.template, self.device, self.kinds = members[0], torch.device(device), kinds_of(members[0])
        reset_call_indices(self.template)
        states = [state_of(member) for member in members]
        self.names = [name for name, kind in self.kinds.items() if rings or kind != "ring"]
        self.tensors = [self._stacked(name, [state[name] for state in states]) for name in self.names]
        self.names_beside: list[str] = []
        self.description: str | None = None
        self.on_gpu = self.device.type == "cuda"
        self.graph_pool = create_graph_pool(self.device)

    @property
    def state(self) -> dict[str, Tensor]:
        return dict(zip(self.names, self.tensors, strict=False))

    @property
    def beside(self) -> dict[str, Tensor]:
        """Tensors that belong to no seed. They follow the seeds' own in `tensors`."""
        return self._beside(self.tensors)

    def put_beside(self, tensors: dict[str, Tensor]) -> None:
        self.names_beside = list(tensors)
        self.tensors[len(self.names) :] = [tensor.to(self.device) for tensor in tensors.values()]

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        """`function(member, *args)` for every seed. Arguments and results begin with `[seeds]`."""
        return self._mapped(function, self.tensors, args)

    def prepare(self, function: Callable[..., Any], examples: Sequence[Tensor], how: Execution) -> Callable:
        """A faster `call` for tensors shaped like `examples`, of a function that returns tensors by name.

        Tracing records the tensor operations once, on stand-ins, so that neither `vmap` nor the modules'
        Python runs again. Compiling fuses that record into kernels.
        """
        return self._prepared(partial(self._mapped, function), examples, how, function)

    def on_arrays(self, method: Callable, examples: Sequence[Tensor], how: Execution) -> Callable[..., Any]:
        """`prepare`, with NumPy arrays in and out. The results must be `awaited`."""
        function = self.prepare(method, examples, how)
        if self.graph_pool and how != "eager":
            return GraphedFunction(function, self.tensors, examples, self.graph_pool).call_on_arrays
        inputs = [example.cpu() for example in examples]
        slots = [tensor.numpy() for tensor in inputs]

        def call(*arrays: np.ndarray) -> dict[str, np.ndarray]:
            for slot, array in zip(slots, arrays, strict=True):
                slot[...] = array
            results = function(*(tensor.to(self.device) for tensor in inputs) if self.on_gpu else inputs)
            # Copies, since a result may be a view of the state or of a slot.
            return {name: tensor.numpy(force=self.on_gpu).copy() for name, tensor in results.items()}

        return call

    def wrap_in_graph(self, function: Callable[[], Any], how: Execution) -> Callable[[], Any]:
        """On a GPU, make a prepared `function` without arguments one launch. Results stay on the device."""
        if self.graph_pool and how != "eager":
            return GraphedFunction(function, self.tensors, [], self.graph_pool).call_on_device
        return function

    def awaited(self, results: Any) -> Any:
        if self.on_gpu:
            torch.cuda.current_stream(self.device).synchronize()
        return results

    def prepare_with_beside(self, function: Callable[..., Any], how: Execution) -> Callable:
        """The same for `function(call, beside)`, which may `call` the seeds and change `beside`."""

        def whole(state: Sequence[Tensor], _: Sequence[Tensor]) -> Any:
            return function(lambda each, *args: self._mapped(each, state, args), self._beside(state))

        return self._prepared(whole, [], how, function)

    def remember(self, facts: object) -> None:
        """Let later processes use the kernels that are compiled from now on, without tracing.

        `facts` must cover whatever the functions read besides the members and their arguments. It has no
        effect where any of that involves code that is not ours.
        """
        self.description = None
        if self.device.type == "cpu":
            with suppress(Unknown):
                state = [*self.template.parameters(), *self.template.buffers()]
                self.description = our_code() + described([self.template, facts], state)

    def writes(self) -> dict[str, int]:
        """How often each tensor of the state has been changed in place."""
        return {name: tensor._version for name, tensor in self.state.items()}

    def _prepared(
        self, function: Callable, examples: Sequence[Tensor], how: Execution, given: Callable
    ) -> Callable:
        """`function` is the `given` one, made to take the state and the arguments."""
        if how == "eager":
            return lambda *args: function(self.tensors, args)
        key = self._key(given, examples) if how == "compiled" else None
        if key and (compiled := compiled_before(key, self.tensors)):
            return compiled
        with refusing_changed_attributes(self.template):
            recording = Recording(function, self.tensors, examples)
        if how == "compiled":
            return recording.compile(key)
        rewrites.replace_views_with_reshapes(recording.module)
        return recording

    def _key(self, function: Callable, examples: Sequence[Tensor]) -> str | None:
        if self.description:
            layouts = [(x.shape, x.stride(), x.dtype) for x in (*self.tensors, *examples)]
            with suppress(Unknown):
                return kernel_cache.key(
                    self.description, described(function), self.names, self.names_beside, layouts
                )
        return None

    def _beside(self, state: Sequence[Tensor]) -> dict[str, Tensor]:
        return dict(zip(self.names_beside, state[len(self.names) :], strict=True))

    def _stacked(self, name: str, tensors: list[Tensor]) -> Tensor:
        """A ring starts as zeros. NumPy's take no memory until they are written."""
        if self.kinds[name] != "ring":
            return torch.stack(tensors).to(self.device)
        shape, dtype = (len(tensors), *tensors[0].shape), tensors[0].dtype
        if self.device.type != "cpu":
            return torch.zeros(shape, dtype=dtype, device=self.device)
        return torch.from_numpy(np.zeros(shape, torch.empty(0, dtype=dtype).numpy().dtype))

    def _mapped(self, function: Callable[..., Any], state: Sequence[Tensor], args: Sequence[Any]) -> Any:
        def one_seed(state: Sequence[Tensor], args: Sequence[Any]) -> Any:
            result = call_with(self.template, dict(zip(self.names, state, strict=True)), function, *args)
            reset_call_indices(self.template)
            return {} if result is None else result

        # The device is the default, so that a part can write `torch.arange(n)` and know nothing of devices.
        with explaining(), self.device:
            return vmap(one_seed)(state[: len(self.names)], args)
