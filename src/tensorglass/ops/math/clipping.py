"""Limiting values, and the norms of tensors, as is done to gradients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.composite import IndexedSlices
from tensorglass.graph.conversion import constant, convert
from tensorglass.graph.notation import NUMBERS, Array, T
from tensorglass.graph.registry import elementwise_op, same_shape
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import core
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.math import arithmetic, casts, logic, reductions


def _values_of(t: Any, name: str) -> Tensor:
    return convert(t.values if isinstance(t, IndexedSlices) else t, name=name)


def _in_form_of(t: Any, values: Tensor) -> Any:
    return IndexedSlices(values, t.indices, t.dense_shape) if isinstance(t, IndexedSlices) else values


def clip_by_value(
    t: Any, clip_value_min: TensorLike, clip_value_max: TensorLike, name: str | None = None
) -> Any:
    """`t`, with each element brought within the bounds."""
    with defaults.name_scope(name, "clip_by_value", [t, clip_value_min, clip_value_max]) as scope:
        values = _values_of(t, "t")
        clipped = arithmetic.maximum(arithmetic.minimum(values, clip_value_max), clip_value_min, scope)
        dims.merge(values.dims, clipped.dims)
        return _in_form_of(t, clipped)


@elementwise_op(T=NUMBERS, shape=same_shape)
def ClipByValue(t: Array[T], clip_value_min: Array[T], clip_value_max: Array[T]) -> Array[T]:
    """`t`, with each element brought within the bounds."""
    return np.maximum(np.minimum(t, clip_value_max), clip_value_min)


def clip_by_norm(t: Any, clip_norm: TensorLike, axes: TensorLike = None, name: str | None = None) -> Any:
    """`t`, scaled down if need be so that its Euclidean norm along `axes` is at most `clip_norm`."""
    with defaults.name_scope(name, "clip_by_norm", [t, clip_norm]) as scope:
        values = _values_of(t, "t")
        squares = reductions.reduce_sum(values * values, axes, keepdims=True)
        is_positive = squares > 0  # the root's gradient is infinite at 0, so the root is kept away from there
        root = arithmetic.sqrt(logic.Select(is_positive, squares, filling.ones_like(squares)))
        norm = logic.Select(is_positive, root, squares)
        scaled = values * clip_norm
        dims.merge(values.dims, scaled.dims)
        return _in_form_of(t, core.identity(scaled / arithmetic.maximum(norm, clip_norm), scope))


def clip_by_average_norm(t: TensorLike, clip_norm: TensorLike, name: str | None = None) -> Tensor:
    """`t`, scaled down if need be so that its norm divided by its size is at most `clip_norm`."""
    with defaults.name_scope(name, "clip_by_average_norm", [t, clip_norm]) as scope:
        t = convert(t, name="t")
        size = casts.cast(shaping.size(t), dtypes.float32)
        inverse_norm = arithmetic.rsqrt(reductions.reduce_sum(t * t, filling.range(shaping.rank(t))))
        return core.identity(
            t * clip_norm * arithmetic.minimum(inverse_norm * size, constant(1.0) / clip_norm), scope
        )


def _listed(t_list: Sequence[Any]) -> list[Any]:
    if not isinstance(t_list, Sequence) or isinstance(t_list, str):
        raise TypeError(f"t_list must be a sequence, such as a list, not {type(t_list).__name__}")
    return list(t_list)


def _all_values(tensors: list[Any]) -> dict[int, Tensor]:
    return {index: _values_of(t, f"t_{index}") for index, t in enumerate(tensors) if t is not None}


def global_norm(t_list: Sequence[Any], name: str | None = None) -> Tensor:
    """The Euclidean norm of all the tensors together. Entries that are None are skipped."""
    from tensorglass.ops.nn.losses import L2Loss

    tensors = _listed(t_list)
    with defaults.name_scope(name, "global_norm", tensors):
        halves = []
        for values in _all_values(tensors).values():
            with defaults.colocate_with(values):
                halves.append(L2Loss(values))
        half = reductions.reduce_sum(joining.stack(halves))
        return arithmetic.sqrt(half * constant(2.0, half.dtype), "global_norm")


def clip_by_global_norm(
    t_list: Sequence[Any], clip_norm: TensorLike, use_norm: TensorLike = None, name: str | None = None
) -> tuple[list[Any], Tensor]:
    """The tensors, all scaled alike so that their global norm is at most `clip_norm`, and that norm before.

    If the norm is not finite, every result is NaN.
    """
    tensors = _listed(t_list)
    norm = global_norm(tensors, name) if use_norm is None else convert(use_norm)
    with defaults.name_scope(name, "clip_by_global_norm", [*tensors, clip_norm]) as scope:
        dtype = norm.dtype.base_dtype
        scale = clip_norm * arithmetic.minimum(1.0 / norm, constant(1.0, dtype) / clip_norm)
        scale = logic.Select(logic.is_finite(norm), scale, constant(np.nan, dtype))
        for index, values in _all_values(tensors).items():
            with defaults.colocate_with(values):
                tensors[index] = _in_form_of(
                    tensors[index], core.identity(values * scale, f"{scope}_{index}")
                )
    return tensors, norm
