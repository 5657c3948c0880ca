"""Moving a sparse tensor's entries: reorder, reshape, transpose, concat, slice, split, retain and fill."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.composite import SparseTensor
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import NUMBERS, Array, Arrays, N, Scalar, T, bool as bool_, int64, num_split
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import not_differentiable, op
from tensorglass.graph.shapes import as_dims
from tensorglass.graph.static_values import constant_value, known_dims
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import checks, core
from tensorglass.ops.array import filling, gathering, joining, searching, shaping
from tensorglass.ops.math import arithmetic, casts, reductions
from tensorglass.ops.sparse import coordinates
from tensorglass.ops.sparse.coordinates import SparseLike

_PARTS = "output_indices output_values output_shape"


def _copy_of_shape(sparse: SparseTensor) -> Any:
    """The dense shape for a result, which stays static if it was."""
    return sparse.shape.as_list() if sparse.shape.is_fully_defined() else core.identity(sparse.dense_shape)


def sparse_reorder(sp_input: SparseLike, name: str | None = None) -> SparseTensor:
    """The same tensor with its entries in row-major order, which most sparse ops expect."""
    sparse = coordinates.as_sparse(sp_input)
    indices, values = SparseReorder(*coordinates.parts(sparse), name)
    return SparseTensor(indices, values, _copy_of_shape(sparse))


@op(outputs="output_indices output_values")
def SparseReorder(
    input_indices: Array[int64], input_values: Array[T], input_shape: Array[int64]
) -> tuple[Array[int64], Array[T]]:
    """The entries in row-major order."""
    coordinates.check(input_indices, input_values, input_shape)
    order = coordinates.row_major(input_indices)
    return input_indices[order], input_values[order]


@SparseReorder.shape_rule
def _reordered_shapes(indices: Tensor, values: Tensor, shape: Tensor) -> tuple[Dims, Dims]:
    return dims.with_rank(indices.dims, 2), dims.with_rank(values.dims, 1)


@SparseReorder.gradient
def _reorder_gradient(op: Operation, _: Tensor, grad: Tensor) -> tuple[None, Tensor, None]:
    indices, _, shape = op.inputs
    moved = sparse_reorder(SparseTensor(indices, filling.range(shaping.shape(indices)[0]), shape))
    return None, gathering.gather(grad, shaping.invert_permutation(moved.values)), None


def sparse_transpose(
    sp_input: SparseTensor, perm: TensorLike = None, name: str | None = None
) -> SparseTensor:
    """Reorder the axes, by default into reverse."""
    with defaults.name_scope(name, "SparseTranspose", [sp_input]):
        if perm is None:
            rank = shaping.rank(sp_input)
            perm = (rank - 1) - filling.range(0, rank, 1)
        indices = shaping.transpose(gathering.gather(shaping.transpose(sp_input.indices), perm))
        order, static = constant_value(convert_to_tensor(perm)), as_dims(sp_input.shape)
        shape: TensorLike
        if order is not None and static is not None and dims.is_known(static):
            shape = [static[axis] for axis in order]
        else:
            shape = gathering.gather(sp_input.dense_shape, perm)
        return sparse_reorder(SparseTensor(indices, sp_input.values, shape))


# Shapes


def sparse_reshape(sp_input: SparseLike, shape: TensorLike, name: str | None = None) -> SparseTensor:
    """The sparse form of `tf.reshape`."""
    sparse, shape = coordinates.as_sparse(sp_input), casts.cast(shape, dtypes.int64)
    with defaults.name_scope(name, "SparseReshape", [sparse]) as scope:
        indices, new_shape = SparseReshape(sparse.indices, sparse.dense_shape, shape, scope)
        wanted = constant_value(shape)
        if wanted is not None and sparse.shape.is_fully_defined():
            new_shape = constant(_resolved(wanted.tolist(), sparse.shape.num_elements()), dtypes.int64)
        return SparseTensor(indices, core.identity(sparse.values), new_shape)


def _resolved(wanted: list[int], count: Any) -> list[int]:
    """A shape for `count` elements, with its -1 worked out."""
    require(
        wanted.count(-1) <= 1 and min(wanted, default=0) >= -1, "one size can be -1, and no other negative"
    )
    stated = math.prod(n for n in wanted if n != -1)
    if (stated == 0 or count % stated) if -1 in wanted else count != stated:
        raise ValueError(f"{count} elements cannot take the shape {wanted}")
    return [count // stated if n == -1 else n for n in wanted]


@op(outputs="output_indices output_shape")
def SparseReshape(
    input_indices: Array[int64], input_shape: Array[int64], new_shape: Array[int64]
) -> tuple[Array[int64], Array[int64]]:
    """The coordinates that the entries have in another shape, and that shape."""
    coordinates.count_and_rank(input_indices.shape, None, input_shape.shape)
    old = shaping.sizes(input_shape)
    new = _resolved(shaping.vector(new_shape, "new_shape"), math.prod(old))
    if tuple(new) == old:  # Feature columns ask for this all the time.
        return input_indices.copy(), new
    offsets = input_indices @ _strides(old)
    indices = offsets[:, None] // _strides(new)
    indices[:, 1:] %= np.array(new[1:], np.int64)
    return indices, new


def _strides(shape: Sequence[int]) -> np.ndarray:
    return np.array([math.prod(shape[axis + 1 :]) for axis in range(len(shape))], np.int64)


@SparseReshape.shape_rule
def _reshaped_shapes(indices: Tensor, shape: Tensor, new_shape: Tensor) -> tuple[Dims, Dims]:
    (rank,) = dims.with_rank(new_shape.dims, 1)
    return (dims.with_rank(indices.dims, 2)[0], rank), (rank,)


def sparse_expand_dims(
    sp_input: SparseTensor, axis: TensorLike = None, name: str | None = None
) -> SparseTensor:
    """Insert an axis of size 1, by default as the last."""
    if not isinstance(sp_input, SparseTensor):
        raise TypeError(f"a SparseTensor was expected, not {sp_input!r}")
    with defaults.name_scope(name, "expand_dims", [sp_input]):
        indices, values, shape = coordinates.parts(sp_input)
        rank = dims.size(shape.dims, 0)
        axis = (-1 if axis is None else axis) % ((shaping.size(shape) if rank is None else rank) + 1)
        zeros = filling.zeros([shaping.shape(indices)[0], 1], dtypes.int64)
        indices = joining.concat([indices[:, :axis], zeros, indices[:, axis:]], 1)
        return SparseTensor(indices, values, joining.concat([shape[:axis], [1], shape[axis:]], 0))


def sparse_reset_shape(sp_input: SparseLike, new_shape: TensorLike = None) -> SparseTensor:
    """The same entries in a larger shape or, by default, in the smallest that holds them."""
    sparse = coordinates.as_sparse(sp_input)
    indices, values, shape = map(core.identity, coordinates.parts(sparse))
    if new_shape is None:
        return SparseTensor(indices, values, arithmetic.maximum(reductions.reduce_max(indices, 0) + 1, 0))
    wanted = casts.cast(new_shape, dtypes.int64)
    dims.merge(dims.with_rank(wanted.dims, 1), shape.dims)
    known = constant_value(wanted)
    if known is not None and sparse.shape.is_fully_defined():
        if (known < sparse.shape.as_list()).any():
            raise ValueError(f"shape {sparse.shape} cannot shrink to {known}")
        return SparseTensor(indices, values, known)
    same_rank = checks.assert_equal(shaping.shape(shape), shaping.shape(wanted))
    wanted = core.with_dependencies([same_rank], wanted)
    return SparseTensor(
        indices, values, core.with_dependencies([checks.assert_less_equal(shape, wanted)], wanted)
    )


# Joining and cutting


def sparse_concat(
    axis: Any,
    sp_inputs: Any,
    name: str | None = None,
    expand_nonconcat_dim: bool = False,
    concat_dim: int | None = None,
    expand_nonconcat_dims: bool | None = None,
) -> SparseTensor:
    """The sparse form of `tf.concat`. With `expand_nonconcat_dim`, each other axis takes its largest size."""
    axis = shaping.either("axis", axis, "concat_dim", concat_dim)
    inputs = [
        coordinates.as_sparse(one) for one in (sp_inputs if isinstance(sp_inputs, list) else [sp_inputs])
    ]
    if len(inputs) == 1:
        return inputs[0]
    indices, values, shapes = zip(*map(coordinates.parts, inputs))
    if expand_nonconcat_dim or expand_nonconcat_dims:
        largest = reductions.reduce_max(joining.stack(shapes), 0)
        is_axis = filling.one_hot(axis % shaping.size(largest), shaping.size(largest), True, False)
        shapes = tuple(searching.where(is_axis, shape, largest) for shape in shapes)
    joined = SparseConcat(indices, values, shapes, axis, name)
    static = [as_dims(one.shape) for one in inputs]
    if all(map(dims.is_known, static)) and len(set(map(dims.rank, static))) == 1:
        sizes = np.array(static)
        shape = sizes.max(axis=0)
        shape[axis] = sizes[:, axis].sum()
        return SparseTensor(joined.output_indices, joined.output_values, constant(shape, dtypes.int64))
    return SparseTensor(*joined)


@op(outputs=_PARTS)
def SparseConcat(
    indices: Arrays[int64, N], values: Arrays[T, N], shapes: Arrays[int64, N], *, concat_dim: int
) -> tuple[Array[int64], Array[T], Array[int64]]:
    """Sparse tensors end to end."""
    for one in zip(indices, values, shapes):
        coordinates.check(*one)
    sizes = np.stack(shapes)
    is_axis = np.arange(sizes.shape[1]) == dims.axis(concat_dim, sizes.shape[1])
    require(((sizes == sizes[0]) | is_axis).all(), f"the shapes may differ only along axis {concat_dim}")
    starts = (np.cumsum(sizes, axis=0) - sizes) * is_axis
    moved = np.concatenate([places + start for places, start in zip(indices, starts)])
    order = coordinates.row_major(moved)
    return moved[order], np.concatenate(values)[order], np.where(is_axis, sizes.sum(axis=0), sizes[0])


@SparseConcat.shape_rule
def _concatenated_shapes(
    indices: list[Tensor], values: list[Tensor], shapes: list[Tensor]
) -> tuple[Dims, ...]:
    counts, ranks = zip(
        *[coordinates.count_and_rank(i.dims, v.dims, s.dims) for i, v, s in zip(indices, values, shapes)]
    )
    return coordinates.part_dims(functools.reduce(dims.merge_size, ranks), dims.total(counts))


def sparse_slice(
    sp_input: SparseLike, start: TensorLike, size: TensorLike, name: str | None = None
) -> SparseTensor:
    """The block of shape `size` that begins at `start`, cut off at the tensor's edge."""
    parts = coordinates.parts(sp_input)
    start, size = convert_to_tensor(start, dtypes.int64), convert_to_tensor(size, dtypes.int64)
    with defaults.name_scope(name, "SparseSlice", parts) as scope:
        return SparseTensor(*SparseSlice(*parts, start, size, scope))


@op(outputs=_PARTS)
def SparseSlice(
    indices: Array[int64], values: Array[T], shape: Array[int64], start: Array[int64], size: Array[int64]
) -> tuple[Array[int64], Array[T], Array[int64]]:
    """A block of a sparse tensor."""
    coordinates.check(indices, values, shape)
    require(start.shape == size.shape == shape.shape, "start and size need one entry for each axis")
    moved = indices - start
    inside = ((moved >= 0) & (moved < size)).all(axis=1)
    return moved[inside], values[inside], np.maximum(np.minimum(size, shape - start), 0)


@SparseSlice.shape_rule
def _block_shapes(indices: Tensor, values: Tensor, shape: Tensor, *bounds: Tensor) -> tuple[Dims, ...]:
    return coordinates.part_dims(dims.with_rank(shape.dims, 1)[0])


@SparseSlice.gradient
def _slice_gradient(op: Operation, *grads: Tensor) -> tuple[Tensor | None, ...]:
    grad = SparseSliceGrad(grads[1], op.inputs[0], op.inputs[3], op.outputs[0])
    grad.set_shape(op.inputs[1].dims)
    return None, grad, None, None, None


@op(T=NUMBERS, outputs="val_grad")
def SparseSliceGrad(
    backprop_val_grad: Array[T],
    input_indices: Array[int64],
    input_start: Array[int64],
    output_indices: Array[int64],
) -> Array[T]:
    """The gradient of each entry that was sliced, which is zero outside the block."""
    return coordinates.values_at(input_indices, output_indices + input_start, backprop_val_grad)


@SparseSliceGrad.shape_rule
def _one_for_each_entry(grad: Tensor, input_indices: Tensor, *others: Tensor) -> Dims:
    return dims.with_rank(input_indices.dims, 2)[:1]


def sparse_split(
    keyword_required: Any = None,
    sp_input: Any = None,
    num_split: int | None = None,
    axis: TensorLike = None,
    name: str | None = None,
    split_dim: TensorLike = None,
) -> list[SparseTensor]:
    """Cut a sparse tensor along an axis. The first parts are one longer if the size does not divide."""
    axis = shaping.either("axis", axis, "split_dim", split_dim)
    if keyword_required is not None or sp_input is None or num_split is None or axis is None:
        raise ValueError("sparse_split needs the keywords sp_input, num_split and axis")
    return [
        SparseTensor(*part) for part in zip(*SparseSplit(axis, *coordinates.parts(sp_input), num_split, name))
    ]


@op(outputs=_PARTS, variant_of=SparseSlice)
def SparseSplit(
    split_dim: Scalar[int64], indices: Array[int64], values: Array[T], shape: Array[int64], *, num_split: int
) -> tuple[Arrays[int64, num_split], Arrays[T, num_split], Arrays[int64, num_split]]:
    """Nearly equal parts of a sparse tensor."""
    require(0 <= split_dim < len(shape), f"the axis must be in [0, {len(shape)})")
    require(
        1 <= num_split <= shape[split_dim],
        f"an axis of size {int(shape[split_dim])} cannot make {num_split} parts",
    )
    length, longer = divmod(shape[split_dim], num_split)
    is_axis = np.arange(len(shape)) == split_dim
    edges = [part * length + min(part, longer) for part in range(num_split + 1)]
    blocks = [
        (is_axis * start, np.where(is_axis, end - start, shape)) for start, end in itertools.pairwise(edges)
    ]
    cut_indices, cut_values, shapes = zip(
        *[SparseSlice.kernel(indices, values, shape, *block) for block in blocks]
    )
    return list(cut_indices), list(cut_values), list(shapes)


@SparseSplit.shape_rule
def _split_shapes(
    split_dim: Tensor, indices: Tensor, values: Tensor, shape: Tensor, *, num_split: int
) -> list[list[Dims]]:
    return [[part] * num_split for part in _block_shapes(indices, values, shape)]


# Dropping and adding entries


def sparse_retain(sp_input: SparseLike, to_retain: TensorLike) -> SparseTensor:
    """Only the entries whose flag is true."""
    indices, values, shape = coordinates.parts(sp_input)
    flags = convert_to_tensor(to_retain)
    dims.merge(dims.with_rank(flags.dims, 1), values.dims)
    kept = shaping.reshape(searching.where(flags), [-1])
    return SparseTensor(gathering.gather(indices, kept), gathering.gather(values, kept), core.identity(shape))


def sparse_fill_empty_rows(
    sp_input: SparseLike, default_value: TensorLike, name: str | None = None
) -> tuple[SparseTensor, Tensor]:
    """The tensor with `default_value` at the start of each empty row, and flags for those rows."""
    indices, values, shape = coordinates.parts(sp_input)
    with defaults.name_scope(name, "SparseFillEmptyRows", [values]):
        filled = SparseFillEmptyRows(indices, values, shape, convert_to_tensor(default_value, values.dtype))
        return SparseTensor(filled.output_indices, filled.output_values, shape), filled.empty_row_indicator


@op(outputs="output_indices output_values empty_row_indicator reverse_index_map")
def SparseFillEmptyRows(
    indices: Array[int64], values: Array[T], dense_shape: Array[int64], default_value: Scalar[T]
) -> tuple[Array[int64], Array[T], Array[bool_], Array[int64]]:
    """The entries by row, with one added to each empty row; which rows those are; where each entry went."""
    coordinates.check(indices, values, dense_shape)
    gathering.check_indices(indices[:, 0], dense_shape[0], "the row of indices")
    is_empty = np.bincount(indices[:, 0], minlength=dense_shape[0]) == 0
    (empty_rows,) = is_empty.nonzero()
    if not len(empty_rows) and not np.count_nonzero(indices[1:, 0] < indices[:-1, 0]):
        return indices.copy(), values.copy(), is_empty, np.arange(len(values))
    added = np.zeros((len(empty_rows), indices.shape[1]), np.int64)
    added[:, 0] = empty_rows
    all_indices = np.concatenate([indices, added])
    all_values = np.concatenate([values, default_value.repeat(len(added))])
    order = all_indices[:, 0].argsort(kind="stable")
    places = order.argsort(kind="stable")[: len(values)]  # This kind is quick on what is already in order.
    return all_indices.take(order, 0), all_values[order], is_empty, places


@SparseFillEmptyRows.shape_rule
def _filled_shapes(
    indices: Tensor, values: Tensor, dense_shape: Tensor, default_value: Tensor
) -> tuple[Dims, ...]:
    count, rank = coordinates.count_and_rank(indices.dims, values.dims, dense_shape.dims)
    return (None, rank), (None,), (dims.size(known_dims(dense_shape), 0),), (count,)


@SparseFillEmptyRows.gradient
def _fill_gradient(op: Operation, *grads: Tensor) -> tuple[Tensor | None, ...]:
    d_values, d_default = SparseFillEmptyRowsGrad(op.outputs[3], grads[1])
    return None, d_values, None, d_default


@op(outputs="d_values d_default_value")
def SparseFillEmptyRowsGrad(
    reverse_index_map: Array[int64], grad_values: Array[T]
) -> tuple[Array[T], Array[T]]:
    """The gradients of the entries that were given, and the total for those that were added."""
    gathering.check_indices(reverse_index_map, len(grad_values))
    return grad_values[reverse_index_map], np.delete(grad_values, reverse_index_map).sum()


@SparseFillEmptyRowsGrad.shape_rule
def _fill_gradient_shapes(reverse_index_map: Tensor, grad_values: Tensor) -> tuple[Dims, Dims]:
    return dims.with_rank(reverse_index_map.dims, 1), ()


not_differentiable(SparseConcat)
