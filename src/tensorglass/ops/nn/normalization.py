"""Moments, and the normalizations that are built from ordinary ops."""

from __future__ import annotations

from typing import Any

from tensorglass.graph import dims, dtypes
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import core
from tensorglass.ops.array import filling, gathering, shaping
from tensorglass.ops.control import cond
from tensorglass.ops.math import arithmetic, casts, logic, reductions
from tensorglass.ops.nn.arguments import either
from tensorglass.ops.nn.precision import at_least_float32


def l2_normalize(
    x: TensorLike, axis: Any = None, epsilon: float = 1e-12, name: str | None = None, dim: Any = None
) -> Tensor:
    """x / sqrt(max(sum(x ** 2), epsilon)) along an axis."""
    with name_scope(name, "l2_normalize", [x]) as scope:
        x = convert_to_tensor(x, name="x")
        squares = reductions.reduce_sum(arithmetic.square(x), either(axis=axis, dim=dim), keepdims=True)
        return arithmetic.multiply(x, arithmetic.rsqrt(arithmetic.maximum(squares, epsilon)), name=scope)


def moments(
    x: TensorLike,
    axes: Any,
    shift: TensorLike = None,
    name: str | None = None,
    keep_dims: bool | None = None,
    keepdims: bool | None = None,
) -> tuple[Tensor, Tensor]:
    """The mean and the variance over some axes. Two passes make `shift` unnecessary."""
    with name_scope(name, "moments", [x, axes]):
        given = x if isinstance(getattr(x, "dtype", None), dtypes.DType) else convert_to_tensor(x, name="x")
        x = at_least_float32(given)
        mean = reductions.reduce_mean(x, axes, keepdims=True, name="mean")
        # The variance is least at the mean, so its gradient through the mean is zero.
        squares = arithmetic.squared_difference(x, core.stop_gradient(mean))
        variance = reductions.reduce_mean(squares, axes, keepdims=True, name="variance")
        return _finished(
            mean, variance, None if either(keepdims=keepdims, keep_dims=keep_dims) else axes, given
        )


def weighted_moments(
    x: TensorLike,
    axes: Any,
    frequency_weights: TensorLike,
    name: str | None = None,
    keep_dims: bool | None = None,
    keepdims: bool | None = None,
) -> tuple[Tensor, Tensor]:
    """The mean and the variance over some axes, with each element counted as often as its weight says."""
    with name_scope(name, "weighted_moments", [x, frequency_weights, axes]):
        given = convert_to_tensor(x, name="x")
        weights = convert_to_tensor(frequency_weights, name="frequency_weights")
        x = at_least_float32(given)
        weights = casts.cast(weights, x.dtype)
        total = reductions.reduce_sum(weights * x, axes, True, "weighted_input_sum")
        count = reductions.reduce_sum(weights + filling.zeros_like(x), axes, True, "sum_of_weights")
        share = arithmetic.reciprocal(count, name="inv_weight_sum")
        mean = arithmetic.multiply(total, share)
        squares = weights * arithmetic.squared_difference(x, mean)
        variance = arithmetic.multiply(reductions.reduce_sum(squares, axes, True, "weighted_distsq"), share)
        return _finished(
            mean, variance, None if either(keepdims=keepdims, keep_dims=keep_dims) else axes, given
        )


def _finished(mean: Tensor, variance: Tensor, dropped_axes: Any, like: Tensor) -> tuple[Tensor, Tensor]:
    if dropped_axes is not None:
        mean, variance = shaping.squeeze(mean, dropped_axes), shaping.squeeze(variance, dropped_axes)
    return casts.cast(mean, like.dtype), casts.cast(variance, like.dtype)


def sufficient_statistics(
    x: TensorLike,
    axes: Any,
    shift: TensorLike = None,
    keep_dims: bool | None = None,
    name: str | None = None,
    keepdims: bool | None = None,
) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
    """The count, the sum and the sum of squares of `x - shift` over some axes, and the shift."""
    axes, keep = list(set(axes)), bool(either(keepdims=keepdims, keep_dims=keep_dims))
    with name_scope(name, "sufficient_statistics", [x, shift]):
        x = convert_to_tensor(x, name="x")
        if (known := dims.product(tuple(dims.size(x.dims, axis) for axis in axes))) is not None:
            count = constant(known, x.dtype)
        else:
            positive = axes if min(axes) >= 0 else [axis % shaping.rank(x) for axis in axes]
            sizes = gathering.gather(casts.cast(shaping.shape(x), x.dtype), positive)
            count = reductions.reduce_prod(sizes, name="count")
        if shift is None:
            squares = arithmetic.square(x)
        else:
            shift = convert_to_tensor(shift, name="shift")
            x, squares = arithmetic.subtract(x, shift), arithmetic.squared_difference(x, shift)
        total = reductions.reduce_sum(x, axes, keep, "mean_ss")
        return count, total, reductions.reduce_sum(squares, axes, keep, "var_ss"), shift


def normalize_moments(
    counts: TensorLike,
    mean_ss: TensorLike,
    variance_ss: TensorLike,
    shift: TensorLike,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The mean and the variance that follow from `sufficient_statistics`."""
    with name_scope(name, "normalize", [counts, mean_ss, variance_ss, shift]):
        share = arithmetic.reciprocal(counts, name="divisor")
        centre = arithmetic.multiply(mean_ss, share, name="mean" if shift is None else "shifted_mean")
        mean = centre if shift is None else arithmetic.add(centre, shift, name="mean")
        mean_square = arithmetic.multiply(variance_ss, share)
        return mean, arithmetic.subtract(mean_square, arithmetic.square(centre), name="variance")


def batch_normalization(
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    offset: TensorLike,
    scale: TensorLike,
    variance_epsilon: TensorLike,
    name: str | None = None,
) -> Tensor:
    """scale * (x - mean) / sqrt(variance + epsilon) + offset. The scale and the offset may be None."""
    with name_scope(name, "batchnorm", [x, mean, variance, scale, offset]):
        factor = arithmetic.rsqrt(variance + variance_epsilon)
        if scale is not None:
            factor *= scale
        scaled = x * casts.cast(factor, x.dtype)
        return scaled + casts.cast(-mean * factor if offset is None else offset - mean * factor, x.dtype)


def batch_norm_with_global_normalization(
    t: TensorLike = None,
    m: TensorLike = None,
    v: TensorLike = None,
    beta: TensorLike = None,
    gamma: TensorLike = None,
    variance_epsilon: float | None = None,
    scale_after_normalization: bool | None = None,
    name: str | None = None,
    input: TensorLike = None,
    mean: TensorLike = None,
    variance: TensorLike = None,
) -> Tensor:
    """`batch_normalization`, with the arguments of its first release."""
    t, m, v = either(input=input, t=t), either(mean=mean, m=m), either(variance=variance, v=v)
    return batch_normalization(
        t, m, v, beta, gamma if scale_after_normalization else None, variance_epsilon, name
    )


def zero_fraction(value: TensorLike, name: str | None = None) -> Tensor:
    """The share of the elements that are zero."""
    with name_scope(name, "zero_fraction", [value]):
        value = convert_to_tensor(value, name="value")
        size = shaping.size(value, out_type=dtypes.int64)

        def count_nonzero(dtype: dtypes.DType) -> Tensor:
            with name_scope("count_nonzero"):
                is_nonzero = logic.not_equal(value, filling.zeros([], value.dtype))
                return reductions.reduce_sum(casts.cast(is_nonzero, dtype), name="nonzero_count")

        nonzero = cond.cond(
            size <= dtypes.int32.max,
            lambda: casts.cast(count_nonzero(dtypes.int32), dtypes.int64),
            lambda: count_nonzero(dtypes.int64),
        )
        with name_scope("counts_to_fraction"):
            fraction = casts.cast(size - nonzero, dtypes.float32) / casts.cast(size, dtypes.float32)
        return core.identity(fraction, "fraction")
