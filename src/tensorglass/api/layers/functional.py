"""tf.layers: the shared layers under variable scopes, and a function that makes and applies each."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorglass.api.layers import convolutional, core, legacy, normalization, pooling
from tensorglass.graph.tensor import Tensor, TensorLike


def _apply(kind: type[legacy.Layer], inputs: TensorLike, reuse: Any = None, **arguments: Any) -> Tensor:
    """Make a layer and call it once. Its name is its variable scope, as it stands: not made unique."""
    training = {"training": arguments.pop("training")} if "training" in arguments else {}
    return kind(_scope=arguments["name"], _reuse=reuse, **arguments)(inputs, **training)


class Dense(core.Dense, legacy.Layer):
    """A fully connected layer."""


def dense(
    inputs: TensorLike,
    units: int,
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
    reuse: Any = None,
) -> Tensor:
    """activation(inputs @ kernel + bias), with new or reused weights."""
    return _apply(Dense, **locals())


class Dropout(core.Dropout, legacy.Layer):
    """Dropout, which is off unless it is called with `training`."""

    def __init__(
        self,
        rate: Any = 0.5,
        noise_shape: Any = None,
        seed: int | None = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(rate, noise_shape, seed, name, **kwargs)

    def call(self, inputs: Tensor, training: Any = False) -> Tensor:
        return super().call(inputs, training)


def dropout(
    inputs: TensorLike,
    rate: Any = 0.5,
    noise_shape: Any = None,
    seed: int | None = None,
    training: Any = False,
    name: str | None = None,
) -> Tensor:
    """In training, zero a fraction `rate` of the inputs and scale up the rest."""
    return Dropout(rate, noise_shape, seed, name)(inputs, training=training)


class Flatten(core.Flatten, legacy.Layer):
    """Makes each example a vector."""


def flatten(inputs: TensorLike, name: str | None = None, data_format: str = "channels_last") -> Tensor:
    """Make each example a vector."""
    return Flatten(data_format, name=name)(inputs)


class BatchNormalization(normalization.BatchNormalization, legacy.Layer):
    """Batch normalization. The moving averages change only when the ops in UPDATE_OPS are run."""

    def call(self, inputs: Tensor, training: Any = False) -> Tensor:
        return super().call(inputs, training)


def batch_normalization(
    inputs: TensorLike,
    axis: Any = -1,
    momentum: Any = 0.99,
    epsilon: float = 1e-3,
    center: bool = True,
    scale: bool = True,
    beta_initializer: Any = "zeros",
    gamma_initializer: Any = "ones",
    moving_mean_initializer: Any = "zeros",
    moving_variance_initializer: Any = "ones",
    beta_regularizer: Any = None,
    gamma_regularizer: Any = None,
    beta_constraint: Any = None,
    gamma_constraint: Any = None,
    training: Any = False,
    trainable: bool = True,
    name: str | None = None,
    reuse: Any = None,
    renorm: bool = False,
    renorm_clipping: dict[str, Any] | None = None,
    renorm_momentum: float = 0.99,
    fused: bool | None = None,
    virtual_batch_size: int | None = None,
    adjustment: Any = None,
) -> Tensor:
    """Batch normalization with new or reused weights. Run the ops in UPDATE_OPS with each training step."""
    return _apply(BatchNormalization, **locals())


class Conv1D(convolutional.Conv1D, legacy.Layer):
    """Conv1D under a variable scope."""


class Conv2D(convolutional.Conv2D, legacy.Layer):
    """Conv2D under a variable scope."""


class Conv3D(convolutional.Conv3D, legacy.Layer):
    """Conv3D under a variable scope."""


class SeparableConv1D(convolutional.SeparableConv1D, legacy.Layer):
    """SeparableConv1D under a variable scope."""


class SeparableConv2D(convolutional.SeparableConv2D, legacy.Layer):
    """SeparableConv2D under a variable scope."""


class _ConvTranspose(convolutional.ConvTranspose, legacy.Layer):
    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str | None = None,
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
        self._configure(locals() | {"output_padding": None})


class Conv2DTranspose(_ConvTranspose):
    """Conv2DTranspose under a variable scope."""

    rank = 2


class Conv3DTranspose(_ConvTranspose):
    """Conv3DTranspose under a variable scope."""

    rank = 3


class MaxPooling1D(pooling.MaxPooling1D, legacy.Layer):
    """MaxPooling1D under a variable scope."""


class MaxPooling2D(pooling.MaxPooling2D, legacy.Layer):
    """MaxPooling2D under a variable scope."""


class MaxPooling3D(pooling.MaxPooling3D, legacy.Layer):
    """MaxPooling3D under a variable scope."""


class AveragePooling1D(pooling.AveragePooling1D, legacy.Layer):
    """AveragePooling1D under a variable scope."""


class AveragePooling2D(pooling.AveragePooling2D, legacy.Layer):
    """AveragePooling2D under a variable scope."""


class AveragePooling3D(pooling.AveragePooling3D, legacy.Layer):
    """AveragePooling3D under a variable scope."""


# The functions of one family differ only in the layer that they apply.


def _convolution(kind: type[legacy.Layer]) -> Callable[..., Tensor]:
    def convolution(
        inputs: TensorLike,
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
        reuse: Any = None,
    ) -> Tensor:
        """activation(convolution(inputs, kernel) + bias), with new or reused weights."""
        return _apply(**locals() | {"kind": kind})

    return convolution


def _transposed(kind: type[legacy.Layer]) -> Callable[..., Tensor]:
    def transposed(
        inputs: TensorLike,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str | None = None,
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
        reuse: Any = None,
    ) -> Tensor:
        """A transposed convolution, which enlarges by the stride, with new or reused weights."""
        return _apply(**locals() | {"kind": kind})

    return transposed


def _separable(kind: type[legacy.Layer]) -> Callable[..., Tensor]:
    def separable(
        inputs: TensorLike,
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
        reuse: Any = None,
    ) -> Tensor:
        """A depthwise and then a pointwise convolution, with new or reused weights."""
        return _apply(**locals() | {"kind": kind})

    return separable


def _pooling(kind: Any) -> Callable[..., Tensor]:
    def pool(
        inputs: TensorLike,
        pool_size: Any,
        strides: Any,
        padding: str = "valid",
        data_format: str = "channels_last",
        name: str | None = None,
    ) -> Tensor:
        """The maximum or the mean of each window."""
        return kind(pool_size, strides, padding, data_format, name)(inputs)

    return pool


conv1d = _convolution(Conv1D)
conv2d = _convolution(Conv2D)
conv3d = _convolution(Conv3D)
conv2d_transpose = _transposed(Conv2DTranspose)
conv3d_transpose = _transposed(Conv3DTranspose)
separable_conv1d = _separable(SeparableConv1D)
separable_conv2d = _separable(SeparableConv2D)
max_pooling1d = _pooling(MaxPooling1D)
average_pooling1d = _pooling(AveragePooling1D)
max_pooling2d = _pooling(MaxPooling2D)
average_pooling2d = _pooling(AveragePooling2D)
max_pooling3d = _pooling(MaxPooling3D)
average_pooling3d = _pooling(AveragePooling3D)
