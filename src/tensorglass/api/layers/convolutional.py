"""Convolutional layers in one, two and three dimensions: plain, transposed, separable and depthwise."""

from __future__ import annotations

from typing import Any

from tensorglass.api.layers import specs
from tensorglass.api.layers.weighted import ConfiguredLayer
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import joining, padding as pads, shaping
from tensorglass.ops.nn import filtering


class Conv(ConfiguredLayer):
    """activation(convolution(inputs, kernel) + bias). A subclass gives the number of spatial axes."""

    rank: int
    compute_output_shape = ConfiguredLayer._shape_by_twin

    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str | None = None,
        dilation_rate: Any = 1,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = None,
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        trainable: bool = True,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        self._configure(locals())

    def _configure(self, arguments: dict[str, Any], *omitted: str) -> None:
        super()._configure(arguments, *omitted)
        for key in ("kernel_size", "strides", "dilation_rate"):
            setattr(self, key, specs.per_axis(arguments.get(key, 1), self.rank, key))
        self.padding = specs.one_of(
            arguments["padding"], "padding", "valid", "same", *["causal"] * (self.rank == 1)
        )
        self.data_format = specs.data_format(arguments["data_format"])
        self.input_spec = specs.InputSpec(ndim=self.rank + 2)
        self._layout = specs.layout(self.data_format, self.rank)
        self._op_padding = "SAME" if self.padding == "same" else "VALID"

    def build(self, input_shape: Any) -> None:
        axis = self._layout.index("C")
        channels = specs.known_size(input_shape, axis)
        self.input_spec = specs.InputSpec(ndim=self.rank + 2, axes={axis: channels})
        self._add_bias(self._add_kernels(channels))
        self._prepare(input_shape)
        self.built = True

    def _add_kernels(self, channels: int) -> int:
        """Returns the number of output channels."""
        self.kernel = self._weight("kernel", (*self.kernel_size, channels, int(self.filters)))
        return int(self.filters)

    def _prepare(self, input_shape: Any) -> None:
        self._convolution = filtering.Convolution(
            input_shape,
            self.kernel.shape,
            self._op_padding,
            self.strides,
            self.dilation_rate,
            data_format=self._layout,
        )

    def _convolve(self, inputs: Tensor) -> Tensor:
        return self._convolution(inputs, self.kernel)

    def call(self, inputs: Tensor) -> Tensor:
        if self.padding == "causal":  # each output sees only the steps up to its own
            reach = self.dilation_rate[0] * (self.kernel_size[0] - 1)
            inputs = pads.pad(inputs, specs.arranged(self.data_format, [0, 0], [[reach, 0]], [0, 0]))
        return self._biased(self._convolve(inputs))

    def _biased(self, outputs: Tensor) -> Tensor:
        return self._finish(outputs, "NCHW" if self._layout[1] == "C" else "NHWC")


class Conv1D(Conv):
    """Convolution along one axis, such as time."""

    rank = 1


class Conv2D(Conv):
    """Convolution over images."""

    rank = 2


class Conv3D(Conv):
    """Convolution over volumes."""

    rank = 3


class ConvTranspose(Conv):
    """The gradient of a convolution with respect to its input, which enlarges by the stride."""

    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str | None = None,
        output_padding: Any = None,
        dilation_rate: Any = 1,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = None,
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        trainable: bool = True,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        self._configure(locals())
        self.output_padding = (
            None if output_padding is None else specs.per_axis(output_padding, self.rank, "output_padding")
        )
        if any(extra >= stride for extra, stride in zip(self.output_padding or (), self.strides)):
            raise ValueError(f"output_padding {output_padding} must be less than the strides {strides}")

    def _add_kernels(self, channels: int) -> int:
        self.kernel = self._weight("kernel", (*self.kernel_size, int(self.filters), channels))
        return int(self.filters)

    def _prepare(self, input_shape: Any) -> None:
        pass

    def _enlarged(self, size: Any, axis: int) -> Any:
        """The output's size along a spatial axis, from a number or a tensor."""
        stride, window = self.strides[axis], (self.kernel_size[axis] - 1) * self.dilation_rate[axis] + 1
        if size is None:
            return None
        if self.output_padding is not None:
            trimmed = window // 2 * 2 if self.padding == "same" else 0
            return (size - 1) * stride + window - trimmed + self.output_padding[axis]
        return size * stride if self.padding == "same" else size * stride + max(window - stride, 0)

    def _output_shape(self, shape: Any) -> list[Any]:
        batch, *sizes = (shape[axis] for axis in (0, *specs.spatial_axes(self.data_format, self.rank)))
        enlarged = [self._enlarged(size, axis) for axis, size in enumerate(sizes)]
        return specs.arranged(self.data_format, batch, enlarged, int(self.filters))

    def _convolve(self, inputs: Tensor) -> Tensor:
        shape = joining.stack(self._output_shape(shaping.shape(inputs)))
        if self.rank == 2:
            _ = shape[0]  # unused, but TensorFlow builds it, and later seeds count the nodes
        strides, rates = (
            specs.arranged(self.data_format, 1, one, 1) for one in (self.strides, self.dilation_rate)
        )
        transposed = filtering.conv2d_transpose if self.rank == 2 else filtering.conv3d_transpose
        outputs = transposed(
            inputs, self.kernel, shape, strides, self._op_padding, self._layout, dilations=rates
        )
        outputs.set_shape(self._output_shape(inputs.dims))
        return outputs


class Conv2DTranspose(ConvTranspose):
    """Transposed convolution over images."""

    rank = 2


class Conv3DTranspose(ConvTranspose):
    """Transposed convolution over volumes."""

    rank = 3


class SeparableConv(Conv):
    """A convolution of each channel alone, then one across the channels at each position."""

    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str | None = None,
        dilation_rate: Any = 1,
        depth_multiplier: int = 1,
        activation: Any = None,
        use_bias: bool = True,
        depthwise_initializer: Any = None,
        pointwise_initializer: Any = None,
        bias_initializer: Any = "zeros",
        depthwise_regularizer: Any = None,
        pointwise_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        depthwise_constraint: Any = None,
        pointwise_constraint: Any = None,
        bias_constraint: Any = None,
        trainable: bool = True,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        self._configure(locals())

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        unused = ("kernel_initializer", "kernel_regularizer", "kernel_constraint")  # which 1.15 writes
        return cls(**{key: value for key, value in config.items() if key not in unused})

    def _add_kernels(self, channels: int) -> int:
        depthwise = (*self.kernel_size, channels, self.depth_multiplier)
        pointwise = (*[1] * self.rank, channels * self.depth_multiplier, int(self.filters))
        self.depthwise_kernel = self._weight("depthwise_kernel", depthwise, "depthwise")
        self.pointwise_kernel = self._weight("pointwise_kernel", pointwise, "pointwise")
        return int(self.filters)

    def _prepare(self, input_shape: Any) -> None:
        pass

    def _separably(self, inputs: Tensor, kernels: list[Any], strides: Any, rate: Any) -> Tensor:
        strides, layout = specs.arranged(self.data_format, 1, strides, 1), specs.layout(self.data_format, 2)
        return filtering.separable_conv2d(
            inputs, kernels[0], kernels[1], strides, self._op_padding, rate, data_format=layout
        )


class SeparableConv1D(SeparableConv):
    """Separable convolution along one axis, computed on images that are one row high."""

    rank = 1

    def _convolve(self, inputs: Tensor) -> Tensor:
        axis = self._layout.index("W")
        images = shaping.expand_dims(inputs, axis)
        kernels = [
            shaping.expand_dims(kernel, 0) for kernel in (self.depthwise_kernel, self.pointwise_kernel)
        ]
        return self._separably(images, kernels, self.strides * 2, (1, *self.dilation_rate))

    def _biased(self, outputs: Tensor) -> Tensor:
        return shaping.squeeze(super()._biased(outputs), [self._layout.index("W")])


class SeparableConv2D(SeparableConv):
    """Separable convolution over images."""

    rank = 2

    def _convolve(self, inputs: Tensor) -> Tensor:
        return self._separably(
            inputs, [self.depthwise_kernel, self.pointwise_kernel], self.strides, self.dilation_rate
        )


class DepthwiseConv2D(Conv):
    """A convolution of each channel alone."""

    rank = 2

    def __init__(
        self,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        depth_multiplier: int = 1,
        data_format: str | None = None,
        activation: Any = None,
        use_bias: bool = True,
        depthwise_initializer: Any = None,
        bias_initializer: Any = "zeros",
        depthwise_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        depthwise_constraint: Any = None,
        bias_constraint: Any = None,
        dilation_rate: Any = 1,
        **kwargs: Any,
    ) -> None:
        self._configure(locals())

    def _add_kernels(self, channels: int) -> int:
        shape = (*self.kernel_size, channels, self.depth_multiplier)
        self.depthwise_kernel = self._weight("depthwise_kernel", shape, "depthwise")
        return channels * self.depth_multiplier

    def _prepare(self, input_shape: Any) -> None:
        pass

    def _convolve(self, inputs: Tensor) -> Tensor:
        strides = specs.arranged(self.data_format, 1, self.strides, 1)
        return filtering.depthwise_conv2d(
            inputs,
            self.depthwise_kernel,
            strides,
            self._op_padding,
            self.dilation_rate,
            data_format=self._layout,
        )
