"""Rules that follow from what ops mean."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from tensorglass.graph import registry
from tensorglass.graph.literals import Constant
from tensorglass.runtime.nodes import Edge, Node, Subgraph
from tensorglass.runtime.rewrites.editing import constant_in, is_plain, is_pure, redirect

_MAX_COMPARED = 64  # Larger constants are not worth comparing.

_TRANSPOSE_ATTRS = {
    "MatMul": ("transpose_a", "transpose_b"),
    "BatchMatMul": ("adj_x", "adj_y"),
    "BatchMatMulV2": ("adj_x", "adj_y"),
}
_PRODUCTS = {
    *_TRANSPOSE_ATTRS,
    "Conv2DBackpropInput",
    "Conv3DBackpropInputV2",
    "DepthwiseConv2dNativeBackpropInput",
}


def _comparable(value: Any) -> Hashable:
    if type(value) is Constant:
        array = value.array
        if array.size > _MAX_COMPARED:
            return value
        return array.shape, tuple(array.flat) if array.dtype.hasobject else array.tobytes()
    if type(value) is list:
        return tuple(map(_comparable, value))
    return value if isinstance(value, Hashable) else id(value)


def share_common_subexpressions(subgraph: Subgraph) -> list[str]:
    """Before: `a = Tanh(x)`, `b = Tanh(x)`. After: `a` serves for both.

    Nodes that take a reference are left apart, since an update could come between them.
    """
    first: dict[Hashable, Node] = {}
    same: dict[Node, Node] = {}
    for node in subgraph.nodes:
        if not node.dtypes or not is_pure(node) or any(edge.dtype.is_ref for edge in node.inputs):
            continue
        inputs = [(same.get(source, source), port) for source, port in node.inputs]
        attrs = [_comparable(node.attrs[name]) for name in node.definition.signature.attrs]
        controls = frozenset(same.get(other, other) for other in node.controls) if node.controls else None
        try:
            original = first.setdefault(
                (node.definition, node.source.device, controls, *inputs, *attrs), node
            )
        except TypeError:  # An attr that cannot be compared, such as a function with attrs of its own.
            continue
        if original is not node:
            same[node] = original
    if same:
        redirect(subgraph, same)
    return [node.name for node in same]


def _swaps_last_axes(edge: Edge) -> bool:
    if not is_plain(edge.node, "Transpose") or (order := constant_in(edge.node.inputs[1])) is None:
        return False
    rank = order.size
    return rank >= 2 and order.tolist() == [*range(rank - 2), rank - 1, rank - 2]


def fold_transposes_into_matmul(subgraph: Subgraph) -> list[str]:
    """Before: `MatMul(Transpose(a), b)`. After: `MatMul(a, b, transpose_a=True)`."""
    names: list[str] = []
    for node in subgraph.nodes:
        if node.type not in _TRANSPOSE_ATTRS or node.definition.is_patched or node.dtypes[0].kind != "f":
            continue
        for i, attr in enumerate(_TRANSPOSE_ATTRS[node.type]):
            transposed = node.inputs[i]
            if _swaps_last_axes(transposed) and not (source := transposed.node.inputs[0]).dtype.is_ref:
                node.inputs[i], node.attrs = source, node.attrs | {attr: not node.attrs[attr]}
                names += transposed.node.name, node.name
    return names


def skip_unread_products(subgraph: Subgraph) -> list[str]:
    """Before: `NoOp(^MatMul(a, b))`, and nothing reads the product. After: `NoOp(^IdentityN(a, b))`.

    An optimizer waits for all the gradients of an op together, so it also waits for that of the first
    layer's input, which nothing needs.
    """
    targets = set(subgraph.targets)
    wanted = targets | {edge.node for edge in subgraph.fetches}
    for node in subgraph.nodes:
        is_gate = node.type == "NoOp" and node not in targets
        wanted.update([edge.node for edge in node.inputs], () if is_gate else node.controls)
    unread = [
        node for node in subgraph.nodes if node.type in _PRODUCTS and node not in wanted and is_pure(node)
    ]
    for node in unread:
        node.dtypes = [edge.dtype.base_dtype for edge in node.inputs]
        node.shapes = [edge.dims for edge in node.inputs]
        node.definition, node.attrs = registry.lookup("IdentityN"), {"T": node.dtypes}
    return [node.name for node in unread]
