"""Resource variables, the only kind in eager execution: each use takes a snapshot through a handle."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from tensorglass.graph import defaults, dims, dtypes
from tensorglass.graph.binding import boxed
from tensorglass.graph.conversion import convert
from tensorglass.graph.dtypes import DType
from tensorglass.graph.eager import EagerTensor
from tensorglass.graph.registry import OpDef
from tensorglass.graph.shapes import as_dims
from tensorglass.graph.state import Cell
from tensorglass.graph.tensor import Tensor, TensorLike
from tensorglass.ops import core
from tensorglass.ops.state import assignment, initial_values, rows, storage
from tensorglass.ops.state.variables import Variable


class ResourceVariable(Variable):
    """A handle, with the ops that read and write through it."""

    _cached_value: Tensor | None = None  # the one read that all uses share, under a caching device

    def _build(self, scope: str, initial: Any, dtype: DType | None, shape: Any, validate_shape: bool) -> None:
        if defaults.executing_eagerly():
            self._build_eagerly(scope, convert(initial() if callable(initial) else initial, dtype), shape)
            return
        with initial_values.beside(scope):
            value = self._initial_value = initial_values.under_initializer(initial, dtype)
            declared = value.dims if shape is None else as_dims(shape)
            self._adopt(storage.VarHandleOp(value.dtype.base_dtype, declared, "", scope[:-1], scope))
        initial_values.check_outside_control_flow(value, scope)
        with defaults.name_scope("IsInitialized"):
            self._is_initialized_op = self.is_initialized()
        with defaults.name_scope("Assign") as name, self._on_own_device():
            value = initial_values.guarded(value, scope)
            self._initializer_op = assignment.AssignVariableOp(self.handle, value, name)
        with defaults.name_scope("Read"):
            with self._on_own_device():
                self._snapshot = self._graph_element = self._read()
            if self._caching_device is not None:
                with defaults.colocate_with(None, True), defaults.device(self._caching_device):
                    self._snapshot = self._cached_value = core.identity(self._snapshot)

    def _build_eagerly(self, scope: str, value: Any, shape: Any) -> None:
        """No session holds the storage here: the handle does, so it is freed with the variable."""
        if not isinstance(value, EagerTensor):
            raise ValueError(f"an eager variable cannot start from {value}; pass a function that builds it")
        self.name, self.dtype = f"{scope[:-1]}:0", value.dtype
        self.dims = value.dims if shape is None else as_dims(shape)
        dims.merge(self.dims, value.dims)
        cell = Cell(scope[:-1], self.dims)
        cell.assign(value.value)
        self._storage = EagerTensor(boxed(cell), dtypes.resource)
        self._storage.handle_data = [(self.dims, self.dtype)]
        self._storage.variable = self  # type: ignore[attr-defined]  # for gradient tapes to watch

    def _adopt(self, storage: Tensor) -> None:
        self._storage = storage
        self.name, self.dtype, self.dims = storage.name, storage.op.attrs["dtype"], storage.op.attrs["shape"]

    def _import(self, saved: Any, import_scope: str | None) -> None:
        super()._import(saved, import_scope)
        self._graph_element = self._snapshot
        while self._graph_element.op.type != "ReadVariableOp":
            self._cached_value, self._graph_element = self._snapshot, self._graph_element.op.inputs[0]

    def _on_own_device(self) -> Any:
        scopes = defaults.get_default_graph().scopes
        return scopes.replaced(colocated=(), devices=(*scopes.devices, self.device))

    @property
    def handle(self) -> Tensor:
        return self._storage

    _handle = handle

    @property
    def create(self) -> Any:
        return self._initializer_op

    @property
    def _in_graph_mode(self) -> bool:
        return not isinstance(self._storage, EagerTensor)

    def set_shape(self, shape: Any) -> None:
        self.dims = dims.merge(self.dims, as_dims(shape))

    # Reading

    def _read(self) -> Tensor:
        return storage.ReadVariableOp(self._storage, self.dtype)

    def _as_graph_element(self) -> Tensor:
        return self._graph_element

    def _as_tensor(self, dtype: DType | None, name: str | None, as_ref: bool) -> Tensor:
        return self._storage if as_ref or dtype is dtypes.resource else self.value()

    def value(self) -> Tensor:
        if self._cached_value is not None:
            return self._cached_value
        if not self._in_graph_mode:
            return self._read()
        with self._on_own_device():
            return self._read()

    def read_value(self) -> Tensor:
        with defaults.name_scope("Read"):
            value = self._read()
        return core.identity(value)

    def is_initialized(self, name: str | None = None) -> Tensor:
        return storage.VarIsInitializedOp(self._storage, name)

    def sparse_read(self, indices: TensorLike, name: str | None = None) -> Tensor:
        """Some rows, without a snapshot of the rest."""
        with defaults.name_scope(name or "Gather") as scope:
            value = rows.ResourceGather(self._storage, indices, self.dtype, name=scope)
        return core.identity(value)

    def gather_nd(self, indices: TensorLike, name: str | None = None) -> Tensor:
        with defaults.name_scope(name or "GatherNd") as scope:
            value = rows.ResourceGatherNd(self._storage, indices, self.dtype, name=scope)
        return core.identity(value)

    def numpy(self) -> Any:
        if self._in_graph_mode:
            raise NotImplementedError("numpy() needs eager execution; in a graph, run the variable")
        return EagerTensor(self._storage.value.item().read(), self.dtype).numpy()  # type: ignore[attr-defined]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.numpy(), dtype)

    def __int__(self) -> int:
        return int(self.numpy())

    def __float__(self) -> float:
        return float(self.numpy())

    def __bool__(self) -> bool:
        return True if self._in_graph_mode else bool(self.numpy())

    def __iter__(self) -> Iterator[Tensor]:
        return super().__iter__() if self._in_graph_mode else iter(self.value())

    def __repr__(self) -> str:
        text = super().__repr__()
        return text if self._in_graph_mode else f"{text[:-1]}, numpy={self.numpy()!r}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> ResourceVariable:
        return ResourceVariable(
            self.numpy(), self.trainable, name=self._shared_name, constraint=self.constraint
        )

    # Writing

    def _after(self, write: Any) -> Any:
        """The variable as it is once `write` has run."""
        return self if write is None else _Written(self, write)

    def _write(self, definition: OpDef, value: TensorLike, name: str | None, read_value: bool) -> Any:
        value = convert(value, self.dtype)
        if not dims.compatible(self.dims, value.dims):
            raise ValueError(f"variable {self.name} has shape {self.shape}, but the value has {value.shape}")
        write = definition(self._storage, value, name)
        return self._after(write) if read_value else write

    def assign(
        self, value: TensorLike, use_locking: Any = None, name: Any = None, read_value: bool = True
    ) -> Any:
        return self._write(assignment.AssignVariableOp, value, name, read_value)

    def assign_add(
        self, delta: TensorLike, use_locking: Any = None, name: Any = None, read_value: bool = True
    ) -> Any:
        return self._write(assignment.AssignAddVariableOp, delta, name, read_value)

    def assign_sub(
        self, delta: TensorLike, use_locking: Any = None, name: Any = None, read_value: bool = True
    ) -> Any:
        return self._write(assignment.AssignSubVariableOp, delta, name, read_value)

    def _strided_slice_assign(
        self, begin: Any, end: Any, strides: Any, value: TensorLike, **options: Any
    ) -> Any:
        value = convert(value, self.dtype)
        return self._after(
            assignment.ResourceStridedSliceAssign(self._storage, begin, end, strides, value, **options)
        )

    def __iadd__(self, other: Any) -> Any:  # type: ignore[misc]  # `+` is a class attribute
        raise RuntimeError("`variable += x` is ambiguous: write `variable.assign_add(x)` or `variable + x`")

    __isub__ = __imul__ = __itruediv__ = __ipow__ = __iadd__


class _Written(ResourceVariable):
    """What an assignment returns in a graph: the variable, with every use waiting for the write."""

    def __init__(self, variable: ResourceVariable, write: Any) -> None:
        vars(self).update(vars(variable), name=write.name, _write_op=write, _cached_value=None)
        self._graph_element = self._read()

    @property
    def op(self) -> Any:
        return self._write_op  # type: ignore[attr-defined]

    @property
    def graph(self) -> Any:
        return self.op.graph

    def _read(self) -> Tensor:
        with defaults.control_dependencies([self.op]):
            return super()._read()

    value = read_value = _read

    def _write(self, definition: OpDef, value: TensorLike, name: str | None, read_value: bool) -> Any:
        with defaults.control_dependencies([self.op]):
            return super()._write(definition, value, name, read_value)


def is_resource_variable(var: Any) -> bool:
    return isinstance(var, ResourceVariable)
