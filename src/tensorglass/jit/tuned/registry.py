"""Which ops have a tuned kernel."""

import functools
import importlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from tensorglass.jit import tuned
from tensorglass.jit.views import View

# `function(program, *inputs, **attrs)` adds steps to the program and gives the op's outputs. It gives None to
# decline, as it must if the shapes or attrs are wrong: the reference kernel then runs, and words the error.
Tuned = Callable[..., View | Sequence[View] | None]
Attrs = Mapping[str, Any]
_Function = TypeVar("_Function", bound=Tuned)

_BY_OP: dict[str, Tuned] = {}


def replaces(*op_types: str) -> Callable[[_Function], _Function]:
    """Registers a function as the compiled form of these ops. It steps aside for an op that is patched.

    It gets the op's inputs by position, a list input as a list and a variable as a view to update in place,
    and those attrs that it names as keywords. The keywords `attrs` and `definition` bring all the attrs,
    and the op itself. An input annotated `np.ndarray` comes with its contents: objects, if any is elastic.
    """

    def register(function: _Function) -> _Function:
        _BY_OP.update(dict.fromkeys(op_types, function))
        return function

    return register


@functools.cache
def all_tuned() -> dict[str, Tuned]:
    """The tuned function of each op type that has one."""
    for module in pkgutil.walk_packages(tuned.__path__, f"{tuned.__name__}."):
        importlib.import_module(module.name)
    return _BY_OP
