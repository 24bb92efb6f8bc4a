"""What the rewrites of a recorded graph have in common."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph
from torch.fx.node import map_arg

aten = torch.ops.aten
LARGE = 2**15
"""With fewer weights, over all seeds, a rewrite into many loops does not repay the time to compile them."""
Node = Any
"""A `torch.fx.Node`, whose own annotations say too little of its arguments to be of use."""


def value(node: Node) -> Any:
    """The stand-in for a node's result, which has its shape, strides and type."""
    return node.meta.get("val")


def storage(node: Node) -> int | None:
    """A number that a tensor shares with its views."""
    return value(node).untyped_storage()._cdata if isinstance(value(node), Tensor) else None


def written(graph: Graph) -> set[int | None]:
    """The storages that change in place."""
    return {storage(node) for node in graph.nodes if node.op == "call_function" and node.is_impure()} - {None}


def is_pointwise(node: Node) -> bool:
    return torch.Tag.pointwise in getattr(node.target, "tags", ()) and not node.is_impure()


def added_call(before: Node, operation: Any, *args: Any, **kwargs: Any) -> Node:
    with before.graph.inserting_before(before):
        node = before.graph.call_function(operation, args, kwargs)
    node.meta["val"] = operation(*map_arg(args, value), **kwargs)
    return node


def added_code(before: Node, function: Callable[..., Any], *args: Any) -> Any:
    """Record `function` on these nodes into the graph, and return the node of its result."""
    from torch.fx.experimental.proxy_tensor import make_fx

    code = make_fx(function, tracing_mode="fake")(*(value(node).detach() for node in args)).graph
    with before.graph.inserting_before(before):
        return before.graph.graph_copy(code, dict(zip(code.find_nodes(op="placeholder"), args, strict=True)))


def store(graph: Graph, nodes: Iterable[Node]) -> None:
    """Have Inductor write to memory what these nodes are or view, and have all readers take it from there."""
    from torch._inductor.inductor_prims import force_stride_order

    changing = written(graph)
    for node in dict.fromkeys(map(_base, nodes)):
        if node.op == "call_function" and storage(node) not in changing:
            readers = list(node.users)
            kept = added_call(node.next, force_stride_order, node, value(node).stride())
            for reader in readers:
                reader.replace_input_with(node, kept)


def _base(node: Node) -> Node:
    return _base(node.args[0]) if getattr(node.target, "is_view", False) else node


def stored(x: Tensor) -> Tensor:
    """`x`, written to memory in order. Inductor would otherwise compute it anew within each reader."""
    from torch._inductor.inductor_prims import force_stride_order

    x = x.contiguous()
    return force_stride_order(x, x.stride())
