"""Pooling layers: the maximum or the mean of each window, or of each whole channel."""

from __future__ import annotations

from typing import Any

from tensorglass.api.layers import specs
from tensorglass.api.layers.weighted import ConfiguredLayer
from tensorglass.graph.registry import OpDef
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import shaping
from tensorglass.ops.math import casts, reductions
from tensorglass.ops.nn.average_pooling import AvgPool, AvgPool3D
from tensorglass.ops.nn.max_pooling import MaxPool, MaxPool3D


class Pooling(ConfiguredLayer):
    """A subclass gives the number of spatial axes and the op."""

    rank: int
    _pool: OpDef
    compute_output_shape = ConfiguredLayer._shape_by_twin

    def __init__(
        self,
        pool_size: Any = 2,
        strides: Any = None,
        padding: str = "valid",
        data_format: str | None = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        pool_size = specs.per_axis(pool_size, self.rank, "pool_size")
        strides = pool_size if strides is None else specs.per_axis(strides, self.rank, "strides")
        padding = specs.one_of(padding, "padding", "valid", "same")
        data_format = specs.data_format(data_format)
        self._configure(locals())
        self.input_spec = specs.InputSpec(ndim=self.rank + 2)

    def call(self, inputs: Tensor) -> Tensor:
        if self.rank > 1:
            return self._pooled(inputs, self.pool_size, self.strides)
        axis = 2 if self.data_format == "channels_last" else 3  # as images that are one column wide
        return shaping.squeeze(
            self._pooled(shaping.expand_dims(inputs, axis), (*self.pool_size, 1), (*self.strides, 1)), axis
        )

    def _pooled(self, inputs: Tensor, window: Any, strides: Any) -> Tensor:
        layout = specs.layout(self.data_format, len(window))
        window, strides = (specs.arranged(self.data_format, 1, sizes, 1) for sizes in (window, strides))
        return self._pool(inputs, window, strides, self.padding.upper(), data_format=layout)


class MaxPooling1D(Pooling):
    """The maximum of each window along one axis."""

    rank, _pool = 1, MaxPool


class MaxPooling2D(Pooling):
    """The maximum of each window of an image."""

    rank, _pool = 2, MaxPool


class MaxPooling3D(Pooling):
    """The maximum of each window of a volume."""

    rank, _pool = 3, MaxPool3D


class AveragePooling1D(Pooling):
    """The mean of each window along one axis."""

    rank, _pool = 1, AvgPool


class AveragePooling2D(Pooling):
    """The mean of each window of an image."""

    rank, _pool = 2, AvgPool


class AveragePooling3D(Pooling):
    """The mean of each window of a volume."""

    rank, _pool = 3, AvgPool3D


class GlobalPooling(ConfiguredLayer):
    """A subclass gives the number of spatial axes and the reduction."""

    rank: int
    _reduce: Any
    compute_output_shape = ConfiguredLayer._shape_by_twin

    def __init__(self, data_format: str | None = None, **kwargs: Any) -> None:
        self._configure(locals() | {"data_format": specs.data_format(data_format)})
        self.input_spec = specs.InputSpec(ndim=self.rank + 2)

    def call(self, inputs: Tensor) -> Tensor:
        return type(self)._reduce(inputs, list(specs.spatial_axes(self.data_format, self.rank)))


class GlobalAveragePooling1D(GlobalPooling):
    """The mean of each channel over the steps that are not masked."""

    rank, _reduce = 1, reductions.reduce_mean

    def call(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        if mask is None:
            return super().call(inputs)
        (steps,) = specs.spatial_axes(self.data_format, 1)
        weights = shaping.expand_dims(casts.cast(mask, inputs.dtype), 3 - steps)
        return reductions.reduce_sum(inputs * weights, steps) / reductions.reduce_sum(weights, steps)


class GlobalAveragePooling2D(GlobalPooling):
    """The mean of each channel of an image."""

    rank, _reduce = 2, reductions.reduce_mean


class GlobalAveragePooling3D(GlobalPooling):
    """The mean of each channel of a volume."""

    rank, _reduce = 3, reductions.reduce_mean


class GlobalMaxPooling1D(GlobalPooling):
    """The maximum of each channel of a sequence."""

    rank, _reduce = 1, reductions.reduce_max


class GlobalMaxPooling2D(GlobalPooling):
    """The maximum of each channel of an image."""

    rank, _reduce = 2, reductions.reduce_max


class GlobalMaxPooling3D(GlobalPooling):
    """The maximum of each channel of a volume."""

    rank, _reduce = 3, reductions.reduce_max
