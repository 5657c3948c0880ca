"""Layers that rearrange, pad, crop or enlarge each example."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.api.keras.backend import tensors
from tensorglass.api.layers import specs
from tensorglass.api.layers.weighted import ConfiguredLayer
from tensorglass.graph import dims
from tensorglass.graph.conversion import constant
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import padding as pads, shaping


class Reshape(ConfiguredLayer):
    """Gives each example another shape, in which one size may be -1."""

    def __init__(self, target_shape: Any, **kwargs: Any) -> None:
        self._configure(locals() | {"target_shape": tuple(target_shape)})

    def call(self, inputs: Any) -> Tensor:
        outputs = shaping.reshape(inputs, (shaping.shape(inputs)[0], *self.target_shape))
        if inputs.dims and (size := dims.product(inputs.dims[1:])) is not None:
            outputs.set_shape(
                (
                    inputs.dims[0],
                    *np.broadcast_to(0, size).reshape([int(one) for one in self.target_shape]).shape,
                )
            )
        return outputs


class Permute(ConfiguredLayer):
    """Reorders the axes, which count from 1."""

    def __init__(self, dims: Any, **kwargs: Any) -> None:
        self._configure(locals() | {"dims": tuple(dims)})

    def call(self, inputs: Tensor) -> Tensor:
        return shaping.transpose(inputs, (0, *self.dims))


class RepeatVector(ConfiguredLayer):
    """Makes each vector a sequence of `n` copies."""

    input_spec = specs.InputSpec(ndim=2)

    def __init__(self, n: int, **kwargs: Any) -> None:
        self._configure(locals())

    def call(self, inputs: Tensor) -> Tensor:
        return tensors.repeat(inputs, self.n)


class _Spatial(ConfiguredLayer):
    """A subclass gives the number of spatial axes."""

    rank: int

    def _configure(self, arguments: dict[str, Any], *omitted: str) -> None:
        super()._configure(arguments, *omitted)
        self.data_format = specs.data_format(arguments["data_format"]) if self.rank > 1 else "channels_last"
        self.input_spec = specs.InputSpec(ndim=self.rank + 2)

    def _ends(self, amounts: Any) -> list[tuple[int, ...]]:
        """An amount for the start and the end of each spatial axis."""
        each = [amounts] if self.rank == 1 else [amounts] * self.rank if isinstance(amounts, int) else amounts
        if len(each) != self.rank:
            raise ValueError(
                f"{type(self).__name__} takes an amount for each of {self.rank} axes, not {amounts}"
            )
        return [specs.per_axis(one, 2, "an axis's amount") for one in each]

    def get_config(self) -> dict[str, Any]:
        return {
            key: one for key, one in super().get_config().items() if self.rank > 1 or key != "data_format"
        }


class _ZeroPadding(_Spatial):
    def __init__(self, padding: Any = 1, data_format: str | None = None, **kwargs: Any) -> None:
        self._configure(locals())

    def call(self, inputs: Tensor) -> Tensor:
        return pads.pad(inputs, specs.arranged(self.data_format, (0, 0), self._ends(self.padding), (0, 0)))


class _Cropping(_Spatial):
    def __init__(self, cropping: Any = None, data_format: str | None = None, **kwargs: Any) -> None:
        self._configure(locals() | {"cropping": self.rank % 2 if cropping is None else cropping})

    def call(self, inputs: Tensor) -> Tensor:
        kept = [slice(start, -end or None) for start, end in self._ends(self.cropping)]
        return inputs[tuple(specs.arranged(self.data_format, slice(None), kept, slice(None)))]


class _UpSampling(_Spatial):
    def __init__(self, size: Any = 2, data_format: str | None = None, **kwargs: Any) -> None:
        self._configure(locals())

    def call(self, inputs: Tensor) -> Tensor:
        for axis, times in zip(
            specs.spatial_axes(self.data_format, self.rank), specs.per_axis(self.size, self.rank, "size")
        ):
            inputs = tensors.repeat_elements(inputs, times, axis)
        return inputs


class UpSampling2D(_Spatial):
    """Enlarges an image, by "nearest" or "bilinear" interpolation."""

    rank = 2

    def __init__(
        self, size: Any = 2, data_format: str | None = None, interpolation: str = "nearest", **kwargs: Any
    ) -> None:
        size = specs.per_axis(size, 2, "size")
        interpolation = specs.one_of(interpolation, "interpolation", "nearest", "bilinear")
        self._configure(locals())

    def call(self, inputs: Any) -> Tensor:
        from tensorglass.ops.image import resizing

        axes, is_first = specs.spatial_axes(self.data_format, 2), self.data_format == "channels_first"
        size = shaping.shape(inputs)[axes.start : axes.stop] * constant(self.size)
        resize = (
            resizing.resize_nearest_neighbor if self.interpolation == "nearest" else resizing.resize_bilinear
        )
        outputs = resize(shaping.transpose(inputs, [0, 2, 3, 1]) if is_first else inputs, size)
        outputs.set_shape(
            [
                None,
                *(inputs.dims[axis] and inputs.dims[axis] * times for axis, times in zip(axes, self.size)),
                None,
            ]
        )
        return shaping.transpose(outputs, [0, 3, 1, 2]) if is_first else outputs


class ZeroPadding1D(_ZeroPadding):
    """Puts zeros around a sequence."""

    rank = 1


class ZeroPadding2D(_ZeroPadding):
    """Puts zeros around an image."""

    rank = 2


class ZeroPadding3D(_ZeroPadding):
    """Puts zeros around a volume."""

    rank = 3


class Cropping1D(_Cropping):
    """Cuts the edges off a sequence."""

    rank = 1


class Cropping2D(_Cropping):
    """Cuts the edges off an image."""

    rank = 2


class Cropping3D(_Cropping):
    """Cuts the edges off a volume."""

    rank = 3


class UpSampling1D(_UpSampling):
    """Repeats each position of a sequence."""

    rank = 1


class UpSampling3D(_UpSampling):
    """Repeats each position of a volume."""

    rank = 3
