"""tf.Variable: what reference and resource variables have in common, and how one of them is chosen."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import functools
import inspect
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tensorglass import proto
from tensorglass.graph import conversion, defaults, dtypes
from tensorglass.graph.composite import IndexedSlices
from tensorglass.graph.dims import Dims
from tensorglass.graph.dtypes import DType
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.tensor import Operand, Tensor, TensorLike
from tensorglass.ops.array import slicing
from tensorglass.ops.state import assignment, scatter


class VariableSynchronization(enum.Enum):
    """When the copies of a distributed variable are reconciled."""

    AUTO = 0
    NONE = 1
    ON_WRITE = 2
    ON_READ = 3


class VariableAggregation(enum.Enum):
    """How the copies of a distributed variable are reconciled."""

    NONE = 0
    SUM = 1
    MEAN = 2
    ONLY_FIRST_REPLICA = 3
    ONLY_FIRST_TOWER = 3


@dataclasses.dataclass
class SaveSliceInfo:
    """Where a variable lies within the larger one that a checkpoint stores."""

    full_name: Any = None
    full_shape: Any = None
    var_offset: Any = None
    var_shape: Any = None

    @property
    def spec(self) -> str:
        extents = ":".join(f"{start},{size}" for start, size in zip(self.var_offset, self.var_shape))
        return " ".join([*map(str, self.full_shape), extents])

    def to_proto(self, export_scope: str | None = None) -> Any:
        return proto.SaveSliceInfoDef(**vars(self) | {"full_name": _unscoped(self.full_name, export_scope)})


def _unscoped(name: str, scope: str | None) -> str:
    return name.removeprefix(scope.rstrip("/") + "/") if scope else name


def scoped(name: str, scope: str | None) -> str:
    return f"{scope.rstrip('/')}/{name}" if scope else name


class _Creation(threading.local):
    resources_by_default = False  # on the class, for all threads

    def __init__(self) -> None:
        self.creators: list[Callable[..., Variable]] = []


creation = _Creation()
SCOPE_STORE = ("__varscope",)  # the collection in which a graph keeps its open variable scope


def enable_resource_variables() -> None:
    """Make resource variables the default kind."""
    _Creation.resources_by_default = True


def disable_resource_variables() -> None:
    """Make reference variables the default kind again."""
    _Creation.resources_by_default = False


def resource_variables_enabled() -> bool:
    """Whether resource variables are the default kind."""
    return _Creation.resources_by_default


@contextlib.contextmanager
def variable_creator_scope(variable_creator: Callable[..., Variable]) -> Iterator[None]:
    """Pass each `tf.Variable(...)` in a `with` block through `variable_creator(next_creator, **kwargs)`."""
    with defaults.pushed(creation.creators, variable_creator):
        yield


def _create(use_resource: bool | None = None, **arguments: Any) -> Variable:
    from tensorglass.ops.state import reference, resource  # they subclass Variable

    if arguments["variable_def"] is not None:
        use_resource = use_resource or arguments["variable_def"].is_resource
    elif use_resource is None:
        stores = defaults.get_default_graph().get_collection(SCOPE_STORE)
        use_resource = stores[0].current_scope.use_resource if stores else None
    if use_resource is None:
        use_resource = creation.resources_by_default
    with defaults.init_scope():
        use_resource = use_resource or defaults.executing_eagerly()
    return (resource.ResourceVariable if use_resource else reference.RefVariable)(**arguments)


class _ChoosesKind(type):
    """Makes `tf.Variable(...)` return an instance of one of its two subclasses."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        if cls is not Variable:
            return super().__call__(*args, **kwargs)
        given = _PARAMETERS.bind(None, *args, **kwargs)
        given.apply_defaults()
        del given.arguments["self"]
        create: Callable[..., Variable] = _create
        for creator in creation.creators:
            create = functools.partial(creator, create)
        return create(**given.arguments)


def _on_value(operator: str) -> Any:
    """An operator that reads the variable first, outside the name scope of the op that it builds."""
    return lambda self, *other: getattr(self.value(), operator)(*other)


class Variable(Operand, metaclass=_ChoosesKind):
    """A tensor whose value lasts between runs and can be assigned to."""

    SaveSliceInfo = SaveSliceInfo

    dtype: DType
    dims: Dims
    name: str
    _storage: Tensor  # the reference or the handle
    _snapshot: Tensor  # the read that is built with the variable
    _initializer_op: Any = None
    _initial_value: Any = None
    _save_slice_info: Any = None

    def __init__(
        self,
        initial_value: Any = None,
        trainable: bool | None = None,
        collections: Iterable[str] | None = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        variable_def: Any = None,
        dtype: Any = None,
        expected_shape: Any = None,
        import_scope: str | None = None,
        constraint: Callable[[Any], Tensor] | None = None,
        use_resource: bool | None = None,
        synchronization: VariableSynchronization = VariableSynchronization.AUTO,
        aggregation: VariableAggregation = VariableAggregation.NONE,
        shape: Any = None,
    ) -> None:
        if constraint is not None and not callable(constraint):
            raise ValueError("a variable's constraint must be a function")
        self.constraint = constraint
        self.synchronization = VariableSynchronization(synchronization or 0)
        self.aggregation = VariableAggregation(aggregation or 0)
        self._trainable = (
            synchronization != VariableSynchronization.ON_READ if trainable is None else trainable
        )
        self._caching_device = caching_device
        if (initial_value is None) == (variable_def is None):
            raise ValueError("a variable needs exactly one of initial_value and variable_def")
        if variable_def is not None:
            self._import(variable_def, import_scope)
            return
        if not isinstance(collections, (list, tuple, set, type(None))):
            raise ValueError(f"collections must be a list, a tuple or a set, not {collections!r}")
        keys = [GraphKeys.GLOBAL_VARIABLES] if collections is None else list(collections)
        keys += [GraphKeys.TRAINABLE_VARIABLES] if self._trainable else []
        operands = [] if callable(initial_value) else [initial_value]
        with defaults.init_scope(), defaults.name_scope(name, "Variable", operands) as scope:
            self._build(scope, initial_value, dtype and dtypes.as_dtype(dtype), shape, validate_shape)
            if not defaults.executing_eagerly():
                defaults.add_to_collections(keys, self)
            elif GraphKeys.GLOBAL_STEP in keys:
                defaults.add_to_collection(GraphKeys.GLOBAL_STEP, self)

    # What each kind supplies

    def _build(self, scope: str, initial: Any, dtype: DType | None, shape: Any, validate_shape: bool) -> None:
        raise NotImplementedError

    def _adopt(self, storage: Tensor) -> None:
        """Become the variable that this reference or handle points to."""
        raise NotImplementedError

    def value(self) -> Tensor:
        """What the variable stands for when it is used as a tensor."""
        raise NotImplementedError

    def read_value(self) -> Tensor:
        """A new read, which obeys the control dependencies that are open now."""
        raise NotImplementedError

    def is_initialized(self, name: str | None = None) -> Tensor:
        raise NotImplementedError

    def assign(
        self, value: TensorLike, use_locking: Any = False, name: Any = None, read_value: bool = True
    ) -> Any:
        """Give the variable a new value."""
        raise NotImplementedError

    def _as_tensor(self, dtype: DType | None, name: str | None, as_ref: bool) -> Tensor:
        raise NotImplementedError

    # Facts

    @property
    def trainable(self) -> bool:
        return self._trainable

    @property
    def initializer(self) -> Any:
        return self._initializer_op

    @property
    def initial_value(self) -> Tensor:
        if defaults.executing_eagerly():
            raise RuntimeError("a variable keeps no initial_value in eager execution")
        return self._initial_value

    @property
    def op(self) -> Any:
        return self._storage.op

    @property
    def graph(self) -> Any:
        return self._storage.graph

    @property
    def device(self) -> str:
        return self._storage.device

    @property
    def shape(self) -> TensorShape:
        return TensorShape(self.dims)

    def get_shape(self) -> TensorShape:
        return self.shape

    @property
    def _shared_name(self) -> str:
        return self.name.rpartition(":")[0]

    def _get_save_slice_info(self) -> Any:
        return self._save_slice_info

    def _set_save_slice_info(self, save_slice_info: Any) -> None:
        self._save_slice_info = save_slice_info

    # Reading and writing

    def initialized_value(self) -> Tensor:
        """The value, or the initial value while there is none: safe to use in another initializer."""
        from tensorglass.ops.control import cond  # loops and branches know of variables

        with defaults.init_scope():
            return cond.cond(self.is_initialized(), self.read_value, lambda: self.initial_value)

    def eval(self, session: Any = None) -> Any:
        """The current value, in the default session unless another is given."""
        return self._as_graph_element().eval(session=session)  # type: ignore[attr-defined]

    def load(self, value: Any, session: Any = None) -> None:
        """Set the value without adding an op, by feeding the initializer."""
        if defaults.executing_eagerly():
            self.assign(value)
        else:
            self.initializer.run({self.initializer.inputs[1]: value}, session)

    def count_up_to(self, limit: int) -> Tensor:
        return assignment.count_up_to(self, limit)

    def _scatter(
        self, function: Callable[..., Any], delta: IndexedSlices, use_locking: bool, name: Any
    ) -> Any:
        if not isinstance(delta, IndexedSlices):
            raise TypeError(f"sparse_delta must be IndexedSlices, not {delta!r}")
        return function(self, delta.indices, delta.values, use_locking, name)

    def scatter_update(self, sparse_delta: IndexedSlices, use_locking: bool = False, name: Any = None) -> Any:
        return self._scatter(scatter.scatter_update, sparse_delta, use_locking, name)

    def scatter_add(self, sparse_delta: IndexedSlices, use_locking: bool = False, name: Any = None) -> Any:
        return self._scatter(scatter.scatter_add, sparse_delta, use_locking, name)

    def scatter_sub(self, sparse_delta: IndexedSlices, use_locking: bool = False, name: Any = None) -> Any:
        return self._scatter(scatter.scatter_sub, sparse_delta, use_locking, name)

    def scatter_mul(self, sparse_delta: IndexedSlices, use_locking: bool = False, name: Any = None) -> Any:
        return self._scatter(scatter.scatter_mul, sparse_delta, use_locking, name)

    def scatter_div(self, sparse_delta: IndexedSlices, use_locking: bool = False, name: Any = None) -> Any:
        return self._scatter(scatter.scatter_div, sparse_delta, use_locking, name)

    def scatter_min(self, sparse_delta: IndexedSlices, use_locking: bool = False, name: Any = None) -> Any:
        return self._scatter(scatter.scatter_min, sparse_delta, use_locking, name)

    def scatter_max(self, sparse_delta: IndexedSlices, use_locking: bool = False, name: Any = None) -> Any:
        return self._scatter(scatter.scatter_max, sparse_delta, use_locking, name)

    def scatter_nd_update(self, indices: TensorLike, updates: TensorLike, name: str | None = None) -> Any:
        return scatter.scatter_nd_update(self, indices, updates, True, name)

    def batch_scatter_update(
        self, sparse_delta: IndexedSlices, use_locking: bool = False, name: str | None = None
    ) -> Any:
        return scatter.batch_scatter_update(
            self, sparse_delta.indices, sparse_delta.values, use_locking, name
        )

    def scatter_nd_add(self, indices: TensorLike, updates: TensorLike, name: str | None = None) -> Any:
        return scatter.scatter_nd_add(self, indices, updates, True, name)

    def scatter_nd_sub(self, indices: TensorLike, updates: TensorLike, name: str | None = None) -> Any:
        return scatter.scatter_nd_sub(self, indices, updates, True, name)

    def __getitem__(self, key: Any) -> Tensor:
        """A slice, which also has an `assign` method."""
        return slicing.getitem(self.value(), key, var=self)

    def __iter__(self) -> Iterator[Tensor]:
        raise TypeError("a variable cannot be iterated over; tf.unstack splits it")

    __neg__ = _on_value("__neg__")
    __abs__ = _on_value("__abs__")
    __invert__ = _on_value("__invert__")
    __add__, __radd__ = _on_value("__add__"), _on_value("__radd__")
    __sub__, __rsub__ = _on_value("__sub__"), _on_value("__rsub__")
    __mul__, __rmul__ = _on_value("__mul__"), _on_value("__rmul__")
    __truediv__, __rtruediv__ = _on_value("__truediv__"), _on_value("__rtruediv__")
    __floordiv__, __rfloordiv__ = _on_value("__floordiv__"), _on_value("__rfloordiv__")
    __mod__, __rmod__ = _on_value("__mod__"), _on_value("__rmod__")
    __pow__, __rpow__ = _on_value("__pow__"), _on_value("__rpow__")
    __matmul__, __rmatmul__ = _on_value("__matmul__"), _on_value("__rmatmul__")
    __and__, __rand__ = _on_value("__and__"), _on_value("__rand__")
    __or__, __ror__ = _on_value("__or__"), _on_value("__ror__")
    __xor__, __rxor__ = _on_value("__xor__"), _on_value("__rxor__")
    __lt__, __le__ = _on_value("__lt__"), _on_value("__le__")
    __gt__, __ge__ = _on_value("__gt__"), _on_value("__ge__")

    def __repr__(self) -> str:
        return f"<tf.Variable '{self.name}' shape={self.shape} dtype={self.dtype.name}>"

    # In meta graphs

    def to_proto(self, export_scope: str | None = None) -> Any:
        """The VariableDef that names this variable's nodes, or None if it is outside `export_scope`."""
        if defaults.executing_eagerly():
            raise RuntimeError("a variable has no VariableDef in eager execution")
        if export_scope and not self.name.startswith(export_scope):
            return None
        parts = {
            "variable_name": self._storage,
            "initializer_name": self._initializer_op,
            "snapshot_name": self._snapshot,
            "initial_value_name": self._initial_value,
        }
        return proto.VariableDef(
            **{
                field: _unscoped(part.name, export_scope) for field, part in parts.items() if part is not None
            },
            save_slice_info_def=self._save_slice_info and self._save_slice_info.to_proto(export_scope),
            is_resource=not self.dtype.is_ref,
            trainable=self.trainable,
            synchronization=self.synchronization.value,
            aggregation=self.aggregation.value,
        )

    @staticmethod
    def from_proto(variable_def: Any, import_scope: str | None = None) -> Variable:
        """The variable whose nodes, already in the default graph, a VariableDef names."""
        return Variable(variable_def=variable_def, import_scope=import_scope)

    def _import(self, saved: Any, import_scope: str | None) -> None:
        def find(name: str) -> Any:
            return defaults.get_default_graph().as_graph_element(scoped(name, import_scope)) if name else None

        self._adopt(find(saved.variable_name))
        self._initializer_op = find(saved.initializer_name)
        self._initial_value = find(saved.initial_value_name)
        self._snapshot = find(saved.snapshot_name)
        self._trainable = saved.trainable
        self.synchronization = VariableSynchronization(saved.synchronization)
        self.aggregation = VariableAggregation(saved.aggregation)
        if saved.HasField("save_slice_info_def"):
            info = saved.save_slice_info_def
            extents = list(info.full_shape), list(info.var_offset), list(info.var_shape)
            self._save_slice_info = SaveSliceInfo(scoped(info.full_name, import_scope), *extents)


_PARAMETERS = inspect.signature(Variable.__init__)

conversion.register_tensor_conversion_function(
    Variable, lambda variable, dtype=None, name=None, as_ref=False: variable._as_tensor(dtype, name, as_ref)
)


def is_variable_initialized(variable: Variable) -> Tensor:
    """Whether a variable has a value yet."""
    return variable.is_initialized()
