"""The record of a graph's variables by full name, which decides between making one and sharing one."""

from __future__ import annotations

import contextlib
import enum
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from tensorglass.api.variables import initializers, partitioned
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.conversion import convert_to_tensor
from tensorglass.graph.dtypes import DType
from tensorglass.graph.keys import GraphKeys
from tensorglass.graph.shapes import TensorShape
from tensorglass.graph.tensor import Tensor
from tensorglass.ops.array import slicing
from tensorglass.ops.state.variables import SaveSliceInfo, Variable, VariableSynchronization

_STORE = ("__variable_store",)  # the collection in which a graph keeps its store


class ReuseMode(enum.Enum):
    AUTO_REUSE = 1  # share the variable if it exists, and make it if not


AUTO_REUSE = ReuseMode.AUTO_REUSE


def takes(function: Callable[..., Any], keyword: str) -> bool:
    """Whether a function can be called with this keyword."""
    parameters = inspect.signature(function).parameters
    return keyword in parameters or any(one.kind is one.VAR_KEYWORD for one in parameters.values())


def check_initial_dtype(value: Any, dtype: Any) -> None:
    if dtype is not None and (found := convert_to_tensor(value).dtype.base_dtype) != dtype:
        raise ValueError(f"the initial value has dtype {found.name}, but {dtype} was asked for")


class VariableStore:
    """Variables by name. In eager execution it keeps none, unless it is told to."""

    def __init__(self, keeps_eager_variables: bool = False) -> None:
        self._vars: dict[str, Variable] = {}
        self._partitioned_vars: dict[str, partitioned.PartitionedVariable] = {}
        self._keeps_eager_variables = keeps_eager_variables

    def get_variable(self, name: str, custom_getter: Any = None, **options: Any) -> Any:
        if options.get("trainable") is None:
            options["trainable"] = options.get("synchronization") != VariableSynchronization.ON_READ
        options["dtype"] = dtypes.as_dtype(options["dtype"]).base_dtype
        if defaults.executing_eagerly():
            options["reuse"] = self._keeps_eager_variables and AUTO_REUSE
        if custom_getter is None:
            return self._get(name, **options)
        if not callable(custom_getter):
            raise ValueError(f"a custom getter must be a function, not {custom_getter!r}")
        if not takes(custom_getter, "constraint"):
            return custom_getter(
                getter=functools.partial(self._get, constraint=options.pop("constraint")),
                name=name,
                **options,
            )
        return custom_getter(getter=self._get, name=name, **options)

    def _get(
        self,
        name: str,
        shape: Any = None,
        dtype: Any = dtypes.float32,
        initializer: Any = None,
        regularizer: Any = None,
        reuse: Any = None,
        trainable: bool | None = None,
        collections: Any = None,
        caching_device: Any = None,
        partitioner: Any = None,
        **options: Any,
    ) -> Any:
        """The getter that a custom getter is handed."""
        shape, dtype = TensorShape(shape), dtypes.as_dtype(dtype)
        options.update(
            regularizer=regularizer,
            trainable=trainable,
            collections=collections,
            caching_device=caching_device,
        )
        is_partitioned = name in self._partitioned_vars
        known = self._partitioned_vars[name] if is_partitioned else self._vars.get(name)
        if known is not None:
            return _shared(known, name, shape, dtype, reuse)
        if reuse is True:
            raise ValueError(
                f"Variable {name} does not exist, so it cannot be reused; only get_variable's can"
            )
        if initializer is None:
            initializer = default_initializer(name, dtype)
        if partitioner is not None and shape.rank != 0:
            return self._create_parts(name, shape, dtype, initializer, partitioner, options)
        return self._create(name, shape, dtype, initializer, None, **options)

    def _create(
        self,
        name: str,
        shape: TensorShape,
        dtype: DType,
        initializer: Any,
        part: Any,
        regularizer: Any,
        **options: Any,
    ) -> Variable:
        if callable(initializer):
            initializer = _bound(initializer, name, shape, dtype, part)
        elif shape.rank is not None:
            raise ValueError(
                f"variable {name} takes its shape from its initial value, so it cannot be given one"
            )
        stated = dtype if isinstance(initializer, functools.partial) else None
        variable = Variable(initializer, name=name, dtype=stated, **options)
        if self._keeps_eager_variables or not defaults.executing_eagerly():
            self._vars[name] = variable
        if regularizer and not defaults.executing_eagerly():
            with (
                defaults.colocate_with(variable),
                defaults.name_scope(name + "/Regularizer/"),
                defaults.init_scope(),
            ):
                loss = regularizer(variable)
            if loss is not None:
                defaults.add_to_collection(GraphKeys.REGULARIZATION_LOSSES, loss)
        return variable

    def _create_parts(
        self,
        name: str,
        shape: TensorShape,
        dtype: DType,
        initializer: Any,
        partitioner: Any,
        options: dict[str, Any],
    ) -> partitioned.PartitionedVariable:
        if isinstance(initializer, Tensor):
            shape, dtype = shape.merge_with(initializer.shape), initializer.dtype.base_dtype
        if not shape.is_fully_defined():
            raise ValueError(f"partitioned variable {name} needs a known shape, not {shape}")
        counts, whole, parts = partitioner(shape=shape, dtype=dtype), shape.as_list(), []
        for index, (offset, size) in enumerate(partitioned.extents(whole, counts)):
            part_name, initial, stated = f"{name}/part_{index}", initializer, TensorShape(size)
            if not callable(initializer):
                with defaults.name_scope(part_name + "/PartitionedInitializer"):
                    initial = slicing.slice(convert_to_tensor(initializer, dtype), offset, size)
                    stated = TensorShape(None)
            part = self._create(
                part_name, stated, dtype, initial, initializers.PartitionInfo(whole, offset), **options
            )
            part._set_save_slice_info(SaveSliceInfo(name, whole, offset, size))
            parts.append(part)
        self._partitioned_vars[name] = partitioned.PartitionedVariable(name, shape, dtype, parts, counts)
        return self._partitioned_vars[name]


def _shared(variable: Any, name: str, shape: TensorShape, dtype: DType, reuse: Any) -> Any:
    if reuse is False:
        first = variable if isinstance(variable, Variable) else next(iter(variable))
        places = "".join(f"\n  {path}:{line}, in {function}" for path, line, function in first.op.origin)
        raise ValueError(
            f"Variable {name} already exists. To share it, open its scope with reuse=True or "
            f"reuse=tf.AUTO_REUSE. It was made at:{places}"
        )
    if not shape.is_compatible_with(variable.shape):
        raise ValueError(f"variable {name} has shape {variable.shape}, so it cannot be shared as {shape}")
    if dtype.base_dtype is not variable.dtype.base_dtype:
        raise ValueError(
            f"variable {name} holds {variable.dtype.name}, so it cannot be shared as {dtype.name}"
        )
    return variable


def default_initializer(name: str, dtype: DType) -> initializers.Initializer:
    if dtype.is_complex:
        raise ValueError(f"variable {name} needs an initializer: there is no default for {dtype.name}")
    return initializers.GlorotUniform() if dtype.is_floating else initializers.Zeros()


def _bound(initializer: Any, name: str, shape: TensorShape, dtype: DType, part: Any) -> Callable[[], Any]:
    """An initializer, or its class, as a function of no arguments."""
    initializer = initializer() if inspect.isclass(initializer) else initializer
    if shape.is_fully_defined():
        extra = {"partition_info": part} if takes(initializer, "partition_info") else {}
        return functools.partial(initializer, shape.as_list(), dtype=dtype, **extra)
    try:
        inspect.signature(initializer).bind()
    except TypeError:
        raise ValueError(f"new variable {name} needs a fully known shape, not {shape}") from None
    return initializer


def default_store() -> VariableStore:
    stores = defaults.get_collection_ref(_STORE)
    if not stores:
        stores.append(VariableStore())
    return stores[-1]


class EagerVariableStore:
    """Keeps the variables that `get_variable` makes in eager execution, so that they are shared."""

    def __init__(self) -> None:
        self._store = VariableStore(keeps_eager_variables=True)

    @contextlib.contextmanager
    def as_default(self) -> Iterator[None]:
        with defaults.pushed(defaults.get_collection_ref(_STORE), self._store):
            yield

    def variables(self) -> list[Variable]:
        return sorted(self._store._vars.values(), key=lambda variable: variable.name)

    def trainable_variables(self) -> list[Variable]:
        return [variable for variable in self.variables() if variable.trainable]

    def non_trainable_variables(self) -> list[Variable]:
        return [variable for variable in self.variables() if not variable.trainable]
