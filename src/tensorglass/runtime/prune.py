"""Step 1 of a run: walk backward from the fetches, and keep only the ops that they need."""

from __future__ import annotations

from collections.abc import Sequence

from tensorglass.graph import errors
from tensorglass.graph.operation import Operation
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.core import Placeholder
from tensorglass.runtime.nodes import Edge, Node, Subgraph

_PLACEHOLDERS = ("Placeholder", "PlaceholderV2", "PlaceholderWithDefault")


def needed_ops(
    feeds: Sequence[Tensor], fetches: Sequence[Tensor], targets: Sequence[Operation]
) -> dict[Operation, Operation | None]:
    """Each op that must run, with the op that first asked for it; None if the caller did.

    The walk follows data and control edges, breadth first, and stops at a tensor that is fed.
    """
    fed = set(feeds)
    fed_placeholders = {tensor.op for tensor in feeds if tensor.op.type in _PLACEHOLDERS}
    roots = [tensor.op for tensor in fetches if tensor not in fed] + list(targets)
    needed_by: dict[Operation, Operation | None] = {op: None for op in roots if op not in fed_placeholders}
    queue = list(needed_by)
    for op in queue:
        for source in [tensor.op for tensor in op.inputs if tensor not in fed] + op.control_inputs:
            if source not in needed_by and source not in fed_placeholders:
                needed_by[source] = op
                queue.append(source)
    return needed_by


def prune(feeds: Sequence[Tensor], fetches: Sequence[Tensor], targets: Sequence[Operation]) -> Subgraph:
    """A copy of the needed ops, in the order in which they were built."""
    ops = sorted(needed_ops(feeds, fetches, targets), key=lambda op: op._id)
    _check_kernels_exist(ops)
    nodes = {op: Node.copy_of(op) for op in ops}
    fed = {tensor: _feed_node(tensor) for tensor in feeds}

    def edge(tensor: Tensor) -> Edge:
        return Edge(fed[tensor], 0) if tensor in fed else Edge(nodes[tensor.op], tensor.value_index)

    for op, node in nodes.items():
        node.inputs = [edge(tensor) for tensor in op.inputs]
        node.controls = [nodes[other] for other in op.control_inputs if other in nodes]
    kept_targets = [nodes[op] for op in targets if op in nodes]
    return Subgraph(list(nodes.values()), list(fed.values()), list(map(edge, fetches)), kept_targets)


def _feed_node(tensor: Tensor) -> Node:
    dtype, shape = tensor.dtype.base_dtype, tensor.dims
    return Node(tensor.name, Placeholder, {"dtype": dtype, "shape": shape}, [dtype], [shape], tensor.op)


def _check_kernels_exist(ops: Sequence[Operation]) -> None:
    lacking = [op for op in ops if not (op.definition.implemented or op.definition.is_patched)]
    if lacking:
        types = ", ".join(sorted({op.type for op in lacking}))
        raise errors.UnimplementedError(None, lacking[0], f"this run needs ops that have no kernel: {types}")
