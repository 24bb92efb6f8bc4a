"""A learner's update as one loop for each weight, in place. For a CPU.

A learner joins its gradients into one vector, passes that through the optimiser, and splits the change. Once
the weights outgrow the cache, those copies and the memory for a new state take longer than the arithmetic.
"""

from itertools import accumulate
from typing import Any, NamedTuple

from torch import Tensor
from torch.fx import Graph
from torch.fx.node import map_arg

from deepcurio.stacking.editing import (
    LARGE,
    Node,
    added_call,
    added_code,
    aten,
    is_pointwise,
    storage,
    stored,
    value,
)


class _Update(NamedTuple):
    split: Node
    additions: list[Node]
    """Each `weight.add_(part)`, in the order of the parts."""
    copies: list[Node]
    """Each `buffer.copy_(vector)` of the optimiser whose buffer is as long as the change."""
    formula: list[Node]
    """How the change and those vectors follow, entry by entry, from the joined gradient and the buffers."""


def update_in_pieces(graph: Graph) -> None:
    for split in graph.find_nodes(op="call_function", target=aten.split_with_sizes.default):
        if value(split.args[0]).numel() >= LARGE and (update := _update_at(split)) and _is_safe(update):
            _rewrite(update)
    graph.eliminate_dead_code()


def _update_at(split: Node) -> _Update | None:
    """None unless the graph goes on as `Learner.learn` does: with the parts, their views, and the writes."""
    change, sizes, *axis = split.args
    if value(change).ndim != 2 or axis not in ([1], [-1]) or len(split.users) != len(sizes):
        return None
    additions, copies, node = list[Node](), list[Node](), split.next
    while node in split.users:
        node = node.next
    for part in sorted(split.users, key=lambda part: part.args[1]):
        if node.target is aten.view.default and node.args[0] is part:
            part, node = node, node.next
        if node.target is not aten.add_.Tensor or node.args[1] is not part or node.kwargs:
            return None
        additions, node = [*additions, node], node.next
    while node.target is aten.copy_.default and all(value(x).shape == value(change).shape for x in node.args):
        copies, node = [*copies, node], node.next
    return _Update(split, additions, copies, _formula(split, [change, *(copy.args[1] for copy in copies)]))


def _formula(split: Node, results: list[Node]) -> list[Node]:
    """It reaches back to the last write, beyond which its operands may have had other values."""
    needed, formula, node = set(results), [], split.prev
    while node.op == "call_function" and not node.is_impure():
        if node in needed and getattr(value(node), "shape", None) == value(split.args[0]).shape:
            if is_pointwise(node):
                needed.update(node.all_input_nodes)
            if is_pointwise(node) or _is_join(node, split.args[1]):
                formula.append(node)
        node = node.prev
    return formula[::-1]


def _is_join(node: Node, sizes: list[int]) -> bool:
    return node.target is aten.cat.default and [value(piece).shape[1] for piece in node.args[0]] == sizes


def _is_safe(update: _Update) -> bool:
    """Whether each piece writes only to memory that no other piece reads or writes."""
    targets = [write.args[0] for write in (*update.additions, *update.copies)]
    storages, buffers = set(map(storage, targets)), {copy.args[0] for copy in update.copies}
    reads = {source for node in (*update.formula, *update.copies) for source in node.all_input_nodes}
    whole = all(x.is_contiguous() and x.nbytes == x.untyped_storage().nbytes() for x in map(value, targets))
    alike = all(value(add).shape == value(add.args[1]).shape for add in update.additions)
    apart = len(storages) == len(targets) and not storages & set(map(storage, reads - buffers))
    return whole and alike and apart and update.split.args[0] in update.formula


def _rewrite(update: _Update) -> None:
    split, additions, copies, formula = update
    joins = {node: _stored_pieces(node) for node in formula if node.target is aten.cat.default}
    for at, start in enumerate(accumulate(split.args[1][:-1], initial=0)):
        _write_piece(update, at, start, {join: pieces[at] for join, pieces in joins.items()})
    for write in (*additions, *copies):
        write.replace_all_uses_with(write.args[0])
        write.graph.erase_node(write)


def _stored_pieces(join: Node) -> list[Node]:
    """The gradient's length, by which it is clipped, is also taken from these."""
    pieces = [added_code(join, stored, piece) for piece in join.args[0]]
    for user in list(join.users):
        if user.target is aten.linalg_vector_norm.default and user.args[1:] == (2, [1]) and not user.kwargs:
            user.replace_all_uses_with(added_code(user, _length, *pieces))
    return pieces


def _length(*pieces: Tensor) -> Tensor:
    first, *others = ((piece * piece).sum(-1) for piece in pieces)
    return sum(others, first).sqrt()


def _write_piece(update: _Update, at: int, start: int, pieces: dict[Node, Node]) -> None:
    """Inductor writes in place, and within the loop that computes it, only through `as_strided`."""
    split, change, size = update.split, update.split.args[0], update.split.args[1][at]
    seeds, total = value(change).shape
    buffers = {copy.args[0] for copy in update.copies}

    def piece(node: Node) -> Any:
        if node in buffers:
            return added_call(split, aten.as_strided.default, node, [seeds, size], [total, 1], start)
        if node not in pieces and value(node).shape[-1:] == (total,):
            return added_call(split, aten.slice.Tensor, node, -1, start, start + size)
        return pieces.get(node, node)

    for node in [node for node in update.formula if node not in pieces]:
        pieces[node] = added_call(split, node.target, *map_arg(node.args, piece), **node.kwargs)
    weight = update.additions[at].args[0]
    flat_weight = added_call(split, aten.as_strided.default, weight, [seeds, size], [size, 1], 0)
    added_call(split, aten.add_.Tensor, flat_weight, pieces[change])
    for copy in update.copies:
        added_call(split, aten.copy_.default, *map(piece, copy.args))
