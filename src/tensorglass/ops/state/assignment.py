"""Writing to a variable: all of it, a slice of it, or one count at a time."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph import dims, errors
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import INDICES, NUMBERS, Array, Index, Ref, RefCell, Resource, T, dtype
from tensorglass.graph.registry import not_differentiable, op, same_shape, scalar_shape
from tensorglass.graph.state import Cell
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops.array import slicing
from tensorglass.ops.state import storage


def assign(
    ref: Any,
    value: TensorLike,
    validate_shape: bool | None = None,
    use_locking: bool | None = None,
    name: str | None = None,
) -> Any:
    """Give a variable a new value, and return it as it is afterwards."""
    if ref.dtype.is_ref:
        return Assign(ref, value, validate_shape, use_locking, name)
    return ref.assign(value, name=name)


@op(outputs="output_ref", writes=True)
def Assign(
    ref: RefCell[T], value: Array[T], *, validate_shape: bool = True, use_locking: bool = True
) -> RefCell[T]:
    """Copy `value` into a reference variable. Without `validate_shape`, the variable takes its shape too."""
    shape = ref.shape if ref.value is None else ref.value.shape
    if validate_shape and not dims.compatible(shape, value.shape):
        raise ValueError(
            f"Assign requires shapes of both tensors to match, but variable {ref.name} has shape "
            f"{dims.text(shape)} and the value has shape {value.shape}"
        )
    ref.assign(value)
    return ref


@Assign.shape_rule
def _assigned_shape(ref: Tensor, value: Tensor, *, validate_shape: bool) -> Dims:
    return dims.merge(ref.dims, value.dims) if validate_shape else value.dims


def _check_resource_value(resource: Tensor, value: Tensor) -> None:
    require(storage.holds(resource, value.dtype), f"the variable does not hold {value.dtype.name}")
    dims.merge(storage.contents_dims(resource), value.dims)


@op(shape=_check_resource_value, writes=True)
def AssignVariableOp(resource: Resource[Cell], value: Array[dtype]) -> None:
    """Copy `value` into a resource variable, which takes its shape."""
    with resource.lock:
        if resource.value is not None:
            storage.array_in(resource, value.dtype)
        resource.assign(value)


def _merged_shape(ref: Tensor, value: Tensor) -> Dims:
    return dims.merge(ref.dims, value.dims)


def _check_same_shape(variable: np.ndarray, value: np.ndarray) -> None:
    if variable.shape != value.shape:
        raise ValueError(f"a variable of shape {variable.shape} cannot be updated with shape {value.shape}")


def assign_add(ref: Any, value: TensorLike, use_locking: bool | None = None, name: str | None = None) -> Any:
    """Add to a variable, and return it as it is afterwards."""
    return AssignAdd(ref, value, use_locking, name) if ref.dtype.is_ref else ref.assign_add(value)


@op(T=NUMBERS, outputs="output_ref", shape=_merged_shape, writes=True)
def AssignAdd(ref: Ref[T], value: Array[T], *, use_locking: bool = False) -> Ref[T]:
    """Add `value` to a reference variable of the same shape."""
    _check_same_shape(ref, value)
    ref += value
    return ref


@op(shape=_check_resource_value, writes=True, variant_of=AssignAdd)
def AssignAddVariableOp(resource: Resource[Cell], value: Array[dtype]) -> None:
    """AssignAdd for a resource variable."""
    with resource.lock:
        AssignAdd.kernel(storage.array_in(resource, value.dtype), value)


def assign_sub(ref: Any, value: TensorLike, use_locking: bool | None = None, name: str | None = None) -> Any:
    """Subtract from a variable, and return it as it is afterwards."""
    return AssignSub(ref, value, use_locking, name) if ref.dtype.is_ref else ref.assign_sub(value)


@op(T=NUMBERS, outputs="output_ref", shape=_merged_shape, writes=True)
def AssignSub(ref: Ref[T], value: Array[T], *, use_locking: bool = False) -> Ref[T]:
    """Subtract `value` from a reference variable of the same shape."""
    _check_same_shape(ref, value)
    ref -= value
    return ref


@op(shape=_check_resource_value, writes=True, variant_of=AssignSub)
def AssignSubVariableOp(resource: Resource[Cell], value: Array[dtype]) -> None:
    """AssignSub for a resource variable."""
    with resource.lock:
        AssignSub.kernel(storage.array_in(resource, value.dtype), value)


@op(Index=INDICES, outputs="output_ref", shape=same_shape, writes=True)
def StridedSliceAssign(
    ref: Ref[T], begin: Array[Index], end: Array[Index], strides: Array[Index], value: Array[T],
    *, begin_mask: int = 0, end_mask: int = 0, ellipsis_mask: int = 0, new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Ref[T]:  # fmt: skip
    """`ref[begin:end:strides] = value`, with the masks of StridedSlice."""
    masks = begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask
    _assign_slice(ref, begin, end, strides, value, masks)
    return ref


@op(Index=INDICES, writes=True)
def ResourceStridedSliceAssign(
    ref: Resource[Cell], begin: Array[Index], end: Array[Index], strides: Array[Index], value: Array[T],
    *, begin_mask: int = 0, end_mask: int = 0, ellipsis_mask: int = 0, new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> None:  # fmt: skip
    """StridedSliceAssign for a resource variable."""
    masks = begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask
    with ref.lock:
        _assign_slice(storage.array_in(ref, value.dtype), begin, end, strides, value, masks)


def _assign_slice(array: Any, begin: Any, end: Any, strides: Any, value: Any, masks: tuple[int, ...]) -> None:
    # With one more axis, even a single element is sliced as a view.
    names = "begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"
    target = slicing.StridedSlice.reference(array, begin, end, strides, **dict(zip(names, masks)))
    if target.size and target.shape != value.shape:
        raise errors.UnimplementedError.because(
            f"a slice of shape {target.shape} cannot be assigned a value of shape {value.shape}"
        )
    if target.size:
        target[...] = value


def count_up_to(ref: Any, limit: int, name: str | None = None) -> Tensor:
    """A counter's value before it is incremented. At `limit`, running this raises OutOfRangeError."""
    if ref.dtype.is_ref:
        return CountUpTo(ref, limit, name)
    return ResourceCountUpTo(ref.handle, limit, ref.dtype, name)


@op(T=INDICES, writes=True)
def CountUpTo(ref: RefCell[T], *, limit: int) -> Array[T]:
    """Increment a scalar variable that is below `limit`, and give its old value."""
    with ref.lock:
        counter = ref.read()
        require(counter.ndim == 0, "a counter must be a scalar")
        if counter >= limit:
            raise errors.OutOfRangeError.because(f"Reached limit of {limit}")
        before = counter.copy()
        counter += 1
    return before


@CountUpTo.shape_rule
def _counter_shape(ref: Tensor) -> Dims:
    return dims.with_rank(ref.dims, 0)


@op(T=INDICES, shape=scalar_shape, writes=True, variant_of=CountUpTo)
def ResourceCountUpTo(resource: Resource[Cell], *, limit: int, T: DType) -> Array[T]:
    """CountUpTo for a resource variable."""
    return CountUpTo.kernel(resource, limit=limit)


not_differentiable(Assign, AssignAdd, AssignSub)
