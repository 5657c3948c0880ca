"""Reductions of the rows that share a segment id."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.composite import IndexedSlices
from tensorglass.graph.conversion import constant, convert
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import INDEX, INDICES, NUMBERS, REALS, Array, T, Tindices, Tnumsegments
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op
from tensorglass.graph.static_values import known_value
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, gathering, joining, shaping
from tensorglass.ops.math import arithmetic, casts, logic


def combine_rows(combine: np.ufunc, rows: np.ndarray, ids: np.ndarray, count: int, empty: Any) -> np.ndarray:
    """Row `i` of the result combines the rows whose id is `i`, in their order, or else is `empty`."""
    out = np.full((count, *rows.shape[1:]), empty, rows.dtype)
    if not ids.size:
        return out
    if np.count_nonzero(ids[1:] < ids[:-1]):
        order = np.argsort(ids, kind="stable")
        ids, rows = ids[order], rows[order]
    (edges,) = np.concatenate([[True], ids[1:] != ids[:-1], [True]]).nonzero()
    starts, lengths = edges[:-1], edges[1:] - edges[:-1]
    # reduceat is slow on wide rows. Those go a segment at a time, or one row of every segment at a time.
    longest = lengths.max()
    if min(longest, len(starts)) * 256 > rows.size or rows[0].size < 8:
        out[ids[starts]] = combine.reduceat(rows, starts, 0, rows.dtype)
        return out
    if len(starts) < longest:
        for start, length in zip(starts.tolist(), lengths.tolist()):
            out[ids[start]] = combine.reduce(rows[start : start + length], 0, rows.dtype)
        return out
    longest_first = np.argsort(-lengths, kind="stable")
    starts, lengths = starts[longest_first], lengths[longest_first]
    totals = rows[starts]
    for step, active in enumerate(np.searchsorted(-lengths, -np.arange(1, lengths[0])).tolist(), 1):
        combine(totals[:active], rows[starts[:active] + step], out=totals[:active])
    out[ids[starts]] = totals
    return out


def per_row(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A vector with one value for each row, shaped to broadcast against the rows."""
    return values.reshape(len(values), *(1,) * (rows.ndim - 1))


# Sorted ids


def count_sorted(ids: np.ndarray, rows: int) -> int:
    """The number of segments, given the ids of so many rows."""
    if ids.shape != (rows,):
        raise ValueError(f"there must be one segment id for each of {rows} rows, not shape {ids.shape}")
    require(not np.count_nonzero(ids[1:] < ids[:-1]), "segment ids are not increasing")
    require(not rows or ids[0] >= 0, "segment ids must be >= 0")
    return int(ids[-1]) + 1 if rows else 0


def _sorted(combine: np.ufunc, data: np.ndarray, ids: np.ndarray, empty: int = 0) -> np.ndarray:
    dims.at_least(data.shape, 1)
    return combine_rows(combine, data, ids, count_sorted(ids, len(data)), empty)


def _sorted_shape(data: Tensor, segment_ids: Tensor) -> Dims:
    dims.with_rank(segment_ids.dims, 1)
    shape = dims.at_least(data.dims, 1)
    return shape and (None, *shape[1:])


@op(T=NUMBERS, Tindices=INDICES, shape=_sorted_shape)
def SegmentSum(data: Array[T], segment_ids: Array[Tindices]) -> Array[T]:
    """The sum of each run of rows with the same id."""
    return _sorted(np.add, data, segment_ids)


@SegmentSum.gradient
def _segment_sum_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None]:
    return gathering.gather(grad, op.inputs[1]), None


@op(T=NUMBERS, Tindices=INDICES, shape=_sorted_shape)
def SegmentMean(data: Array[T], segment_ids: Array[Tindices]) -> Array[T]:
    """The mean of each run of rows with the same id."""
    totals = _sorted(np.add, data, segment_ids)
    return totals / per_row(np.maximum(np.bincount(segment_ids), 1), totals)


@SegmentMean.gradient
def _segment_mean_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None]:
    data, ids = op.inputs
    rank = shaping.rank(data)
    column = joining.concat([shaping.shape(ids), filling.fill(shaping.expand_dims(rank - 1, 0), 1)], 0)
    lengths = SegmentSum(filling.fill(column, constant(1, grad.dtype)), ids)
    return gathering.gather(grad / lengths, ids), None


@op(T=NUMBERS, Tindices=INDICES, shape=_sorted_shape)
def SegmentProd(data: Array[T], segment_ids: Array[Tindices]) -> Array[T]:
    """The product of each run of rows with the same id."""
    return _sorted(np.multiply, data, segment_ids, empty=1)


@op(T=REALS, Tindices=INDICES, shape=_sorted_shape)
def SegmentMax(data: Array[T], segment_ids: Array[Tindices]) -> Array[T]:
    """The maximum of each run of rows with the same id; 0 for an id that is skipped."""
    return _sorted(np.maximum, data, segment_ids)


@op(T=REALS, Tindices=INDICES, shape=_sorted_shape)
def SegmentMin(data: Array[T], segment_ids: Array[Tindices]) -> Array[T]:
    """The minimum of each run of rows with the same id; 0 for an id that is skipped."""
    return _sorted(np.minimum, data, segment_ids)


@SegmentMax.gradient
@SegmentMin.gradient
def _segment_extreme_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None]:
    """The elements that tie for the extreme share its gradient equally."""
    data, ids = op.inputs
    zeros = filling.zeros_like(data, data.dtype.base_dtype)
    is_winner = logic.equal(data, gathering.gather(op.outputs[0], ids))
    shares = grad / SegmentSum(casts.cast(is_winner, grad.dtype), ids)
    return logic.Select(is_winner, gathering.gather(shares, ids), zeros), None


segment_sum = SegmentSum.function
segment_mean = SegmentMean.function
segment_prod = SegmentProd.function
segment_max = SegmentMax.function
segment_min = SegmentMin.function


# Ids in any order. The ids may span several axes of the data, and a negative one drops its row.


def _unsorted(
    combine: np.ufunc, data: np.ndarray, ids: np.ndarray, count: np.ndarray, empty: Any
) -> np.ndarray:
    require(count.ndim == 0 and count >= 0, "num_segments must be a scalar that is not negative")
    if data.shape[: ids.ndim] != ids.shape:
        raise ValueError(
            f"the data's shape {data.shape} must start with that of the segment ids, {ids.shape}"
        )
    rows, ids = data.reshape(ids.size, *data.shape[ids.ndim :]), ids.ravel()
    if ids.size and ids.max() >= count and math.prod(rows.shape):
        raise ValueError(f"segment id {ids.max()} is out of range [0, {count})")
    is_kept = (ids >= 0) & (ids < count)
    if not is_kept.all():
        rows, ids = rows[is_kept], ids[is_kept]
    return combine_rows(combine, rows, ids, int(count), empty)


def stated_count(num_segments: Tensor) -> int | None:
    """For shape rules: the number of segments, if it is known."""
    dims.with_rank(num_segments.dims, 0)
    count = known_value(num_segments)
    require(count is None or count >= 0, "num_segments must not be negative")
    return count


def _unsorted_shape(data: Tensor, segment_ids: Tensor, num_segments: Tensor) -> Dims:
    count = stated_count(num_segments)
    if data.dims is None or segment_ids.dims is None:
        return None
    dims.merge(data.dims[: len(segment_ids.dims)], segment_ids.dims)
    return count, *data.dims[len(segment_ids.dims) :]


_UNSORTED: dict[str, Any] = {"Tindices": INDICES, "Tnumsegments": INDEX, "shape": _unsorted_shape}


def _spread(per_segment: Tensor, ids: Tensor) -> Tensor:
    """Each row's segment's value, and zero for the rows that were dropped."""
    rows = gathering.gather(per_segment, arithmetic.maximum(ids, filling.zeros_like(ids)))
    is_kept = ids >= 0
    if rows.dims is None or ids.dims is None:
        ones = filling.ones([shaping.rank(rows) - shaping.rank(ids)], dtypes.int32)
        is_kept = shaping.reshape(is_kept, joining.concat([shaping.shape(ids), ones], 0))
    else:
        for _ in range(len(rows.dims) - len(ids.dims)):
            is_kept = shaping.expand_dims(is_kept, -1)
    return logic.Select(is_kept & filling.ones_like(rows, dtypes.bool), rows, filling.zeros_like(rows))


@op(T=NUMBERS, **_UNSORTED)
def UnsortedSegmentSum(
    data: Array[T], segment_ids: Array[Tindices], num_segments: Array[Tnumsegments]
) -> Array[T]:
    """The sum of the rows with each id."""
    return _unsorted(np.add, data, segment_ids, num_segments, 0)


@UnsortedSegmentSum.gradient
def _unsorted_sum_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None, None]:
    return _spread(grad, op.inputs[1]), None, None


@op(T=NUMBERS, **_UNSORTED)
def UnsortedSegmentProd(
    data: Array[T], segment_ids: Array[Tindices], num_segments: Array[Tnumsegments]
) -> Array[T]:
    """The product of the rows with each id."""
    return _unsorted(np.multiply, data, segment_ids, num_segments, 1)


@UnsortedSegmentProd.gradient
def _unsorted_prod_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None, None]:
    """A factor's derivative is the product of the others, which is zero unless none of them is."""
    data, ids, count = op.inputs
    is_zero = casts.cast(logic.equal(data, 0), data.dtype)
    factors = data + is_zero
    other_zeros = _spread(UnsortedSegmentSum(is_zero, ids, count), ids) - is_zero
    others = _spread(UnsortedSegmentProd(factors, ids, count), ids) / factors
    others = logic.Select(logic.equal(other_zeros, 0), others, filling.zeros_like(others))
    return _spread(grad, ids) * others, None, None


def _finite_range(dtype: np.dtype) -> tuple[Any, Any]:
    held = dtypes.as_dtype(dtype)
    return held.min, held.max


@op(T=REALS, **_UNSORTED)
def UnsortedSegmentMax(
    data: Array[T], segment_ids: Array[Tindices], num_segments: Array[Tnumsegments]
) -> Array[T]:
    """The maximum of the rows with each id, and of the dtype's lowest finite value."""
    lowest, _ = _finite_range(data.dtype)
    return np.maximum(_unsorted(np.maximum, data, segment_ids, num_segments, lowest), lowest)


@op(T=REALS, **_UNSORTED)
def UnsortedSegmentMin(
    data: Array[T], segment_ids: Array[Tindices], num_segments: Array[Tnumsegments]
) -> Array[T]:
    """The minimum of the rows with each id, and of the dtype's highest finite value."""
    _, highest = _finite_range(data.dtype)
    return np.minimum(_unsorted(np.minimum, data, segment_ids, num_segments, highest), highest)


@UnsortedSegmentMax.gradient
@UnsortedSegmentMin.gradient
def _unsorted_extreme_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None, None]:
    data, ids, count = op.inputs
    is_winner = logic.equal(data, _spread(op.outputs[0], ids))
    shares = grad / UnsortedSegmentSum(casts.cast(is_winner, grad.dtype), ids, count)
    return logic.Select(is_winner, _spread(shares, ids), filling.zeros_like(data)), None, None


unsorted_segment_sum = UnsortedSegmentSum.function
unsorted_segment_prod = UnsortedSegmentProd.function
unsorted_segment_max = UnsortedSegmentMax.function
unsorted_segment_min = UnsortedSegmentMin.function


def _lengths(data: Tensor, ids: Tensor, count: TensorLike) -> Tensor:
    """The number of rows in each segment, at least 1, shaped to divide the segments' sums."""
    lengths = UnsortedSegmentSum(filling.ones(shaping.shape(ids), data.dtype.base_dtype), ids, count)
    ones = filling.ones([shaping.rank(data) - shaping.rank(ids)], dtypes.int32)
    return arithmetic.maximum(shaping.reshape(lengths, joining.concat([shaping.shape(lengths), ones], 0)), 1)


def unsorted_segment_mean(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """The mean of the rows with each id; 0 for an id that no row has."""
    with defaults.name_scope(name, "UnsortedSegmentMean"):
        data, ids = convert(data), convert(segment_ids)
        return UnsortedSegmentSum(data, ids, num_segments) / _lengths(data, ids, num_segments)


def unsorted_segment_sqrt_n(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """The sum of the rows with each id, divided by the root of their number."""
    with defaults.name_scope(name, "UnsortedSegmentSqrtN"):
        data, ids = convert(data), convert(segment_ids)
        return UnsortedSegmentSum(data, ids, num_segments) / arithmetic.sqrt(
            _lengths(data, ids, num_segments)
        )


def slices_as_tensor(slices: IndexedSlices, dtype: DType | None, name: str | None, as_ref: bool) -> Tensor:
    """The dense tensor that IndexedSlices stand for."""
    if dtype is not None and not dtype.is_compatible_with(slices.dtype):
        raise ValueError(f"{dtype.name} was expected, but {slices} has dtype {slices.dtype.name}")
    if slices.dense_shape is None:
        raise ValueError(f"{slices} cannot be made dense without a dense_shape")
    return UnsortedSegmentSum(slices.values, slices.indices, slices.dense_shape[0], name)
