"""Sparse tensors pass through a queue as tickets, while a map in the session holds their parts."""

from __future__ import annotations

import itertools

import numpy as np

from tensorglass.graph import dtypes
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import Array, T, dtype, int64
from tensorglass.graph.registry import not_differentiable, op, scalar_shape
from tensorglass.graph.state import Context
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.sparse import serializing


class _Map:
    def __init__(self) -> None:
        self.parts: dict[int, np.ndarray] = {}
        self._tickets = itertools.count()

    def add(self, parts: np.ndarray) -> int:
        self.parts[ticket := next(self._tickets)] = parts
        return ticket


@op(outputs="sparse_handle", stateful=True, shape=scalar_shape)
def AddSparseToTensorsMap(
    sparse_indices: Array[int64],
    sparse_values: Array[T],
    sparse_shape: Array[int64],
    *,
    T: DType,
    container: str = "",
    shared_name: str = "",
    context: Context,
) -> Array[int64]:
    """Stores a sparse tensor, and gives its ticket."""
    serialize = serializing.SerializeSparse.reference
    parts = serialize(sparse_indices, sparse_values, sparse_shape, T=T, out_type=dtypes.variant)
    return context.shared("sparse tensors", _Map).add(parts)


@op(outputs="sparse_handles", stateful=True, shape=lambda *parts: (None,))
def AddManySparseToTensorsMap(
    sparse_indices: Array[int64],
    sparse_values: Array[T],
    sparse_shape: Array[int64],
    *,
    T: DType,
    container: str = "",
    shared_name: str = "",
    context: Context,
) -> Array[int64]:
    """Stores each slice along the first axis, and gives their tickets."""
    serialize = serializing.SerializeManySparse.reference
    rows = serialize(sparse_indices, sparse_values, sparse_shape, T=T, out_type=dtypes.variant)
    return [context.shared("sparse tensors", _Map).add(parts) for parts in rows]


@op(outputs="sparse_indices sparse_values sparse_shape", stateful=True)
def TakeManySparseFromTensorsMap(
    sparse_handles: Array[int64],
    *,
    dtype: DType,
    container: str = "",
    shared_name: str = "",
    context: Context,
) -> tuple[Array[int64], Array[dtype], Array[int64]]:
    """Removes stored sparse tensors, and stacks them."""
    require(sparse_handles.ndim == 1 and sparse_handles.size, "the tickets must be a vector of at least one")
    stored, tickets = context.shared("sparse tensors", _Map).parts, sparse_handles.tolist()
    require(
        len(stored.keys() & tickets) == len(tickets), f"the map has no sparse tensor for some of {tickets}"
    )
    rows = np.stack([stored.pop(ticket) for ticket in tickets])
    return serializing.DeserializeSparse.reference(rows, dtype=dtype)


@TakeManySparseFromTensorsMap.shape_rule
def _sparse_parts(sparse_handles: Tensor) -> tuple[Dims, ...]:
    return (None, None), (None,), (None,)


not_differentiable(AddSparseToTensorsMap, AddManySparseToTensorsMap, TakeManySparseFromTensorsMap)
