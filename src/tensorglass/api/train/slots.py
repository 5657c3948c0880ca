"""Slots: variables that shadow another, such as its momentum or its moving average."""

from __future__ import annotations

import contextlib
from typing import Any

from tensorglass.api.variables import initializers, scopes
from tensorglass.graph import defaults
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import filling, shaping
from tensorglass.ops.state.resource import is_resource_variable
from tensorglass.ops.state.variables import SaveSliceInfo, Variable


def base_name(primary: Any) -> str:
    return primary._shared_name if isinstance(primary, Variable) else primary.op.name


def create_slot(primary: Any, val: Tensor, name: str, colocate_with_primary: bool = True) -> Variable:
    """A variable named `primary/name` that starts as `val`."""
    return _create(primary, name, colocate_with_primary, val, validate_shape=val.shape.is_fully_defined())


def create_slot_with_initializer(
    primary: Any,
    initializer: Any,
    shape: TensorShape,
    dtype: Any,
    name: str,
    colocate_with_primary: bool = True,
) -> Variable:
    """A variable named `primary/name` that an initializer fills."""
    stated = {"shape": shape, "dtype": dtype} if callable(initializer) else {}
    return _create(
        primary, name, colocate_with_primary, initializer, validate_shape=shape.is_fully_defined(), **stated
    )


def create_zeros_slot(
    primary: Any, name: str, dtype: Any = None, colocate_with_primary: bool = True
) -> Variable:
    """A variable named `primary/name` that starts as zeros of the same shape."""
    dtype = (dtype or primary.dtype).base_dtype
    if primary.shape.is_fully_defined():
        zeros = initializers.Zeros()
        return create_slot_with_initializer(primary, zeros, primary.shape, dtype, name, colocate_with_primary)
    value = primary.initialized_value() if isinstance(primary, Variable) else primary
    return create_slot(primary, filling.zeros(shaping.shape(value), dtype), name, colocate_with_primary)


def _create(primary: Any, name: str, colocate: bool, initializer: Any, **options: Any) -> Variable:
    prefix = base_name(primary)
    use_resource = is_resource_variable(primary) if isinstance(primary, Variable) else None
    with (
        scopes.variable_scope(None, f"{prefix}/{name}") as scope,
        defaults.colocate_with(primary) if colocate else contextlib.nullcontext(),
    ):
        scope.set_partitioner(None)
        # The variable is named as the scope itself, which has been made unique.
        slot = scopes.get_variable(
            "", initializer=initializer, trainable=False, use_resource=use_resource, **options
        )
    if whole := getattr(primary, "_save_slice_info", None):
        full_name = whole.full_name + base_name(slot)[len(prefix) :]
        slot._set_save_slice_info(
            SaveSliceInfo(full_name, whole.full_shape, whole.var_offset, whole.var_shape)
        )
    return slot
