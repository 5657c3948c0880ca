"""Tensor lists: `variant` values, in which the loops of TensorFlow 2 collect their results.

Unlike a TensorArray, a list is a value. An op that changes one gives a new list, which shares the elements.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorglass.graph import dims, dtypes
from tensorglass.graph.binding import boxed
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import (
    INDICES,
    Array,
    Scalar,
    Variant,
    element_dtype,
    int32,
    int64,
    shape_type,
    variant,
)
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import not_differentiable, op, same_shape, scalar_shape
from tensorglass.graph.static_values import known_dims
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.control import tensor_array_ops


@dataclasses.dataclass(frozen=True, eq=False)
class TensorList:
    """An element that was never set is None, and reads as zeros."""

    dtype: DType
    element_shape: Dims
    items: tuple[Any, ...] = ()
    capacity: int = -1

    def holding(self, items: Sequence[Any]) -> TensorList:
        return TensorList(self.dtype, self.element_shape, tuple(items), self.capacity)

    def check_type(self, storage: np.dtype) -> None:
        if storage != self.dtype.numpy:
            raise ValueError(f"the list holds {self.dtype.name}, not {storage}")

    def checked(self, item: np.ndarray) -> np.ndarray:
        self.check_type(item.dtype)
        dims.merge(self.element_shape, item.shape)
        return item

    def checked_index(self, index: Any) -> int:
        if not 0 <= int(index) < len(self.items):
            raise ValueError(f"index {index} is outside a list of {len(self.items)}")
        return int(index)

    def read(self, indices: Sequence[int], dtype: DType, element_shape: np.ndarray) -> list[np.ndarray]:
        self.check_type(dtype.numpy)
        items = [self.items[self.checked_index(index)] for index in indices]
        if any(item is None for item in items):
            blank = tensor_array_ops.zeros(self.full_shape(element_shape), dtype)
            return [blank if item is None else item for item in items]
        return items

    def full_shape(self, stated: np.ndarray) -> Any:
        """The shape of an element, from all that is declared and, if that is not enough, from the others."""
        shape = dims.merge(self.element_shape, _as_dims(stated))
        for item in () if dims.is_known(shape) else self.items:
            shape = shape if item is None else dims.merge(shape, item.shape)
        require(dims.is_known(shape), "the shape of the list's elements is needed, but not known")
        return shape

    def stacked(self, indices: Sequence[int], dtype: DType, element_shape: np.ndarray) -> np.ndarray:
        items = self.read(indices, dtype, element_shape)
        return (
            np.stack(items) if items else tensor_array_ops.zeros((0, *self.full_shape(element_shape)), dtype)
        )

    def scattered(self, indices: np.ndarray, rows: np.ndarray) -> TensorList:
        require(rows.ndim > 0 and indices.shape == rows.shape[:1], "there must be one index for each row")
        require((indices >= 0).all(), "an index into a list cannot be negative")
        items = list(self.items) + [None] * (indices.max(initial=-1) + 1 - len(self.items))
        for row, index in enumerate(indices.tolist()):
            items[index] = self.checked(rows[row, ...])
        return self.holding(items)

    # ZerosLike and AddN use these two, so that a list can be a gradient.

    def zeros_like(self) -> TensorList:
        return self.holding([item if item is None else zeros_like(item) for item in self.items])

    def __add__(self, other: TensorList) -> TensorList:
        if not isinstance(other, TensorList):
            return NotImplemented
        other.check_type(self.dtype.numpy)
        require(len(self.items) == len(other.items), "lists of different lengths cannot be added")
        shape = dims.merge(self.element_shape, other.element_shape)
        return TensorList(self.dtype, shape, tuple(map(add, self.items, other.items)), self.capacity)


def zeros_like(value: np.ndarray) -> np.ndarray:
    """Zeros like a tensor inside a variant, which may be a variant itself."""
    if value.dtype.hasobject and not value.ndim and hasattr(value.item(), "zeros_like"):
        return boxed(value.item().zeros_like())
    return np.full_like(value, b"" if value.dtype.hasobject else 0)


def add(a: np.ndarray | None, b: np.ndarray | None) -> Any:
    if a is None or b is None:
        return b if a is None else a
    dims.merge(a.shape, b.shape)
    return np.add(a, b, out=np.empty_like(a))


def _as_dims(shape: np.ndarray) -> Dims:
    """A partial shape is a vector with -1 for each unknown size, or the scalar -1."""
    require(shape.ndim == 1 or (shape.ndim == 0 and shape == -1), "an element shape must be a vector, or -1")
    return tuple([size if size >= 0 else None for size in shape.tolist()]) if shape.ndim else None


# Static shapes: a list's tensor says what it holds in `handle_data`.


def _known_shape(shape: Tensor) -> Dims:
    return None if shape.dims == () else known_dims(shape)


def _element_dims(handle: Tensor, stated: Tensor) -> Dims:
    return dims.merge(handle.handle_data[0][0] if handle.handle_data else None, _known_shape(stated))


def _new_list_shape(*inputs: Tensor, element_dtype: DType, op: Operation) -> Dims:
    names = [arg.name for arg in op.definition.signature.inputs]
    op.outputs[0].handle_data = [(_known_shape(inputs[names.index("element_shape")]), element_dtype)]
    return ()


@op(shape_type=INDICES, outputs="handle", shape=_new_list_shape)
def EmptyTensorList(
    element_shape: Array[shape_type], max_num_elements: Scalar[int32], *, element_dtype: DType
) -> Variant[TensorList]:
    """A list with no elements. A `max_num_elements` of -1 means no limit."""
    return TensorList(element_dtype, _as_dims(element_shape), (), int(max_num_elements))


@op(shape_type=INDICES, outputs="handle", shape=_new_list_shape)
def TensorListReserve(
    element_shape: Array[shape_type], num_elements: Scalar[int32], *, element_dtype: DType
) -> Variant[TensorList]:
    """A list of elements that are not set."""
    require(num_elements >= 0, f"a list cannot have {num_elements} elements")
    return TensorList(element_dtype, _as_dims(element_shape), (None,) * int(num_elements))


@op(shape_type=INDICES, outputs="output_handle", shape=_new_list_shape)
def TensorListFromTensor(
    tensor: Array[element_dtype], element_shape: Array[shape_type], *, element_dtype: DType
) -> Variant[TensorList]:
    """The list of a tensor's rows."""
    dims.merge(dims.at_least(tensor.shape, 1) and tensor.shape[1:], _as_dims(element_shape))
    return TensorList(
        element_dtype, _as_dims(element_shape), tuple([tensor[i, ...] for i in range(len(tensor))])
    )


@op(shape_type=INDICES, outputs="output_handle", shape=_new_list_shape)
def TensorListScatterV2(
    tensor: Array[element_dtype],
    indices: Array[int32],
    element_shape: Array[shape_type],
    num_elements: Scalar[int32],
    *,
    element_dtype: DType,
) -> Variant[TensorList]:
    """A list with a tensor's rows at `indices`. With -1 for `num_elements`, it is just long enough."""
    require(num_elements == -1 or num_elements > indices.max(initial=-1), "an index is beyond num_elements")
    return TensorList(element_dtype, _as_dims(element_shape), (None,) * int(num_elements)).scattered(
        indices, tensor
    )


@op(shape_type=INDICES, outputs="output_handle", shape=_new_list_shape, variant_of=TensorListScatterV2)
def TensorListScatter(
    tensor: Array[element_dtype],
    indices: Array[int32],
    element_shape: Array[shape_type],
    *,
    element_dtype: DType,
) -> Variant[TensorList]:
    """TensorListScatterV2, with no stated length."""
    return TensorListScatterV2.kernel(
        tensor, indices, element_shape, np.array(-1), element_dtype=element_dtype
    )


@op(shape_type=INDICES, outputs="output_handle", shape=_new_list_shape)
def TensorListSplit(
    tensor: Array[element_dtype],
    element_shape: Array[shape_type],
    lengths: Array[int64],
    *,
    element_dtype: DType,
) -> Variant[TensorList]:
    """The list of runs of a tensor's rows."""
    shape = dims.at_least(_as_dims(element_shape), 1)
    pieces = tensor_array_ops.split_rows(tensor, lengths)
    dims.merge(shape and shape[1:], tensor.shape[1:])
    return TensorList(element_dtype, shape, tuple(pieces))


@op(outputs="output_handle", shape=scalar_shape)
def TensorListScatterIntoExistingList(
    input_handle: Variant[TensorList], tensor: Array[element_dtype], indices: Array[int32]
) -> Variant[TensorList]:
    """The list with a tensor's rows at `indices`, made longer if need be."""
    return input_handle.scattered(indices, tensor)


@op(outputs="output_handle", shape=scalar_shape)
def TensorListPushBack(
    input_handle: Variant[TensorList], tensor: Array[element_dtype]
) -> Variant[TensorList]:
    """The list with one more element."""
    require(len(input_handle.items) != input_handle.capacity, "the list is full")
    return input_handle.holding((*input_handle.items, input_handle.checked(tensor)))


@op(outputs="output_handles", shape=same_shape, variant_of=TensorListPushBack)
def TensorListPushBackBatch(input_handles: Array[variant], tensor: Array[element_dtype]) -> Array[variant]:
    """Each of several lists, with the matching row of `tensor` added."""
    require(input_handles.ndim == 1 and input_handles.shape == tensor.shape[:1], "each list needs one row")
    longer = [TensorListPushBack.kernel(one, tensor[row, ...]) for row, one in enumerate(input_handles)]
    return np.array(longer, object)


@op(outputs="output_handle tensor")
def TensorListPopBack(
    input_handle: Variant[TensorList], element_shape: Array[int32], *, element_dtype: DType
) -> tuple[Variant[TensorList], Array[element_dtype]]:
    """The list without its last element, and that element."""
    require(bool(input_handle.items), "the list is empty")
    (last,) = input_handle.read([len(input_handle.items) - 1], element_dtype, element_shape)
    return input_handle.holding(input_handle.items[:-1]), last


@TensorListPopBack.shape_rule
def _popped_shapes(input_handle: Tensor, element_shape: Tensor, *, op: Operation) -> tuple[Dims, Dims]:
    op.outputs[1].handle_data = None
    return (), _element_dims(input_handle, element_shape)


@op(outputs="item")
def TensorListGetItem(
    input_handle: Variant[TensorList],
    index: Scalar[int32],
    element_shape: Array[int32],
    *,
    element_dtype: DType,
) -> Array[element_dtype]:
    """One element."""
    return input_handle.read([index], element_dtype, element_shape)[0]


@TensorListGetItem.shape_rule
def _item_shape(input_handle: Tensor, index: Tensor, element_shape: Tensor, *, op: Operation) -> Dims:
    op.outputs[0].handle_data = None
    return _element_dims(input_handle, element_shape)


@op(outputs="output_handle", shape=scalar_shape)
def TensorListSetItem(
    input_handle: Variant[TensorList],
    index: Scalar[int32],
    item: Array[element_dtype],
    *,
    resize_if_index_out_of_bounds: bool = False,
) -> Variant[TensorList]:
    """The list with one element replaced."""
    if resize_if_index_out_of_bounds:
        return input_handle.scattered(index[None], item[None])
    items = list(input_handle.items)
    items[input_handle.checked_index(index)] = input_handle.checked(item)
    return input_handle.holding(items)


@op(outputs="tensor")
def TensorListStack(
    input_handle: Variant[TensorList],
    element_shape: Array[int32],
    *,
    element_dtype: DType,
    num_elements: int = -1,
) -> Array[element_dtype]:
    """All elements, stacked."""
    count = len(input_handle.items)
    require(num_elements in (-1, count), f"the list has {count} elements, not {num_elements}")
    return input_handle.stacked(range(count), element_dtype, element_shape)


@TensorListStack.shape_rule
def _stacked_shape(input_handle: Tensor, element_shape: Tensor, *, num_elements: int) -> Dims:
    return dims.concatenate(
        (None if num_elements < 0 else num_elements,), _element_dims(input_handle, element_shape)
    )


@op(outputs="values")
def TensorListGather(
    input_handle: Variant[TensorList],
    indices: Array[int32],
    element_shape: Array[int32],
    *,
    element_dtype: DType,
) -> Array[element_dtype]:
    """Some elements, stacked."""
    return input_handle.stacked(indices.ravel().tolist(), element_dtype, element_shape)


@TensorListGather.shape_rule
def _gathered_shape(input_handle: Tensor, indices: Tensor, element_shape: Tensor) -> Dims:
    return dims.concatenate((dims.product(indices.dims),), _element_dims(input_handle, element_shape))


def _joined(source: TensorList, dtype: DType, shape: Dims, leading: Sequence[int]) -> tuple[Any, list[int]]:
    """The elements joined along their first axis. `leading` gives the lengths of those that are not set."""
    source.check_type(dtype.numpy)
    shape = dims.at_least(dims.merge(source.element_shape, shape), 1)
    row = shape and shape[1:]
    present = [item for item in source.items if item is not None]
    for item in present:
        row = dims.merge(row, dims.at_least(item.shape, 1) and item.shape[1:])
    if not dims.is_known(row):
        raise ValueError("the shape of the list's elements is needed, but not known")
    length = dims.size(shape, 0)
    if length is None and len({len(item) for item in present}) == 1 and not leading:
        length = len(present[0])
    pieces = list(source.items)
    for index in [index for index, item in enumerate(pieces) if item is None]:
        require(
            length is not None or index < len(leading), f"element {index} is not set, nor is its length known"
        )
        pieces[index] = tensor_array_ops.zeros((leading[index] if length is None else length, *row), dtype)
    return np.concatenate([tensor_array_ops.zeros((0, *row), dtype), *pieces]), [len(one) for one in pieces]


def _joined_shapes(input_handle: Tensor, *others: Tensor) -> tuple[Dims, Dims]:
    shape = input_handle.handle_data[0][0] if input_handle.handle_data else None
    return (None, *shape[1:]) if shape else None, (None,)


@op(shape_type=INDICES, outputs="tensor lengths", shape=_joined_shapes)
def TensorListConcatV2(
    input_handle: Variant[TensorList],
    element_shape: Array[shape_type],
    leading_dims: Array[int64],
    *,
    element_dtype: DType,
) -> tuple[Array[element_dtype], Array[int64]]:
    """All elements, joined along their first axis, and the length of each."""
    return _joined(input_handle, element_dtype, _as_dims(element_shape), leading_dims.tolist())


@op(outputs="tensor lengths", shape=_joined_shapes)
def TensorListConcat(
    input_handle: Variant[TensorList], *, element_dtype: DType, element_shape: Dims = None
) -> tuple[Array[element_dtype], Array[int64]]:
    """TensorListConcatV2, with the shape as an attr."""
    return _joined(input_handle, element_dtype, element_shape, ())


@op(shape=same_shape)
def TensorListConcatLists(
    input_a: Array[variant], input_b: Array[variant], *, element_dtype: DType
) -> Array[variant]:
    """Each list of `input_a`, followed by the matching one of `input_b`."""
    dims.merge(input_a.shape, input_b.shape)
    joined = np.empty(input_a.shape, object)
    for position, (a, b) in enumerate(zip(input_a.flat, input_b.flat)):
        require(a.dtype is b.dtype is element_dtype, f"the lists must hold {element_dtype.name}")
        require(a.element_shape == b.element_shape, "the lists' elements must have one shape")
        joined.flat[position] = a.holding(a.items + b.items)
    return joined


@op(outputs="output_handle", shape=scalar_shape)
def TensorListResize(input_handle: Variant[TensorList], size: Scalar[int32]) -> Variant[TensorList]:
    """The list cut short, or made longer with elements that are not set."""
    require(size >= 0, f"a list cannot have {size} elements")
    return input_handle.holding(input_handle.items[:size] + (None,) * (int(size) - len(input_handle.items)))


@op(outputs="length", shape=scalar_shape)
def TensorListLength(input_handle: Variant[TensorList]) -> Array[int32]:
    """The number of elements."""
    return len(input_handle.items)


@op(shape_type=INDICES, outputs="element_shape")
def TensorListElementShape(input_handle: Variant[TensorList], *, shape_type: DType) -> Array[shape_type]:
    """The declared shape of the elements, with -1 for what is unknown."""
    shape = input_handle.element_shape
    return -1 if shape is None else [-1 if size is None else size for size in shape]


not_differentiable(
    TensorListLength,
    TensorListElementShape,
    TensorListConcatLists,
    TensorListPushBackBatch,
    TensorListReserve,
    EmptyTensorList,
)


# The gradient of a list is a list of the same length.


def _declared_shape(handle: Tensor) -> Tensor:
    return TensorListElementShape(handle, dtypes.int32)


def _row_shape(tensor: Tensor) -> Tensor:
    return shaping.shape(tensor)[1:]


def _blank_like(op: Operation) -> Tensor:
    source = op.inputs[0]
    return TensorListReserve(_declared_shape(source), TensorListLength(source), op.attrs["element_dtype"])


@TensorListPushBack.gradient
def _push_gradient(op: Operation, grad: Tensor) -> Any:
    return TensorListPopBack(grad, shaping.shape(op.inputs[1]), op.attrs["element_dtype"])


@TensorListPopBack.gradient
def _pop_gradient(op: Operation, rest_grad: Tensor, last_grad: Tensor) -> Any:
    return TensorListPushBack(rest_grad, last_grad), None


@TensorListGetItem.gradient
def _get_gradient(op: Operation, grad: Tensor) -> Any:
    return TensorListSetItem(_blank_like(op), op.inputs[1], grad), None, None


@TensorListSetItem.gradient
def _set_gradient(op: Operation, grad: Tensor) -> Any:
    source, index, item = op.inputs
    rest = TensorListResize(
        TensorListSetItem(grad, index, filling.zeros_like(item)), TensorListLength(source)
    )
    return rest, None, TensorListGetItem(grad, index, shaping.shape(item), item.dtype)


@TensorListStack.gradient
def _stack_gradient(op: Operation, grad: Tensor) -> Any:
    return TensorListFromTensor(grad, _row_shape(grad)), None


@TensorListFromTensor.gradient
def _from_tensor_gradient(op: Operation, grad: Tensor) -> Any:
    return TensorListStack(grad, _row_shape(op.inputs[0]), op.attrs["element_dtype"]), None


@TensorListGather.gradient
def _gather_gradient(op: Operation, grad: Tensor) -> Any:
    return TensorListScatterIntoExistingList(_blank_like(op), grad, op.inputs[1]), None, None


@TensorListScatter.gradient
@TensorListScatterV2.gradient
def _scatter_gradient(op: Operation, grad: Tensor) -> Any:
    tensor, indices, *rest = op.inputs
    return [TensorListGather(grad, indices, _row_shape(tensor), tensor.dtype), None] + [None] * len(rest)


@TensorListScatterIntoExistingList.gradient
def _scatter_into_gradient(op: Operation, grad: Tensor) -> Any:
    source, tensor, indices = op.inputs
    rest = TensorListScatterIntoExistingList(grad, filling.zeros_like(tensor), indices)
    rows = TensorListGather(grad, indices, _row_shape(tensor), tensor.dtype)
    return TensorListResize(rest, TensorListLength(source)), rows, None


@TensorListConcat.gradient
@TensorListConcatV2.gradient
def _concat_gradient(op: Operation, grad: Tensor, lengths_grad: None) -> Any:
    return [TensorListSplit(grad, _declared_shape(op.inputs[0]), op.outputs[1])] + [None] * len(op.inputs[1:])


@TensorListSplit.gradient
def _split_gradient(op: Operation, grad: Tensor) -> Any:
    tensor, _, lengths = op.inputs
    shape = joining.concat([[-1], _row_shape(tensor)], 0)
    return TensorListConcatV2(grad, shape, lengths, tensor.dtype)[0], None, None


@TensorListResize.gradient
def _resize_gradient(op: Operation, grad: Tensor) -> Any:
    return TensorListResize(grad, TensorListLength(op.inputs[0])), None
