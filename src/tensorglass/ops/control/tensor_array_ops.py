"""The ops behind TensorArray: a list of tensors, each written once, that lasts for one run.

They all pass on a `flow`, a number that means nothing: the edges that carry it put reads after writes, and
give gradients a path. The gradient of a read is a write to a second array, in which writes add up.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorglass.graph import defaults, dims, errors
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.errors import require
from tensorglass.graph.notation import Array, Resource, Scalar, T, dtype, float32, int32, int64
from tensorglass.graph.operation import Operation
from tensorglass.graph.registry import not_differentiable, op, scalar_shape
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.control import tensor_array

_CLEARED: Any = object()  # in place of an element that has been read


@dataclasses.dataclass
class Elements:
    """The contents of one TensorArray."""

    dtype: DType
    values: list[Any]  # None where nothing was written
    element_shape: Dims = None
    can_grow: bool = False
    clear_after_read: bool = False
    identical_shapes: bool = False
    adds_writes: bool = False
    closed: bool = False
    shapes: dict[int, Dims] = dataclasses.field(default_factory=dict)  # of elements, even cleared ones
    were_read: set[int] = dataclasses.field(default_factory=set)
    gradients: dict[str, Elements] = dataclasses.field(default_factory=dict)

    def check(self, storage: np.dtype | None = None) -> None:
        require(not self.closed, "the TensorArray has been closed")
        if storage is not None and storage != self.dtype.numpy:
            raise ValueError(f"the TensorArray holds {self.dtype.name}, not {storage}")

    def write(self, index: int, value: np.ndarray) -> None:
        if self.can_grow:
            self.values += [None] * (index + 1 - len(self.values))
        self._check_index(index)
        if value.shape != self.element_shape:
            merged = dims.merge(self.element_shape, value.shape)
            self.element_shape = merged if self.identical_shapes else self.element_shape
        if index in self.were_read:
            raise ValueError(f"element {index} cannot be written, because it has been read")
        if (earlier := self.values[index]) is not None:
            require(self.adds_writes, f"element {index} has been written already")
            dims.merge(earlier.shape, value.shape)
            value = (earlier + value)[...]
        self.values[index], self.shapes[index] = value, value.shape

    def read(self, index: int) -> np.ndarray:
        """An element that was never written is zero, if its shape is known."""
        self._check_index(index)
        value = self.values[index]
        if value is _CLEARED:
            raise ValueError(
                f"element {index} has been read once; to read it again, set clear_after_read=False"
            )
        if value is None:
            shape = self.shapes.get(index, self.element_shape)
            require(dims.is_known(shape), f"element {index} was never written, and its shape is not known")
            value = zeros(shape, self.dtype)
        self.were_read.add(index)
        if self.clear_after_read:
            self.values[index] = _CLEARED
        return value

    def _check_index(self, index: int) -> None:
        if not 0 <= index < len(self.values):
            raise ValueError(f"index {index} is outside a TensorArray of size {len(self.values)}")

    def gradient(self, source: str, leading: tuple[int, ...] = ()) -> Elements:
        """The array in which one call of `tf.gradients`, named `source`, sums these elements' gradients."""
        self.check()
        self.can_grow = False
        if source not in self.gradients:
            self.gradients[source] = Elements(
                self.dtype,
                [None] * len(self.values),
                dims.concatenate(leading, self.element_shape),
                clear_after_read=True,
                adds_writes=True,
                shapes={index: dims.concatenate(leading, shape) for index, shape in self.shapes.items()},
            )
        return self.gradients[source]


def zeros(shape: Any, dtype: DType) -> np.ndarray:
    return np.full(shape, b"" if dtype.numpy.hasobject else 0, dtype.numpy)


def _stack_of_none(element_shape: Dims, dtype: DType) -> np.ndarray:
    if not dims.is_known(element_shape):
        raise errors.UnimplementedError.because(
            "an empty TensorArray can be joined only if element_shape is known"
        )
    return zeros(dims.concatenate((0,), element_shape), dtype)


@op(outputs="handle flow", stateful=True)
def TensorArrayV3(
    size: Scalar[int32],
    *,
    dtype: DType,
    element_shape: Dims = None,
    dynamic_size: bool = False,
    clear_after_read: bool = True,
    identical_element_shapes: bool = False,
    tensor_array_name: str = "",
) -> tuple[Resource[Elements], Array[float32]]:
    """A new array, with nothing written."""
    require(size >= 0, f"a TensorArray cannot have size {size}")
    values = [None] * int(size)
    return Elements(dtype, values, element_shape, dynamic_size, clear_after_read, identical_element_shapes), 0


@TensorArrayV3.shape_rule
def _new_array_shapes(
    size: Tensor, *, dtype: DType, element_shape: Dims, identical_element_shapes: bool, op: Operation
) -> tuple[Dims, Dims]:
    dims.with_rank(size.dims, 0)
    if identical_element_shapes or dims.is_known(element_shape):
        op.outputs[0].handle_data = [(element_shape, dtype)]
    return (2,), ()


def _element_shape(handle: Tensor, *others: Tensor) -> Dims:
    return handle.handle_data[0][0] if handle.handle_data else None


@op(outputs="value", shape=_element_shape, stateful=True)
def TensorArrayReadV3(
    handle: Resource[Elements], index: Scalar[int32], flow_in: Array[float32], *, dtype: DType
) -> Array[dtype]:
    """One element."""
    handle.check(dtype.numpy)
    return handle.read(int(index))


@op(outputs="flow_out", stateful=True)
def TensorArrayWriteV3(
    handle: Resource[Elements], index: Scalar[int32], value: Array[T], flow_in: Array[float32]
) -> Array[float32]:
    """Sets one element."""
    handle.check(value.dtype)
    handle.write(int(index), value)
    return flow_in


@TensorArrayWriteV3.shape_rule
def _write_shape(handle: Tensor, index: Tensor, value: Tensor, flow_in: Tensor) -> Dims:
    dims.merge(_element_shape(handle), value.dims)
    return dims.with_rank(index.dims, 0)


@op(outputs="value", stateful=True)
def TensorArrayGatherV3(
    handle: Resource[Elements],
    indices: Array[int32],
    flow_in: Array[float32],
    *,
    dtype: DType,
    element_shape: Dims = None,
) -> Array[dtype]:
    """Some elements, stacked."""
    handle.check(dtype.numpy)
    dims.with_rank(indices.shape, 1)
    handle.element_shape = dims.merge(handle.element_shape, element_shape)
    values = [handle.read(index) for index in indices.tolist()]
    return np.stack(values) if values else _stack_of_none(element_shape, dtype)


@TensorArrayGatherV3.shape_rule
def _gathered_shape(handle: Tensor, indices: Tensor, flow_in: Tensor, *, element_shape: Dims) -> Dims:
    element_shape = dims.merge(_element_shape(handle), element_shape)
    return dims.concatenate(dims.with_rank(indices.dims, 1), element_shape)


@op(outputs="flow_out", shape=scalar_shape, stateful=True)
def TensorArrayScatterV3(
    handle: Resource[Elements], indices: Array[int32], value: Array[T], flow_in: Array[float32]
) -> Array[float32]:
    """Sets some elements to the rows of `value`."""
    handle.check(value.dtype)
    require(value.ndim > 0 and indices.shape == value.shape[:1], "there must be one index for each row")
    for row, index in enumerate(indices.tolist()):
        handle.write(index, value[row, ...])
    return flow_in


@op(outputs="value lengths", stateful=True)
def TensorArrayConcatV3(
    handle: Resource[Elements], flow_in: Array[float32], *, dtype: DType, element_shape_except0: Dims = None
) -> tuple[Array[dtype], Array[int64]]:
    """All elements, joined along their first axis, and the length of each."""
    handle.check(dtype.numpy)
    values = [handle.read(index) for index in range(len(handle.values))]
    joined = np.concatenate(values) if values else _stack_of_none(element_shape_except0, dtype)
    dims.merge(joined.shape[1:], element_shape_except0)
    return joined, [len(value) for value in values]


@TensorArrayConcatV3.shape_rule
def _concatenated_shapes(handle: Tensor, flow_in: Tensor) -> tuple[Dims, Dims]:
    return None, (None,)


@op(outputs="flow_out", shape=scalar_shape, stateful=True)
def TensorArraySplitV3(
    handle: Resource[Elements], value: Array[T], lengths: Array[int64], flow_in: Array[float32]
) -> Array[float32]:
    """Sets all elements, to runs of the rows of `value`."""
    handle.check(value.dtype)
    pieces = split_rows(value, lengths)
    size = max(len(handle.values), len(pieces) if handle.can_grow else 0)
    require(size == len(pieces), f"there are {len(pieces)} lengths for a TensorArray of size {size}")
    for index, piece in enumerate(pieces):
        handle.write(index, piece)
    return flow_in


def split_rows(value: np.ndarray, lengths: np.ndarray) -> Sequence[np.ndarray]:
    require(lengths.ndim == 1 and (lengths >= 0).all(), "lengths must be a vector, with no negative entry")
    require(value.shape[:1] == (lengths.sum(),), "the lengths must add up to the number of rows")
    return np.split(value, np.cumsum(lengths))[:-1]


@op(outputs="size", shape=scalar_shape, stateful=True)
def TensorArraySizeV3(handle: Resource[Elements], flow_in: Array[float32]) -> Array[int32]:
    """The number of elements, written or not."""
    handle.check()
    return len(handle.values)


@op(stateful=True)
def TensorArrayCloseV3(handle: Resource[Elements]) -> None:
    """Drops the contents."""
    handle.values, handle.closed = [], True


def _gradient_array_shapes(
    handle: Tensor, flow_in: Tensor, *leading: Tensor, op: Operation
) -> tuple[Dims, Dims]:
    op.outputs[0].handle_data = None if leading else handle.handle_data
    return (2,), ()


@op(outputs="grad_handle flow_out", shape=_gradient_array_shapes, stateful=True)
def TensorArrayGradV3(
    handle: Resource[Elements], flow_in: Array[float32], *, source: str
) -> tuple[Resource[Elements], Array[float32]]:
    """The array of an array's gradients."""
    return handle.gradient(source), flow_in


@op(outputs="grad_handle flow_out", shape=_gradient_array_shapes, stateful=True)
def TensorArrayGradWithShape(
    handle: Resource[Elements], flow_in: Array[float32], shape_to_prepend: Array[int32], *, source: str
) -> tuple[Resource[Elements], Array[float32]]:
    """The array of an array's gradients, with leading axes for a batch of them."""
    return handle.gradient(source, tuple(shape_to_prepend.tolist())), flow_in


not_differentiable(
    TensorArrayV3, TensorArraySizeV3, TensorArrayCloseV3, TensorArrayGradV3, TensorArrayGradWithShape
)


def _gradients_of(op: Operation, flow: Tensor, dtype: DType) -> tensor_array.TensorArray:
    """The gradient array of the array that `op` works on. It is named for the scope of `tf.gradients`."""
    source, _, _ = defaults.get_default_graph().get_name_scope().rpartition(f"/{op.name}_grad")
    return tensor_array.TensorArray(dtype, handle=op.inputs[0], flow=flow).grad(source)


@TensorArrayReadV3.gradient
def _read_gradient(op: Operation, grad: Tensor) -> list[Tensor | None]:
    return [None, None, _gradients_of(op, op.inputs[2], op.attrs["dtype"]).write(op.inputs[1], grad).flow]


@TensorArrayWriteV3.gradient
def _write_gradient(op: Operation, flow: Tensor) -> list[Tensor | None]:
    return [None, None, _gradients_of(op, flow, op.attrs["T"]).read(op.inputs[1]), flow]


@TensorArrayGatherV3.gradient
def _gather_gradient(op: Operation, grad: Tensor) -> list[Tensor | None]:
    return [None, None, _gradients_of(op, op.inputs[2], op.attrs["dtype"]).scatter(op.inputs[1], grad).flow]


@TensorArrayScatterV3.gradient
def _scatter_gradient(op: Operation, flow: Tensor) -> list[Tensor | None]:
    return [None, None, _gradients_of(op, flow, op.attrs["T"]).gather(op.inputs[1]), flow]


@TensorArrayConcatV3.gradient
def _concat_gradient(op: Operation, grad: Tensor, lengths_grad: None) -> list[Tensor | None]:
    return [None, _gradients_of(op, op.inputs[1], op.attrs["dtype"]).split(grad, op.outputs[1]).flow]


@TensorArraySplitV3.gradient
def _split_gradient(op: Operation, flow: Tensor) -> list[Tensor | None]:
    return [None, _gradients_of(op, flow, op.attrs["T"]).concat(), None, flow]
