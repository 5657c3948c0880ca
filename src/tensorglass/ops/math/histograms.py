"""Sorting values into bins, and counting them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.conversion import constant, convert
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import INDICES, Array, Scalar, T, Types, dtype, int32
from tensorglass.graph.registry import op, same_shape
from tensorglass.graph.static_values import known_value
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import shaping
from tensorglass.ops.math import arithmetic, casts, clipping, reductions, segments

_COUNTABLE = INDICES | Types(dtypes.float32, dtypes.float64)


def bincount(
    arr: TensorLike,
    weights: TensorLike = None,
    minlength: TensorLike = None,
    maxlength: TensorLike = None,
    dtype: DType = dtypes.int32,
) -> Tensor:
    """How often each integer from 0 up occurs or, given weights, the sum of its weights."""
    with defaults.name_scope("bincount"):
        arr = convert(arr, dtypes.int32, "arr")
        is_occupied = reductions.reduce_prod(shaping.shape(arr)) > 0
        size = casts.cast(is_occupied, dtypes.int32) * (reductions.reduce_max(arr) + 1)
        if minlength is not None:
            size = arithmetic.maximum(convert(minlength, dtypes.int32, "minlength"), size)
        if maxlength is not None:
            size = arithmetic.minimum(convert(maxlength, dtypes.int32, "maxlength"), size)
        if weights is None:
            return Bincount(arr, size, constant([], dtype))
        return segments.unsorted_segment_sum(convert(weights, name="weights"), arr, size)


@op(T=_COUNTABLE, outputs="bins")
def Bincount(arr: Array[int32], size: Scalar[int32], weights: Array[T]) -> Array[T]:
    """For each integer below `size`, the sum of its weights. Empty weights count each element as 1."""
    values, bins = arr.ravel(), int(size)
    require(bins >= 0, f"size must not be negative, but is {bins}")
    require(not np.count_nonzero(values < 0), "the values to count must not be negative")
    require(weights.size in (0, arr.size), "there must be one weight for each value, or none")
    return np.bincount(np.minimum(values, bins), weights.ravel() if weights.size else None, bins)[:bins]


@Bincount.shape_rule
def _bincount_shape(arr: Tensor, size: Tensor, weights: Tensor) -> Dims:
    return (segments.stated_count(size),)


def histogram_fixed_width(
    values: TensorLike,
    value_range: TensorLike,
    nbins: TensorLike = 100,
    dtype: DType = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """The counts in `nbins` equal bins across a range. Values outside it go to the first or last bin."""
    return HistogramFixedWidth(values, value_range, nbins, dtype, name or "histogram_fixed_width")


@op(T=_COUNTABLE, dtype=INDICES, outputs="out")
def HistogramFixedWidth(
    values: Array[T], value_range: Array[T], nbins: Scalar[int32], *, dtype: DType = dtypes.int32
) -> Array[dtype]:
    """The counts in equal bins across a range."""
    require(value_range.shape == (2,) and value_range[0] < value_range[1], "value_range must be [low, high]")
    require(nbins > 0, f"nbins must be positive, not {nbins}")
    low, high = value_range
    bins = np.nan_to_num((values.ravel() - low) / (np.float64(high - low) / nbins))
    return np.bincount(np.clip(bins, 0, nbins - 1).astype(np.intp), minlength=int(nbins))


@HistogramFixedWidth.shape_rule
def _histogram_shape(values: Tensor, value_range: Tensor, nbins: Tensor) -> Dims:
    dims.merge(value_range.dims, (2,))
    dims.with_rank(nbins.dims, 0)
    count = known_value(nbins)
    require(count is None or count > 0, f"nbins must be positive, not {count}")
    return (count,)


def histogram_fixed_width_bins(
    values: TensorLike,
    value_range: TensorLike,
    nbins: TensorLike = 100,
    dtype: DType = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """Each value's bin in `histogram_fixed_width`. As in 1.15, it is int32 whatever `dtype` says."""
    with defaults.name_scope(name, "histogram_fixed_width_bins", [values, value_range, nbins]):
        values = convert(values, name="values")
        shape, flat = shaping.shape(values), shaping.reshape(values, [-1])
        bounds = convert(value_range, name="value_range")
        count = casts.cast(convert(nbins, dtypes.int32, "nbins"), flat.dtype)
        fraction = arithmetic.truediv(flat - bounds[0], bounds[1] - bounds[0], "scaled_values")
        bins = clipping.clip_by_value(arithmetic.floor(count * fraction, "indices"), 0, count - 1)
        return shaping.reshape(casts.cast(bins, dtypes.int32), shape)


@op(T=_COUNTABLE, shape=same_shape)
def Bucketize(input: Array[T], *, boundaries: Sequence[float]) -> Array[int32]:
    """For each value, how many of the boundaries are at or below it."""
    require(list(boundaries) == sorted(boundaries), "the boundaries must be sorted")
    return np.searchsorted(np.array(boundaries, np.float32), input, side="right")


bucketize = Bucketize.function
