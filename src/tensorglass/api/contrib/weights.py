"""contrib.layers' initializers and regularizers, which are plain functions."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Sequence
from typing import Any

from tensorglass.api.variables.initializers import fans
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.math import arithmetic, reductions
from tensorglass.ops.nn import losses
from tensorglass.ops.random import sampling

Regularizer = Callable[[Any], Tensor | None]


def variance_scaling_initializer(
    factor: float = 2.0,
    mode: str = "FAN_IN",
    uniform: bool = False,
    seed: int | None = None,
    dtype: Any = dtypes.float32,
) -> Callable[..., Tensor]:
    """Random weights whose variance is about `factor` over the fan that `mode` names."""
    if not dtypes.as_dtype(dtype).is_floating or mode not in ("FAN_IN", "FAN_OUT", "FAN_AVG"):
        raise TypeError(
            f"the dtype must be floating and the mode FAN_IN, FAN_OUT or FAN_AVG, not {dtype}, {mode}"
        )

    def initializer(shape: Any, dtype: Any = dtype, partition_info: Any = None) -> Tensor:
        fan = fans(shape)[mode.lower()]
        if uniform:
            limit = math.sqrt(3.0 * factor / fan)
            return sampling.random_uniform(shape, -limit, limit, dtype, seed)
        # 1.3 roughly makes up for the variance that truncation takes away.
        return sampling.truncated_normal(shape, 0.0, math.sqrt(1.3 * factor / fan), dtype, seed)

    return initializer


def xavier_initializer(
    uniform: bool = True, seed: int | None = None, dtype: Any = dtypes.float32
) -> Callable[..., Tensor]:
    """Random weights with variance 2 / (fan in + fan out) (Glorot and Bengio, 2010)."""
    return variance_scaling_initializer(1.0, "FAN_AVG", uniform, seed, dtype)


def _scaled(
    penalty: Callable[[Any], Tensor], scale: Any, scope: str | None, default_name: str
) -> Regularizer:
    if isinstance(scale, numbers.Integral) or (isinstance(scale, float) and scale < 0):
        raise ValueError(f"a regularizer's scale must be a float that is not negative, not {scale!r}")

    def regularizer(weights: Any) -> Tensor | None:
        if isinstance(scale, numbers.Real) and scale == 0:
            return None
        with defaults.name_scope(scope, default_name, [weights]) as name:
            factor = convert_to_tensor(scale, weights.dtype.base_dtype, "scale")
            return arithmetic.multiply(factor, penalty(weights), name)

    return regularizer


def l1_regularizer(scale: Any, scope: str | None = None) -> Regularizer:
    """scale * sum(|w|)"""
    return _scaled(
        lambda weights: reductions.reduce_sum(arithmetic.abs(weights)), scale, scope, "l1_regularizer"
    )


def l2_regularizer(scale: Any, scope: str | None = None) -> Regularizer:
    """scale * sum(w ** 2) / 2"""
    return _scaled(losses.l2_loss, scale, scope, "l2_regularizer")


def l1_l2_regularizer(
    scale_l1: Any = 1.0, scale_l2: Any = 1.0, scope: str | None = None
) -> Regularizer | None:
    """The sum of the two."""
    l1, l2 = l1_regularizer(scale_l1), l2_regularizer(scale_l2)
    if scale_l1 == 0:
        return l2
    return l1 if scale_l2 == 0 else sum_regularizer([l1, l2], scope or "l1_l2_regularizer")


def sum_regularizer(
    regularizer_list: Sequence[Regularizer | None], scope: str | None = None
) -> Regularizer | None:
    """The sum of several regularizers."""
    parts = [part for part in regularizer_list if part is not None]

    def regularizer(weights: Any) -> Tensor | None:
        with defaults.name_scope(scope, "sum_regularizer", [weights]) as name:
            penalties = [penalty for part in parts if (penalty := part(weights)) is not None]
            return arithmetic.add_n(penalties, name) if penalties else None

    return regularizer if parts else None


def apply_regularization(regularizer: Regularizer, weights_list: Sequence[Any] | None = None) -> Tensor:
    """The summed penalty on some weights, or on those in WEIGHTS. It joins REGULARIZATION_LOSSES."""
    if not (weights := weights_list or defaults.get_collection(GraphKeys.WEIGHTS)):
        raise ValueError("there are no weights to regularize")
    with defaults.name_scope("get_regularization_penalty", values=weights) as scope:
        penalties = [regularizer(one) for one in weights]
        total = arithmetic.add_n([constant(0.0) if one is None else one for one in penalties], scope)
    if total.dims:
        raise ValueError(f"a regularizer must give a scalar, not shape {total.shape}")
    defaults.add_to_collection(GraphKeys.REGULARIZATION_LOSSES, total)
    return total
