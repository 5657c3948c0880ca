"""Depthwise convolution: each input channel has filters of its own, and channels are never mixed."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tensorglass.graph import dims
from tensorglass.graph.dims import Dims, Sizes
from tensorglass.graph.notation import FLOATS, Array, T, int32
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.nn.convolution import filter_shape, input_shape, link_gradients, stated_shape
from tensorglass.ops.nn.precision import widened
from tensorglass.ops.nn.windows import AnyPadding, Format2D, Window


@op(T=FLOATS)
def DepthwiseConv2dNative(
    input: Array[T],
    filter: Array[T],
    *,
    strides: Sequence[int],
    padding: AnyPadding,
    data_format: Format2D = "NHWC",
    dilations: Sequence[int] = (1, 1, 1, 1),
    explicit_paddings: Sequence[int] = (),
) -> Array[T]:
    """Slides a filter of shape (height, width, in, multiplier), to give in * multiplier channels."""
    window = Window.from_attrs(filter.shape, strides, padding, data_format, dilations, explicit_paddings)
    batch, places, channels = window.split(_depthwise_dims(window, input.shape, filter.shape))
    patches = window.patches(window.channels_last(widened(input)))
    result = np.einsum("nyxijc,ijcm->nyxcm", patches, widened(filter))
    return window.in_format(result.reshape(batch, *places, channels))


def _depthwise_dims(window: Window, input: Dims, filter: Dims) -> Sizes:
    batch, sizes, channels = window.split(input)
    _, _, depth, multiplier = dims.with_rank(filter, 4)
    outputs = dims.product((dims.merge_size(channels, depth), multiplier))
    return window.join(batch, window.output_sizes(sizes), outputs)


@DepthwiseConv2dNative.shape_rule
def _depthwise_shape(input: Tensor, filter: Tensor, *, op: Operation) -> Dims:
    window = Window.of(op.attrs, dims.with_rank(filter.dims, 4))
    window.require_fit(input.dims)
    return _depthwise_dims(window, input.dims, filter.dims)


def _by_input_channel(window: Window, grad: np.ndarray, input: Sizes, filter: Sizes) -> np.ndarray:
    """The output's gradient, as (batch, rows, columns, in, multiplier)."""
    dims.merge(grad.shape, _depthwise_dims(window, input, filter))
    grad = window.channels_last(widened(grad))
    return grad.reshape(grad.shape[:3] + filter[2:])


@op(T=FLOATS, shape=input_shape)
def DepthwiseConv2dNativeBackpropInput(
    input_sizes: Array[int32],
    filter: Array[T],
    out_backprop: Array[T],
    *,
    strides: Sequence[int],
    padding: AnyPadding,
    data_format: Format2D = "NHWC",
    dilations: Sequence[int] = (1, 1, 1, 1),
    explicit_paddings: Sequence[int] = (),
) -> Array[T]:
    """The gradient of DepthwiseConv2dNative for its input."""
    window = Window.from_attrs(filter.shape, strides, padding, data_format, dilations, explicit_paddings)
    shape = stated_shape(input_sizes, 4)
    grad = _by_input_channel(window, out_backprop, shape, filter.shape)
    batch, sizes, channels = window.split(shape)
    padded, result = window.canvas((batch, *sizes, channels), grad.dtype)
    for tap, seen in window.taps(sizes):
        padded[seen] += np.einsum("nyxcm,cm->nyxc", grad, widened(filter[tap]))
    return window.in_format(result)


@op(T=FLOATS, shape=filter_shape)
def DepthwiseConv2dNativeBackpropFilter(
    input: Array[T],
    filter_sizes: Array[int32],
    out_backprop: Array[T],
    *,
    strides: Sequence[int],
    padding: AnyPadding,
    data_format: Format2D = "NHWC",
    dilations: Sequence[int] = (1, 1, 1, 1),
    explicit_paddings: Sequence[int] = (),
) -> Array[T]:
    """The gradient of DepthwiseConv2dNative for its filter."""
    shape = stated_shape(filter_sizes, 4)
    window = Window.from_attrs(shape, strides, padding, data_format, dilations, explicit_paddings)
    grad = _by_input_channel(window, out_backprop, input.shape, shape)
    patches = window.patches(window.channels_last(widened(input)))
    return np.einsum("nyxijc,nyxcm->ijcm", patches, grad)


link_gradients(DepthwiseConv2dNative, DepthwiseConv2dNativeBackpropInput, DepthwiseConv2dNativeBackpropFilter)


depthwise_conv2d_native = DepthwiseConv2dNative.function
depthwise_conv2d_backprop_input = DepthwiseConv2dNativeBackpropInput.function
depthwise_conv2d_backprop_filter = DepthwiseConv2dNativeBackpropFilter.function
