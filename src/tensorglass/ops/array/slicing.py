"""Regular selections of elements: slices, Python's `[]`, reversals and rolls."""

from __future__ import annotations

import builtins
import functools
import numbers
import sys
from typing import Any, NamedTuple

import numpy as np

from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.conversion import constant
from tensorglass.graph.dims import Dims, Sizes
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    INDEX,
    INDICES,
    Array,
    Index,
    T,
    Taxis,
    Tidx,
    Tlen,
    Tshift,
    bool as bool_,
)
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op, same_shape
from tensorglass.graph.shapes import Dimension, as_dims
from tensorglass.graph.static_values import known_dims, known_sizes, known_value
from tensorglass.graph.tensor import Operand, Tensor, TensorLike
from tensorglass.ops.array import filling, gathering, joining, padding, shaping
from tensorglass.ops.math import casts


def slice(input_: TensorLike, begin: TensorLike, size: TensorLike, name: str | None = None) -> Tensor:
    """The block of shape `size` that starts at `begin`. A size of -1 means "to the end"."""
    return Slice(input_, begin, size, name)


@op(Index=INDICES, views=True)
def Slice(input: Array[T], begin: Array[Index], size: Array[Index]) -> Array[T]:
    """A block of its input."""
    starts, sizes = begin.reshape(-1).tolist(), size.reshape(-1).tolist()
    require(len(starts) == len(sizes) == input.ndim, "begin and size need one entry for each axis")
    lengths = map(_block_length, input.shape, starts, sizes)
    return input[(*[builtins.slice(start, start + n) for start, n in zip(starts, lengths)], ...)]


def _block_length(whole: int, start: int, size: int) -> int:
    length = whole - start if size == -1 else size
    if not 0 <= start <= start + length <= whole:
        raise ValueError(f"a slice of size {size} from {start} does not fit in an axis of size {whole}")
    return length


@Slice.shape_rule
def _block_shape(input: Tensor, begin: Tensor, size: Tensor) -> Dims:
    (rank,) = dims.merge(dims.with_rank(begin.dims, 1), size.dims) or ()
    rank = dims.merge_size(rank, dims.rank(input.dims))
    if rank is None:
        return None
    starts, sizes = (known_sizes(bound) or [None] * rank for bound in (begin, size))
    require(all(n is None or n >= -1 for n in sizes), "a size cannot be below -1")
    return tuple(
        n if n != -1 else None if whole is None or start is None else _block_length(whole, start, n)
        for whole, start, n in zip(dims.with_rank(input.dims, rank), starts, sizes)
    )


@Slice.gradient
def _slice_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None, None]:
    input, begin, _ = op.inputs
    rank, size = shaping.rank(input), shaping.shape(op.outputs[0], out_type=begin.dtype)
    column = joining.stack([rank, 1])
    before = shaping.reshape(begin, column)
    after = shaping.reshape(shaping.shape(input, out_type=begin.dtype) - size - begin, column)
    return padding.pad(grad, joining.concat([before, after], 1)), None, None


# Strided slices


class Masks(NamedTuple):
    """What each entry of `begin`, `end` and `strides` stands for. Bit `i` of a mask describes entry `i`."""

    begin_mask: int = 0  # `:end`
    end_mask: int = 0  # `begin:`
    ellipsis_mask: int = 0  # `...`
    new_axis_mask: int = 0  # `None`
    shrink_axis_mask: int = 0  # a single index

    @classmethod
    def of(cls, op: Operation) -> Masks:
        return cls(*[op.attrs[name] for name in cls._fields])


def numpy_key(
    shape: Sizes, begin: np.ndarray, end: np.ndarray, strides: np.ndarray, masks: Masks
) -> tuple[Any, ...]:
    """For kernels: the key with which NumPy takes this strided slice, as a view, from an array of `shape`."""
    require(
        begin.ndim == 1 and begin.shape == end.shape == strides.shape,
        "begin, end and strides must be vectors of one length",
    )
    return _key(shape, tuple(begin.tolist()), tuple(end.tolist()), tuple(strides.tolist()), masks)


@functools.lru_cache(maxsize=4096)
def _key(shape: Sizes, begin: Sizes, end: Sizes, strides: Sizes, masks: Masks) -> tuple[Any, ...]:
    """An int or a slice for each axis and None for each new one. The final `...` keeps a scalar an array."""
    key: list[Any] = []
    for position, (start, stop, step) in enumerate(zip(begin, end, strides)):
        open_start, open_stop, is_ellipsis, is_new, is_index = (mask >> position & 1 for mask in masks)
        if is_ellipsis or is_new:
            key.append(... if is_ellipsis else None)
        elif step == 0 or (is_index and step < 0):
            raise ValueError(f"entry {position} of the slice cannot have a stride of {step}")
        else:
            key.append(
                start
                if is_index
                else builtins.slice(None if open_start else start, None if open_stop else stop, step)
            )
    require(key.count(...) <= 1, "a slice can have only one ellipsis")
    spare = len(shape) - sum(entry is not None and entry is not ... for entry in key)
    require(spare >= 0, f"too many indices for a tensor of rank {len(shape)}")
    gap = key.index(...) if ... in key else len(key)
    key[gap : gap + 1] = [builtins.slice(None)] * spare
    for axis, entry in enumerate(entry for entry in key if entry is not None):
        if type(entry) is int and shape[axis] is not None and not -shape[axis] <= entry < shape[axis]:
            raise ValueError(f"index {entry} is out of bounds for axis {axis}, of size {shape[axis]}")
    return (*key, ...)


def getitem(tensor: Tensor, key: Any, var: Any = None) -> Tensor:
    """`tensor[key]`. If the tensor is the value of the variable `var`, the slice's `assign` method works."""
    if isinstance(key, bool) or (
        isinstance(key, (Tensor, np.ndarray)) and dtypes.as_dtype(key.dtype).is_bool
    ):
        return gathering.boolean_mask(tensor, key)
    entries = [_entry(item) for item in (key if isinstance(key, (list, tuple)) else [key])]
    masks = [sum(1 << i for i, entry in enumerate(entries) if mask in entry[3]) for mask in Masks._fields]
    with defaults.name_scope(None, "strided_slice", [tensor]) as scope:
        if entries and var is None and defaults.executing_eagerly():
            *literals, _ = zip(*entries)
            if all(type(one) is int and abs(one) < 2**31 for part in literals for one in part):
                return StridedSlice(tensor, *literals, *masks)  # dispatch keeps their tensors
        if entries:
            bounds = [joining.stack([entry[part] for entry in entries]) for part in range(3)]
        else:
            bounds = [constant([], dtypes.int32)] * 3
        if any(bound.dtype is dtypes.int64 for bound in bounds):
            bounds = [casts.cast(bound, dtypes.int64) for bound in bounds]
        return _strided_slice(tensor, bounds, Masks(*masks), var, scope)


def _entry(item: Any) -> tuple[Any, Any, Any, list[str]]:
    """The begin, end and stride for one item between the brackets, and the masks that it sets."""
    if item is None or item is ...:
        return 0, 0, 1, ["new_axis_mask" if item is None else "ellipsis_mask"]
    if not isinstance(item, builtins.slice):
        return _index(item), item + 1, 1, ["shrink_axis_mask"]
    ends = {"begin_mask": item.start, "end_mask": item.stop}
    open_ends = [mask for mask, end in ends.items() if end is None or end is sys.maxsize]
    start, stop = (0 if mask in open_ends else _index(end) for mask, end in ends.items())
    return start, stop, 1 if item.step is None else _index(item.step), open_ends


def _index(item: Any) -> Any:
    if isinstance(item, (numbers.Integral, Dimension)):
        return item
    if isinstance(item, (Operand, np.ndarray)):
        given: Any = item
        if dtypes.as_dtype(given.dtype).base_dtype in INDICES.allowed and not as_dims(given.shape):
            return item
    raise TypeError(
        f"an index must be an int, a slice, `...`, None or an int32 or int64 scalar, not {item!r}"
    )


def strided_slice(
    input_: TensorLike,
    begin: TensorLike,
    end: TensorLike,
    strides: TensorLike = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    var: Any = None,
    name: str | None = None,
) -> Tensor:
    """What `input_[...]` builds, with the key spelled out as three vectors and five masks."""
    bounds = [begin, end, filling.ones_like(begin) if strides is None else strides]
    masks = Masks(begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
    return _strided_slice(input_, bounds, masks, var, name)


def _strided_slice(
    input: TensorLike, bounds: list[Any], masks: Masks, variable: Any, name: str | None
) -> Tensor:
    result = StridedSlice(input, *bounds, *masks, name)
    assign_name = (name or "strided_slice") + "_assign"

    def assign(val: TensorLike, name: str | None = None) -> Any:
        if variable is None:
            raise ValueError("only a slice of a variable can be assigned to")
        return variable._strided_slice_assign(*bounds, val, name=name or assign_name, **masks._asdict())

    result.assign = assign
    return result


@op(Index=INDICES, views=True)
def StridedSlice(
    input: Array[T],
    begin: Array[Index],
    end: Array[Index],
    strides: Array[Index],
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Array[T]:
    """`input[key]`, for a key of ints, slices, None and an ellipsis."""
    masks = Masks(begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
    return input[numpy_key(input.shape, begin, end, strides, masks)]


@StridedSlice.shape_rule
def _strided_shape(input: Tensor, begin: Tensor, end: Tensor, strides: Tensor, *, op: Operation) -> Dims:
    dims.with_rank(functools.reduce(dims.merge, [begin.dims, end.dims, strides.dims]), 1)
    starts, stops, steps = known_value(begin), known_value(end), known_value(strides)
    if input.dims is None or steps is None:
        return None
    is_exact = starts is not None and stops is not None
    if is_exact:
        key = numpy_key(input.dims, starts, stops, steps, Masks.of(op))
    else:  # only the axes that are taken whole have a known size
        key = numpy_key((None,) * len(input.dims), steps, steps, steps, Masks.of(op))
    sizes, shape = iter(input.dims), []
    for entry in key[:-1]:
        size = 1 if entry is None else next(sizes)
        if entry is None:
            shape.append(size)
        elif isinstance(entry, builtins.slice):
            is_known = size is not None and (is_exact or entry.start is entry.stop is None)
            shape.append(len(range(size)[entry]) if is_known else None)
    return tuple(shape)


@StridedSlice.gradient
def _strided_slice_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None, None, None]:
    input, *bounds = op.inputs
    shape = shaping.shape(input, out_type=bounds[0].dtype)
    return StridedSliceGrad(shape, *bounds, grad, *Masks.of(op)), None, None, None


def assign_slice(target: np.ndarray, key: tuple[Any, ...], value: np.ndarray) -> None:
    """For kernels: `target[key] = value`, without broadcasting."""
    view = target[key]
    if view.shape != value.shape:
        raise ValueError(f"the slice has shape {view.shape}, but the value has shape {value.shape}")
    view[...] = value


@op(Index=INDICES)
def StridedSliceGrad(
    shape: Array[Index],
    begin: Array[Index],
    end: Array[Index],
    strides: Array[Index],
    dy: Array[T],
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Array[T]:
    """Zeros, with `dy` where the slice was taken."""
    masks = Masks(begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
    result = np.zeros(shaping.sizes(shape), dy.dtype)
    assign_slice(result, numpy_key(result.shape, begin, end, strides, masks), dy)
    return result


@StridedSliceGrad.shape_rule
def _unsliced_shape(shape: Tensor, *others: Tensor) -> Dims:
    return known_dims(shape)


@StridedSliceGrad.gradient
def _strided_slice_grad_gradient(op: Operation, grad: Tensor) -> tuple[Tensor | None, ...]:
    return None, None, None, None, StridedSlice(grad, *op.inputs[1:4], *Masks.of(op))


@op(Index=INDICES, shape=same_shape)
def TensorStridedSliceUpdate(
    input: Array[T],
    begin: Array[Index],
    end: Array[Index],
    strides: Array[Index],
    value: Array[T],
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Array[T]:
    """A copy of `input` with one slice replaced."""
    masks = Masks(begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
    result = input.copy()
    assign_slice(result, numpy_key(input.shape, begin, end, strides, masks), value)
    return result


# Reversing and rolling


@op(Tidx=INDEX, views=True)
def ReverseV2(tensor: Array[T], axis: Array[Tidx]) -> Array[T]:
    """Its input, back to front along some axes."""
    return np.flip(tensor, tuple(_distinct_axes(axis, tensor.ndim))) if tensor.ndim else tensor


reverse = ReverseV2.function


def _distinct_axes(given: np.ndarray, rank: int) -> list[int]:
    axes = [dims.axis(axis, rank) for axis in shaping.vector(given, "axis")]
    require(len(set(axes)) == len(axes), "an axis is named twice")
    return axes


@ReverseV2.shape_rule
def _reversed_shape(tensor: Tensor, axis: Tensor) -> Dims:
    dims.with_rank(axis.dims, 1)
    if tensor.dims is not None and (axes := known_value(axis)) is not None:
        _distinct_axes(axes, len(tensor.dims))
    return tensor.dims


@op(shape=same_shape, views=True, variant_of=ReverseV2)
def Reverse(tensor: Array[T], dims: Array[bool_]) -> Array[T]:
    """ReverseV2, with a flag for each axis."""
    require(tensor.ndim == 0 or dims.shape == (tensor.ndim,), "there must be one flag for each axis")
    return ReverseV2.kernel(tensor, np.flatnonzero(dims))


@Reverse.gradient
@ReverseV2.gradient
def _reverse_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None]:
    return (Reverse if op.type == "Reverse" else ReverseV2)(grad, op.inputs[1]), None


def reverse_sequence(
    input: TensorLike,
    seq_lengths: TensorLike,
    seq_axis: int | None = None,
    batch_axis: int | None = None,
    name: str | None = None,
    seq_dim: int | None = None,
    batch_dim: int | None = None,
) -> Tensor:
    """Reverse the first `seq_lengths[i]` steps of each sequence `i`, and leave its padding where it is."""
    seq_axis = shaping.either("seq_axis", seq_axis, "seq_dim", seq_dim)
    batch_axis = shaping.either("batch_axis", batch_axis, "batch_dim", batch_dim)
    return ReverseSequence(input, seq_lengths, seq_axis, batch_axis, name)


@op(Tlen=INDICES.defaulting(dtypes.int64))
def ReverseSequence(
    input: Array[T], seq_lengths: Array[Tlen], *, seq_dim: int, batch_dim: int = 0
) -> Array[T]:
    """Each sequence, with its first steps reversed."""
    require(seq_dim != batch_dim, "the sequence and batch axes must differ")
    _with_batch(input.shape, seq_lengths.shape, seq_dim, batch_dim)
    sequences = np.moveaxis(input, (batch_dim, seq_dim), (0, 1))
    lengths, steps = seq_lengths[:, None], np.arange(sequences.shape[1])
    require(((lengths >= 0) & (lengths <= len(steps))).all(), f"each length must be in [0, {len(steps)}]")
    sources = np.where(steps < lengths, lengths - 1 - steps, steps)
    return np.moveaxis(sequences[np.arange(len(lengths))[:, None], sources], (0, 1), (batch_dim, seq_dim))


def _with_batch(shape: Dims, lengths: Dims, seq_dim: int, batch_dim: int) -> Dims:
    (count,) = dims.with_rank(lengths, 1)
    if shape is None:
        return None
    dims.axis(seq_dim, len(shape))
    axis = dims.axis(batch_dim, len(shape))
    return (*shape[:axis], dims.merge_size(shape[axis], count), *shape[axis + 1 :])


@ReverseSequence.shape_rule
def _sequences_shape(input: Tensor, seq_lengths: Tensor, *, seq_dim: int, batch_dim: int) -> Dims:
    return _with_batch(input.dims, seq_lengths.dims, seq_dim, batch_dim)


@ReverseSequence.gradient
def _reverse_sequence_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None]:
    return ReverseSequence(grad, op.inputs[1], op.attrs["seq_dim"], op.attrs["batch_dim"]), None


@op(Tshift=INDICES, Taxis=INDICES)
def Roll(input: Array[T], shift: Array[Tshift], axis: Array[Taxis]) -> Array[T]:
    """Its input, moved along some axes. What falls off one end comes back at the other."""
    _rolled_dims(input.shape, shift.shape, axis.shape)
    return np.roll(input, shift.tolist(), axis.tolist())


roll = Roll.function


def _rolled_dims(input: Dims, shift: Dims, axis: Dims) -> Dims:
    dims.at_most(dims.merge(shift, axis), 1)
    return dims.at_least(input, 1)


@Roll.shape_rule
def _rolled_shape(input: Tensor, shift: Tensor, axis: Tensor) -> Dims:
    return _rolled_dims(input.dims, shift.dims, axis.dims)


@Roll.gradient
def _roll_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None, None]:
    return Roll(grad, -op.inputs[1], op.inputs[2]), None, None
