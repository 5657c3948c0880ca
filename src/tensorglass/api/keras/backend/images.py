"""Convolution, pooling, padding and resizing, with Keras's names for paddings and data formats."""

from __future__ import annotations

from typing import Any

from tensorglass.api.keras.layers import shaping
from tensorglass.api.layers import pooling, specs
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import padding as pads
from tensorglass.ops.nn import filtering, normalization


def _convolve(
    rank: int, x: Any, kernel: Any, strides: Any, padding: str, data_format: Any, rates: Any
) -> Tensor:
    strides, rates = specs.per_axis(strides, rank, "strides"), specs.per_axis(rates, rank, "dilation_rate")
    data_format = specs.data_format(data_format)
    if padding == "causal" and rank == 1:
        reach = rates[0] * (kernel.shape.as_list()[0] - 1)
        x, padding = pads.pad(x, specs.arranged(data_format, [0, 0], [[reach, 0]], [0, 0])), "valid"
    layout = specs.layout(data_format, rank)
    return filtering.convolution(x, kernel, padding.upper(), strides, rates, data_format=layout)


def conv1d(
    x: Any,
    kernel: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Any = 1,
) -> Tensor:
    """Convolution of sequences."""
    return _convolve(1, x, kernel, strides, padding, data_format, dilation_rate)


def conv2d(
    x: Any,
    kernel: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Any = 1,
) -> Tensor:
    """Convolution of images."""
    return _convolve(2, x, kernel, strides, padding, data_format, dilation_rate)


def conv3d(
    x: Any,
    kernel: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Any = 1,
) -> Tensor:
    """Convolution of volumes."""
    return _convolve(3, x, kernel, strides, padding, data_format, dilation_rate)


def _is_max(pool_mode: str) -> bool:
    return specs.one_of(pool_mode, "pool_mode", "max", "avg") == "max"


def pool2d(
    x: Any,
    pool_size: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
    pool_mode: str = "max",
) -> Tensor:
    """The "max" or the "avg" of each window of an image."""
    kind = pooling.MaxPooling2D if _is_max(pool_mode) else pooling.AveragePooling2D
    return kind(pool_size, strides, padding, data_format, "pool").call(x)


def pool3d(
    x: Any,
    pool_size: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str | None = None,
    pool_mode: str = "max",
) -> Tensor:
    """The "max" or the "avg" of each window of a volume."""
    kind = pooling.MaxPooling3D if _is_max(pool_mode) else pooling.AveragePooling3D
    return kind(pool_size, strides, padding, data_format, "pool").call(x)


def temporal_padding(x: Any, padding: Any = (1, 1)) -> Tensor:
    """Sequences with zeros before and after."""
    return shaping.ZeroPadding1D(padding, name="pad").call(x)


def spatial_2d_padding(x: Any, padding: Any = 1, data_format: str | None = None) -> Tensor:
    """Images with zeros around."""
    return shaping.ZeroPadding2D(padding, data_format, name="pad").call(x)


def resize_images(
    x: Any, height_factor: int, width_factor: int, data_format: str, interpolation: str = "nearest"
) -> Tensor:
    """Images, enlarged by whole factors."""
    return shaping.UpSampling2D(
        (height_factor, width_factor), data_format, interpolation, name="resize"
    ).call(x)


def batch_normalization(
    x: Any, mean: Any, var: Any, beta: Any, gamma: Any, axis: int = -1, epsilon: float = 1e-3
) -> Tensor:
    """(x - mean) / sqrt(var + epsilon) * gamma + beta. For images, vectors go along `axis`."""
    parts = [mean, var, beta, gamma]
    if x.shape.rank == 4 and axis in (1, -3):
        parts = [one if one is None else one[:, None, None] if one.shape.rank == 1 else one for one in parts]
    return normalization.batch_normalization(x, parts[0], parts[1], parts[2], parts[3], epsilon)
