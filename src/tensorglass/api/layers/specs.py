"""What a layer asks of its inputs."""

from __future__ import annotations

import dataclasses
from typing import Any

from tensorglass.api.layers import environment
from tensorglass.graph import dims, nest
from tensorglass.graph.shapes import TensorShape, as_dims
from tensorglass.graph.tensor import Tensor


@dataclasses.dataclass
class InputSpec:
    """A dtype, a shape, a rank or its limits, and the sizes of some axes. None allows anything."""

    dtype: Any = None
    shape: Any = None
    ndim: int | None = None
    max_ndim: int | None = None
    min_ndim: int | None = None
    axes: dict[int, Any] | None = None

    def admits(self, tensor: Any) -> bool:
        shape = tensor.dims if isinstance(tensor, Tensor) else as_dims(tensor.shape)
        if self.dtype is not None and tensor.dtype.base_dtype != self.dtype:
            return False
        if shape is None:
            return self.ndim is None and self.min_ndim is None and self.max_ndim is None
        return (
            self.ndim in (None, len(shape))
            and (self.min_ndim or 0) <= len(shape) <= (self.max_ndim or len(shape))
            and all(
                shape[axis] == size or dims.compatible((shape[axis],), as_dims([size]))
                for axis, size in (self.axes or {}).items()
            )
            and (self.shape is None or dims.compatible(shape, as_dims(self.shape)))
        )


def check_inputs(specs: Any, inputs: Any, layer_name: str) -> None:
    if type(specs) is InputSpec and isinstance(inputs, Tensor) and specs.admits(inputs):
        return
    specs, inputs = nest.flatten(specs), nest.flatten(inputs)
    if len(specs) != len(inputs):
        raise ValueError(f"layer {layer_name} takes {len(specs)} inputs, not {len(inputs)}")
    for index, (spec, tensor) in enumerate(zip(specs, inputs)):
        if spec is not None and not spec.admits(tensor):
            wanted = ", ".join(f"{key}={value}" for key, value in vars(spec).items() if value is not None)
            raise ValueError(
                f"Input {index} of layer {layer_name} is incompatible with the layer: it must have {wanted}, "
                f"but is {tensor.dtype.name} with shape {tensor.shape}"
            )


def known_size(shape: Any, axis: int) -> int:
    """The size of the axis that a layer's weights depend on."""
    size = TensorShape(shape).as_list()[axis]
    if size is None:
        raise ValueError(f"axis {axis} of the input must have a known size, but its shape is {shape}")
    return size


def per_axis(value: Any, rank: int, name: str) -> tuple[int, ...]:
    """An integer, or one for each spatial axis, as the latter."""
    values = tuple(value) if hasattr(value, "__iter__") else (value,) * rank
    if len(values) != rank:
        raise ValueError(f"{name} must be an integer or {rank} integers, not {value!r}")
    return tuple(map(int, values))


def one_of(value: str, name: str, *choices: str) -> str:
    if value.lower() not in choices:
        raise ValueError(f"{name} must be one of {choices}, not {value!r}")
    return value.lower()


def data_format(value: str | None) -> str:
    return one_of(
        value or environment.settings.image_data_format, "data_format", "channels_last", "channels_first"
    )


def layout(data_format: str, rank: int) -> str:
    """A data format as ops spell it, such as NHWC."""
    spatial = "DHW"[-rank:]
    return f"NC{spatial}" if data_format == "channels_first" else f"N{spatial}C"


def arranged(data_format: str, batch: Any, spatial: Any, channels: Any) -> list[Any]:
    """One item for each axis of an image, in the order of the data format."""
    return [batch, channels, *spatial] if data_format == "channels_first" else [batch, *spatial, channels]


def spatial_axes(data_format: str, rank: int) -> range:
    return range(2, rank + 2) if data_format == "channels_first" else range(1, rank + 1)
