"""How a graph is best given to the compiler: its settings, and the forms in which products are quickest."""

from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph

from deepcurio.stacking import pieces, products, rewrites

# Shapes never change. The low threshold stops each reader of replay from redoing its index arithmetic.
# Without `deterministic`, a GPU's order of summation is chosen by timing, and differs between processes.
INDUCTOR = {"size_asserts": False, "realize_opcount_threshold": 12, "deterministic": True}
# Tuning a GPU's kernels in advance feeds them random numbers, and our draws are indices once scaled.
INDUCTOR["triton.autotune_at_compile_time"] = False
# Precompiled headers would come from Inductor's default directory. `cpu_kernels.py` redirects its own.
INDUCTOR["cpp_cache_precompile_headers"] = False
# Only AVX-512 has quick partial loads. Elsewhere a row of a few numbers is better done one by one.
INDUCTOR["cpp.enable_loop_tail_vec"] = torch.backends.cpu.get_cpu_capability() == "AVX512"


def set_determinism(enabled: bool, warn_only: bool = False) -> None:
    """Torch's public setters import its compiler, which takes seconds."""
    torch._C._set_deterministic_algorithms(enabled, warn_only=warn_only)


def tune(graph: Graph, device: torch.device) -> None:
    """Rewrite a recorded graph for the compiler."""
    if device.type == "cpu":
        products.thin_products_as_sums(graph)
        products.short_running_sums_as_sums(graph)
        pieces.update_in_pieces(graph)
        rewrites.store_gathers(graph)
        rewrites.store_before_broadcast(graph)


def quick_algebra() -> AbstractContextManager:
    """Spares SymPy the indices that are plain sums. Inductor spends a fifth of its time on them."""
    from unittest import mock

    import sympy  # type: ignore[import-untyped]

    def simplify(index: Any, *args: Any, thorough: Any = sympy.simplify, **kwargs: Any) -> Any:
        terms = sympy.Add.make_args(index) if isinstance(index, sympy.Expr) else ()
        linear = terms and all(term.as_coeff_Mul()[1].is_Atom for term in terms)
        return index if linear else thorough(index, *args, **kwargs)

    return mock.patch.object(sympy, "simplify", simplify)


def _product(a: Tensor, b: Tensor) -> Any:
    """Two forms of a batched product take five to ten times as long as they need.

    One is the gradient of a layer with few inputs. The other has one seed, and copies a transposed operand.
    """
    if a.is_cpu and b.shape[2] < 16 <= a.shape[1] and a.stride(1) == 1:
        return (b.mT @ a.mT).mT.contiguous()
    return (a[0] @ b[0])[None] if len(a) == 1 else NotImplemented


REPLACEMENTS: Any = {torch.ops.aten.bmm.default: _product}
"""What is recorded in place of an operation."""
