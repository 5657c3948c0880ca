"""The convolution ops, in two and three dimensions. Their Python functions are in `filtering`.

A convolution is a matrix product: each place of the window gives a row of all that it sees, and the
filter is a matrix with a column for each output channel. It is linear in the input and in the filter, so
three ops (forward, to the input, to the filter) are each other's gradients to any order.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.dims import Dims, Sizes
from tensorglass.graph.errors import require
from tensorglass.graph.notation import FLOATS, INDEX, Array, T, Tshape, Types, int32
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import OpDef, op, same_shape
from tensorglass.graph.static_values import known_dims
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import shaping
from tensorglass.ops.nn.precision import widened
from tensorglass.ops.nn.windows import AnyPadding, Format2D, Format3D, Padding, Window

_CHUNK = 1 << 19  # elements of the patch matrix that are made at a time, so that they stay in the cache


def convolve(window: Window, input: np.ndarray, filter: np.ndarray) -> np.ndarray:
    """The input's patches times the filter."""
    shape = _convolved_dims(window, input.shape, filter.shape)
    x, filter = window.channels_last(widened(input)), widened(filter)
    batch, places, channels = window.split(shape)
    result = np.zeros((batch, *places, channels), x.dtype)
    for inputs, outputs in _groups(x.shape, filter.shape):
        patches = window.patches(x[..., inputs])
        matrix = filter[..., outputs].reshape(math.prod(filter.shape[:-1]), -1)
        for chunk in _chunks(result.shape, len(matrix)):
            target = result[chunk, ..., outputs]
            target[...] = (patches[chunk].reshape(-1, len(matrix)) @ matrix).reshape(target.shape)
    return window.in_format(result)


def backprop_to_filter(window: Window, input: np.ndarray, shape: Sizes, grad: np.ndarray) -> np.ndarray:
    """The input's patches, transposed, times the output's gradient."""
    dims.merge(grad.shape, _convolved_dims(window, input.shape, shape))
    x, grad = window.channels_last(widened(input)), window.channels_last(widened(grad))
    result, row = np.zeros(shape, x.dtype), math.prod(shape[:-1])
    for inputs, outputs in _groups(x.shape, shape):
        patches, target = window.patches(x[..., inputs]), result[..., outputs]
        for chunk in _chunks(grad.shape, row):
            rows = grad[chunk, ..., outputs].reshape(-1, target.shape[-1])
            target += (patches[chunk].reshape(-1, row).T @ rows).reshape(target.shape)
    return result


def backprop_to_input(window: Window, shape: Sizes, filter: np.ndarray, grad: np.ndarray) -> np.ndarray:
    """The output's gradient times each tap of the filter, added back where that tap stood."""
    dims.merge(grad.shape, _convolved_dims(window, shape, filter.shape))
    filter, grad = widened(filter), window.channels_last(widened(grad))
    batch, sizes, channels = window.split(shape)
    padded, result = window.canvas((batch, *sizes, channels), grad.dtype)
    for inputs, outputs in _groups(result.shape, filter.shape):
        weights = np.swapaxes(filter[..., outputs], -1, -2)
        for chunk in _chunks(grad.shape, channels * 4):
            rows = grad[chunk, ..., outputs].reshape(-1, weights.shape[-2])
            for tap, seen in window.taps(sizes):
                target = padded[chunk, ..., inputs][seen]
                target += (rows @ weights[tap]).reshape(target.shape)
    return window.in_format(result)


def _groups(input: Sizes, filter: Sizes) -> Iterator[tuple[slice, slice]]:
    """The input and output channels of each group. A filter that is as deep as the input makes one group."""
    if 0 not in input and 0 not in filter:
        depth, count = filter[-2], input[-1] // filter[-2]
        width = filter[-1] // count
        for group in range(count):
            yield slice(group * depth, (group + 1) * depth), slice(group * width, (group + 1) * width)


def _chunks(output: Sizes, row: int) -> Iterator[slice]:
    if places := math.prod(output[1:-1]):
        step = max(_CHUNK // (places * row), 1)
        yield from (slice(start, start + step) for start in range(0, output[0], step))


def _convolved_dims(window: Window, input: Dims, filter: Dims) -> Sizes:
    batch, sizes, channels = window.split(input)
    *_, depth, outputs = dims.with_rank(filter, len(sizes) + 2)
    if channels and depth is not None:
        require(
            depth and channels % depth == 0,
            f"the input has {channels} channels, and the filter takes {depth}",
        )
        groups = channels // depth
        require(
            not outputs or outputs % groups == 0, f"{outputs} output channels cannot form {groups} groups"
        )
    return window.join(batch, window.output_sizes(sizes), outputs)


def stated_shape(sizes: np.ndarray, rank: int) -> Sizes:
    """The shape that a backprop op is asked to give."""
    require(sizes.shape == (rank,) and all(sizes >= 0), f"{sizes.tolist()} is not a shape of rank {rank}")
    return tuple(sizes.tolist())


def _rank(op: Operation) -> int:
    return 5 if "3D" in op.type else 4


def _output_shape(input: Tensor, filter: Tensor, *, op: Operation) -> Dims:
    # As in TensorFlow, a stride over the batch or the channels is refused only when the op runs.
    strides = list(op.attrs["strides"])
    strides[0] = strides[1 if op.attrs.get("data_format", "").startswith("NC") else -1] = 1
    window = Window.of(op.attrs | {"strides": strides}, dims.with_rank(filter.dims, _rank(op)))
    window.require_fit(input.dims)
    return _convolved_dims(window, input.dims, filter.dims)


def input_shape(input_sizes: Tensor, *_: Tensor, op: Operation) -> Dims:
    """The shape rule of the ops that carry a gradient to the input."""
    return dims.with_rank(known_dims(input_sizes), _rank(op))


def filter_shape(input: Tensor, filter_sizes: Tensor, grad: Tensor, *, op: Operation) -> Dims:
    """The shape rule of the ops that carry a gradient to the filter."""
    return dims.with_rank(known_dims(filter_sizes), _rank(op))


def window_attrs(op: Any) -> dict[str, Any]:
    """The attrs that a node of a sliding window hands on to the nodes of its gradient."""
    names = "ksize strides rates padding explicit_paddings data_format dilations use_cudnn_on_gpu"
    return {name: op.attrs[name] for name in names.split() if name in op.attrs}


def link_gradients(forward: OpDef, to_input: OpDef, to_filter: OpDef) -> None:
    """Make the three ops of one kind of convolution each other's gradients."""

    @forward.gradient
    def _convolution_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, Tensor]:
        (x, filter), attrs = op.inputs, window_attrs(op)
        # Conv2D asks for both shapes in one node; the others ask for each as it is needed.
        shapes = iter(shaping.shape_n([x, filter])) if forward is Conv2D else map(shaping.shape, [x, filter])
        return to_input(next(shapes), filter, grad, **attrs), to_filter(x, next(shapes), grad, **attrs)

    @to_input.gradient
    def _input_backprop_gradient(op: Operation, grad: Tensor) -> tuple[None, Tensor, Tensor]:
        (_, filter, first), attrs = op.inputs, window_attrs(op)
        return None, to_filter(grad, shaping.shape(filter), first, **attrs), forward(grad, filter, **attrs)

    @to_filter.gradient
    def _filter_backprop_gradient(op: Operation, grad: Tensor) -> tuple[Tensor, None, Tensor]:
        (x, _, first), attrs = op.inputs, window_attrs(op)
        return to_input(shaping.shape(x), grad, first, **attrs), None, forward(x, grad, **attrs)


@op(T=FLOATS | Types(dtypes.int32), shape=_output_shape)
def Conv2D(
    input: Array[T],
    filter: Array[T],
    *,
    strides: Sequence[int],
    use_cudnn_on_gpu: bool = True,
    padding: AnyPadding,
    explicit_paddings: Sequence[int] = (),
    data_format: Format2D = "NHWC",
    dilations: Sequence[int] = (1, 1, 1, 1),
) -> Array[T]:
    """Slides a filter of shape (height, width, in, out) over a batch of images."""
    window = Window.from_attrs(filter.shape, strides, padding, data_format, dilations, explicit_paddings)
    return convolve(window, input, filter)


@op(T=FLOATS, shape=input_shape)
def Conv2DBackpropInput(
    input_sizes: Array[int32],
    filter: Array[T],
    out_backprop: Array[T],
    *,
    strides: Sequence[int],
    use_cudnn_on_gpu: bool = True,
    padding: AnyPadding,
    explicit_paddings: Sequence[int] = (),
    data_format: Format2D = "NHWC",
    dilations: Sequence[int] = (1, 1, 1, 1),
) -> Array[T]:
    """The gradient of Conv2D for its input, also known as transposed convolution."""
    window = Window.from_attrs(filter.shape, strides, padding, data_format, dilations, explicit_paddings)
    return backprop_to_input(window, stated_shape(input_sizes, 4), filter, out_backprop)


@op(T=FLOATS, shape=filter_shape)
def Conv2DBackpropFilter(
    input: Array[T],
    filter_sizes: Array[int32],
    out_backprop: Array[T],
    *,
    strides: Sequence[int],
    use_cudnn_on_gpu: bool = True,
    padding: AnyPadding,
    explicit_paddings: Sequence[int] = (),
    data_format: Format2D = "NHWC",
    dilations: Sequence[int] = (1, 1, 1, 1),
) -> Array[T]:
    """The gradient of Conv2D for its filter."""
    shape = stated_shape(filter_sizes, 4)
    window = Window.from_attrs(shape, strides, padding, data_format, dilations, explicit_paddings)
    return backprop_to_filter(window, input, shape, out_backprop)


link_gradients(Conv2D, Conv2DBackpropInput, Conv2DBackpropFilter)


@op(T=FLOATS, shape=_output_shape)
def Conv3D(
    input: Array[T],
    filter: Array[T],
    *,
    strides: Sequence[int],
    padding: Padding,
    data_format: Format3D = "NDHWC",
    dilations: Sequence[int] = (1, 1, 1, 1, 1),
) -> Array[T]:
    """Slides a filter of shape (depth, height, width, in, out) over a batch of volumes."""
    return convolve(Window.from_attrs(filter.shape, strides, padding, data_format, dilations), input, filter)


@op(T=FLOATS, Tshape=INDEX, shape=input_shape)
def Conv3DBackpropInputV2(
    input_sizes: Array[Tshape],
    filter: Array[T],
    out_backprop: Array[T],
    *,
    strides: Sequence[int],
    padding: Padding,
    data_format: Format3D = "NDHWC",
    dilations: Sequence[int] = (1, 1, 1, 1, 1),
) -> Array[T]:
    """The gradient of Conv3D for its input."""
    window = Window.from_attrs(filter.shape, strides, padding, data_format, dilations)
    return backprop_to_input(window, stated_shape(input_sizes, 5), filter, out_backprop)


@op(T=FLOATS, shape=filter_shape)
def Conv3DBackpropFilterV2(
    input: Array[T],
    filter_sizes: Array[int32],
    out_backprop: Array[T],
    *,
    strides: Sequence[int],
    padding: Padding,
    data_format: Format3D = "NDHWC",
    dilations: Sequence[int] = (1, 1, 1, 1, 1),
) -> Array[T]:
    """The gradient of Conv3D for its filter."""
    shape = stated_shape(filter_sizes, 5)
    window = Window.from_attrs(shape, strides, padding, data_format, dilations)
    return backprop_to_filter(window, input, shape, out_backprop)


link_gradients(Conv3D, Conv3DBackpropInputV2, Conv3DBackpropFilterV2)


@op(T=FLOATS, shape=same_shape)
def Conv3DBackpropInput(
    input: Array[T],
    filter: Array[T],
    out_backprop: Array[T],
    *,
    strides: Sequence[int],
    padding: Padding,
    dilations: Sequence[int] = (1, 1, 1, 1, 1),
) -> Array[T]:
    """The first form of Conv3DBackpropInputV2, which takes the input for the sake of its shape."""
    window = Window.from_attrs(filter.shape, strides, padding, dilations=dilations)
    return backprop_to_input(window, input.shape, filter, out_backprop)


def shape_of_filter(input: Tensor, filter: Tensor, out_backprop: Tensor) -> Dims:
    """The shape rule of a backprop op that is given the filter itself."""
    return filter.dims


@op(T=FLOATS, shape=shape_of_filter)
def Conv3DBackpropFilter(
    input: Array[T],
    filter: Array[T],
    out_backprop: Array[T],
    *,
    strides: Sequence[int],
    padding: Padding,
    dilations: Sequence[int] = (1, 1, 1, 1, 1),
) -> Array[T]:
    """The first form of Conv3DBackpropFilterV2, which takes the filter for the sake of its shape."""
    window = Window.from_attrs(filter.shape, strides, padding, dilations=dilations)
    return backprop_to_filter(window, input, filter.shape, out_backprop)


conv3d_backprop_filter = Conv3DBackpropFilterV2.function
