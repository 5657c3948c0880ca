"""How the ops that are neither element-wise nor heavy are compiled.

Some rules need only a program, and register as tuned kernels do. Those that deal in variables, handles or
constants register here, and get the trace and the raw contents of their input slots.
"""

import functools
import importlib
import pkgutil
from collections.abc import Callable
from typing import Any, TypeVar

# `rule(trace, lowering, *inputs)` gives the list of a node's outputs, or raises `Stuck`.
Rule = Callable[..., list[Any]]
_Function = TypeVar("_Function", bound=Rule)

_BY_OP: dict[str, Rule] = {}


def traces(*op_types: str) -> Callable[[_Function], _Function]:
    """Registers a function as what tracing does for these ops, unless they are patched."""

    def register(function: _Function) -> _Function:
        _BY_OP.update(dict.fromkeys(op_types, function))
        return function

    return register


@functools.cache
def all_rules() -> dict[str, Rule]:
    """The rule of each op type that has one."""
    for module in pkgutil.iter_modules(__path__, f"{__name__}."):
        importlib.import_module(module.name)
    return _BY_OP
