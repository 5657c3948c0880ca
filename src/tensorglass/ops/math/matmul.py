"""Products of matrices, of batches of matrices, and of tensors along chosen axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.conversion import convert
from tensorglass.graph.dims import Dims
from tensorglass.graph.notation import INEXACT, INTEGERS, REALS, Array, T, Ta, Tb, Types, float32
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op
from tensorglass.graph.tensor import Operand, Tensor, TensorLike
from tensorglass.ops.array import filling, gathering, joining, searching, shaping
from tensorglass.ops.math import broadcasting, casts, logic, reductions

Pair = tuple[Tensor, Tensor]

_SPARSE_TYPES = Types(dtypes.bfloat16, dtypes.float32, default=dtypes.float32)


def matmul(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The matrix product. Axes before the last two are batch axes, and are broadcast."""
    if (transpose_a and adjoint_a) or (transpose_b and adjoint_b):
        raise ValueError("a matrix can be transposed or adjoint, but not both")
    flip_a, flip_b = bool(transpose_a or adjoint_a), bool(transpose_b or adjoint_b)
    with defaults.name_scope(name, "MatMul", [a, b]) as scope:
        a, b = convert(a, name="a"), convert(b, name="b")
        if any(one.dims is None or len(one.dims) > 2 for one in (a, b)):
            a, b = casts.conj(a) if transpose_a else a, casts.conj(b) if transpose_b else b
            return BatchMatMulV2(a, b, flip_a, flip_b, scope)
        a, b = casts.conj(a) if adjoint_a else a, casts.conj(b) if adjoint_b else b
        types = {a.dtype.base_dtype, b.dtype.base_dtype}
        if types <= _SPARSE_TYPES.allowed and (a_is_sparse or b_is_sparse or len(types) == 2):
            product = SparseMatMul(a, b, flip_a, flip_b, a_is_sparse, b_is_sparse, scope)
            return casts.cast(product, dtypes.bfloat16) if types == {dtypes.bfloat16} else product
        return MatMul(a, b, flip_a, flip_b, scope)


def matvec(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    adjoint_a: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The product of a matrix and a vector, or of batches of them."""
    with defaults.name_scope(name, "MatVec", [a, b]):
        column = shaping.expand_dims(b, -1)
        return shaping.squeeze(
            matmul(a, column, transpose_a, False, adjoint_a, False, a_is_sparse, b_is_sparse), -1
        )


def product_sizes(a: Dims, b: Dims, flip_a: bool, flip_b: bool) -> Dims:
    rows, inner_a = dims.with_rank(a, 2)[:: -1 if flip_a else 1]
    inner_b, columns = dims.with_rank(b, 2)[:: -1 if flip_b else 1]
    dims.merge_size(inner_a, inner_b)
    return rows, columns


def _product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if a.shape[-1] != b.shape[-2]:
        raise ValueError(f"Matrix size-incompatible: {a.shape} cannot multiply {b.shape}")
    if a.itemsize == 2 and a.dtype.kind not in "iu":  # BLAS has no 16-bit floats
        a, b = a.astype(np.float32), b.astype(np.float32)
    return a @ b


def _matmul_shape(a: Tensor, b: Tensor, *, transpose_a: bool, transpose_b: bool) -> Dims:
    return product_sizes(a.dims, b.dims, transpose_a, transpose_b)


@op(T=INEXACT | INTEGERS, outputs="product", shape=_matmul_shape)
def MatMul(a: Array[T], b: Array[T], *, transpose_a: bool = False, transpose_b: bool = False) -> Array[T]:
    """The product of two matrices, either of which may first be transposed."""
    if a.ndim != 2 or b.ndim != 2:
        raise ValueError(f"both inputs must be matrices, but their shapes are {a.shape} and {b.shape}")
    return _product(a.T if transpose_a else a, b.T if transpose_b else b)


def _product_gradients(multiply: Any, a: Tensor, b: Tensor, flip_a: bool, flip_b: bool, grad: Tensor) -> Pair:
    """The gradients of a product, each as one more `multiply(left, right, flip_left, flip_right)`."""
    a_grad = multiply(b, grad, flip_b, True) if flip_a else multiply(grad, b, False, not flip_b)
    b_grad = multiply(grad, a, True, flip_a) if flip_b else multiply(a, grad, not flip_a, False)
    return a_grad, b_grad


@MatMul.gradient
def _matmul_gradient(op: Operation, grad: Tensor) -> Pair:
    a, b = map(casts.conj, op.inputs)
    return _product_gradients(MatMul, a, b, op.attrs["transpose_a"], op.attrs["transpose_b"], grad)


@op(Ta=_SPARSE_TYPES, Tb=_SPARSE_TYPES, outputs="product", shape=_matmul_shape, variant_of=MatMul)
def SparseMatMul(
    a: Array[Ta],
    b: Array[Tb],
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
) -> Array[float32]:
    """MatMul in float32, with hints that an input is mostly zeros, which do not change the result."""
    a, b = a.astype(np.float32, copy=False), b.astype(np.float32, copy=False)
    return MatMul.kernel(a, b, transpose_a=transpose_a, transpose_b=transpose_b)


sparse_matmul = SparseMatMul.function


@SparseMatMul.gradient
def _sparse_matmul_gradient(op: Operation, grad: Tensor) -> Pair:
    a, b = op.inputs
    a_grad, b_grad = _product_gradients(
        SparseMatMul, a, b, op.attrs["transpose_a"], op.attrs["transpose_b"], grad
    )
    return casts.cast(a_grad, a.dtype), casts.cast(b_grad, b.dtype)


def _batch_shape(x: Tensor, y: Tensor, *, adj_x: bool, adj_y: bool, op: Operation) -> Dims:
    first, second = dims.at_least(x.dims, 2), dims.at_least(y.dims, 2)
    combine = dims.merge if op.type == "BatchMatMul" else dims.broadcast
    batch = combine(first and first[:-2], second and second[:-2])
    return dims.concatenate(batch, product_sizes(first and first[-2:], second and second[-2:], adj_x, adj_y))


@op(T=INEXACT | INTEGERS, shape=_batch_shape)
def BatchMatMulV2(x: Array[T], y: Array[T], *, adj_x: bool = False, adj_y: bool = False) -> Array[T]:
    """The products of two batches of matrices, with the batch axes broadcast."""
    dims.at_least(x.shape, 2)
    dims.at_least(y.shape, 2)
    x = casts.conjugated(x).swapaxes(-1, -2) if adj_x else x
    y = casts.conjugated(y).swapaxes(-1, -2) if adj_y else y
    if y.ndim == 2:  # one large product is much faster than many small ones
        rows = x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
        return _product(rows, y).reshape(*x.shape[:-1], y.shape[1])
    return _product(x, y)


@op(T=INEXACT | INTEGERS, shape=_batch_shape, variant_of=BatchMatMulV2)
def BatchMatMul(x: Array[T], y: Array[T], *, adj_x: bool = False, adj_y: bool = False) -> Array[T]:
    """The products of two batches of matrices, whose batch axes are equal."""
    dims.merge(x.shape[:-2], y.shape[:-2])
    return BatchMatMulV2.kernel(x, y, adj_x=adj_x, adj_y=adj_y)


@BatchMatMul.gradient
@BatchMatMulV2.gradient
def _batch_matmul_gradient(op: Operation, grad: Tensor) -> Pair:
    def multiply(left: Tensor, right: Tensor, adjoint_left: bool, adjoint_right: bool) -> Tensor:
        return matmul(left, right, adjoint_a=adjoint_left, adjoint_b=adjoint_right)

    x, y = op.inputs
    x_grad, y_grad = _product_gradients(multiply, x, y, op.attrs["adj_x"], op.attrs["adj_y"], grad)
    if op.type == "BatchMatMul" or (dims.is_known(x.dims) and x.dims == y.dims):
        return x_grad, y_grad
    x_shape, y_shape = shaping.shape(x), shaping.shape(y)
    x_axes, y_axes = broadcasting.BroadcastGradientArgs(x_shape[:-2], y_shape[:-2])
    return broadcasting.Unbroadcast(x_shape, x_axes)(x_grad), broadcasting.Unbroadcast(y_shape, y_axes)(
        y_grad
    )


def _cross_shape(a: Tensor, b: Tensor) -> Dims:
    shape = dims.at_least(dims.merge(a.dims, b.dims), 1)
    dims.merge_size(dims.size(shape, -1), 3)
    return shape


@op(T=REALS, outputs="product", shape=_cross_shape)
def Cross(a: Array[T], b: Array[T]) -> Array[T]:
    """The cross products of 3-vectors, which lie along the last axis."""
    dims.merge(dims.merge(a.shape, b.shape), (*a.shape[:-1], 3))
    return np.cross(a, b)


cross = Cross.function


@Cross.gradient
def _cross_gradient(op: Operation, grad: Tensor) -> Pair:
    return Cross(op.inputs[1], grad), Cross(grad, op.inputs[0])


# Tensor contraction


def tensordot(a: TensorLike, b: TensorLike, axes: Any, name: str | None = None) -> Tensor:
    """The sum of products along pairs of axes: a's last `axes` with b's first, or two lists of axes."""
    with defaults.name_scope(name, "Tensordot", [a, b, axes]) as scope:
        a, b = convert(a, name="a"), convert(b, name="b")
        a_axes, b_axes = _paired_axes(a, axes)
        left, right = _as_matrix(a, a_axes, summed_first=False), _as_matrix(b, b_axes, summed_first=True)
        product = matmul(left.matrix, right.matrix)
        if isinstance(left.free, list) and isinstance(right.free, list):
            return shaping.reshape(product, left.free + right.free, scope)
        sizes = [convert(side.free, dtypes.int32) for side in (left, right)]
        product = shaping.reshape(product, joining.concat(sizes, 0), scope)
        product.set_shape(dims.concatenate(left.free_dims, right.free_dims))
        return product


def _paired_axes(a: Tensor, axes: Any) -> tuple[Any, Any]:
    if isinstance(axes, (int, np.integer)):
        if axes < 0 or (a.dims is not None and axes > len(a.dims)):
            raise ValueError(f"cannot sum over {axes} axes of a tensor of shape {dims.text(a.dims)}")
        if a.dims is not None:
            return list(range(len(a.dims) - axes, len(a.dims))), list(range(axes))
        rank = shaping.rank(a)
        return filling.range(rank - axes, rank, dtype=dtypes.int32), filling.range(axes, dtype=dtypes.int32)
    if not isinstance(axes, (list, tuple)):
        axes = convert(axes, dtypes.int32, "axes")
        return axes[0], axes[1]
    if len(axes) != 2:
        raise ValueError("axes must be a number, or a pair with the axes of each tensor")
    first, second = ([one] if isinstance(one, (int, np.integer)) else one for one in axes)
    if not isinstance(first, Operand) and not isinstance(second, Operand) and len(first) != len(second):
        raise ValueError(f"axes {first} and {second} cannot be paired: their numbers differ")
    return first, second


class _Factor(NamedTuple):
    """A tensor with its summed axes folded into one, and its free axes into another."""

    matrix: Tensor
    free: Any  # the sizes of the free axes, as a list or as a tensor
    free_dims: Dims


def _as_matrix(x: Tensor, axes: Any, summed_first: bool) -> _Factor:
    step = -1 if summed_first else 1
    free_dims = None
    if x.dims is not None and isinstance(axes, Sequence):
        axes = [dims.axis(axis, len(x.dims)) for axis in axes]
        free: Any = [axis for axis in range(len(x.dims)) if axis not in axes]
        free_dims = tuple([x.dims[axis] for axis in free])
        if None not in x.dims:
            groups = [free, axes][::step]
            sizes = [math.prod([x.dims[axis] for axis in group]) for group in groups]
            moved = shaping.transpose(x, np.array(groups[0] + groups[1], np.int32))
            return _Factor(shaping.reshape(moved, sizes), list(free_dims), free_dims)
        axes, free = convert(axes, dtypes.int32, "axes"), convert(free, dtypes.int32, "free")
        shape = shaping.shape(x)
    else:
        shape, rank, axes = shaping.shape(x), shaping.rank(x), convert(axes, dtypes.int32, "axes")
        axes = logic.Select(axes >= 0, axes, axes + rank)
        free, _ = searching.setdiff1d(filling.range(rank), axes)
    free_sizes, summed_sizes = gathering.gather(shape, free), gathering.gather(shape, axes)
    totals = [reductions.reduce_prod(free_sizes), reductions.reduce_prod(summed_sizes)]
    order, matrix_shape = joining.concat([free, axes][::step], 0), joining.stack(totals[::step])
    return _Factor(shaping.reshape(shaping.transpose(x, order), matrix_shape), free_sizes, free_dims)
