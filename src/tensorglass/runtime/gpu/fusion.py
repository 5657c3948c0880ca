"""Finds the chains of element-wise ops that can run as one kernel, with no array between them."""

from __future__ import annotations

import collections
from collections.abc import Sequence
from typing import NamedTuple

from tensorglass.runtime.gpu import kernels
from tensorglass.runtime.nodes import Edge, Node, Subgraph
from tensorglass.runtime.schedule import Loop, Step

_LONGEST = 24  # ops in a chain, which keeps its arguments well within CUDA's 4 kB


class Chain(NamedTuple):
    """Nodes in running order, of which only the last is used by others. `leaves` are their inputs."""

    nodes: list[Node]
    leaves: list[Edge]


def chains(subgraph: Subgraph, steps: Sequence[Step]) -> dict[Node, Chain]:
    """Each chain of two or more nodes, by its last."""
    users: dict[Node, set[Node | None]] = collections.defaultdict(set)
    for user, edges in [*((node, node.inputs) for node in subgraph.nodes), (None, subgraph.fetches)]:
        for edge in edges:
            users[edge.node].add(user)
    found: dict[Node, list[Node]] = {}
    _grow(steps, users, found)
    return {last: Chain(nodes, _leaves(nodes)) for last, nodes in found.items() if len(nodes) > 1}


def _grow(steps: Sequence[Step], users: dict[Node, set[Node | None]], found: dict[Node, list[Node]]) -> None:
    """A node joins its only user, and so runs later than scheduled, but never past a write or a loop."""
    may_wait: set[Node] = set()
    for step in steps:
        if isinstance(step, Loop):
            _grow(step.steps, users, found)
        if isinstance(step, Loop) or step.definition.writes:
            may_wait.clear()
        elif _is_fusible(step):
            nodes: list[Node] = []
            for source in dict.fromkeys(edge.node for edge in step.inputs):
                if source in may_wait and users[source] == {step} and len(nodes + found[source]) < _LONGEST:
                    nodes += found.pop(source)
            found[step] = [*nodes, step]
            may_wait.add(step)


def _is_fusible(node: Node) -> bool:
    is_plain = all(arg.form == "Array" for arg in node.definition.signature.inputs) and len(node.dtypes) == 1
    return is_plain and not node.definition.stateful and kernels.has_floats(node) and kernels.is_traced(node)


def _leaves(nodes: list[Node]) -> list[Edge]:
    return list(dict.fromkeys(edge for node in nodes for edge in node.inputs if edge.node not in nodes))
