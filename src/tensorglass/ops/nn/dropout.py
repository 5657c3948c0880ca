"""Dropout (Srivastava and others, 2014)."""

from __future__ import annotations

import numbers
from typing import Any

from tensorglass.graph import dims
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import executing_eagerly, name_scope
from tensorglass.graph.shapes import as_dims
from tensorglass.graph.tensor import Operand, Tensor, TensorLike
from tensorglass.ops.array import shaping
from tensorglass.ops.math import casts
from tensorglass.ops.nn.arguments import either
from tensorglass.ops.random import sampling


def dropout(
    x: TensorLike,
    keep_prob: TensorLike = None,
    noise_shape: Any = None,
    seed: int | None = None,
    name: str | None = None,
    rate: TensorLike = None,
) -> Tensor:
    """Zero each element with probability `rate` (or 1 - keep_prob), and scale the rest to keep the mean.

    Elements along an axis where `noise_shape` is 1 are kept or dropped together.
    """
    if (
        keep_prob is not None
        and not isinstance(keep_prob, (numbers.Real, Operand))
        and not hasattr(keep_prob, "dtype")
    ):
        raise ValueError(f"keep_prob must be a number or a tensor, not {keep_prob!r}")
    rate = either(rate=rate, keep_prob=None if keep_prob is None else 1.0 - keep_prob)
    if rate is None:
        raise ValueError("dropout needs a rate or a keep_prob")
    with name_scope(name, "dropout", [x]):
        x = convert_to_tensor(x, name="x")
        if not x.dtype.is_floating:
            raise ValueError(f"dropout scales its input, which must be floating-point, not {x.dtype.name}")
        if isinstance(rate, numbers.Real):
            if not 0 <= float(rate) < 1:
                raise ValueError(f"the rate of dropout must be in [0, 1), not {rate}")
            if rate == 0:
                return x
        rate = convert_to_tensor(rate, x.dtype, name="rate")
        dims.with_rank(rate.dims, 0)
        noise = sampling.random_uniform(_noise_shape(x, noise_shape), seed=seed, dtype=x.dtype)
        scale = 1 / (1 - rate)
        is_kept = noise >= rate
        result = x * scale * casts.cast(is_kept, x.dtype)
        if not executing_eagerly():
            result.set_shape(x.shape)
        return result


def _noise_shape(x: Tensor, noise_shape: Any) -> Any:
    """`noise_shape`, with the sizes of `x` where it has None."""
    if noise_shape is None:
        return shaping.shape(x)
    if isinstance(noise_shape, Operand) or any(isinstance(size, Operand) for size in noise_shape):
        return noise_shape
    sizes = as_dims(noise_shape)
    if sizes is None or x.dims is None or len(sizes) != len(x.dims):
        return noise_shape
    return [whole if size is None else size for size, whole in zip(sizes, x.dims)]
