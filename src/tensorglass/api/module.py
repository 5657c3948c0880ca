"""tf.Module: a named object that knows the variables and modules among its attributes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

from tensorglass.api.layers.serialization import snake_case
from tensorglass.api.saving.objects import tree
from tensorglass.graph import defaults, nest
from tensorglass.ops.state.variables import Variable


class Module:
    """A base class for parts of models. It is a container only: a subclass decides how it is called."""

    def __init__(self, name: str | None = None) -> None:
        if name is not None and not (name.isidentifier() and name.isascii()):
            raise ValueError(f"a module's name must be a Python identifier, not {name!r}")
        self._name = name or snake_case(type(self).__name__)
        with defaults.name_scope(self._name) as scope:
            self._scope_name = scope

    @property
    def name(self) -> str:
        return self._name

    @property
    def name_scope(self) -> defaults.name_scope:
        """The scope that was made for this module when it was created, to enter again."""
        return defaults.name_scope(self._scope_name)

    @property
    def variables(self) -> tuple[Variable, ...]:
        """Its own in order of attribute name, and then those of each module within it."""
        return tuple(item for item in _contents(self, {id(self)}) if isinstance(item, Variable))

    @property
    def trainable_variables(self) -> tuple[Variable, ...]:
        return tuple(variable for variable in self.variables if variable.trainable)

    @property
    def submodules(self) -> tuple[Any, ...]:
        return tuple(item for item in _contents(self, {id(self)}) if _is_module(item))

    @classmethod
    def with_name_scope(cls, method: Callable[..., Any]) -> Callable[..., Any]:
        """Decorates a method, so that it runs in the module's name scope."""

        @functools.wraps(method)
        def scoped(self: Module, *args: Any, **kwargs: Any) -> Any:
            with self.name_scope:
                return method(self, *args, **kwargs)

        return scoped


def _is_module(item: Any) -> bool:
    return isinstance(item, Module) or tree.is_layer(item)


def _contents(module: Any, seen: set[int]) -> Iterator[Any]:
    inner = []
    for item in nest.flatten(vars(module)):
        if id(item) not in seen:
            seen.add(id(item))
            yield item
            inner += [item] if _is_module(item) else []
    for item in inner:
        yield from _contents(item, seen)
