"""Uniform, normal and categorical samples, and shuffles, each equal to TensorFlow's for the same seeds."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    FLOATS,
    INDICES,
    REALS,
    Array,
    Scalar,
    T,
    Tout,
    dtype,
    int32,
    output_dtype,
)
from tensorglass.graph.registry import not_differentiable, op, same_shape
from tensorglass.graph.state import Context
from tensorglass.graph.static_values import known_dims, known_value
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.math import arithmetic
from tensorglass.ops.random import philox
from tensorglass.ops.random.philox import BLOCKS_PER_SAMPLE, Position, Stream
from tensorglass.ops.random.seeds import get_seed


def stream_of(context: Context) -> Stream:
    """The stream that a node's `seed` and `seed2` attrs select, where its last run left it."""
    return context.state(lambda: Stream(context.attrs["seed"], context.attrs["seed2"]))


def seed_attrs(seed: int | None) -> dict[str, int | None]:
    return dict(zip(("seed", "seed2"), get_seed(seed)))


def count_of(shape: np.ndarray) -> int:
    """The number of samples that a `shape` input asks for."""
    sizes = shape.tolist()
    require(shape.ndim == 1 and all(shape >= 0), f"shape must be a vector of sizes, not {sizes}")
    return math.prod(sizes)


def reserve_for(shape: np.ndarray, context: Context) -> Position:
    return stream_of(context).reserve(count_of(shape) * BLOCKS_PER_SAMPLE)


def shape_tensor(shape: Any) -> Tensor:
    is_empty = isinstance(shape, (list, tuple)) and not shape
    return convert_to_tensor(shape, dtypes.int32 if is_empty else None, "shape")


def requested_shape(shape: Tensor, *others: Tensor) -> Dims:
    dims.with_rank(shape.dims, 1)
    return known_dims(shape)


# Uniform


def random_uniform(
    shape: TensorLike,
    minval: TensorLike = 0,
    maxval: TensorLike = None,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Samples from [minval, maxval). `maxval` defaults to 1, but must be given for integers."""
    with name_scope(name, "random_uniform", [shape, minval, maxval]) as scope:
        shape, low, high = uniform_arguments(shape, minval, maxval, dtype)
        if low.dtype.is_integer:
            return RandomUniformInt(shape, low, high, **seed_attrs(seed), name=scope)
        return arithmetic.add(RandomUniform(shape, dtype, **seed_attrs(seed)) * (high - low), low, name=scope)


def uniform_arguments(shape: TensorLike, minval: TensorLike, maxval: TensorLike, dtype: Any) -> list[Tensor]:
    dtype = dtypes.as_dtype(dtype).base_dtype
    require(dtype in (FLOATS | INDICES).allowed, f"uniform samples cannot be of type {dtype.name}")
    require(maxval is not None or dtype.is_floating, "integer samples need a maxval")
    return [
        shape_tensor(shape),
        convert_to_tensor(minval, dtype, "min"),
        convert_to_tensor(1 if maxval is None else maxval, dtype, "max"),
    ]


@op(dtype=FLOATS, T=INDICES, shape=requested_shape, stateful=True)
def RandomUniform(
    shape: Array[T], *, seed: int = 0, seed2: int = 0, dtype: DType, context: Context
) -> Array[dtype]:
    """Samples from [0, 1)."""
    return reserve_for(shape, context).draw(philox.uniform, count_of(shape), dtype.numpy).reshape(shape)


@op(Tout=INDICES, T=INDICES, shape=requested_shape, stateful=True)
def RandomUniformInt(
    shape: Array[T],
    minval: Scalar[Tout],
    maxval: Scalar[Tout],
    *,
    seed: int = 0,
    seed2: int = 0,
    context: Context,
) -> Array[Tout]:
    """Integers from [minval, maxval)."""
    return integers(reserve_for(shape, context), shape, minval, maxval)


def integers(start: Position, shape: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    count = count_of(shape)
    require(low < high or not count, f"minval must be below maxval, but they are {low} and {high}")
    offsets = start.draw(philox.bits, count, f"u{low.itemsize}") % max(int(high) - int(low), 1)
    return (offsets.view(low.dtype) + low).reshape(shape)


# Normal


def random_normal(
    shape: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Samples from a normal distribution."""
    with name_scope(name, "random_normal", [shape, mean, stddev]) as scope:
        return scaled(
            lambda s: RandomStandardNormal(s, dtype, **seed_attrs(seed)), shape, mean, stddev, dtype, scope
        )


def truncated_normal(
    shape: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Normal samples, drawn again until they lie within two standard deviations of the mean."""
    with name_scope(name, "truncated_normal", [shape, mean, stddev]) as scope:
        return scaled(
            lambda s: TruncatedNormal(s, dtype, **seed_attrs(seed)), shape, mean, stddev, dtype, scope
        )


def scaled(
    sample: Callable[[Tensor], Tensor],
    shape: Any,
    mean: TensorLike,
    stddev: TensorLike,
    dtype: Any,
    name: str,
) -> Tensor:
    """`sample(shape) * stddev + mean`. The constants come first, since they count towards the op's seed."""
    shape = shape_tensor(shape)
    mean, stddev = convert_to_tensor(mean, dtype, "mean"), convert_to_tensor(stddev, dtype, "stddev")
    return arithmetic.add(sample(shape) * stddev, mean, name=name)


@op(dtype=FLOATS, T=INDICES, shape=requested_shape, stateful=True)
def RandomStandardNormal(
    shape: Array[T], *, seed: int = 0, seed2: int = 0, dtype: DType, context: Context
) -> Array[dtype]:
    """Samples with mean 0 and standard deviation 1."""
    return reserve_for(shape, context).draw(philox.normal, count_of(shape), dtype.numpy).reshape(shape)


@op(dtype=FLOATS, T=INDICES, shape=requested_shape, stateful=True)
def TruncatedNormal(
    shape: Array[T], *, seed: int = 0, seed2: int = 0, dtype: DType, context: Context
) -> Array[dtype]:
    """Standard normal samples in (-2, 2)."""
    return truncated(reserve_for(shape, context), shape, dtype)


def truncated(start: Position, shape: np.ndarray, dtype: DType) -> np.ndarray:
    """Each block's worth of outputs has its own stretch of the stream, and keeps what is in range."""
    wide = np.dtype(np.float64 if dtype is dtypes.float64 else np.float32)
    count, width = count_of(shape), 16 // wide.itemsize
    groups = np.empty((-(-count // width), width), wide)
    for first in range(0, len(groups), philox.CHUNK):
        rows = groups[first : first + philox.CHUNK]
        numbers = np.arange(first, first + len(rows), dtype=np.uint64)
        _fill_in_range(rows, start, numbers * (width * BLOCKS_PER_SAMPLE // 4))
    return groups.reshape(-1)[:count].reshape(shape)


def _fill_in_range(groups: np.ndarray, start: Position, offsets: np.ndarray) -> None:
    """Most groups are done with their first block. The others draw more, until enough are in range."""
    columns = philox.normal(start.blocks(offsets), groups.dtype)
    np.stack(columns, 1, groups)
    (unfinished,) = np.logical_or.reduce(np.abs(columns) >= 2).nonzero()
    drawn, width = groups[unfinished], groups.shape[1]
    while unfinished.size:
        more = philox.normal(start.blocks(offsets[unfinished] + drawn.shape[1] // width), groups.dtype)
        drawn = np.column_stack([drawn, *more])
        is_inside = np.abs(drawn) < 2
        counts = is_inside.cumsum(1)
        is_done = counts[:, -1] >= width
        groups[unfinished[is_done]] = drawn[is_inside & (counts <= width) & is_done[:, None]].reshape(
            -1, width
        )
        unfinished, drawn = unfinished[~is_done], drawn[~is_done]


# Choices


def random_shuffle(value: TensorLike, seed: int | None = None, name: str | None = None) -> Tensor:
    """The same rows in a random order."""
    return RandomShuffle(value, **seed_attrs(seed), name=name)


@op(shape=same_shape, stateful=True)
def RandomShuffle(value: Array[T], *, seed: int = 0, seed2: int = 0, context: Context) -> Array[T]:
    """A Fisher-Yates shuffle along the first axis."""
    if value.size <= 1 or len(value) <= 1:
        return value.copy()
    return value.take(stream_of(context).reserve(-(-(len(value) - 1) // 4)).permutation(len(value)), 0)


def multinomial(
    logits: TensorLike,
    num_samples: TensorLike,
    seed: int | None = None,
    name: str | None = None,
    output_dtype: Any = None,
) -> Tensor:
    """For each row of `logits`, `num_samples` class indices."""
    with name_scope(name, "multinomial", [logits]):
        logits = convert_to_tensor(logits, name="logits")
        return Multinomial(logits, num_samples, **seed_attrs(seed), output_dtype=output_dtype)


def categorical(
    logits: TensorLike,
    num_samples: TensorLike,
    dtype: Any = None,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`multinomial` under its later name."""
    return multinomial(logits, num_samples, seed, name or "categorical", dtype)


def samples_per_row(logits: Tensor, num_samples: Tensor, *others: Tensor) -> Dims:
    count = known_value(num_samples)
    return dims.with_rank(logits.dims, 2)[0], None if count is None else int(count)


@op(T=REALS, output_dtype=INDICES, shape=samples_per_row, stateful=True)
def Multinomial(
    logits: Array[T],
    num_samples: Scalar[int32],
    *,
    seed: int = 0,
    seed2: int = 0,
    output_dtype: DType = dtypes.int64,
    context: Context,
) -> Array[output_dtype]:
    """Class indices, drawn with the probabilities softmax(logits)."""
    dims.with_rank(logits.shape, 2)
    reserved = len(logits) * -(-int(num_samples) // 4) * 8
    return classes(stream_of(context).reserve(reserved * BLOCKS_PER_SAMPLE), logits, int(num_samples))


def classes(start: Position, logits: np.ndarray, count: int) -> np.ndarray:
    """Looks uniform samples up in each row's running total. A logit that is not finite is never drawn."""
    rows, width = dims.with_rank(logits.shape, 2)
    require(count >= 0 and width > 0, "there must be some classes, and num_samples cannot be negative")
    finite = np.where(np.isfinite(logits), logits.astype(np.float64), -np.inf)
    totals = np.cumsum(np.nan_to_num(np.exp(finite - finite.max(1, keepdims=True))), 1)
    targets = start.draw(philox.uniform, rows * count, np.float64).reshape(rows, count) * totals[:, -1:]
    return np.array([np.searchsorted(*pair, "right") for pair in zip(totals, targets)]).reshape(rows, count)


not_differentiable(RandomUniform, RandomStandardNormal, TruncatedNormal, Multinomial)
