"""Works out, once, whatever depends on constants alone."""

from __future__ import annotations

import numpy as np

from tensorglass.graph import dims
from tensorglass.graph.binding import bind
from tensorglass.graph.state import Context, Host
from tensorglass.runtime.nodes import Edge, Node, Subgraph
from tensorglass.runtime.rewrites.editing import constant_in, constant_node, is_pure

# A plan keeps its constants for good, so a result may outgrow its inputs by only this many elements.
_MAX_GROWTH = 1024


def _evaluated(node: Node, inputs: list[np.ndarray]) -> list[np.ndarray] | None:
    limit = sum(value.size for value in inputs) + _MAX_GROWTH
    sizes = [dims.product(shape) for shape in node.shapes]
    if any(dtype.kind == "h" for dtype in node.dtypes) or any(size and size > limit for size in sizes):
        return None
    if None in sizes and limit > 2 * _MAX_GROWTH:
        return None
    try:
        with np.errstate(all="ignore"):
            outputs = bind(node.definition, node.attrs, Context(Host(), node.name, node.attrs))(*inputs)
    except Exception:  # The error belongs to the run, which will meet it in its turn.
        return None
    return [value.view() for value in outputs] if all(value.size <= limit for value in outputs) else None


def fold_constants(subgraph: Subgraph) -> list[str]:
    """Before: `Mul(Const 2, Const 3)`. After: `Const 6`."""
    folded: dict[Edge, Edge] = {}
    nodes, names = [], []
    for node in subgraph.nodes:
        nodes.append(node)
        if not node.inputs:
            continue
        node.inputs = [folded.get(edge, edge) for edge in node.inputs]
        if (
            node.inputs[0].node.definition.name != "Const"
            or node.controls
            or not node.dtypes
            or not is_pure(node)
        ):
            continue
        inputs = [value for edge in node.inputs if (value := constant_in(edge)) is not None]
        if len(inputs) == len(node.inputs) and (outputs := _evaluated(node, inputs)):
            names.append(node.name)
            for edge, value in zip(node.outputs, outputs):
                nodes.append(constant_node(str(edge), value, edge))
                folded[edge] = Edge(nodes[-1], 0)
    if names:
        subgraph.nodes = nodes
        subgraph.fetches = [folded.get(edge, edge) for edge in subgraph.fetches]
        done = {edge.node: constant.node for edge, constant in folded.items()}
        for node in nodes:
            if node.controls:
                node.controls = [done.get(other, other) for other in node.controls]
    return names
