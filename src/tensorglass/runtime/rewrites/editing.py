"""What the rules share: looking at nodes, and changing how they connect."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

import numpy as np

from tensorglass.graph.literals import Constant
from tensorglass.ops.core import Const
from tensorglass.runtime.nodes import ENTERS, EXITS, MERGES, NEXT_ITERATIONS, SWITCHES, Edge, Node, Subgraph

_CONTROL_FLOW = SWITCHES | MERGES | ENTERS | EXITS | NEXT_ITERATIONS | {"LoopCond", "ControlTrigger"}


def is_plain(node: Node, *types: str) -> bool:
    """Whether a node is of one of these types, computes what that type means, and waits for nothing."""
    return node.type in types and not node.controls and not node.definition.is_patched


def is_pure(node: Node) -> bool:
    """Whether a node's outputs follow from its inputs, and computing them is all that it does."""
    definition = node.definition
    return not (definition.stateful or definition.is_patched or definition.name in _CONTROL_FLOW)


def constant_in(edge: Edge) -> np.ndarray | None:
    """The value on an edge, if it comes from a constant that is always there."""
    return edge.node.attrs["value"].array if is_plain(edge.node, "Const") else None


def constant_node(name: str, value: np.ndarray, like: Edge) -> Node:
    """A constant with the dtype of an edge. Errors and devices are those of the edge's own op."""
    attrs = {"dtype": like.dtype, "value": Constant(value, like.dtype)}
    return Node(name, Const, attrs, [like.dtype], [value.shape], like.node.source)


def count_uses(subgraph: Subgraph) -> Counter[Node]:
    """How many inputs, control edges, fetches and targets name each node."""
    uses = Counter(source for node in subgraph.nodes for source in node.predecessors())
    uses.update([edge.node for edge in subgraph.fetches] + subgraph.targets)
    return uses


def redirect(subgraph: Subgraph, replacements: Mapping[Node, Node]) -> None:
    """Makes all that used some nodes use others, which have the same outputs."""

    def moved(edge: Edge) -> Edge:
        return Edge(replacements[edge.node], edge.port) if edge.node in replacements else edge

    for node in subgraph.nodes:
        node.inputs = [moved(edge) if edge.node in replacements else edge for edge in node.inputs]
        if node.controls:
            node.controls = list(dict.fromkeys(replacements.get(other, other) for other in node.controls))
    subgraph.fetches = [moved(edge) for edge in subgraph.fetches]
    subgraph.targets = [replacements.get(node, node) for node in subgraph.targets]


def drop_unused(subgraph: Subgraph) -> None:
    """Removes the nodes that no fetch or target needs any more."""
    queue = [edge.node for edge in subgraph.fetches] + subgraph.targets
    needed = set(queue)
    for node in queue:
        for source in [edge.node for edge in node.inputs] + node.controls:
            if source not in needed:
                needed.add(source)
                queue.append(source)
    subgraph.nodes = [node for node in subgraph.nodes if node in needed]
