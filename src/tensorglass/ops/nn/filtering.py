"""The convolution functions of `tf.nn`. Their ops are in `convolution` and `depthwise`."""

from __future__ import annotations

from typing import Any

from tensorglass.graph import dims
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.defaults import name_scope
from tensorglass.graph.shapes import as_dims
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import joining, shaping
from tensorglass.ops.nn.arguments import (
    either,
    for_every_axis,
    is_channels_first,
    layout,
    spatial_rank,
    static_dims,
)
from tensorglass.ops.nn.convolution import (
    Conv2D,
    Conv2DBackpropFilter,
    Conv2DBackpropInput,
    Conv3D,
    Conv3DBackpropInputV2,
)
from tensorglass.ops.nn.depthwise import DepthwiseConv2dNative
from tensorglass.ops.nn.dilation import Dilated, strides_and_rates, with_space_to_batch


def _padding_attrs(padding: Any) -> dict[str, Any]:
    """Padding is "SAME", "VALID", or a (before, after) pair for each axis."""
    if not isinstance(padding, (list, tuple)):
        return {"padding": padding}
    if not all(isinstance(pair, (list, tuple)) and len(pair) == 2 for pair in padding):
        raise ValueError(f"explicit padding must be a list of (before, after) pairs, not {padding}")
    return {"padding": "EXPLICIT", "explicit_paddings": [amount for pair in padding for amount in pair]}


def _attrs(rank: int, strides: Any, padding: Any, data_format: str | None, dilations: Any) -> dict[str, Any]:
    """The attrs of an op with `rank` spatial axes. One axis is computed as two, the first of size 1."""
    steps = for_every_axis(strides, rank, data_format, "strides")
    gaps = for_every_axis(dilations, rank, data_format, "dilations")
    if rank == 1:
        steps.insert(_added_axis(data_format), 1)
        gaps.insert(_added_axis(data_format), 1)
    return {"strides": steps, "dilations": gaps, "data_format": layout(rank, data_format)} | _padding_attrs(
        padding
    )


def _added_axis(data_format: str | None) -> int:
    return 2 if is_channels_first(data_format) else 1


def conv1d(
    value: TensorLike = None,
    filters: TensorLike = None,
    stride: Any = None,
    padding: str | None = None,
    use_cudnn_on_gpu: bool | None = None,
    data_format: str | None = None,
    name: str | None = None,
    input: TensorLike = None,
    dilations: Any = None,
) -> Tensor:
    """Slide filters of shape (width, in, out) along a batch of sequences."""
    value, axis = either(input=input, value=value), _added_axis(data_format)
    with name_scope(name, "conv1d", [value, filters]) as scope:
        attrs = _attrs(1, stride, padding, data_format, dilations)
        value, filters = shaping.expand_dims(value, axis), shaping.expand_dims(filters, 0)
        result = Conv2D(value, filters, use_cudnn_on_gpu=use_cudnn_on_gpu, name=scope, **attrs)
        return shaping.squeeze(result, [axis])


def conv2d(
    input: TensorLike,
    filter: TensorLike = None,
    strides: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC",
    dilations: Any = (1, 1, 1, 1),
    name: str | None = None,
    filters: TensorLike = None,
) -> Tensor:
    """Slide filters of shape (height, width, in, out) over a batch of images."""
    attrs = _attrs(2, strides, padding, data_format, dilations)
    return Conv2D(
        input, either(filters=filters, filter=filter), use_cudnn_on_gpu=use_cudnn_on_gpu, name=name, **attrs
    )


def conv3d(
    input: TensorLike,
    filter: TensorLike = None,
    strides: Any = None,
    padding: str | None = None,
    data_format: str = "NDHWC",
    dilations: Any = (1, 1, 1, 1, 1),
    name: str | None = None,
    filters: TensorLike = None,
) -> Tensor:
    """Slide filters of shape (depth, height, width, in, out) over a batch of volumes."""
    attrs = _attrs(3, strides, padding, data_format, dilations)
    return Conv3D(input, either(filters=filters, filter=filter), name=name, **attrs)


def convolution(
    input: TensorLike,
    filter: TensorLike,
    padding: str,
    strides: Any = None,
    dilation_rate: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    filters: TensorLike = None,
    dilations: Any = None,
) -> Tensor:
    """Convolution in one, two or three dimensions, as the filter's rank says."""
    filter = either(filters=filters, filter=filter)
    rates = either(dilations=dilations, dilation_rate=dilation_rate)
    with name_scope(name, "convolution", [input, filter]) as scope:
        rank = spatial_rank(input, filter)
        spatial = slice(2, None) if is_channels_first(data_format) else slice(1, -1)
        strides = for_every_axis(strides, rank, data_format, "strides")
        rates = for_every_axis(rates, rank, data_format, "dilations")
        if max(rates) == 1:
            return _plain(rank, input, filter, strides, padding, data_format, scope)
        shapes = static_dims(input), static_dims(filter)
        return Convolution(*shapes, padding, strides[spatial], rates[spatial], scope, data_format)(
            input, filter
        )


def _plain(
    rank: int,
    input: TensorLike,
    filter: TensorLike,
    strides: Any,
    padding: str,
    data_format: str | None,
    name: str | None,
) -> Tensor:
    function: Any = (conv1d, conv2d, conv3d)[rank - 1]
    return function(input, filter, strides, padding, data_format=data_format, name=name)


class Convolution:
    """A convolution that is set up once for the shapes of its input and filter, as a layer does."""

    def __init__(
        self,
        input_shape: Any,
        filter_shape: Any,
        padding: str,
        strides: Any = None,
        dilation_rate: Any = None,
        name: str | None = None,
        data_format: str | None = None,
    ) -> None:
        inputs, filters = as_dims(input_shape), as_dims(filter_shape)
        rank = dims.rank(filters) or dims.rank(inputs)
        if rank is None or not 3 <= rank <= 5:
            raise ValueError("the input or the filter must have a known rank of 3, 4 or 5")
        channels = dims.with_rank(inputs, rank)[1 if is_channels_first(data_format) else -1]
        dims.merge_size(channels, dims.with_rank(filters, rank)[-2])
        self.strides, rates = strides_and_rates(rank - 2, strides, dilation_rate)
        self.name, self.data_format = name, data_format
        self.dilated = Dilated(inputs, rates, padding, filters, data_format=data_format)

    def __call__(self, inp: TensorLike, filter: TensorLike) -> Tensor:
        def convolve(x: Tensor, padding: str) -> Tensor:
            return _plain(len(self.strides), x, filter, self.strides, padding, self.data_format, self.name)

        return self.dilated.apply(convolve, inp)


def atrous_conv2d(
    value: TensorLike, filters: TensorLike, rate: Any, padding: str, name: str | None = None
) -> Tensor:
    """`conv2d` with `rate - 1` gaps between the filter's taps."""
    return convolution(value, filters, padding, dilation_rate=rate, name=name)


def depthwise_conv2d(
    input: TensorLike,
    filter: TensorLike,
    strides: Any,
    padding: str,
    rate: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Any = None,
) -> Tensor:
    """Filter each channel by itself, with filters of shape (height, width, in, multiplier)."""
    with name_scope(name, "depthwise", [input, filter]) as scope:
        input = convert_to_tensor(input, name="tensor_in")
        filter = convert_to_tensor(filter, name="filter_in")
        return _depthwise(
            input, filter, strides, padding, either(dilations=dilations, rate=rate), data_format, scope
        )


def _depthwise(
    input: Tensor, filter: Tensor, strides: Any, padding: str, rate: Any, data_format: str | None, name: str
) -> Tensor:
    def convolve(x: Tensor, _: int, padding: str) -> Tensor:
        return DepthwiseConv2dNative(x, filter, strides, padding, data_format, name=name)

    rate = [1, 1] if rate is None else rate
    return with_space_to_batch(input, rate, padding, convolve, shaping.shape(filter), data_format=data_format)


def separable_conv2d(
    input: TensorLike,
    depthwise_filter: TensorLike,
    pointwise_filter: TensorLike,
    strides: Any,
    padding: str,
    rate: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Any = None,
) -> Tensor:
    """A depthwise convolution, and then a 1x1 convolution that mixes the channels."""
    with name_scope(name, "separable_conv2d", [input, depthwise_filter, pointwise_filter]) as scope:
        input = convert_to_tensor(input, name="tensor_in")
        depthwise_filter = convert_to_tensor(depthwise_filter, name="depthwise_filter")
        pointwise_filter = convert_to_tensor(pointwise_filter, name="pointwise_filter")
        dims.merge(pointwise_filter.dims, (1, 1, None, None))
        rate = either(dilations=dilations, rate=rate)
        filtered = _depthwise(input, depthwise_filter, strides, padding, rate, data_format, "depthwise")
        return conv2d(filtered, pointwise_filter, 1, "VALID", data_format=data_format or "NHWC", name=scope)


# Transposed convolution: the gradient for the input, used as a layer that enlarges


def conv2d_backprop_input(
    input_sizes: TensorLike,
    filter: TensorLike = None,
    out_backprop: TensorLike = None,
    strides: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC",
    dilations: Any = (1, 1, 1, 1),
    name: str | None = None,
    filters: TensorLike = None,
) -> Tensor:
    """The gradient of `conv2d` for its input."""
    attrs = _attrs(2, strides, padding, data_format, dilations) | {"use_cudnn_on_gpu": use_cudnn_on_gpu}
    return Conv2DBackpropInput(
        input_sizes, either(filters=filters, filter=filter), out_backprop, name=name, **attrs
    )


def conv2d_backprop_filter(
    input: TensorLike,
    filter_sizes: TensorLike,
    out_backprop: TensorLike,
    strides: Any,
    padding: Any,
    use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC",
    dilations: Any = (1, 1, 1, 1),
    name: str | None = None,
) -> Tensor:
    """The gradient of `conv2d` for its filter."""
    attrs = _attrs(2, strides, padding, data_format, dilations) | {"use_cudnn_on_gpu": use_cudnn_on_gpu}
    return Conv2DBackpropFilter(input, filter_sizes, out_backprop, name=name, **attrs)


def conv1d_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: TensorLike,
    strides: Any,
    padding: str = "SAME",
    data_format: str | None = "NWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """The transpose of `conv1d`, with filters of shape (width, out, in)."""
    axis = _added_axis(data_format)
    with name_scope(name, "conv1d_transpose", [input, filters, output_shape]) as scope:
        attrs = _attrs(1, strides, padding, data_format, dilations)
        input, filters = shaping.expand_dims(input, axis), shaping.expand_dims(filters, 0)
        sizes = output_shape if isinstance(output_shape, Tensor) else list(output_shape)
        sizes = joining.concat([sizes[:axis], [1], sizes[axis:]], 0)
        return shaping.squeeze(Conv2DBackpropInput(sizes, filters, input, name=scope, **attrs), [axis])


def conv2d_transpose(
    value: TensorLike = None,
    filter: TensorLike = None,
    output_shape: TensorLike = None,
    strides: Any = None,
    padding: str = "SAME",
    data_format: str | None = "NHWC",
    name: str | None = None,
    input: TensorLike = None,
    filters: TensorLike = None,
    dilations: Any = None,
) -> Tensor:
    """The transpose of `conv2d`, with filters of shape (height, width, out, in)."""
    value, filter = either(input=input, value=value), either(filters=filters, filter=filter)
    with name_scope(name, "conv2d_transpose", [value, filter, output_shape]) as scope:
        attrs = _attrs(2, strides, padding, data_format, dilations)
        return Conv2DBackpropInput(output_shape, filter, value, name=scope, **attrs)


def conv3d_transpose(
    value: TensorLike,
    filter: TensorLike = None,
    output_shape: TensorLike = None,
    strides: Any = None,
    padding: str = "SAME",
    data_format: str | None = "NDHWC",
    name: str | None = None,
    input: TensorLike = None,
    filters: TensorLike = None,
    dilations: Any = None,
) -> Tensor:
    """The transpose of `conv3d`, with filters of shape (depth, height, width, out, in)."""
    value, filter = either(input=input, value=value), either(filters=filters, filter=filter)
    with name_scope(name, "conv3d_transpose", [value, filter, output_shape]) as scope:
        attrs = _attrs(3, strides, padding, data_format, dilations)
        return Conv3DBackpropInputV2(output_shape, filter, value, name=scope, **attrs)


def conv_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: TensorLike,
    strides: Any,
    padding: str = "SAME",
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """The transpose of `convolution`."""
    with name_scope(name, "conv_transpose", [input, filters, output_shape]) as scope:
        function: Any = (conv1d_transpose, conv2d_transpose, conv3d_transpose)[
            spatial_rank(input, filters) - 1
        ]
        return function(
            input, filters, output_shape, strides, padding, data_format, dilations=dilations, name=scope
        )


def atrous_conv2d_transpose(
    value: TensorLike,
    filters: TensorLike,
    output_shape: TensorLike,
    rate: int,
    padding: str,
    name: str | None = None,
) -> Tensor:
    """The transpose of `atrous_conv2d`."""
    with name_scope(name, "atrous_conv2d_transpose", [value, filters, output_shape]) as scope:
        value, filters = convert_to_tensor(value, name="value"), convert_to_tensor(filters, name="filters")
        dims.merge_size(dims.size(value.dims, 3), dims.size(filters.dims, 3))
        return conv2d_transpose(value, filters, output_shape, 1, padding, name=scope, dilations=rate)
