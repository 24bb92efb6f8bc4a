"""Matrix products with a thin side, written as sums. For a CPU.

A library's product has a fixed cost for each seed and copies its operands into blocks, which on a thin layer
is most of its time. A sum has neither, and fuses with the bias, the ReLU and their gradients.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.fx import Graph

from deepcurio.stacking.editing import LARGE, added_code, aten, store, stored, value

THIN = 7
"""The longest side that counts as thin. Inductor unrolls a sum of up to so many terms."""
LONG = 16
"""The shortest side that fills the processor's vectors."""


FEW_ROWS, FEW_ROWS_INNER = 8, 64
"""Acting on up to so many observations, a layer of at least so many inputs is quicker as sums too."""


def thin_products_as_sums(graph: Graph) -> None:
    products = [node for node in graph.nodes if node.target in (aten.bmm.default, aten.mm.default)]
    forms = {node: form for node in products if (form := _form(*map(value, node.args)))}
    store(graph, [node.args[0] for node, form in forms.items() if form is not _few_columns])
    for node, form in forms.items():
        node.replace_all_uses_with(added_code(node, form, *node.args))
        graph.erase_node(node)


def short_running_sums_as_sums(graph: Graph) -> None:
    """A running sum is a product with a triangle. Inductor would call torch for it, between kernels."""
    for node in graph.find_nodes(op="call_function", target=aten.cumsum.default):
        source, axis = node.args
        is_last = value(source).ndim and axis in (-1, value(source).ndim - 1)
        if is_last and value(node).dtype == torch.int64 and value(source).shape[-1] <= THIN:
            node.replace_all_uses_with(added_code(node, _running_sums, source))
            graph.erase_node(node)


def _running_sums(x: Tensor) -> Tensor:
    places = torch.arange(x.shape[-1], device=x.device)
    return (x.long()[..., None, :] * (places <= places[:, None])).sum(-1)


def _form(a: Tensor, b: Tensor) -> Callable[[Tensor, Tensor], Tensor] | None:
    """Each form runs along a long side that lies in order in memory."""
    rows, inner, columns = *a.shape[-2:], b.shape[-1]
    if a.dtype not in (torch.float32, torch.float64) or not a.numel() * b.numel():
        return None
    if inner <= THIN and columns >= LONG:
        return _few_terms
    if columns <= THIN and inner >= LONG and a.stride(-1) == 1:
        return _few_columns
    if rows <= THIN and columns >= LONG and b.stride(-1) == 1:
        return _few_rows
    if rows <= FEW_ROWS and inner >= FEW_ROWS_INNER and b.stride(-2) == 1 and b.numel() >= LARGE:
        return _dot_products
    return None


def _few_terms(a: Tensor, b: Tensor) -> Tensor:
    """As in a layer with few inputs, or in the gradient that passes through one with few outputs."""
    return (a[..., None] * stored(b)[..., None, :, :]).sum(-2)


def _few_columns(a: Tensor, b: Tensor) -> Tensor:
    """As in a layer with few outputs."""
    return _dot_products(b.mT, a.mT).mT.contiguous()


def _few_rows(a: Tensor, b: Tensor) -> Tensor:
    """As in the gradient of a thin layer's weights. The rows' sums share one pass over `b`."""
    return torch.stack([(row[..., None] * b).sum(-2) for row in a.unbind(-2)], -2)


def _dot_products(a: Tensor, b: Tensor) -> Tensor:
    """The same where the columns of `b` lie in order, as a layer's units do."""
    return torch.stack([(row[..., None, :] * b.mT).sum(-1) for row in stored(a).unbind(-2)], -2)
