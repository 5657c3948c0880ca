"""arg_scope: a `with` block that sets default arguments for the functions that opt in."""

from __future__ import annotations

import contextlib
import functools
import inspect
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from tensorglass.graph import defaults

Function = TypeVar("Function", bound=Callable[..., Any])
Scope = dict[str, dict[str, Any]]


class _Open(threading.local):
    def __init__(self) -> None:
        self.scopes: list[Scope] = [{}]


_open = _Open()


def current_arg_scope() -> Scope:
    """The default arguments in force, by function."""
    return _open.scopes[-1]


def arg_scope_func_key(op: Callable[..., Any]) -> str:
    return getattr(op, "_key_op", str(op))


def has_arg_scope(func: Callable[..., Any]) -> bool:
    """Whether a function has opted in."""
    return hasattr(func, "_key_op")


def add_arg_scope(func: Function) -> Function:
    """Decorates a function so that `arg_scope` can set its defaults."""
    key = arg_scope_func_key(func)

    @functools.wraps(func)
    def scoped(*args: Any, **kwargs: Any) -> Any:
        return func(*args, **current_arg_scope().get(key, {}) | kwargs)

    scoped._key_op = key  # type: ignore[attr-defined]
    return cast(Function, scoped)


def arg_scoped_arguments(func: Callable[..., Any]) -> tuple[str, ...]:
    """The arguments that have defaults."""
    return tuple(
        name for name, one in inspect.signature(func).parameters.items() if one.default is not one.empty
    )


@contextlib.contextmanager
def arg_scope(list_ops_or_scope: Any, **kwargs: Any) -> Iterator[Scope]:
    """Give a list of functions these defaults, or go back into a scope that an earlier block yielded."""
    if isinstance(list_ops_or_scope, dict):
        if kwargs:
            raise ValueError("a scope that is entered again takes no further arguments")
        scope = dict(list_ops_or_scope)
    elif isinstance(list_ops_or_scope, (list, tuple)):
        scope = dict(current_arg_scope())
        for function in list_ops_or_scope:
            if not has_arg_scope(function):
                raise ValueError(f"{function} is not decorated with @add_arg_scope")
            scope[function._key_op] = scope.get(function._key_op, {}) | kwargs
    else:
        raise TypeError("arg_scope takes a list of functions, or a scope")
    with defaults.pushed(_open.scopes, scope):
        yield scope
