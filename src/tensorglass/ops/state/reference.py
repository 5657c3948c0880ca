"""Reference variables, the default kind: readers share the variable's array and see it change."""

from __future__ import annotations

from typing import Any

from tensorglass.graph import defaults, dims
from tensorglass.graph.conversion import convert
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.shapes import as_dims
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import core
from tensorglass.ops.array import gathering
from tensorglass.ops.state import assignment, initial_values, storage
from tensorglass.ops.state.variables import Variable


class RefVariable(Variable):
    """Three nodes: `name` is the storage, `name/Assign` initializes it, and `name/read` reads it."""

    def _build(self, scope: str, initial: Any, dtype: DType | None, shape: Any, validate_shape: bool) -> None:
        if defaults.executing_eagerly():
            raise RuntimeError("reference variables cannot be used in eager execution")

        def allocate(value: Tensor) -> None:
            declared = as_dims(shape) if shape is not None else value.dims if validate_shape else None
            self._initial_value = value
            self._adopt(storage.VariableV2(declared, value.dtype.base_dtype, name=scope))

        if callable(initial):
            with initial_values.beside(scope):
                allocate(initial_values.under_initializer(initial, dtype))
        else:
            allocate(convert(initial, dtype, "initial_value"))
        value = self._initial_value
        initial_values.check_outside_control_flow(value, scope)
        if validate_shape and not dims.is_known(value.dims):
            raise ValueError(f"the initial value must have a known shape, or validate_shape=False: {value}")
        value = initial_values.guarded(value, scope)
        self._initializer_op = assignment.Assign(self._storage, value, validate_shape).op
        cache = self._caching_device
        with defaults.colocate_with(self.op) if cache is None else defaults.device(cache):
            self._snapshot = core.identity(self._storage, "read")

    def _adopt(self, storage: Tensor) -> None:
        self._storage = self._variable = storage
        self.name, self.dtype = storage.name, storage.dtype

    @property
    def dims(self) -> Dims:  # type: ignore[override]
        return self._storage.dims

    def set_shape(self, shape: Any) -> None:
        self._storage.set_shape(shape)
        self._snapshot.set_shape(shape)

    def _ref(self) -> Tensor:
        return self._storage

    _as_graph_element = _ref

    def _as_tensor(self, dtype: DType | None, name: str | None, as_ref: bool) -> Tensor:
        return self._storage if as_ref else self._snapshot

    def value(self) -> Tensor:
        return self._snapshot

    def read_value(self) -> Tensor:
        return core.identity(self._storage, "read")

    def is_initialized(self, name: str | None = None) -> Tensor:
        return storage.IsVariableInitialized(self._storage, name)

    def sparse_read(self, indices: TensorLike, name: str | None = None) -> Tensor:
        return gathering.gather(self._snapshot, indices, name=name)

    def gather_nd(self, indices: TensorLike, name: str | None = None) -> Tensor:
        return gathering.gather_nd(self._snapshot, indices, name=name)

    def assign(
        self, value: TensorLike, use_locking: Any = False, name: Any = None, read_value: bool = True
    ) -> Any:
        result = assignment.Assign(self._storage, value, True, use_locking, name)
        return result if read_value else result.op

    def assign_add(
        self, delta: TensorLike, use_locking: Any = False, name: Any = None, read_value: bool = True
    ) -> Any:
        result = assignment.AssignAdd(self._storage, delta, use_locking, name)
        return result if read_value else result.op

    def assign_sub(
        self, delta: TensorLike, use_locking: Any = False, name: Any = None, read_value: bool = True
    ) -> Any:
        result = assignment.AssignSub(self._storage, delta, use_locking, name)
        return result if read_value else result.op

    def _strided_slice_assign(
        self, begin: Any, end: Any, strides: Any, value: TensorLike, **options: Any
    ) -> Tensor:
        return assignment.StridedSliceAssign(self._storage, begin, end, strides, value, **options)
