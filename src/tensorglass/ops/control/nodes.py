"""The five primitives that branches and loops are made of (Yu et al., 2018, "Dynamic Control Flow").

A branch that is not taken carries no value: it is *dead*, and so is every op that reads it, until a Merge.
A loop is a *frame*, which values reach through Enter, go round through NextIteration, and leave through Exit.
The runtime routes dead values and repeats frames; a kernel here says what happens to a live value, with None
for a dead one. The functions also take references, and IndexedSlices or sparse tensors.
"""

import os
from collections.abc import Sequence
from functools import reduce
from typing import Any

from tensorglass.graph import defaults, dims, nest
from tensorglass.graph.composite import CompositeTensor, IndexedSlices, convert_to_tensor_or_indexed_slices
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import require
from tensorglass.graph.notation import Array, Arrays, N, RefCell, RefCells, Scalar, T, bool as boolean, int32
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import op, same_shape
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import core
from tensorglass.ops.array import filling, shaping

SWITCHES = ("Switch", "RefSwitch")
ENTERS = ("Enter", "RefEnter")
EXITS = ("Exit", "RefExit")


def switch(data: TensorLike, pred: TensorLike, dtype: Any = None, name: str | None = None) -> Any:
    """`data` twice: the first is live if `pred` is false, the second if it is true."""
    if not isinstance(data, CompositeTensor):
        return Switch(data, pred, name)
    with defaults.name_scope(name, "Switch", [data, pred]):
        sides = zip(*[Switch(part, pred) for part in data._components()])
        return tuple(data._from_components(side) for side in sides)


def switch_beside(data: TensorLike, pred: Tensor, name: str = "Switch") -> Any:
    """`switch`, on the device of `data`, and keeping a reference a reference."""
    data = convert_to_tensor_or_indexed_slices(data, name="data")
    with defaults.colocate_with(data, ignore_existing=True):
        return RefSwitch(data, pred, name) if data.dtype.is_ref else switch(data, pred, name=name)


def _switch_shapes(data: Tensor, pred: Tensor) -> tuple[Dims, Dims]:
    dims.with_rank(pred.dims, 0)
    return data.dims, data.dims


@op(outputs="output_false output_true", shape=_switch_shapes, views=True)
def Switch(data: Array[T], pred: Array[boolean]) -> tuple[Array[T], Array[T]]:
    """Sends `data` to one output, and leaves the other dead."""
    return (None, data) if pred else (data, None)


@op(outputs="output_false output_true", shape=_switch_shapes, views=True, stateful=True)
def RefSwitch(data: RefCell[T], pred: Array[boolean]) -> tuple[RefCell[T], RefCell[T]]:
    """Switch, for a reference."""
    return Switch.kernel(data, pred)


def merge(inputs: Sequence[Any], name: str | None = None) -> tuple[Any, Tensor]:
    """Whichever of `inputs` is live, and its position."""
    with defaults.name_scope(name, "Merge", inputs) as scope:
        inputs = [convert_to_tensor_or_indexed_slices(value) for value in inputs]
        if all(isinstance(value, Tensor) for value in inputs):
            return (RefMerge if all(value.dtype.is_ref for value in inputs) else Merge)(inputs, scope)
        if any(isinstance(value, IndexedSlices) for value in inputs):
            inputs = [as_slices(value) for value in inputs]
        for other in inputs[1:]:
            nest.assert_same_structure(inputs[0], other, expand_composites=True)
        merged, positions = zip(*[Merge(parts) for parts in zip(*[one._components() for one in inputs])])
        return inputs[0]._from_components(merged), positions[0]


def as_slices(value: Tensor | IndexedSlices) -> IndexedSlices:
    """A dense tensor as the slices that list all its rows."""
    if isinstance(value, IndexedSlices):
        return value
    shape = shaping.Shape(value)
    return IndexedSlices(value, filling.range(0, shape[0]), shape)


def _merge_shapes(inputs: list[Tensor]) -> tuple[Dims, Dims]:
    return reduce(dims.relax, [tensor.dims for tensor in inputs]), ()


@op(outputs="output value_index", shape=_merge_shapes, views=True)
def Merge(inputs: Arrays[T, N]) -> tuple[Array[T], Array[int32]]:
    """Its first live input, and the position of that. Unlike other ops, it is dead only if all inputs are."""
    return next((value, index) for index, value in enumerate(inputs) if value is not None)


@op(outputs="output value_index", shape=_merge_shapes, views=True, stateful=True)
def RefMerge(inputs: RefCells[T, N]) -> tuple[RefCell[T], Array[int32]]:
    """Merge, for references."""
    return Merge.kernel(inputs)


def _enter_shape(data: Tensor, *, is_constant: bool) -> Dims:
    return data.dims if is_constant else None  # a loop variable may change its shape


@op(shape=_enter_shape, views=True)
def Enter(
    data: Array[T], *, frame_name: str, is_constant: bool = False, parallel_iterations: int = 10
) -> Array[T]:
    """Brings a value into a loop: for its first iteration or, if `is_constant`, for all of them."""
    return data


@op(shape=same_shape, views=True, stateful=True)
def RefEnter(
    data: RefCell[T], *, frame_name: str, is_constant: bool = False, parallel_iterations: int = 10
) -> RefCell[T]:
    """Enter, for a reference."""
    return data


def is_invariant(op: Operation) -> bool:
    """Whether this op brings in a value that is the same in all iterations."""
    return op.type in ENTERS and op.attrs["is_constant"]


@op(shape=same_shape, views=True)
def Exit(data: Array[T]) -> Array[T]:
    """Takes a value out of a loop. Its input is live in the last iteration only."""
    return data


@op(shape=same_shape, views=True, stateful=True)
def RefExit(data: RefCell[T]) -> RefCell[T]:
    """Exit, for a reference."""
    return data


@op(shape=same_shape, views=True)
def NextIteration(data: Array[T]) -> Array[T]:
    """Hands a value to the following iteration."""
    return data


@op(shape=same_shape, views=True, stateful=True)
def RefNextIteration(data: RefCell[T]) -> RefCell[T]:
    """NextIteration, for a reference."""
    return data


def exit_frame(tensor: Tensor, name: str | None = None) -> Tensor:
    return (RefExit if tensor.dtype.is_ref else Exit)(tensor, name)


def next_iteration(tensor: Tensor) -> Tensor:
    return (RefNextIteration if tensor.dtype.is_ref else NextIteration)(tensor)


def same_value(tensor: Tensor) -> Tensor:
    return (core.RefIdentity if tensor.dtype.is_ref else core.Identity)(tensor)


@op(views=True)
def LoopCond(input: Array[boolean]) -> Array[boolean]:
    """Marks the condition of a loop, which all its variables' Switches read."""
    return input


@LoopCond.shape_rule
def _condition_shape(input: Tensor) -> Dims:
    return dims.with_rank(input.dims, 0)


@op()
def ControlTrigger() -> None:
    """Does nothing once its control inputs are settled. It is live even if they are dead."""


@op(views=True, stateful=True)
def RefSelect(index: Scalar[int32], inputs: RefCells[T, N]) -> RefCell[T]:
    """One of several references."""
    require(0 <= index < len(inputs), f"index {index} is outside [0, {len(inputs)})")
    return inputs[index]


@RefSelect.shape_rule
def _selected_shape(index: Tensor, inputs: list[Tensor]) -> Dims:
    dims.with_rank(index.dims, 0)
    return _merge_shapes(inputs)[0]


@op(stateful=True)
def Abort(*, error_msg: str = "", exit_without_error: bool = False) -> None:
    """Ends the process."""
    os.write(2, f"Abort: {error_msg}\n".encode())
    if exit_without_error:
        os._exit(0)
    os.abort()
