"""Variable scopes: `with` blocks that prefix the names of variables and set defaults for `get_variable`."""

from __future__ import annotations

import contextlib
import copy
import functools
import inspect
import itertools
import threading
from collections.abc import Callable, Iterator
from typing import Any

from tensorglass.api.variables import store
from tensorglass.graph import defaults, dtypes
from tensorglass.graph.keys import GraphKeys
from tensorglass.ops.state.variables import SCOPE_STORE, VariableAggregation, VariableSynchronization

AUTO_REUSE = store.AUTO_REUSE


class VariableScope:
    """A name prefix, whether variables under it are shared or new, and defaults for making them."""

    def __init__(
        self,
        reuse: Any,
        name: str = "",
        initializer: Any = None,
        regularizer: Any = None,
        caching_device: Any = None,
        partitioner: Any = None,
        custom_getter: Any = None,
        name_scope: str = "",
        dtype: Any = dtypes.float32,
        use_resource: bool | None = None,
        constraint: Any = None,
    ) -> None:
        self._reuse, self._name, self.original_name_scope = reuse, name, name_scope
        self.initializer, self.regularizer, self.constraint = initializer, regularizer, constraint
        self.caching_device, self.partitioner, self.custom_getter = caching_device, partitioner, custom_getter
        self.dtype, self.use_resource = dtype, use_resource

    # Programs set `_reuse` and `_name` directly, so those are where the values are kept.

    @property
    def reuse(self) -> Any:
        return self._reuse

    @property
    def name(self) -> str:
        return self._name

    def reuse_variables(self) -> None:
        self._reuse = True

    def set_initializer(self, initializer: Any) -> None:
        self.initializer = initializer

    def set_regularizer(self, regularizer: Any) -> None:
        self.regularizer = regularizer

    def set_caching_device(self, caching_device: Any) -> None:
        self.caching_device = caching_device

    def set_partitioner(self, partitioner: Any) -> None:
        self.partitioner = partitioner

    def set_custom_getter(self, custom_getter: Any) -> None:
        self.custom_getter = custom_getter

    def set_dtype(self, dtype: Any) -> None:
        self.dtype = dtype

    def set_use_resource(self, use_resource: Any) -> None:
        self.use_resource = use_resource

    def get_collection(self, name: str) -> list[Any]:
        """The items of a collection that are under this scope."""
        return defaults.get_collection(name, self.name + "/" if self.name else "")

    def trainable_variables(self) -> list[Any]:
        return self.get_collection(GraphKeys.TRAINABLE_VARIABLES)

    def global_variables(self) -> list[Any]:
        return self.get_collection(GraphKeys.GLOBAL_VARIABLES)

    def local_variables(self) -> list[Any]:
        return self.get_collection(GraphKeys.LOCAL_VARIABLES)

    def full_name(self, name: str) -> str:
        return f"{self.name}/{name}" if self.name else name

    def get_variable(self, var_store: store.VariableStore, name: str, **options: Any) -> Any:
        """Ask the store for a variable, with this scope's defaults for whatever is not stated."""
        given = options.get("initializer")
        if given is not None and not callable(given):
            with defaults.name_scope(None):
                store.check_initial_dtype(given, options.get("dtype"))
        for key in (*_DEFAULTS, "custom_getter", "reuse"):
            if options.get(key) is None:
                options[key] = getattr(self, key)
        with defaults.name_scope(None):  # a variable's name owes nothing to name scopes
            return var_store.get_variable(self.full_name(name), **options)


_DEFAULTS = (
    "initializer",
    "regularizer",
    "caching_device",
    "partitioner",
    "dtype",
    "use_resource",
    "constraint",
)


class _ScopeStore(threading.local):
    """One thread's place among one graph's scopes."""

    def __init__(self) -> None:
        self.current_scope = VariableScope(False)
        self.opened: set[str] = set()  # the names that a default name must avoid


def scope_store() -> _ScopeStore:
    stores = defaults.get_collection_ref(SCOPE_STORE)
    if not stores:
        stores.append(_ScopeStore())
    return stores[0]


def get_variable_scope() -> VariableScope:
    """The innermost open variable scope."""
    return scope_store().current_scope


def get_variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool | None = None,
    collections: Any = None,
    caching_device: Any = None,
    partitioner: Any = None,
    validate_shape: bool = True,
    use_resource: bool | None = None,
    custom_getter: Any = None,
    constraint: Any = None,
    synchronization: VariableSynchronization = VariableSynchronization.AUTO,
    aggregation: VariableAggregation = VariableAggregation.NONE,
) -> Any:
    """A new variable under the open scope or, if that scope reuses, the one that already has this name."""
    options = dict(locals())
    return get_variable_scope().get_variable(store.default_store(), **options)


@functools.wraps(get_variable, assigned=())
def get_local_variable(name: str, *args: Any, **kwargs: Any) -> Any:
    """`get_variable` for one that is neither trained nor saved."""
    options = inspect.signature(get_variable).bind(name, *args, **kwargs).arguments
    collections = [*(options.get("collections") or ()), GraphKeys.LOCAL_VARIABLES]
    options.update(trainable=False, collections=collections)
    return get_variable(**options)


def no_regularizer(_: Any) -> None:
    """A regularizer that switches off the scope's own."""


def unique_scope_name(prefix: str) -> str:
    """`prefix`, or the first of `prefix_1`, `prefix_2`... that has not been opened in the current scope."""
    scopes = scope_store()
    candidates = (f"{prefix}_{number}" if number else prefix for number in itertools.count())
    return next(name for name in candidates if scopes.current_scope.full_name(name) not in scopes.opened)


class variable_scope:
    """A `with` block that opens a variable scope, by name or as a scope object from before.

    With no name, `default_name` is made unique. A name scope is opened too, unless `auxiliary_name_scope`
    is False. Options that are left as None, and reuse, are inherited.
    """

    def __init__(
        self,
        name_or_scope: str | VariableScope | None,
        default_name: str | None = None,
        values: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        caching_device: Any = None,
        partitioner: Any = None,
        custom_getter: Any = None,
        reuse: Any = None,
        dtype: Any = None,
        use_resource: bool | None = None,
        constraint: Any = None,
        auxiliary_name_scope: bool = True,
    ) -> None:
        given = locals()
        if name_or_scope is None and default_name is None:
            raise TypeError("variable_scope needs a name, a scope or a default_name")
        if not isinstance(auxiliary_name_scope, bool):
            raise TypeError(f"auxiliary_name_scope must be True or False, not {auxiliary_name_scope!r}")
        self._target, self._default_name, self._values = name_or_scope, default_name, values
        self._overrides = {key: given[key] for key in _DEFAULTS if given[key] is not None}
        self._custom_getter, self._reuse, self._opens_name_scope = custom_getter, reuse, auxiliary_name_scope
        self._blocks: list[contextlib.ExitStack] = []

    def __enter__(self) -> VariableScope:
        target = self._target
        if not isinstance(target, (str, VariableScope, type(None))):
            raise TypeError(f"variable_scope takes a name or a VariableScope, not {target!r}")
        if target is None and self._reuse:
            raise ValueError("a scope with only a default_name is always new, so it cannot reuse")
        with contextlib.ExitStack() as block:
            graph = defaults.graph_of(self._values or ())
            if graph is not defaults.get_default_graph():
                block.enter_context(graph.as_default())
            last = target.name.rpartition("/")[2] if isinstance(target, VariableScope) else target
            last = self._default_name if last is None else last
            if last and self._opens_name_scope:
                block.enter_context(defaults.name_scope(last))
            scope = self._scope(graph.get_name_scope())
            block.enter_context(entered(scope, is_return=isinstance(target, VariableScope)))
            self._blocks.append(block.pop_all())
        return scope

    def __exit__(self, *error: Any) -> None:
        self._blocks.pop().close()

    def _scope(self, name_scope: str) -> VariableScope:
        if isinstance(self._target, VariableScope):
            scope = copy.copy(self._target)
        else:
            name = unique_scope_name(self._default_name or "") if self._target is None else self._target
            scope = copy.copy(get_variable_scope())
            scope._name, scope.original_name_scope = scope.full_name(name), name_scope and name_scope + "/"
        vars(scope).update(self._overrides, _reuse=self._reuse or scope.reuse)
        if self._custom_getter is not None:
            scope.custom_getter = _chained(self._custom_getter, scope.custom_getter)
        return scope


@contextlib.contextmanager
def entered(scope: VariableScope, is_return: bool) -> Iterator[VariableScope]:
    """Make `scope` the current one.

    Default names under it start afresh afterwards, so that the same code finds the same variables when it
    reuses. A return to an earlier scope instead leaves the record of opened names as it found it.
    """
    scopes = scope_store()
    scopes.opened.add(scope.name)
    outer, opened = scopes.current_scope, set(scopes.opened) if is_return else None
    scopes.current_scope = scope
    try:
        yield scope
    finally:
        prefix = scope.name + "/"
        scopes.current_scope = outer
        scopes.opened = opened or {name for name in scopes.opened if not name.startswith(prefix)}


def _chained(inner: Callable[..., Any], outer: Callable[..., Any] | None) -> Callable[..., Any]:
    """An inner scope's custom getter gets its variables through the outer scope's."""
    if outer is None:
        return inner
    return lambda getter, *args, **kwargs: inner(functools.partial(outer, getter), *args, **kwargs)


# Sonnet enters scopes by this name.
_pure_variable_scope = functools.partial(variable_scope, auxiliary_name_scope=False)


def variable_op_scope(
    values: Any,
    name_or_scope: Any,
    default_name: str | None = None,
    initializer: Any = None,
    regularizer: Any = None,
    caching_device: Any = None,
    partitioner: Any = None,
    custom_getter: Any = None,
    reuse: Any = None,
    dtype: Any = None,
    use_resource: bool | None = None,
    constraint: Any = None,
) -> variable_scope:
    """`variable_scope`, with its arguments in the order of early releases."""
    return variable_scope(**locals())
