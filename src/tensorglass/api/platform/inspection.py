"""`tf_inspect`, `tf_contextlib` and `tf_decorator`, which wrap the standard library's modules."""

import functools
import inspect
from collections.abc import Callable
from contextlib import contextmanager as contextmanager
from inspect import (
    currentframe as currentframe,
    getcallargs as getcallargs,
    getdoc as getdoc,
    getmembers as getmembers,
    getmodule as getmodule,
    getmro as getmro,
    getsource as getsource,
    isclass as isclass,
    isfunction as isfunction,
    isgenerator as isgenerator,
    ismethod as ismethod,
    ismodule as ismodule,
    stack as stack,
)
from typing import Any, NamedTuple


class ArgSpec(NamedTuple):
    args: list[str]
    varargs: str | None
    keywords: str | None
    defaults: tuple[Any, ...] | None


def getfullargspec(obj: Any) -> inspect.FullArgSpec:
    """The parameters of the function under any decorators."""
    return inspect.getfullargspec(inspect.unwrap(obj))


def getargspec(obj: Any) -> ArgSpec:
    return ArgSpec(*getfullargspec(obj)[:4])


def make_decorator(target: Callable[..., Any], decorator_func: Callable[..., Any]) -> Callable[..., Any]:
    """`decorator_func`, with the name and the parameters of `target`."""
    return functools.update_wrapper(decorator_func, target)
