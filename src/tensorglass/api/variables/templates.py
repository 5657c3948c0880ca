"""Templates: functions that make their variables on the first call and share them on later ones."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import Any

from tensorglass.api.variables import collections, scopes, store
from tensorglass.graph import defaults
from tensorglass.graph.keys import GraphKeys


def make_template(
    name_: str,
    func_: Callable[..., Any],
    create_scope_now_: bool = False,
    unique_name_: str | None = None,
    custom_getter_: Any = None,
    **kwargs: Any,
) -> Template:
    """Wrap `func_` so that all its calls use one variable scope. `kwargs` go to every call."""
    function = functools.partial(func_, **kwargs) if kwargs else func_
    return Template(name_, function, create_scope_now_, unique_name_, custom_getter_)


class Template:
    """What `make_template` returns."""

    def __init__(
        self,
        name: str,
        func: Callable[..., Any],
        create_scope_now: bool = False,
        unique_name: str | None = None,
        custom_getter: Any = None,
    ) -> None:
        if name is None:
            raise ValueError("a template needs a name")
        self.name, self.func = name, func
        self._new_scope = functools.partial(
            scopes.variable_scope, unique_name, name, custom_getter=custom_getter
        )
        self._eager_store = store.EagerVariableStore() if defaults.executing_eagerly() else None
        self._has_run = False
        self.variable_scope: scopes.VariableScope | None = None
        if create_scope_now:
            with self._new_scope(auxiliary_name_scope=False) as self.variable_scope:
                pass

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        scope = self.variable_scope
        block = self._new_scope() if scope is None else scopes.variable_scope(scope, reuse=self._has_run)
        kept = self._eager_store.as_default() if self._eager_store else contextlib.nullcontext()
        before = len(collections.trainable_variables())
        with kept, block as opened:
            self.variable_scope = scope or opened
            result = self.func(*args, **kwargs)
        if self._has_run and (extra := collections.trainable_variables()[before:]):
            raise ValueError(f"template {self.name} made {extra} after its first call; use tf.get_variable")
        self._has_run = True
        return result

    @property
    def var_scope(self) -> scopes.VariableScope | None:
        return self.variable_scope

    @property
    def variable_scope_name(self) -> str | None:
        return self.variable_scope and self.variable_scope.name.rstrip("/") + "/"  # type: ignore[return-value]

    def _collected(self, key: str) -> list[Any]:
        return defaults.get_collection(key, self.variable_scope_name) if self._has_run else []

    @property
    def global_variables(self) -> list[Any]:
        return (
            self._eager_store.variables()
            if self._eager_store
            else self._collected(GraphKeys.GLOBAL_VARIABLES)
        )

    @property
    def local_variables(self) -> list[Any]:
        return self._collected(GraphKeys.LOCAL_VARIABLES)

    @property
    def variables(self) -> list[Any]:
        return self.global_variables + self.local_variables

    @property
    def trainable_variables(self) -> list[Any]:
        return [variable for variable in self.variables if variable.trainable]

    @property
    def non_trainable_variables(self) -> list[Any]:
        return [variable for variable in self.variables if not variable.trainable]

    weights = variables
    trainable_weights = trainable_variables
    non_trainable_weights = non_trainable_variables
