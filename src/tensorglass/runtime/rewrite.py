"""Step 2 of a run: changes to the pruned graph that keep its results and make it cheaper.

These need no shapes, so they are made once and serve both tiers. What depends on the shapes of a run (folding
shape arithmetic, turning transposes into strides, fusing, updating in place) happens in `compiled/`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from tensorglass.runtime.nodes import Subgraph
from tensorglass.runtime.rewrites import (
    algebra,
    calls,
    constants,
    convolutions,
    editing,
    quantized,
    queues,
    restoring,
    sparse_gradients,
)


class Rewrite(NamedTuple):
    """What one rule did: its name, and the names of the nodes that it changed or removed."""

    rule: str
    nodes: list[str]


# Each changes a subgraph in place, and returns the names of the nodes that it touched.
RULES: list[Callable[[Subgraph], list[str]]] = [
    restoring.restore_in_place,
    restoring.save_in_place,
    calls.inline_function_calls,
    quantized.multiply_levels_as_floats,
    constants.fold_constants,
    algebra.share_common_subexpressions,
    algebra.fold_transposes_into_matmul,
    algebra.skip_unread_products,
    convolutions.fold_batch_norm,
    convolutions.dilate_convolutions,
    sparse_gradients.pad_distinct_rows,
    queues.count_on_later_dequeues,
]


def rewrite(subgraph: Subgraph) -> list[Rewrite]:
    """Apply every rule, in order, and report those that changed something."""
    applied = []
    for rule in RULES:
        if nodes := rule(subgraph):
            applied.append(Rewrite(rule.__name__, nodes))
            editing.drop_unused(subgraph)
    return applied
