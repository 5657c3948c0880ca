"""`py_func`: a Python function as an op."""

from __future__ import annotations

import itertools
import traceback
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorglass.graph import defaults, dtypes, errors, literals
from tensorglass.graph.conversion import constant, convert_to_tensor
from tensorglass.graph.dtypes import DType
from tensorglass.graph.notation import Arrays, Tin, Tout
from tensorglass.graph.registry import not_differentiable, op

# A graph holds only a token for each function. The function lives for as long as some graph names it.
_functions: dict[str, Callable[..., Any]] = {}
_numbers = itertools.count()

_CLASS_OF_FAILURE: dict[Any, Any] = {
    StopIteration: errors.OutOfRangeError,
    (ValueError, TypeError): errors.InvalidArgumentError,
    MemoryError: errors.ResourceExhaustedError,
    NotImplementedError: errors.UnimplementedError,
    Exception: errors.UnknownError,
}


def py_func(
    func: Callable[..., Any], inp: Sequence[Any], Tout: Any, stateful: bool = True, name: str | None = None
) -> Any:
    """Call `func` on the NumPy values of `inp` whenever the op runs. `Tout` is a dtype or a list of them."""
    is_list = isinstance(Tout, (list, tuple))
    if defaults.executing_eagerly():
        returned = func(*[np.array(convert_to_tensor(value)) for value in inp])
        results = [constant(value) for value in _as_list(returned)]
        return results if len(results) > 1 else next(iter(results), None)
    token = f"pyfunc_{next(_numbers)}"
    _functions[token] = func
    outermost = next((graph for graph in defaults.stacks.graphs if not graph.building_function), None)
    weakref.finalize(
        outermost or defaults.process.graph or defaults.get_default_graph(), _functions.pop, token
    )
    definition = PyFunc if stateful else PyFuncStateless
    with defaults.name_scope(name, definition.name, inp) as scope:
        results = definition(inp, token, Tout if is_list else [Tout], scope)
        if stateful and not results:  # it is run for its effect, so the caller needs something to fetch
            return defaults.get_default_graph().get_operation_by_name(scope[:-1])
    return results if is_list else results[0]


def numpy_function(func: Callable[..., Any], inp: Sequence[Any], Tout: Any, name: str | None = None) -> Any:
    """`py_func` under its later name."""
    return py_func(func, inp, Tout, name=name)


@op(stateful=True)
def PyFunc(input: Arrays[Tin], *, token: str, Tout: Sequence[DType]) -> Arrays[Tout]:
    """Calls the function that `token` stands for. It gets copies, and scalars as scalars."""
    if token not in _functions:
        raise errors.NotFoundError.because(f"the Python function {token} is not in this process")
    try:
        returned = _functions[token](*[value.copy() if value.ndim else value[()] for value in input])
    except errors.OpError:
        raise
    except Exception as failure:
        kind = next(to for of, to in _CLASS_OF_FAILURE.items() if isinstance(failure, of))
        raise kind.because("".join(traceback.format_exception_only(failure)).strip()) from failure
    results = _as_list(returned) if Tout else []
    errors.require(len(results) == len(Tout), f"the function returned {len(results)} values, not {len(Tout)}")
    return [_checked(result, dtype) for result, dtype in zip(results, Tout)]


@op(variant_of=PyFunc)
def PyFuncStateless(input: Arrays[Tin], *, token: str, Tout: Sequence[DType]) -> Arrays[Tout]:
    """PyFunc for a function whose results follow from its arguments."""
    return PyFunc.kernel(input, token=token, Tout=Tout)


not_differentiable(PyFunc, PyFuncStateless)


def _as_list(returned: Any) -> list[Any]:
    if isinstance(returned, (list, tuple)):
        return list(returned)
    return [] if returned is None else [returned]


def _checked(result: Any, dtype: DType) -> np.ndarray:
    array = np.array(result)
    if dtype is dtypes.string and (array.dtype.kind in "SUO" or not array.size):
        return literals.string_array(result)
    if array.dtype != dtype.numpy:
        raise ValueError(f"the function returned {array.dtype}, not {dtype.name}")
    return array
