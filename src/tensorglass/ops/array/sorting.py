"""Sorting along an axis, which is built on TopKV2."""

from __future__ import annotations

from typing import Any

from tensorglass.graph import defaults, dims
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.static_values import constant_value
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import filling, joining, searching, shaping
from tensorglass.ops.math import logic
from tensorglass.ops.nn import ranking


def sort(values: TensorLike, axis: Any = -1, direction: str = "ASCENDING", name: str | None = None) -> Tensor:
    """The values in order along an axis."""
    with defaults.name_scope(name, "sort"):
        return _sorted(values, axis, direction, wants_indices=False)


def argsort(
    values: TensorLike,
    axis: Any = -1,
    direction: str = "ASCENDING",
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    """The indices that would sort the values along an axis. Equal values always keep their order."""
    with defaults.name_scope(name, "argsort"):
        return _sorted(values, axis, direction, wants_indices=True)


def _sorted(values: TensorLike, axis: Any, direction: str, wants_indices: bool) -> Tensor:
    if direction not in ("ASCENDING", "DESCENDING"):
        raise ValueError(f"direction must be 'ASCENDING' or 'DESCENDING', not {direction!r}")
    axis = constant_value(convert_to_tensor(axis, name="axis"))
    if axis is None or axis.ndim:
        raise ValueError("the axis must be a constant scalar")
    values, axis = convert_to_tensor(values, name="values"), int(axis)

    def mirrored(tensor: Tensor) -> Tensor:
        return tensor if direction == "DESCENDING" else -tensor

    values = mirrored(values)
    length, rank = shaping.shape(values)[axis], shaping.rank(values)
    swap = None
    if axis != -1 and axis + 1 != dims.rank(values.dims):
        axes, position = filling.range(rank), axis % rank
        swap = joining.concat(
            [searching.where_v2(logic.equal(axes[:-1], position), rank - 1, axes[:-1]), [position]], 0
        )
        values = shaping.transpose(values, swap)
    result = ranking.top_k(values, length)[wants_indices]
    result = result if swap is None else shaping.transpose(result, swap)
    return result if wants_indices else mirrored(result)
