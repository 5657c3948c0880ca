"""Segment reductions over rows that are first picked by index: what combines embeddings."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph import dims
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    FLOATS,
    INDEX,
    REALS,
    Array,
    Scalar,
    T,
    Tidx,
    Tnumsegments,
    Tsegmentids,
    int32,
)
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import gathering, shaping
from tensorglass.ops.math import segments


def _segments_shape(data: Tensor, indices: Tensor, segment_ids: Tensor, count: Tensor | None = None) -> Dims:
    dims.merge(dims.with_rank(indices.dims, 1), segment_ids.dims)
    shape = dims.at_least(data.dims, 1)
    return shape and (None if count is None else segments.stated_count(count), *shape[1:])


_OPTIONS: dict[str, Any] = {"Tidx": INDEX, "Tsegmentids": INDEX, "shape": _segments_shape}


def _picked(data: np.ndarray, indices: np.ndarray) -> np.ndarray:
    require(indices.ndim == 1 and data.ndim, "the indices must be a vector, and the data must have rows")
    gathering.check_indices(indices, len(data))
    return data.take(indices, 0)


def _sums(
    data: np.ndarray, indices: np.ndarray, ids: np.ndarray, count: np.ndarray | None = None
) -> np.ndarray:
    rows = _picked(data, indices)
    needed = segments.count_sorted(ids, len(rows))
    require(count is None or count >= needed, f"segment ids must be less than num_segments, which is {count}")
    return segments.combine_rows(np.add, rows, ids, needed if count is None else int(count), 0)


def _scaled(rows: np.ndarray, ids: np.ndarray, power: float) -> np.ndarray:
    """Each segment's row, divided by a power of that segment's length."""
    require(ids.ndim == 1 and rows.ndim, "the segment ids must be a vector, and the data must have rows")
    gathering.check_indices(ids, len(rows))
    lengths = np.maximum(np.bincount(ids, minlength=len(rows)), 1)
    return rows / segments.per_row((lengths**power).astype(rows.dtype), rows)


def _scattered(grad: np.ndarray, indices: np.ndarray, ids: np.ndarray, count: np.ndarray) -> np.ndarray:
    dims.merge(indices.shape, ids.shape)
    gathering.check_indices(indices, int(count))
    return segments.combine_rows(np.add, grad[ids], indices, int(count), 0)


def sparse_segment_sum(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    name: str | None = None,
    num_segments: TensorLike = None,
) -> Tensor:
    """For each segment, the sum of its rows of `data[indices]`."""
    if num_segments is None:
        return SparseSegmentSum(data, indices, segment_ids, name=name)
    return SparseSegmentSumWithNumSegments(data, indices, segment_ids, num_segments, name=name)


@op(T=REALS, **_OPTIONS)
def SparseSegmentSum(
    data: Array[T], indices: Array[Tidx], segment_ids: Array[Tsegmentids], *, sparse_gradient: bool = False
) -> Array[T]:
    """For each segment, the sum of its rows of `data[indices]`."""
    return _sums(data, indices, segment_ids)


@op(T=REALS, Tnumsegments=INDEX, **_OPTIONS)
def SparseSegmentSumWithNumSegments(
    data: Array[T],
    indices: Array[Tidx],
    segment_ids: Array[Tsegmentids],
    num_segments: Scalar[Tnumsegments],
    *,
    sparse_gradient: bool = False,
) -> Array[T]:
    """SparseSegmentSum, with the number of segments stated."""
    return _sums(data, indices, segment_ids, num_segments)


def sparse_segment_mean(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    name: str | None = None,
    num_segments: TensorLike = None,
) -> Tensor:
    """For each segment, the mean of its rows of `data[indices]`."""
    if num_segments is None:
        return SparseSegmentMean(data, indices, segment_ids, name=name)
    return SparseSegmentMeanWithNumSegments(data, indices, segment_ids, num_segments, name=name)


@op(T=FLOATS, **_OPTIONS)
def SparseSegmentMean(
    data: Array[T], indices: Array[Tidx], segment_ids: Array[Tsegmentids], *, sparse_gradient: bool = False
) -> Array[T]:
    """For each segment, the mean of its rows of `data[indices]`."""
    return _scaled(_sums(data, indices, segment_ids), segment_ids, 1)


@op(T=FLOATS, Tnumsegments=INDEX, **_OPTIONS)
def SparseSegmentMeanWithNumSegments(
    data: Array[T],
    indices: Array[Tidx],
    segment_ids: Array[Tsegmentids],
    num_segments: Scalar[Tnumsegments],
    *,
    sparse_gradient: bool = False,
) -> Array[T]:
    """SparseSegmentMean, with the number of segments stated."""
    return _scaled(_sums(data, indices, segment_ids, num_segments), segment_ids, 1)


@op(T=FLOATS, **_OPTIONS)
def SparseSegmentMeanGrad(
    grad: Array[T], indices: Array[Tidx], segment_ids: Array[Tsegmentids], output_dim0: Scalar[int32]
) -> Array[T]:
    """The gradient of SparseSegmentMean, for data with `output_dim0` rows."""
    return _scattered(_scaled(grad, segment_ids, 1), indices, segment_ids, output_dim0)


def sparse_segment_sqrt_n(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    name: str | None = None,
    num_segments: TensorLike = None,
) -> Tensor:
    """For each segment, the sum of its rows of `data[indices]`, over the root of their number."""
    if num_segments is None:
        return SparseSegmentSqrtN(data, indices, segment_ids, name=name)
    return SparseSegmentSqrtNWithNumSegments(data, indices, segment_ids, num_segments, name=name)


@op(T=FLOATS, **_OPTIONS)
def SparseSegmentSqrtN(
    data: Array[T], indices: Array[Tidx], segment_ids: Array[Tsegmentids], *, sparse_gradient: bool = False
) -> Array[T]:
    """For each segment, the sum of its rows of `data[indices]`, over the root of their number."""
    return _scaled(_sums(data, indices, segment_ids), segment_ids, 0.5)


@op(T=FLOATS, Tnumsegments=INDEX, **_OPTIONS)
def SparseSegmentSqrtNWithNumSegments(
    data: Array[T],
    indices: Array[Tidx],
    segment_ids: Array[Tsegmentids],
    num_segments: Scalar[Tnumsegments],
    *,
    sparse_gradient: bool = False,
) -> Array[T]:
    """SparseSegmentSqrtN, with the number of segments stated."""
    return _scaled(_sums(data, indices, segment_ids, num_segments), segment_ids, 0.5)


@op(T=FLOATS, **_OPTIONS)
def SparseSegmentSqrtNGrad(
    grad: Array[T], indices: Array[Tidx], segment_ids: Array[Tsegmentids], output_dim0: Scalar[int32]
) -> Array[T]:
    """The gradient of SparseSegmentSqrtN, for data with `output_dim0` rows."""
    return _scattered(_scaled(grad, segment_ids, 0.5), indices, segment_ids, output_dim0)


@SparseSegmentSum.gradient
@SparseSegmentSumWithNumSegments.gradient
@SparseSegmentMean.gradient
@SparseSegmentMeanWithNumSegments.gradient
@SparseSegmentSqrtN.gradient
@SparseSegmentSqrtNWithNumSegments.gradient
def _sparse_segment_gradient(op: Operation, grad: Tensor) -> list[Tensor | None]:
    data, indices, ids = op.inputs[:3]
    rows = shaping.shape(data)[0]
    if "Sum" in op.type:
        data_grad = segments.unsorted_segment_sum(gathering.gather(grad, ids), indices, rows)
    else:
        data_grad = (SparseSegmentMeanGrad if "Mean" in op.type else SparseSegmentSqrtNGrad)(
            grad, indices, ids, rows
        )
    return [data_grad] + [None] * (len(op.inputs) - 1)
