"""Optionals: a `variant` that holds some tensors, or nothing."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import Array, Arrays, Toutput_types, Variant, bool as boolean, output_types
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import not_differentiable, op, scalar_shape
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import filling
from tensorglass.ops.control import lists


@dataclasses.dataclass(frozen=True, eq=False)
class Optional:
    """ZerosLike and AddN use its methods, so that it can be a gradient."""

    values: Sequence[np.ndarray] | None = None

    def zeros_like(self) -> Optional:
        return Optional(self.values and [lists.zeros_like(value) for value in self.values])

    def __add__(self, other: Optional) -> Optional:
        if not isinstance(other, Optional):
            return NotImplemented
        require((self.values is None) == (other.values is None), "only one of two optionals has a value")
        pairs = zip(self.values or (), other.values or (), strict=True)
        return Optional(self.values and [lists.add(a, b) for a, b in pairs])


@op(outputs="optional", shape=scalar_shape)
def OptionalNone() -> Variant[Optional]:
    """An optional that holds nothing."""
    return Optional()


@op(outputs="optional", shape=scalar_shape)
def OptionalFromValue(components: Arrays[Toutput_types]) -> Variant[Optional]:
    """An optional that holds these tensors."""
    return Optional(components)


@op(outputs="has_value", shape=scalar_shape)
def OptionalHasValue(optional: Variant[Optional]) -> Array[boolean]:
    """Whether the optional holds anything."""
    return optional.values is not None


@op(outputs="components")
def OptionalGetValue(
    optional: Variant[Optional], *, output_types: Sequence[DType], output_shapes: Sequence[Dims]
) -> Arrays[output_types]:
    """The tensors inside."""
    require(optional.values is not None, "the optional holds nothing")
    values = list(optional.values or ())
    require(
        [one.dtype for one in values] == [one.numpy for one in output_types], "the optional holds other types"
    )
    return values


@OptionalGetValue.shape_rule
def _stated_shapes(optional: Tensor, *, output_shapes: Sequence[Dims]) -> Sequence[Dims]:
    return output_shapes


@OptionalFromValue.gradient
def _from_value_gradient(op: Operation, grad: Tensor) -> list[Tensor]:
    return OptionalGetValue(grad, [one.dtype for one in op.inputs], [one.dims for one in op.inputs])


@OptionalGetValue.gradient
def _get_value_gradient(op: Operation, *grads: Any) -> Tensor:
    return OptionalFromValue(
        [filling.zeros_like(y) if grad is None else grad for y, grad in zip(op.outputs, grads)]
    )


not_differentiable(OptionalHasValue)
