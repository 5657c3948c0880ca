"""Rules that move the ops around a convolution into it."""

from __future__ import annotations

from collections import Counter

import numpy as np

from tensorglass.runtime.nodes import Edge, Node, Subgraph
from tensorglass.runtime.rewrites.editing import constant_in, constant_node, count_uses, is_plain

_CONVOLUTIONS = "Conv2D", "DepthwiseConv2dNative"
_BATCH_NORMS = "FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"


def _sole_source(node: Node, uses: Counter[Node], *types: str) -> Node | None:
    """What gives a node its first input, if that is of one of these types and serves nothing else."""
    source = node.inputs[0].node
    return source if is_plain(source, *types) and uses[source] == 1 else None


def _set_constant(subgraph: Subgraph, node: Node, number: int, value: np.ndarray) -> None:
    """Replaces a constant input, leaving the old one to whatever else uses it."""
    constant = constant_node(f"{node.name}/folded_{number}", value, node.inputs[number])
    constant.source = node.source
    node.inputs[number] = Edge(constant, 0)
    subgraph.nodes.append(constant)


def _constants_first(subgraph: Subgraph, old_count: int) -> None:
    subgraph.nodes = subgraph.nodes[old_count:] + subgraph.nodes[:old_count]


def fold_batch_norm(subgraph: Subgraph) -> list[str]:
    """Before: `FusedBatchNorm(Conv2D(x, w), ...)` in inference. After: `BiasAdd(Conv2D(x, w * a), b)`.

    The filter and the statistics must be constants, as they are in a frozen graph.
    """
    norms = [
        node for node in subgraph.nodes if is_plain(node, *_BATCH_NORMS) and not node.attrs["is_training"]
    ]
    if not norms:
        return []
    from tensorglass.ops.nn.bias import BiasAdd

    edges = [edge for node in subgraph.nodes for edge in node.inputs] + subgraph.fetches
    with_other_outputs = {edge.node for edge in edges if edge.port}
    uses, count, names = count_uses(subgraph), len(subgraph.nodes), list[str]()
    for norm in norms:
        convolution, layout = _sole_source(norm, uses, *_CONVOLUTIONS), norm.attrs["data_format"]
        if not convolution or convolution.attrs["data_format"] != layout or norm in with_other_outputs:
            continue
        folded = None if BiasAdd.is_patched else _folded(convolution, norm)
        if folded:
            _set_constant(subgraph, convolution, 1, folded[0])
            _set_constant(subgraph, norm, 1, folded[1])
            norm.definition, norm.attrs = BiasAdd, {"T": norm.dtypes[0], "data_format": layout}
            norm.inputs, norm.dtypes, norm.shapes = norm.inputs[:2], norm.dtypes[:1], norm.shapes[:1]
            names += convolution.name, norm.name
    _constants_first(subgraph, count)
    return names


def _folded(convolution: Node, norm: Node) -> tuple[np.ndarray, np.ndarray] | None:
    """The new filter and the bias, if all that they come from is constant and fits together."""
    known = [x for edge in (convolution.inputs[1], *norm.inputs[1:]) if (x := constant_in(edge)) is not None]
    if len(known) != 5 or known[0].ndim != 4 or known[0].itemsize < 4:
        return None
    filter, scale, offset, mean, variance = known
    outputs = filter.shape[3:] if convolution.type == "Conv2D" else filter.shape[2:]
    if any((vector.shape, vector.dtype) != ((np.prod(outputs),), filter.dtype) for vector in known[1:]):
        return None
    with np.errstate(all="ignore"):
        factor = scale / np.sqrt(variance + norm.attrs["epsilon"])
        return filter * factor.reshape(outputs), offset - mean * factor


def dilate_convolutions(subgraph: Subgraph) -> list[str]:
    """Before: `BatchToSpaceND(Conv2D(SpaceToBatchND(x, rate)), rate)`. After: `Conv2D(x, dilations=rate)`.

    The two outer ops stay, with blocks of 1, which leaves them only their padding and cropping.
    """
    ends = [node for node in subgraph.nodes if is_plain(node, "BatchToSpaceND")]
    uses, count, names = count_uses(subgraph) if ends else Counter(), len(subgraph.nodes), list[str]()
    for end in ends:
        chain, rate = _chain_before(end, uses), constant_in(end.inputs[1])
        if not chain or rate is None or not np.array_equal(rate, constant_in(chain[0].inputs[1])):  # type: ignore[arg-type]
            continue
        convolution = chain[len(chain) // 2]
        if rate.shape != (1 if len(chain) > 2 else 2,) or rate.min() < 1 or not _is_undilated(convolution):
            continue
        convolution.attrs = convolution.attrs | {"dilations": [1] * (3 - rate.size) + [*rate.tolist(), 1]}
        for node in chain[0], end:
            _set_constant(subgraph, node, 1, np.ones(rate.shape, node.inputs[1].dtype.numpy))
        for node in chain:
            node.shapes = [None]
        names += chain[0].name, convolution.name, end.name
    _constants_first(subgraph, count)
    return names


def _chain_before(end: Node, uses: Counter[Node]) -> list[Node]:
    """The nodes from SpaceToBatchND on. A 1-D convolution is a 2-D one between ExpandDims and Squeeze."""
    squeeze = _sole_source(end, uses, "Squeeze")
    convolution = _sole_source(squeeze or end, uses, *_CONVOLUTIONS)
    expand = convolution and _sole_source(convolution, uses, "ExpandDims")
    start = convolution and _sole_source(expand or convolution, uses, "SpaceToBatchND")
    if not convolution or not start:
        return []
    if not squeeze and not expand:
        return [start, convolution]
    if not squeeze or not expand or (axis := constant_in(expand.inputs[1])) is None:
        return []
    adds_height = {*axis.ravel().tolist(), *squeeze.attrs["squeeze_dims"]} <= {1, -3} and squeeze.attrs[
        "squeeze_dims"
    ]
    return [start, expand, convolution, squeeze] if adds_height else []


def _is_undilated(convolution: Node) -> bool:
    attrs = convolution.attrs
    is_dense = {*attrs["strides"], *attrs["dilations"]} == {1}
    return is_dense and (attrs["padding"], attrs["data_format"]) == ("VALID", "NHWC")
