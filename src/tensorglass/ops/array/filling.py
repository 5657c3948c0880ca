"""Tensors made from a shape and a few numbers: zeros, ones, ranges, one-hot codes and masks."""

from __future__ import annotations

import contextlib
import functools
import math
import operator
from typing import Any

import numpy as np

from tensorglass.graph import defaults, dims, dtypes, literals
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.dims import Dims, Sizes
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    FLOATS,
    INDEX,
    INDICES,
    NUMBERS,
    TI,
    Array,
    Scalar,
    T,
    Tidx,
    Types,
    dtype,
    index_type,
    int32,
)
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import not_differentiable, op, same_shape
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.static_values import known_dims, known_sizes, known_value
from tensorglass.graph.tensor import Operand, Tensor, TensorLike
from tensorglass.ops.array import joining, shaping
from tensorglass.ops.math import arithmetic, casts, reductions

_LARGE = 1000  # from this many elements on, zeros and ones are a Fill rather than a constant


def zeros(shape: TensorLike, dtype: Any = dtypes.float32, name: str | None = None) -> Tensor:
    """A tensor of zeros, False or empty strings."""
    dtype = dtypes.as_dtype(dtype).base_dtype
    return _filled(shape, literals.zero(dtype), dtype, name, "zeros")


def ones(shape: TensorLike, dtype: Any = dtypes.float32, name: str | None = None) -> Tensor:
    """A tensor of ones."""
    return _filled(shape, 1, dtypes.as_dtype(dtype).base_dtype, name, "ones")


def _filled(shape: TensorLike, value: Any, dtype: DType, name: str | None, default_name: str) -> Tensor:
    with defaults.name_scope(name, default_name, [shape]) as scope:
        if _is_small(shape):
            return constant(value, dtype, shape, scope)
        if not isinstance(shape, Tensor):
            try:
                shape = convert_to_tensor(TensorShape(shape))
            except (TypeError, ValueError):
                shape = convert_to_tensor(shape, dtypes.int32)
        if not shape.dims:
            shape = shaping.reshape(shape, [-1])
        return Fill(shape, constant(value, dtype), scope)


def _is_small(shape: TensorLike) -> bool:
    if isinstance(shape, Operand) or not np.iterable(shape):
        return False
    # If some sizes are tensors, 1.15 leaves this product and comparison in the graph, where they shift seeds.
    with contextlib.suppress(TypeError, ValueError):
        return bool(not list(shape) or functools.reduce(operator.mul, shape) < _LARGE)
    return False


def fill(dims: TensorLike, value: TensorLike, name: str | None = None) -> Tensor:
    """A tensor of shape `dims` that holds `value` everywhere."""
    return Fill(dims, value, name)


@op(index_type=INDEX)
def Fill(dims: Array[index_type], value: Array[T]) -> Array[T]:
    """One value, everywhere."""
    require(value.shape in ((), (1,)), "the value to fill with must be a scalar")
    return np.full(shaping.sizes(dims), value.reshape(()))


@Fill.shape_rule
def _filled_shape(shape: Tensor, value: Tensor, *, op: Operation) -> Dims:
    dims.with_rank(shape.dims, 1)
    dims.with_rank(value.dims, 0)
    require(all(n is None or n >= 0 for n in known_sizes(shape) or ()), "a size cannot be negative")
    return known_dims(shape)


@Fill.gradient
def _fill_gradient(op: Operation, grad: Tensor) -> tuple[None, Tensor]:
    return None, reductions.reduce_sum(grad)


@op(stateful=True)
def Empty(shape: Array[int32], *, dtype: DType, init: bool = False) -> Array[dtype]:
    """A new tensor. It holds zeros even if that was not asked for."""
    return np.full(shaping.sizes(shape), literals.zero(dtype))


Empty.shape_rule(known_dims)


def zeros_like(
    tensor: TensorLike, dtype: Any = None, name: str | None = None, optimize: bool = True
) -> Tensor:
    """Zeros in the shape of `tensor`."""
    with defaults.name_scope(name, "zeros_like", [tensor]) as scope:
        tensor = convert_to_tensor(tensor, name="tensor")
        dtype = tensor.dtype if dtype is None else dtypes.as_dtype(dtype)
        if optimize and dims.is_known(tensor.dims) and tensor.dtype.base_dtype is not dtypes.variant:
            return zeros(tensor.shape, dtype, scope)
        if dtype is not tensor.dtype and dtype is not dtypes.variant:
            return zeros(shaping.shape_internal(tensor, optimize=optimize), dtype, scope)
        return ZerosLike(tensor, scope)


@op(outputs="y", shape=same_shape)
def ZerosLike(x: Array[T], *, T: DType) -> Array[T]:
    """Zeros in the shape of `x`. The object inside a variant says what its own zero is."""
    return x.item().zeros_like() if T is dtypes.variant else np.full(x.shape, literals.zero(T))


def ones_like(
    tensor: TensorLike, dtype: Any = None, name: str | None = None, optimize: bool = True
) -> Tensor:
    """Ones in the shape of `tensor`."""
    with defaults.name_scope(name, "ones_like", [tensor]) as scope:
        tensor = convert_to_tensor(tensor, name="tensor")
        result = ones(shaping.shape_internal(tensor, optimize=optimize), dtype or tensor.dtype, scope)
        result.set_shape(tensor.dims)
        return result


@op(T=NUMBERS | Types(dtypes.bool), outputs="y", shape=same_shape)
def OnesLike(x: Array[T]) -> Array[T]:
    """Ones in the shape of `x`."""
    return np.ones(x.shape, x.dtype)


# Sequences

_RANGE_TYPES = [dtypes.int32, dtypes.int64, dtypes.float32, dtypes.float64]  # narrowest first


def range(
    start: TensorLike,
    limit: TensorLike = None,
    delta: TensorLike = 1,
    dtype: Any = None,
    name: str | None = "range",
) -> Tensor:
    """Numbers `delta` apart, from `start` to just below `limit`. Given one number, from 0 up to it."""
    if limit is None:
        start, limit = 0, start
    with defaults.name_scope(name, "Range", [start, limit, delta]) as scope:
        named = {"start": start, "limit": limit, "delta": delta}
        bounds = [convert_to_tensor(value, dtype, role) for role, value in named.items()]
        if dtype is None:
            if any(bound.dtype.base_dtype not in _RANGE_TYPES for bound in bounds):
                raise TypeError("tf.range takes int32, int64, float32 or float64")
            widest = max((bound.dtype.base_dtype for bound in bounds), key=_RANGE_TYPES.index)
            bounds = [casts.cast(bound, widest) for bound in bounds]
        return Range(*bounds, name=scope)


@op(Tidx=(FLOATS | INDICES).defaulting(dtypes.int32))
def Range(start: Array[Tidx], limit: Array[Tidx], delta: Array[Tidx]) -> Array[Tidx]:
    """Numbers `delta` apart. Floats are a running sum, with its rounding errors."""
    count = _range_length(start, limit, delta)
    if start.dtype.kind == "i":
        return np.arange(start.item(), limit.item(), delta.item(), dtype=start.dtype)
    steps = np.full(count, delta.reshape(()))
    steps[:1] = start
    return np.cumsum(steps, dtype=steps.dtype)


def _range_length(start: Any, limit: Any, delta: Any) -> int:
    require(start.size == limit.size == delta.size == 1, "start, limit and delta must be scalars")
    first, last, step = start.item(), limit.item(), delta.item()
    require(step != 0, "delta cannot be 0")
    if not (first <= last if step > 0 else first >= last):
        raise ValueError(f"steps of {step} do not lead from {first} to {last}")
    if start.dtype.kind == "i":
        return -((first - last) // step)
    count = ((limit - start) / delta).item()
    require(math.isfinite(count), "the range has no end")
    return math.ceil(abs(count))


@Range.shape_rule
def _range_shape(start: Tensor, limit: Tensor, delta: Tensor) -> Dims:
    for bound in (start, limit, delta):
        dims.with_rank(bound.dims, 0)
    bounds = [known_value(bound) for bound in (start, limit, delta)]
    return (None if any(bound is None for bound in bounds) else _range_length(*bounds),)


@op(T=FLOATS, Tidx=INDEX)
def LinSpace(start: Scalar[T], stop: Scalar[T], num: Scalar[Tidx]) -> Array[T]:
    """`num` evenly spaced numbers, of which the first is `start` and the last is `stop`."""
    require(num > 0, "num must be positive")
    if num == 1:
        return start.reshape(1)
    step = (stop - start) / (num - 1).astype(start.dtype)
    return np.append(start + step * np.arange(num - 1).astype(start.dtype), stop)


linspace = LinSpace.function


@LinSpace.shape_rule
def _linspace_shape(start: Tensor, stop: Tensor, num: Tensor) -> Dims:
    for scalar in (start, stop, num):
        dims.with_rank(scalar.dims, 0)
    count = known_value(num)
    require(count is None or count > 0, "num must be positive")
    return (count,)


def sequence_mask(
    lengths: TensorLike, maxlen: TensorLike = None, dtype: Any = dtypes.bool, name: str | None = None
) -> Tensor:
    """For each length, a row of `maxlen` entries of which that many are true."""
    with defaults.name_scope(name, "SequenceMask", [lengths, maxlen]):
        lengths = convert_to_tensor(lengths)
        if maxlen is None:
            longest = reductions.Max(lengths, _every_axis(lengths))
            maxlen = arithmetic.maximum(constant(0, longest.dtype), longest)
        maxlen = convert_to_tensor(maxlen)
        dims.with_rank(maxlen.dims, 0)
        positions = Range(constant(0, maxlen.dtype), maxlen, constant(1, maxlen.dtype))
        mask = positions < casts.Cast(shaping.expand_dims(lengths, -1), maxlen.dtype)
        return mask if dtype is None or dtypes.as_dtype(dtype).is_bool else casts.Cast(mask, dtype)


def _every_axis(tensor: Tensor) -> Tensor:
    if tensor.dims is None:
        return Range(0, shaping.rank(tensor), 1)
    return constant(np.arange(len(tensor.dims)), dtypes.int32)


# One-hot codes


def one_hot(
    indices: TensorLike,
    depth: TensorLike,
    on_value: TensorLike = None,
    off_value: TensorLike = None,
    axis: int | None = None,
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    """A new axis of size `depth`, with `on_value` at each index and `off_value` elsewhere."""
    with defaults.name_scope(name, "one_hot", [indices, depth, on_value, off_value]) as scope:
        found = [convert_to_tensor(one).dtype.base_dtype for one in (on_value, off_value) if one is not None]
        dtype = dtypes.as_dtype(dtype or (found[0] if found else dtypes.float32))
        if any(one is not dtype for one in found):
            raise TypeError(f"on_value and off_value must be {dtype.name}, not {found}")
        if on_value is None:
            on_value = convert_to_tensor(1, dtype, "on_value")
        if off_value is None:
            off_value = convert_to_tensor(0, dtype, "off_value")
        return OneHot(indices, depth, on_value, off_value, axis, scope)


@op(TI=(INDICES | Types(dtypes.uint8)).defaulting(dtypes.int64))
def OneHot(
    indices: Array[TI], depth: Scalar[int32], on_value: Scalar[T], off_value: Scalar[T], *, axis: int = -1
) -> Array[T]:
    """A code for each index. One that is outside [0, depth) is off everywhere."""
    _with_depth(indices.shape, int(depth), axis)
    flat = indices.reshape(-1)
    codes = np.full((flat.size, int(depth)), off_value)
    (rows,) = np.nonzero((flat >= 0) & (flat < depth))
    codes[rows, flat[rows]] = on_value
    codes = codes.reshape(*indices.shape, int(depth))
    return codes if axis == -1 else np.moveaxis(codes, -1, axis)


def _with_depth(shape: Sizes, depth: Any, axis: int) -> Sizes:
    require(depth is None or depth >= 0, "depth cannot be negative")
    require(axis >= -1, "the axis must be -1 or more")
    axis = dims.axis(axis, len(shape) + 1)
    return (*shape[:axis], depth, *shape[axis:])


@OneHot.shape_rule
def _one_hot_shape(indices: Tensor, depth: Tensor, on_value: Tensor, off_value: Tensor, *, axis: int) -> Dims:
    dims.with_rank(depth.dims, 0)
    return None if indices.dims is None else _with_depth(indices.dims, known_value(depth), axis)


def meshgrid(*args: TensorLike, indexing: str = "xy", name: str | None = "meshgrid") -> list[Tensor]:
    """Coordinate arrays for the grid that some vectors span. With "xy", the first two axes change places."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")

    def along(axis: int, vector: TensorLike) -> Tensor:
        return shaping.reshape(vector, [1] * axis + [-1] + [1] * (len(args) - axis - 1))

    with defaults.name_scope(name, "meshgrid", args):
        lines = [along(axis, joining.stack(vector)) for axis, vector in enumerate(args)]
        sizes = [shaping.size(vector) for vector in args]
        dtype = convert_to_tensor(args[0]).dtype
        if indexing == "xy" and len(args) > 1:
            lines[:2], sizes[:2] = (along(1, lines[0]), along(0, lines[1])), sizes[1::-1]
        grid = ones(sizes, dtype)
        return [line * grid for line in lines]


not_differentiable(ZerosLike, OnesLike, Range, LinSpace, OneHot)
