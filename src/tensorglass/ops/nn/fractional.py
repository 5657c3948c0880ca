"""Fractional pooling (Graham, 2014): random regions of uneven size shrink an image by any ratio."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorglass.graph import dims, dtypes, errors
from tensorglass.graph.dims import Dims, Sizes
from tensorglass.graph.errors import require
from tensorglass.graph.notation import INDICES, Array, T, Types, int64
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op, same_shape
from tensorglass.graph.state import Context
from tensorglass.graph.static_values import known_dims
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import shaping
from tensorglass.ops.random import philox

_POOLED = INDICES | Types(dtypes.float32, dtypes.float64)
_OUTPUTS = "output row_pooling_sequence col_pooling_sequence"


def _pooled_dims(shape: Dims, ratios: Sequence[float]) -> Sizes:
    require(len(ratios) == 4 and min(ratios) >= 1, "pooling_ratio must be four numbers of 1 or more")
    return tuple([n and int(n / np.float32(ratio)) for n, ratio in zip(dims.with_rank(shape, 4), ratios)])


def _pooled_shapes(value: Tensor, *, pooling_ratio: Sequence[float]) -> list[Dims]:
    shape = _pooled_dims(value.dims, pooling_ratio)
    return [shape, *[(n and n + 1,) for n in shape[1:3]]]


def _borders(size: int, count: int, pseudo_random: bool, stream: philox.Stream) -> np.ndarray:
    """Where `count` regions start along an axis, and where the last ends. Their sizes differ by at most 1."""
    least, longer = divmod(size, count)
    if not pseudo_random:
        order = stream.reserve(-(-count // 4)).permutation(count)
        return np.cumsum([0, *(least + (order < longer))])
    step = size / count
    widest_shift = min((least + 2) / step - 1, (size + 1 - least) / step - (count - 1))
    (unit,) = stream.reserve(1).draw(philox.uniform, 1, np.float64)
    return np.array([0, *(np.ceil(step * (np.arange(1, count) + unit * widest_shift)) - 1), size], np.int64)


class _Regions:
    """The pixels of each region, as an index to (rows, columns, pixels). A small region repeats some."""

    def __init__(self, shape: Sizes, rows: np.ndarray, columns: np.ndarray, overlapping: bool) -> None:
        self.shape, self.borders = dims.with_rank(shape, 4), (rows, columns)
        y, y_counts = self._along(rows, shape[1], overlapping)
        x, x_counts = self._along(columns, shape[2], overlapping)
        spread = np.broadcast_arrays(
            y[:, None, :, None], x[None, :, None, :], y_counts[:, None, :, None] & x_counts[None, :, None, :]
        )
        self.y, self.x, self.counts = (one.reshape(len(y), len(x), -1) for one in spread)

    @staticmethod
    def _along(borders: np.ndarray, size: int, overlapping: bool) -> tuple[np.ndarray, np.ndarray]:
        require(
            borders.ndim == 1 and borders[0] >= 0 and (np.diff(borders) > 0).all() and borders[-1] <= size,
            f"a pooling sequence must rise within [0, {size}]",
        )
        starts, ends = borders[:-1, None], np.minimum(borders[1:, None] + overlapping, size)
        places = starts + np.arange((ends - starts).max())
        return np.minimum(places, ends - 1), places < ends

    @classmethod
    def drawn(cls, shape: Sizes, context: Context) -> _Regions:
        """The regions of one run of a pooling op. Unlike other random ops, a seeded one never moves on."""
        attrs = context.attrs
        ratios, seeds = attrs["pooling_ratio"], (attrs["seed"], attrs["seed2"])
        counts = _pooled_dims(shape, ratios)[1:3]
        if ratios[0] != 1 or ratios[3] != 1:
            raise errors.UnimplementedError.because("the batch and the channels cannot be pooled")
        require(min(counts) > 0, f"images of shape {shape} are too small for pooling_ratio {ratios}")
        require(attrs["deterministic"] or seeds == (0, 0), "seeds need deterministic=True")
        stream = philox.Stream(*seeds)
        if attrs["deterministic"]:
            stream.position = context.state(lambda: stream.position)
        rows, columns = (_borders(*axis, attrs["pseudo_random"], stream) for axis in zip(shape[1:3], counts))
        return cls(shape, rows, columns, attrs["overlapping"])

    def gathered(self, images: np.ndarray) -> np.ndarray:
        return images[:, self.y, self.x]

    def scattered(self, grad: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Each region's gradient, divided among its pixels."""
        dims.merge(grad.shape, (self.shape[0], *self.y.shape[:2], self.shape[3]))
        result = np.zeros(self.shape)
        images = np.arange(len(result))[:, None, None, None]
        np.add.at(result, (images, self.y, self.x), grad[:, :, :, None] * shares)
        return result


@op(T=_POOLED, outputs=_OUTPUTS, shape=_pooled_shapes, stateful=True)
def FractionalMaxPool(
    value: Array[T],
    *,
    pooling_ratio: Sequence[float],
    pseudo_random: bool = False,
    overlapping: bool = False,
    deterministic: bool = False,
    seed: int = 0,
    seed2: int = 0,
    context: Context,
) -> tuple[Array[T], Array[int64], Array[int64]]:
    """The largest value in each region, and the regions' borders."""
    regions = _Regions.drawn(value.shape, context)
    return regions.gathered(value).max(3), *regions.borders


fractional_max_pool = FractionalMaxPool.function


@FractionalMaxPool.gradient
def _max_gradient(op: Operation, grad: Tensor, *_: Any) -> Tensor:
    output, rows, columns = op.outputs
    return FractionalMaxPoolGrad(op.inputs[0], output, grad, rows, columns, op.attrs["overlapping"])


@op(T=_POOLED, shape=same_shape)
def FractionalMaxPoolGrad(
    orig_input: Array[T],
    orig_output: Array[T],
    out_backprop: Array[T],
    row_pooling_sequence: Array[int64],
    col_pooling_sequence: Array[int64],
    *,
    overlapping: bool = False,
) -> Array[T]:
    """Each region's gradient, sent to its first maximum."""
    regions = _Regions(orig_input.shape, row_pooling_sequence, col_pooling_sequence, overlapping)
    pixels = regions.gathered(orig_input)
    return regions.scattered(
        out_backprop, pixels.argmax(3, keepdims=True) == np.arange(pixels.shape[3])[:, None]
    )


@op(T=_POOLED, outputs=_OUTPUTS, shape=_pooled_shapes, stateful=True)
def FractionalAvgPool(
    value: Array[T],
    *,
    pooling_ratio: Sequence[float],
    pseudo_random: bool = False,
    overlapping: bool = False,
    deterministic: bool = False,
    seed: int = 0,
    seed2: int = 0,
    context: Context,
) -> tuple[Array[T], Array[int64], Array[int64]]:
    """The mean of each region, and the regions' borders."""
    regions = _Regions.drawn(value.shape, context)
    return regions.gathered(value).mean(3, where=regions.counts[..., None]), *regions.borders


fractional_avg_pool = FractionalAvgPool.function


@FractionalAvgPool.gradient
def _mean_gradient(op: Operation, grad: Tensor, *_: Any) -> Tensor:
    (value,) = op.inputs
    shape = value.dims if dims.is_known(value.dims) else shaping.shape(value, out_type=dtypes.int64)
    return FractionalAvgPoolGrad(shape, grad, *op.outputs[1:], op.attrs["overlapping"])


@op(T=_POOLED)
def FractionalAvgPoolGrad(
    orig_input_tensor_shape: Array[int64],
    out_backprop: Array[T],
    row_pooling_sequence: Array[int64],
    col_pooling_sequence: Array[int64],
    *,
    overlapping: bool = False,
) -> Array[T]:
    """Each region's gradient, shared evenly by its pixels."""
    shape = shaping.sizes(orig_input_tensor_shape)
    regions = _Regions(shape, row_pooling_sequence, col_pooling_sequence, overlapping)
    return regions.scattered(out_backprop, (regions.counts / regions.counts.sum(2, keepdims=True))[..., None])


@FractionalAvgPoolGrad.shape_rule
def _stated_shape(orig_input_tensor_shape: Tensor, *_: Tensor) -> Dims:
    return dims.with_rank(known_dims(orig_input_tensor_shape), 4)
