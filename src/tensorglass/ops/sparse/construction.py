"""Making sparse tensors, and turning them into dense ones."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.composite import IndexedSlices, SparseTensor
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    INDICES,
    RAGGED_RANK,
    Array,
    Arrays,
    Scalar,
    T,
    Tindices,
    Tsplits,
    int64,
)
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op
from tensorglass.graph.shapes import as_dims
from tensorglass.graph.static_values import known_dims
from tensorglass.graph.tensor import Operand, Tensor, TensorLike
from tensorglass.ops import core
from tensorglass.ops.array import filling, gathering, joining, searching, shaping
from tensorglass.ops.math import arithmetic, casts, logic, reductions
from tensorglass.ops.sparse import coordinates, rearranging
from tensorglass.ops.sparse.coordinates import SparseLike


def sparse_placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> SparseTensor:
    """Placeholders for the three parts of a sparse tensor, which are fed together as a SparseTensorValue."""
    if isinstance(shape, Operand):
        shape = convert_to_tensor(shape)
        rank = dims.size(shape.dims, 0)
    else:
        static = as_dims(shape)
        rank = dims.rank(static)
        if dims.is_known(static):
            shape = convert_to_tensor(static, dtypes.int64, name and f"{name}/shape")
        else:
            shape = core.placeholder(dtypes.int64, [rank], name and f"{name}/shape")
    values = core.placeholder(dtype, [None], name and f"{name}/values")
    return SparseTensor(
        core.placeholder(dtypes.int64, [None, rank], name and f"{name}/indices"), values, shape
    )


def from_dense(tensor: TensorLike, name: str | None = None) -> SparseTensor:
    """The elements that are not zero."""
    with defaults.name_scope(name, "dense_to_sparse"):
        tensor = convert_to_tensor(tensor)
        indices = searching.where(logic.not_equal(tensor, filling.zeros([], tensor.dtype)))
        return SparseTensor(
            indices, gathering.gather_nd(tensor, indices), shaping.shape(tensor, out_type=dtypes.int64)
        )


def sparse_eye(
    num_rows: TensorLike, num_columns: TensorLike = None, dtype: Any = dtypes.float32, name: str | None = None
) -> SparseTensor:
    """A sparse matrix with ones on its diagonal."""
    with defaults.name_scope(name, "eye", [num_rows, num_columns]):
        rows = casts.cast(num_rows, dtypes.int64)
        columns = rows if num_columns is None else casts.cast(num_columns, dtypes.int64)
        length = arithmetic.minimum(rows, columns)
        diagonal = filling.range(length, dtype=dtypes.int64)
        return SparseTensor(
            joining.stack([diagonal, diagonal], 1), filling.ones(length, dtype), [rows, columns]
        )


def sparse_mask(a: IndexedSlices, mask_indices: TensorLike, name: str | None = None) -> IndexedSlices:
    """IndexedSlices without the rows at `mask_indices`."""
    with defaults.name_scope(name, "sparse_mask", [a, mask_indices]) as scope:
        indices, kept = searching.setdiff1d(a.indices, mask_indices)
        return IndexedSlices(gathering.gather(a.values, kept, name=scope), indices, a.dense_shape)


def sparse_merge(
    sp_ids: Any, sp_values: SparseLike, vocab_size: Any, name: str | None = None, already_sorted: bool = False
) -> SparseTensor:
    """The tensor that has `sp_values` at the positions, along the last axes, that `sp_ids` holds."""
    is_single = isinstance(sp_ids, SparseLike)
    if is_single == isinstance(vocab_size, (list, tuple)):
        raise TypeError("give one sparse tensor of ids and one size, or a list of each")
    all_ids, sizes = ([sp_ids], [vocab_size]) if is_single else (sp_ids, vocab_size)
    if len(all_ids) != len(sizes):
        raise ValueError("there must be one vocabulary size for each tensor of ids")
    with defaults.name_scope(name, "SparseMerge", [*all_ids, sp_values]):
        all_ids = [coordinates.as_sparse(ids) for ids in all_ids]
        values = coordinates.as_sparse(sp_values).values
        columns = [shaping.expand_dims(casts.cast(ids.values, dtypes.int64), 1) for ids in all_ids]
        sizes = [casts.cast(size, dtypes.int64) for size in sizes]
        indices = joining.concat([all_ids[0].indices[:, :-1], *columns], 1)
        shape = joining.concat([all_ids[0].dense_shape[:-1], sizes], 0)
        merged = SparseTensor(indices, values, shape)
        if already_sorted:
            return merged
        ordered = rearranging.sparse_reorder(merged)
        return SparseTensor(ordered.indices, ordered.values, shape)


def sparse_to_indicator(sp_input: SparseLike, vocab_size: Any, name: str | None = None) -> Tensor:
    """For each list of ids along the last axis, `vocab_size` flags that say which ids it has."""
    ids = coordinates.as_sparse(sp_input)
    with defaults.name_scope(name, "SparseToIndicator", [ids]) as scope:
        flags = filling.fill(shaping.expand_dims(shaping.shape(ids.indices)[0], 0), True)
        merged = sparse_merge(ids, SparseTensor(ids.indices, flags, ids.dense_shape), vocab_size, scope)
        return sparse_tensor_to_dense(merged, False, validate_indices=False, name=scope)


def sparse_tensor_to_dense(
    sp_input: SparseLike,
    default_value: TensorLike = None,
    validate_indices: bool = True,
    name: str | None = None,
) -> Tensor:
    """The dense tensor, with `default_value` where there is no entry."""
    indices, values, shape = coordinates.parts(sp_input)
    default = filling.zeros([], values.dtype) if default_value is None else default_value
    return SparseToDense(indices, shape, values, default, validate_indices, name)


def sparse_to_dense(
    sparse_indices: TensorLike,
    output_shape: TensorLike,
    sparse_values: TensorLike,
    default_value: TensorLike = 0,
    validate_indices: bool = True,
    name: str | None = None,
) -> Tensor:
    """`sparse_tensor_to_dense`, from the three parts. One value may stand for all."""
    return SparseToDense(sparse_indices, output_shape, sparse_values, default_value, validate_indices, name)


@op(Tindices=INDICES, outputs="dense")
def SparseToDense(
    sparse_indices: Array[Tindices],
    output_shape: Array[Tindices],
    sparse_values: Array[T],
    default_value: Scalar[T],
    *,
    validate_indices: bool = True,
) -> Array[T]:
    """A dense tensor with values at some coordinates. A scalar or a vector of indices describes a vector."""
    require(sparse_indices.ndim <= 2, "the indices must be a scalar, a vector or a matrix")
    indices = sparse_indices if sparse_indices.ndim == 2 else sparse_indices.reshape(-1, 1)
    shape = shaping.sizes(output_shape)
    require(len(shape) == indices.shape[1], "the shape must have one size for each coordinate")
    require(sparse_values.shape in ((), (len(indices),)), "there must be one value, or one for each index")
    coordinates.check_inside(indices, shape)
    if validate_indices:
        coordinates.check_ordered(indices)
    dense = np.full(shape, default_value)
    dense.reshape(-1)[gathering.flat_rows(shape, indices)] = sparse_values
    return dense


@SparseToDense.shape_rule
def _dense_shape(sparse_indices: Tensor, output_shape: Tensor, *others: Tensor) -> Dims:
    return known_dims(output_shape)


@SparseToDense.gradient
def _to_dense_gradient(op: Operation, grad: Tensor) -> list[Tensor]:
    indices, shape, values, _ = op.inputs
    is_flat = dims.rank(indices.dims) in (0, 1)
    picked = gathering.gather(grad, indices) if is_flat else gathering.gather_nd(grad, indices)
    rest = reductions.reduce_sum(grad) - reductions.reduce_sum(picked)
    picked = reductions.reduce_sum(picked) if values.dims == () else picked
    return [filling.zeros_like(indices), filling.zeros_like(shape), picked, rest]


@op(Tsplits=INDICES.defaulting(dtypes.int64), outputs="sparse_indices sparse_values sparse_dense_shape")
def RaggedTensorToSparse(
    rt_nested_splits: Arrays[Tsplits, RAGGED_RANK], rt_dense_values: Array[T]
) -> tuple[Array[int64], Array[T], Array[int64]]:
    """Nested rows, given by where each begins, as a sparse tensor. Splitting strings ends with this."""
    levels = [np.diff(shaping.vector(splits, "each list of splits")) for splits in rt_nested_splits]
    indices, shape = np.arange(len(levels[0]))[:, None], [len(levels[0])]
    for level in [*levels, *rt_dense_values.shape[1:]]:
        lengths = np.broadcast_to(level, len(indices))
        rows, positions = coordinates.of_rows(lengths).T
        indices = np.column_stack([indices[rows], positions])
        shape.append(np.max(level, initial=0))
    require(len(indices) == rt_dense_values.size, "the splits do not cover the values")
    return indices, rt_dense_values.reshape(-1), shape


@RaggedTensorToSparse.shape_rule
def _ragged_shapes(rt_nested_splits: list[Tensor], rt_dense_values: Tensor) -> tuple[Dims, ...]:
    rank = dims.total((dims.rank(rt_dense_values.dims), len(rt_nested_splits)))
    return coordinates.part_dims(rank, dims.product(rt_dense_values.dims))
