"""Reductions along axes: sums, means, products, extremes and where they lie."""

from __future__ import annotations

import functools
import math
import typing
from collections.abc import Sequence

import numpy as np

from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.conversion import constant, convert
from tensorglass.graph.dims import Dims, Sizes
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import INDEX, INDICES, NUMBERS, Array, T, Tidx, Types, output_type
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import OpDef, not_differentiable, op
from tensorglass.graph.static_values import constant_value, known_value
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import core
from tensorglass.ops.array import filling, gathering, joining, searching, shaping
from tensorglass.ops.math import arithmetic, broadcasting, casts, logic, scans, transcendental

_MANY_ELEMENTS, _SHORT_ROW = 16384, 256

# What all reductions share


def _reduce(
    definition: OpDef,
    tensor: TensorLike,
    axis: TensorLike,
    keepdims: bool | None,
    name: str | None,
    *old_spellings: typing.Any,
) -> Tensor:
    if old_spellings:
        axis = shaping.either("axis", axis, "reduction_indices", old_spellings[0])
        keepdims = shaping.either("keepdims", keepdims, "keep_dims", old_spellings[1])
    result = definition(tensor, _all_axes(tensor) if axis is None else axis, keepdims, name)
    if axis is None and not keepdims and result.dims is None:
        result.set_shape(())
    return result


def _all_axes(tensor: TensorLike) -> TensorLike:
    if isinstance(tensor, Tensor) and tensor.dims is not None:
        if tensor.graph is None and tensor.dims and defaults.executing_eagerly():
            return tuple(range(len(tensor.dims)))  # dispatch keeps its tensor
        return constant(np.arange(len(tensor.dims), dtype=np.int32))
    return filling.range(0, shaping.rank(tensor))


def normalized_axes(indices: np.ndarray, rank: int) -> tuple[int, ...]:
    """A reduction's axes, counted from the front, each once."""
    return tuple({dims.axis(index, rank) for index in indices.ravel().tolist()})


def _reduction_shape(input: Tensor, reduction_indices: Tensor, *, keep_dims: bool) -> Dims:
    dims.at_most(reduction_indices.dims, 1)
    indices = known_value(reduction_indices)
    if input.dims is None or indices is None:
        return dims.unknown(dims.rank(input.dims)) if keep_dims else None
    axes = normalized_axes(indices, len(input.dims))
    return tuple([1 if i in axes else n for i, n in enumerate(input.dims) if keep_dims or i not in axes])


_REDUCTION: dict[str, typing.Any] = {
    "Tidx": INDEX,
    "renamed": {"reduction_indices": "axis"},
    "shape": _reduction_shape,
}


def _fold(
    combine: typing.Any, x: np.ndarray, indices: np.ndarray, keep_dims: bool, **options: float
) -> typing.Any:
    """Reduce with a ufunc."""
    return combine.reduce(x, normalized_axes(indices, x.ndim), _accumulator(x), keepdims=keep_dims, **options)


def _accumulator(x: np.ndarray) -> typing.Any:
    """16-bit floats are accumulated in float32."""
    return np.float32 if x.itemsize == 2 and x.dtype.kind not in "iu" else x.dtype


def total(x: np.ndarray, axes: Sequence[int], keep_dims: bool = False) -> typing.Any:
    """For kernels: the sum along distinct axes, counted from the front.

    `np.sum` is slow to start each row, so many short rows go to `einsum`. That would add up one long run
    less accurately, and so is not given the last two axes together.
    """
    if not axes:  # As in most gradients of a broadcast.
        return x.copy()
    has_short_rows = type(x) is np.ndarray and x.size >= _MANY_ELEMENTS and x.shape[-1] <= _SHORT_ROW
    if has_short_rows and x.dtype.char in "fd" and not {x.ndim - 2, x.ndim - 1} <= set(axes):
        sums = np.einsum(x, range(x.ndim), [axis for axis in range(x.ndim) if axis not in axes])
        return np.expand_dims(sums, tuple(axes)) if keep_dims else sums
    return x.sum(tuple(axes), _accumulator(x), keepdims=keep_dims)


@functools.cache
def extreme_values(dtype: np.dtype) -> tuple[float, float]:
    """The least and the greatest value of a dtype, infinities included."""
    return (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else (-np.inf, np.inf)


def reduced_shape(input_shape: TensorLike, axes: TensorLike) -> Tensor:
    """The shape of a reduction's result if it keeps its dimensions: `input_shape`, with 1 at `axes`."""
    input_shape, axes = casts.cast(input_shape, dtypes.int32), casts.cast(axes, dtypes.int32)
    rank = shaping.size(input_shape)
    axes = (axes + rank) % rank
    axes_shape = shaping.shape(axes)
    return gathering.dynamic_stitch([filling.range(rank), axes], [input_shape, filling.fill(axes_shape, 1)])


def _repeats(whole: TensorLike, part: TensorLike) -> Tensor:
    """How many times one size goes into another, where both may be zero."""
    return whole // arithmetic.maximum(part, 1)


# Sums and means


def reduce_sum(
    input_tensor: TensorLike,
    axis: TensorLike = None,
    keepdims: bool | None = None,
    name: str | None = None,
    reduction_indices: TensorLike = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """The sum along some axes, by default all."""
    return _reduce(Sum, input_tensor, axis, keepdims, name, reduction_indices, keep_dims)


@op(T=NUMBERS, **_REDUCTION)
def Sum(input: Array[T], reduction_indices: Array[Tidx], *, keep_dims: bool = False) -> Array[T]:
    """The sum along the given axes."""
    return total(input, normalized_axes(reduction_indices, input.ndim), keep_dims)


@Sum.gradient
def _sum_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None]:
    """Every element that went into a sum gets that sum's gradient."""
    x, axes = op.inputs
    known_axes = None if x.dims is None else constant_value(axes)
    if x.graph is None and x.dims:  # in eager execution, no nodes have to match
        summed = normalized_axes(np.asarray(known_axes), len(x.dims))
        ones = [1 if axis in summed else size for axis, size in enumerate(x.dims)]
        return shaping.broadcast_to(shaping.reshape(grad, ones), x.dims), None
    if x.dims is not None and known_axes is not None:
        if np.array_equal(known_axes, np.arange(len(x.dims))):
            grad = shaping.reshape(grad, np.ones(len(x.dims), np.int32))
            shape = shaping.shape(x) if None in x.dims else constant(x.dims, dtypes.int32)
            return joining.tile(grad, shape), None
        if None not in x.dims:
            kept, repeats = _static_tiling(x.dims, np.ravel(known_axes))
            return joining.tile(shaping.reshape(grad, kept), repeats), None
    shape = shaping.shape(x)
    with defaults.colocate_with(shape):
        kept = reduced_shape(shape, axes)
        repeats = _repeats(shape, kept)
    return joining.tile(shaping.reshape(grad, kept), repeats), None


def _static_tiling(shape: Sizes, indices: np.ndarray) -> tuple[TensorLike, TensorLike]:
    """The shape of a reduction that keeps its dimensions, and the repeats that restore `shape` from it."""
    axes = normalized_axes(indices, len(shape))
    kept = np.array([1 if i in axes else size for i, size in enumerate(shape)], np.int32)
    if broadcasting.is_first_of_its_kind("reduction", shape, tuple(indices.tolist())):
        reduced_shape(np.array(shape, np.int32), indices)
        _repeats(shape, kept)
    return kept, np.array(shape, np.int32) // np.maximum(kept, 1)


def reduce_mean(
    input_tensor: TensorLike,
    axis: TensorLike = None,
    keepdims: bool | None = None,
    name: str | None = None,
    reduction_indices: TensorLike = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """The mean along some axes, by default all. The mean of integers is an integer."""
    return _reduce(Mean, input_tensor, axis, keepdims, name, reduction_indices, keep_dims)


@op(T=NUMBERS, **_REDUCTION)
def Mean(input: Array[T], reduction_indices: Array[Tidx], *, keep_dims: bool = False) -> Array[T]:
    """The mean along the given axes. That of integers is rounded towards zero."""
    axes = normalized_axes(reduction_indices, input.ndim)
    count = math.prod([input.shape[axis] for axis in axes])
    if input.dtype.kind in "iu":
        sums = total(input.astype(input.dtype.kind + "8"), axes, keep_dims)
        return np.sign(sums) * (np.abs(sums) // max(count, 1))
    return total(input, axes, keep_dims) / count


@Mean.gradient
def _mean_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None]:
    spread, _ = _sum_gradient(op, grad)
    x, mean = op.inputs[0], op.outputs[0]
    size, means = dims.product(x.dims), dims.product(mean.dims)
    if size is not None and means is not None:
        count = constant(size // max(means, 1), spread.dtype)
    else:
        x_shape, mean_shape = shaping.shape(x), shaping.shape(mean)
        count = casts.cast(_repeats(reduce_prod(x_shape), reduce_prod(mean_shape)), spread.dtype)
    return spread / count, None


def reduce_variance(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The mean squared distance from the mean."""
    with defaults.name_scope(name or "reduce_variance"):
        deviations = input_tensor - reduce_mean(input_tensor, axis, True)
        return reduce_mean(arithmetic.square(deviations), axis, keepdims)


def reduce_std(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The standard deviation."""
    with defaults.name_scope(name or "reduce_std"):
        return arithmetic.sqrt(reduce_variance(input_tensor, axis, keepdims))


def reduce_euclidean_norm(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The root of the sum of squared magnitudes."""
    return _reduce(EuclideanNorm, input_tensor, axis, keepdims, name)


@op(T=NUMBERS, **_REDUCTION)
def EuclideanNorm(input: Array[T], reduction_indices: Array[Tidx], *, keep_dims: bool = False) -> Array[T]:
    """The root of the sum of squared magnitudes along the given axes."""
    axes = normalized_axes(reduction_indices, input.ndim)
    if all(input.shape[axis] == 1 for axis in axes):  # TensorFlow then leaves the values as they are
        return input.copy() if keep_dims else input.squeeze(axes).copy()
    return np.sqrt(_fold(np.add, input * casts.conjugated(input), reduction_indices, keep_dims))


not_differentiable(EuclideanNorm)


def reduce_logsumexp(
    input_tensor: TensorLike,
    axis: TensorLike = None,
    keepdims: bool | None = None,
    name: str | None = None,
    reduction_indices: TensorLike = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """log(sum(exp(x))), shifted by the maximum so that nothing overflows."""
    axis = shaping.either("axis", axis, "reduction_indices", reduction_indices)
    keepdims = shaping.either("keepdims", keepdims, "keep_dims", keep_dims)
    x = convert(input_tensor)
    with defaults.name_scope(name, "ReduceLogSumExp", [x]):
        greatest = reduce_max(x, axis, True)
        shift = core.stop_gradient(
            logic.Select(logic.is_finite(greatest), greatest, filling.zeros_like(greatest))
        )
        result = transcendental.log(
            reduce_sum(transcendental.exp(arithmetic.subtract(x, shift)), axis, keepdims)
        )
        return arithmetic.add(result, shift if keepdims else shaping.reshape(shift, shaping.shape(result)))


def count_nonzero(
    input_tensor: TensorLike = None,
    axis: TensorLike = None,
    keepdims: bool | None = None,
    dtype: DType = dtypes.int64,
    name: str | None = None,
    reduction_indices: TensorLike = None,
    keep_dims: bool | None = None,
    input: TensorLike = None,
) -> Tensor:
    """How many elements are neither zero, False nor the empty string."""
    x = shaping.either("input", input, "input_tensor", input_tensor)
    with defaults.name_scope(name, "count_nonzero", [x]):
        x = convert(x, name="input")
        flags = casts.cast(logic.not_equal(x, filling.zeros([], x.dtype.base_dtype)), dtypes.int64)
        return casts.cast(reduce_sum(flags, axis, keepdims, None, reduction_indices, keep_dims), dtype)


# Products


def reduce_prod(
    input_tensor: TensorLike,
    axis: TensorLike = None,
    keepdims: bool | None = None,
    name: str | None = None,
    reduction_indices: TensorLike = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """The product along some axes, by default all."""
    return _reduce(Prod, input_tensor, axis, keepdims, name, reduction_indices, keep_dims)


@op(T=NUMBERS, **_REDUCTION)
def Prod(input: Array[T], reduction_indices: Array[Tidx], *, keep_dims: bool = False) -> Array[T]:
    """The product along the given axes."""
    return _fold(np.multiply, input, reduction_indices, keep_dims)


@Prod.gradient
def _prod_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None]:
    x, axes = op.inputs
    shape, flat_axes = shaping.shape(x), shaping.reshape(axes, [-1])
    kept = reduced_shape(shape, axes)
    repeats = _repeats(shape, kept)
    spread = joining.tile(shaping.reshape(grad, kept), repeats)
    return shaping.reshape(spread * _product_of_others(x, shape, flat_axes), shape), None


def _product_of_others(x: Tensor, shape: Tensor, axes: Tensor) -> Tensor:
    """For each factor, the product of those before it and those after it. Dividing would fail at zeros."""
    with defaults.device("/cpu:0"):
        rank = shaping.rank(x)
        axes = casts.cast((axes + casts.cast(rank, axes.dtype)) % casts.cast(rank, axes.dtype), dtypes.int32)
        other_axes, _ = searching.setdiff1d(filling.range(0, rank), axes)
        order = joining.concat([axes, other_axes], 0)
        matrix_shape = [reduce_prod(gathering.gather(shape, part)) for part in (axes, other_axes)]
    moved = shaping.transpose(x, order)
    moved_shape, columns = shaping.shape(moved), shaping.reshape(moved, matrix_shape)
    before, after = (scans.cumprod(columns, 0, exclusive=True, reverse=back) for back in (False, True))
    others = shaping.reshape(casts.conj(before) * casts.conj(after), moved_shape)
    return shaping.transpose(others, shaping.invert_permutation(order))


# Extremes


def reduce_max(
    input_tensor: TensorLike,
    axis: TensorLike = None,
    keepdims: bool | None = None,
    name: str | None = None,
    reduction_indices: TensorLike = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """The greatest element along some axes, by default all."""
    return _reduce(Max, input_tensor, axis, keepdims, name, reduction_indices, keep_dims)


@op(T=NUMBERS, **_REDUCTION)
def Max(input: Array[T], reduction_indices: Array[Tidx], *, keep_dims: bool = False) -> Array[T]:
    """The greatest element along the given axes."""
    return _fold(np.maximum, input, reduction_indices, keep_dims, initial=extreme_values(input.dtype)[0])


def reduce_min(
    input_tensor: TensorLike,
    axis: TensorLike = None,
    keepdims: bool | None = None,
    name: str | None = None,
    reduction_indices: TensorLike = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """The least element along some axes, by default all."""
    return _reduce(Min, input_tensor, axis, keepdims, name, reduction_indices, keep_dims)


@op(T=NUMBERS, **_REDUCTION)
def Min(input: Array[T], reduction_indices: Array[Tidx], *, keep_dims: bool = False) -> Array[T]:
    """The least element along the given axes."""
    return _fold(np.minimum, input, reduction_indices, keep_dims, initial=extreme_values(input.dtype)[1])


@Max.gradient
@Min.gradient
def _extreme_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None]:
    """The elements that tie for the extreme share its gradient equally."""
    x, axes = op.inputs
    kept = reduced_shape(shaping.shape(x), axes)
    extreme, grad = shaping.reshape(op.outputs[0], kept), shaping.reshape(grad, kept)
    winners = casts.cast(logic.equal(extreme, x), grad.dtype)
    return winners / shaping.reshape(reduce_sum(winners, axes), kept) * grad, None


def argmax(
    input: TensorLike,
    axis: TensorLike = None,
    name: str | None = None,
    dimension: TensorLike = None,
    output_type: DType = dtypes.int64,
) -> Tensor:
    """The index of the greatest element along an axis, by default the first."""
    axis = shaping.either("axis", axis, "dimension", dimension)
    return ArgMax(input, 0 if axis is None else axis, output_type, name)


def argmin(
    input: TensorLike,
    axis: TensorLike = None,
    name: str | None = None,
    dimension: TensorLike = None,
    output_type: DType = dtypes.int64,
) -> Tensor:
    """The index of the least element along an axis, by default the first."""
    axis = shaping.either("axis", axis, "dimension", dimension)
    return ArgMin(input, 0 if axis is None else axis, output_type, name)


def _index_shape(input: Tensor, dimension: Tensor) -> Dims:
    dims.with_rank(dimension.dims, 0)
    if input.dims is None or len(input.dims) <= 1:
        return input.dims and ()
    if (index := known_value(dimension)) is None:
        return dims.unknown(len(input.dims) - 1)
    axis = dims.axis(index, len(input.dims))
    return input.dims[:axis] + input.dims[axis + 1 :]


def _searched_axis(input: np.ndarray, dimension: np.ndarray) -> int:
    require(dimension.ndim == 0, "the axis must be a scalar")
    axis = dims.axis(dimension.item(), input.ndim)
    require(input.shape[axis], "an axis of size 0 has no extreme element")
    return axis


@op(T=NUMBERS | Types(dtypes.bool), Tidx=INDEX, output_type=INDICES, shape=_index_shape)
def ArgMax(
    input: Array[T], dimension: Array[Tidx], *, output_type: DType = dtypes.int64
) -> Array[output_type]:
    """The index of the first of the greatest elements along an axis."""
    return input.argmax(_searched_axis(input, dimension))


@op(T=NUMBERS | Types(dtypes.bool), Tidx=INDEX, output_type=INDICES, shape=_index_shape)
def ArgMin(
    input: Array[T], dimension: Array[Tidx], *, output_type: DType = dtypes.int64
) -> Array[output_type]:
    """The index of the first of the least elements along an axis."""
    return input.argmin(_searched_axis(input, dimension))


arg_max = ArgMax.function
arg_min = ArgMin.function
not_differentiable(ArgMax, ArgMin)


# Truth


def reduce_all(
    input_tensor: TensorLike,
    axis: TensorLike = None,
    keepdims: bool | None = None,
    name: str | None = None,
    reduction_indices: TensorLike = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """Whether all elements are true, along some axes, by default all."""
    return _reduce(All, input_tensor, axis, keepdims, name, reduction_indices, keep_dims)


@op(**_REDUCTION)
def All(input: Array[bool], reduction_indices: Array[Tidx], *, keep_dims: bool = False) -> Array[bool]:
    """Whether all elements along the given axes are true."""
    return input.all(normalized_axes(reduction_indices, input.ndim), keepdims=keep_dims)


def reduce_any(
    input_tensor: TensorLike,
    axis: TensorLike = None,
    keepdims: bool | None = None,
    name: str | None = None,
    reduction_indices: TensorLike = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """Whether any element is true, along some axes, by default all."""
    return _reduce(Any, input_tensor, axis, keepdims, name, reduction_indices, keep_dims)


@op(**_REDUCTION)
def Any(input: Array[bool], reduction_indices: Array[Tidx], *, keep_dims: bool = False) -> Array[bool]:
    """Whether any element along the given axes is true."""
    return input.any(normalized_axes(reduction_indices, input.ndim), keepdims=keep_dims)
