"""Step 2 of a run: changes to the pruned graph that keep its results and make it cheaper."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from tensorglass.runtime.nodes import Subgraph


class Rewrite(NamedTuple):
    """What one rule did: its name, and the names of the nodes that it changed or removed."""

    rule: str
    nodes: list[str]


# Each changes a subgraph in place, and returns the names of the nodes that it touched.
RULES: list[Callable[[Subgraph], list[str]]] = []


def rewrite(subgraph: Subgraph) -> list[Rewrite]:
    """Apply every rule, in order, and report those that changed something."""
    return [Rewrite(rule.__name__, nodes) for rule in RULES if (nodes := rule(subgraph))]
