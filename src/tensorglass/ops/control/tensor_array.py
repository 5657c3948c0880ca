"""TensorArray: a list of tensors that a loop can fill and that gradients pass through."""

from __future__ import annotations

import copy
import dataclasses
from typing import Any

from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.dims import Dims
from tensorglass.graph.errors import InvalidArgumentError, OutOfRangeError
from tensorglass.graph.operation import Operation
from tensorglass.graph.shapes import TensorShape, as_dims
from tensorglass.graph.static_values import constant_value
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import core
from tensorglass.ops.array import filling, joining, shaping
from tensorglass.ops.control import tensor_array_ops as ops
from tensorglass.ops.math import casts


@dataclasses.dataclass
class _ElementShape:
    """What is known of the elements' shape. All states of one array share it."""

    dims: Dims
    is_inferred: bool

    def learn(self, shape: Dims) -> None:
        if self.is_inferred:
            self.dims = dims.merge(self.dims, shape)

    def learn_from_rows(self, value: Tensor) -> None:
        self.learn(value.dims and value.dims[1:])


class TensorArray:
    """Each element is written once. A write returns the array's next state, which later ops must use.

    With `infer_shape`, all elements have one shape. By default, each can be read only once.
    """

    def __new__(cls, *args: Any, **kwargs: Any) -> TensorArray:
        return super().__new__(EagerTensorArray if defaults.executing_eagerly() else cls)

    def __init__(
        self,
        dtype: Any,
        size: TensorLike = None,
        dynamic_size: bool | None = None,
        clear_after_read: bool | None = None,
        tensor_array_name: str | None = None,
        handle: Any = None,
        flow: Any = None,
        infer_shape: bool = True,
        element_shape: Any = None,
        colocate_with_first_write_call: bool = True,
        name: str | None = None,
    ) -> None:
        if (handle is None) == (size is None):
            raise ValueError("a TensorArray needs either a size or a handle")
        if handle is not None and flow is None:
            raise ValueError("a TensorArray that is given a handle needs its flow too")
        self.dtype = dtypes.as_dtype(dtype).base_dtype
        self.dynamic_size = bool(dynamic_size)
        self._clear_after_read = clear_after_read is None or clear_after_read
        self._shape = _ElementShape(as_dims(element_shape), infer_shape)
        self.handle, self.flow = handle, flow
        with defaults.name_scope(name, "TensorArray", [handle, size, flow]) as scope:
            if handle is None:
                self._create(size, tensor_array_name, scope)

    def _create(self, size: TensorLike, array_name: str | None, scope: str) -> None:
        options = self.dynamic_size, self._clear_after_read, self._shape.is_inferred, array_name
        self.handle, self.flow = ops.TensorArrayV3(size, self.dtype, self._shape.dims, *options, name=scope)

    @property
    def element_shape(self) -> TensorShape:
        return TensorShape(self._shape.dims)

    def with_flow(self, flow: Tensor) -> TensorArray:
        """The same array, at the moment that `flow` stands for."""
        later = copy.copy(self)
        later.flow = flow
        return later

    def identity(self) -> TensorArray:
        """The same array, after the open control dependencies."""
        return self.with_flow(core.identity(self.flow))

    def grad(self, source: str, flow: Tensor | None = None, name: str | None = None) -> TensorArray:
        """The array in which the gradients of the elements add up; there is one for each `source`."""
        flow = self.flow if flow is None else flow
        with defaults.name_scope(name, "TensorArrayGrad", [self.handle]):
            handle, _ = ops.TensorArrayGradV3(self.handle, flow, source, name)
            with defaults.control_dependencies([handle]):
                gradients = self.with_flow(core.identity(flow, "gradient_flow"))
        gradients.handle = handle
        return gradients

    def _as_element(self, value: TensorLike) -> Tensor:
        return convert_to_tensor(value, name="value", preferred_dtype=self.dtype)

    def read(self, index: TensorLike, name: str | None = None) -> Tensor:
        value = ops.TensorArrayReadV3(self.handle, index, self.flow, self.dtype, name)
        value.set_shape(self._shape.dims)
        return value

    def write(self, index: TensorLike, value: TensorLike, name: str | None = None) -> TensorArray:
        with defaults.name_scope(name, "TensorArrayWrite", [self.handle, index, value]):
            value = self._as_element(value)
            self._shape.learn(value.dims)
            return self.with_flow(ops.TensorArrayWriteV3(self.handle, index, value, self.flow, name))

    def gather(self, indices: TensorLike, name: str | None = None) -> Tensor:
        """The elements at `indices`, stacked."""
        value = ops.TensorArrayGatherV3(self.handle, indices, self.flow, self.dtype, self._shape.dims, name)
        if not self.handle.handle_data or self.handle.handle_data[0][0] is None:
            value.dims = dims.concatenate((None,), self._shape.dims)  # 1.15 does not count the indices then
        return value

    def scatter(self, indices: TensorLike, value: TensorLike, name: str | None = None) -> TensorArray:
        """Write the rows of `value` at `indices`."""
        with defaults.name_scope(name, "TensorArrayScatter", [self.handle, value, indices]):
            value = self._as_element(value)
            self._shape.learn_from_rows(value)
            return self.with_flow(ops.TensorArrayScatterV3(self.handle, indices, value, self.flow, name))

    def stack(self, name: str | None = None) -> Tensor:
        """All elements, stacked."""
        with defaults.name_scope(name, "TensorArrayStack", [self.handle]):
            return self.gather(filling.range(0, self.size()), name)

    def unstack(self, value: TensorLike, name: str | None = None) -> TensorArray:
        """Write the rows of `value`, from index 0."""
        with defaults.name_scope(name, "TensorArrayUnstack", [self.handle, value]):
            return self.scatter(filling.range(0, shaping.shape(value)[0]), value, name)

    def concat(self, name: str | None = None) -> Tensor:
        """All elements, joined along their first axis."""
        row = self._shape.dims and self._shape.dims[1:]
        value, _ = ops.TensorArrayConcatV3(self.handle, self.flow, self.dtype, row, name)
        value.set_shape(dims.concatenate((None,), row))
        return value

    def split(self, value: TensorLike, lengths: TensorLike, name: str | None = None) -> TensorArray:
        """Cut `value` along its first axis into elements of these lengths."""
        with defaults.name_scope(name, "TensorArraySplit", [self.handle, value, lengths]):
            value = convert_to_tensor(value, self.dtype, "value")
            lengths = casts.cast(lengths, dtypes.int64)
            known = constant_value(lengths)
            if value.dims and known is not None and len(set(known.flat)) == 1:
                self._shape.learn((int(known.flat[0]), *value.dims[1:]))
            return self.with_flow(ops.TensorArraySplitV3(self.handle, value, lengths, self.flow, name))

    def size(self, name: str | None = None) -> Tensor:
        return ops.TensorArraySizeV3(self.handle, self.flow, name)

    def close(self, name: str | None = None) -> Operation | None:
        return ops.TensorArrayCloseV3(self.handle, name)


class EagerTensorArray(TensorArray):
    """In eager execution the elements are kept in a Python list, so a gradient tape sees them directly."""

    def _create(self, size: TensorLike, array_name: str | None, scope: str) -> None:
        self.flow = constant(0)
        self._elements: list[Tensor | None] = [None] * int(size)
        self._cleared: set[int] = set()

    def identity(self) -> TensorArray:
        return self

    def grad(self, source: str, flow: Tensor | None = None, name: str | None = None) -> TensorArray:
        raise NotImplementedError("in eager execution, a TensorArray is differentiated with tf.GradientTape")

    def _checked(self, index: TensorLike) -> int:
        if not 0 <= int(index) < len(self._elements):
            raise OutOfRangeError.because(f"index {int(index)} is outside an array of {len(self._elements)}")
        return int(index)

    def _element(self, index: TensorLike) -> Tensor:
        element = self._elements[self._checked(index)]
        return filling.zeros(self.element_shape, self.dtype) if element is None else element

    def read(self, index: TensorLike, name: str | None = None) -> Tensor:
        if int(index) in self._cleared:
            raise InvalidArgumentError.because(f"element {int(index)} has been read once, which cleared it")
        if self._clear_after_read:
            self._cleared.add(self._checked(index))
        return self._element(index)

    def write(self, index: TensorLike, value: TensorLike, name: str | None = None) -> TensorArray:
        value = self._as_element(value)
        if value.dtype is not self.dtype:
            raise InvalidArgumentError.because(
                f"the TensorArray holds {self.dtype.name}, not {value.dtype.name}"
            )
        if self.dynamic_size:
            self._elements += [None] * (int(index) + 1 - len(self._elements))
        self._shape.learn(value.dims)
        self._elements[self._checked(index)] = value
        return self

    def gather(self, indices: TensorLike, name: str | None = None) -> Tensor:
        if not len(indices):
            return filling.zeros([0, *(self._shape.dims or ())], self.dtype)
        return joining.stack([self._element(index) for index in indices])

    def scatter(self, indices: TensorLike, value: TensorLike, name: str | None = None) -> TensorArray:
        for index, row in zip(indices, joining.unstack(self._as_element(value)), strict=True):
            self.write(index, row)
        return self

    def concat(self, name: str | None = None) -> Tensor:
        return joining.concat([self._element(index) for index in range(len(self._elements))], 0)

    def split(self, value: TensorLike, lengths: TensorLike, name: str | None = None) -> TensorArray:
        for index, piece in enumerate(joining.split(self._as_element(value), lengths)):
            self.write(index, piece)
        return self

    def size(self, name: str | None = None) -> Tensor:
        return constant(len(self._elements))

    def close(self, name: str | None = None) -> None:
        self._elements.clear()
