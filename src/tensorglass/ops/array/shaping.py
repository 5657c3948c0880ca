"""Asking for a tensor's shape, and giving the same elements another one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.composite import IndexedSlices, SparseTensor, SparseTensorValue
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.dims import Dims, Sizes
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    INDEX,
    INDICES,
    NUMBERS,
    Array,
    Arrays,
    N,
    T,
    Tdim,
    Tidx,
    Tperm,
    Tshape,
    int32,
    out_type,
    type as type_,
)
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import not_differentiable, op, same_shape, scalar_shape
from tensorglass.graph.shapes import TensorShape, as_dims
from tensorglass.graph.static_values import known_dims, known_value
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, joining
from tensorglass.ops.math import broadcasting, casts, reductions, segments


def either(name: str, value: Any, old_name: str, old_value: Any) -> Any:
    """The value of an argument that also has an older name."""
    if value is not None and old_value is not None:
        raise ValueError(f"give '{name}' or its older name '{old_name}', not both")
    return value if old_value is None else old_value


def vector(array: np.ndarray, what: str) -> list[Any]:
    """For kernels: the entries of an input that must have rank 1."""
    if array.ndim != 1:
        raise ValueError(f"{what} must be a vector, but has shape {array.shape}")
    return array.tolist()


def sizes(array: np.ndarray, what: str = "shape") -> tuple[int, ...]:
    """For kernels: the shape that an input describes. Old graphs give a vector's length as a scalar."""
    entries = tuple(vector(array.reshape(1) if array.ndim == 0 else array, what))
    if any(size < 0 for size in entries):
        raise ValueError(f"{what} {entries} has a negative size")
    return entries


def densified(grad: Any) -> Tensor:
    """A gradient as an ordinary tensor."""
    if not isinstance(grad, IndexedSlices):
        return grad
    if grad.dense_shape is None:
        raise ValueError(f"{grad} cannot become a tensor without its dense_shape")
    return segments.unsorted_segment_sum(grad.values, grad.indices, grad.dense_shape[0])


# Shape, size and rank


def shape(input: TensorLike, name: str | None = None, out_type: DType = dtypes.int32) -> Tensor:
    """The sizes of a tensor, as a vector; a constant if they are all known already."""
    return shape_internal(input, name, True, out_type)


def shape_internal(
    input: TensorLike, name: str | None = None, optimize: bool = True, out_type: DType = dtypes.int32
) -> Tensor:
    """`shape`. Without `optimize`, it does not trust the static shape."""
    with defaults.name_scope(name, "Shape", [input]) as scope:
        if isinstance(input, (SparseTensor, SparseTensorValue)):
            return casts.Cast(input.dense_shape, out_type)
        if not defaults.executing_eagerly():
            static = convert_to_tensor(input).dims
            if optimize and dims.is_known(static):
                return constant(static, out_type, name=scope)
        return Shape(input, out_type, scope)


@op(out_type=INDICES)
def Shape(input: Array[T], *, out_type: DType = dtypes.int32) -> Array[out_type]:
    """The size of each axis."""
    return np.array(input.shape, out_type.numpy)


@Shape.shape_rule
def _one_entry_an_axis(input: Tensor) -> Dims:
    return (dims.rank(input.dims),)


def shape_n(
    input: Sequence[TensorLike], out_type: DType = dtypes.int32, name: str | None = None
) -> list[Tensor]:
    """The shapes of several tensors."""
    return ShapeN(input, out_type, name)


@op(out_type=INDICES)
def ShapeN(input: Arrays[T, N], *, out_type: DType = dtypes.int32) -> Arrays[out_type, N]:
    """The shape of each input."""
    return [np.array(one.shape, out_type.numpy) for one in input]


@ShapeN.shape_rule
def _one_entry_an_axis_each(input: list[Tensor]) -> list[Dims]:
    return [_one_entry_an_axis(one) for one in input]


def size(input: TensorLike, name: str | None = None, out_type: DType = dtypes.int32) -> Tensor:
    """The number of elements; a constant if it is known already."""
    with defaults.name_scope(name, "Size", [input]) as scope:
        if isinstance(input, (SparseTensor, SparseTensorValue)):
            return reductions.Prod(casts.Cast(input.dense_shape, out_type), 0, name=scope)
        static = convert_to_tensor(input).dims
        count = 0 if 0 in (static or ()) else dims.product(static)
        return Size(input, out_type, scope) if count is None else constant(count, out_type, name=scope)


@op(out_type=INDICES, shape=scalar_shape)
def Size(input: Array[T], *, out_type: DType = dtypes.int32) -> Array[out_type]:
    """The number of elements."""
    require(input.size <= np.iinfo(out_type.numpy).max, "the number of elements does not fit in int32")
    return input.size


def rank(input: TensorLike, name: str | None = None) -> Tensor:
    """The number of axes; a constant if it is known already."""
    with defaults.name_scope(name, "Rank", [input]) as scope:
        if isinstance(input, (SparseTensor, SparseTensorValue)):
            return Size(input.dense_shape, name=scope)
        static = convert_to_tensor(input).dims
        return Rank(input, scope) if static is None else constant(len(static), dtypes.int32, name=scope)


@op(shape=scalar_shape)
def Rank(input: Array[T]) -> Array[int32]:
    """The number of axes."""
    return input.ndim


def ensure_shape(x: TensorLike, shape: Any, name: str | None = None) -> Tensor:
    """`x` with more known about its shape. Unlike with `set_shape`, each run checks it."""
    return EnsureShape(x, shape, name)


@op(views=True)
def EnsureShape(input: Array[T], *, shape: Dims) -> Array[T]:
    """Its input, which must have this shape."""
    dims.merge(input.shape, shape)
    return input


@EnsureShape.shape_rule
def _ensured_shape(input: Tensor, *, shape: Dims) -> Dims:
    return dims.merge(input.dims, shape)


@EnsureShape.gradient
def _ensure_shape_gradient(op: Operation, grad: Tensor) -> Tensor:
    return grad


# Reshaping


def reshape(tensor: TensorLike, shape: TensorLike, name: str | None = None) -> Tensor:
    """The same elements, in the same order, in another shape. One size may be -1, for "the rest"."""
    return Reshape(tensor, shape, name)


@op(Tshape=INDEX, views=True)
def Reshape(tensor: Array[T], shape: Array[Tshape]) -> Array[T]:
    """The same elements in another shape."""
    wanted = vector(shape, "shape") if shape.ndim else [shape.item()]
    if any(size < -1 for size in wanted):
        raise ValueError(f"shape {wanted} has a negative size")
    if tensor.size == 0 and 0 in wanted and wanted.count(-1) == 1:
        # Nothing decides the missing size, so the axes that are not empty do.
        given, stated = (math.prod(n for n in one if n > 0) for one in (tensor.shape, wanted))
        wanted[wanted.index(-1)] = given // stated
    return tensor.reshape(wanted)


@Reshape.shape_rule
def _reshaped(tensor: Tensor, shape: Tensor) -> Dims:
    dims.at_most(shape.dims, 1)
    wanted, count = known_dims(shape), dims.product(tensor.dims)
    if (
        dims.is_known(wanted)
        and tensor.dims
        and (known := math.prod(n for n in tensor.dims if n is not None))
    ):
        require(
            math.prod(wanted or ()) % known == 0,
            f"a multiple of {known} elements cannot take the shape {wanted}",
        )
    if wanted is None or count is None or wanted.count(None) > 1:
        return wanted
    stated = math.prod(n for n in wanted if n is not None)
    if None in wanted and stated == 0:
        return wanted
    if count % stated if None in wanted else count != stated:
        raise ValueError(f"{count} elements cannot take the shape {dims.text(wanted)}")
    return tuple([count // stated if n is None else n for n in wanted])


def expand_dims(input: TensorLike, axis: Any = None, name: str | None = None, dim: Any = None) -> Tensor:
    """Insert an axis of size 1."""
    axis = either("axis", axis, "dim", dim)
    if axis is None:
        raise ValueError("expand_dims needs an axis")
    return ExpandDims(input, axis, name)


@op(Tdim=INDEX, renamed={"dim": "axis"}, views=True)
def ExpandDims(input: Array[T], dim: Array[Tdim]) -> Array[T]:
    """Its input, with a new axis of size 1."""
    return input.reshape(_with_new_axis(input.shape, dim))


def _with_new_axis(shape: Sizes, dim: np.ndarray) -> Sizes:
    require(dim.size == 1, "the axis must be a single number")
    axis = dims.axis(dim.item(), len(shape) + 1)
    return (*shape[:axis], 1, *shape[axis:])


@ExpandDims.shape_rule
def _expanded_shape(input: Tensor, dim: Tensor) -> Dims:
    axis = known_value(dim)
    return None if axis is None or input.dims is None else _with_new_axis(input.dims, axis)


def squeeze(input: TensorLike, axis: Any = None, name: str | None = None, squeeze_dims: Any = None) -> Tensor:
    """Remove the given axes of size 1, or all of them."""
    axis = either("axis", axis, "squeeze_dims", squeeze_dims)
    return Squeeze(input, [axis] if np.isscalar(axis) else axis, name)


@op(renamed={"squeeze_dims": "axis"}, views=True)
def Squeeze(input: Array[T], *, squeeze_dims: Sequence[int] = ()) -> Array[T]:
    """Its input, without some axes of size 1."""
    return input.reshape(_without_axes(input.shape, squeeze_dims))


def _without_axes(shape: Sizes, axes: Sequence[int]) -> Dims:
    if not axes:
        return None if None in shape else tuple([n for n in shape if n != 1])
    dropped = {dims.axis(axis, len(shape)) for axis in axes}
    for axis in dropped:
        if shape[axis] not in (1, None):
            raise ValueError(f"axis {axis} cannot be squeezed, since its size is {shape[axis]}")
    return tuple([n for axis, n in enumerate(shape) if axis not in dropped])


@Squeeze.shape_rule
def _squeezed_shape(input: Tensor, *, squeeze_dims: Sequence[int]) -> Dims:
    return None if input.dims is None else _without_axes(input.dims, squeeze_dims)


@Squeeze.gradient
def _restore_shape(op: Operation, grad: Tensor) -> Tensor:
    return reshape(densified(grad), shape(op.inputs[0]))


@Reshape.gradient
@ExpandDims.gradient
def _reshape_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None]:
    return reshape(grad, shape(op.inputs[0])), None


# Transposing


def transpose(
    a: TensorLike, perm: Any = None, name: str | None = "transpose", conjugate: bool = False
) -> Tensor:
    """Reorder the axes, so that axis `i` of the result is axis `perm[i]` of `a`. By default, reverse them."""
    with defaults.name_scope(name, "transpose", [a]) as scope:
        if perm is None:
            a = convert_to_tensor(a, name="a")
            if a.dims:
                perm = np.arange(len(a.dims), dtype=np.int32)[::-1]
            else:
                count = Rank(a)
                perm = (count - 1) - filling.Range(0, count, 1)
        return (ConjugateTranspose if conjugate and a.dtype.is_complex else Transpose)(a, perm, scope)


def matrix_transpose(a: TensorLike, name: str | None = "matrix_transpose", conjugate: bool = False) -> Tensor:
    """Swap the last two axes."""
    with defaults.name_scope(name, "matrix_transpose", [a]):
        a = convert_to_tensor(a, name="a")
        perm: TensorLike
        if dims.at_least(a.dims, 2) is None:
            count = rank(a)
            perm = joining.concat([filling.Range(0, count - 2, 1), [count - 1, count - 2]], 0)
        else:
            perm = [*range(len(a.dims) - 2), len(a.dims) - 1, len(a.dims) - 2]
        return transpose(a, perm, conjugate=conjugate)


def _permutation(entries: list[int], length: int) -> list[int]:
    if sorted(entries) != list(range(length)):
        raise ValueError(f"{entries} is not a permutation of the numbers below {length}")
    return entries


def _transposed_shape(x: Tensor, perm: Tensor) -> Dims:
    (count,) = dims.with_rank(perm.dims, 1)
    order = known_value(perm)
    if x.dims is not None and (len(x.dims) > 1 or count is None):
        count = dims.merge_size(count, len(x.dims))
    elif x.dims is not None:
        return x.dims
    if order is None:
        return dims.unknown(count)
    require(order.size == 0 or order.max() < order.size, "perm names an axis that the input lacks")
    return tuple([dims.size(x.dims, axis) for axis in order.tolist()])


@op(Tperm=INDEX, outputs="y", shape=_transposed_shape, views=True)
def Transpose(x: Array[T], perm: Array[Tperm]) -> Array[T]:
    """Its input, with the axes reordered."""
    return x.transpose(_permutation(vector(perm, "perm"), x.ndim))


@op(Tperm=INDEX, outputs="y", shape=_transposed_shape, views=True, variant_of=Transpose)
def ConjugateTranspose(x: Array[T], perm: Array[Tperm]) -> Array[T]:
    """The complex conjugate of a Transpose."""
    return Transpose.kernel(x.conj() if x.dtype.kind == "c" else x, perm)


@Transpose.gradient
@ConjugateTranspose.gradient
def _transpose_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None]:
    return transpose(grad, InvertPermutation(op.inputs[1]), conjugate=op.type == "ConjugateTranspose"), None


@op(T=INDEX, outputs="y")
def InvertPermutation(x: Array[T]) -> Array[T]:
    """The permutation that undoes `x`."""
    return np.argsort(_permutation(vector(x, "x"), x.size))


invert_permutation = InvertPermutation.function


@InvertPermutation.shape_rule
def _same_vector(x: Tensor) -> Dims:
    return dims.with_rank(x.dims, 1)


# Broadcasting


@op(Tidx=INDEX, views=True)
def BroadcastTo(input: Array[T], shape: Array[Tidx]) -> Array[T]:
    """Its input, repeated along new axes and axes of size 1 to fill `shape`."""
    return np.broadcast_to(input, sizes(shape))


broadcast_to = BroadcastTo.function


@BroadcastTo.shape_rule
def _broadcast_shape(input: Tensor, shape: Tensor) -> Dims:
    dims.with_rank(shape.dims, 1)
    wanted = known_dims(shape)
    if wanted is None or input.dims is None:
        return wanted
    dims.at_most(input.dims, len(wanted))
    fixed = [n if n is not None and n > 1 else None for n in input.dims]
    return dims.merge(wanted, (None,) * (len(wanted) - len(fixed)) + tuple(fixed))


@BroadcastTo.gradient
def _broadcast_to_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None]:
    input_shape = shape(op.inputs[0])
    _, axes = broadcasting.BroadcastGradientArgs(casts.cast(op.inputs[1], dtypes.int32), input_shape)
    return reshape(reductions.reduce_sum(grad, axes, keepdims=True), input_shape), None


def broadcast_static_shape(shape_x: TensorShape, shape_y: TensorShape) -> TensorShape:
    """The static shape of an element-wise result."""
    return TensorShape(dims.broadcast(as_dims(shape_x), as_dims(shape_y)))


def broadcast_dynamic_shape(shape_x: TensorLike, shape_y: TensorLike) -> Tensor:
    """The shape of an element-wise result, from two shapes that are tensors."""
    return BroadcastArgs(shape_x, shape_y)


@op(T=INDEX, outputs="r0")
def BroadcastArgs(s0: Array[T], s1: Array[T]) -> Array[T]:
    """The shape that two shapes broadcast to."""
    return dims.broadcast(tuple(vector(s0, "s0")), tuple(vector(s1, "s1")))


@BroadcastArgs.shape_rule
def _longer_vector(s0: Tensor, s1: Tensor) -> Dims:
    lengths = dims.with_rank(s0.dims, 1) + dims.with_rank(s1.dims, 1)
    return (None if None in lengths else max(lengths),)


# The same bytes


@op(T=NUMBERS, type=NUMBERS, views=True)
def Bitcast(input: Array[T], *, type: DType) -> Array[type_]:
    """The same bytes as another type. A last axis comes or goes if the two differ in width."""
    shape = _bitcast_dims(input.shape, input.itemsize, type.size)
    return np.ascontiguousarray(input).reshape(-1).view(type.numpy).reshape(shape)


bitcast = Bitcast.function


def _bitcast_dims(shape: Sizes, old_width: int, new_width: int) -> Sizes:
    if old_width >= new_width:
        return shape if old_width == new_width else (*shape, old_width // new_width)
    ratio = new_width // old_width
    require(len(shape) > 0 and shape[-1] in (ratio, None), f"this bitcast needs a last axis of size {ratio}")
    return shape[:-1]


@Bitcast.shape_rule
def _bitcast_shape(input: Tensor, *, type: DType) -> Dims:
    return None if input.dims is None else _bitcast_dims(input.dims, input.dtype.size, type.size)


@op(outputs="y", shape=same_shape, stateful=True)
def DeepCopy(x: Array[T]) -> Array[T]:
    """A copy that no rewrite removes."""
    return x.copy()


@op(shape=same_shape, stateful=True, views=True)
def GuaranteeConst(input: Array[T]) -> Array[T]:
    """Its input, with the promise that it never changes."""
    return input


guarantee_const = GuaranteeConst.function

not_differentiable(Shape, ShapeN, Size, Rank, InvertPermutation)
