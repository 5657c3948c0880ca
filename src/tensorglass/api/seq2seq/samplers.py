"""The two distributions that helpers draw from."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorglass.graph import dims, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import joining, padding, shaping
from tensorglass.ops.math import casts, logic, reductions
from tensorglass.ops.math.transcendental import sigmoid
from tensorglass.ops.random import sampling


def bernoulli_sample(
    probs: TensorLike = None,
    logits: TensorLike = None,
    dtype: Any = dtypes.int32,
    sample_shape: TensorLike = (),
    seed: int | None = None,
) -> Tensor:
    """Ones with probability `probs`, and otherwise zeros, shaped [*sample_shape, *probs.shape]."""
    probs = sigmoid(logits, name="probs") if probs is None else convert_to_tensor(probs, name="probs")
    own_shape = shaping.shape(probs)

    def draw(count: Tensor) -> Tensor:
        shape = joining.concat([[count], own_shape], 0)
        return casts.cast(
            logic.less(sampling.random_uniform(shape, dtype=probs.dtype, seed=seed), probs), dtype
        )

    return _shaped_samples(draw, sample_shape)


def categorical_sample(
    logits: TensorLike, dtype: Any = dtypes.int32, sample_shape: TensorLike = (), seed: int | None = None
) -> Tensor:
    """Classes drawn from the last axis of `logits`, shaped [*sample_shape, *logits.shape[:-1]]."""
    logits = convert_to_tensor(logits, name="logits")
    classes, leading = shaping.shape(logits)[-1], shaping.shape(logits)[:-1]

    def draw(count: Tensor) -> Tensor:
        rows = logits if dims.rank(logits.dims) == 2 else shaping.reshape(logits, [-1, classes])
        drawn = sampling.multinomial(
            rows, count, seed, output_dtype=dtypes.int64 if logits.dtype.size > 4 else dtypes.int32
        )
        return casts.cast(
            shaping.reshape(shaping.transpose(drawn), joining.concat([[count], leading], 0)), dtype
        )

    return _shaped_samples(draw, sample_shape)


def _shaped_samples(draw: Callable[[Tensor], Tensor], shape: TensorLike) -> Tensor:
    with name_scope(None, "call_sampler", [shape]):
        shape = convert_to_tensor(shape, dtypes.int32, "sample_shape")
        is_scalar = casts.cast(logic.equal(shaping.rank(shape), 0), dtypes.int32)
        shape = shaping.reshape(shape, padding.pad(shaping.shape(shape), [[is_scalar, 0]], constant_values=1))
        flat = draw(reductions.reduce_prod(shape))
        return shaping.reshape(flat, joining.concat([shape, shaping.shape(flat)[1:]], 0))
