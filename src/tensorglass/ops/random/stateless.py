"""Random ops whose seed is an input, so that equal inputs give equal samples."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph import dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    FLOATS,
    INDEX,
    INDICES,
    REALS,
    Array,
    Scalar,
    T,
    Tseed,
    dtype,
    int32,
    output_dtype,
)
from tensorglass.graph.registry import not_differentiable, op
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.math import arithmetic
from tensorglass.ops.random import philox, sampling
from tensorglass.ops.random.philox import Position
from tensorglass.ops.random.sampling import count_of, requested_shape

_SEED = INDICES.defaulting(dtypes.int64)
_SCRAMBLING_KEY = 0x02461E29_3EC8F720


def start_of(seed: np.ndarray) -> Position:
    """The stream of a seed. One round of hashing first keeps similar seeds' streams apart."""
    require(seed.shape == (2,), f"seed must have shape (2,), not {seed.shape}")
    low, high = (part % 2**64 for part in seed.tolist())
    key, upper_counter = Position(_SCRAMBLING_KEY, high << 64 | low).draw(philox.bits, 2, np.uint64).tolist()
    return Position(key, upper_counter << 64)


def stateless_uniform(
    shape: TensorLike,
    seed: TensorLike,
    minval: TensorLike = 0,
    maxval: TensorLike = None,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """`random_uniform` for a pair of seeds."""
    with name_scope(name, "stateless_random_uniform", [shape, seed, minval, maxval]) as scope:
        shape, low, high = sampling.uniform_arguments(shape, minval, maxval, dtype)
        if low.dtype.is_integer:
            return StatelessRandomUniformInt(shape, seed, low, high, name=scope)
        return arithmetic.add(StatelessRandomUniform(shape, seed, dtype) * (high - low), low, name=scope)


@op(dtype=FLOATS, T=INDEX, Tseed=_SEED, shape=requested_shape)
def StatelessRandomUniform(
    shape: Array[T], seed: Array[Tseed], *, dtype: DType = dtypes.float32
) -> Array[dtype]:
    """Samples from [0, 1)."""
    return start_of(seed).draw(philox.uniform, count_of(shape), dtype.numpy).reshape(shape)


@op(dtype=INDICES, T=INDICES, Tseed=_SEED, shape=requested_shape)
def StatelessRandomUniformInt(
    shape: Array[T], seed: Array[Tseed], minval: Scalar[dtype], maxval: Scalar[dtype]
) -> Array[dtype]:
    """Integers from [minval, maxval)."""
    return sampling.integers(start_of(seed), shape, minval, maxval)


def stateless_normal(
    shape: TensorLike,
    seed: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """`random_normal` for a pair of seeds."""
    with name_scope(name, "stateless_random_normal", [shape, seed, mean, stddev]) as scope:
        return sampling.scaled(
            lambda s: StatelessRandomNormal(s, seed, dtype), shape, mean, stddev, dtype, scope
        )


@op(dtype=FLOATS, T=INDEX, Tseed=_SEED, shape=requested_shape)
def StatelessRandomNormal(
    shape: Array[T], seed: Array[Tseed], *, dtype: DType = dtypes.float32
) -> Array[dtype]:
    """Samples with mean 0 and standard deviation 1."""
    return start_of(seed).draw(philox.normal, count_of(shape), dtype.numpy).reshape(shape)


def stateless_truncated_normal(
    shape: TensorLike,
    seed: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """`truncated_normal` for a pair of seeds."""
    with name_scope(name, "stateless_truncated_normal", [shape, seed, mean, stddev]) as scope:
        return sampling.scaled(
            lambda s: StatelessTruncatedNormal(s, seed, dtype), shape, mean, stddev, dtype, scope
        )


@op(dtype=FLOATS, T=INDEX, Tseed=_SEED, shape=requested_shape)
def StatelessTruncatedNormal(
    shape: Array[T], seed: Array[Tseed], *, dtype: DType = dtypes.float32
) -> Array[dtype]:
    """Standard normal samples in (-2, 2)."""
    return sampling.truncated(start_of(seed), shape, dtype)


def stateless_multinomial(
    logits: TensorLike,
    num_samples: TensorLike,
    seed: TensorLike,
    output_dtype: Any = dtypes.int64,
    name: str | None = None,
) -> Tensor:
    """`multinomial` for a pair of seeds."""
    with name_scope(name, "stateless_multinomial", [logits, seed]):
        return StatelessMultinomial(convert_to_tensor(logits, name="logits"), num_samples, seed, output_dtype)


def stateless_categorical(
    logits: TensorLike,
    num_samples: TensorLike,
    seed: TensorLike,
    dtype: Any = dtypes.int64,
    name: str | None = None,
) -> Tensor:
    """`stateless_multinomial` under its later name."""
    return stateless_multinomial(logits, num_samples, seed, dtype, name or "stateless_categorical")


@op(T=REALS, Tseed=_SEED, output_dtype=INDICES, shape=sampling.samples_per_row)
def StatelessMultinomial(
    logits: Array[T], num_samples: Scalar[int32], seed: Array[Tseed], *, output_dtype: DType = dtypes.int64
) -> Array[output_dtype]:
    """Class indices, drawn with the probabilities softmax(logits)."""
    return sampling.classes(start_of(seed), logits, int(num_samples))


not_differentiable(
    StatelessRandomUniform,
    StatelessRandomUniformInt,
    StatelessRandomNormal,
    StatelessTruncatedNormal,
    StatelessMultinomial,
)
