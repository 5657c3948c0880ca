"""Hands the products of an eight-bit graph to the float kernels, which are the tuned ones."""

from tensorglass.graph import dtypes, registry
from tensorglass.runtime.nodes import Edge, Node, Subgraph
from tensorglass.runtime.rewrites.editing import is_plain

_FLOAT_OPS = {"QuantizedConv2D": "Conv2D", "QuantizedMatMul": "MatMul"}


def multiply_levels_as_floats(subgraph: Subgraph) -> list[str]:
    """Before: `QuantizedConv2D(x, w)`. After: `ProductLevels(Conv2D(CentreLevels(x), CentreLevels(w)))`.

    A sum is then right to seven digits instead of exactly. The next op keeps three.
    """
    nodes, names = [], []
    for node in subgraph.nodes:
        if is_plain(node, *_FLOAT_OPS) and not registry.lookup(_FLOAT_OPS[node.type]).is_patched:
            nodes += _split(node)
            names.append(node.name)
        nodes.append(node)
    subgraph.nodes = nodes
    return names


def _split(node: Node) -> list[Node]:
    """Turns `node` into the last step, and returns those that come before it."""
    from tensorglass.ops.quantized.in_floats import CentreLevels, ProductLevels

    a, b, *bounds = node.inputs
    float_op, floats = registry.lookup(_FLOAT_OPS[node.type]), [dtypes.float32]
    operands = [
        Node(
            f"{node.name}/{name}",
            CentreLevels,
            {"T": edge.dtype.base_dtype},
            floats,
            [edge.dims],
            node.source,
            [edge, *ends],
        )
        for name, edge, ends in [("a", a, bounds[:2]), ("b", b, bounds[2:])]
    ]
    shared = {name: value for name, value in node.attrs.items() if name in float_op.signature.attrs}
    attrs = float_op.signature.defaults | shared | {"T": dtypes.float32}
    product = Node(f"{node.name}/product", float_op, attrs, floats, node.shapes[:1], node.source)
    product.inputs = [Edge(operand, 0) for operand in operands]
    node.definition, node.inputs = ProductLevels, [Edge(product, 0), *bounds]
    node.attrs = {"T1": a.dtype.base_dtype, "T2": b.dtype.base_dtype, "out_type": node.dtypes[0]}
    return [*operands, product]
