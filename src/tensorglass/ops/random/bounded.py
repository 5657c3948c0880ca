"""Normal samples between any bounds, by the rejection methods of Robert (1995).

Rows take their blocks from the stream one after another. TensorFlow does so on one thread; on several,
its numbers for a large tensor depend on how it shares out the rows.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorglass.graph import dtypes, errors
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.errors import require
from tensorglass.graph.notation import FLOATS, INDICES, Array, T, dtype
from tensorglass.graph.registry import not_differentiable, op
from tensorglass.graph.state import Context
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.random import philox
from tensorglass.ops.random.philox import Position
from tensorglass.ops.random.sampling import count_of, requested_shape, seed_attrs, shape_tensor, stream_of

_MOST_TRIES = 1000  # for one sample
_ROW = 100  # samples, when all have the same parameters

# From a place and a number of blocks: a row of candidates for each draw, and which are accepted.
Proposal = Callable[[Position, int], tuple[np.ndarray, np.ndarray]]


def parameterized_truncated_normal(
    shape: TensorLike,
    means: TensorLike = 0.0,
    stddevs: TensorLike = 1.0,
    minvals: TensorLike = -2.0,
    maxvals: TensorLike = 2.0,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Normal samples between bounds. Each parameter is a scalar, or has a value for each row."""
    parameters = {"means": means, "stddevs": stddevs, "minvals": minvals, "maxvals": maxvals}
    with name_scope(name, "parameterized_truncated_normal", [shape, *parameters.values()]):
        inputs = [shape_tensor(shape), *(convert_to_tensor(v, dtype, key) for key, v in parameters.items())]
        return ParameterizedTruncatedNormal(*inputs, **seed_attrs(seed))


@op(dtype=FLOATS, T=INDICES, shape=requested_shape, stateful=True)
def ParameterizedTruncatedNormal(
    shape: Array[T],
    means: Array[dtype],
    stdevs: Array[dtype],
    minvals: Array[dtype],
    maxvals: Array[dtype],
    *,
    seed: int = 0,
    seed2: int = 0,
    context: Context,
) -> Array[dtype]:
    """Normal samples between bounds, with parameters for each row."""
    samples, parameters = np.empty(count_of(shape), means.dtype), (means, stdevs, minvals, maxvals)
    require((stdevs > 0).all() and (minvals < maxvals).all(), "stdevs and maxvals - minvals must be positive")
    require((np.isfinite(minvals) | np.isfinite(maxvals)).all(), "one of the bounds must be finite")
    if means.size == stdevs.size == 1 and minvals.ndim == maxvals.ndim == 0:
        rows, width = -(-samples.size // _ROW), _ROW
    else:
        rows, width = int(shape[0]), count_of(shape[1:])
    position = stream_of(context).reserve(rows * 2 * _MOST_TRIES * (width + 3) // 4)
    for row, (mean, scale, low, high) in enumerate(zip(*(np.broadcast_to(x, rows) for x in parameters))):
        if low == -np.inf or high < mean:  # mirrored, so that any tail is the upper one
            scale, low, high = -scale, high, low
        target = samples[row * width :][:width]
        position = _fill(target, _proposal((low - mean) / scale, (high - mean) / scale), position)
        target[...] = target * scale + mean
    return samples.reshape(shape)


not_differentiable(ParameterizedTruncatedNormal)


def _fill(target: np.ndarray, propose: Proposal, start: Position) -> Position:
    """Fills the target with the first accepted candidates. Returns the place after their last draw."""
    blocks = 2 * target.size
    while 0 < blocks <= 2 * _MOST_TRIES * target.size:
        candidates, accepted = propose(start, blocks)
        chosen = np.flatnonzero(accepted)[: target.size]
        if len(chosen) == target.size:
            target[...] = candidates.ravel()[chosen]
            return start.after(int(chosen[-1] // candidates.shape[1] + 1) * (blocks // len(candidates)))
        blocks *= 2
    if blocks:
        raise errors.InternalError.because("no normal sample was accepted between these bounds")
    return start


def _proposal(low: Any, high: Any) -> Proposal:
    """The method that rejects least, for a standard normal between these bounds."""
    root = np.sqrt(low * low + 4)
    if (low < -1.3 and high >= 0) or (high > 1.3 and low <= 0):
        return functools.partial(_from_normal, low, high)
    is_narrow = high - low < 2 * np.exp(0.5 + low * (low - root) / 4) / (low + root)
    return functools.partial(_from_uniform if is_narrow else _from_exponential, low, high)


def _by_block(start: Position, distribution: philox.Distribution, blocks: int, like: Any) -> np.ndarray:
    return np.stack(distribution(start.blocks(np.arange(blocks, dtype=np.uint64)), like.dtype), 1)


def _from_normal(low: Any, high: Any, start: Position, blocks: int) -> tuple[np.ndarray, np.ndarray]:
    z = _by_block(start, philox.normal, blocks, low)
    return z, (low <= z) & (z <= high)


def _from_uniform(low: Any, high: Any, start: Position, blocks: int) -> tuple[np.ndarray, np.ndarray]:
    units = _by_block(start, philox.uniform, blocks, low)
    z = units[::2] * (high - low) + low
    return z, units[1::2] <= np.exp((max(low, 0) ** 2 - z * z) / 2)


def _from_exponential(low: Any, high: Any, start: Position, blocks: int) -> tuple[np.ndarray, np.ndarray]:
    units, rate = _by_block(start, philox.uniform, blocks, low), (low + np.sqrt(low * low + 4)) / 2
    z = low - np.log(units[:, ::2]) / rate
    return z, (units[:, 1::2] <= np.exp(-np.square(rate - z) / 2)) & (z < high)
