"""Makes a recorded graph independent of the default type under which its parts were recorded."""

import torch
from torch import Tensor
from torch.fx import Graph, Node


def spell_out_float64(graph: Graph) -> None:
    """Where only the default made a result float64, as in `integers * 0.5` or `zeros(3)`, say so."""
    for node in [node for node in graph.nodes if hasattr(node.target, "tags") and _is_float64(node)]:
        if any(map(_is_float64, node.all_input_nodes)):
            continue
        if torch.Tag.pointwise in node.target.tags:
            for source in node.all_input_nodes:
                with graph.inserting_before(node):
                    cast = graph.call_function(
                        torch.ops.aten._to_copy.default, (source,), {"dtype": torch.float64}
                    )
                cast.meta["val"] = source.meta["val"].double()
                node.replace_input_with(source, cast)
        elif any(each.name == "dtype" and each.kwarg_only for each in node.target._schema.arguments):
            node.update_kwarg("dtype", torch.float64)


def _is_float64(node: Node) -> bool:
    value = node.meta.get("val")
    return isinstance(value, Tensor) and value.dtype == torch.float64
