"""The ops that a quantized product is rewritten to, so that the tuned float kernels compute it.

No graph holds these; see `runtime.rewrites.quantized`.
"""

import numpy as np

from tensorglass.graph.dtypes import DType
from tensorglass.graph.notation import Array, T, float32, out_type
from tensorglass.graph.registry import op, same_shape
from tensorglass.ops.quantized.arithmetic import Grid
from tensorglass.ops.quantized.conversions import WITH_RANGE, Bound, same_shape_and_range


@op(shape=same_shape)
def CentreLevels(levels: Array[T], low: Bound, high: Bound) -> Array[float32]:
    """Each level's distance from the one that stands for zero."""
    return Grid.of(levels.dtype, low, high).centred(levels, np.float32)


@op(outputs=WITH_RANGE, shape=same_shape_and_range)
def ProductLevels(
    product: Array[float32],
    min_a: Bound,
    max_a: Bound,
    min_b: Bound,
    max_b: Bound,
    *,
    T1: DType,
    T2: DType,
    out_type: DType,
) -> tuple[Array[out_type], Bound, Bound]:
    """A product of two centred operands, as levels with their range."""
    grid = Grid.of_product(out_type.numpy, Grid.of(T1.numpy, min_a, max_a), Grid.of(T2.numpy, min_b, max_b))
    return grid.clipped(np.rint(product)), grid.low, grid.high
