"""Sums of 16-bit floats lose too much, so they are computed in float32."""

from __future__ import annotations

import numpy as np

from tensorglass.graph import dtypes
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.math import casts


def widened(x: np.ndarray) -> np.ndarray:
    """For kernels: an array of 16-bit floats as float32, and any other as it is."""
    return x.astype(np.float32) if x.itemsize == 2 and x.dtype.kind not in "iu" else x


def at_least_float32(x: Tensor) -> Tensor:
    """For graphs: a tensor of 16-bit floats as float32, and any other as it is."""
    return casts.cast(x, dtypes.float32) if x.dtype.base_dtype in (dtypes.float16, dtypes.bfloat16) else x
