"""A sparse tensor as three strings or variants, so that it can be queued and batched like a dense one."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import Array, T, Tserialized, Types, dtype, int64, out_type, string
from tensorglass.graph.registry import op
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import gathering
from tensorglass.ops.parsing import tensors
from tensorglass.ops.sparse import coordinates
from tensorglass.ops.sparse.coordinates import SparseLike

_CARRIERS = Types(dtypes.string, dtypes.variant)
_PARTS = "sparse_indices sparse_values sparse_shape"


def serialize_sparse(
    sp_input: SparseLike, name: str | None = None, out_type: DType = dtypes.string
) -> Tensor:
    """A vector of three: the indices, the values and the shape."""
    return SerializeSparse(*coordinates.parts(sp_input), out_type, name)


@op(out_type=_CARRIERS, outputs="serialized_sparse")
def SerializeSparse(
    sparse_indices: Array[int64],
    sparse_values: Array[T],
    sparse_shape: Array[int64],
    *,
    T: DType,
    out_type: DType = dtypes.string,
) -> Array[out_type]:
    """The three parts, each as one element."""
    coordinates.check(sparse_indices, sparse_values, sparse_shape)
    parts = zip((sparse_indices, sparse_values, sparse_shape), (dtypes.int64, T, dtypes.int64))
    items = [
        tensors.serialized(part, kind) if out_type is dtypes.string else part.copy() for part, kind in parts
    ]
    return np.fromiter(items, object, 3)


@SerializeSparse.shape_rule
def _three(indices: Tensor, values: Tensor, shape: Tensor) -> Dims:
    return (3,)


def serialize_many_sparse(
    sp_input: SparseLike, name: str | None = None, out_type: DType = dtypes.string
) -> Tensor:
    """`serialize_sparse` for each slice along the first axis."""
    return SerializeManySparse(*coordinates.parts(sp_input), out_type, name)


@op(out_type=_CARRIERS, outputs="serialized_sparse", variant_of=SerializeSparse)
def SerializeManySparse(
    sparse_indices: Array[int64],
    sparse_values: Array[T],
    sparse_shape: Array[int64],
    *,
    T: DType,
    out_type: DType = dtypes.string,
) -> Array[out_type]:
    """The three parts of each slice along the first axis."""
    coordinates.check(sparse_indices, sparse_values, sparse_shape)
    require(len(sparse_shape) > 1, "the input must have rank 2 or more")
    gathering.check_indices(sparse_indices[:, 0], sparse_shape[0], "the row of indices")
    order = np.argsort(sparse_indices[:, 0], kind="stable")
    edges = np.searchsorted(sparse_indices[order, 0], np.arange(sparse_shape[0] + 1))
    result = np.empty((sparse_shape[0], 3), object)
    for row in range(len(result)):
        own = order[edges[row] : edges[row + 1]]
        result[row] = SerializeSparse.kernel(
            sparse_indices[own, 1:], sparse_values[own], sparse_shape[1:], T=T, out_type=out_type
        )
    return result


@SerializeManySparse.shape_rule
def _three_each(indices: Tensor, values: Tensor, shape: Tensor) -> Dims:
    return None, 3


def deserialize_sparse(
    serialized_sparse: TensorLike, dtype: Any, rank: int | None = None, name: str | None = None
) -> SparseTensor:
    """The inverse of `serialize_sparse`. Any leading axes of the input become leading axes of the result."""
    return _with_rank(DeserializeSparse(serialized_sparse, dtype, name), rank)


def deserialize_many_sparse(
    serialized_sparse: TensorLike, dtype: Any, rank: int | None = None, name: str | None = None
) -> SparseTensor:
    """The inverse of `serialize_many_sparse`."""
    return _with_rank(DeserializeManySparse(serialized_sparse, dtype, name), rank)


def _with_rank(parts: tuple[Tensor, Tensor, Tensor], rank: int | None) -> SparseTensor:
    for part, shape in zip(parts, coordinates.part_dims(rank)):
        part.set_shape(shape)
    return SparseTensor(*parts)


def _deserialized_shapes(serialized_sparse: Tensor) -> tuple[Dims, ...]:
    return coordinates.part_dims(None)


@op(Tserialized=_CARRIERS.defaulting(dtypes.string), outputs=_PARTS, shape=_deserialized_shapes)
def DeserializeSparse(
    serialized_sparse: Array[Tserialized], *, dtype: DType
) -> tuple[Array[int64], Array[dtype], Array[int64]]:
    """Serialized sparse tensors, stacked into one whose shape holds the largest of them."""
    require(serialized_sparse.shape[-1:] == (3,), "the last axis must have size 3")
    require(serialized_sparse.size, "there must be at least one tensor")
    outer, kinds = serialized_sparse.shape[:-1], (dtypes.int64, dtype, dtypes.int64)
    all_indices, all_values, shapes = [], [], []
    for position in np.ndindex(outer):
        items = zip(serialized_sparse[position], kinds)
        indices, values, shape = (
            tensors.parsed(item, kind) if type(item) is bytes else item for item, kind in items
        )
        require(values.dtype == dtype.numpy, f"the values are not {dtype.name}")
        coordinates.check(indices, values, shape)
        all_indices.append(
            np.hstack([np.broadcast_to(np.array(position, np.int64), (len(indices), len(outer))), indices])
        )
        all_values.append(values)
        shapes.append(shape)
    return np.concatenate(all_indices), np.concatenate(all_values), [*outer, *np.stack(shapes).max(axis=0)]


@op(outputs=_PARTS, shape=_deserialized_shapes, variant_of=DeserializeSparse)
def DeserializeManySparse(
    serialized_sparse: Array[string], *, dtype: DType
) -> tuple[Array[int64], Array[dtype], Array[int64]]:
    """DeserializeSparse for a matrix of strings."""
    dims.with_rank(serialized_sparse.shape, 2)
    return DeserializeSparse.kernel(serialized_sparse, dtype=dtype)
