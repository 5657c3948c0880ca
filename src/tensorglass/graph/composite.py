"""Values that are several tensors: IndexedSlices and SparseTensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.dtypes import DType
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.static_values import constant_value_as_shape
from tensorglass.graph.tensor import Tensor, TensorLike

if TYPE_CHECKING:
    from tensorglass.graph.graph import Graph
    from tensorglass.graph.operation import Operation


class IndexedSlicesValue(NamedTuple):
    """What fetching IndexedSlices gives."""

    values: Any
    indices: Any
    dense_shape: Any


class SparseTensorValue(NamedTuple):
    """What fetching a SparseTensor gives, and what can be fed for one."""

    indices: Any
    values: Any
    dense_shape: Any


class CompositeTensor:
    """Goes by the dtype, op and graph of its `values`. `nest` can take it apart into its components."""

    values: Tensor

    def _components(self) -> list[Tensor]:
        raise NotImplementedError

    def _from_components(self, components: Sequence[Any]) -> Any:
        return type(self)(*components)

    def _value_from(self, arrays: Sequence[Any]) -> Any:
        """What a session returns, given the value of each component."""
        raise NotImplementedError

    @property
    def dtype(self) -> DType:
        return self.values.dtype

    @property
    def op(self) -> Operation:
        return self.values.op

    @property
    def graph(self) -> Graph:
        return self.values.graph

    def consumers(self) -> list[Operation]:
        return list(dict.fromkeys(op for part in self._components() for op in part.consumers()))


class IndexedSlices(CompositeTensor):
    """Some rows of a larger tensor that is otherwise zero: the gradient of a gather. Repeated rows add up."""

    def __init__(self, values: TensorLike, indices: TensorLike, dense_shape: TensorLike = None) -> None:
        self.values = values
        self.indices = indices
        self.dense_shape = dense_shape

    @property
    def name(self) -> str:
        return self.values.name

    @property
    def device(self) -> str:
        return self.values.device

    @property
    def shape(self) -> TensorShape:
        return TensorShape(None) if self.dense_shape is None else constant_value_as_shape(self.dense_shape)

    def _components(self) -> list[Tensor]:
        return [self.values, self.indices] + ([] if self.dense_shape is None else [self.dense_shape])

    def _value_from(self, arrays: Sequence[Any]) -> IndexedSlicesValue:
        return IndexedSlicesValue(*[*arrays, None][:3])

    def __neg__(self) -> IndexedSlices:
        return IndexedSlices(-self.values, self.indices, self.dense_shape)

    def __str__(self) -> str:
        return f"IndexedSlices(indices={self.indices}, values={self.values}, dense_shape={self.dense_shape})"


class SparseTensor(CompositeTensor):
    """A tensor given by the coordinates and values of its non-zero elements."""

    def __init__(self, indices: TensorLike, values: TensorLike, dense_shape: TensorLike) -> None:
        with defaults.name_scope(None, "SparseTensor", [indices, values, dense_shape]):
            self.indices = convert_to_tensor(indices, dtypes.int64, "indices")
            self.values = convert_to_tensor(values, name="values")
            self.dense_shape = convert_to_tensor(dense_shape, dtypes.int64, "dense_shape")
        count, rank = dims.with_rank(self.indices.dims, 2)
        dims.merge(self.values.dims, (count,))
        dims.merge(self.dense_shape.dims, (rank,))

    @classmethod
    def from_value(cls, sparse_tensor_value: SparseTensorValue | SparseTensor) -> SparseTensor:
        return cls(sparse_tensor_value.indices, sparse_tensor_value.values, sparse_tensor_value.dense_shape)

    def get_shape(self) -> TensorShape:
        return constant_value_as_shape(self.dense_shape)

    shape = property(get_shape)

    def eval(self, feed_dict: Any = None, session: Any = None) -> SparseTensorValue:
        return self.op._session(session).run(self, feed_dict)

    def _components(self) -> list[Tensor]:
        return [self.indices, self.values, self.dense_shape]

    def _value_from(self, arrays: Sequence[Any]) -> SparseTensorValue:
        return SparseTensorValue(*arrays)

    def __str__(self) -> str:
        return f"SparseTensor(indices={self.indices}, values={self.values}, dense_shape={self.dense_shape})"


def convert_to_tensor_or_indexed_slices(value: Any, dtype: Any = None, name: str | None = None) -> Any:
    """Like `convert_to_tensor`, but IndexedSlices and sparse tensors stay as they are."""
    if not isinstance(value, CompositeTensor):
        return convert_to_tensor(value, dtype, name)
    if dtype is not None and not dtypes.as_dtype(dtype).is_compatible_with(value.dtype):
        raise ValueError(f"{dtypes.as_dtype(dtype).name} was expected, but {value} has {value.dtype.name}")
    return value


def convert_to_tensor_or_sparse_tensor(value: Any, dtype: Any = None, name: str | None = None) -> Any:
    """Like `convert_to_tensor`, but a sparse tensor or its value gives a SparseTensor."""
    if isinstance(value, SparseTensorValue):
        value = SparseTensor.from_value(value)
    if isinstance(value, SparseTensor):
        return convert_to_tensor_or_indexed_slices(value, dtype)
    return convert_to_tensor(value, dtype, name)
