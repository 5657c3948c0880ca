"""Remembers the results of arithmetic on sizes.

Half the ops of a graph with unknown shapes work on a few small integers, and get the same ones again and
again. Compiling folds them away. Where the interpreter runs them, looking a result up is several times
quicker than calling NumPy.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence

import numpy as np

from tensorglass.graph import dims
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


def is_surely_on_sizes(step: object) -> bool:
    """Whether a step takes and gives only a few integers, whatever is fed."""
    return isinstance(step, Node) and all(
        dims.is_known(edge.dims) and _may_be_sizes(edge) for edge in step.inputs + step.outputs
    )


def _may_be_sizes(edge: Edge) -> bool:
    dtype = edge.dtype
    return dtype.kind in "ib" and not dtype.is_ref and (dims.product(edge.dims) or 0) <= _MOST_ELEMENTS


def remembering(
    run: Callable[[list], None], nodes: Sequence[Node], slots: Mapping[Edge, int], spent: Container[int] = ()
) -> Callable[[list], None]:
    """Calls `run` only for inputs that are large or new. It runs `nodes`, and drops the `spent` results."""
    made = {slots[edge] for node in nodes for edge in node.outputs}
    outputs = [slot for slot in made if slot not in spent]
    varying = [*{slots[x] for node in nodes for x in node.inputs if not _is_constant(x.node)} - made]
    known: dict[tuple, list[tuple[int, np.ndarray]]] = {}

    def look_up(values: list) -> None:
        key: tuple = ()
        for slot in varying:
            if (value := values[slot]).size > _MOST_ELEMENTS:
                return run(values)
            key += value.shape, value.tobytes()
        if results := known.get(key):
            for slot, result in results:
                values[slot] = result
            return None
        run(values)
        if len(known) < _MOST_RESULTS and all(values[slot].size <= _MOST_ELEMENTS for slot in outputs):
            known[key] = [(slot, _read_only_copy(values[slot])) for slot in outputs]
        return None

    return look_up


def _is_constant(node: Node) -> bool:
    return node.type == "Const" and not node.definition.is_patched


def _read_only_copy(array: np.ndarray) -> np.ndarray:
    copy = array.copy()
    copy.flags.writeable = False
    return copy
