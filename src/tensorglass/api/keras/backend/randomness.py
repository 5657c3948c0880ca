"""Random tensors and dropout, seeded in Keras's way."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.api.layers.environment import settings
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.math import casts
from tensorglass.ops.nn import dropout as dropping
from tensorglass.ops.random import sampling


def dropout(x: Any, level: Any, noise_shape: Any = None, seed: int | None = None) -> Tensor:
    """Zeroes a fraction `level` of the elements, and scales up the rest."""
    return dropping.dropout(x, noise_shape=noise_shape, seed=_seed(seed), rate=level)


def _seed(seed: int | None) -> int:
    """Unlike the ops, these functions draw a missing seed from NumPy."""
    return np.random.randint(10**7) if seed is None else seed


def random_normal(
    shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: Any = None
) -> Tensor:
    """Normal samples."""
    return sampling.random_normal(shape, mean, stddev, dtype or settings.floatx, _seed(seed))


def truncated_normal(
    shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: Any = None
) -> Tensor:
    """Normal samples within two standard deviations."""
    return sampling.truncated_normal(shape, mean, stddev, dtype or settings.floatx, _seed(seed))


def random_uniform(
    shape: Any, minval: Any = 0.0, maxval: Any = 1.0, dtype: Any = None, seed: Any = None
) -> Tensor:
    """Uniform samples."""
    return sampling.random_uniform(shape, minval, maxval, dtype or settings.floatx, _seed(seed))


def random_binomial(shape: Any, p: Any = 0.0, dtype: Any = None, seed: Any = None) -> Tensor:
    """Ones with probability `p`, and zeros otherwise."""
    return casts.cast(random_uniform(shape, dtype=dtype, seed=seed) <= p, dtype or settings.floatx)
