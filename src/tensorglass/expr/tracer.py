"""Runs a NumPy kernel on stand-ins for its arrays, and records what it does to them as a `Formula`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from tensorglass.expr.formula import DTYPES, Formula, Term

_BOOL = np.dtype(np.bool_)


class Untraceable(Exception):
    """The kernel did something that a formula cannot express. The message says what."""


class Recording:
    """The terms of a trace so far. Recording a term twice gives the first one."""

    def __init__(self) -> None:
        self.terms: list[Term] = []
        # What `functions.demand` was given. Someone must take and check them.
        self.demands: list[Tracer] = []
        self._positions: dict[Term, int] = {}

    def take_demands(self) -> list[Tracer]:
        """The conditions that were demanded, for a caller that will check them."""
        demands, self.demands = self.demands, []
        return demands

    def record(self, op: str, dtype: np.dtype, operands: Sequence[Tracer] = (), detail: Any = None) -> Tracer:
        """Adds a term."""
        if dtype not in DTYPES:
            raise Untraceable(f"it computes in {dtype}")
        term = Term(op, dtype, tuple(operand.position for operand in operands), detail)
        position = self._positions.setdefault(term, len(self.terms))
        if position == len(self.terms):
            self.terms.append(term)
        return Tracer(self, position)

    def lift(self, value: Any, dtype: DTypeLike | None = None) -> Tracer:
        """A tracer or a number, as a tracer of `dtype`."""
        if isinstance(value, Tracer):
            return value if dtype is None else value.astype(dtype)
        if np.ndim(value):
            raise Untraceable("it uses an array that is not one of its inputs")
        number = (
            np.asarray(value, dtype) if type(value) is int else np.asarray(value).astype(dtype or type(value))
        )
        return self.record("constant", number.dtype, detail=number.tobytes())


class Tracer(np.lib.mixins.NDArrayOperatorsMixin):
    """Stands for an array of known dtype, whose shape and values are unknown."""

    def __init__(self, recording: Recording, position: int) -> None:
        self.recording, self.position = recording, position

    @property
    def term(self) -> Term:
        return self.recording.terms[self.position]

    @property
    def dtype(self) -> np.dtype:
        return self.term.dtype

    def astype(self, dtype: DTypeLike, copy: bool = True) -> Tracer:
        """Converts, as `ndarray.astype` does."""
        if np.dtype(dtype) == self.dtype:
            return self.copy() if copy else self
        return self.recording.record("cast", np.dtype(dtype), [self])

    def copy(self) -> Tracer:
        """The present value, which later updates of this array will not change."""
        return Tracer(self.recording, self.position)

    def __getitem__(self, index: Any) -> Tracer:
        if index is not Ellipsis and not (isinstance(index, tuple) and not index):
            raise Untraceable("it indexes an array")
        return self

    def __setitem__(self, index: Any, value: Any) -> None:
        self[index].position = self.recording.lift(value, self.dtype).position

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Tracer:
        (out,) = options.pop("out", [None])
        if method != "__call__" or options or ufunc.nout != 1 or ufunc.signature:
            raise Untraceable(f"it calls {ufunc.__name__} other than element by element")
        if getattr(np, ufunc.__name__, None) is not ufunc:
            raise Untraceable(f"it calls {ufunc.__name__}, which is not NumPy's")
        *dtypes, result_dtype = ufunc.resolve_dtypes((*map(_promotion_type, inputs), None))
        operands = [self.recording.lift(value, dtype) for value, dtype in zip(inputs, dtypes)]
        result = self.recording.record(ufunc.__name__, result_dtype, operands)
        if out is None:
            return result
        if not isinstance(out, Tracer):
            raise Untraceable("it writes to an array that is not one of its inputs")
        out[...] = result
        return out

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function not in _FUNCTIONS:
            raise Untraceable(f"it calls np.{function.__name__}")
        return _FUNCTIONS[function](self.recording, *arguments, **options)

    def record_primitive(self, function: Callable[..., Any], arguments: Sequence[Any]) -> Tracer:
        """Records a call of one of `functions.primitive`'s functions."""
        if function.__name__ == "bitcast":
            dtype = np.dtype(arguments[1])
            if dtype.itemsize != self.dtype.itemsize or _BOOL in (dtype, self.dtype):
                raise Untraceable(f"it reads {self.dtype} as {dtype}")
            return self.recording.record("bitcast", dtype, [self])
        operands = [x if isinstance(x, Tracer) else self.recording.lift(x, self.dtype) for x in arguments]
        return self.recording.record(function.__name__, operands[-1].dtype, operands)

    def __bool__(self) -> NoReturn:
        raise Untraceable("it branches on a value")

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise Untraceable("it needs the values of an array")


def _promotion_type(value: Any) -> Any:
    """What NumPy promotes by. A Python int or float is weak: it takes the other operand's dtype."""
    if type(value) in (int, float):
        return type(value)
    return value.dtype if isinstance(value, Tracer) else np.asarray(value).dtype


def _result_type(_: Recording, *values: Any) -> np.dtype:
    return np.result_type(*(value.dtype if isinstance(value, Tracer) else value for value in values))


def _where(recording: Recording, condition: Any, x: Any, y: Any) -> Tracer:
    dtype = _result_type(recording, x, y)
    operands = recording.lift(condition, _BOOL), recording.lift(x, dtype), recording.lift(y, dtype)
    return recording.record("where", dtype, operands)


def _clip(_: Recording, x: Any, low: Any, high: Any) -> Tracer:
    x = x if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)


def _full_like(recording: Recording, x: Tracer, fill_value: Any, dtype: DTypeLike | None = None) -> Tracer:
    return recording.lift(fill_value, dtype or x.dtype)


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: _where,
    np.clip: _clip,
    np.result_type: _result_type,
    np.full_like: _full_like,
    np.zeros_like: lambda recording, x, dtype=None: _full_like(recording, x, 0, dtype),
    np.ones_like: lambda recording, x, dtype=None: _full_like(recording, x, 1, dtype),
    np.iscomplexobj: lambda recording, x: False,
    np.real: lambda recording, x: x,
    np.copy: lambda recording, x: x.copy(),
    np.round: lambda recording, x: np.rint(x) if x.dtype.kind == "f" else x.copy(),
}


def trace(
    function: Callable[..., Any], dtypes: Sequence[np.dtype], attrs: Mapping[str, Any] | None = None
) -> Formula:
    """The formula of `function(*arrays, **attrs)` for arrays of the given dtypes. Raises `Untraceable`."""
    recording = Recording()
    inputs = [recording.record("input", np.dtype(dtype), detail=i) for i, dtype in enumerate(dtypes)]
    try:
        returned = function(*inputs, **(attrs or {}))
        values = () if returned is None else returned if isinstance(returned, tuple | list) else (returned,)
        results = [recording.lift(value).position for value in values]
    except Untraceable:
        raise
    except Exception as error:
        raise Untraceable(f"it raised {type(error).__name__}: {error}") from error
    if recording.demands:
        raise Untraceable("it checks its values")
    updates = [(i, tracer.position) for i, tracer in enumerate(inputs) if tracer.position != i]
    return Formula.of(recording.terms, results, updates)
