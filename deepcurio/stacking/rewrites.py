"""Changes to a recorded graph that keep its results, and make it quicker to run or to compile."""

from typing import cast

import torch
from torch import Tensor
from torch.fx import Graph, GraphModule

from deepcurio.stacking.editing import Node, added_call, aten, storage, store, value, written

_WITH_TENSOR = {op.Tensor: op.Tensor for op in (aten.add, aten.sub, aten.mul, aten.div)}
_WITH_TENSOR |= {aten.pow.Scalar: aten.pow.Tensor_Tensor, aten.lerp.Scalar: aten.lerp.Tensor}
_WITH_TENSOR |= {aten._to_copy.default: aten._to_copy.default}  # How `vmap` passes a number to a scalar.
_COSTLY = {aten.div, aten.reciprocal, aten.sqrt, aten.pow, aten.exp, aten.log, aten.remainder, aten.index}
_PASSING = {aten._to_copy, aten._unsafe_view}
_VIEWS = {aten.view.default, aten._unsafe_view.default, aten.expand.default, aten.alias.default}
LARGE_TABLE = 2**18
"""Bytes."""


def merge_repeats(graph: Graph) -> None:
    """Compute once what several parts ask for, such as a batch's features or a predictor's forward pass.

    Torch's own passes assume that nothing changes in place, so this one counts the writes to each storage.
    A new tensor that will be written to is never shared.
    """
    calls = [node for node in graph.nodes if node.op == "call_function"]
    writes = dict.fromkeys(written(graph), 0)
    firsts: dict[str, Node] = {}
    for node in calls:
        own, read = storage(node), [storage(source) for source in node.all_input_nodes]
        if node.is_impure():
            writes[own] = writes.get(own, 0) + 1
        elif _is_idle_view(node):
            node.replace_all_uses_with(node.args[0])
            graph.erase_node(node)
        elif isinstance(node.meta.get("val"), Tensor) and (own not in writes or own in read):
            key = repr((node.target, node.args, node.kwargs, [writes.get(each) for each in read]))
            if firsts.setdefault(key, node) is not node:
                node.replace_all_uses_with(firsts[key])
                graph.erase_node(node)


def _is_idle_view(node: Node) -> bool:
    """`vmap` wraps each product in several views that change nothing."""
    if node.target not in _VIEWS:
        return False
    before, after = value(node.args[0]), value(node)
    return (before.shape, before.stride()) == (after.shape, after.stride())


def replace_views_with_reshapes(module: GraphModule) -> None:
    """Replace each `view` with `reshape`, unless a later in-place operation depends on the aliasing.

    Tracing records `reshape` as `view` if the fake tensor's strides allow it. Real strides can differ: a
    dimension of size 1 makes a convolution's memory format ambiguous. Only traced execution needs this pass,
    because Inductor chooses its own strides.
    """
    mutated_later = set()
    for node in reversed(module.graph.nodes):
        if node.op == "call_function" and node.is_impure():
            mutated_later.add(storage(node))
        elif node.target is aten.view.default and storage(node) not in mutated_later:
            node.target = aten.reshape.default
    module.recompile()


def store_gathers(graph: Graph) -> None:
    """Give each look-up in a large table a loop of its own, so that many wait for memory at once."""
    gathers = graph.find_nodes(op="call_function", target=aten.index.Tensor)
    large = [node for node in gathers if value(node.args[0]).nbytes >= LARGE_TABLE]
    nodes = [each for node in large for each in (*filter(None, node.args[1]), node)]
    store(graph, [node for node in nodes if value(node).shape[1:].numel() > 1])  # Not the seeds' own index.


def store_before_broadcast(graph: Graph) -> None:
    """Store a costly result that feeds a larger one. On a CPU, Inductor would redo it for every element.

    Adam's bias correction, a few roots and divisions for each seed, then took longer than its update.
    """
    from torch._inductor.inductor_prims import force_stride_order

    costly: set[Node] = set()
    stored: dict[Node, Node] = {}
    for node in [node for node in graph.nodes if isinstance(node.meta.get("val"), Tensor)]:
        kind = getattr(node.target, "overloadpacket", None)
        fuses = kind and (node.target.is_view or torch.Tag.pointwise in node.target.tags or kind in _PASSING)
        if not (fuses or kind in _COSTLY) or node.is_impure():
            continue
        for source in [source for source in node.all_input_nodes if source in costly]:
            small = source.meta["val"]
            if node.meta["val"].numel() < 4 * small.numel():
                costly.add(node)
                continue
            if source not in stored:
                stored[source] = added_call(node, force_stride_order, source, small.stride())
            node.replace_input_with(source, stored[source])
        # Inductor vectorises no loop that reads int16, as the mask of a replayed action would.
        if kind in _COSTLY or any(_is_int16(source) for source in node.all_input_nodes):
            costly.add(node)


def _is_int16(node: Node) -> bool:
    return getattr(value(node), "dtype", None) == torch.int16


def return_new_state(graph: Graph, changed: list[int]) -> list[int]:
    """Make the graph return changed inputs first, instead of overwriting them, and say which.

    Inductor has been seen to move such a write ahead of a read of the old value (torch 2.11).
    Tensors that are written by index, as replay is, are too large to copy and stay in place.
    So do those that `pieces.py` writes through `as_strided`.
    """
    inputs, output = graph.find_nodes(op="placeholder"), graph.output_node()
    in_place = {node.args[0] for node in graph.nodes if "index" in node.name and node.is_impure()}
    in_place |= {
        node.args[0] for node in graph.find_nodes(op="call_function", target=aten.as_strided.default)
    }
    replaced, copies = [at for at in changed if inputs[at] not in in_place], []
    for at in replaced:
        with graph.inserting_after(inputs[-1]):
            copies.append(graph.call_function(aten.clone.default, (inputs[at],)))
        inputs[at].replace_all_uses_with(copies[-1], lambda user: user is not copies[-1])
    output.args = ([*copies, *cast(list, output.args[0])],)
    return replaced


def take_numbers_as_input(graph: Graph) -> list[float]:
    """Make the graph read its real constants from one last input, and return them.

    Configs that differ only in rates, discounts and weights then share their cached kernels.
    """
    graph.set_codegen(torch.fx.graph.CodeGen())  # The traced signature has no room for another input.
    with graph.inserting_after(last := graph.find_nodes(op="placeholder")[-1]):
        table, numbers = graph.placeholder("numbers"), list[float]()
    for node in [node for node in graph.nodes if node.target in _WITH_TENSOR]:
        for at in [at for at, arg in enumerate(node.args) if isinstance(arg, float)]:
            dtype = torch.promote_types(node.meta["val"].dtype, torch.float32)
            with graph.inserting_before(node):
                number = graph.call_function(aten.select.int, (table, 0, len(numbers)))
                number = graph.call_function(aten._to_copy.default, (number,), {"dtype": dtype})
            numbers.append(node.args[at])
            node.update_arg(at, number)
            node.target = _WITH_TENSOR[node.target]
    table.meta["val"] = last.meta["val"].new_empty(len(numbers), dtype=torch.float64)
    return numbers


def drop_unused_inputs(graph: Graph, count: int) -> list[bool]:
    """Of the first `count` inputs, keep those that are read, and say which. Each costs time in every call."""
    inputs = graph.find_nodes(op="placeholder")[:count]
    used = [bool(node.users) for node in inputs]
    for node in [node for node in inputs if not node.users]:
        graph.erase_node(node)
    return used
