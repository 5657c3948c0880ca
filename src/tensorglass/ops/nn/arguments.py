"""Reading the arguments of the neural network functions."""

from __future__ import annotations

from collections.abc import Sized
from typing import Any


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
    values = list(value) if isinstance(value, Sized) else [1 if value is None else value]  # type: ignore[call-overload]
    if len(values) == spatial_rank + 2:
        return values
    if len(values) == 1:
        values *= spatial_rank
    if len(values) != spatial_rank:
        raise ValueError(f"{name} needs 1, {spatial_rank} or {spatial_rank + 2} numbers, not {len(values)}")
    return [1, 1, *values] if is_channels_first(data_format) else [1, *values, 1]
