"""The ops that make, read and inspect a variable's storage.

A reference variable is a `VariableV2` node whose output is its Cell, so a reader sees the array itself and
any later change to it. A resource variable is a handle, and `ReadVariableOp` takes a snapshot.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorglass.graph import dims, dtypes, errors
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    INDICES,
    Array,
    RefCell,
    Resource,
    T,
    bool as bool_,
    dtype,
    out_type,
)
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import not_differentiable, op, same_shape, scalar_shape
from tensorglass.graph.state import Cell, Context
from tensorglass.graph.tensor import Tensor


def _declared_shape(*, shape: Dims) -> Dims:
    return shape


def _cell_of(context: Context, shape: Dims) -> Cell:
    return context.shared("variable", lambda: Cell(context.attrs["shared_name"] or context.name, shape))


@op(outputs="ref", shape=_declared_shape, stateful=True)
def VariableV2(
    *, shape: Dims, dtype: DType, container: str = "", shared_name: str = "", context: Context
) -> RefCell[dtype]:
    """A reference to storage that lasts from one run to the next."""
    return _cell_of(context, shape)


@op(outputs="ref", stateful=True)
def Variable(
    *, shape: Dims, dtype: DType, container: str = "", shared_name: str = "", context: Context
) -> RefCell[dtype]:
    """VariableV2's forerunner, found in old model files."""
    return _cell_of(context, shape or None)


@Variable.shape_rule
def _old_variable_shape(*, shape: Dims) -> Dims:
    return shape or None  # this op could not tell a scalar from an unknown shape


@op(outputs="is_initialized", shape=scalar_shape, stateful=True)
def IsVariableInitialized(ref: RefCell[dtype]) -> Array[bool_]:
    """Whether a reference variable has been given a value."""
    return ref.value is not None


@op(outputs="ref", shape=_declared_shape, stateful=True)
def TemporaryVariable(*, shape: Dims, dtype: DType, var_name: str = "", context: Context) -> RefCell[dtype]:
    """A reference to storage that lasts for one run."""
    cell = Cell(var_name or context.name, shape)
    cell.value = np.full(shape or (), b"" if dtype is dtypes.string else 0, dtype.numpy)
    return cell


@op(outputs="value", shape=same_shape, writes=True)
def DestroyTemporaryVariable(ref: RefCell[T], *, var_name: str) -> Array[T]:
    """The last value of a temporary variable, which is then gone."""
    if ref.name != var_name or ref.value is None:
        raise errors.NotFoundError.because(f"there is no temporary variable named '{var_name}'")
    value, ref.value = ref.value, None
    return value


@op(outputs="resource", stateful=True)
def VarHandleOp(
    *,
    container: str = "",
    shared_name: str = "",
    dtype: DType,
    shape: Dims,
    context: Context,
) -> Resource[Cell]:
    """A handle to storage that lasts from one run to the next."""
    return _cell_of(context, shape)


@VarHandleOp.shape_rule
def _handle_shape(*, dtype: DType, shape: Dims, op: Operation) -> Dims:
    op.outputs[0].handle_data = [(shape, dtype)]
    return ()


def contents_dims(variable: Tensor) -> Dims:
    """The static shape of the variable behind a reference or a handle."""
    if variable.dtype is not dtypes.resource:
        return variable.dims
    return variable.handle_data[0][0] if variable.handle_data else None


def array_in(resource: Cell, dtype: np.dtype) -> np.ndarray:
    """A resource variable's own array. A handle has no element type, so that is checked here."""
    array = resource.read()
    if array.dtype != dtype:
        raise ValueError(f"variable {resource.name} holds {array.dtype}, not {dtype}")
    return array


@op(outputs="value", stateful=True)
def ReadVariableOp(resource: Resource[Cell], *, dtype: DType) -> Array[dtype]:
    """A snapshot of a resource variable, which later writes leave as it is."""
    with resource.lock:
        return array_in(resource, dtype.numpy).copy()


@ReadVariableOp.shape_rule
def _read_shape(resource: Tensor, *, dtype: DType) -> Dims:
    require(holds(resource, dtype), f"the variable does not hold {dtype.name}")
    return contents_dims(resource)


def holds(resource: Tensor, dtype: DType) -> bool:
    """Whether the variable behind a handle may have this dtype."""
    return not resource.handle_data or resource.handle_data[0][1] is dtype.base_dtype


@ReadVariableOp.gradient
def _read_gradient(op: Operation, grad: Tensor) -> Tensor:
    return grad


@op(outputs="is_initialized", shape=scalar_shape, stateful=True)
def VarIsInitializedOp(resource: Resource[Cell]) -> Array[bool_]:
    """Whether a resource variable has been given a value."""
    return resource.value is not None


@op(out_type=INDICES, stateful=True)
def VariableShape(input: Resource[Cell], *, out_type: DType = dtypes.int32) -> Array[out_type]:
    """The shape of a resource variable, without a snapshot of it."""
    return input.read().shape


@VariableShape.shape_rule
def _shape_of_shape(input: Tensor) -> Dims:
    return (dims.rank(contents_dims(input)),)


@op(writes=True)
def DestroyResourceOp(resource: Resource[Any], *, ignore_lookup_error: bool = True) -> None:
    """Free what a handle points to. A variable is uninitialized again."""
    if isinstance(resource, Cell):
        if resource.value is None and not ignore_lookup_error:
            raise errors.NotFoundError.because(f"variable {resource.name} does not exist")
        resource.value = None


not_differentiable(VarIsInitializedOp, VariableShape)
