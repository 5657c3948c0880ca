"""Putting tensors together and taking them apart: concat and split, stack and unstack, and tile."""

from __future__ import annotations

import contextlib
import functools
import itertools
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorglass.graph import conversion, defaults, dims, dtypes, nest
from tensorglass.graph.composite import IndexedSlices
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    INDEX,
    INDICES,
    Array,
    Arrays,
    N,
    T,
    Tidx,
    Tlen,
    Tmultiples,
    int32,
    num,
    num_split,
)
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import not_differentiable, op
from tensorglass.graph.shapes import Dimension
from tensorglass.graph.static_values import constant_value, known_dims, known_value
from tensorglass.graph.tensor import Operand, Tensor, TensorLike
from tensorglass.ops import core
from tensorglass.ops.array import filling, gathering, searching, shaping, slicing
from tensorglass.ops.math import arithmetic, casts, logic, reductions, segments


def _with_size(shape: Sequence[Any], axis: int, size: Any) -> dims.Sizes:
    return (*shape[:axis], size, *shape[axis + 1 :])


def _axis(given: np.ndarray, rank: int) -> int:
    require(given.shape in ((), (1,)), "the axis must be a scalar")
    return dims.axis(given.item(), rank)


# Concatenating


def concat(values: Any, axis: TensorLike, name: str | None = "concat") -> Tensor:
    """Join tensors end to end along an axis that they already have."""
    if not isinstance(values, (list, tuple)):
        values = [values]
    if len(values) > 1:
        return ConcatV2(values, axis, name)
    if not values:
        raise ValueError("tf.concat needs at least one tensor")
    with defaults.name_scope(name):
        dims.with_rank(convert_to_tensor(axis, dtypes.int32, "concat_dim").dims, 0)
        return core.identity(values[0], name)


@op(Tidx=INDEX)
def ConcatV2(values: Arrays[T, N], axis: Array[Tidx]) -> Array[T]:
    """Its inputs, end to end."""
    if values[0].ndim == 0:  # old graphs join scalars as if they were vectors
        values = [np.atleast_1d(value) for value in values]
    return np.concatenate(values, _axis(axis, values[0].ndim))


@ConcatV2.shape_rule
def _concatenated_shape(values: list[Tensor], axis: Tensor) -> Dims:
    dims.with_rank(axis.dims, 0)
    rank = next((len(value.dims) for value in values if value.dims is not None), None)
    require(rank != 0, "scalars cannot be concatenated; stack them")
    known = known_value(axis)
    if rank is None:
        return None
    shapes = [dims.with_rank(value.dims, rank) for value in values]
    if known is None:
        return dims.unknown(rank)
    along = dims.axis(known, rank)
    others: list[Dims] = [_with_size(shape, along, None) for shape in shapes]
    return _with_size(
        dims.with_rank(functools.reduce(dims.merge, others), len(shapes[0])),
        along,
        dims.total(tuple([shape[along] for shape in shapes])),
    )


@op(variant_of=ConcatV2)
def Concat(concat_dim: Array[int32], values: Arrays[T, N]) -> Array[T]:
    """ConcatV2 with the axis first."""
    return ConcatV2.kernel(values, concat_dim)


@Concat.shape_rule
def _old_concatenated_shape(concat_dim: Tensor, values: list[Tensor]) -> Dims:
    return _concatenated_shape(values, concat_dim)


@ConcatV2.gradient
def _concat_gradient(op: Operation, grad: Tensor) -> list[Any]:
    return [*_pieces(grad, op.inputs[:-1], op.inputs[-1]), None]


@Concat.gradient
def _old_concat_gradient(op: Operation, grad: Tensor) -> list[Any]:
    return [None, *_pieces(grad, op.inputs[1:], op.inputs[0])]


def _pieces(grad: Any, parts: Sequence[Tensor], axis: Tensor) -> list[Any]:
    """Cut the gradient of a concatenation into one piece for each part."""
    if len(parts) == 1:
        return [grad]
    if isinstance(grad, IndexedSlices):
        return _sparse_pieces(grad, parts, axis)
    if defaults.executing_eagerly():
        along: int = np.asarray(axis).item()
        return split(grad, [part.shape.as_list()[along] for part in parts], along)
    if axis.op.type == "Const" and axis.op._control_flow_context is not grad.op._control_flow_context:
        axis = constant(constant_value(axis), axis.dtype)  # so that a loop need not save it for each pass
    axis = casts.cast(axis, dtypes.int32) % shaping.rank(parts[0])
    shapes = _shapes_of(parts)
    if len(parts) > 16:
        return split(grad, shaping.squeeze(slicing.slice(stack(shapes, 1), [axis, 0], [1, -1])), axis)
    return [slicing.slice(grad, begin, size) for begin, size in zip(ConcatOffset(axis, shapes), shapes)]


def _shapes_of(parts: Sequence[Tensor]) -> list[Tensor]:
    shapes = []
    for part in parts:
        shapes.append(shaping.shape(part))
        if not dims.is_known(part.dims):
            return shaping.shape_n(parts)
    return shapes


def _sparse_pieces(grad: IndexedSlices, parts: Sequence[Tensor], axis: Tensor) -> list[IndexedSlices]:
    along, known = axis % shaping.rank(parts[0]), constant_value(axis)
    if known is None or (known < 0 and parts[0].dims is None):
        raise ValueError("the sparse gradient of tf.concat needs to know its axis when the graph is built")
    shapes = [shaping.shape(part) for part in parts]
    if known == 0 or (known < 0 and known == -len(parts[0].dims or ())):
        return _pieces_by_row(grad, shapes, along)
    rank = shaping.shape(shapes[0])
    before = filling.fill(shaping.expand_dims(along, 0), 0)
    is_axis = concat([before, [1], filling.fill(rank - along - 1, 0)], 0)
    begin, pieces = filling.fill(rank, 0), []
    for shape in shapes:
        values = slicing.slice(grad.values, begin, concat([[-1], slicing.slice(shape, [1], [-1])], 0))
        pieces.append(IndexedSlices(values, grad.indices, shape))
        begin = arithmetic.add(begin, shape * is_axis)
    return pieces


def _pieces_by_row(grad: IndexedSlices, shapes: list[Tensor], axis: Tensor) -> list[IndexedSlices]:
    start, pieces = constant(0, grad.indices.dtype), []
    for shape in shapes:
        end = start + casts.cast(gathering.gather(shape, axis), grad.indices.dtype)
        inside = shaping.squeeze(
            searching.where(logic.logical_and(grad.indices >= start, grad.indices < end)), [1]
        )
        rows = gathering.gather(grad.indices, inside) - start
        pieces.append(IndexedSlices(gathering.gather(grad.values, inside), rows, shape))
        start = end
    return pieces


@op(outputs="offset")
def ConcatOffset(concat_dim: Array[int32], shape: Arrays[int32, N]) -> Arrays[int32, N]:
    """Where each part of a concatenation begins."""
    shapes = [shaping.vector(one, "each shape") for one in shape]
    axis = _axis(concat_dim, len(shapes[0]))
    if len({(len(one), _with_size(one, axis, 0)) for one in shapes}) > 1:
        raise ValueError(f"shapes {shapes} may differ only along axis {axis}")
    starts = itertools.accumulate([one[axis] for one in shapes[:-1]], initial=0)
    return [_with_size([0] * len(shapes[0]), axis, start) for start in starts]


@ConcatOffset.shape_rule
def _offset_shapes(concat_dim: Tensor, shape: list[Tensor]) -> list[Dims]:
    return [one.dims for one in shape]


not_differentiable(ConcatOffset)


# Splitting


def split(
    value: TensorLike,
    num_or_size_splits: TensorLike,
    axis: TensorLike = 0,
    num: int | None = None,
    name: str | None = "split",
) -> list[Tensor]:
    """Cut a tensor along an axis, into a number of equal parts or into parts of given sizes."""
    sizes = convert_to_tensor(num_or_size_splits)
    if isinstance(num_or_size_splits, (numbers.Integral, Dimension)):
        return Split(axis, value, num_or_size_splits, name)
    if sizes.dims == ():
        raise ValueError("the number of parts must be an int, not a tensor")
    num = dims.size(sizes.dims, 0) if num is None else num
    if num is None:
        raise ValueError(f"tf.split needs `num`, since the length of {sizes} is not known")
    return SplitV(value, sizes, axis, num, name)


def _cut(value: np.ndarray, axis: int, sizes: Sequence[int]) -> list[np.ndarray]:
    whole = (slice(None),) * axis
    edges = itertools.accumulate(sizes, initial=0)
    return [value[(*whole, slice(start, end))] for start, end in itertools.pairwise(edges)]


@op(renamed={"split_dim": "axis"}, views=True)
def Split(split_dim: Array[int32], value: Array[T], *, num_split: int) -> Arrays[T, num_split]:
    """Equal parts of `value`."""
    axis = _axis(split_dim, value.ndim)
    return _cut(value, axis, _equal_sizes(value.shape[axis], num_split))


def _equal_sizes(size: Any, count: int) -> list[Any]:
    if count < 1 or (size is not None and size % count):
        raise ValueError(f"size {size} does not split into {count} equal parts")
    return [None if size is None else size // count] * count


@Split.shape_rule
def _split_shapes(split_dim: Tensor, value: Tensor, *, num_split: int) -> list[Dims]:
    dims.with_rank(split_dim.dims, 0)
    known = known_value(split_dim)
    if known is None or value.dims is None:
        return [dims.unknown(dims.rank(value.dims))] * num_split
    axis = dims.axis(known, len(value.dims))
    return [_with_size(value.dims, axis, size) for size in _equal_sizes(value.dims[axis], num_split)]


@Split.gradient
def _split_gradient(op: Operation, *grads: Tensor) -> tuple[None, Tensor]:
    return None, concat(list(grads), op.inputs[0])


@op(Tlen=INDICES.defaulting(dtypes.int64), renamed={"split_dim": "axis"}, views=True)
def SplitV(
    value: Array[T], size_splits: Array[Tlen], split_dim: Array[int32], *, num_split: int
) -> Arrays[T, num_split]:
    """Parts of `value` with the given sizes, one of which may be -1, for "the rest"."""
    axis = _axis(split_dim, value.ndim)
    return _cut(value, axis, _stated_sizes(value.shape[axis], size_splits, num_split))


def _stated_sizes(size: Any, stated: np.ndarray, count: int) -> list[Any]:
    sizes = shaping.vector(stated, "size_splits")
    require(len(sizes) == count, "there must be one size for each part")
    require(sizes.count(-1) <= 1, "only one size can be -1")
    rest = None if size is None else size - sum(n for n in sizes if n != -1)
    if any(n < -1 for n in sizes) or (rest is not None and (rest < 0 if -1 in sizes else rest != 0)):
        raise ValueError(f"size {size} does not split into {sizes}")
    return [rest if n == -1 else n for n in sizes]


@SplitV.shape_rule
def _split_v_shapes(value: Tensor, size_splits: Tensor, split_dim: Tensor, *, num_split: int) -> list[Dims]:
    require(value.dims != (), "a scalar cannot be split")
    known, stated = known_value(split_dim), known_value(size_splits)
    if known is None or value.dims is None:
        return [dims.unknown(dims.rank(value.dims))] * num_split
    axis = _axis(known, len(value.dims))
    sizes = [None] * num_split if stated is None else _stated_sizes(value.dims[axis], stated, num_split)
    return [_with_size(value.dims, axis, size) for size in sizes]


@SplitV.gradient
def _split_v_gradient(op: Operation, *grads: Tensor) -> tuple[Tensor, None, None]:
    return concat(list(grads), op.inputs[2]), None, None


# Stacking


def stack(values: Any, axis: int = 0, name: str | None = "stack") -> Tensor:
    """Join tensors of one shape along a new axis."""
    # 1.15 cannot make one constant of a list that holds arrays or Dimensions, and so packs it.
    needs_packing = isinstance(values, (list, tuple)) and any(
        isinstance(v, Dimension) or (isinstance(v, np.ndarray) and v.ndim) for v in values
    )
    if axis == 0 and (not needs_packing or _first_operand(values) is not None):
        with contextlib.suppress(TypeError, ValueError):  # Pack, below, says what is wrong
            return convert_to_tensor(values, name=name)
    first = convert_to_tensor(values[0], name=name)
    if first.dims is not None:
        dims.axis(axis, len(first.dims) + 1)
    return Pack(values, axis, name)


@op()
def Pack(values: Arrays[T, N], *, axis: int = 0) -> Array[T]:
    """Its inputs, along a new axis."""
    if axis == 0 and not values[0].dtype.hasobject:
        return np.array(values)  # several times quicker than np.stack for the scalars that make up a shape
    if axis == 0 and len(values) == 1:
        return values[0][None].copy()
    return np.stack(values, axis)


@Pack.shape_rule
def _stacked_shape(values: list[Tensor], *, axis: int, op: Operation) -> Dims:
    shape = functools.reduce(dims.merge, [value.dims for value in values])
    if shape is None:
        return None
    axis = dims.axis(axis, len(shape) + 1)
    return (*shape[:axis], len(values), *shape[axis:])


@Pack.gradient
def _stack_gradient(op: Operation, grad: Tensor) -> list[Tensor]:
    return unstack(grad, len(op.inputs), op.attrs["axis"])


def _first_operand(nested: Sequence[Any]) -> Any:
    """The first tensor or variable in nested lists, or None."""
    if set(map(type, nested)) <= {int, float, bytes, str}:
        return None
    for item in nested:
        found = _first_operand(item) if isinstance(item, (list, tuple)) else item
        if isinstance(found, Operand):
            return found
    return None


def _list_as_tensor(value: Sequence[Any], dtype: DType | None, name: str | None, as_ref: bool) -> Any:
    """Lets a list that holds tensors, such as `[batch, 3]`, stand wherever a tensor can."""
    if as_ref or (first := _first_operand(value)) is None:
        return NotImplemented
    wanted = dtype or first.dtype.base_dtype
    if wanted is not first.dtype.base_dtype:
        value = nest.map_structure(
            lambda item: casts.cast(item, wanted) if isinstance(item, Operand) else item, value
        )
    return _packed(value, wanted, name or "packed")


def _packed(items: Sequence[Any], dtype: DType, name: str) -> Any:
    """Nested lists as Pack nodes. A list without tensors stays a list, to become one constant."""
    with defaults.name_scope(name) as scope:
        parts = [
            _packed(item, dtype, str(i)) if isinstance(item, (list, tuple)) else item
            for i, item in enumerate(items)
        ]
        if not any(isinstance(part, Operand) for part in parts):
            return parts
        tensors = [
            part if isinstance(part, Operand) else constant(part, dtype, name=str(i))
            for i, part in enumerate(parts)
        ]
        return Pack(tensors, name=scope)


conversion.register_tensor_conversion_function((list, tuple), _list_as_tensor, 99)


def unstack(
    value: TensorLike, num: int | None = None, axis: int = 0, name: str | None = "unstack"
) -> list[Tensor]:
    """Take a tensor apart along an axis, which the parts no longer have."""
    if num is None:
        value = convert_to_tensor(value)
        num = None if value.dims is None else value.dims[dims.axis(axis, len(value.dims))]
    if num is None:
        raise ValueError(f"tf.unstack needs `num`, since shape {value.shape} does not give it")
    return Unpack(value, num, axis, name)


@op(views=True)
def Unpack(value: Array[T], *, num: int, axis: int = 0) -> Arrays[T, num]:
    """Each slice along an axis."""
    axis = dims.axis(axis, value.ndim)
    dims.merge_size(value.shape[axis], num)
    whole = (slice(None),) * axis
    return [value[(*whole, index, ...)] for index in range(num)]


@Unpack.shape_rule
def _unstacked_shapes(value: Tensor, *, num: int, axis: int) -> list[Dims]:
    if value.dims is None:
        return [None] * num
    axis = dims.axis(axis, len(value.dims))
    dims.merge_size(value.dims[axis], num)
    return [value.dims[:axis] + value.dims[axis + 1 :]] * num


@Unpack.gradient
def _unstack_gradient(op: Operation, *grads: Tensor) -> Tensor:
    return stack(grads, op.attrs["axis"])


def parallel_stack(values: Sequence[TensorLike], name: str | None = "parallel_stack") -> Tensor:
    """`stack` for tensors of a fully known shape, without a gradient."""
    with defaults.name_scope(name):
        shape = dims.concatenate((len(values),), convert_to_tensor(values[0]).dims)
        return ParallelConcat([shaping.expand_dims(value, 0) for value in values], shape)


@op()
def ParallelConcat(values: Arrays[T, N], *, shape: Dims) -> Array[T]:
    """Its inputs, each of one row, end to end."""
    return np.concatenate(values).reshape(shape or ())


@ParallelConcat.shape_rule
def _parallel_shape(values: list[Tensor], *, shape: Dims) -> Dims:
    require(
        all(map(dims.is_known, [shape, *(value.dims for value in values)])), "all shapes must be fully known"
    )
    for value in values:
        dims.merge(value.dims, _with_size(shape or (), 0, 1))
    return shape


# Tiling


@op(Tmultiples=INDEX)
def Tile(input: Array[T], multiples: Array[Tmultiples]) -> Array[T]:
    """Its input, repeated `multiples[i]` times along each axis `i`."""
    counts = shaping.sizes(multiples, "multiples")
    require(len(counts) == input.ndim, "there must be one multiple for each axis")
    tiles = np.empty([n for pair in zip(counts, input.shape) for n in pair], input.dtype)
    tiles[...] = input[(None, slice(None)) * input.ndim or ...]
    return tiles.reshape([count * size for count, size in zip(counts, input.shape)])


tile = Tile.function


@Tile.shape_rule
def _tiled_shape(input: Tensor, multiples: Tensor) -> Dims:
    dims.with_rank(multiples.dims, 1)
    counts = known_dims(multiples)
    if counts is None:
        return dims.unknown(dims.rank(input.dims))
    pairs = zip(dims.with_rank(input.dims, len(counts)), counts)
    return tuple([0 if 0 in pair else dims.product(pair) for pair in pairs])


@Tile.gradient
def _tile_gradient(op: Operation, grad: Any) -> tuple[Tensor, None]:
    input, multiples = op.inputs
    shape = shaping.shape(input, out_type=multiples.dtype)
    # Each axis becomes two, (which tile, where in the tile), and the first of each pair is summed away.
    paired = shaping.reshape(shaping.transpose(stack([multiples, shape])), [-1])
    tile_axes = filling.range(0, shaping.size(paired), 2)
    if isinstance(grad, IndexedSlices):
        rows = casts.cast(shape[0], grad.indices.dtype)
        grad = segments.unsorted_segment_sum(grad.values, arithmetic.floormod(grad.indices, rows), rows)
        paired = concat([[1], paired[1:]], 0)
    total = reductions.reduce_sum(shaping.reshape(grad, paired), tile_axes)
    total.set_shape(input.dims)
    return total, None


def repeat(
    input: TensorLike, repeats: TensorLike, axis: int | None = None, name: str | None = None
) -> Tensor:
    """Repeat the slices along an axis, by one count or by one for each. With no axis, flatten first."""
    with defaults.name_scope(name, "Repeat", [input, repeats]):
        input = convert_to_tensor(input, name="input")
        if axis is None or input.dims == ():
            input, axis = shaping.reshape(input, [-1]), axis or 0
        counts = casts.cast(repeats, dtypes.int32)
        dims.at_most(counts.dims, 1)
        counts = shaping.broadcast_to(counts, [shaping.shape(input)[axis]])
        return gathering.gather(input, searching.where(filling.sequence_mask(counts))[:, 0], axis=axis)
