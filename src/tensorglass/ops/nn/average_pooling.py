"""The average pooling ops. Padding does not count towards a window's average."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from tensorglass.graph import dims
from tensorglass.graph.dims import Sizes
from tensorglass.graph.notation import FLOATS, Array, T, int32
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op
from tensorglass.graph.tensor import Tensor
from tensorglass.ops import core
from tensorglass.ops.array import shaping
from tensorglass.ops.nn.convolution import input_shape, stated_shape, window_attrs
from tensorglass.ops.nn.max_pooling import pooled_shape
from tensorglass.ops.nn.precision import widened
from tensorglass.ops.nn.windows import Format2D, Format3D, Padding, Window


def window_counts(window: Window, sizes: Sizes) -> np.ndarray:
    """How many elements of the input each window covers, with shape (*places, 1)."""
    lengths = []
    for axis, (count, (before, _)) in enumerate(zip(window.output_sizes(sizes), window.pads(sizes))):
        starts = np.arange(count) * window.strides[axis] - before
        lengths.append(np.minimum(starts + window.sizes[axis], sizes[axis]) - np.maximum(starts, 0))
    return functools.reduce(np.multiply.outer, lengths)[..., None]


def averages(window: Window, input: np.ndarray) -> np.ndarray:
    """The mean of each window."""
    x = window.channels_last(widened(input))
    padded, sizes = window.padded(x), x.shape[1:-1]
    first, *others = (padded[seen] for _, seen in window.taps(sizes))
    total = first.copy()
    for values in others:
        total += values
    return window.in_format(total / window_counts(window, sizes).astype(x.dtype))


def _shared_out(window: Window, shape: Sizes, grad: np.ndarray) -> np.ndarray:
    """Each window's gradient, in equal shares to the elements that it covers."""
    dims.merge(grad.shape, window.output_dims(shape))
    batch, sizes, channels = window.split(shape)
    grad = window.channels_last(widened(grad))
    shares = grad / window_counts(window, sizes).astype(grad.dtype)
    padded, result = window.canvas((batch, *sizes, channels), grad.dtype)
    for _, seen in window.taps(sizes):
        padded[seen] += shares
    return window.in_format(result)


@op(T=FLOATS, shape=pooled_shape)
def AvgPool(
    value: Array[T],
    *,
    ksize: Sequence[int],
    strides: Sequence[int],
    padding: Padding,
    data_format: Format2D = "NHWC",
) -> Array[T]:
    """The mean of each window of an image."""
    return averages(Window.for_pooling(ksize, strides, padding, data_format), value)


@op(T=FLOATS, shape=input_shape)
def AvgPoolGrad(
    orig_input_shape: Array[int32],
    grad: Array[T],
    *,
    ksize: Sequence[int],
    strides: Sequence[int],
    padding: Padding,
    data_format: Format2D = "NHWC",
) -> Array[T]:
    """The gradient of AvgPool."""
    window = Window.for_pooling(ksize, strides, padding, data_format)
    return _shared_out(window, stated_shape(orig_input_shape, 4), grad)


@op(T=FLOATS, shape=pooled_shape)
def AvgPool3D(
    input: Array[T],
    *,
    ksize: Sequence[int],
    strides: Sequence[int],
    padding: Padding,
    data_format: Format3D = "NDHWC",
) -> Array[T]:
    """The mean of each window of a volume."""
    return averages(Window.for_pooling(ksize, strides, padding, data_format), input)


@op(T=FLOATS, shape=input_shape)
def AvgPool3DGrad(
    orig_input_shape: Array[int32],
    grad: Array[T],
    *,
    ksize: Sequence[int],
    strides: Sequence[int],
    padding: Padding,
    data_format: Format3D = "NDHWC",
) -> Array[T]:
    """The gradient of AvgPool3D."""
    window = Window.for_pooling(ksize, strides, padding, data_format)
    return _shared_out(window, stated_shape(orig_input_shape, 5), grad)


@AvgPool.gradient
@AvgPool3D.gradient
def _average_pool_gradient(op: Operation, grad: Tensor) -> Tensor:
    backward = AvgPoolGrad if op.type == "AvgPool" else AvgPool3DGrad
    return backward(shaping.shape(op.inputs[0]), grad, **window_attrs(op))


@AvgPoolGrad.gradient
@AvgPool3DGrad.gradient
def _average_pool_second_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, Tensor]:
    forward = AvgPool if op.type == "AvgPoolGrad" else AvgPool3D
    return core.stop_gradient(op.inputs[0]), forward(grad, **window_attrs(op))
