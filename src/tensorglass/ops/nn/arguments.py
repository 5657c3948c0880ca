"""Reading the arguments of the neural network functions."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from tensorglass.graph.dims import Dims
from tensorglass.graph.shapes import as_dims
from tensorglass.graph.tensor import TensorLike


def either(**spellings: Any) -> Any:
    """The value of an argument that has an old name and a new one, of which at most one may be used."""
    given = [value for value in spellings.values() if value is not None]
    if len(given) > 1:
        raise ValueError(f"{' and '.join(spellings)} are one argument, so give only one of them")
    return given[0] if given else None


def is_channels_first(data_format: str | None) -> bool:
    return data_format is not None and data_format.startswith("NC")


def for_every_axis(value: Any, spatial_rank: int, data_format: str | None, name: str) -> list[Any]:
    """Strides, dilations or window sizes, given once, for each spatial axis, or for every axis already."""
    values = list(value) if isinstance(value, Collection) else [1 if value is None else value]
    if len(values) == spatial_rank + 2:
        return values
    if len(values) == 1:
        values *= spatial_rank
    if len(values) != spatial_rank:
        raise ValueError(f"{name} needs 1, {spatial_rank} or {spatial_rank + 2} numbers, not {len(values)}")
    return [1, 1, *values] if is_channels_first(data_format) else [1, *values, 1]


def layout(spatial_rank: int, data_format: str | None) -> str:
    """The `data_format` attr of the op that serves a rank. One spatial axis is computed as two."""
    known = {1: ("NWC", "NCW", "NHWC", "NCHW"), 2: ("NHWC", "NCHW"), 3: ("NDHWC", "NCDHW")}[spatial_rank]
    if data_format is not None and data_format not in known:
        raise ValueError(f"data_format must be {known[0]!r} or {known[1]!r}, not {data_format!r}")
    return known[-1 if is_channels_first(data_format) else -2]


def static_dims(value: TensorLike) -> Dims:
    """The shape of a tensor, a variable, an array or nested lists, without building a node."""
    return as_dims(value.shape if hasattr(value, "shape") else np.shape(value))


def spatial_rank(*values: TensorLike) -> int:
    """The number of spatial axes, from the first of an op's input and filter whose rank is known."""
    rank = next((len(shape) for shape in map(static_dims, values) if shape is not None), None)
    if rank not in (3, 4, 5):
        raise ValueError(f"the input must have a known rank of 3, 4 or 5, not {rank}")
    return rank - 2
