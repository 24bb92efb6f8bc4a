"""Inductor's code for a CPU, in a form that is called directly and that loads without the compiler."""

import ast
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest import mock

import torch
from torch import Tensor

from deepcurio.stacking import kernel_cache, tuning
from deepcurio.stacking.cache_directory import get_cache_directory, needs_quoting
from deepcurio.stacking.descriptions import sources
from deepcurio.stacking.hoisting import hoisted, names_in

_SETTINGS = {"fx_graph_cache": False, "alignment_asserts": False, "cpp_wrapper": False}
_MADE_BY = sources("stacking")
_INCLUDE = re.compile(r"^ *#include .*", re.MULTILINE)


class Program(NamedTuple):
    """Python that calls the kernels, and torch's own operations such as matrix products."""

    once: str
    """Makes the buffers that hold nothing between calls."""
    twice: str
    """Makes those for the new state, and defines `call`. One set is read while the other is written."""
    kernels: list[str]
    library: str
    """The file in the cache that holds all `kernels`."""
    constants: dict[str, Tensor]

    @classmethod
    def of(cls, fields: tuple | None) -> Program | None:
        """The program that an entry of the cache describes, if its library is still there."""
        program = cls(*fields) if fields else None
        return (
            program
            if program and (not program.kernels or kernel_cache.has_library(program.library))
            else None
        )

    def load(self) -> Callable[..., Any]:
        """A function of the graph's inputs. The state that it returns lasts until its call after the next."""
        os.environ["_TORCHINDUCTOR_PYOBJECT_TENSOR_DATA_PTR"] = str(
            torch._C._dynamo.guards._torchinductor_pyobject_tensor_data_ptr  # type: ignore[attr-defined]
        )
        shared = {name: _kernel(self.library, _symbol(at)) for at, name in enumerate(self.kernels)}
        shared |= self.constants | {"torch": torch, "extern_kernels": torch}
        exec(self.once, shared)
        halves = [shared, dict(shared)]
        for half in halves:  # From the text, since Python specialises a piece of code for one set of globals.
            exec(self.twice, half)
        calls = [half["call"] for half in halves]

        def call(*inputs: Tensor) -> Any:
            outputs = calls[0](*inputs)
            calls.reverse()
            return outputs

        return call


def program_of(module: torch.fx.GraphModule, examples: list[Tensor]) -> Program | None:
    """None for a graph without operations. `module.meta["new_state"]` counts its outputs that are state."""
    tensors = [*examples, *(node.meta.get("val") for node in module.graph.nodes)]
    layouts = [(x.shape, x.stride(), x.dtype) for x in tensors if isinstance(x, Tensor)]
    key = kernel_cache.key(module.code, module.meta["new_state"], layouts, tuning.INDUCTOR, _MADE_BY)
    if not (program := Program.of(kernel_cache.read(key))) and (program := _compiled(module, examples)):
        kernel_cache.write(key, tuple(program))
    return program


def _compiled(module: torch.fx.GraphModule, examples: list[Any]) -> Program | None:
    from torch._functorch import config as autograd
    from torch._inductor import config
    from torch._inductor.graph import GraphLowering

    generated = []

    def keep_code(graph: GraphLowering) -> Any:
        generated.append((graph.codegen()[0].value, graph.constants))
        return SimpleNamespace(call=list)  # Never called, but torch 2.11 insists on having one.

    with (
        mock.patch.object(GraphLowering, "compile_to_module", keep_code),
        autograd.patch(enable_autograd_cache=False),
        tuning.quick_algebra(),
        config.patch(deterministic=True),  # Torch's tracer sets this flag, and leaves it set.
    ):
        torch._inductor.compile(module, examples, tuning.INDUCTOR | _SETTINGS)
    return _program(*generated[0], module.meta["new_state"]) if generated else None


def _program(source: str, constants: dict[str, Tensor], new_state: int) -> Program:
    module, kernels, header = ast.parse(source), {}, []
    (call,) = (node for node in ast.walk(module) if isinstance(node, ast.FunctionDef) and node.name == "call")
    needed = names_in(call) - {"extern_kernels", *constants}
    for line in module.body:
        match line:
            case ast.Assign([ast.Name(name)], ast.Call(ast.Attribute(_, "cpp_pybinding"), args)):
                kernels[name] = tuple(map(ast.literal_eval, args))
            case ast.Assign([ast.Name(name)]) if name in needed:
                header.append(ast.unparse(line))
            case ast.Import(names) | ast.ImportFrom(_, names) if needed & {n.asname or n.name for n in names}:
                header.append(ast.unparse(line))
    once, twice = hoisted(call, new_state, constants)
    library = _library(list(kernels.values())) if kernels else ""
    return Program("\n".join([*header, once]), twice, list(kernels), library, dict(constants))


def _library(kernels: list[Any]) -> str:
    """Build all kernels, each with Inductor's binding, as one file. One by one, each would take a second."""
    from torch._inductor.codecache import CppPythonBindingsCodeCache as Bindings

    parts = []
    for at, (types, source) in enumerate(kernels):
        args = (f"parse_arg<{kind.replace('const ', '')}>(args, {n})" for n, kind in enumerate(types))
        binding = Bindings.suffix_template.format(
            entry_func=(symbol := _symbol(at)),
            arg_len=len(types),
            call_entry_func=Bindings.call_entry_function.replace("kernel", symbol).format(", ".join(args)),
            extra_parse_arg="",
        )
        parts.append(f"namespace n{at} {{{source.replace(' kernel(', f' {symbol}(')}{binding}}}")
    includes = dict.fromkeys(_INCLUDE.findall(text := "\n".join(parts)))
    # In its own cache, Inductor would load a damaged file. The comment keeps it from recalling a moved one.
    with kernel_cache.workshop() as private, _redirect_precompiled_headers():
        with mock.patch("torch._inductor.codecache.cache_dir", return_value=private):
            built = Bindings.load("\n".join([f"// {private}", *includes, _INCLUDE.sub("", text)]))
        return kernel_cache.keep_library(Path(built.__file__))


@contextmanager
def _redirect_precompiled_headers() -> Iterator[None]:
    """Inductor keeps them in its default directory, whoever owns that. They save seconds for each library."""
    from torch._inductor import codecache, config

    directory = get_cache_directory() / "inductor/precompiled_headers"
    paths: Any = {"_HEADER_DIR": str(directory), "_HEADER_LOCK_DIR": str(directory / "locks")}
    enabled = config.cpp_cache_precompile_headers and not needs_quoting(tempfile.gettempdir())
    with mock.patch.multiple(codecache, **paths), config.patch(cpp_cache_precompile_headers=enabled):
        yield


def _symbol(at: int) -> str:
    """Inductor expects a library to have one that is called just `kernel`."""
    return f"kernel{at or ''}"


def _kernel(library: str, symbol: str) -> Any:
    spec = spec_from_file_location(f"inductor_kernels.{symbol}", get_cache_directory() / library)
    assert spec
    return getattr(module_from_spec(spec), symbol)
