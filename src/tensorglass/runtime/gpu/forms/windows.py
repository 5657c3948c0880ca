"""Convolution and pooling. A convolution is a product of matrices of patches, which cuBLAS computes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from tensorglass.expr.functions import Array
from tensorglass.graph.dims import Sizes
from tensorglass.graph.state import Context
from tensorglass.ops.nn import convolution, max_pooling
from tensorglass.ops.nn.windows import Window, lowest
from tensorglass.runtime.gpu.arrays import fused
from tensorglass.runtime.gpu.driver import cupy
from tensorglass.runtime.gpu.forms.registry import decline_unless, replaces

_PATCH_ELEMENTS = 2**26  # a batch whose patches would take more memory than this goes in parts


class GpuWindow(Window):
    """A window whose new arrays are on the GPU."""

    def canvas(self, shape: Sizes, dtype: Any, fill: Any = 0) -> tuple[Array, Array]:
        batch, *sizes, channels = shape
        axes = list(zip(sizes, self.pads(tuple(sizes))))
        whole = cupy().full((batch, *[size + sum(pad) for size, pad in axes], channels), fill, dtype)
        return whole, whole[:, *[slice(before, before + size) for size, (before, _) in axes]]

    def patches(self, x: Array, fill: Any = 0) -> Array:
        padded = self.padded(cupy().ascontiguousarray(x), fill)
        batch_step, *steps, channel_step = padded.strides
        moves = [
            step * factor
            for factors in (self.strides, self.dilations)
            for step, factor in zip(steps, factors)
        ]
        shape = (len(x), *self.output_sizes(x.shape[1:-1]), *self.sizes, x.shape[-1])
        return cupy().lib.stride_tricks.as_strided(padded, shape, (batch_step, *moves, channel_step))


def _window(
    context: Context,
    input: Sizes,
    filter: Sizes | None = None,
    grad: Array = None,
    is_depthwise: bool = False,
) -> Window:
    """Declines shapes that are empty or do not fit."""
    ksize = context.attrs.get("ksize", ())
    decline_unless(len(ksize) != 4 or ksize[1 if context.attrs["data_format"] == "NCHW" else 3] == 1)
    window = GpuWindow.of(context.attrs, filter)
    batch, sizes, channels = window.split(input)
    if filter is not None:
        decline_unless(len(filter) == len(input) and filter[-2] == channels)
        channels = filter[-1] * (channels if is_depthwise else 1)
    output = window.join(batch, window.output_sizes(sizes), channels)
    decline_unless(math.prod(input) and math.prod(output) and (grad is None or grad.shape == output))
    return window


def _patch_rows(window: Window, x: Array) -> Iterator[tuple[slice, Array]]:
    """Parts of a channels-last batch, each as a matrix with a row for each place where the window stands."""
    patches = window.patches(x)
    step, width = max(_PATCH_ELEMENTS * len(x) // patches.size, 1), math.prod(patches.shape[x.ndim - 1 :])
    for part in (slice(start, start + step) for start in range(0, len(x), step)):
        yield part, patches[part].reshape(-1, width)


@replaces("Conv2D", "Conv3D")
def convolve(input: Array, filter: Array, *, context: Context) -> Array:
    window = _window(context, input.shape, filter.shape)
    x, matrix = window.channels_last(input), filter.reshape(-1, filter.shape[-1])
    parts = [rows @ matrix for _, rows in _patch_rows(window, x)]
    result = np.concatenate(parts) if len(parts) > 1 else parts[0]
    return window.in_format(result.reshape(len(x), *window.output_sizes(x.shape[1:-1]), -1))


@replaces("Conv2DBackpropFilter", "Conv3DBackpropFilterV2")
def backprop_to_filter(input: Array, filter_sizes: np.ndarray, grad: Array, *, context: Context) -> Array:
    shape = convolution.stated_shape(filter_sizes, len(context.attrs["strides"]))
    window = _window(context, input.shape, shape, grad)
    x, grad = window.channels_last(input), window.channels_last(grad)
    parts = (rows.T @ grad[part].reshape(len(rows), -1) for part, rows in _patch_rows(window, x))
    return sum(parts, next(parts)).reshape(shape)


@replaces("Conv2DBackpropInput", "Conv3DBackpropInputV2")
def backprop_to_input(input_sizes: np.ndarray, filter: Array, grad: Array, *, context: Context) -> Array:
    shape = convolution.stated_shape(input_sizes, len(context.attrs["strides"]))
    window = _window(context, shape, filter.shape, grad)
    batch, sizes, channels = window.split(shape)
    rows = window.channels_last(grad).reshape(-1, filter.shape[-1])
    padded, result = window.canvas((batch, *sizes, channels), grad.dtype)
    for tap, seen in window.taps(sizes):
        target = padded[seen]
        target += (rows @ filter[tap].T).reshape(target.shape)
    return window.in_format(result)


@fused
def _add_product(total: Array, x: Array, y: Array) -> None:
    total += x * y


@replaces("DepthwiseConv2dNative")
def depthwise(input: Array, filter: Array, *, context: Context) -> Array:
    window = _window(context, input.shape, filter.shape, is_depthwise=True)
    batch, sizes, _ = window.split(input.shape)
    padded = window.padded(window.channels_last(input))
    result = cupy().zeros((batch, *window.output_sizes(sizes), *filter.shape[2:]), input.dtype)
    for tap, seen in window.taps(sizes):
        _add_product(result, padded[seen][..., None], filter[tap])
    return window.in_format(result.reshape(*result.shape[:3], -1))


def _by_input_channel(window: Window, grad: Array, filter: Sizes) -> Array:
    grad = window.channels_last(grad)
    return grad.reshape(grad.shape[:3] + filter[2:])


@replaces("DepthwiseConv2dNativeBackpropFilter")
def depthwise_to_filter(input: Array, filter_sizes: np.ndarray, grad: Array, *, context: Context) -> Array:
    shape = convolution.stated_shape(filter_sizes, 4)
    window = _window(context, input.shape, shape, grad, is_depthwise=True)
    x, grad = window.channels_last(input), _by_input_channel(window, grad, shape)
    padded = window.padded(x)
    sums = [(padded[seen][..., None] * grad).sum((0, 1, 2)) for _, seen in window.taps(x.shape[1:-1])]
    return np.stack(sums).reshape(shape)


@replaces("DepthwiseConv2dNativeBackpropInput")
def depthwise_to_input(input_sizes: np.ndarray, filter: Array, grad: Array, *, context: Context) -> Array:
    shape = convolution.stated_shape(input_sizes, 4)
    window = _window(context, shape, filter.shape, grad, is_depthwise=True)
    batch, sizes, channels = window.split(shape)
    grad = _by_input_channel(window, grad, filter.shape)
    padded, result = window.canvas((batch, *sizes, channels), grad.dtype)
    for tap, seen in window.taps(sizes):
        for copy in range(filter.shape[-1]):
            _add_product(padded[seen], grad[..., copy], filter[tap][:, copy])
    return window.in_format(result)


def _neighbourhood_sums(x: Array, radius: int) -> Array:
    decline_unless(x.ndim == 4 and radius >= 0)
    channels = cupy().arange(x.shape[3])
    band = (np.abs(channels[:, None] - channels) <= radius).astype(x.dtype)
    return (x.reshape(-1, len(band)) @ band).reshape(x.shape)


@replaces("LRN")
def local_response(x: Array, *, depth_radius: int, bias: float, alpha: float, beta: float) -> Array:
    return x * (bias + alpha * _neighbourhood_sums(np.square(x), depth_radius)) ** -beta


@replaces("LRNGrad")
def local_response_grad(
    grad: Array, x: Array, y: Array, *, depth_radius: int, bias: float, alpha: float, beta: float
) -> Array:
    decline_unless(grad.shape == x.shape == y.shape)
    norm = bias + alpha * _neighbourhood_sums(np.square(x), depth_radius)
    return grad * norm**-beta - 2 * alpha * beta * x * _neighbourhood_sums(grad * y / norm, depth_radius)


@replaces("MaxPool", "MaxPool3D")
def max_pool(input: Array, *, context: Context) -> Array:
    return max_pooling.maxima(_window(context, input.shape), input)


@fused
def _give_to_winner(target: Array, undecided: Array, x: Array, best: Array, grad: Array) -> None:
    """Of equal maxima, the first gets the gradient."""
    wins = undecided & (x == best)
    target += grad * wins
    undecided ^= wins


@replaces("MaxPoolGrad")
def max_pool_grad(input: Array, output: Array, grad: Array, *, context: Context) -> Array:
    decline_unless(output.shape == grad.shape)
    window = _window(context, input.shape, grad=grad)
    x, best, grad = map(window.channels_last, (input, max_pooling.maxima(window, input), grad))
    values, undecided = window.padded(x, lowest(x.dtype)), cupy().ones(best.shape, bool)
    padded, result = window.canvas(x.shape, grad.dtype)
    for _, seen in window.taps(x.shape[1:-1]):
        _give_to_winner(padded[seen], undecided, values[seen], best, grad)
    return window.in_format(result)


def _window_sums(window: Window, x: Array) -> Array:
    padded = window.padded(x)
    return sum(padded[seen] for _, seen in window.taps(x.shape[1:-1]))


def _window_counts(window: Window, sizes: Sizes, dtype: np.dtype) -> Array:
    """How much of the window lies inside the input, at each place."""
    return _window_sums(window, cupy().ones((1, *sizes, 1), dtype))


@replaces("AvgPool", "AvgPool3D")
def average_pool(input: Array, *, context: Context) -> Array:
    window = _window(context, input.shape)
    x = window.channels_last(input)
    return window.in_format(_window_sums(window, x) / _window_counts(window, x.shape[1:-1], x.dtype))


@replaces("AvgPoolGrad", "AvgPool3DGrad")
def average_pool_grad(input_shape: np.ndarray, grad: Array, *, context: Context) -> Array:
    shape = convolution.stated_shape(input_shape, len(context.attrs["strides"]))
    window = _window(context, shape, grad=grad)
    batch, sizes, channels = window.split(shape)
    shares = window.channels_last(grad) / _window_counts(window, sizes, grad.dtype)
    padded, result = window.canvas((batch, *sizes, channels), grad.dtype)
    for _, seen in window.taps(sizes):
        padded[seen] += shares
    return window.in_format(result)
