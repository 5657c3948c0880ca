"""Remembers the results of arithmetic on sizes.

Half the ops of a graph with unknown shapes work on a few small integers, and get the same ones again and
again. Compiling folds them away. Where the interpreter runs them, looking a result up is several times
quicker than calling NumPy.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tensorglass.graph import dims
from tensorglass.graph.binding import BoundKernel
from tensorglass.runtime.nodes import MERGES, Edge, Node

_MOST_ELEMENTS = 8
_MOST_RESULTS = 128  # For each node.


def arithmetic_on_sizes(nodes: Iterable[Node]) -> set[Node]:
    """Of some nodes in order, those whose results depend only on integers, of which there may be few."""
    found: set[Node] = set()
    unsteady: set[Node] = set()  # A view of a variable sees later updates. A remembered result would not.
    for node in nodes:
        definition = node.definition
        is_view_of_unsteady = definition.views and not unsteady.isdisjoint(node.predecessors())
        if definition.stateful or definition.is_patched or node.type in MERGES or is_view_of_unsteady:
            unsteady.add(node)
        elif len(node.inputs) > definition.views and all(map(_may_be_sizes, node.outputs + node.inputs)):
            found.add(node)  # A view that takes nothing else, such as Identity, costs less than looking up.
    return found


def _may_be_sizes(edge: Edge) -> bool:
    dtype = edge.dtype
    return dtype.kind in "ib" and not dtype.is_ref and (dims.product(edge.dims) or 0) <= _MOST_ELEMENTS


def remembering(kernel: BoundKernel, node: Node) -> BoundKernel:
    """The node's kernel, called only for inputs that are large or new."""
    sources = [edge.node for edge in node.inputs]
    varying = [
        i for i, source in enumerate(sources) if source.type != "Const" or source.definition.is_patched
    ]
    known: dict[tuple, Sequence[np.ndarray]] = {}

    def call(*values: Any) -> Sequence[np.ndarray]:
        key: tuple = ()
        for i in varying:
            if (value := values[i]).size > _MOST_ELEMENTS:
                return kernel(*values)
            key += value.shape, value.tobytes()
        if results := known.get(key):
            return results
        results = kernel(*values)
        if len(known) < _MOST_RESULTS and all(result.size <= _MOST_ELEMENTS for result in results):
            known[key] = [*map(_read_only_copy, results)]
        return results

    return call


def _read_only_copy(array: np.ndarray) -> np.ndarray:
    copy = array.copy()
    copy.flags.writeable = False
    return copy
