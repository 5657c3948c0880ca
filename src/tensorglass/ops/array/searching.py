"""Finding elements: where they are, which are distinct, and their places in order."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    INDEX,
    INDICES,
    NUMBERS,
    Array,
    T,
    Taxis,
    Tidx,
    Types,
    int64,
    out_idx,
    out_type,
)
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import gathering, shaping
from tensorglass.ops.math import logic

_TABLE_ENTRIES_FOR_A_KEY = 32


def where(
    condition: TensorLike, x: TensorLike = None, y: TensorLike = None, name: str | None = None
) -> Tensor:
    """`x` where the condition holds and `y` elsewhere; a vector chooses whole rows. Alone, where it holds."""
    return _where(logic.Select, condition, x, y, name)


def where_v2(
    condition: TensorLike, x: TensorLike = None, y: TensorLike = None, name: str | None = None
) -> Tensor:
    """`where`, with NumPy's broadcasting."""
    return _where(logic.SelectV2, condition, x, y, name)


def _where(select: Any, condition: TensorLike, x: TensorLike, y: TensorLike, name: str | None) -> Tensor:
    if (x is None) != (y is None):
        raise ValueError("give both x and y, or neither")
    if x is not None:
        return select(condition, x, y, name=name)
    with defaults.name_scope(name, "Where", [condition]) as scope:
        return Where(convert_to_tensor(condition, name="condition"), scope)


@op(T=(NUMBERS | Types(dtypes.bool)).defaulting(dtypes.bool), outputs="index", renamed={"input": "condition"})
def Where(input: Array[T]) -> Array[int64]:
    """The coordinates of the elements that are not zero, one a row."""
    if input.ndim < 2:
        return np.argwhere(input)
    # `argwhere` is many times slower on several axes than on one.
    return np.stack(np.unravel_index(np.flatnonzero(input), input.shape), 1)


@Where.shape_rule
def _coordinates_shape(input: Tensor) -> Dims:
    return None, dims.rank(input.dims)


# Distinct values


def _distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each distinct key first appears, in that order; which of them each key is; and their counts."""
    places = np.arange(len(keys))
    earliest = _earliest(keys, places)
    (first,) = (earliest == places).nonzero()
    places[first] = np.arange(len(first))
    which = places[earliest]
    return first, which, np.bincount(which)


def _earliest(keys: np.ndarray, places: np.ndarray) -> np.ndarray:
    """For each key, where it first appears. Ids from a small range index a table; other keys are sorted."""
    if keys.dtype.kind in "iu" and len(keys) and keys[keys.argmin()] >= 0:
        size = int(keys[keys.argmax()]) + 1
        if size <= _TABLE_ENTRIES_FOR_A_KEY * len(keys):
            table = np.empty(size, np.intp)
            table[keys[::-1]] = places[::-1]  # Of several assignments to one entry, the last stays.
            return table[keys]
    order = keys.argsort()
    ordered, is_new = keys[order], np.ones(len(keys), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    earliest = np.empty_like(order)
    earliest[order] = np.minimum.reduceat(order, is_new.nonzero()[0])[is_new.cumsum() - 1]
    return earliest


def _distinct_shapes(x: Tensor, axis: Tensor | None = None, *, op: Operation) -> list[Dims]:
    if axis is None or axis.dims == (0,):
        shapes: list[Dims] = [(None,), dims.with_rank(x.dims, 1), (None,)]
    else:
        shapes = [dims.unknown(dims.rank(x.dims)), (None,), (None,)]
    return shapes[: len(op.outputs)]


@op(out_idx=INDICES, outputs="y idx count", shape=_distinct_shapes)
def UniqueWithCounts(
    x: Array[T], *, out_idx: DType = dtypes.int32
) -> tuple[Array[T], Array[out_idx], Array[out_idx]]:
    """The distinct values in order of appearance, each element's place among them, and their counts."""
    dims.with_rank(x.shape, 1)
    first, which, counts = _distinct(x)
    return x[first], which, counts


@op(out_idx=INDICES, outputs="y idx", shape=_distinct_shapes, variant_of=UniqueWithCounts)
def Unique(x: Array[T], *, out_idx: DType = dtypes.int32) -> tuple[Array[T], Array[out_idx]]:
    """UniqueWithCounts without the counts."""
    return UniqueWithCounts.kernel(x)[:2]


unique = Unique.function
unique_with_counts = UniqueWithCounts.function


@op(Taxis=INDICES.defaulting(dtypes.int64), out_idx=INDICES, outputs="y idx count", shape=_distinct_shapes)
def UniqueWithCountsV2(
    x: Array[T], axis: Array[Taxis], *, out_idx: DType = dtypes.int32
) -> tuple[Array[T], Array[out_idx], Array[out_idx]]:
    """UniqueWithCounts for the slices along an axis."""
    require(axis.shape == (1,) or (axis.shape == (0,) and x.ndim == 1), "axis must be a vector of one entry")
    along = dims.axis(axis.item() if axis.size else 0, x.ndim)
    numbers: dict[tuple[Any, ...], int] = {}
    slices = gathering.as_rows(np.moveaxis(x, along, 0), 1).tolist()
    first, which, counts = _distinct(
        np.array([numbers.setdefault(tuple(one), len(numbers)) for one in slices])
    )
    return x.take(first, along), which, counts


@op(
    Taxis=INDICES.defaulting(dtypes.int64),
    out_idx=INDICES,
    outputs="y idx",
    shape=_distinct_shapes,
    variant_of=UniqueWithCountsV2,
)
def UniqueV2(
    x: Array[T], axis: Array[Taxis], *, out_idx: DType = dtypes.int32
) -> tuple[Array[T], Array[out_idx]]:
    """UniqueWithCountsV2 without the counts."""
    return UniqueWithCountsV2.kernel(x, axis)[:2]


def setdiff1d(
    x: TensorLike, y: TensorLike, index_dtype: DType = dtypes.int32, name: str | None = None
) -> Any:
    """The elements of `x` that `y` lacks, and their positions in `x`."""
    return ListDiff(x, y, index_dtype, name)


@op(out_idx=INDICES, outputs="out idx")
def ListDiff(x: Array[T], y: Array[T], *, out_idx: DType = dtypes.int32) -> tuple[Array[T], Array[out_idx]]:
    """The elements of `x` that `y` lacks, and their positions."""
    require(x.ndim == y.ndim == 1, "x and y must be vectors")
    kept = np.flatnonzero(np.isin(x, y, invert=True))
    return x[kept], kept


@ListDiff.shape_rule
def _difference_shapes(x: Tensor, y: Tensor) -> tuple[Dims, Dims]:
    dims.with_rank(x.dims, 1)
    dims.with_rank(y.dims, 1)
    return (None,), (None,)


# Order


def searchsorted(
    sorted_sequence: TensorLike,
    values: TensorLike,
    side: str = "left",
    out_type: DType = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """Where each value would go in its sorted row: before the entries that equal it, or after them."""
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', not {side!r}")
    lengths = [shaping.shape(one)[-1] for one in (sorted_sequence, values)]
    matrices = [shaping.reshape(one, [-1, length]) for one, length in zip((sorted_sequence, values), lengths)]
    places = (LowerBound if side == "left" else UpperBound)(*matrices, out_type, name)
    return shaping.reshape(places, shaping.shape(values))


def _bounds(rows: np.ndarray, values: np.ndarray, side: Any) -> np.ndarray:
    require(
        rows.ndim == values.ndim == 2 and len(rows) == len(values),
        "both inputs must be matrices of one height",
    )
    return np.reshape([row.searchsorted(wanted, side) for row, wanted in zip(rows, values)], values.shape)


def _bounds_shape(sorted_inputs: Tensor, values: Tensor) -> Dims:
    dims.with_rank(sorted_inputs.dims, 2)
    return dims.with_rank(values.dims, 2)


@op(out_type=INDICES, shape=_bounds_shape)
def LowerBound(
    sorted_inputs: Array[T], values: Array[T], *, out_type: DType = dtypes.int32
) -> Array[out_type]:
    """For each value, how many entries of its row are below it."""
    return _bounds(sorted_inputs, values, "left")


@op(out_type=INDICES, shape=_bounds_shape)
def UpperBound(
    sorted_inputs: Array[T], values: Array[T], *, out_type: DType = dtypes.int32
) -> Array[out_type]:
    """For each value, how many entries of its row are not above it."""
    return _bounds(sorted_inputs, values, "right")


@op(Tidx=INDEX)
def UnravelIndex(indices: Array[Tidx], dims: Array[Tidx]) -> Array[Tidx]:
    """Positions in a flattened array of shape `dims`, as coordinates: one column for each."""
    require(indices.ndim <= 1, "indices must be a scalar or a vector")
    return np.array(np.unravel_index(indices, shaping.vector(dims, "dims")))


unravel_index = UnravelIndex.function


@UnravelIndex.shape_rule
def _unravelled_shape(indices: Tensor, shape: Tensor) -> Dims:
    return dims.concatenate(dims.with_rank(shape.dims, 1), indices.dims)
