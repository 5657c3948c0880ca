"""The element-wise functions that NumPy lacks. Each works on arrays and on tracers alike.

An element-wise kernel is a plain NumPy function. The compiler calls it once with tracers in place of
arrays, and turns what it did into machine code. A kernel can be traced if it keeps to:

- operators, and the arithmetic, comparison, logical and bitwise ufuncs (`np.maximum`, `np.exp`, `np.log1p`,
  `np.tanh`, `np.sin`, `np.sqrt`, `np.floor`, `np.isnan`, `np.power`, ...), without `out=` or `where=`;
- `np.where`, `np.clip`, `np.zeros_like`, `np.ones_like`, `np.full_like`, `x.astype(...)`, and this module;
- constants, as Python numbers or as `x.dtype.type(0.5)`;
- whole-array updates of a variable: `var[...] = value`, `var[...] -= value`, `var -= value`;
- branches on `x.dtype` and on attrs, but never on values (`if (y == 0).any()`), nor on shapes.

The dtypes that compile are bool, the integers, float32 and float64. Anything else (`np.asarray(x)`, SciPy,
indexing, `.shape`) ends the trace with a reason, and the kernel simply runs as NumPy. So put a check of
values under the dtype that needs it: `if x.dtype.kind == "i" and not y.all(): raise ...`.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike

from tensorglass.graph.errors import require

# A NumPy array, a NumPy scalar, or a tracer that stands for one.
Array = Any

_Function = TypeVar("_Function", bound=Callable[..., Any])


def primitive(function: _Function) -> _Function:
    """Makes a tracer record a call of `function` by its name, as it records a ufunc."""

    @functools.wraps(function)
    def dispatch(*arguments: Any) -> Any:
        for argument in arguments:
            if hasattr(argument, "record_primitive"):
                return argument.record_primitive(function, arguments)
        return function(*arguments)

    return cast(_Function, dispatch)


def demand(condition: Array, message: str) -> None:
    """`require`, for a condition on values. A tracer notes it, so that compiled code can check it."""
    if hasattr(condition, "recording"):
        condition.recording.demands.append(condition)
    else:
        require(np.asarray(condition).all(), message)


def rsqrt(x: Array) -> Array:
    """1 / sqrt(x)."""
    return 1 / np.sqrt(x)


def sigmoid(x: Array) -> Array:
    """1 / (1 + exp(-x))."""
    return 1 / (1 + np.exp(-x))


@primitive
def erf(x: Array) -> Array:
    """The error function."""
    from scipy import special

    return special.erf(x).astype(x.dtype, copy=False)


@primitive
def erfc(x: Array) -> Array:
    """1 - erf(x), without the cancellation."""
    from scipy import special

    return special.erfc(x).astype(x.dtype, copy=False)


@primitive
def bitcast(x: Array, dtype: DTypeLike) -> Array:
    """The same bits, read as another dtype of the same width."""
    return np.asarray(x).view(dtype)


def multiply_wide(x: Array, y: int) -> tuple[Array, Array]:
    """The high and low halves of the 64-bit product of two 32-bit words.

    A word may also be the low half of a uint64 or an int, whose high half is ignored. So are the results
    then, which spares vector code from narrowing and widening them.
    """
    if isinstance(x, int):
        whole = (x & 0xFFFFFFFF) * y
        return whole >> 32, whole
    words = x.astype(np.uint64) if x.dtype == np.uint32 else x & np.uint64(0xFFFFFFFF)
    product = words * np.uint64(y)
    return (product >> np.uint64(32)).astype(x.dtype), product.astype(x.dtype)
