"""Gradients as values: which tensors have one, a zero one, and the sum of several."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

from tensorglass.graph import defaults, dtypes, registry
from tensorglass.graph.composite import IndexedSlices
from tensorglass.graph.dtypes import DType
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import filling, gathering, joining, shaping
from tensorglass.ops.math import arithmetic, casts

Gradient: TypeAlias = Tensor | IndexedSlices


class AggregationMethod:
    """How the gradients that reach one tensor are added: all at once, or two at a time to save memory."""

    ADD_N = DEFAULT = 0
    EXPERIMENTAL_TREE = 1
    EXPERIMENTAL_ACCUMULATE_N = 2


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


def is_differentiable(tensor: Tensor) -> bool:
    return tensor.dtype.kind in "fch"  # floats, complex numbers and handles


def is_resource_variable(value: Any) -> bool:
    return not isinstance(value, Tensor) and isinstance(getattr(value, "handle", None), Tensor)


def gradient_dtype(tensor: Tensor) -> DType:
    """The gradient of a variable's handle has the type of the variable."""
    if tensor.dtype is not dtypes.resource:
        return tensor.dtype.base_dtype
    return tensor.handle_data[0][1] if tensor.handle_data else dtypes.float32


def gradient_shape(tensor: Tensor, optimize: bool = True) -> Tensor:
    if tensor.dtype is dtypes.resource:
        return registry.lookup("VariableShape")(tensor)
    return shaping.shape(tensor) if optimize else shaping.Shape(tensor)


def zeros_for(tensor: Tensor, optimize: bool = False) -> Tensor:
    """The gradient of a tensor that had no effect."""
    if tensor.dtype is dtypes.resource:
        return filling.zeros(gradient_shape(tensor), gradient_dtype(tensor))
    return filling.zeros_like(tensor, optimize=optimize)


def total(terms: Sequence[Any], name: str = "", method: int | None = None) -> Gradient:
    """The sum of two or more gradients. It is sparse if all of them are."""
    if not any(isinstance(term, Tensor) for term in terms):
        return _joined_slices(terms)
    if not all(isinstance(term, Tensor) for term in terms):
        return arithmetic.add_n(terms)
    if method:
        with defaults.name_scope(name + "_gradient_sum"):
            return functools.reduce(lambda a, b: arithmetic.add_n([a, b]), terms)
    by_device: dict[str, list[Tensor]] = {}
    for term in terms:
        by_device.setdefault(term.device, []).append(term)
    return arithmetic.add_n([_local_sum(by_device[device]) for device in sorted(by_device)])


def _local_sum(terms: list[Tensor]) -> Tensor:
    with defaults.colocate_with(terms[0], ignore_existing=True):
        return arithmetic.add_n(terms)


def _joined_slices(slices: Sequence[IndexedSlices]) -> IndexedSlices:
    if len({one.indices.dtype for one in slices}) > 1:
        slices = [IndexedSlices(s.values, casts.cast(s.indices, dtypes.int64), s.dense_shape) for s in slices]
    slices = [_unnested(one) for one in slices]
    values = joining.concat([one.values for one in slices], 0)
    return IndexedSlices(values, joining.concat([one.indices for one in slices], 0), slices[0].dense_shape)


def _unnested(slices: IndexedSlices) -> IndexedSlices:
    """Slices of slices, as slices."""
    if not isinstance(slices.values, IndexedSlices):
        return slices
    inner = _unnested(slices.values)
    return IndexedSlices(inner.values, gathering.gather(slices.indices, inner.indices), slices.dense_shape)
