"""Computing with sparse tensors: products, sums, extremes, reductions and softmax."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    FLOATS,
    INDICES,
    NUMBERS,
    REALS,
    Array,
    Scalar,
    T,
    Tindices,
    Treal,
    int32,
    int64,
)
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import OpDef, not_differentiable, op
from tensorglass.graph.static_values import known_dims, known_value
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, gathering, scattering, shaping
from tensorglass.ops.math import arithmetic, casts, matmul, reductions, segments
from tensorglass.ops.sparse import construction, coordinates
from tensorglass.ops.sparse.coordinates import SparseLike

# Matrix products


def sparse_tensor_dense_matmul(
    sp_a: SparseLike, b: TensorLike, adjoint_a: bool = False, adjoint_b: bool = False, name: str | None = None
) -> Tensor:
    """The product of a sparse matrix and a dense one."""
    parts = coordinates.parts(sp_a)
    with defaults.name_scope(name, "SparseTensorDenseMatMul", [*parts, b]):
        return SparseTensorDenseMatMul(*parts, convert_to_tensor(b, name="b"), adjoint_a, adjoint_b)


@op(Tindices=INDICES.defaulting(dtypes.int64), outputs="product")
def SparseTensorDenseMatMul(
    a_indices: Array[Tindices],
    a_values: Array[T],
    a_shape: Array[int64],
    b: Array[T],
    *,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
) -> Array[T]:
    """A sparse matrix times a dense one. Entries may come in any order."""
    from scipy import sparse

    coordinates.check(a_indices, a_values, a_shape)
    matmul.product_sizes(shaping.sizes(a_shape), b.shape, adjoint_a, adjoint_b)
    values = a_values.astype(np.float32) if a_values.dtype == np.float16 else a_values
    a = sparse.coo_array((values, tuple(a_indices.T)), shape=shaping.sizes(a_shape))  # checks the bounds
    return (a.T.conj(copy=False) if adjoint_a else a) @ (b.T.conj() if adjoint_b else b)


@SparseTensorDenseMatMul.shape_rule
def _product_shape(
    indices: Tensor, values: Tensor, shape: Tensor, b: Tensor, *, adjoint_a: bool, adjoint_b: bool
) -> Dims:
    return matmul.product_sizes(known_dims(shape), b.dims, adjoint_a, adjoint_b)


@SparseTensorDenseMatMul.gradient
def _product_gradient(op: Operation, grad: Tensor) -> tuple[None, Tensor, None, Tensor]:
    indices, values, shape, b = op.inputs
    adjoint_a, adjoint_b = op.attrs["adjoint_a"], op.attrs["adjoint_b"]
    if b.dtype.is_complex:
        raise NotImplementedError("a sparse product of complex matrices has no gradient")
    d_b = SparseTensorDenseMatMul(indices, values, shape, grad, adjoint_a=not adjoint_a)
    d_b = shaping.transpose(d_b) if adjoint_b else d_b
    # Only the entries that exist need a gradient: each is one row of `grad` times one row of `b`.
    outer, inner = [indices[:, 0], indices[:, 1]][:: -1 if adjoint_a else 1]
    products = gathering.gather(grad, outer) * gathering.gather(
        shaping.transpose(b) if adjoint_b else b, inner
    )
    return None, reductions.reduce_sum(products, 1), None, d_b


# Two sparse operands


def sparse_add(a: Any, b: Any, threshold: TensorLike = None, thresh: TensorLike = None) -> Any:
    """The sum: sparse if both operands are, without the entries that are smaller than `threshold`."""
    threshold = shaping.either("threshold", threshold, "thresh", thresh)
    if not (isinstance(a, SparseLike) and isinstance(b, SparseLike)):
        sparse, dense = (a, b) if isinstance(a, SparseLike) else (b, a)
        return SparseTensorDenseAdd(*coordinates.parts(sparse), dense)
    a, b = coordinates.as_sparse(a), coordinates.as_sparse(b)
    least = convert_to_tensor(
        0 if threshold is None else threshold, a.dtype.real_dtype.base_dtype, "threshold"
    )
    indices, values, shape = SparseAdd(*coordinates.parts(a), *coordinates.parts(b), least)
    static = a.shape.merge_with(b.shape)
    return SparseTensor(indices, values, static.as_list() if static.is_fully_defined() else shape)


def _aligned(a: tuple[np.ndarray, ...], b: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
    """The coordinates that either operand has, and the values of both there."""
    coordinates.check(*a)
    coordinates.check(*b)
    dims.merge(shaping.sizes(a[2]), shaping.sizes(b[2]))
    indices, a_places, b_places = coordinates.union(a[0], b[0])
    return (
        indices,
        coordinates.spread(a[1], a_places, len(indices)),
        coordinates.spread(b[1], b_places, len(indices)),
    )


def _union_shapes(a_indices: Tensor, a_values: Tensor, a_shape: Tensor, *others: Tensor) -> tuple[Dims, ...]:
    return coordinates.part_dims(dims.with_rank(a_shape.dims, 1)[0])


@op(T=NUMBERS, Treal=REALS, outputs="sum_indices sum_values sum_shape", shape=_union_shapes)
def SparseAdd(
    a_indices: Array[int64],
    a_values: Array[T],
    a_shape: Array[int64],
    b_indices: Array[int64],
    b_values: Array[T],
    b_shape: Array[int64],
    thresh: Scalar[Treal],
) -> tuple[Array[int64], Array[T], Array[int64]]:
    """The sum of two sparse tensors. An entry that both have is dropped if it is smaller than `thresh`."""
    indices, a, b = _aligned((a_indices, a_values, a_shape), (b_indices, b_values, b_shape))
    in_both = np.bincount(coordinates.distinct(np.concatenate([a_indices, b_indices]))[1]) > 1
    kept = ~in_both | (abs(a + b) >= thresh)
    return indices[kept], (a + b)[kept], a_shape.copy()


@SparseAdd.gradient
def _add_gradient(op: Operation, *grads: Tensor) -> tuple[Tensor | None, ...]:
    d_a, d_b = SparseAddGrad(grads[1], op.inputs[0], op.inputs[3], op.outputs[0])
    return None, d_a, None, None, d_b, None, None


@op(T=NUMBERS, outputs="a_val_grad b_val_grad")
def SparseAddGrad(
    backprop_val_grad: Array[T], a_indices: Array[int64], b_indices: Array[int64], sum_indices: Array[int64]
) -> tuple[Array[T], Array[T]]:
    """The gradient of the sum, at the coordinates of each operand."""
    d_a, d_b = (
        coordinates.values_at(indices, sum_indices, backprop_val_grad) for indices in (a_indices, b_indices)
    )
    return d_a, d_b


@SparseAddGrad.shape_rule
def _add_gradient_shapes(
    grad: Tensor, a_indices: Tensor, b_indices: Tensor, sum_indices: Tensor
) -> list[Dims]:
    return [dims.with_rank(indices.dims, 2)[:1] for indices in (a_indices, b_indices)]


def sparse_maximum(sp_a: SparseTensor, sp_b: SparseTensor, name: str | None = None) -> SparseTensor:
    """The element-wise maximum of two sparse tensors of one shape."""
    indices, values = SparseSparseMaximum(*coordinates.parts(sp_a), *coordinates.parts(sp_b), name)
    return SparseTensor(indices, values, sp_a.dense_shape)


def sparse_minimum(sp_a: SparseTensor, sp_b: SparseTensor, name: str | None = None) -> SparseTensor:
    """The element-wise minimum of two sparse tensors of one shape."""
    indices, values = SparseSparseMinimum(*coordinates.parts(sp_a), *coordinates.parts(sp_b), name)
    return SparseTensor(indices, values, sp_a.dense_shape)


@op(T=REALS, outputs="output_indices output_values")
def SparseSparseMaximum(
    a_indices: Array[int64],
    a_values: Array[T],
    a_shape: Array[int64],
    b_indices: Array[int64],
    b_values: Array[T],
    b_shape: Array[int64],
) -> tuple[Array[int64], Array[T]]:
    """The larger value, wherever either operand has an entry."""
    indices, a, b = _aligned((a_indices, a_values, a_shape), (b_indices, b_values, b_shape))
    return indices, np.maximum(a, b)


@op(T=NUMBERS, outputs="output_indices output_values")
def SparseSparseMinimum(
    a_indices: Array[int64],
    a_values: Array[T],
    a_shape: Array[int64],
    b_indices: Array[int64],
    b_values: Array[T],
    b_shape: Array[int64],
) -> tuple[Array[int64], Array[T]]:
    """The smaller value, wherever either operand has an entry."""
    indices, a, b = _aligned((a_indices, a_values, a_shape), (b_indices, b_values, b_shape))
    return indices, np.minimum(a, b)


@SparseSparseMaximum.shape_rule
@SparseSparseMinimum.shape_rule
def _extreme_shapes(*inputs: Tensor) -> tuple[Dims, Dims]:
    return (None, None), (None,)


# A sparse and a dense operand


@op(T=NUMBERS, Tindices=INDICES)
def SparseTensorDenseAdd(
    a_indices: Array[Tindices], a_values: Array[T], a_shape: Array[Tindices], b: Array[T]
) -> Array[T]:
    """The dense sum of two tensors of one shape."""
    coordinates.check(a_indices, a_values, a_shape)
    dims.merge(shaping.sizes(a_shape), b.shape)
    return scattering.scatter_into(b.copy(), a_indices, a_values, np.add)


@SparseTensorDenseAdd.shape_rule
def _dense_sum_shape(a_indices: Tensor, a_values: Tensor, a_shape: Tensor, b: Tensor) -> Dims:
    return b.dims


@SparseTensorDenseAdd.gradient
def _dense_add_gradient(op: Operation, grad: Tensor) -> tuple[None, Tensor, None, Tensor]:
    return None, gathering.gather_nd(grad, op.inputs[0]), None, grad


def sparse_dense_cwise_add(sp_t: SparseTensor, dense_t: TensorLike) -> SparseTensor:
    """Add a dense tensor to the entries that a sparse one has."""
    return SparseTensor(
        sp_t.indices, SparseDenseCwiseAdd(*coordinates.parts(sp_t), dense_t), sp_t.dense_shape
    )


def multiply(sparse: SparseTensor, dense: TensorLike) -> SparseTensor:
    """`sparse * dense`."""
    with defaults.name_scope(None, "mul", [sparse, dense]) as scope:
        dense = convert_to_tensor(dense, sparse.dtype.base_dtype, "y")
        return SparseTensor(
            sparse.indices, SparseDenseCwiseMul(*coordinates.parts(sparse), dense, scope), sparse.dense_shape
        )


def divide(sparse: SparseTensor, dense: TensorLike) -> SparseTensor:
    """`sparse / dense`, which gives floats for integers."""
    with defaults.name_scope(None, "truediv", [sparse, dense]) as scope:
        indices, values, shape = coordinates.parts(sparse)
        dense = convert_to_tensor(dense, sparse.dtype.base_dtype, "y")
        if dense.dtype.is_integer:
            wide = dtypes.float64 if dense.dtype.size > 2 else dtypes.float32
            values, dense = casts.cast(values, wide), casts.cast(dense, wide)
        return SparseTensor(indices, SparseDenseCwiseDiv(indices, values, shape, dense, scope), shape)


def _at_entries(indices: np.ndarray, values: np.ndarray, shape: np.ndarray, dense: np.ndarray) -> np.ndarray:
    """The value that a dense tensor, broadcast to the sparse one's shape, has at each entry."""
    coordinates.check(indices, values, shape)
    coordinates.check_inside(indices, shape)
    return np.broadcast_to(dense, shaping.sizes(shape))[tuple(indices.T)]


def _values_shape(sp_indices: Tensor, *others: Tensor) -> Dims:
    return dims.with_rank(sp_indices.dims, 2)[:1]


@op(T=NUMBERS, shape=_values_shape)
def SparseDenseCwiseAdd(
    sp_indices: Array[int64], sp_values: Array[T], sp_shape: Array[int64], dense: Array[T]
) -> Array[T]:
    """Each entry plus the dense tensor's element at its place."""
    return sp_values + _at_entries(sp_indices, sp_values, sp_shape, dense)


@op(T=NUMBERS, shape=_values_shape)
def SparseDenseCwiseMul(
    sp_indices: Array[int64], sp_values: Array[T], sp_shape: Array[int64], dense: Array[T]
) -> Array[T]:
    """Each entry times the dense tensor's element at its place."""
    return sp_values * _at_entries(sp_indices, sp_values, sp_shape, dense)


@op(T=NUMBERS, shape=_values_shape)
def SparseDenseCwiseDiv(
    sp_indices: Array[int64], sp_values: Array[T], sp_shape: Array[int64], dense: Array[T]
) -> Array[T]:
    """Each entry divided by the dense tensor's element at its place."""
    return arithmetic.Div.kernel(sp_values, _at_entries(sp_indices, sp_values, sp_shape, dense))


@SparseDenseCwiseAdd.gradient
@SparseDenseCwiseMul.gradient
@SparseDenseCwiseDiv.gradient
def _cwise_gradient(op: Operation, grad: Tensor) -> tuple[None, Tensor, None, Tensor]:
    indices, values, shape, dense = op.inputs
    # The positions that the op read, found by applying it to the dense tensor's own positions.
    count = shaping.size(dense, out_type=dtypes.int64)
    positions = shaping.reshape(filling.range(count), shaping.shape(dense))
    read = SparseDenseCwiseAdd(indices, filling.zeros_like(values, dtypes.int64), shape, positions)
    other = gathering.gather(shaping.reshape(dense, [-1]), read)
    if op.type == "SparseDenseCwiseMul":
        d_values, d_other = grad * other, grad * values
    elif op.type == "SparseDenseCwiseDiv":
        d_values, d_other = grad / other, -grad * values / arithmetic.square(other)
    else:
        d_values = d_other = grad
    return (
        None,
        d_values,
        None,
        shaping.reshape(segments.unsorted_segment_sum(d_other, read, count), shaping.shape(dense)),
    )


# Reductions


def _reduce(
    definition: OpDef, sparse: SparseTensor, axis: Any, keepdims: Any, old_axis: Any, old_keepdims: Any
) -> Any:
    axis = shaping.either("axis", axis, "reduction_axes", old_axis)
    if axis is None:
        rank = dims.size(sparse.dense_shape.dims, 0)
        axis = (
            filling.range(0, shaping.rank(sparse))
            if rank is None
            else constant(np.arange(rank), dtypes.int32)
        )
    return definition(
        *coordinates.parts(sparse), axis, shaping.either("keepdims", keepdims, "keep_dims", old_keepdims)
    )


def sparse_reduce_sum(
    sp_input: SparseTensor,
    axis: Any = None,
    keepdims: Any = None,
    reduction_axes: Any = None,
    keep_dims: Any = None,
) -> Tensor:
    """Sums along some axes, as a dense tensor."""
    return _reduce(SparseReduceSum, sp_input, axis, keepdims, reduction_axes, keep_dims)


def sparse_reduce_max(
    sp_input: SparseTensor,
    axis: Any = None,
    keepdims: Any = None,
    reduction_axes: Any = None,
    keep_dims: Any = None,
) -> Tensor:
    """The largest entries along some axes, as a dense tensor. Absent entries do not count as zeros."""
    return _reduce(SparseReduceMax, sp_input, axis, keepdims, reduction_axes, keep_dims)


def sparse_reduce_sum_sparse(
    sp_input: SparseTensor,
    axis: Any = None,
    keepdims: Any = None,
    reduction_axes: Any = None,
    keep_dims: Any = None,
) -> SparseTensor:
    """`sparse_reduce_sum` with a sparse result."""
    return SparseTensor(*_reduce(SparseReduceSumSparse, sp_input, axis, keepdims, reduction_axes, keep_dims))


def sparse_reduce_max_sparse(
    sp_input: SparseTensor,
    axis: Any = None,
    keepdims: Any = None,
    reduction_axes: Any = None,
    keep_dims: Any = None,
) -> SparseTensor:
    """`sparse_reduce_max` with a sparse result."""
    return SparseTensor(*_reduce(SparseReduceMaxSparse, sp_input, axis, keepdims, reduction_axes, keep_dims))


def _by_group(combine: np.ufunc, values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """One value for each group. Groups are numbered from 0, and none is empty."""
    order = np.argsort(group, kind="stable")
    return combine.reduceat(
        values[order], np.flatnonzero(np.diff(group[order], prepend=-1)), dtype=values.dtype
    )


def _reduced(
    combine: np.ufunc,
    indices: np.ndarray,
    values: np.ndarray,
    shape: np.ndarray,
    axes: np.ndarray,
    keep_dims: bool,
) -> Any:
    coordinates.check(indices, values, shape)
    require(axes.ndim <= 1, "the axes must be a scalar or a vector")
    stays = ~np.isin(np.arange(len(shape)), [dims.axis(axis, len(shape)) for axis in axes.flat])
    remaining, group = coordinates.distinct(indices * stays if keep_dims else indices[:, stays])
    return (
        remaining,
        _by_group(combine, values, group),
        np.where(stays, shape, 1) if keep_dims else shape[stays],
    )


def _dense(indices: np.ndarray, values: np.ndarray, shape: np.ndarray) -> np.ndarray:
    return construction.SparseToDense.kernel(
        indices, shape, values, np.zeros((), values.dtype), validate_indices=False
    )


def _reduced_shape(indices: Tensor, values: Tensor, shape: Tensor, axes: Tensor, *, keep_dims: bool) -> Dims:
    sizes, chosen = known_dims(shape), known_value(axes)
    if sizes is None or chosen is None or not all(-len(sizes) <= axis < len(sizes) for axis in chosen.flat):
        return None  # as in TensorFlow, a bad axis is refused when the op runs
    gone = {dims.axis(axis, len(sizes)) for axis in chosen.flat}
    return tuple([1 if axis in gone else n for axis, n in enumerate(sizes) if keep_dims or axis not in gone])


@op(T=NUMBERS, shape=_reduced_shape)
def SparseReduceSum(
    input_indices: Array[int64],
    input_values: Array[T],
    input_shape: Array[int64],
    reduction_axes: Array[int32],
    *,
    keep_dims: bool = False,
) -> Array[T]:
    """Sums along some axes."""
    return _dense(*_reduced(np.add, input_indices, input_values, input_shape, reduction_axes, keep_dims))


@op(T=REALS, shape=_reduced_shape)
def SparseReduceMax(
    input_indices: Array[int64],
    input_values: Array[T],
    input_shape: Array[int64],
    reduction_axes: Array[int32],
    *,
    keep_dims: bool = False,
) -> Array[T]:
    """The largest entries along some axes, and zero where there are none."""
    return _dense(*_reduced(np.maximum, input_indices, input_values, input_shape, reduction_axes, keep_dims))


@op(T=NUMBERS, outputs="output_indices output_values output_shape")
def SparseReduceSumSparse(
    input_indices: Array[int64],
    input_values: Array[T],
    input_shape: Array[int64],
    reduction_axes: Array[int32],
    *,
    keep_dims: bool = False,
) -> tuple[Array[int64], Array[T], Array[int64]]:
    """Sums along some axes, as a sparse tensor."""
    return _reduced(np.add, input_indices, input_values, input_shape, reduction_axes, keep_dims)


@op(T=REALS, outputs="output_indices output_values output_shape")
def SparseReduceMaxSparse(
    input_indices: Array[int64],
    input_values: Array[T],
    input_shape: Array[int64],
    reduction_axes: Array[int32],
    *,
    keep_dims: bool = False,
) -> tuple[Array[int64], Array[T], Array[int64]]:
    """The largest entries along some axes, as a sparse tensor."""
    return _reduced(np.maximum, input_indices, input_values, input_shape, reduction_axes, keep_dims)


@SparseReduceSum.gradient
def _reduce_sum_gradient(op: Operation, grad: Tensor) -> tuple[None, Tensor, None, None]:
    indices, _, shape, axes = op.inputs
    rank = shaping.size(shape)
    is_reduced = (
        reductions.reduce_max(
            filling.one_hot(shaping.reshape(axes, [-1]) % rank, rank, dtype=dtypes.int64), 0
        )
        > 0
    )
    stays = casts.cast(~is_reduced, dtypes.int64)
    return (
        None,
        gathering.gather_nd(shaping.reshape(grad, (shape - 1) * stays + 1), indices * stays),
        None,
        None,
    )


def sparse_softmax(sp_input: SparseTensor, name: str | None = None) -> SparseTensor:
    """Softmax along the last axis, among the entries that exist."""
    with defaults.name_scope(name, "SparseSoftmax", [sp_input]):
        return SparseTensor(
            sp_input.indices, SparseSoftmax(*coordinates.parts(sp_input)), sp_input.dense_shape
        )


@op(T=FLOATS, shape=_values_shape)
def SparseSoftmax(sp_indices: Array[int64], sp_values: Array[T], sp_shape: Array[int64]) -> Array[T]:
    """Softmax among each row's entries. The results come in row-major order, whatever the input's."""
    coordinates.check(sp_indices, sp_values, sp_shape)
    require(len(sp_shape) >= 2, "the input must have rank 2 or more")
    _, row = coordinates.distinct(sp_indices[:, :-1])
    weights = np.exp(sp_values - _by_group(np.maximum, sp_values, row)[row])
    return (weights / _by_group(np.add, weights, row)[row])[coordinates.row_major(sp_indices)]


@SparseSoftmax.gradient
def _softmax_gradient(op: Operation, grad: Tensor) -> tuple[None, Tensor, None]:
    indices, _, shape = op.inputs
    totals = SparseReduceSum(indices, grad * op.outputs[0], shape, [-1], keep_dims=True)
    return None, SparseDenseCwiseAdd(indices, grad, shape, -totals) * op.outputs[0], None


not_differentiable(SparseAddGrad)
