"""The rule that gives a sparse gradient the same shape in every run, so that its update can be compiled."""

from __future__ import annotations

import collections
import copy
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorglass.graph.errors import require
from tensorglass.graph.registry import OpDef
from tensorglass.runtime.nodes import Node, Subgraph

Users = dict[Node, list[Node]]

_PADDING = -1


def pad_distinct_rows(subgraph: Subgraph) -> list[str]:
    """Before: `Unique`, `UnsortedSegmentSum` and a sparse update. After: the same, on a fixed count of rows.

    An optimizer first adds up the rows of a gradient that share an index. How many are left depends on the
    data. So the distinct indices are padded to their original number, and the update skips the padding.
    """
    uniques = [node for node in subgraph.nodes if _is(node, "Unique") and node.dtypes[0].kind == "i"]
    if not uniques:
        return []
    users: Users = collections.defaultdict(list)
    for node in subgraph.nodes:
        for edge in node.inputs:
            users[edge.node].append(node)
    fetched, names = {edge.node for edge in subgraph.fetches}, []
    for unique in uniques:
        if updates := _only_updates(unique, users, fetched):
            unique.definition = _padded(unique.definition)
            for update in updates:
                update.definition, update.attrs = (
                    _skipping(update.definition),
                    update.attrs | {"_skips_padding": True},
                )
            names += [node.name for node in (unique, *updates)]
    return names


def _is(node: Node, op_type: str) -> bool:
    return node.type == op_type and not node.definition.is_patched


def _update_inputs(definition: OpDef) -> tuple[int, int] | None:
    """Which inputs are the indices and the rows, if this op updates rows of a variable."""
    names = [arg.name for arg in definition.signature.inputs]
    rows = [number for number, name in enumerate(names) if name in ("grad", "updates")]
    if not definition.writes or definition.is_patched or "Nd" in definition.name or "indices" not in names:
        return None
    return (names.index("indices"), rows[0]) if rows and "Tindices" in definition.signature.attrs else None


def _only_updates(unique: Node, users: Users, fetched: set[Node]) -> list[Node]:
    """The updates that use these distinct indices, or none if anything else could notice the padding."""
    distinct, positions = unique.outputs
    shapes = [node for node in users[unique] if _is(node, "Shape") and node.inputs == [distinct]]
    counts = [
        node
        for shape in shapes
        for node in users[shape]
        if _is(node, "StridedSlice") and node.inputs[0].node is shape
    ]
    sums = [node for node in users[unique] if _is(node, "UnsortedSegmentSum") and node.inputs[1] == positions]
    if not all(node.inputs[2].node in counts and node.dtypes[0].kind == "f" for node in sums):
        return []
    padded = dict.fromkeys(sums)
    for node in (queue := list(sums)):
        for user in users[node]:
            if user not in padded and user.definition.elementwise and not user.definition.stateful:
                padded[user] = None
                queue.append(user)
    updates = [
        node
        for node in users[unique]
        if (numbers := _update_inputs(node.definition))
        and node.inputs[numbers[0]] == distinct
        and node.inputs[numbers[1]].node in padded
    ]

    def is_by_element(node: Node) -> bool:
        is_shaped_alike = all(edge.node in padded or edge.dims == () for edge in node.inputs)
        return is_shaped_alike and node.dtypes[0].kind == "f" and not node.definition.is_patched

    readers = [
        ([unique], {*shapes, *sums, *updates}),
        (shapes, {*counts}),
        (counts, {*sums}),
        ([*padded], {*padded, *updates}),
    ]
    is_closed = all(
        node not in fetched and allowed.issuperset(users[node])
        for nodes, allowed in readers
        for node in nodes
    )
    return updates if is_closed and all(is_by_element(node) for node in padded if node not in sums) else []


def _variant(definition: OpDef, name: str, kernel: Callable[..., Any]) -> OpDef:
    """An op with the same signature and effects, which only this rule uses."""
    variant = copy.copy(definition)
    variant.name, variant.variant_of = name, definition
    variant.kernel = variant.reference = functools.wraps(definition.reference)(kernel)
    return variant


@functools.cache
def _padded(unique: OpDef) -> OpDef:
    def kernel(x: np.ndarray, **attrs: Any) -> tuple[np.ndarray, np.ndarray]:
        require(x.min(initial=0) >= 0, f"index {x.min(initial=0)} is negative, so it names no row")
        distinct, positions = unique.kernel(x, **attrs)
        return np.pad(distinct, (0, len(x) - len(distinct)), constant_values=_PADDING), positions

    return _variant(unique, "PaddedUnique", kernel)


@functools.cache
def _skipping(update: OpDef) -> OpDef:
    numbers = [*(_update_inputs(update) or ())]

    def kernel(*inputs: Any, **attrs: Any) -> Any:
        count = np.count_nonzero(inputs[numbers[0]] != _PADDING)
        return update.kernel(*(x[:count] if i in numbers else x for i, x in enumerate(inputs)), **attrs)

    return _variant(update, update.name, kernel)
