"""Runs a function on the GPU as one launch, between one copy in and one copy out, without waiting for it."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import Tensor

WARM_UP_CALLS = 2
"""Calls before the capture. They load kernels and allocate workspaces, which a capture may not do."""


class GraphPool:
    """The capture stream and the memory pool that all graphs of one `SeedStack` share.

    Sharing is safe because the graphs replay on one stream, and keep only temporaries in the pool.
    """

    def __init__(self, device: torch.device) -> None:
        self.device, self.stream = device, torch.cuda.Stream(device)
        self.graphs: list[torch.cuda.CUDAGraph] = []
        """Kept even after a fallback, since torch frees a pool together with its last graph."""

    def warm_up(self, function: Callable[[], None]) -> None:
        with self._use_capture_stream():
            function()

    def capture(self, function: Callable[[], None]) -> Callable[[], None]:
        """Record the kernels of `function` without running them, and return a function that replays them."""
        try:
            self.graphs.append(self._record(function, self.graphs[-1].pool() if self.graphs else None))
        except Exception:
            # A failed capture leaves its pool unusable, and torch's generator in capture mode until another
            # capture completes. That one opens the pool for later graphs.
            self.graphs.append(self._record(lambda: torch.zeros(1, device=self.device), None))
            raise
        return self.graphs[-1].replay

    def _record(self, function: Callable[[], object], pool: Any) -> torch.cuda.CUDAGraph:
        graph, gc_was_enabled = torch.cuda.CUDAGraph(), gc.isenabled()
        gc.disable()  # Destroying an unreachable graph would invalidate the capture.
        try:
            # "thread_local" lets other threads of the process, such as a data loader's, keep using CUDA.
            with self._use_capture_stream(), torch.cuda.graph(graph, pool, self.stream, "thread_local"):
                function()
        finally:
            if gc_was_enabled:
                gc.enable()
        return graph

    @contextmanager
    def _use_capture_stream(self) -> Iterator[None]:
        caller_stream = torch.cuda.current_stream(self.device)
        self.stream.wait_stream(caller_stream)
        try:
            with torch.cuda.device(self.device), torch.cuda.stream(self.stream):
                yield
        finally:
            caller_stream.wait_stream(self.stream)


def create_graph_pool(device: torch.device) -> GraphPool | None:
    """None for a device without graphs."""
    return GraphPool(device) if device.type == "cuda" else None


class PackedBuffer:
    """Tensors shaped like `examples` in one byte buffer on `device`, so that a single copy moves them all."""

    def __init__(self, examples: Sequence[Tensor], device: torch.device) -> None:
        *offsets, size = accumulate((-(-x.nbytes // 16) * 16 for x in examples), initial=0)
        self.data = torch.zeros(size, dtype=torch.uint8, device=device)
        self.tensors = [
            self.data[offset : offset + x.nbytes].view(x.dtype).view(x.shape)
            for offset, x in zip(offsets, examples, strict=True)
        ]
        dtypes = [np.dtype(str(x.dtype).removeprefix("torch.")) for x in examples]
        self.layout = list(zip((x.shape for x in examples), dtypes, offsets, strict=True))

    def upload(self, arrays: Sequence[np.ndarray]) -> None:
        # Torch reuses pinned memory only after the copy from it has completed.
        staging = torch.empty(self.data.shape, dtype=torch.uint8, device="cpu", pin_memory=self.data.is_cuda)
        for view, array in zip(self._view_arrays(staging), arrays, strict=True):
            view[...] = array
        self.data.copy_(staging, non_blocking=True)

    def download(self) -> list[np.ndarray]:
        """The arrays are valid only after the stream has been synchronized."""
        return self._view_arrays(self.data.to("cpu", non_blocking=True, copy=True))

    def _view_arrays(self, host_data: Tensor) -> list[np.ndarray]:
        memory = host_data.numpy()
        return [np.ndarray(shape, dtype, memory, offset) for shape, dtype, offset in self.layout]


class GraphedFunction:
    """A function of tensors shaped like `examples`, which is replayed as a graph after `WARM_UP_CALLS` calls.

    `function` returns tensors by name, and may replace entries of `state`. Those are copied back into the
    original tensors, since a graph reads fixed addresses.
    """

    def __init__(
        self,
        function: Callable[..., dict[str, Tensor]],
        state: list[Tensor],
        examples: Sequence[Tensor],
        pool: GraphPool,
    ) -> None:
        self.function, self.state, self.pool, self.call_count = function, state, pool, 0
        self.inputs = PackedBuffer(examples, pool.device)
        self.replay: Callable[[], None] | None = None

    def call_on_arrays(self, *arrays: np.ndarray) -> dict[str, np.ndarray]:
        """The results are valid only after the stream has been synchronized."""
        if arrays:
            self.inputs.upload(arrays)
        self._launch()
        return dict(zip(self.output_names, self.outputs.download(), strict=True))

    def call_on_device(self) -> dict[str, Tensor]:
        """For a function without arguments. The results stay on the device."""
        self._launch()
        return {name: x.clone() for name, x in zip(self.output_names, self.outputs.tensors, strict=True)}

    def _launch(self) -> None:
        if self.call_count < WARM_UP_CALLS:
            self.pool.warm_up(self._run)
        else:
            if not self.replay:
                self.replay = self.pool.capture(self._run)
                self.outputs.data.fill_(255)  # NaN or -1, so that the self-check notices an unwritten output.
            self.replay()
        self.call_count += 1

    def _run(self) -> None:
        originals = list(self.state)
        try:
            results = self.function(*self.inputs.tensors)
            if not self.call_count:
                self.output_names = list(results)
                self.outputs = PackedBuffer(list(results.values()), self.pool.device)
            _copy_tensors(self.outputs.tensors, list(results.values()))
            _copy_tensors(originals, self.state)
        finally:
            self.state[:] = originals


def _copy_tensors(targets: Sequence[Tensor], sources: Sequence[Tensor]) -> None:
    """One kernel for each dtype, where a loop would launch one for each tensor."""
    pairs = [
        (target, source) for target, source in zip(targets, sources, strict=True) if target is not source
    ]
    for dtype in dict.fromkeys(target.dtype for target, _ in pairs):
        group = [(target, source.contiguous()) for target, source in pairs if target.dtype == dtype]
        torch._foreach_copy_([target for target, _ in group], [source for _, source in group])
